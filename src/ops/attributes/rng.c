#include "ops/attributes/rng.h"

#include "ops/attributes/temporaries.h"
#include "ops/checks.h"

#include <float.h>

static status add_scalar(operation *op, int key, dtype type, bool on_host)
{
    tensor t;
    TRY(on_host ? tensor_host_scalar(&t, type)
                : tensor_from_tag(&t, 1, &(int64_t){1}, type, dnnl_a));
    return operation_add(op, key, ARGUMENT_UNCOUNTED | ARGUMENT_FLAT, &t);
}

status resolve_dropout(operation *op)
{
    attributes *attr = &op->attributes;
    const bool on_host = attr->dropout.on_host;
    if (!attr->dropout.enabled)
        return dnnl_success;
    /* It comes just before the post-ops, and reads memory as a binary one does. */
    if (!(op->type->serves & SERVES_BINARY) || !operation_argument(op, DNNL_ARG_DST))
        return decline("dropout is not supported");
    TRY(add_scalar(op, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, dnnl_f32, on_host));
    TRY(add_scalar(op, DNNL_ARG_ATTR_DROPOUT_SEED, attr->dropout.seed_type, on_host));
    if (attr->dropout.has_offset)
        TRY(add_scalar(op, DNNL_ARG_ATTR_DROPOUT_OFFSET, dnnl_s64, on_host));
    if (attr->dropout.mask.rank == 0)
        return dnnl_success;
    TRY(operation_add(op, DNNL_ARG_ATTR_DROPOUT_MASK, ARGUMENT_OUTPUT | ARGUMENT_UNCOUNTED,
                      &attr->dropout.mask));
    TRY(check_same_dims(op, DNNL_ARG_ATTR_DROPOUT_MASK, DNNL_ARG_DST));
    choose_like(op, DNNL_ARG_ATTR_DROPOUT_MASK, DNNL_ARG_DST);
    attr->dropout.mask = *operation_tensor(op, DNNL_ARG_ATTR_DROPOUT_MASK);
    return dnnl_success;
}

static ir_value load_scalar(expression *e, const operation *op, int key)
{
    return expression_load(e, operand_along(operand_of(op, key), e->rank, 0));
}

/* A number in [0, 1) for each element of argument `key`, from the sequence that `seed_key` and
 * `key` name. */
static status draw(const operation *op, stage_list *l, int key, int seed_key, int position_key,
                   operand *out)
{
    const tensor *t = operation_tensor(op, key);
    *out = operand_temporary(l, dnnl_f32, t->rank, t->dims);
    NEW(expression, e);
    expression_begin(e, t->rank, t->dims);
    e->is_helper = true;
    ir_value seed = load_scalar(e, op, seed_key), position = expression_position(e);
    if (operation_tensor(op, seed_key)->type == dnnl_s32)
        seed = expression_apply(e, IR_bit_and, seed, expression_constant(e, UINT32_MAX));
    if (operation_argument(op, position_key))
        position = expression_apply(e, IR_add, position, load_scalar(e, op, position_key));
    const ir_value sequence =
        expression_constant(e, seed_key == DNNL_ARG_ATTR_DROPOUT_SEED ? 0 : key);
    const ir_value bits = expression_apply(e, IR_random_bits, seed, sequence, position);
    const ir_value high = expression_apply(e, IR_shift_right, bits, expression_constant(e, 8));
    expression_store(e, *out, expression_times(e, high, 0x1p-24));
    return lower_map(l, e);
}

status draw_dropout_uniforms(operation *op, stage_list *l)
{
    if (!op->attributes.dropout.enabled)
        return dnnl_success;
    operand uniform;
    TRY(draw(op, l, DNNL_ARG_DST, DNNL_ARG_ATTR_DROPOUT_SEED, DNNL_ARG_ATTR_DROPOUT_OFFSET,
             &uniform));
    return substitute(op, ARG_DROPOUT_UNIFORMS, uniform);
}

ir_value fuse_dropout(expression *e, const operation *op, ir_value value, ir_value *is_kept)
{
    const ir_value uniform = expression_load(e, operand_of(op, ARG_DROPOUT_UNIFORMS));
    const ir_value chance = load_scalar(e, op, DNNL_ARG_ATTR_DROPOUT_PROBABILITY);
    const ir_value share = expression_apply(e, IR_sub, expression_constant(e, 1), chance);
    *is_kept = expression_apply(e, IR_ge, uniform, chance);
    return expression_apply(e, IR_select, expression_apply(e, IR_div, value, share),
                            expression_constant(e, 0), *is_kept);
}

/* The gap above a value is `relative` times its binade, and at least `smallest`. */
typedef struct {
    float relative, smallest;
} spacing;

/* All zero for the types that need no rounding. */
static spacing spacing_of(dtype type)
{
    switch (type) {
    case dnnl_f16:
        return (spacing){0x1p-10F, 0x1p-24F};
    case dnnl_bf16:
        return (spacing){0x1p-7F, FLT_MIN};
    case dnnl_f8_e5m2:
        return (spacing){0x1p-2F, 0x1p-16F};
    case dnnl_f8_e4m3:
        return (spacing){0x1p-3F, 0x1p-9F};
    case dnnl_f4_e2m1:
        return (spacing){0x1p-1F, 0x1p-1F};
    default:
        return (spacing){0, dtype_is_integer(type) && type != dnnl_s32};
    }
}

bool rounds_stochastically(const operation *op, int key)
{
    return attributes_rounding(&op->attributes, key) == dnnl_rounding_mode_stochastic &&
           spacing_of(operation_tensor(op, key)->type).smallest > 0;
}

status resolve_rounding(operation *op)
{
    for (int i = 0; i < op->argument_count; i++)
        if (rounds_stochastically(op, op->arguments[i]->key) && is_written(op->arguments[i]))
            return add_scalar(op, DNNL_ARG_ATTR_ROUNDING_SEED, dnnl_s32, false);
    return dnnl_success;
}

status round_stochastically(expression *e, const operation *op, stage_list *l, int key,
                            ir_value *value)
{
    const spacing gaps = spacing_of(operation_tensor(op, key)->type);
    operand uniform;
    TRY(draw(op, l, key, DNNL_ARG_ATTR_ROUNDING_SEED, DNNL_ARG_UNDEF, &uniform));
    const ir_value relative =
        expression_times(e, expression_apply(e, IR_binade, *value), gaps.relative);
    const ir_value gap =
        expression_apply(e, IR_max, relative, expression_constant(e, gaps.smallest));
    *value = expression_apply(e, IR_dither, *value, gap, expression_load(e, uniform));
    return dnnl_success;
}
