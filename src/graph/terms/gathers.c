/* Terms that move elements by computed indices. */
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

term *term_gather_strided(term *x, term *indices, index_map start, int64_t length, int64_t stride)
{
    if (x->kind == TERM_FILL)
        return term_fill(x->graph, x->type, indices->shape, x->p.fill);
    /* Positions are computed, and never looked up. A scatter drops those that are negative. */
    if (term_unshaped(x)->kind == TERM_POSITION && term_count(indices) > 0) {
        term *own = term_retype(term_unbroadcast(indices), anydnn_s64);
        term *is_inside = term_and(term_is(IR_ge, own, 0), term_is(IR_lt, own, (double)length));
        term *offsets = term_select(is_inside, term_times(own, (double)stride),
                                    term_number(own, (double)-term_count(x)));
        return term_add(offsets, term_reshape(term_strided(x, start), indices->shape));
    }
    return term_intern(x->graph, &(term){TERM_GATHER, x->type, indices->shape, OPERANDS(x, indices),
                                         .map = map_simplify(&start), .indexed = {length, stride}});
}

/* Constant indices that lie evenly apart need no gather. */
static term *take_as_slice(term *x, int axis, term *indices)
{
    const int64_t count = term_count(indices);
    if (!indices->is_constant || count == 0)
        return NULL;
    const int64_t *at = term_integers(indices), spacing = count > 1 ? at[1] - at[0] : 0;
    for (int64_t i = 0; i < count; i++)
        if (at[i] < 0 || at[i] >= dim(x, axis) || (i && at[i] - at[i - 1] != spacing))
            return NULL;
    return term_slice(x, axis, at[0], count, spacing);
}

term *term_take(term *x, int axis, term *indices)
{
    term *taken = take_as_slice(x, axis, indices);
    if (!taken) {
        index_map start = map_row_major(x->shape);
        const int64_t stride = start.strides[axis];
        start.shape.dims[axis] = term_count(indices);
        start.strides[axis] = 0;
        term *spread = term_broadcast(term_along(indices, x->shape.rank, axis), start.shape);
        taken = term_gather_strided(x, spread, start, dim(x, axis), stride);
    }
    return term_regroup(taken, axis, axis + 1, indices->shape);
}

term *term_take_along(term *x, int axis, term *indices)
{
    index_map start = map_row_major(x->shape);
    const int64_t stride = start.strides[axis];
    start.shape = indices->shape;
    start.strides[axis] = 0;
    return term_gather_strided(x, indices, start, dim(x, axis), stride);
}

/* A concatenation is stored, but a choice between two formulas can join the step that reads it.
 * So a rotary embedding goes straight to a cache. */
static term *as_choice(term *x)
{
    const term *whole = term_unshaped(x);
    if (whole->kind != TERM_CONCAT || whole->operand_count != 2 || whole->shape.rank == MAX_AXES ||
        term_count(whole->operands[0]) != term_count(whole->operands[1]))
        return x;
    const int axis = (int)whole->p.concat_axis;
    term *halves[2];
    for (int i = 0; i < 2; i++) {
        if (term_unshaped(whole->operands[i])->kind != TERM_FORMULA)
            return x;
        halves[i] = term_regroup(whole->operands[i], axis, axis, SHAPE(1));
    }
    term *is_second = term_along(term_positions(x->graph, SHAPE(2)), whole->shape.rank + 1, axis);
    return term_reshape(term_select(is_second, halves[1], halves[0]), x->shape);
}

term *term_scatter(term *base, term *updates, term *positions)
{
    if (term_count(updates) == 0)
        return base;
    positions = term_broadcast(positions, updates->shape);
    return term_intern(
        base->graph,
        &(term){TERM_SCATTER, base->type, base->shape,
                OPERANDS(base, updates->is_constant ? updates : as_choice(updates), positions)});
}
