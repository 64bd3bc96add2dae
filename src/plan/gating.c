#include "plan/gating.h"

#include "ir/types.h"

static bool is_plain_product(const step *s)
{
    return s->contract.batch_rank == 0 && s->contract.spatial_rank == 0;
}

/* Appends the epilogue of `first`, from its column `start` on. Gives what it would have stored. */
static ir_value inline_result(epilogue *e, const step *first, int64_t start, int input)
{
    const epilogue *own = &first->epilogue;
    const int first_view = e->view_count, first_node = e->program.node_count;
    for (int v = 0; v < own->view_count; v++) {
        view *added = &e->views[epilogue_add_view(e, &own->views[v])];
        added->offset += start * added->strides[1];
    }
    const ir_value sum = ir_input(&e->program, input);
    ir_inline(&e->program, &own->program, first_view, &sum);
    for (int i = first_node; i < e->program.node_count; i++) {
        ir_node *node = &e->program.nodes[i];
        if (node->op == IR_STORE) {
            *node = (ir_node){IR_CAST, epilogue_output(own)->type, {node->operands[0]}};
            return (ir_value)i;
        }
    }
    return sum;
}

/* Has `last` take input i in place of its loads of parts[i]. Fails if it reads any other part. */
static bool take_as_inputs(epilogue *last, const view *parts, int first, int end)
{
    for (int v = 0; v < last->view_count; v++) {
        if (last->views[v].slot != parts[first].slot)
            continue;
        int i = first;
        while (i < end && !views_are_equal(&last->views[v], &parts[i], 2))
            i++;
        if (i == end || !ir_has(&last->program, IR_LOAD, v))
            return false;
        ir_replace(&last->program, IR_LOAD, v, IR_INPUT, i);
    }
    return true;
}

static void move_to_column(contract_step *c, int64_t column)
{
    c->b.offset += column * c->b.strides[1];
    c->scales.values.offset += column * c->scales.values.strides[1];
    c->zero_points.values.offset += column * c->zero_points.values.strides[1];
}

status join_gated(const planner *p, const step *first, const step *next, gated_product *out)
{
    const epilogue *own = &first->epilogue;
    const view *stored = epilogue_output(own);
    if (!is_plain_product(first) || ir_count_writes(&own->program) != 1 ||
        !is_read_only_by(p, stored->slot, 1) ||
        2 * own->view_count + next->epilogue.view_count > MAX_VIEWS)
        return decline("the first product's result is not only for the next step");
    const bool has_halves = next->kind == STEP_MAP;
    const int64_t columns = own->dims[1] / (1 + has_halves);
    NEW(epilogue, last);
    epilogue_copy(last, &next->epilogue);
    if (last->rank == 1)
        epilogue_insert_axis(last, 0);
    view parts[2] = {*stored, *stored};
    parts[1].offset += has_halves ? columns * stored->strides[1] : 0;
    const bool is_twin =
        !has_halves && is_plain_product(next) && next->contract.k == first->contract.k &&
        views_are_equal(&next->contract.a, &first->contract.a, 2) &&
        next->contract.b.type == first->contract.b.type && next->contract.b.slot != stored->slot;
    if (!(has_halves ? own->dims[1] % 2 == 0 : is_twin) || last->rank != 2 ||
        last->dims[0] != own->dims[0] || last->dims[1] != columns ||
        ir_count_writes(&last->program) != 1 ||
        ir_has(&last->program, IR_SCATTER, (int)(epilogue_output(last) - last->views)) ||
        last->program.range_check || !take_as_inputs(last, parts, !has_halves, 2))
        return decline("the next step does not combine two products element by element");

    out->spared_slot = stored->slot;
    out->second = first->contract;
    move_to_column(&out->second, has_halves ? columns : 0);
    step_copy(&out->step, has_halves ? first : next);
    epilogue *e = &out->step.epilogue;
    e->dims[1] = columns;
    e->program = (ir_program){0};
    e->view_count = 0;
    ir_value inputs[2];
    inputs[0] = has_halves ? inline_result(e, first, 0, 0) : ir_input(&e->program, 0);
    inputs[1] = inline_result(e, first, has_halves ? columns : 0, 1);
    const int first_view = e->view_count;
    for (int v = 0; v < last->view_count; v++)
        epilogue_add_view(e, &last->views[v]);
    ir_inline(&e->program, &last->program, first_view, inputs);
    if (e->program.too_long)
        return decline("the fused program is too long");
    infer_types(&out->step);
    return dnnl_success;
}
