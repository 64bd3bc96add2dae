/* rocBLAS's rules for handles and arguments. */
#include "backend.h"

#include <stdlib.h>

ROCBLAS_FUNCTIONS(DECLARE_ROCM)

enum { INVALID_HANDLE = 1, NOT_IMPLEMENTED, INVALID_POINTER, INVALID_SIZE, INTERNAL_ERROR = 6 };

struct _rocblas_handle { // NOLINT(bugprone-reserved-identifier): AMD's name
    session session;
    bool forbids_atomics;
    void *workspace;
    size_t workspace_size;
};

#define USING(handle)                            \
    FAIL_ON_DEMAND(rocblas_status_memory_error); \
    DEMAND(INVALID_HANDLE, is_at_home(&(handle)->session))

const char *rocblas_status_to_string(hip_result result)
{
    return result == rocblas_status_memory_error ? "rocblas_status_memory_error"
                                                 : "the fake's refusal";
}

hip_result rocblas_create_handle(blas_handle *handle)
{
    FAIL_ON_DEMAND(rocblas_status_memory_error);
    *handle = calloc(1, sizeof **handle);
    DEMAND(rocblas_status_memory_error, *handle);
    (*handle)->session = begin_session();
    return rocblas_status_success;
}

hip_result rocblas_destroy_handle(blas_handle handle)
{
    gemm_release(&handle->session);
    end_session();
    free(handle);
    return rocblas_status_success;
}

hip_result rocblas_set_stream(blas_handle handle, hip_stream stream)
{
    USING(handle);
    DEMAND(INVALID_POINTER, fake_reaches(stream));
    handle->session.stream = stream;
    fake_bindings++;
    return rocblas_status_success;
}

hip_result rocblas_set_atomics_mode(blas_handle handle, hip_enum mode)
{
    USING(handle);
    handle->forbids_atomics = mode == rocblas_atomics_not_allowed;
    return rocblas_status_success;
}

hip_result rocblas_set_workspace(blas_handle handle, void *workspace, size_t size)
{
    USING(handle);
    handle->workspace = workspace;
    handle->workspace_size = size;
    return rocblas_status_success;
}

static bool is_operation(hip_enum operation)
{
    return operation == rocblas_operation_none || operation == rocblas_operation_transpose;
}

static bool has_types(hip_enum factors, hip_enum result, hip_enum compute)
{
    if (factors == rocblas_datatype_f16_r || factors == rocblas_datatype_bf16_r)
        return compute == rocblas_datatype_f32_r && (result == factors || result == compute);
    return result == factors && compute == factors;
}

hip_result rocblas_gemm_strided_batched_ex(blas_handle handle, hip_enum on_a, hip_enum on_b,
                                           int32_t m, int32_t n, int32_t k, const void *alpha,
                                           const void *a, hip_enum a_type, int32_t lda,
                                           int64_t stride_a, const void *b, hip_enum b_type,
                                           int32_t ldb, int64_t stride_b, const void *beta,
                                           const void *c, hip_enum c_type, int32_t ldc,
                                           int64_t stride_c, void *d, hip_enum d_type, int32_t ldd,
                                           int64_t stride_d, int32_t batches, hip_enum compute_type,
                                           hip_enum algorithm, int32_t solution, uint32_t flags)
{
    USING(handle);
    const gemm_call call = {m,
                            n,
                            k,
                            batches,
                            alpha,
                            beta,
                            {a, a_type, lda, stride_a, on_a == rocblas_operation_transpose},
                            {b, b_type, ldb, stride_b, on_b == rocblas_operation_transpose},
                            {d, d_type, ldd, stride_d},
                            compute_type,
                            handle->workspace,
                            handle->workspace_size};
    DEMAND(INVALID_HANDLE, fake_reaches(handle->session.stream) && handle->forbids_atomics);
    DEMAND(INVALID_POINTER, alpha && beta && a && b && d && call.workspace && call.workspace_size);
    DEMAND(INVALID_SIZE, is_operation(on_a) && is_operation(on_b));
    DEMAND(INVALID_SIZE, m > 0 && n > 0 && k > 0 && batches > 0 && batches <= UINT16_MAX);
    DEMAND(INVALID_SIZE, lda >= (call.a.is_transposed ? k : m));
    DEMAND(INVALID_SIZE, ldb >= (call.b.is_transposed ? n : k) && ldd >= m);
    DEMAND(INVALID_SIZE, stride_a >= 0 && stride_b >= 0 && (stride_d > 0 || batches == 1));
    DEMAND(NOT_IMPLEMENTED, c == d && c_type == d_type && ldc == ldd && stride_c == stride_d);
    DEMAND(NOT_IMPLEMENTED, a_type == b_type && has_types(a_type, d_type, compute_type));
    DEMAND(NOT_IMPLEMENTED, algorithm == rocblas_gemm_algo_standard && !solution && !flags);
    fake_last_stream = handle->session.stream;
    DEMAND(INTERNAL_ERROR, gemm_run(&handle->session, &call));
    return rocblas_status_success;
}
