#include "plan/gating.h"

#include "ir/types.h"

static bool is_plain_product(const step *s)
{
    return s->contract.batch_rank == 0 && s->contract.spatial_rank == 0;
}

/* Appends the epilogue of `first`, from its column `start` on. Gives what it would have stored. */
static ir_value inline_result(epilogue *e, const step *first, int64_t start, int input)
{
    const int first_view = e->view_count;
    const ir_value result =
        epilogue_inline(e, &first->epilogue, ir_input(&e->program, input), false);
    for (view *v = e->views + first_view; v < e->views + e->view_count; v++)
        v->offset += start * v->strides[1];
    return result;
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

status join_gated(const planner *p, const step *const *steps, int position, gated_product *out)
{
    const step *first = steps[position], *next = steps[position + 1];
    const epilogue *own = &first->epilogue;
    const view *stored = epilogue_output(own);
    if (!is_plain_product(first) || !epilogue_has_one_store(own) ||
        !is_private_to(p, stored->slot, position, position + 1) ||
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
    const bool is_twin = next->kind == first->kind && is_plain_product(next) &&
                         next->contract.k == first->contract.k &&
                         views_are_equal(&next->contract.a, &first->contract.a, 2) &&
                         next->contract.b.type == first->contract.b.type &&
                         next->contract.b.slot != stored->slot;
    if (!(has_halves ? own->dims[1] % 2 == 0 : is_twin) || last->rank != 2 ||
        last->dims[0] != own->dims[0] || last->dims[1] != columns ||
        !epilogue_has_one_store(last) || last->program.range_check ||
        !take_as_inputs(last, parts, !has_halves, 2))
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
