/* The operators of com.microsoft that ONNX Runtime's quantiser writes. */
#include "graph/onnx/operators/product.h"
#include "graph/onnx/operators/quantization.h"
#include "graph/terms/patterns.h"

/* From input `first`, whose scale and zero point follow it. */
static term *dequantized_input(const call *c, int first)
{
    term *x = c->in[first], *point = c->in[first + 2];
    return term_dequantize(x, only_element(c->in[first + 1]),
                           point ? only_element(point) : term_number(x, 0));
}

/* With the scale at input `scale`, and the zero point after it. */
static term *quantized_output(const call *c, term *x, int scale)
{
    term *point = c->in[scale + 1];
    return quantize(x, only_element(c->in[scale]), point ? only_element(point) : NULL,
                    output_type(c, 0), true);
}

static void binary(call *c)
{
    c->out[0] = quantized_output(
        c, term_binary(c->variant, dequantized_input(c, 0), dequantized_input(c, 3)), 6);
}

static void activation(call *c)
{
    c->out[0] = quantized_output(
        c,
        term_parametric(c->variant, dequantized_input(c, 0), real_attribute(c, "alpha", 0.01), 0),
        3);
}

static void global_mean(call *c)
{
    term *x = dequantized_input(c, 0);
    require_rank(x, "the input", 3, MAX_AXES);
    const int axes = axes_from(x, 2) >> (integer_attribute(c, "channels_last", 0) != 0);
    c->out[0] = quantized_output(c, term_reduce(REDUCE_MEAN, x, axes), 3);
}

static void concat(call *c)
{
    const int count = c->count / 3;
    if (c->count % 3 != 2)
        refuse(c->graph, "each part needs a scale and a zero point");
    term **parts = ALLOCATE(c->graph, term *, count);
    for (int i = 0; i < count; i++)
        parts[i] = quantized_output(c, dequantized_input(c, 2 + 3 * i), 0);
    c->out[0] =
        term_concat(parts, count,
                    checked_axis(c->graph, integer_attribute(c, "axis", 0), parts[0]->shape.rank));
}

static term *scaled(term *sums, term *factor)
{
    return term_formula(IR_mul, factor->type, sums, factor, NULL);
}

static term *product_in_reals(quantized_tensor a, quantized_tensor b, term *bias)
{
    term *x = as_matrix(a.integers, false), *y = as_matrix(b.integers, true);
    term *sums =
        term_integer_product(x, per_line(a.point, x, false), y, per_line(b.point, y, true));
    sums = scaled(sums, term_mul(per_line(a.scale, x, false), per_line(b.scale, y, true)));
    return without_added_axes(bias ? term_add(sums, bias) : sums, a.integers, b.integers);
}

static void integer_matmul(call *c)
{
    c->out[0] = product_in_reals((quantized_tensor){c->in[0], c->in[2], c->in[4]},
                                 (quantized_tensor){c->in[1], c->in[3], c->in[5]}, c->in[6]);
}

static void dynamic_matmul(call *c)
{
    c->out[0] = product_in_reals(quantize_by_range(c->in[0]),
                                 (quantized_tensor){c->in[1], c->in[2], c->in[3]}, c->in[4]);
}

static void gemm(call *c)
{
    term *x[2];
    for (int i = 0; i < 2; i++) {
        require_rank(c->in[3 * i], "an operand", 2, 2);
        x[i] =
            term_move_axis(c->in[3 * i], 0, integer_attribute(c, i ? "transB" : "transA", 0) != 0);
    }
    term *sums = term_integer_product(x[0], per_line(c->in[2], x[0], false), x[1],
                                      per_line(c->in[5], x[1], true));
    if (c->in[6])
        sums = term_add(sums, term_broadcast(c->in[6], sums->shape));
    term *factor = term_mul(per_line(c->in[1], x[0], false), per_line(c->in[4], x[1], true));
    sums = scaled(sums, term_times(factor, real_attribute(c, "alpha", 1)));
    c->out[0] = c->in[7] ? quantized_output(c, sums, 7) : sums;
}

const onnx_operator microsoft_quantized_layer_operators[] = {
    {"QLinearAdd", 1, "YHyYHyHy", 1, "", binary, IR_add},
    {"QLinearMul", 1, "YHyYHyHy", 1, "", binary, IR_mul},
    {"QLinearSigmoid", 1, "YHyHy", 1, "", activation, IR_logistic},
    {"QLinearLeakyRelu", 1, "YHyHy", 1, "alpha", activation, IR_leaky_relu},
    {"QLinearGlobalAveragePool", 1, "YHYHY", 1, "channels_last", global_mean},
    {"QLinearConcat", 1, "HYN*", 1, "axis", concat},
    {"QGemm", 1, "YHYYHYihy", 1, "alpha transA transB", gemm},
    {"MatMulIntegerToFloat", 1, "YYHHyyh", 1, "", integer_matmul},
    {"DynamicQuantizeMatMul", 1, "HYHyh", 1, "", dynamic_matmul},
    {0},
};
