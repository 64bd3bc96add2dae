/* A copy into another layout or type. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"

static status resolve(operation *op)
{
    TRY(check_same_dims(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_layout(op, DNNL_ARG_DST));
    TRY(accept_zero_points(op, DNNL_ARG_SRC, ~0));
    TRY(accept_zero_points(op, DNNL_ARG_DST, ~0));
    TRY(accept_scales(op, DNNL_ARG_SRC, ~0));
    return accept_scales(op, DNNL_ARG_DST, ~0);
}

static status lower(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    fuse_store(e, op, fuse_load(e, op, DNNL_ARG_SRC));
    return lower_map(l, e);
}

const operation_type reorder_operation = {
    .kind = dnnl_reorder,
    .name = "reorder",
    .serves = SERVES_SUM | SERVES_RUN_TIME_DIMS,
    .resolve = resolve,
    .lower = lower,
};
