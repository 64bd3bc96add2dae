/* MIOpen's rules for handles, descriptors and immediate mode. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

MIOPEN_FUNCTIONS(DECLARE_ROCM)

enum { BAD_PARAMETER = 3, INTERNAL_ERROR = 5 };

struct miopenHandle {
    session session;
};

#define MIOPEN_MAY_FAIL() FAIL_ON_DEMAND(miopenStatusAllocFailed)
#define MIOPEN_NEEDS(condition) DEMAND(BAD_PARAMETER, condition)

const char *miopenGetErrorString(hip_result result)
{
    return result == miopenStatusAllocFailed ? "miopenStatusAllocFailed" : "the fake's refusal";
}

hip_result miopenCreateWithStream(miopen_handle *handle, hip_stream stream)
{
    MIOPEN_MAY_FAIL();
    *handle = malloc(sizeof **handle);
    MIOPEN_NEEDS(*handle);
    (*handle)->session = begin_session();
    (*handle)->session.stream = stream;
    return miopenStatusSuccess;
}

hip_result miopenDestroy(miopen_handle handle)
{
    convolution_release(&handle->session);
    end_session();
    free(handle);
    return miopenStatusSuccess;
}

hip_result miopenSetStream(miopen_handle handle, hip_stream stream)
{
    MIOPEN_MAY_FAIL();
    MIOPEN_NEEDS(is_at_home(&handle->session) && fake_reaches(stream));
    handle->session.stream = stream;
    fake_bindings++;
    return miopenStatusSuccess;
}

static hip_result create(void **descriptor, size_t size)
{
    MIOPEN_MAY_FAIL();
    *descriptor = calloc(1, size);
    MIOPEN_NEEDS(*descriptor);
    fake_objects++;
    return miopenStatusSuccess;
}

static hip_result destroy(void *descriptor)
{
    free(descriptor);
    fake_objects--;
    return miopenStatusSuccess;
}

hip_result miopenCreateTensorDescriptor(miopen_tensor *t)
{
    return create((void **)t, sizeof **t);
}

hip_result miopenDestroyTensorDescriptor(miopen_tensor t)
{
    return destroy(t);
}

hip_result miopenCreateConvolutionDescriptor(miopen_filtering *f)
{
    return create((void **)f, sizeof **f);
}

hip_result miopenDestroyConvolutionDescriptor(miopen_filtering f)
{
    return destroy(f);
}

hip_result miopenSetTensorDescriptor(miopen_tensor t, hip_enum type, int rank, const int *dims,
                                     const int *strides)
{
    MIOPEN_MAY_FAIL();
    MIOPEN_NEEDS(type == miopenFloat || type == miopenHalf || type == miopenBFloat16);
    MIOPEN_NEEDS(rank == 4 || rank == 5);
    *t = (struct miopenTensorDescriptor){type, rank};
    for (int axis = 0; axis < rank; axis++) {
        MIOPEN_NEEDS(dims[axis] > 0 && strides[axis] > 0);
        t->dims[axis] = dims[axis];
        t->strides[axis] = strides[axis];
    }
    return miopenStatusSuccess;
}

hip_result miopenInitConvolutionNdDescriptor(miopen_filtering f, int rank, const int *paddings,
                                             const int *strides, const int *dilations,
                                             hip_enum mode)
{
    MIOPEN_MAY_FAIL();
    MIOPEN_NEEDS(mode == miopenConvolution && (rank == 2 || rank == 3));
    *f = (struct miopenConvolutionDescriptor){rank, .groups = 1};
    for (int i = 0; i < rank; i++) {
        MIOPEN_NEEDS(paddings[i] >= 0 && strides[i] > 0 && dilations[i] > 0);
        f->paddings[i] = paddings[i];
        f->strides[i] = strides[i];
        f->dilations[i] = dilations[i];
    }
    return miopenStatusSuccess;
}

hip_result miopenSetConvolutionGroupCount(miopen_filtering f, int groups)
{
    MIOPEN_MAY_FAIL();
    MIOPEN_NEEDS(groups > 0);
    f->groups = groups;
    return miopenStatusSuccess;
}

static bool is_packed(miopen_tensor t, bool has_channels_last)
{
    long size = has_channels_last ? t->dims[1] : 1;
    for (int axis = t->rank - 1; axis >= 2; size *= t->dims[axis--])
        if (t->strides[axis] != size)
            return false;
    return has_channels_last ? t->strides[1] == 1 && t->strides[0] == size
                             : t->strides[1] == size && t->strides[0] == size * t->dims[1];
}

static bool are_packed(const convolution_problem *p)
{
    return is_packed(p->x, p->has_channels_last) && is_packed(p->w, p->has_channels_last) &&
           is_packed(p->y, p->has_channels_last);
}

/* Also finds the layout. */
static hip_result check(miopen_handle handle, convolution_problem *p)
{
    MIOPEN_MAY_FAIL();
    const struct miopenTensorDescriptor *x = p->x, *w = p->w, *y = p->y;
    const struct miopenConvolutionDescriptor *f = p->filtering;
    MIOPEN_NEEDS(is_at_home(&handle->session) && fake_reaches(handle->session.stream));
    MIOPEN_NEEDS(x->rank == 2 + f->spatial_rank && w->rank == x->rank && y->rank == x->rank);
    MIOPEN_NEEDS(w->type == x->type && y->type == x->type);
    MIOPEN_NEEDS(x->dims[0] == y->dims[0] && x->dims[1] == w->dims[1] * f->groups);
    MIOPEN_NEEDS(y->dims[1] == w->dims[0] && w->dims[0] % f->groups == 0);
    for (int i = 0; i < f->spatial_rank; i++) {
        const int padded = x->dims[2 + i] + 2 * f->paddings[i];
        const int window = (w->dims[2 + i] - 1) * f->dilations[i] + 1;
        MIOPEN_NEEDS(padded >= window && y->dims[2 + i] == (padded - window) / f->strides[i] + 1);
    }
    p->has_channels_last = !are_packed(p);
    MIOPEN_NEEDS(are_packed(p));
    return miopenStatusSuccess;
}

hip_result miopenConvolutionForwardGetSolution(miopen_handle handle, miopen_tensor w,
                                               miopen_tensor x, miopen_filtering f, miopen_tensor y,
                                               size_t capacity, size_t *count,
                                               miopen_solution *solutions)
{
    convolution_problem p = {x, w, y, f};
    MIOPEN_NEEDS(capacity > 0);
    const hip_result checked = check(handle, &p);
    if (checked == miopenStatusSuccess)
        *count = convolution_choose(&handle->session, &p, solutions);
    return checked;
}

static hip_result check_solution(miopen_handle handle, convolution_problem *p, uint64_t id,
                                 miopen_solution *out)
{
    const hip_result checked = check(handle, p);
    if (checked == miopenStatusSuccess)
        MIOPEN_NEEDS(convolution_choose(&handle->session, p, out) && out->solution_id == id);
    return checked;
}

hip_result miopenConvolutionForwardCompileSolution(miopen_handle handle, miopen_tensor w,
                                                   miopen_tensor x, miopen_filtering f,
                                                   miopen_tensor y, uint64_t id)
{
    return check_solution(handle, &(convolution_problem){x, w, y, f}, id, &(miopen_solution){0});
}

hip_result miopenConvolutionForwardImmediate(miopen_handle handle, miopen_tensor w,
                                             const void *weights, miopen_tensor x,
                                             const void *input, miopen_filtering f, miopen_tensor y,
                                             void *output, void *workspace, size_t workspace_size,
                                             uint64_t id)
{
    convolution_problem p = {x, w, y, f};
    miopen_solution solution;
    const hip_result checked = check_solution(handle, &p, id, &solution);
    if (checked != miopenStatusSuccess)
        return checked;
    MIOPEN_NEEDS(weights && input && output && !workspace == !workspace_size);
    MIOPEN_NEEDS(((uintptr_t)weights | (uintptr_t)input | (uintptr_t)output) % 16 == 0);
    MIOPEN_NEEDS(workspace_size >= solution.workspace_size);
    fake_last_stream = handle->session.stream;
    DEMAND(INTERNAL_ERROR,
           convolution_run(&handle->session, &p, &solution, input, weights, output, workspace));
    return miopenStatusSuccess;
}
