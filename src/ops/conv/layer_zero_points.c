#include "ops/conv/layer_zero_points.h"

#include "core/integers.h"
#include "ops/attributes/quantization.h"
#include "ops/attributes/temporaries.h"
#include "ops/conv/conv_forward.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"
#include "ops/matmul/product.h"

static bool is_subtracted(const operation *op, int key)
{
    const argument *a = operation_argument(op, ZERO_POINTS_OF(key));
    return a && a->flags & ARGUMENT_SUBTRACTED;
}

static status subtract(operation *op, stage_list *l, int key)
{
    const operand given = operand_of(op, key);
    const operand shifted = operand_temporary_like(
        l, dtype_is_integer(given.type) ? dnnl_s32 : working_type(op), &given);
    NEW(expression, e);
    expression_begin_over(e, op, key);
    e->is_helper = true;
    expression_store(e, shifted, fuse_zero_points(e, op, key, expression_load(e, given)));
    TRY(lower_map(l, e));
    return substitute(op, key, shifted);
}

/* Along an axis without padding, every window has the same sum, so one stands for all. */
static void keep_one_window(const operation *op, operation_settings *bare, operand *src,
                            operand *dst)
{
    const convolution c = convolution_of(op);
    for (int i = 0, axis = FIRST_SPATIAL_AXIS; axis < dst->rank; i++, axis++) {
        if (bare->padding_l[i] > 0 || bare->padding_r[i] > 0 || dst->dims[axis] < 2 ||
            c.kernel[i] == 0)
            continue;
        bare->padding_l[i] = bare->padding_r[i] = 0;
        *src = operand_part(*src, axis, 0, (c.kernel[i] - 1) * (bare->dilations[i] + 1) + 1);
        *dst = operand_part(*dst, axis, 0, 1);
    }
}

/* The bare layer on an image of ones gives the sum of the weights that meet no padding. */
static status lower_weight_sums(const operation *op, operation *bare, stage_list *l, operand *out)
{
    operand src = operand_part(operand_of(op, DNNL_ARG_SRC), 0, 0, 1),
            dst = operand_part(operand_of(op, DNNL_ARG_DST), 0, 0, 1);
    if (op->type->kind == dnnl_convolution)
        keep_one_window(op, &bare->settings, &src, &dst);
    const operand sums = *out = operand_temporary_like(l, dnnl_s32, &dst);
    const operand ones = operand_temporary_like(l, src.type == dnnl_u8 ? dnnl_u8 : dnnl_s8, &src);
    TRY(lower_fill(l, ones, 1));
    TRY(substitute(bare, DNNL_ARG_SRC, ones));
    TRY(operation_add(bare, DNNL_ARG_DST, ARGUMENT_OUTPUT, &no_tensor));
    TRY(substitute(bare, DNNL_ARG_DST, sums));
    TRY(operation_add(bare, DNNL_ARG_WEIGHTS, ARGUMENT_INPUT, &no_tensor));
    *operation_argument(bare, DNNL_ARG_WEIGHTS) = *operation_argument(op, DNNL_ARG_WEIGHTS);
    l->adds_helpers = true;
    TRY(op->type->lower(bare, l));
    l->adds_helpers = false;
    return dnnl_success;
}

/* Whether s32 holds the sum of the weights of any one output. */
static bool has_small_weight_sums(const operation *op)
{
    const tensor *weights = operation_tensor(op, DNNL_ARG_WEIGHTS);
    const int64_t channels = operation_tensor(op, DNNL_ARG_DST)->dims[1];
    return dtype_is_integer(weights->type) && weights->type != dnnl_s32 &&
           tensor_elements(weights) / max64(channels, 1) <= INT32_MAX / UINT8_MAX;
}

static bool has_one_zero_point_per_sum(const operation *op)
{
    if (tensor_elements(operation_tensor(op, ZERO_POINTS_OF(DNNL_ARG_SRC))) == 1)
        return true;
    if (op->type->kind != dnnl_convolution)
        return false;
    const convolution c = convolution_of(op);
    const operand values =
        parameters_of(op, ZERO_POINTS_OF(DNNL_ARG_SRC), operation_tensor(op, DNNL_ARG_SRC)->rank);
    const int64_t channels = operation_tensor(op, DNNL_ARG_DST)->dims[1];
    return is_depthwise(&c) && operand_elements(&values) == channels && values.dims[1] == channels;
}

static bool suits_step(const operation *op)
{
    const tensor *weights = operation_tensor(op, DNNL_ARG_WEIGHTS);
    const int64_t terms =
        tensor_elements(weights) / max64(operation_tensor(op, DNNL_ARG_DST)->dims[1], 1);
    if (op->type->kind == dnnl_deconvolution || !has_one_zero_point_per_sum(op) ||
        !step_takes_zero_point(op, operation_tensor(op, DNNL_ARG_SRC)->type, weights->type, terms))
        return false;
    if (op->type->kind != dnnl_convolution)
        return true;
    const convolution c = convolution_of(op);
    const tensor *values = operation_tensor(op, ZERO_POINTS_OF(DNNL_ARG_SRC));
    const bool are_packed = dtype_bits(values->type) < 8 && tensor_elements(values) > 1;
    return !is_depthwise(&c) || (terms <= LONGEST_SHIFTED_WINDOW && !are_packed);
}

status subtract_zero_points(operation *op, stage_list *l)
{
    if (is_subtracted(op, DNNL_ARG_WEIGHTS))
        TRY(subtract(op, l, DNNL_ARG_WEIGHTS));
    if (!is_subtracted(op, DNNL_ARG_SRC))
        return dnnl_success;
    if (suits_step(op))
        return substitute(op, ARG_STEP_ZERO_POINT, operand_of(op, ZERO_POINTS_OF(DNNL_ARG_SRC)));
    if (!has_one_zero_point_per_sum(op) ||
        !dtype_is_integer(operation_tensor(op, DNNL_ARG_SRC)->type) || !has_small_weight_sums(op))
        return subtract(op, l, DNNL_ARG_SRC);
    operand sums;
    operation bare = {op->type, op->settings, .layouts = op->layouts};
    const status result = lower_weight_sums(op, &bare, l, &sums);
    free_arguments(&bare);
    TRY(result);
    return substitute(op, ARG_WEIGHT_SUMS, sums);
}

ir_value corrected_sum(expression *e, const operation *op)
{
    const ir_value sum = expression_input(e, 0);
    if (!operation_argument(op, ARG_WEIGHT_SUMS))
        return sum;
    const operand zero_point = parameters_of(op, ZERO_POINTS_OF(DNNL_ARG_SRC), e->rank);
    const ir_value weights = expression_load(e, operand_of(op, ARG_WEIGHT_SUMS));
    return expression_apply(e, IR_less_product, sum, expression_load(e, zero_point), weights);
}
