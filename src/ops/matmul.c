/* Matrix products, with broadcast batch axes. */
#include "ops/checks.h"
#include "ops/fusion.h"
#include "ops/lowering.h"

static status check_shapes(const operation *op)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    const tensor *weights = operation_tensor(op, DNNL_ARG_WEIGHTS);
    const int rank = src->rank, rows = rank - 2, columns = rank - 1;
    TRY(check_rank(op, DNNL_ARG_SRC, 2, DNNL_MAX_NDIMS));
    TRY(check_rank(op, DNNL_ARG_WEIGHTS, rank, rank));
    if (src->dims[columns] != weights->dims[rows])
        return invalid("the source has %" PRId64 " columns, the weights %" PRId64 " rows",
                       src->dims[columns], weights->dims[rows]);
    dnnl_dims_t dims;
    for (int axis = 0; axis < rows; axis++) {
        dims[axis] = src->dims[axis] == 1 ? weights->dims[axis] : src->dims[axis];
        if (weights->dims[axis] != 1 && weights->dims[axis] != dims[axis])
            return invalid("the source is %s and the weights are %s, which differ on batch axis %d",
                           tensor_shape(src).text, tensor_shape(weights).text, axis);
    }
    dims[rows] = src->dims[rows];
    dims[columns] = weights->dims[columns];
    TRY(check_dims(op, DNNL_ARG_DST, rank, dims));
    return check_broadcast(op, DNNL_ARG_BIAS, DNNL_ARG_DST);
}

static status resolve(operation *op)
{
    TRY(check_shapes(op));
    const int columns = operation_tensor(op, DNNL_ARG_SRC)->rank - 1, rows = columns - 1;
    choose_row_major(op, DNNL_ARG_SRC);
    choose_innermost(op, DNNL_ARG_WEIGHTS, rows);
    choose_row_major(op, DNNL_ARG_BIAS);
    choose_row_major(op, DNNL_ARG_DST);
    /* Scales that do not vary along the sum can be applied after it. */
    TRY(accept_scales(op, DNNL_ARG_SRC, ~(1 << columns)));
    TRY(accept_scales(op, DNNL_ARG_WEIGHTS, ~(1 << rows)));
    return accept_scales(op, DNNL_ARG_DST, ~0);
}

static arrangement as_given(const operation *op, int key)
{
    const tensor *t = operation_tensor(op, key);
    arrangement axes = {0};
    arrange_whole(&axes, t->dims, 0, t->rank);
    return axes;
}

static status lower(const operation *op, planner *p)
{
    expression e;
    expression_begin_over(&e, op, DNNL_ARG_DST);
    ir_value value = fuse_scales(&e, op, DNNL_ARG_SRC, expression_input(&e, 0));
    value = fuse_scales(&e, op, DNNL_ARG_WEIGHTS, value);
    if (operation_argument(op, DNNL_ARG_BIAS))
        value = expression_apply(&e, IR_add, value, fuse_load(&e, op, DNNL_ARG_BIAS));
    fuse_store(&e, op, value);

    const arrangement src = as_given(op, DNNL_ARG_SRC), weights = as_given(op, DNNL_ARG_WEIGHTS);
    const arrangement dst = as_given(op, DNNL_ARG_DST);
    contract_step product = {.batch_rank = e.rank - 2, .depth = src.walks[e.rank - 1].length};
    TRY(plain_view(p, operand_of(op, DNNL_ARG_SRC), &src, &product.a));
    TRY(plain_view(p, operand_of(op, DNNL_ARG_WEIGHTS), &weights, &product.b));
    product.allows_tf32 = allows_tf32(op, &product.a, &product.b);
    return lower_contract(p, &e, &dst, &product);
}

const operation_type matmul_operation = {
    .kind = dnnl_matmul,
    .name = "matmul",
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
