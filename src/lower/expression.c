#include "lower/expression.h"

#include <string.h>

void expression_begin(expression *e, int rank, const int64_t *dims)
{
    memset(e, 0, offsetof(expression, operands));
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
}

void expression_begin_storing(expression *e, operand to)
{
    expression_begin(e, to.rank, to.dims);
    expression_store(e, to, expression_input(e, 0));
}

/* An operand that is both loaded and stored is one view. */
static int index_of(expression *e, const operand *o)
{
    for (int i = 0; i < e->operand_count; i++)
        if (memcmp(&e->operands[i], o, sizeof *o) == 0)
            return i;
    if (e->operand_count == MAX_VIEWS) {
        e->program.too_long = true;
        return 0;
    }
    e->operands[e->operand_count] = *o;
    return e->operand_count++;
}

ir_value expression_load(expression *e, operand o)
{
    return ir_load(&e->program, index_of(e, &o));
}

void expression_store(expression *e, operand o, ir_value value)
{
    ir_store(&e->program, index_of(e, &o), value);
}

ir_value expression_constant(expression *e, double value)
{
    return ir_scalar(&e->program, value);
}

ir_value expression_index(expression *e, const int64_t *strides)
{
    operand o = {NO_SLOT, dnnl_s32, e->rank};
    memcpy(o.dims, e->dims, sizeof o.dims);
    memcpy(o.strides, strides, e->rank * sizeof *strides);
    return ir_append(&e->program, (ir_node){IR_INDEX, index_of(e, &o)});
}

ir_value expression_position(expression *e)
{
    return expression_index(e, operand_spread((operand){0}, e->rank, e->dims, ~0).strides);
}

/* Every index of the box sees the vector's start. */
static int index_of_start(expression *e, const operand *vector)
{
    operand start = operand_spread(*vector, e->rank, e->dims, 0);
    start.offset += operand_axis_offset(vector, 0, 0);
    return index_of(e, &start);
}

ir_value expression_gather(expression *e, operand vector, ir_value offset)
{
    const ir_value count = expression_constant(e, (double)vector.dims[0]);
    return ir_append(&e->program,
                     (ir_node){IR_GATHER, index_of_start(e, &vector), {offset, count}});
}

void expression_scatter(expression *e, operand vector, ir_value offset, ir_value value)
{
    const ir_value count = expression_constant(e, (double)vector.dims[0]);
    ir_append(&e->program,
              (ir_node){IR_SCATTER, index_of_start(e, &vector), {value, offset, count}});
}

ir_value expression_cast(expression *e, ir_value value, dtype type)
{
    return ir_append(&e->program, (ir_node){IR_CAST, type, {value}});
}

ir_value expression_input(expression *e, int index)
{
    return ir_input(&e->program, index);
}

ir_value expression_reduce(expression *e, ir_op reduce_op, ir_value value)
{
    return ir_reduce(&e->program, reduce_op, value);
}

ir_value expression_times(expression *e, ir_value value, double factor)
{
    return factor == 1 ? value : expression_apply(e, IR_mul, value, expression_constant(e, factor));
}

ir_value expression_plus(expression *e, ir_value value, double term)
{
    return term == 0 ? value : expression_apply(e, IR_add, value, expression_constant(e, term));
}

ir_value expression_power(expression *e, ir_value base, double exponent)
{
    if (exponent == 1)
        return base;
    if (exponent == 2 || exponent == 0.5)
        return expression_apply(e, exponent == 2 ? IR_square : IR_sqrt, base);
    const ir_value one = expression_constant(e, 1);
    if (exponent == -0.75) {
        const ir_value root = expression_apply(e, IR_sqrt, base);
        const ir_value fourth_root = expression_apply(e, IR_sqrt, root);
        return expression_apply(e, IR_div, one, expression_apply(e, IR_mul, root, fourth_root));
    }
    return expression_apply(e, IR_pow, base, one, expression_constant(e, exponent));
}

static ir_op eltwise_formula(dnnl_alg_kind_t algorithm, float alpha)
{
    static const uint8_t formulas[] = {
        [dnnl_eltwise_relu] = IR_leaky_relu,
        [dnnl_eltwise_tanh] = IR_tanh,
        [dnnl_eltwise_elu] = IR_elu,
        [dnnl_eltwise_square] = IR_square,
        [dnnl_eltwise_abs] = IR_abs,
        [dnnl_eltwise_sqrt] = IR_sqrt,
        [dnnl_eltwise_linear] = IR_linear,
        [dnnl_eltwise_soft_relu] = IR_soft_relu,
        [dnnl_eltwise_hardsigmoid] = IR_hardsigmoid,
        [dnnl_eltwise_logistic] = IR_logistic,
        [dnnl_eltwise_exp] = IR_exp,
        [dnnl_eltwise_gelu_tanh] = IR_gelu_tanh,
        [dnnl_eltwise_swish] = IR_swish,
        [dnnl_eltwise_log] = IR_log,
        [dnnl_eltwise_clip] = IR_clip,
        [dnnl_eltwise_clip_v2] = IR_clip,
        [dnnl_eltwise_pow] = IR_pow,
        [dnnl_eltwise_gelu_erf] = IR_gelu_erf,
        [dnnl_eltwise_round] = IR_round,
        [dnnl_eltwise_mish] = IR_mish,
        [dnnl_eltwise_hardswish] = IR_hardswish,
        [dnnl_eltwise_relu_use_dst_for_bwd] = IR_leaky_relu,
        [dnnl_eltwise_tanh_use_dst_for_bwd] = IR_tanh,
        [dnnl_eltwise_elu_use_dst_for_bwd] = IR_elu,
        [dnnl_eltwise_sqrt_use_dst_for_bwd] = IR_sqrt,
        [dnnl_eltwise_logistic_use_dst_for_bwd] = IR_logistic,
        [dnnl_eltwise_exp_use_dst_for_bwd] = IR_exp,
        [dnnl_eltwise_clip_v2_use_dst_for_bwd] = IR_clip,
    };
    return formulas[algorithm] == IR_leaky_relu && alpha == 0 ? IR_relu : formulas[algorithm];
}

static ir_value parametric(ir_program *p, ir_op formula, ir_value x, float alpha, float beta)
{
    ir_value operands[3] = {x};
    for (int i = 1; i < ir_operand_count(formula); i++)
        operands[i] = ir_scalar(p, i == 1 ? alpha : beta);
    return ir_formula(p, formula, operands);
}

ir_value expression_parametric(expression *e, ir_op formula, ir_value x, float alpha, float beta)
{
    return parametric(&e->program, formula, x, alpha, beta);
}

ir_value ir_eltwise(ir_program *p, dnnl_alg_kind_t algorithm, ir_value x, float alpha, float beta)
{
    if (algorithm == dnnl_eltwise_pow && (beta == 1 || beta == 2)) {
        x = beta == 2 ? ir_formula(p, IR_square, (ir_value[3]){x}) : x;
        return ir_formula(p, IR_mul, (ir_value[3]){x, ir_scalar(p, alpha)});
    }
    return parametric(p, eltwise_formula(algorithm, alpha), x, alpha, beta);
}

ir_value expression_eltwise(expression *e, dnnl_alg_kind_t algorithm, ir_value x, float alpha,
                            float beta)
{
    return ir_eltwise(&e->program, algorithm, x, alpha, beta);
}

ir_op binary_formula(dnnl_alg_kind_t algorithm)
{
    static const ir_op formulas[] = {IR_add, IR_mul, IR_max, IR_min, IR_div, IR_sub,   IR_ge,
                                     IR_gt,  IR_le,  IR_lt,  IR_eq,  IR_ne,  IR_select};
    return formulas[algorithm - dnnl_binary_add];
}
