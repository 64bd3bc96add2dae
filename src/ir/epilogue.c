#include "ir/epilogue.h"

#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

static void remove_entry(int64_t entries[MAX_RANK], int at)
{
    memmove(entries + at, entries + at + 1, (MAX_RANK - at - 1) * sizeof *entries);
    entries[MAX_RANK - 1] = 0;
}

static void insert_entry(int64_t entries[MAX_RANK], int at, int64_t value)
{
    memmove(entries + at + 1, entries + at, (MAX_RANK - at - 1) * sizeof *entries);
    entries[at] = value;
}

static void permute_entries(int64_t entries[MAX_RANK], const int *order, int rank)
{
    int64_t before[MAX_RANK];
    memcpy(before, entries, sizeof before);
    for (int i = 0; i < rank; i++)
        entries[i] = before[order[i]];
}

bool view_can_merge(const view *v, int axis, int64_t outer, int64_t inner)
{
    return outer == 1 || inner == 1 || v->strides[axis] == v->strides[axis + 1] * inner;
}

void view_merge(view *v, int axis, int64_t inner)
{
    remove_entry(v->strides, inner == 1 ? axis + 1 : axis);
}

int64_t view_offset_at(const view *v, const int64_t *index, int rank)
{
    int64_t offset = v->offset;
    for (int axis = 0; axis < rank; axis++)
        offset += index[axis] * v->strides[axis];
    return offset;
}

int64_t view_reach(const view *v, const int64_t *dims, int rank)
{
    /* A window measures its source by the destination's axes, which may be far longer. */
    const int64_t past_any_tensor = INT64_C(1) << 56;
    int64_t reach = v->offset;
    for (int axis = 0; axis < rank; axis++)
        reach += min64(capped_product(dims[axis] - 1, llabs(v->strides[axis])), past_any_tensor);
    return reach;
}

void view_lay_out(view *v, const int64_t *dims, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        v->strides[axis] = product(dims + axis + 1, rank - axis - 1);
}

void epilogue_copy(epilogue *to, const epilogue *from)
{
    memcpy(to, from, offsetof(epilogue, views) + from->view_count * sizeof(view));
}

int epilogue_add_view(epilogue *e, const view *v)
{
    if (e->view_count == MAX_VIEWS) {
        e->program.too_long = true;
        return 0;
    }
    e->views[e->view_count] = *v;
    return e->view_count++;
}

void epilogue_store_input(epilogue *e, const view *to)
{
    e->program = (ir_program){0};
    e->view_count = 0;
    ir_store(&e->program, epilogue_add_view(e, to), ir_input(&e->program, 0));
}

ir_value epilogue_inline(epilogue *e, const epilogue *from, ir_value input, bool keeps_store)
{
    ir_program *p = &e->program;
    const int first_view = e->view_count, first_node = p->node_count;
    for (int v = 0; v < from->view_count; v++)
        epilogue_add_view(e, &from->views[v]);
    ir_inline(p, &from->program, first_view, &input);
    for (int i = first_node; i < p->node_count; i++) {
        if (p->nodes[i].op != IR_STORE)
            continue;
        const ir_node cast = {IR_CAST, epilogue_output(from)->type, {p->nodes[i].operands[0]}};
        if (!keeps_store)
            ir_drop(p, i);
        return ir_append(p, cast);
    }
    return input;
}

const view *epilogue_output(const epilogue *e)
{
    const ir_node *node = e->program.nodes;
    while (!ir_writes(node->op))
        node++;
    return &e->views[node->index];
}

bool epilogue_has_one_store(const epilogue *e)
{
    return ir_count_writes(&e->program) == 1 &&
           ir_has(&e->program, IR_STORE, (int)(epilogue_output(e) - e->views));
}

bool is_constant_from(const epilogue *e, const view *v, int first)
{
    for (int axis = first; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && v->strides[axis] != 0)
            return false;
    return true;
}

void epilogue_permute(epilogue *e, const int *order)
{
    permute_entries(e->dims, order, e->rank);
    for (int v = 0; v < e->view_count; v++)
        permute_entries(e->views[v].strides, order, e->rank);
}

void epilogue_insert_axis(epilogue *e, int axis)
{
    insert_entry(e->dims, axis, 1);
    for (int v = 0; v < e->view_count; v++)
        insert_entry(e->views[v].strides, axis, 0);
    e->rank++;
}

bool epilogue_can_merge(const epilogue *e, int axis)
{
    for (int v = 0; v < e->view_count; v++)
        if (!view_can_merge(&e->views[v], axis, e->dims[axis], e->dims[axis + 1]))
            return false;
    return true;
}

void epilogue_merge(epilogue *e, int axis)
{
    for (int v = 0; v < e->view_count; v++)
        view_merge(&e->views[v], axis, e->dims[axis + 1]);
    e->dims[axis] *= e->dims[axis + 1];
    remove_entry(e->dims, axis + 1);
    e->rank--;
}

int epilogue_merge_range(epilogue *e, int first, int end)
{
    for (int axis = end - 2; axis >= first; axis--)
        if (epilogue_can_merge(e, axis)) {
            epilogue_merge(e, axis);
            end--;
        }
    return end;
}

void epilogue_sort_range(epilogue *e, int first, int end, const view *guide)
{
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < e->rank; axis++) {
        const int64_t stride = llabs(guide->strides[axis]);
        int at = axis;
        for (; at > first && axis < end && llabs(guide->strides[order[at - 1]]) < stride; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    epilogue_permute(e, order);
}

bool views_are_equal(const view *a, const view *b, int rank)
{
    return a->slot == b->slot && a->type == b->type && a->offset == b->offset &&
           memcmp(a->strides, b->strides, rank * sizeof *a->strides) == 0;
}

bool has_only_column_operands(const epilogue *e)
{
    for (const view *v = e->views; v < e->views + e->view_count; v++)
        for (int axis = 0; axis < e->rank - 1; axis++)
            if (v->strides[axis] && v != epilogue_output(e))
                return false;
    return true;
}
