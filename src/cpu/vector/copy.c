/* Copies of operands, in the form that the kernels read. */
#include "core/integers.h"
#include "cpu/vector/vector.h"

#include <string.h>

void drop_repeats(const view *v, int64_t *dims, int rank)
{
    for (int axis = 0; axis < rank - 1; axis++)
        dims[axis] = v->strides[axis] ? dims[axis] : 1;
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

status plan_zeros(planner *p, const view *v, const int64_t *dims, int rank)
{
    NEW(step, fill);
    epilogue *e = &fill->epilogue;
    fill->kind = STEP_MAP;
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
    ir_store(&e->program, epilogue_add_view(e, v), ir_scalar(&e->program, 0));
    return plan_step(p, fill);
}

status plan_padded_copy(planner *p, view *v, int64_t *dims, int rank, int64_t before,
                        int64_t length)
{
    const view given = *v;
    drop_repeats(&given, dims, rank - 1);
    view inside = *v = reserve_copy(p, dnnl_f32, &given, dims, rank);
    inside.strides[rank - 2] = v->strides[rank - 2] = dims[rank - 1];
    if (length < dims[rank - 1])
        TRY(plan_zeros(p, v, dims, rank));
    NEW(step, copy);
    inside.offset += before;
    dims[rank - 1] = length;
    step_set_copy(copy, &inside, &given, dims, rank);
    return plan_step(p, copy);
}

status plan_contiguous(planner *p, view *v, int64_t *dims, int rank, bool needs_f32)
{
    if ((needs_f32 ? v->type == dnnl_f32 : kernels_convert(v->type)) &&
        (v->strides[rank - 1] == 1 || dims[rank - 1] == 1))
        return dnnl_success;
    drop_repeats(v, dims, rank);
    return plan_copy_as(p, dnnl_f32, v, dims, rank);
}
