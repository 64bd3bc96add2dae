#include "driver/fork.h"
#include "driver/hip/handles.h"
#include "driver/hip/vendor.h"
#include "driver/hip/vendor_api.h"
#include "driver/symbols.h"

static struct {
    ROCBLAS_FUNCTIONS(ROCM_POINTER)
} rocblas;

static status rocblas_outcome(const char *function, hip_result result)
{
    if (result == rocblas_status_success || result == rocblas_status_perf_degraded)
        return dnnl_success;
    return fail(result == rocblas_status_memory_error ? dnnl_out_of_memory : dnnl_runtime_error,
                "%s gave %s (%u)", function, rocblas.rocblas_status_to_string(result), result);
}

#define ROCBLAS(function, ...) rocblas_outcome(#function, rocblas.function(__VA_ARGS__))

static status load_rocblas(void)
{
    static const char *const symbols[] = {ROCBLAS_FUNCTIONS(ROCM_SYMBOL) NULL};
    /* Its number is 0 or 3 in ROCm 5, 4 in ROCm 6, and 5 in ROCm 7. */
    library_file file;
    if (!find_rocm_library("librocblas.so", hip.major - 2, &file) &&
        !(hip.major == 5 && find_rocm_library("librocblas.so", 0, &file)))
        return decline("librocblas.so.%d is not " ROCM_PLACES, hip.major - 2);
    return load_vendor_library(&file, symbols, &rocblas);
}

status rocblas_check_usable(const context *c)
{
    static attempt loading = NOT_ATTEMPTED;
    TRY(check_vendor_libraries_wanted(c));
    return attempt_until_success(&loading, load_rocblas);
}

static void destroy(void *handle)
{
    rocblas.rocblas_destroy_handle(handle);
}

static status create(void **out)
{
    blas_handle handle;
    TRY(ROCBLAS(rocblas_create_handle, &handle));
    /* Without atomics, results repeat bit for bit. */
    const status result = ROCBLAS(rocblas_set_atomics_mode, handle, rocblas_atomics_not_allowed);
    if (result == dnnl_success)
        *out = handle;
    else
        destroy(handle);
    return result;
}

static status bind_stream(void *handle, hip_stream stream)
{
    return ROCBLAS(rocblas_set_stream, handle, stream);
}

static hip_enum type_of(dtype type)
{
    return type == dnnl_f64    ? rocblas_datatype_f64_r
           : type == dnnl_f16  ? rocblas_datatype_f16_r
           : type == dnnl_bf16 ? rocblas_datatype_bf16_r
                               : rocblas_datatype_f32_r;
}

static hip_enum operation_on(const blas_matrices *m)
{
    return m->is_transposed ? rocblas_operation_transpose : rocblas_operation_none;
}

#define MATRICES(address, m) address, type_of((m).type), (m).leading, (m).batch_stride

status rocblas_multiply(const queue *q, const blas_product *p, vendor_operands at)
{
    static const handle_kind kind = {create, bind_stream, destroy};
    TRY(check_gpus_usable());
    ON_DEVICE_BESIDE_CAPTURES(q->context); /* it loads its kernels on first use */
    void *handle;
    TRY(thread_handle_on(&kind, q, &handle));
    /* The handle's own workspace would be shared by all the streams that this thread uses. */
    TRY(ROCBLAS(rocblas_set_workspace, handle, at.workspace, p->workspace_size));
    const bool is_wide = p->a.type == dnnl_f64;
    const float narrow_alpha = (float)p->alpha, narrow_beta = (float)p->beta;
    const void *alpha = is_wide ? (const void *)&p->alpha : &narrow_alpha;
    const void *beta = is_wide ? (const void *)&p->beta : &narrow_beta;
    return ROCBLAS(rocblas_gemm_strided_batched_ex, handle, operation_on(&p->a),
                   operation_on(&p->b), p->m, p->n, p->k, alpha, MATRICES(at.a, p->a),
                   MATRICES(at.b, p->b), beta, MATRICES(at.c, p->c), MATRICES(at.c, p->c),
                   p->batches, type_of(is_wide ? dnnl_f64 : dnnl_f32), rocblas_gemm_algo_standard,
                   0, 0);
}
