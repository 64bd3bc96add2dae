#include "graph/fusion/locations.h"

#include <string.h>

index_map channels_last(shape s)
{
    int order[MAX_AXES] = {0};
    for (int i = 1; i < s.rank; i++)
        order[i] = i == s.rank - 1 ? 1 : i + 1;
    return map_in_order(s, order);
}

index_map usual_layout(const term *t)
{
    const bool is_image = use_of(t)->is_channels_last || use_of(t)->feeds_window;
    return is_image ? channels_last(t->shape) : map_row_major(t->shape);
}

dtype operand_type(const term_lowering *l, const term *t)
{
    const dtype narrow = l->request->narrow_type;
    return narrow && t->type == anydnn_f32 ? narrow : stored_type(t->type);
}

operand operand_over(const location *at, const shape *box)
{
    index_map m = {0};
    map_over(&at->map, box, &m);
    operand o = {at->slot, at->type, box->rank, .offset = m.offset};
    for (int axis = 0; axis < box->rank; axis++) {
        o.dims[axis] = m.strides[axis] ? box->dims[axis] : 1;
        o.strides[axis] = m.strides[axis];
    }
    return o;
}

view view_over(const location *at, const shape *box)
{
    const operand o = operand_over(at, box);
    view v = {o.slot, o.type, o.offset};
    memcpy(v.strides, o.strides, sizeof o.strides);
    return v;
}

location temporary(term_lowering *l, dtype type, index_map layout)
{
    return (location){stages_temporary(l->stages, type, shape_count(&layout.shape)).slot, type,
                      layout};
}

/* Both maps fit the box. */
static void copy_over(term_lowering *l, const location *to, const location *from, const shape *box)
{
    expression *e = &l->helper;
    expression_begin(e, box->rank, box->dims);
    e->is_helper = true;
    const ir_value value = expression_load(e, operand_over(from, box));
    if (from->slot == NO_SLOT)
        e->program.nodes[value].op = IR_INDEX;
    expression_store(e, operand_over(to, box), value);
    must(l->graph, lower_map(l->stages, e));
}

location dense_copy(term_lowering *l, location from)
{
    const location to =
        temporary(l, from.slot ? from.type : dnnl_s64, map_row_major(from.map.shape));
    copy_over(l, &to, &from, &from.map.shape);
    return to;
}

void copy_location(term_lowering *l, location to, location from)
{
    shape box = map_simplify(&to.map).shape;
    box = box.rank ? box : SHAPE(1);
    if (!map_refine(&from.map, &box, 0))
        from = dense_copy(l, from);
    copy_over(l, &to, &from, &box);
}

void copy_term(term_lowering *l, location to, term *t)
{
    if (t->kind != TERM_FILL)
        copy_location(l, to, locate(l, t));
    else if (term_count(t))
        must(l->graph, lower_fill(l->stages, operand_over(&to, &to.map.shape), t->p.fill));
}

location read_through(term_lowering *l, location at, const index_map *access)
{
    if (!map_compose(access, &at.map, &at.map)) {
        at = dense_copy(l, at);
        map_compose(access, &at.map, &at.map);
    }
    return at;
}

location supply(term_lowering *l, term *t)
{
    /* The schedule has not seen the constants that are made for a device's layouts. */
    if (t->visit != l->visit) {
        t->state = ALLOCATE(l->graph, term_use, 1);
        t->visit = l->visit;
    }
    location *at = &use_of(t)->at;
    if (at->type)
        return *at;
    term_source *source = ALLOCATE(l->graph, term_source, 1);
    *source = (term_source){t, stages_argument(l->stages), l->sources};
    l->sources = source;
    const bool *by_value = l->request->by_value;
    if (!l->stages->is_out_of_memory) {
        virtual_buffer *supplied = &l->stages->buffers[source->slot];
        supplied->is_unchanging = t->is_constant;
        supplied->size = t->is_constant ? term_count(t) * dtype_size(stored_type(t->type)) : 0;
        if (t->kind == TERM_ARGUMENT && by_value && by_value[t->p.argument])
            supplied->kind = BUFFER_PARAMETER;
    }
    return *at = (location){source->slot, stored_type(t->type), map_identity(term_count(t))};
}

location locate(term_lowering *l, term *t)
{
    if (t->kind == TERM_POSITION)
        return (location){NO_SLOT, dnnl_s32, map_identity(term_count(t))};
    if (t->kind == TERM_FILL) {
        location one = temporary(l, stored_type(t->type), map_identity(1));
        copy_term(l, one, t);
        one.map = (index_map){t->shape};
        return one;
    }
    if (!l->schedule.is_computed(t) && t->kind != TERM_VIEW)
        return supply(l, t);
    if (!l->schedule.is_computed(t)) {
        location at = locate(l, t->operands[0]);
        return map_compose(&t->map, &at.map, &at.map) ? at : supply(l, t);
    }
    location *at = &use_of(t)->at;
    if (!at->type)
        *at = read_through(l, locate(l, t->operands[0]), &t->map);
    return *at;
}

location locate_strided(term_lowering *l, term *t, dtype type, int repeating, index_map preferred)
{
    location at = locate(l, t);
    bool serves = at.slot && at.type == type && map_over(&at.map, &t->shape, &at.map);
    for (int axis = 0; axis < t->shape.rank && serves; axis++)
        serves = dim(t, axis) == 1 || at.map.strides[axis] > 0 ||
                 (at.map.strides[axis] == 0 && axis < repeating);
    if (serves)
        return at;
    location *copy = t->visit == l->visit ? &use_of(t)->copy : &(location){0};
    if (copy->type != type || !map_equal(&copy->map, &preferred)) {
        *copy = temporary(l, type, preferred);
        copy_location(l, *copy, at);
    }
    return (location){copy->slot, type, preferred};
}

location part_of(location whole, const term *concatenation, const term *part, int64_t start)
{
    map_over(&whole.map, &concatenation->shape, &whole.map);
    whole.map.offset += start * whole.map.strides[concatenation->p.concat_axis];
    whole.map.shape = part->shape;
    return whole;
}

location result_location(const term_lowering *l, int slot, const term *t)
{
    const index_map *maps = l->request->result_maps;
    return (location){slot, stored_type(t->type), maps ? maps[slot - 1] : map_row_major(t->shape)};
}

location destination(term_lowering *l, term *t, index_map preferred)
{
    term_use *u = use_of(t);
    if (u->at.type)
        return u->at;
    if (u->result_slot)
        return u->at = result_location(l, u->result_slot, t);
    if (u->whole)
        return u->at =
                   part_of(destination(l, u->whole, usual_layout(u->whole)), u->whole, t, u->start);
    const bool narrows = (t->is_activation && !u->keeps_f32) || u->multiplying_users == u->users;
    return u->at = temporary(l, narrows ? operand_type(l, t) : stored_type(t->type), preferred);
}
