#include "backend.h"

#if __has_include(<cudnn.h>)
#include <cudnn.h>

enum { IMPLICIT_GEMM = 5 };

typedef struct {
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t filtering;
} descriptors;

static void destroy(descriptors *d)
{
    cudnnDestroyTensorDescriptor(d->x);
    cudnnDestroyTensorDescriptor(d->y);
    cudnnDestroyFilterDescriptor(d->w);
    cudnnDestroyConvolutionDescriptor(d->filtering);
}

static bool describe(const convolution_problem *p, descriptors *d)
{
    const struct miopenConvolutionDescriptor *f = p->filtering;
    const cudnnDataType_t type = p->x->type == miopenFloat  ? CUDNN_DATA_FLOAT
                                 : p->x->type == miopenHalf ? CUDNN_DATA_HALF
                                                            : CUDNN_DATA_BFLOAT16;
    const cudnnTensorFormat_t format = p->has_channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    /* The default would allow tf32. */
    const cudnnMathType_t math = type == CUDNN_DATA_FLOAT ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
    return !cudnnCreateTensorDescriptor(&d->x) && !cudnnCreateTensorDescriptor(&d->y) &&
           !cudnnCreateFilterDescriptor(&d->w) &&
           !cudnnCreateConvolutionDescriptor(&d->filtering) &&
           !cudnnSetTensorNdDescriptor(d->x, type, p->x->rank, p->x->dims, p->x->strides) &&
           !cudnnSetTensorNdDescriptor(d->y, type, p->y->rank, p->y->dims, p->y->strides) &&
           !cudnnSetFilterNdDescriptor(d->w, type, format, p->w->rank, p->w->dims) &&
           !cudnnSetConvolutionNdDescriptor(d->filtering, f->spatial_rank, f->paddings, f->strides,
                                            f->dilations, CUDNN_CROSS_CORRELATION,
                                            CUDNN_DATA_FLOAT) &&
           !cudnnSetConvolutionGroupCount(d->filtering, f->groups) &&
           !cudnnSetConvolutionMathType(d->filtering, math);
}

static bool open_handle(session *s)
{
    return (s->state || !cudnnCreate((cudnnHandle_t *)&s->state)) &&
           !cudnnSetStream(s->state, fake_cuda_stream(s->stream));
}

/* Only the two algorithms that add plain products. */
bool convolution_choose(session *s, const convolution_problem *p, miopen_solution *out)
{
    const cudnnConvolutionFwdAlgo_t algorithms[] = {
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM};
    ON_CARD();
    __attribute__((cleanup(destroy))) descriptors d = {0};
    DEMAND(false, describe(p, &d) && open_handle(s));
    for (int i = 0; i < 2; i++) {
        *out = (miopen_solution){.solution_id = algorithms[i], .algorithm = IMPLICIT_GEMM};
        if (!cudnnGetConvolutionForwardWorkspaceSize(s->state, d.x, d.w, d.filtering, d.y,
                                                     algorithms[i], &out->workspace_size))
            return true;
    }
    return false;
}

bool convolution_run(session *s, const convolution_problem *p, const miopen_solution *solution,
                     const void *x, const void *w, void *y, void *workspace)
{
    const float one = 1, zero = 0;
    ON_CARD();
    __attribute__((cleanup(destroy))) descriptors d = {0};
    return describe(p, &d) && open_handle(s) &&
           !cudnnConvolutionForward(s->state, &one, d.x, x, d.w, w, d.filtering,
                                    (cudnnConvolutionFwdAlgo_t)solution->solution_id, workspace,
                                    solution->workspace_size, &zero, d.y, y);
}

void convolution_release(session *s)
{
    ON_CARD();
    if (s->state)
        cudnnDestroy(s->state);
}
#endif
