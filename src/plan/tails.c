#include "plan/tails.h"

#include "core/integers.h"
#include "ir/types.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    tailed_product joined;
    const view *result; /* of the product */
    int64_t rows, columns;
    ir_value own, partner, position; /* the two results, and where the first lies */
    epilogue tail;                   /* the one that is being added */
} joiner;

static bool loads_result(const joiner *j, int v)
{
    return j->tail.views[v].slot == j->result->slot && ir_has(&j->tail.program, IR_LOAD, v);
}

/* With the axes in its order, whether each index has an element of its own. */
static bool is_one_to_one(const epilogue *e, const view *v)
{
    int64_t reach = 0;
    for (int axis = e->rank - 1; axis >= 0; axis--) {
        if (e->dims[axis] > 1 && v->strides[axis] <= reach)
            return false;
        reach += (e->dims[axis] - 1) * v->strides[axis];
    }
    return true;
}

/* Whether each load is of the element in which `home` puts the index, or of its partner. */
static bool stays_in_pairs(const joiner *j, const view *home)
{
    const epilogue *e = &j->tail;
    const int64_t distance = j->joined.partner_distance;
    int64_t index[TAIL_RANK] = {0};
    for (int64_t left = product(e->dims, e->rank); left > 0; left--) {
        const int64_t own = view_offset_at(home, index, e->rank);
        const int64_t partner = distance && own / distance % 2 ? own - distance : own + distance;
        for (int v = 0; v < e->view_count; v++) {
            const view *x = &e->views[v];
            const int64_t at = x->slot == home->slot ? view_offset_at(x, index, e->rank) : own;
            if (at != own && at != partner && loads_result(j, v))
                return false;
        }
        for (int axis = e->rank - 1; axis >= 0 && ++index[axis] == e->dims[axis]; axis--)
            index[axis] = 0;
    }
    return view_reach(home, e->dims, e->rank) < j->rows * j->columns;
}

/* Finds the element of the product in which each index of the tail lies, and sorts the axes so. */
static bool find_home(joiner *j, view *home)
{
    epilogue *e = &j->tail;
    int64_t *distance = &j->joined.partner_distance;
    const view *first = NULL;
    for (int v = 0; v < e->view_count; v++)
        if (loads_result(j, v)) {
            first = first ? first : &e->views[v];
            *distance = *distance ? *distance : llabs(e->views[v].offset - first->offset);
        }
    for (int v = 0, added = e->view_count; v < added && added < MAX_VIEWS; v++) {
        if (!loads_result(j, v))
            continue;
        /* An axis along which both of a pair are read goes from one to the other. */
        view candidate = e->views[v];
        for (int axis = 0; axis < e->rank; axis++)
            if (candidate.strides[axis] == 0 && e->dims[axis] == 2)
                candidate.strides[axis] = *distance;
        epilogue_add_view(e, &candidate);
        epilogue_sort_range(e, 0, e->rank, &candidate);
        *home = e->views[--e->view_count];
        if (is_one_to_one(e, home) && stays_in_pairs(j, home))
            return true;
    }
    return false;
}

static int add_view(joiner *j, view v, int first_axis)
{
    view moved = {v.slot, v.type, v.offset};
    memcpy(moved.strides + first_axis, v.strides, j->tail.rank * sizeof *v.strides);
    return epilogue_add_view(&j->joined.step.epilogue, &moved);
}

static ir_value load_from_pair(joiner *j, view v, int first_axis)
{
    ir_program *p = &j->joined.step.epilogue.program;
    v.slot = NO_SLOT;
    v.type = dnnl_s32;
    const ir_value at = ir_append(p, (ir_node){IR_INDEX, add_view(j, v, first_axis)});
    return ir_apply(p, IR_select, j->own, j->partner, ir_apply(p, IR_eq, at, j->position));
}

static bool add_tail(joiner *j)
{
    tailed_product *t = &j->joined;
    epilogue *e = &t->step.epilogue, *tail = &j->tail;
    const int first_axis = e->rank;
    view home;
    if (t->count == MOST_TAILS || tail->rank > TAIL_RANK || first_axis + tail->rank > MAX_RANK ||
        e->view_count + tail->view_count > MAX_VIEWS || !find_home(j, &home))
        return false;
    for (int axis = 0; axis < tail->rank; axis++, e->rank++) {
        e->dims[e->rank] = tail->dims[axis];
        t->spacings[e->rank] = tail->dims[axis] > 1 ? home.strides[axis] : INT32_MAX;
    }
    t->starts[t->count++] = home.offset;
    t->first_axes[t->count] = e->rank;

    ir_value inputs[IR_MAX_INPUTS];
    int input_count = 0;
    for (int v = 0; v < tail->view_count; v++)
        if (loads_result(j, v)) {
            if (input_count == IR_MAX_INPUTS)
                return false;
            inputs[input_count] = load_from_pair(j, tail->views[v], first_axis);
            ir_replace(&tail->program, IR_LOAD, v, IR_INPUT, input_count++);
        }
    for (ir_node *n = tail->program.nodes; n < tail->program.nodes + tail->program.node_count;
         n++) {
        if (!ir_has_view(n->op))
            continue;
        if (e->view_count == MAX_VIEWS || tail->views[n->index].slot == j->result->slot)
            return false;
        n->index = add_view(j, tail->views[n->index], first_axis);
        t->tail_of_view[n->index] = ir_writes(n->op) ? t->count : 0;
    }
    ir_inline(&e->program, &tail->program, 0, inputs);
    return !e->program.too_long;
}

static bool add_map(joiner *j, const step *map)
{
    const ir_program *all = &map->epilogue.program;
    for (int kept = 0; kept < all->node_count; kept++) {
        if (!ir_writes(all->nodes[kept].op))
            continue;
        epilogue_copy(&j->tail, &map->epilogue);
        ir_keep_only_write(&j->tail.program, kept);
        if (!add_tail(j))
            return false;
    }
    return true;
}

/* Whether `writer` writes nothing that `other` touches. A store to an argument might overlap
 * another. */
static bool leaves_alone(const planner *p, const step *writer, const step *other)
{
    view_use own[MAX_VIEW_USES], others[MAX_VIEW_USES];
    const int count = step_views(other, others);
    for (int i = step_views(writer, own) - 1; i >= 0; i--) {
        const int slot = own[i].view->slot, index = (int)(own[i].view - writer->epilogue.views);
        if (own[i].is_written && p->stages->buffers[slot].kind != BUFFER_TEMPORARY &&
            !ir_has(&writer->epilogue.program, IR_SCATTER, index))
            return false;
        for (int k = 0; k < count && own[i].is_written; k++)
            if (others[k].view->slot == slot && (writer != other || others[k].is_read))
                return false;
    }
    return true;
}

bool are_independent(const planner *p, const step *a, const step *b)
{
    return leaves_alone(p, a, b) && leaves_alone(p, b, a);
}

bool may_join_product(const planner *p, const step *product, const step *const *next, int index)
{
    const step *map = next[index];
    bool may = map->kind == STEP_MAP && !map->epilogue.program.range_check && !step_has_f64(map) &&
               leaves_alone(p, map, product);
    for (int i = 0; i <= index && may; i++)
        may = are_independent(p, map, next[i]);
    for (int v = 0; v < map->epilogue.view_count; v++)
        may &= view_reach(&map->epilogue.views[v], map->epilogue.dims, map->epilogue.rank) <=
               INT32_MAX / 2;
    return may;
}

static void begin(joiner *j, const step *product)
{
    const epilogue *own = &product->epilogue;
    j->joined = (tailed_product){.first_axes = {FIRST_TAIL_AXIS}};
    step_copy(&j->joined.step, product);
    epilogue *e = &j->joined.step.epilogue;
    e->program = (ir_program){0};
    e->view_count = 0;
    e->dims[e->rank++] = j->columns;
    j->own = epilogue_inline(e, own, ir_input(&e->program, 0), true);
    j->partner = epilogue_inline(e, own, ir_input(&e->program, 1), false);
    for (int v = 0; v < e->view_count; v++) {
        const view x = e->views[v];
        e->views[v] = (view){x.slot, x.type, x.offset, {x.strides[0]}};
        e->views[v].strides[v < own->view_count ? TAILED_COLUMN : TAILED_PARTNER] = x.strides[1];
    }
    const view positions = {NO_SLOT, dnnl_s32, 0, {j->columns, 1}};
    j->position = ir_append(&e->program, (ir_node){IR_INDEX, epilogue_add_view(e, &positions)});
}

status join_tails(const planner *p, const step *product, const step *const *next, int *count,
                  int grain, tailed_product *out)
{
    const epilogue *own = &product->epilogue;
    if (!epilogue_has_one_store(own) || 2 * own->view_count >= MAX_VIEWS)
        return decline("the product's epilogue is too large");
    NEW(joiner, j);
    j->result = epilogue_output(own);
    j->rows = own->dims[0];
    j->columns = own->dims[1];
    if (j->result->offset || j->result->strides[1] != 1 ||
        (j->rows > 1 && j->result->strides[0] != j->columns))
        return decline("the product's result is not dense");
    begin(j, product);
    int taken = 0;
    for (; taken < *count && may_join_product(p, product, next, taken) && add_map(j, next[taken]);
         taken++) {
        const int64_t distance = j->joined.partner_distance ? j->joined.partner_distance : grain;
        if (distance % grain || j->columns % (2 * distance))
            break;
        *out = j->joined;
        out->partner_distance = distance;
    }
    if (taken == 0)
        return decline("the next step is no map of pairs of columns");
    ir_simplify(&out->step.epilogue.program);
    infer_types(&out->step);
    *count = taken;
    return dnnl_success;
}
