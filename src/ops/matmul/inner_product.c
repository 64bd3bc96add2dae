/* Inner product: a convolution whose kernel covers the whole source. */
#include "ops/matmul/inner_product.h"

#include "ops/attributes/temporaries.h"
#include "ops/checks.h"
#include "ops/conv/layer.h"
#include "ops/conv/sliding.h"
#include "ops/matmul/product.h"

#include <string.h>

/* With the summed axes of both in one order and innermost, they merge into one K. */
static void choose_matching(operation *op, int key, int model)
{
    const operand like = operand_of(op, model);
    int order[MAX_OPERAND_RANK], matching[MAX_OPERAND_RANK] = {0};
    operand_order(&like, order);
    for (int i = 0, next = 1; i < like.rank; i++)
        if (order[i] != 0)
            matching[next++] = order[i];
    choose_order(op, key, matching);
}

status resolve_inner_product(operation *op)
{
    const layer_keys keys = layer_keys_of(op);
    const tensor *src = operation_tensor(op, keys.src);
    const tensor *weights = operation_tensor(op, keys.weights);
    TRY(check_rank(op, keys.src, 2, FIRST_SPATIAL_AXIS + MAX_SPATIAL_RANK));
    dnnl_dims_t expected;
    memcpy(expected, src->dims, sizeof expected);
    expected[0] = weights->dims[0];
    TRY(check_dims(op, keys.weights, src->rank, expected));
    TRY(check_dims(op, keys.dst, 2, (const int64_t[]){src->dims[0], weights->dims[0]}));

    if (weights->format == dnnl_format_kind_any)
        choose_innermost(op, keys.src, 1);
    choose_matching(op, keys.weights, keys.src);
    choose_matching(op, keys.src, keys.weights);
    if (op->settings.propagation == dnnl_forward_inference)
        choose_weight_panels(op, 0, 1);
    choose_row_major(op, keys.dst);
    return resolve_layer(op, 1);
}

static status lower(const operation *op, stage_list *l)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    NEW(expression, e);
    layer_epilogue(e, op);

    contract_step product = {.spatial_rank = src->rank - FIRST_SPATIAL_AXIS, .k = src->dims[1]};
    product.sizes_vary = true;
    product.zero_point = step_zero_point(op, ARG_STEP_ZERO_POINT);
    arrangement images = arrange_images(src, NO_GROUPS), taps = {0}, dst = {0};
    arrange(&taps, 1, product.k, 1);
    arrange(&dst, 0, e->dims[0], 1);
    for (int i = 0; i < product.spatial_rank; i++) {
        const int64_t length = src->dims[FIRST_SPATIAL_AXIS + i];
        product.spatial[i] = (sliding_axis){length, length, .stride = 1, .dilation = 1};
        arrange(&taps, FIRST_SPATIAL_AXIS + i, length, 1);
        arrange(&dst, 0, 1, 0);
    }
    arrange(&taps, 0, e->dims[1], 1);
    arrange(&dst, 1, e->dims[1], 1);

    const product_operands operands = {operand_of(op, DNNL_ARG_SRC),
                                       operand_of(op, DNNL_ARG_WEIGHTS), images, taps, dst};
    return lower_layer_product(op, l, e, product, operands);
}

const operation_type inner_product_forward = {
    .kind = dnnl_inner_product,
    .name = "inner product",
    .answers = ANSWERS(prop_kind),
    .serves = SERVES_POST_OPS,
    .resolve = resolve_inner_product,
    .lower = lower,
};
