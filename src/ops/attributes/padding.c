#include "ops/attributes/padding.h"

#include "core/integers.h"

#include <stdlib.h>

enum { WIDEST_BLOCK = 16 };

static const uint8_t ones_then_zeros[2 * WIDEST_BLOCK] = {1, 1, 1, 1, 1, 1, 1, 1,
                                                          1, 1, 1, 1, 1, 1, 1, 1};

/* The map's axis along the tensor's last blocks, if it stores just those. Else -1. */
static int find_block_axis(const epilogue *e, const argument *output)
{
    const tensor *t = &output->tensor;
    if (t->block_count != 1 || t->block_sizes[0] > WIDEST_BLOCK || !epilogue_has_one_store(e))
        return -1;
    const int64_t size = t->block_sizes[0], blocked = t->block_axes[0], length = t->dims[blocked];
    const view *stored = epilogue_output(e);
    int64_t blocks = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        if (t->padded_dims[axis] != round_up(t->dims[axis], axis == blocked ? size : 1))
            return -1;
        blocks *= axis == blocked ? 1 : t->dims[axis];
    }
    for (int axis = 0; axis < e->rank; axis++)
        if (stored->strides[axis] == 1 && e->dims[axis] == length % size &&
            stored->slot == output->slot && product(e->dims, e->rank) == blocks * e->dims[axis] &&
            stored->offset == t->offset + length / size * t->strides[blocked])
            return axis;
    return -1;
}

/* Whether each of its runs along `axis` starts a block of this size. */
static bool starts_blocks(const operation *op, const epilogue *e, const view *v, int axis,
                          int64_t size)
{
    for (int i = 0; i < e->rank; i++)
        if (i == axis ? v->strides[i] != 1 : v->strides[i] % size != 0)
            return false;
    for (int i = 0; i < op->argument_count; i++) {
        const tensor *t = &op->arguments[i]->tensor;
        if (op->arguments[i]->slot != v->slot || t->block_count != 1 || t->block_sizes[0] != size)
            continue;
        bool is_aligned = (v->offset - t->offset) % size == 0;
        for (int k = 0; k < t->rank; k++)
            is_aligned &= t->strides[k] % size == 0;
        return is_aligned;
    }
    return false;
}

static bool is_vector(const epilogue *e, const view *v, int axis)
{
    for (int i = 0; i < e->rank; i++)
        if ((v->strides[i] != 0) != (i == axis))
            return false;
    return true;
}

static bool may_widen(const operation *op, const epilogue *e, int axis, int64_t size)
{
    const ir_program *p = &e->program;
    /* A plain copy keeps even the bits of a NaN. */
    if (p->node_count == 2 && e->views[0].type == e->views[e->view_count - 1].type)
        return false;
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        if (!ir_has_view(node->op) || node->op == IR_STORE)
            continue;
        const view *v = &e->views[node->index];
        const bool may_copy = is_vector(e, v, axis) && v->type == dnnl_f32;
        if (node->op != IR_LOAD ||
            (v->strides[axis] && !may_copy && !starts_blocks(op, e, v, axis, size)))
            return false;
    }
    return e->view_count < MAX_VIEWS && p->node_count + 4 < IR_MAX_NODES && !p->range_check &&
           p->scalar_count < IR_MAX_SCALARS;
}

static status lengthen_vector(stage_list *l, view *v, int axis, int64_t used, int64_t size)
{
    const operand given = {
        v->slot, v->type, 1, .offset = v->offset, {used}, .strides = {v->strides[axis]}};
    const operand copy = operand_temporary(l, v->type, 1, &size);
    *v = (view){copy.slot, copy.type};
    v->strides[axis] = 1;
    TRY(lower_fill(l, copy, 0));
    return lower_copy(l, operand_part(copy, 0, 0, used), given);
}

static void store_only_used(stage_list *l, epilogue *e, int axis, int64_t used)
{
    ir_program *p = &e->program;
    view mask = stages_constant(l, dnnl_u8, WIDEST_BLOCK, ones_then_zeros + WIDEST_BLOCK - used);
    mask.strides[axis] = 1;
    int store = 0;
    while (p->nodes[store].op != IR_STORE)
        store++;
    const ir_node before = p->nodes[store];
    ir_drop(p, store);
    const ir_value is_used = ir_load(p, epilogue_add_view(e, &mask));
    ir_store(p, before.index, ir_apply(p, IR_select, before.operands[0], ir_scalar(p, 0), is_used));
}

status lower_output_padding(const operation *op, stage_list *l, const argument *output)
{
    const stage *last = l->stage_count ? &l->stages[l->stage_count - 1] : NULL;
    const int axis =
        last && last->step->kind == STEP_MAP ? find_block_axis(&last->step->epilogue, output) : -1;
    const int64_t size = output->tensor.block_sizes[0];
    if (axis < 0 || !may_widen(op, &last->step->epilogue, axis, size))
        return lower_padding(l, output->slot, &output->tensor);
    NEW(step, s);
    step_copy(s, last->step);
    const bool is_main = last->is_main;
    free(l->stages[--l->stage_count].step);
    epilogue *e = &s->epilogue;
    const int64_t used = e->dims[axis];
    for (view *v = e->views; v < e->views + e->view_count; v++)
        if (v != epilogue_output(e) && is_vector(e, v, axis) &&
            !starts_blocks(op, e, v, axis, size))
            TRY(lengthen_vector(l, v, axis, used, size));
    e->dims[axis] = size;
    store_only_used(l, e, axis, used);
    return stages_add(l, s, is_main);
}
