#include "ops/attributes/temporaries.h"

#include "ops/attributes/nibbles.h"
#include "ops/attributes/padding.h"
#include "ops/attributes/quantization.h"
#include "ops/attributes/rng.h"
#include "ops/conv/layer_zero_points.h"
#include "ops/lowering.h"

#include <stdlib.h>
#include <string.h>

status substitute(operation *op, int key, operand o)
{
    if (!operation_argument(op, key))
        TRY(operation_add(op, key, ARGUMENT_INPUT, &no_tensor));
    argument *a = operation_argument(op, key);
    a->slot = o.slot;
    a->tensor = (tensor){o.rank, o.type, dnnl_blocked, .offset = o.offset};
    memcpy(a->tensor.dims, o.dims, sizeof o.dims);
    memcpy(a->tensor.padded_dims, o.dims, sizeof o.dims);
    memcpy(a->tensor.strides, o.strides, sizeof o.strides);
    return dnnl_success;
}

/* Changes `copy`, whose arguments start out as those of `op`, and lowers it. */
typedef status lowering_pass(const operation *op, operation *copy, stage_list *l);

static status lower_on_copy(const operation *op, stage_list *l, lowering_pass *lower)
{
    operation copy;
    status result = copy_arguments(&copy, op);
    if (result == dnnl_success)
        result = lower(op, &copy, l);
    free_arguments(&copy);
    return result;
}

bool is_stored_late(const operation *op, int key)
{
    /* The seed tells, since the temporary is of a type that needs no rounding. */
    const bool is_rounded =
        operation_argument(op, DNNL_ARG_ATTR_ROUNDING_SEED) &&
        attributes_rounding(&op->attributes, key) == dnnl_rounding_mode_stochastic;
    return is_rounded || (key == DNNL_ARG_DST && has_dynamic_scales(op));
}

static status widen(operation *op, int key, stage_list *l)
{
    const operand narrow = operand_of(op, key);
    const operand wide = operand_temporary(l, dnnl_f32, narrow.rank, narrow.dims);
    /* An RNN adds to its gradients. */
    if (key != DNNL_ARG_DST || post_ops_find(&op->attributes.post_ops, dnnl_sum) >= 0)
        TRY(lower_copy(l, wide, narrow));
    return substitute(op, key, wide);
}

static status store_late(const operation *op, int key, operand wide, stage_list *l)
{
    if (key == DNNL_ARG_DST && has_dynamic_scales(op))
        TRY(lower_dynamic_scales(op, l, wide));
    NEW(expression, e);
    expression_begin_over(e, op, key);
    e->is_helper = true;
    ir_value value = expression_load(e, wide);
    if (key == DNNL_ARG_DST)
        value = fuse_quantization(e, op, value);
    if (rounds_stochastically(op, key))
        TRY(round_stochastically(e, op, l, key, &value));
    expression_store(e, operand_of(op, key), value);
    return lower_map(l, e);
}

static status lower_attributes(const operation *op, operation *copy, stage_list *l)
{
    TRY(draw_dropout_uniforms(copy, l));
    TRY(subtract_zero_points(copy, l));
    for (int i = 0; i < op->argument_count; i++)
        if (is_written(op->arguments[i]) && is_stored_late(op, op->arguments[i]->key))
            TRY(widen(copy, op->arguments[i]->key, l));
    TRY(op->type->lower(copy, l));
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (is_written(a) && is_stored_late(op, a->key))
            TRY(store_late(op, a->key, operand_of(copy, a->key), l));
        if (is_written(a))
            TRY(lower_output_padding(op, l, a));
    }
    return dnnl_success;
}

static status make_parameters(operation *op, stage_list *l)
{
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (a->tensor.format != dnnl_format_kind_host_scalar)
            continue;
        l->buffers[a->slot].kind = BUFFER_PARAMETER;
        TRY(substitute(op, a->key, (operand){a->slot, a->tensor.type, 1, .dims = {1}}));
    }
    return dnnl_success;
}

static status lower_storage(const operation *op, operation *copy, stage_list *l)
{
    TRY(make_parameters(copy, l));
    for (int i = 0; i < op->argument_count; i++)
        TRY(unpack_nibbles(l, copy->arguments[i]));
    TRY(lower_on_copy(copy, l, lower_attributes));
    for (int i = 0; i < op->argument_count; i++)
        if (is_written(op->arguments[i]))
            TRY(pack_nibbles(l, op->arguments[i], copy->arguments[i]));
    return dnnl_success;
}

status lower_with_temporaries(const operation *op, stage_list *l)
{
    return lower_on_copy(op, l, lower_storage);
}
