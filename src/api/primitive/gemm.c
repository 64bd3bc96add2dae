#include "ops/matmul/gemm.h"

#include "api/primitive/request.h"
#include "core/integers.h"
#include "runtime/immediate.h"

/* A matrix as the caller gives it. The offset may be null. */
typedef struct {
    const char *name;
    dtype type;
    char transposition;
    int64_t rows, columns, pitch;
    const void *values, *offset;
} given_matrix;

static status describe(tensor *out, const given_matrix *m)
{
    const bool is_transposed = m->transposition == 'T' || m->transposition == 't';
    if (!is_transposed && m->transposition != 'N' && m->transposition != 'n')
        return invalid("the transposition of %s is character %d, not N or T", m->name,
                       m->transposition);
    if (!m->values)
        return invalid("%s is null", m->name);
    if (m->rows < 0 || m->columns < 0 || m->pitch < max64(1, is_transposed ? m->rows : m->columns))
        return invalid("%s cannot be %" PRId64 "x%" PRId64 " with a leading dimension of %" PRId64,
                       m->name, m->rows, m->columns, m->pitch);
    const int64_t strides[] = {is_transposed ? 1 : m->pitch, is_transposed ? m->pitch : 1};
    return tensor_from_strides(out, 2, (const int64_t[]){m->rows, m->columns}, m->type, strides);
}

/* `kind` is F for one value, C for a column and R for a row. */
static status describe_offset(tensor *out, const given_matrix *m, char kind)
{
    const bool is_column = kind == 'C' || kind == 'c', is_row = kind == 'R' || kind == 'r';
    if (!is_column && !is_row && kind != 'F' && kind != 'f')
        return invalid("offsetc is character %d, not F, C or R", kind);
    *out = no_tensor;
    const int64_t dims[] = {is_column ? m->rows : 1, is_row ? m->columns : 1};
    return m->offset ? tensor_from_strides(out, 2, dims, m->type, NULL) : dnnl_success;
}

static status gemm(const given_matrix m[3], float alpha, float beta, char offsetc)
{
    tensor matrices[3], offsets[3];
    for (int i = 0; i < 3; i++) {
        TRY(error_about("gemm", describe(&matrices[i], &m[i])));
        TRY(error_about("gemm", describe_offset(&offsets[i], &m[i], i == 2 ? offsetc : 'F')));
    }
    const request r = {
        &gemm_operation,
        {.alpha = alpha, .beta = beta},
        ARGUMENTS({GEMM_A, ARGUMENT_INPUT, &matrices[0]}, {GEMM_B, ARGUMENT_INPUT, &matrices[1]},
                  {GEMM_C, ARGUMENT_OUTPUT, &matrices[2]},
                  {GEMM_A_OFFSET, ARGUMENT_OPTIONAL, &offsets[0]},
                  {GEMM_B_OFFSET, ARGUMENT_OPTIONAL, &offsets[1]},
                  {GEMM_C_OFFSET, ARGUMENT_OPTIONAL, &offsets[2]}),
    };
    return run_immediately(&r, (const void *[]){m[0].values, m[1].values, m[2].values, m[0].offset,
                                                m[1].offset, m[2].offset});
}

dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K,
                         float alpha, const float *A, dnnl_dim_t lda, const float *B,
                         dnnl_dim_t ldb, float beta, float *C, dnnl_dim_t ldc)
{
    const given_matrix matrices[] = {{"A", dnnl_f32, transa, M, K, lda, A},
                                     {"B", dnnl_f32, transb, K, N, ldb, B},
                                     {"C", dnnl_f32, 'N', M, N, ldc, C}};
    return gemm(matrices, alpha, beta, 'F');
}

dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N,
                                dnnl_dim_t K, float alpha, const uint8_t *A, dnnl_dim_t lda,
                                uint8_t ao, const int8_t *B, dnnl_dim_t ldb, int8_t bo, float beta,
                                int32_t *C, dnnl_dim_t ldc, const int32_t *co)
{
    REQUIRE(co);
    const given_matrix matrices[] = {{"A", dnnl_u8, transa, M, K, lda, A, ao ? &ao : NULL},
                                     {"B", dnnl_s8, transb, K, N, ldb, B, bo ? &bo : NULL},
                                     {"C", dnnl_s32, 'N', M, N, ldc, C, co}};
    return gemm(matrices, alpha, beta, offsetc);
}

dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N,
                                dnnl_dim_t K, float alpha, const int8_t *A, dnnl_dim_t lda,
                                int8_t ao, const int8_t *B, dnnl_dim_t ldb, int8_t bo, float beta,
                                int32_t *C, dnnl_dim_t ldc, const int32_t *co)
{
    REQUIRE(co);
    const given_matrix matrices[] = {{"A", dnnl_s8, transa, M, K, lda, A, ao ? &ao : NULL},
                                     {"B", dnnl_s8, transb, K, N, ldb, B, bo ? &bo : NULL},
                                     {"C", dnnl_s32, 'N', M, N, ldc, C, co}};
    return gemm(matrices, alpha, beta, offsetc);
}
