#include "graph/onnx/operators/quantization.h"

#include "core/integers.h"
#include "graph/onnx/operators/product.h"
#include "graph/onnx/operators/window.h"
#include "graph/terms/patterns.h"

/* Each element of `values` stands for `block` neighbours along `axis`, of which there are `length`.
 */
static term *repeat_in_blocks(term *values, int axis, int64_t block, int64_t length)
{
    if (block < 1 || dim(values, axis) != ceil_div(length, block))
        refuse(values->graph,
               "%s does not have a value for each block of %" PRId64 " among %" PRId64,
               shape_print(&values->shape).text, block, length);
    return term_part(term_repeat(values, axis, min64(block, length)), axis, 0, length);
}

/* A scale or a zero point, for the whole of input 0, along one axis, or in blocks. */
static term *parameter(const call *c, term *values)
{
    const term *x = c->in[0];
    const int64_t block = integer_attribute(c, "block_size", 0);
    if (term_count(values) == 1)
        return only_element(values);
    const int axis = axis_attribute(c, 1);
    if (block == 0)
        return term_per_axis(values, x, axis);
    require_rank(values, "a blocked parameter", x->shape.rank, x->shape.rank);
    return term_broadcast(repeat_in_blocks(values, axis, block, dim(x, axis)), x->shape);
}

term *quantize(term *x, term *scale, term *zero_point, element_type type, bool saturates)
{
    term *known = recognize_quantization(x, scale, zero_point, type);
    if (known)
        return known;
    x = term_div(x, scale);
    if (facts_of(x->type)->bits == 16)
        x = term_widen(term_round_to(x, x->type));
    if (type_is_whole(type))
        x = term_unary(IR_round, x);
    x = zero_point && !term_is_number(zero_point, 0) ? term_add(x, zero_point) : x;
    return term_round_to(saturates ? term_within_f8(x, type) : x, type);
}

static void quantize_linear(call *c)
{
    const element_type precision = (element_type)integer_attribute(c, "precision", 0);
    term *x = term_cast(c->in[0], precision ? precision : c->in[1]->type);
    c->out[0] = quantize(x, parameter(c, c->in[1]), c->in[2] ? parameter(c, c->in[2]) : NULL,
                         output_type(c, 0), integer_attribute(c, "saturate", 1));
}

static void dequantize_linear(call *c)
{
    c->out[0] = term_dequantize(c->in[0], term_cast(parameter(c, c->in[1]), output_type(c, 0)),
                                c->in[2] ? parameter(c, c->in[2]) : term_number(c->in[0], 0));
}

quantized_tensor quantize_by_range(term *x)
{
    term *zero = term_number(x, 0);
    term *low =
        term_binary(IR_min, only_element(term_reduce(REDUCE_MIN, x, axes_from(x, 0))), zero);
    term *high =
        term_binary(IR_max, only_element(term_reduce(REDUCE_MAX, x, axes_from(x, 0))), zero);
    term *scale = term_div(term_sub(high, low), term_number(x, UINT8_MAX));
    scale = term_select(term_is(IR_eq, scale, 0), term_number(x, 1), scale);
    term *point = term_round_to(term_div(term_times(low, -1), scale), anydnn_u8);
    return (quantized_tensor){quantize(x, scale, point, anydnn_u8, true), scale, point};
}

static void quantize_dynamically(call *c)
{
    const quantized_tensor y = quantize_by_range(c->in[0]);
    c->out[0] = y.integers;
    c->out[1] = y.scale;
    c->out[2] = y.point;
}

term *per_line(term *values, term *matrix, bool is_second)
{
    if (!values)
        return term_number(matrix, 0);
    if (values->shape.rank == 1 && !is_second)
        values = term_along(values, 2, 0);
    values = term_unbroadcast(term_broadcast(values, matrix->shape));
    if (dim(values, is_second ? -2 : -1) > 1)
        refuse(matrix->graph, "a scale or a zero point varies along the sum");
    return values;
}

static void integer_matmul(call *c)
{
    term *a = as_matrix(c->in[0], false), *b = as_matrix(c->in[1], true);
    term *sums =
        term_integer_product(a, per_line(c->in[2], a, false), b, per_line(c->in[3], b, true));
    c->out[0] = without_added_axes(sums, c->in[0], c->in[1]);
}

/* From sums, and the scales of the operands, to the result that inputs 6 and 7 describe. */
static term *requantize(const call *c, term *sums, term *a_scale, term *b_scale)
{
    term *factor = term_div(term_mul(term_widen(a_scale), b_scale), only_element(c->in[6]));
    term *rounded = term_unary(IR_round, term_formula(IR_mul, anydnn_f32, sums, factor, NULL));
    return term_round_to(term_add(rounded, only_element(c->in[7])), output_type(c, 0));
}

static void quantized_matmul(call *c)
{
    term *a = as_matrix(c->in[0], false), *b = as_matrix(c->in[3], true);
    term *sums =
        term_integer_product(a, per_line(c->in[2], a, false), b, per_line(c->in[5], b, true));
    sums = requantize(c, sums, per_line(c->in[1], a, false), per_line(c->in[4], b, true));
    c->out[0] = without_added_axes(sums, c->in[0], c->in[3]);
}

static term *convolve_integers(const call *c, term *x, term *x_zero, term *weights,
                               term *weight_zero)
{
    window_axis window[MAX_SPATIAL_RANK];
    const int64_t groups = read_convolution(c, x, weights, window);
    return term_integer_convolution(x, x_zero ? only_element(x_zero) : term_number(x, 0), weights,
                                    weight_zero ? term_per_axis(weight_zero, weights, 0)
                                                : term_number(weights, 0),
                                    groups, window);
}

static void integer_convolution(call *c)
{
    c->out[0] = convolve_integers(c, c->in[0], c->in[2], c->in[1], c->in[3]);
}

static void quantized_convolution(call *c)
{
    term *sums = convolve_integers(c, c->in[0], c->in[2], c->in[3], c->in[5]);
    if (c->in[8])
        sums = term_add(sums, term_per_axis(c->in[8], sums, 1));
    c->out[0] = requantize(c, sums, only_element(c->in[1]), term_per_axis(c->in[4], sums, 1));
}

/* The first `length` values of each of the rows that `bytes` holds. */
static term *unpack_rows(term *bytes, int64_t bits, int64_t rows, int64_t length)
{
    const int64_t padded = round_up(length, 8 / bits);
    bytes = term_reshape(bytes, SHAPE(rows * padded * bits / 8));
    term *values = bits == 4 ? term_unpack(bytes, anydnn_u4, SHAPE(rows, padded))
                             : term_reshape(bytes, SHAPE(rows, padded));
    return term_part(values, 1, 0, length);
}

static void matmul_of_few_bits(call *c)
{
    const int64_t bits = integer_attribute(c, "bits", 4),
                  block = integer_attribute(c, "block_size", 0);
    const shape s = SHAPE(integer_attribute(c, "N", 0), integer_attribute(c, "K", 0));
    must(c->graph, shape_check(&s));
    if (block < 2 || block > 1 << 20 || shape_count(&s) == 0)
        refuse(c->graph, "N, K or block_size is missing or out of range");
    const int64_t n = s.dims[0], k = s.dims[1], blocks = ceil_div(k, block);
    term *a = as_matrix(c->in[0], false), *points = c->in[3];
    term *scales = term_reshape(c->in[2], SHAPE(n, blocks));
    points = !points ? term_fill(c->graph, anydnn_u8, scales->shape, 1 << (bits - 1))
             : points->type == anydnn_u8
                 ? term_retype(unpack_rows(points, bits, n, blocks), anydnn_u8)
                 : term_reshape(points, scales->shape);
    term *weights = term_dequantize(
        term_part(unpack_rows(c->in[1], bits, n, blocks * block), 1, 0, k),
        repeat_in_blocks(scales, 1, block, k), repeat_in_blocks(points, 1, block, k));
    term *y = term_product(a, term_move_axis(weights, 0, 1));
    /* These bytes need no packing. */
    if (y->kind == TERM_PRODUCT && weights->is_constant && k % block == 0 &&
        points->type == anydnn_u8)
        y = term_with_packed_weights(y, c->in[1], scales, points);
    y = c->in[5] ? term_add(y, term_per_axis(c->in[5], y, y->shape.rank - 1)) : y;
    c->out[0] = without_added_axes(y, c->in[0], weights);
}

const onnx_operator quantization_operators[] = {
    {"QuantizeLinear", 10, "NFq", 1, "axis block_size output_dtype precision=0|1|10|16 saturate",
     quantize_linear},
    {"DequantizeLinear", 10, "QFq", 1, "axis block_size output_dtype", dequantize_linear},
    {"DynamicQuantizeLinear", 11, "F", 3, "", quantize_dynamically},
    {"MatMulInteger", 10, "YYyy", 1, "", integer_matmul},
    {"QLinearMatMul", 10, "YFYYFYFY", 1, "", quantized_matmul},
    {"ConvInteger", 10, "YYyy", 1, WINDOW_ATTRIBUTES " group", integer_convolution, 0,
     check_spatial_rank},
    {"QLinearConv", 10, "YFYYFYFYi", 1, WINDOW_ATTRIBUTES " group", quantized_convolution, 0,
     check_spatial_rank},
    {0},
};

const onnx_operator microsoft_quantization_operators[] = {
    {"MatMulNBits", 1, "HYHnxh", 1, "K N accuracy_level bits=4|8 block_size weight_prepacked=0",
     matmul_of_few_bits},
    {0},
};
