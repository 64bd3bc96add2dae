#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_threadpool.h"
#include "runtime/stream.h"

#include <omp.h>

static status check_cpu(const engine *engine)
{
    REQUIRE(engine);
    return engine->kind == dnnl_cpu ? dnnl_success : invalid("a thread pool needs the CPU engine");
}

dnnl_status_t dnnl_threadpool_interop_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                    void *threadpool)
{
    REQUIRE(stream);
    TRY(check_cpu(engine));
    TRY(stream_create(stream, engine));
    (*stream)->threadpool = threadpool;
    return dnnl_success;
}

dnnl_status_t dnnl_threadpool_interop_stream_get_threadpool(dnnl_stream_t astream,
                                                            void **threadpool)
{
    REQUIRE(astream);
    REQUIRE(threadpool);
    TRY(check_cpu(astream->engine));
    *threadpool = astream->threadpool;
    return dnnl_success;
}

dnnl_status_t dnnl_threadpool_interop_set_max_concurrency(int max_concurrency)
{
    if (max_concurrency < 1)
        return invalid("there cannot be %d threads", max_concurrency);
    omp_set_num_threads(max_concurrency);
    return dnnl_success;
}

dnnl_status_t dnnl_threadpool_interop_get_max_concurrency(int *max_concurrency)
{
    REQUIRE(max_concurrency);
    *max_concurrency = omp_get_max_threads();
    return dnnl_success;
}

dnnl_status_t dnnl_threadpool_interop_sgemm(char transa, char transb, dnnl_dim_t M, dnnl_dim_t N,
                                            dnnl_dim_t K, float alpha, const float *A,
                                            dnnl_dim_t lda, const float *B, dnnl_dim_t ldb,
                                            float beta, float *C, dnnl_dim_t ldc, void *threadpool)
{
    (void)threadpool;
    return dnnl_sgemm(transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc);
}

dnnl_status_t dnnl_threadpool_interop_gemm_u8s8s32(
    char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K, float alpha,
    const uint8_t *A, dnnl_dim_t lda, uint8_t ao, const int8_t *B, dnnl_dim_t ldb, int8_t bo,
    float beta, int32_t *C, dnnl_dim_t ldc, const int32_t *co, void *threadpool)
{
    (void)threadpool;
    return dnnl_gemm_u8s8s32(transa, transb, offsetc, M, N, K, alpha, A, lda, ao, B, ldb, bo, beta,
                             C, ldc, co);
}

dnnl_status_t dnnl_threadpool_interop_gemm_s8s8s32(
    char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K, float alpha,
    const int8_t *A, dnnl_dim_t lda, int8_t ao, const int8_t *B, dnnl_dim_t ldb, int8_t bo,
    float beta, int32_t *C, dnnl_dim_t ldc, const int32_t *co, void *threadpool)
{
    (void)threadpool;
    return dnnl_gemm_s8s8s32(transa, transb, offsetc, M, N, K, alpha, A, lda, ao, B, ldb, bo, beta,
                             C, ldc, co);
}
