/* Copies of operands, in the form that the kernels read. */
#include "core/integers.h"
#include "cpu/vector/vector.h"

#include <string.h>

enum { LARGEST_COPY = 1 << 28 }; /* in 32-bit words */

status check_copy_size(const view *v, int64_t *dims, int rank)
{
    for (int axis = 0; axis < rank - 1; axis++)
        dims[axis] = v->strides[axis] ? dims[axis] : 1;
    if (product(dims, rank) > LARGEST_COPY)
        return decline("converting %" PRId64 " elements takes too much memory",
                       product(dims, rank));
    return dnnl_success;
}

view reserve_copy(planner *p, dtype type, const view *v, const int64_t *dims, int rank)
{
    view copy = plan_scratch(p, type, product(dims, rank));
    view_lay_out(&copy, dims, rank);
    for (int axis = 0; axis < rank - 1; axis++)
        copy.strides[axis] = v->strides[axis] ? copy.strides[axis] : 0;
    copy.strides[rank - 1] = 1;
    return copy;
}

status plan_copy_as(planner *p, dtype type, view *v, const int64_t *dims, int rank)
{
    NEW(step, copy);
    const view given = *v;
    *v = reserve_copy(p, type, &given, dims, rank);
    step_set_copy(copy, v, &given, dims, rank);
    return plan_step(p, copy);
}

status plan_contiguous(planner *p, view *v, int64_t *dims, int rank, bool needs_f32)
{
    if ((v->type == dnnl_f32 || !needs_f32) && (v->strides[rank - 1] == 1 || dims[rank - 1] == 1))
        return dnnl_success;
    TRY(check_copy_size(v, dims, rank));
    return plan_copy_as(p, dnnl_f32, v, dims, rank);
}
