#include "ops/product.h"

#include "ops/fusion.h"
#include "ops/lowering.h"

#include <string.h>

void choose_weight_panels(operation *op, int axis)
{
    argument *weights = operation_argument(op, DNNL_ARG_WEIGHTS);
    tensor model = weights->tensor;
    if (!op->weight_panel || op->is_open || !(weights->flags & ARGUMENT_WAS_ANY) ||
        dtype_bits(model.type) < 8 || model.dims[axis] % op->weight_panel != 0)
        return;
    model.block_count = 1;
    model.block_axes[0] = axis;
    model.block_sizes[0] = op->weight_panel;
    tensor_lay_out_like(&weights->tensor, &model);
}

static void insert_walk(arrangement *a, int place, walk added)
{
    memmove(a->walks + place + 1, a->walks + place, (a->rank++ - place) * sizeof added);
    a->walks[place] = added;
}

static void split_columns(arrangement *a, int place, int64_t panel)
{
    walk *columns = &a->walks[a->rank - 1];
    const walk panels = {columns->axis, columns->length / panel, panel};
    columns->length = panel;
    insert_walk(a, place, panels);
}

/* Panels become one more batch axis, along which `a` repeats. Steps need not know of them. */
static void batch_panels(const operation *op, contract_step *product, product_operands *o)
{
    const walk *columns = &o->b_axes.walks[o->b_axes.rank - 1];
    const block *panel = &o->b.blocks[0];
    if (o->b.block_count != 1 || panel->axis != columns->axis || panel->size != op->weight_panel ||
        columns->length % panel->size != 0)
        return;
    const int place = product->batch_rank++;
    insert_walk(&o->a_axes, place, (walk){.length = 1});
    split_columns(&o->b_axes, place, panel->size);
    split_columns(&o->result_axes, place, panel->size);
}

status lower_layer_product(const operation *op, planner *p, expression *e, contract_step product,
                           product_operands o)
{
    const int batch_rank = product.batch_rank;
    batch_panels(op, &product, &o);
    TRY(plain_view(p, o.a, &o.a_axes, &product.a));
    if (product.batch_rank == batch_rank || !operand_fits(&o.b, &o.b_axes))
        TRY(make_plain(p, &o.b));
    product.b = operand_view(&o.b, &o.b_axes);
    product.allows_tf32 = allows_tf32(op, &product.a, &product.b);
    return lower_contract(p, e, &o.result_axes, &product);
}
