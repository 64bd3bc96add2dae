#include "backend.h"

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>

static cudaDataType type_of(const gemm_operand *o)
{
    return o->type == rocblas_datatype_f64_r   ? CUDA_R_64F
           : o->type == rocblas_datatype_f32_r ? CUDA_R_32F
           : o->type == rocblas_datatype_f16_r ? CUDA_R_16F
                                               : CUDA_R_16BF;
}

static cublasOperation_t operation_on(const gemm_operand *o)
{
    return o->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

#define MATRICES(o) (void *)(o).elements, type_of(&(o)), (o).leading, (o).stride

bool gemm_run(session *s, const gemm_call *g)
{
    enum { ALIGNMENT = 256 }; /* of cuBLAS's workspace */
    const size_t skipped = -(uintptr_t)g->workspace % ALIGNMENT;
    const bool is_wide = g->compute_type == rocblas_datatype_f64_r;
    ON_CARD();
    if (!s->state && cublasCreate((cublasHandle_t *)&s->state) != CUBLAS_STATUS_SUCCESS)
        return false;
    return !cublasSetMathMode(s->state, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) &&
           !cublasSetStream(s->state, fake_cuda_stream(s->stream)) &&
           !cublasSetWorkspace(s->state, (char *)g->workspace + skipped,
                               g->workspace_size - skipped) &&
           !cublasGemmStridedBatchedEx(
               s->state, operation_on(&g->a), operation_on(&g->b), g->m, g->n, g->k, g->alpha,
               MATRICES(g->a), MATRICES(g->b), g->beta, MATRICES(g->c), g->batches,
               is_wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void gemm_release(session *s)
{
    ON_CARD();
    if (s->state)
        cublasDestroy(s->state);
}
#endif
