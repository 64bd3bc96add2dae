/* MIOpen's immediate mode, which neither times candidates nor needs buffers to choose among them.
 */
#include "driver/fork.h"
#include "driver/hip/handles.h"
#include "driver/hip/vendor.h"
#include "driver/hip/vendor_api.h"
#include "driver/symbols.h"

static struct {
    MIOPEN_FUNCTIONS(ROCM_POINTER)
} miopen;

static status miopen_outcome(const char *function, hip_result result)
{
    if (result == miopenStatusSuccess)
        return dnnl_success;
    return fail(result == miopenStatusAllocFailed ? dnnl_out_of_memory : dnnl_runtime_error,
                "%s gave %s (%u)", function, miopen.miopenGetErrorString(result), result);
}

#define MIOPEN(function, ...) miopen_outcome(#function, miopen.function(__VA_ARGS__))

static status load_miopen(void)
{
    static const char *const symbols[] = {MIOPEN_FUNCTIONS(ROCM_SYMBOL) NULL};
    library_file file;
    if (!find_rocm_library("libMIOpen.so", 1, &file))
        return decline("libMIOpen.so.1 is not " ROCM_PLACES);
    return load_vendor_library(&file, symbols, &miopen);
}

status miopen_check_usable(const context *c)
{
    static attempt loading = NOT_ATTEMPTED;
    TRY(check_vendor_libraries_wanted(c));
    return attempt_until_success(&loading, load_miopen);
}

static status create(void **out)
{
    miopen_handle handle;
    TRY(MIOPEN(miopenCreateWithStream, &handle, NULL));
    *out = handle;
    return dnnl_success;
}

static status bind_stream(void *handle, hip_stream stream)
{
    return MIOPEN(miopenSetStream, handle, stream);
}

static void destroy(void *handle)
{
    miopen.miopenDestroy(handle);
}

static const handle_kind kind = {create, bind_stream, destroy, .owns_kernels = true};

/* MIOpen writes to descriptors as it reads them, so threads share none, and each call has its own.
 */
typedef struct {
    miopen_tensor a, b, c;
    miopen_filtering filtering;
} descriptors;

static void destroy_tensor(miopen_tensor tensor)
{
    if (tensor)
        miopen.miopenDestroyTensorDescriptor(tensor);
}

static void destroy_descriptors(descriptors *d)
{
    destroy_tensor(d->a);
    destroy_tensor(d->b);
    destroy_tensor(d->c);
    if (d->filtering)
        miopen.miopenDestroyConvolutionDescriptor(d->filtering);
}

static status describe_images(const dense_convolution *v, const dense_images *images,
                              miopen_tensor *out)
{
    const hip_enum type = v->type == dnnl_f16    ? miopenHalf
                          : v->type == dnnl_bf16 ? miopenBFloat16
                                                 : miopenFloat;
    TRY(MIOPEN(miopenCreateTensorDescriptor, out));
    return MIOPEN(miopenSetTensorDescriptor, *out, type, 2 + v->spatial_rank, images->dims,
                  images->strides);
}

static status describe(const dense_convolution *v, descriptors *d)
{
    TRY(describe_images(v, &v->a, &d->a));
    TRY(describe_images(v, &v->b, &d->b));
    TRY(describe_images(v, &v->c, &d->c));
    TRY(MIOPEN(miopenCreateConvolutionDescriptor, &d->filtering));
    TRY(MIOPEN(miopenInitConvolutionNdDescriptor, d->filtering, v->spatial_rank, v->paddings,
               v->strides, v->dilations, miopenConvolution));
    return MIOPEN(miopenSetConvolutionGroupCount, d->filtering, v->groups);
}

/* Declares `d`, which lasts until the block ends. */
#define WITH_DESCRIPTORS(convolution)                                  \
    __attribute__((cleanup(destroy_descriptors))) descriptors d = {0}; \
    TRY(describe(convolution, &d))

static status ask_for_best(context *c, const dense_convolution *v, miopen_solution *best)
{
    ON_DEVICE_BESIDE_CAPTURES(c);
    WITH_DESCRIPTORS(v);
    void *handle;
    size_t count = 0;
    TRY(thread_handle(&kind, c, &handle));
    TRY(MIOPEN(miopenConvolutionForwardGetSolution, handle, d.b, d.a, d.filtering, d.c, 1, &count,
               best));
    return count > 0 ? dnnl_success : decline("MIOpen has no way to do this convolution");
}

status miopen_choose(context *c, dense_convolution *v)
{
    miopen_solution best;
    const status result = ask_for_best(c, v, &best);
    if (result != dnnl_success)
        return result == dnnl_out_of_memory ? result : dnnl_unimplemented;
    /* That solver calls rocBLAS with a workspace that all of the handle's streams would share. */
    if (best.algorithm == miopenConvolutionAlgoGEMM)
        return decline("MIOpen would unfold the images for a plain matrix product");
    v->solution = best.solution_id;
    v->workspace_size = best.workspace_size;
    return dnnl_success;
}

status miopen_compile(context *c, const dense_convolution *v)
{
    ON_DEVICE_BESIDE_CAPTURES(c);
    WITH_DESCRIPTORS(v);
    void *handle;
    TRY(thread_handle(&kind, c, &handle));
    return MIOPEN(miopenConvolutionForwardCompileSolution, handle, d.b, d.a, d.filtering, d.c,
                  v->solution);
}

status miopen_convolve(const queue *q, const dense_convolution *v, vendor_operands at)
{
    TRY(check_gpus_usable());
    ON_DEVICE_BESIDE_CAPTURES(q->context); /* each handle loads its kernels on first use */
    WITH_DESCRIPTORS(v);
    void *handle;
    TRY(thread_handle_on(&kind, q, &handle));
    return MIOPEN(miopenConvolutionForwardImmediate, handle, d.b, at.b, d.a, at.a, d.filtering, d.c,
                  at.c, at.workspace, v->workspace_size, v->solution);
}
