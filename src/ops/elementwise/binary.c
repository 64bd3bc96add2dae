/* A function of two tensors, or a choice between them, with broadcasting. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"

static status check_shapes(const operation *op)
{
    const tensor *x = operation_tensor(op, DNNL_ARG_SRC_0);
    const tensor *y = operation_tensor(op, DNNL_ARG_SRC_1);
    dnnl_dims_t dims;
    for (int axis = 0; axis < x->rank; axis++)
        dims[axis] = x->dims[axis] == 1 && axis < y->rank ? y->dims[axis] : x->dims[axis];
    TRY(check_dims(op, DNNL_ARG_DST, x->rank, dims));
    TRY(check_broadcast(op, DNNL_ARG_SRC_1, DNNL_ARG_DST));
    return check_broadcast(op, DNNL_ARG_SRC_2, DNNL_ARG_DST);
}

static status resolve(operation *op)
{
    TRY(check_algorithm(op, dnnl_binary_add, dnnl_binary_mul, dnnl_binary_max, dnnl_binary_min,
                        dnnl_binary_div, dnnl_binary_sub, dnnl_binary_ge, dnnl_binary_gt,
                        dnnl_binary_le, dnnl_binary_lt, dnnl_binary_eq, dnnl_binary_ne,
                        dnnl_binary_select));
    TRY(check_layout(op, DNNL_ARG_SRC_0));
    TRY(check_shapes(op));
    choose_like(op, DNNL_ARG_SRC_1, DNNL_ARG_SRC_0);
    choose_like(op, DNNL_ARG_SRC_2, DNNL_ARG_SRC_0);
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC_0);
    TRY(accept_scales(op, DNNL_ARG_SRC_0, ~0));
    return accept_scales(op, DNNL_ARG_SRC_1, ~0);
}

static status lower(const operation *op, stage_list *l)
{
    const ir_op formula = binary_formula(op->settings.algorithm);
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    ir_value sources[3] = {0};
    for (int i = 0; i < ir_operand_count(formula); i++)
        sources[i] = fuse_load(e, op, DNNL_ARG_SRC_0 + i);
    fuse_store(e, op, ir_formula(&e->program, formula, sources));
    return lower_map(l, e);
}

const operation_type binary_operation = {
    .kind = dnnl_binary,
    .name = "binary",
    .answers = ANSWERS(alg_kind),
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
