#include "ops/matmul/matmul_operands.h"

#include "ops/attributes/quantization.h"
#include "ops/lowering.h"
#include "ops/matmul/product.h"

enum {
    LONGEST_EXACT_SUM = (1 << 24) / 256, /* of bytes, in f32 */
    FEW_ROWS = 16, /* with no more, the product takes no longer than a conversion would */
};

matmul_operand matmul_operand_of(const operation *op, int key)
{
    const operand elements = operand_of(op, key);
    return (matmul_operand){key, elements.rank - (key == DNNL_ARG_SRC ? 1 : 2), elements};
}

bool varies_along_sum(const operation *op, const matmul_operand *f, int key)
{
    return operation_argument(op, key) &&
           parameters_of(op, key, f->elements.rank).dims[f->summed_axis] != 1;
}

static const argument *zero_points(const operation *op, const matmul_operand *f)
{
    return operation_argument(op, ZERO_POINTS_OF(f->key));
}

static bool is_f8(const matmul_operand *f)
{
    return f->elements.type == dnnl_f8_e5m2 || f->elements.type == dnnl_f8_e4m3;
}

bool takes_packed_weights(const operation *op)
{
    const matmul_operand src = matmul_operand_of(op, DNNL_ARG_SRC),
                         weights = matmul_operand_of(op, DNNL_ARG_WEIGHTS);
    const operand *w = &weights.elements;
    const int64_t depth = w->dims[weights.summed_axis];
    const dtype type = src.elements.type;
    return (type == dnnl_f16 || type == dnnl_bf16 || type == dnnl_f32) && !zero_points(op, &src) &&
           !varies_along_sum(op, &src, SCALES_OF(src.key)) &&
           (is_f8(&weights) || (dtype_is_integer(w->type) && dtype_bits(w->type) <= 8)) &&
           depth > 0 && operand_is_plain(w) && operand_elements(w) == depth * w->dims[w->rank - 1];
}

static ir_value begin_with_elements(expression *e, const matmul_operand *f)
{
    expression_begin(e, f->elements.rank, f->elements.dims);
    e->is_helper = true;
    return expression_load(e, f->elements);
}

static status dequantize(const operation *op, stage_list *l, matmul_operand *f, dtype type)
{
    NEW(expression, e);
    ir_value value = begin_with_elements(e, f);
    value = fuse_zero_points(e, op, f->key, value);
    if (f->is_scaled)
        value = fuse_scales(e, op, f->key, value);
    f->elements = operand_temporary_like(l, type, &f->elements);
    expression_store(e, f->elements, value);
    return lower_map(l, e);
}

static ir_value load_zero_point(const operation *op, const matmul_operand *f, expression *e)
{
    return expression_load(e, parameters_of(op, ZERO_POINTS_OF(f->key), e->rank));
}

/* A reduction would first copy weights that lie in panels. A product with a row of ones does not.
 */
static status sum_lines(const operation *op, stage_list *l, const matmul_operand *f, dtype other,
                        operand totals)
{
    NEW(expression, line);
    const int rank = totals.rank;
    product_operands o = {{.type = other}, f->elements};
    arrange_whole(&o.b_axes, o.b.dims, 0, rank);
    if (f->key == DNNL_ARG_SRC || !lies_in_panels(op, &o, rank - 2)) {
        const ir_value term = begin_with_elements(line, f);
        expression_store(line, totals, expression_reduce(line, IR_add, term));
        return lower_reduce(l, line, 1 << f->summed_axis);
    }
    const int64_t k = o.b.dims[f->summed_axis];
    o.a = operand_along(operand_temporary(l, other, 1, &k), rank, rank - 1);
    TRY(lower_fill(l, o.a, 1));
    arrange_whole(&o.a_axes, o.a.dims, 0, rank);
    arrange_whole(&o.result_axes, totals.dims, 0, rank);
    expression_begin_storing(line, totals);
    line->is_helper = true;
    return lower_layer_product(op, l, line, (contract_step){rank - 2, .k = k}, o);
}

/* (a - x)(b - y) sums to ab less x times the sum of b, less y times the sum of a - x. Only bytes
 * are summed, since a large x would take that sum past what f32 or s32 holds. */
static status correct_for(const operation *op, stage_list *l, const matmul_operand *f,
                          const matmul_operand *other, expression *e, ir_value *sum)
{
    const operand shape = operand_part(other->elements, other->summed_axis, 0, 1);
    const operand totals = operand_temporary(l, dnnl_s32, shape.rank, shape.dims);

    ir_value total = expression_load(e, totals);
    if (other->key == DNNL_ARG_SRC && zero_points(op, other)) {
        const ir_value terms =
            expression_constant(e, (double)other->elements.dims[other->summed_axis]);
        total = expression_apply(e, IR_less_product, total, load_zero_point(op, other, e), terms);
    }
    *sum = expression_apply(e, IR_less_product, *sum, load_zero_point(op, f, e), total);
    return sum_lines(op, l, other, f->elements.type, totals);
}

/* The product stays one of integers, and exact. */
static status prepare_integers(const operation *op, stage_list *l, matmul_operand f[2],
                               expression *e, ir_value *sum, source_zero_point *in_step)
{
    const int64_t terms = f[0].elements.dims[f[0].summed_axis];
    bool can_correct = terms <= LONGEST_EXACT_SUM;
    for (int i = 0; i < 2; i++)
        can_correct &= f[i].elements.type != dnnl_s32 &&
                       !varies_along_sum(op, &f[i], ZERO_POINTS_OF(f[i].key));
    for (int i = 0; i < 2; i++) {
        operand *elements = &f[i].elements;
        if (zero_points(op, &f[i]) && !can_correct) {
            TRY(dequantize(op, l, &f[i], dnnl_s32));
        } else if (dtype_bits(elements->type) == 4) {
            const operand nibbles = *elements;
            *elements = operand_temporary_like(l, dnnl_s8, &nibbles);
            TRY(lower_copy(l, *elements, nibbles));
        }
    }
    if (can_correct && step_takes_zero_point(op, f[0].elements.type, f[1].elements.type, terms) &&
        tensor_elements(&zero_points(op, &f[0])->tensor) == 1)
        *in_step = step_zero_point(op, ZERO_POINTS_OF(DNNL_ARG_SRC));
    for (int i = in_step->value.type ? 1 : 0; i < 2; i++)
        if (zero_points(op, &f[i]) && can_correct)
            TRY(correct_for(op, l, &f[i], &f[1 - i], e, sum));
    return dnnl_success;
}

static int significant_bits(dtype type)
{
    static const int bits[] = {[dnnl_e8m0] = 0,    [dnnl_f4_e2m1] = 2, [dnnl_f8_e5m2] = 3,
                               [dnnl_f8_e4m3] = 4, [dnnl_bf16] = 8,    [dnnl_f16] = 11};
    return dtype_is_integer(type) || dtype_bits(type) > 16 ? dtype_bits(type) : bits[type];
}

static bool fits_exactly(const operation *op, const matmul_operand *f, dtype type)
{
    int bits = significant_bits(f->elements.type);
    if (zero_points(op, f)) {
        const dtype point = zero_points(op, f)->tensor.type;
        if (!dtype_is_integer(f->elements.type))
            return false;
        if (point != f->elements.type)
            bits = 1 + (bits > dtype_bits(point) ? bits : dtype_bits(point));
    }
    if (f->is_scaled)
        bits += significant_bits(operation_tensor(op, SCALES_OF(f->key))->type);
    const bool has_range = type == dnnl_bf16 || (!f->is_scaled && f->elements.type != dnnl_bf16 &&
                                                 f->elements.type != dnnl_e8m0);
    return has_range && bits <= significant_bits(type);
}

static bool may_round(const operation *op, const matmul_operand *f, dtype type)
{
    const dnnl_fpmath_mode_t mode = op->attributes.modes.fpmath;
    return (mode == dnnl_fpmath_mode_any ||
            mode == (type == dnnl_f16 ? dnnl_fpmath_mode_f16 : dnnl_fpmath_mode_bf16)) &&
           (op->attributes.modes.fpmath_applies_to_integers || !dtype_is_integer(f->elements.type));
}

static status describe_groups(const operation *op, const matmul_operand *f, int key,
                              weight_groups *out)
{
    const operand values = parameters_of(op, key, f->elements.rank);
    const int axis = f->summed_axis;
    const int64_t depth = f->elements.dims[axis];
    out->k = varies_along_sum(op, f, key) ? parameter_group(op, key, axis) : depth;
    arrangement axes = {0};
    arrange(&axes, axis, depth / out->k, out->k);
    arrange(&axes, axis + 1, f->elements.dims[axis + 1], 1);
    if (!operand_fits(&values, &axes))
        return decline("a group has several columns");
    out->values = operand_view(&values, &axes);
    return dnnl_success;
}

status describe_packed_weights(const operation *op, matmul_operand *weights, contract_step *product)
{
    product->is_quantized = true;
    weights->is_scaled = varies_along_sum(op, weights, SCALES_OF(weights->key));
    const dtype narrow = operation_tensor(op, DNNL_ARG_SRC)->type;
    product->allows_narrow_weights =
        dtype_bits(narrow) == 16 &&
        (fits_exactly(op, weights, narrow) || may_round(op, weights, narrow));
    if (weights->is_scaled)
        TRY(describe_groups(op, weights, SCALES_OF(weights->key), &product->scales));
    if (weights->is_scaled && dtype_bits(product->scales.values.type) < 8)
        return decline("the scales have less than a byte each");
    if (zero_points(op, weights))
        TRY(describe_groups(op, weights, ZERO_POINTS_OF(weights->key), &product->zero_points));
    return dnnl_success;
}

/* The narrowest type that holds both factors, or to which the fpmath mode lets them be rounded. */
static dtype common_type(const operation *op, const matmul_operand f[2])
{
    const dtype a = f[0].elements.type, b = f[1].elements.type;
    const dtype widest = dtype_bits(a) >= dtype_bits(b) ? a : b;
    if (dtype_bits(widest) > 16)
        return widest == dnnl_f64 ? dnnl_f64 : dnnl_f32;
    const dtype type = dtype_bits(widest) == 16                              ? widest
                       : op->attributes.modes.fpmath == dnnl_fpmath_mode_f16 ? dnnl_f16
                                                                             : dnnl_bf16;
    for (int i = 0; i < 2; i++)
        if (!fits_exactly(op, &f[i], type) && !may_round(op, &f[i], type))
            return dnnl_f32;
    return type;
}

static status prepare_reals(const operation *op, stage_list *l, matmul_operand f[2])
{
    const dtype type = common_type(op, f);
    const bool must[] = {f[0].is_scaled || zero_points(op, &f[0]),
                         f[1].is_scaled || zero_points(op, &f[1])};
    /* Matrix units take only like with like, and f32 only if they may round it. */
    const bool are_alike = is_f8(&f[0]) && is_f8(&f[1]) && !must[0] && !must[1];
    const bool reaches_units =
        dtype_bits(type) == 16 ||
        (type == dnnl_f32 && op->attributes.modes.fpmath != dnnl_fpmath_mode_strict &&
         op->attributes.modes.fpmath_applies_to_integers);
    const bool pays =
        reaches_units && !are_alike &&
        operand_elements(&f[0].elements) > FEW_ROWS * f[0].elements.dims[f[0].summed_axis];
    for (int i = 0; i < 2; i++)
        if (must[i] || (pays && f[i].elements.type != type))
            TRY(dequantize(op, l, &f[i], type));
    return dnnl_success;
}

status prepare_operands(const operation *op, stage_list *l, matmul_operand f[2], expression *e,
                        ir_value *sum, source_zero_point *in_step)
{
    bool are_integers = true;
    for (int i = 0; i < 2; i++) {
        f[i].is_scaled = varies_along_sum(op, &f[i], SCALES_OF(f[i].key));
        are_integers &= dtype_is_integer(f[i].elements.type) && !f[i].is_scaled;
    }
    *sum = expression_input(e, 0);
    return are_integers ? prepare_integers(op, l, f, e, sum, in_step) : prepare_reals(op, l, f);
}
