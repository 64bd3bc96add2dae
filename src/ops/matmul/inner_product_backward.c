/* The gradients of an inner product. Each is the destination's gradient, as a matrix or turned,
 * times a tensor whose other axes are the columns. */
#include "ops/conv/layer.h"
#include "ops/lowering.h"
#include "ops/matmul/inner_product.h"
#include "ops/matmul/product.h"

/* [batch..., first axis, column]: the columns are as many of the other axes as lie one after
 * another in both operands, and the batch is the rest. */
static arrangement arrange_features(const operand *result, const operand *factor)
{
    int order[MAX_OPERAND_RANK];
    operand_order(result, order);
    arrangement axes = {0};
    walk columns = {1, 1, 1};
    for (int i = result->rank - 1; i >= 0; i--) {
        const int axis = order[i];
        if (axis == 0 || result->dims[axis] == 1)
            continue;
        const arrangement pair = {2, {{axis, result->dims[axis], 1}, columns}};
        const view a = operand_view(result, &pair), b = operand_view(factor, &pair);
        if (columns.length == 1)
            columns = pair.walks[0];
        else if (view_can_merge(&a, 0, result->dims[axis], columns.length) &&
                 view_can_merge(&b, 0, result->dims[axis], columns.length))
            columns.length *= result->dims[axis];
        else
            arrange(&axes, axis, result->dims[axis], 1);
    }
    arrange(&axes, 0, result->dims[0], 1);
    axes.walks[axes.rank++] = columns;
    return axes;
}

/* The result's rows are axis `row_axis` of the destination's gradient. */
static status lower_product(const operation *op, stage_list *l, int result_key, int factor_key,
                            int row_axis)
{
    operand factor = operand_of(op, factor_key);
    staged_output result;
    TRY(make_plain(l, &factor));
    TRY(stage_output(l, operand_of(op, result_key), false, &result));
    const arrangement axes = arrange_features(&result.plain, &factor);

    contract_step product = {.batch_rank = axes.rank - 2, .k = factor.dims[0]};
    arrangement gradients = {0}, factors = axes;
    for (int i = 0; i < product.batch_rank; i++)
        arrange(&gradients, 0, 1, 0);
    arrange(&gradients, row_axis, result.plain.dims[0], 1);
    arrange(&gradients, !row_axis, product.k, 1);
    factors.walks[product.batch_rank].length = product.k;
    TRY(plain_view(l, operand_of(op, DNNL_ARG_DIFF_DST), &gradients, &product.a));
    product.b = operand_view(&factor, &factors);
    apply_math_modes(op, &product);

    NEW(expression, e);
    expression_begin_storing(e, result.plain);
    TRY(lower_contract(l, e, &axes, &product));
    return unstage_output(l, &result);
}

static status lower_data(const operation *op, stage_list *l)
{
    return lower_product(op, l, DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, 0);
}

static status lower_weights(const operation *op, stage_list *l)
{
    TRY(lower_product(op, l, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_SRC, 1));
    return lower_bias_gradient(op, l);
}

const operation_type inner_product_backward_data = {
    .kind = dnnl_inner_product,
    .name = "inner product backward data",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve_inner_product,
    .lower = lower_data,
};

const operation_type inner_product_backward_weights = {
    .kind = dnnl_inner_product,
    .name = "inner product backward weights",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve_inner_product,
    .lower = lower_weights,
};
