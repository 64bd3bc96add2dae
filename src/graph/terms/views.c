#include "graph/terms/views.h"

#include "core/integers.h"
#include "graph/terms/formulas.h"

#include <string.h>

/* Lowering follows a chain of views by recursion. */
enum { DEEPEST_VIEW = 6 };

int checked_axis(term_graph *g, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        refuse(g, "there is no axis %" PRId64 " among %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

term *term_view(term *x, shape s, const index_map *m)
{
    must(x->graph, shape_check(&s));
    if (x->kind == TERM_FILL || shape_count(&s) == 0)
        return term_fill(x->graph, x->type, s, x->kind == TERM_FILL ? x->p.fill : 0);
    index_map map = map_simplify(m);
    while (x->kind == TERM_VIEW && map_compose(&map, &x->map, &map))
        x = x->operands[0];
    if (shape_equal(&s, &x->shape) && map_is_identity(&map))
        return x;
    if (x->view_depth == DEEPEST_VIEW)
        x = term_copy(x);
    return term_intern(x->graph, &(term){TERM_VIEW, x->type, s, OPERANDS(x), .map = map});
}

term *term_strided(term *x, index_map m)
{
    return term_view(x, m.shape, &m);
}

term *term_reshape(term *x, shape s)
{
    must(x->graph, shape_check(&s));
    if (shape_count(&s) != term_count(x))
        refuse(x->graph, "%s cannot be reshaped to %s", shape_print(&x->shape).text,
               shape_print(&s).text);
    return term_strided(x, map_row_major(s));
}

term *term_unshaped(term *x)
{
    const bool reshapes = x->kind == TERM_VIEW && term_count(x) == term_count(x->operands[0]) &&
                          map_is_identity(&x->map);
    return reshapes ? x->operands[0] : x;
}

term *term_regroup(term *x, int first, int end, shape with)
{
    shape s = x->shape;
    s.rank = first;
    for (int i = 0; i < with.rank; i++)
        shape_append(x->graph, &s, with.dims[i]);
    for (int axis = end; axis < x->shape.rank; axis++)
        shape_append(x->graph, &s, dim(x, axis));
    return term_reshape(x, s);
}

term *term_transpose(term *x, const int *order)
{
    const index_map old = map_row_major(x->shape);
    index_map m = old;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        m.shape.dims[axis] = dim(x, order[axis]);
        m.strides[axis] = old.strides[order[axis]];
    }
    return term_strided(x, m);
}

term *term_move_axis(term *x, int from, int to)
{
    int order[MAX_AXES] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const int among_others = axis - (axis > to);
        order[axis] = axis == to ? from : among_others + (among_others >= from);
    }
    return term_transpose(x, order);
}

term *term_slice(term *x, int axis, int64_t start, int64_t length, int64_t spacing)
{
    index_map m = map_row_major(x->shape);
    m.offset = length ? start * m.strides[axis] : 0;
    m.shape.dims[axis] = length;
    m.strides[axis] *= length > 1 ? spacing : 0;
    return term_strided(x, m);
}

term *term_part(term *x, int axis, int64_t start, int64_t length)
{
    return term_slice(x, axis, start, length, 1);
}

term *term_flip(term *x, int axis)
{
    return term_slice(x, axis, dim(x, axis) - 1, dim(x, axis), -1);
}

term *term_along(term *x, int rank, int axis)
{
    shape s = {rank};
    for (int i = 0; i < rank; i++)
        s.dims[i] = i == axis ? term_count(x) : 1;
    return term_reshape(x, s);
}

term *term_per_axis(term *vector, const term *x, int axis)
{
    if (term_count(vector) != 1 && term_count(vector) != dim(x, axis))
        refuse(x->graph, "%s does not have a value for each index along axis %d of %s",
               shape_print(&vector->shape).text, axis, shape_print(&x->shape).text);
    return term_along(vector, x->shape.rank, axis);
}

term *term_indices(term_graph *g, const shape *s, int axis)
{
    return term_along(term_positions(g, SHAPE(s->dims[axis])), s->rank, axis);
}

shape broadcast_shapes(term_graph *g, const shape *a, const shape *b)
{
    shape s = a->rank > b->rank ? *a : *b;
    for (int i = 1; i <= min64(a->rank, b->rank); i++) {
        const int64_t x = a->dims[a->rank - i], y = b->dims[b->rank - i];
        if (x != y && x != 1 && y != 1)
            refuse(g, "%s and %s do not broadcast", shape_print(a).text, shape_print(b).text);
        s.dims[s.rank - i] = x == 1 ? y : x;
    }
    return s;
}

term *term_broadcast(term *x, shape s)
{
    const shape both = broadcast_shapes(x->graph, &x->shape, &s);
    if (!shape_equal(&both, &s))
        refuse(x->graph, "%s does not broadcast to %s", shape_print(&x->shape).text,
               shape_print(&s).text);
    const index_map own = map_row_major(x->shape);
    index_map m = {s};
    for (int axis = 0; axis < x->shape.rank; axis++)
        m.strides[axis + s.rank - x->shape.rank] = dim(x, axis) == 1 ? 0 : own.strides[axis];
    return term_strided(x, m);
}

term *term_repeat(term *x, int axis, int64_t times)
{
    x = term_regroup(x, axis + 1, axis + 1, SHAPE(1));
    shape s = x->shape;
    s.dims[axis + 1] = times;
    x = term_broadcast(x, s);
    return term_regroup(x, axis, axis + 2, SHAPE(s.dims[axis] * times));
}

term *term_unbroadcast(term *x)
{
    index_map m = {x->shape};
    if (x->kind != TERM_FILL && (x->kind != TERM_VIEW || !map_over(&x->map, &x->shape, &m)))
        return x;
    for (int axis = 0; axis < m.shape.rank; axis++)
        m.shape.dims[axis] = m.strides[axis] ? dim(x, axis) : min64(dim(x, axis), 1);
    return term_strided(x->kind == TERM_VIEW ? x->operands[0] : x, m);
}

/* Two halves that are views of one term, the first perhaps negated, are one view. That is how
 * exporters write the rotation of a rotary embedding. */
static term *join_halves(term *first, term *second, int axis)
{
    term *negated = term_factor_of(first, -1);
    const term *a = negated ? negated : first;
    index_map m, other;
    if (a->kind != TERM_VIEW || second->kind != TERM_VIEW || first->shape.rank == MAX_AXES ||
        a->operands[0] != second->operands[0] || dim(first, axis) != dim(second, axis) ||
        !map_over(&a->map, &first->shape, &m) || !map_over(&second->map, &first->shape, &other) ||
        memcmp(m.strides, other.strides, sizeof m.strides) != 0)
        return NULL;
    for (int i = m.shape.rank++; i > axis; i--) {
        m.shape.dims[i] = m.shape.dims[i - 1];
        m.strides[i] = m.strides[i - 1];
    }
    m.shape.dims[axis] = 2;
    m.strides[axis] = other.offset - m.offset;
    term *halves = term_strided(a->operands[0], m);
    if (negated)
        halves = term_mul(halves, term_select(term_indices(a->graph, &m.shape, axis),
                                              term_number(a, 1), term_number(a, -1)));
    return term_regroup(halves, axis, axis + 2, SHAPE(2 * dim(first, axis)));
}

term *term_concat(term *const *parts, int count, int axis)
{
    term_graph *g = parts[0]->graph;
    term whole = {
        TERM_CONCAT,          parts[0]->type, parts[0]->shape, 0, ALLOCATE(g, term *, count),
        .p.concat_axis = axis};
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        whole.shape.dims[axis] = parts[i]->shape.dims[axis];
        if (!shape_equal(&whole.shape, &parts[i]->shape))
            refuse(g, "%s and %s cannot be joined along axis %d",
                   shape_print(&parts[0]->shape).text, shape_print(&parts[i]->shape).text, axis);
        length = min64(length + dim(parts[i], axis), INT64_MAX / 2);
        if (dim(parts[i], axis))
            whole.operands[whole.operand_count++] = term_cast(parts[i], whole.type);
    }
    whole.shape.dims[axis] = length;
    term *joined = whole.operand_count == 1 ? whole.operands[0]
                   : whole.operand_count == 2
                       ? join_halves(whole.operands[0], whole.operands[1], axis)
                       : NULL;
    return joined ? joined : term_intern(g, &whole);
}

term *term_pad(term *x, int axis, int64_t before, int64_t after, term *value)
{
    const int64_t length = dim(x, axis), total = before + length + after;
    const int64_t start = min64(max64(-before, 0), length);
    const int64_t kept = max64(length - start + min64(after, 0), 0);
    shape front = x->shape, back = x->shape;
    front.dims[axis] = min64(max64(before, 0), total);
    back.dims[axis] = total - kept - front.dims[axis];
    term *const parts[] = {term_broadcast(value, front), term_part(x, axis, start, kept),
                           term_broadcast(value, back)};
    return term_concat(parts, COUNT(parts), axis);
}
