#include "ops/matmul/product.h"

#include "core/integers.h"
#include "ops/attributes/post_ops.h"
#include "ops/attributes/quantization.h"
#include "ops/lowering.h"

bool fills_panels(int64_t columns, int panel)
{
    return round_up(columns, panel) - columns <= columns / 3;
}

int weight_word_for(const layout_preferences *layouts, dtype a, dtype b, int64_t k)
{
    const int word = layouts->weight_panel ? layouts->weight_word(a, b) : 0;
    return word && k && k % word == 0 ? word : 0;
}

void choose_weight_panels(operation *op, int axis, int depth_axis)
{
    argument *weights = operation_argument(op, DNNL_ARG_WEIGHTS);
    tensor model = weights->tensor;
    if (!op->layouts.weight_panel || op->has_dynamic_shape ||
        !(weights->flags & ARGUMENT_WAS_ANY) ||
        dtype_bits(model.type) < (dtype_is_integer(model.type) ? 8 : 16))
        return;
    /* Integers that meet reals are dequantised, as they lie or into a temporary. */
    const dtype source = operation_tensor(op, DNNL_ARG_SRC)->type;
    if (!fills_panels(model.dims[axis], op->layouts.weight_panel) ||
        (op->type->takes_packed_weights && dtype_is_integer(model.type) &&
         !dtype_is_integer(source)))
        return;
    const int word = weight_word_for(&op->layouts, source, model.type, model.dims[depth_axis]);
    model.block_count = word ? 2 : 1;
    model.block_axes[1] = word ? depth_axis : 0;
    model.block_sizes[1] = word;
    model.block_axes[0] = axis;
    model.block_sizes[0] = op->layouts.weight_panel;
    tensor_lay_out_like(&weights->tensor, &model);
}

bool lies_in_panels(const operation *op, const product_operands *o, int batch_rank)
{
    const operand *b = &o->b;
    const int depth = o->b_axes.walks[batch_rank].axis,
              columns = o->b_axes.walks[o->b_axes.rank - 1].axis;
    if (b->block_count == 0 || b->block_count > 2 || b->origin[columns] != 0)
        return false;
    const block *panel = &b->blocks[b->block_count - 1], *word = b->blocks;
    if (panel->axis != columns || panel->size != op->layouts.weight_panel)
        return false;
    return word == panel ||
           (word->axis == depth && b->origin[depth] == 0 &&
            b->strides[depth] == panel->size * word->size &&
            word->size == weight_word_for(&op->layouts, o->a.type, b->type, b->dims[depth]));
}

bool step_takes_zero_point(const operation *op, dtype source, dtype weights, int64_t terms)
{
    const argument *zero_points = operation_argument(op, ZERO_POINTS_OF(DNNL_ARG_SRC));
    return op->layouts.takes_zero_points && zero_points && dtype_is_byte(source) &&
           dtype_is_byte(weights) && terms <= LONGEST_SHIFTED_PRODUCT;
}

source_zero_point step_zero_point(const operation *op, int key)
{
    const argument *a = operation_argument(op, key);
    return a ? (source_zero_point){{a->slot,
                                    a->tensor.type,
                                    a->tensor.offset,
                                    {tensor_elements(&a->tensor) > 1}},
                                   largest_integer(a->tensor.type)}
             : (source_zero_point){0};
}

void apply_math_modes(const operation *op, contract_step *product)
{
    const dnnl_accumulation_mode_t mode = op->attributes.modes.accumulation;
    product->allows_tf32 = allows_tf32(op, &product->a, &product->b);
    product->allows_short_sums = mode == dnnl_accumulation_mode_relaxed ||
                                 mode == dnnl_accumulation_mode_any ||
                                 mode == dnnl_accumulation_mode_f16;
}

status lower_layer_product(const operation *op, stage_list *l, expression *e, contract_step product,
                           product_operands o)
{
    const int columns = o.b_axes.walks[o.b_axes.rank - 1].axis;
    TRY(plain_view(l, o.a, &o.a_axes, &product.a));
    if (lies_in_panels(op, &o, product.batch_rank)) {
        product.word = o.b.block_count == 2 ? (int)o.b.blocks[0].size : 0;
        product.panel = op->layouts.weight_panel;
        product.panel_stride = o.b.strides[columns];
    } else {
        TRY(make_plain(l, &o.b));
    }
    product.b = operand_view(&o.b, &o.b_axes);
    if (product.word)
        product.b.strides[product.batch_rank] = product.panel;
    apply_math_modes(op, &product);
    return lower_contract(l, e, &o.result_axes, &product);
}
