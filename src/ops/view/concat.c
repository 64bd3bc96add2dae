/* Tensors end to end along one axis. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/elementwise/sources.h"
#include "ops/lowering.h"

#include <string.h>

static status resolve(operation *op)
{
    TRY(check_axis(op, source_key(0)));
    const tensor *first = operation_tensor(op, source_key(0));
    const int axis = op->settings.axis;
    dnnl_dims_t dims;
    memcpy(dims, first->dims, sizeof dims);
    int64_t length = 0;
    for (int i = 0; i < count_sources(op); i++) {
        dims[axis] = operation_tensor(op, source_key(i))->dims[axis];
        TRY(check_dims(op, source_key(i), first->rank, dims));
        TRY(accept_scales(op, source_key(i), 0));
        if (__builtin_add_overflow(length, dims[axis], &length))
            return invalid("sources 0 to %d are longer than 2^63 - 1 on axis %d", i, axis);
    }
    dims[axis] = length;
    return resolve_destination(op, dims);
}

static status lower(const operation *op, stage_list *l)
{
    const operand dst = operand_of(op, DNNL_ARG_DST);
    const int axis = op->settings.axis;
    int64_t start = 0;
    for (int i = 0; i < count_sources(op); i++) {
        NEW(expression, e);
        expression_begin_over(e, op, source_key(i));
        expression_store(e, operand_part(dst, axis, start, e->dims[axis]),
                         fuse_load(e, op, source_key(i)));
        start += e->dims[axis];
        TRY(lower_map(l, e));
    }
    return dnnl_success;
}

const operation_type concat_operation = {
    .kind = dnnl_concat,
    .name = "concat",
    .resolve = resolve,
    .lower = lower,
};
