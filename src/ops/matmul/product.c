#include "ops/matmul/product.h"

#include "core/integers.h"
#include "ops/attributes/post_ops.h"
#include "ops/lowering.h"

bool fills_panels(int64_t columns, int panel)
{
    return round_up(columns, panel) - columns <= columns / 3;
}

void choose_weight_panels(operation *op, int axis)
{
    argument *weights = operation_argument(op, DNNL_ARG_WEIGHTS);
    tensor model = weights->tensor;
    if (!op->layouts.weight_panel || op->has_dynamic_shape ||
        !(weights->flags & ARGUMENT_WAS_ANY) || dtype_bits(model.type) < 8)
        return;
    if (!fills_panels(model.dims[axis], op->layouts.weight_panel))
        return;
    model.block_count = 1;
    model.block_axes[0] = axis;
    model.block_sizes[0] = op->layouts.weight_panel;
    tensor_lay_out_like(&weights->tensor, &model);
}

static bool lies_in_panels(const operation *op, const operand *b, int axis)
{
    return b->block_count == 1 && b->blocks[0].axis == axis &&
           b->blocks[0].size == op->layouts.weight_panel && b->origin[axis] == 0;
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
    if (lies_in_panels(op, &o.b, columns)) {
        product.panel = op->layouts.weight_panel;
        product.panel_stride = o.b.strides[columns];
    } else {
        TRY(make_plain(l, &o.b));
    }
    product.b = operand_view(&o.b, &o.b_axes);
    apply_math_modes(op, &product);
    return lower_contract(l, e, &o.result_axes, &product);
}
