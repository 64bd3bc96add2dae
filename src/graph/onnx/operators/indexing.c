/* Gathers and scatters. An index outside its tensor is an error, and touches nothing outside it. */
#include "graph/onnx/operators/indexing.h"

static void gather(call *c)
{
    const int axis = axis_attribute(c, 0);
    c->out[0] = term_take(c->in[0], axis, checked_indices(c, c->in[1], dim(c->in[0], axis), true));
}

static term *indices_of_elements(const call *c, int axis)
{
    const term *x = c->in[0], *indices = c->in[1];
    require_rank(indices, "indices", x->shape.rank, x->shape.rank);
    for (int i = 0; i < x->shape.rank; i++)
        if (i != axis && dim(indices, i) > dim(x, i))
            refuse(c->graph, "indices of %s do not lie within %s",
                   shape_print(&indices->shape).text, shape_print(&x->shape).text);
    return checked_indices(c, c->in[1], dim(x, axis), true);
}

static void gather_elements(call *c)
{
    const int axis = axis_attribute(c, 0);
    c->out[0] = term_take_along(c->in[0], axis, indices_of_elements(c, axis));
}

/* The positions in `whole` of a box of shape `part`, where `indices` gives those along `axis`. */
static term *positions_along(const term *whole, shape part, int axis, term *indices)
{
    index_map start = map_row_major(whole->shape);
    const int64_t stride = start.strides[axis];
    start.shape = part;
    start.strides[axis] = 0;
    return term_add(term_times(indices, (double)stride),
                    term_strided(term_positions(whole->graph, whole->shape), start));
}

static void scatter_elements(call *c)
{
    const int axis = axis_attribute(c, 0);
    term *indices = indices_of_elements(c, axis);
    c->out[0] = term_scatter(c->in[0], term_reshape(c->in[2], indices->shape),
                             positions_along(c->in[0], indices->shape, axis, indices));
}

/* Makes each tuple of indices, into the axes from `first` on, one index. Returns the end of those.
 */
static int join_tuples(const call *c, int first, term **joined)
{
    const term *x = c->in[0];
    term *tuples = c->in[1];
    require_rank(tuples, "indices", first + 1, MAX_AXES);
    const int last = tuples->shape.rank - 1;
    if (dim(tuples, last) > x->shape.rank - first)
        refuse(c->graph, "%s has too few axes for tuples of %" PRId64, shape_print(&x->shape).text,
               dim(tuples, last));
    shape s = tuples->shape;
    s.dims[last] = 1;
    *joined = term_fill(c->graph, anydnn_s64, s, 0);
    for (int i = 0; i < dim(tuples, last); i++) {
        term *index = checked_indices(c, term_part(tuples, last, i, 1), dim(x, first + i), true);
        *joined = i ? term_add(term_times(*joined, (double)dim(x, first + i)), index) : index;
    }
    return first + (int)dim(tuples, last);
}

static void gather_tuples(call *c)
{
    const shape *s = &c->in[0]->shape;
    const int batch = checked_axis(c->graph, integer_attribute(c, "batch_dims", 0), s->rank);
    term *indices;
    const int end = join_tuples(c, batch, &indices);
    shape result = indices->shape;
    result.rank--;
    for (int axis = 0; axis < batch; axis++)
        if (result.dims[axis] != s->dims[axis])
            refuse(c->graph, "the data and the indices differ on batch axis %d", axis);
    const shape box = SHAPE(shape_span(s, 0, batch), shape_span(&result, batch, result.rank),
                            shape_span(s, end, s->rank));
    term *x = term_reshape(c->in[0], SHAPE(box.dims[0], shape_span(s, batch, end), box.dims[2]));
    indices = term_broadcast(term_reshape(indices, SHAPE(box.dims[0], box.dims[1], 1)), box);
    for (int axis = end; axis < s->rank; axis++)
        shape_append(c->graph, &result, s->dims[axis]);
    c->out[0] = term_reshape(term_take_along(x, 1, indices), result);
}

static void scatter_tuples(call *c)
{
    term *x = c->in[0], *indices;
    const int64_t row = shape_span(&x->shape, join_tuples(c, 0, &indices), x->shape.rank);
    term *positions = term_add(term_times(term_along(indices, 2, 0), (double)row),
                               term_positions(c->graph, SHAPE(row)));
    c->out[0] = term_scatter(x, term_reshape(c->in[2], positions->shape), positions);
}

term *write_rows(const call *c, term *cache, term *update, int axis, term *starts, bool wraps)
{
    shape s = cache->shape;
    s.dims[axis] = update->shape.dims[axis];
    if (!shape_equal(&s, &update->shape) || s.dims[axis] > dim(cache, axis))
        refuse(c->graph, "%s does not fit in a cache of %s", shape_print(&update->shape).text,
               shape_print(&cache->shape).text);
    if (!wraps)
        starts = checked_indices(c, starts, dim(cache, axis) - s.dims[axis] + 1, false);
    term *rows = term_add(term_indices(c->graph, &s, axis), term_per_axis(starts, cache, 0));
    if (wraps)
        rows = term_parametric(IR_remainder, rows, (double)dim(cache, axis), 0);
    return term_scatter(cache, update, positions_along(cache, s, axis, rows));
}

static void update_cache(call *c)
{
    term *starts = c->in[2] ? c->in[2] : term_fill(c->graph, anydnn_s64, SHAPE(1), 0);
    c->out[0] = write_rows(c, c->in[0], c->in[1], axis_attribute(c, -2), starts,
                           CHOICE(c, "mode", "linear", "circular"));
}

term *reverse_within(term *x, int axis, term *lengths)
{
    term *at = term_indices(x->graph, &x->shape, axis);
    at = term_select(term_compare(IR_lt, at, lengths), term_plus(term_sub(lengths, at), -1), at);
    return term_take_along(x, axis, term_broadcast(at, x->shape));
}

static void reverse_sequence(call *c)
{
    term *x = c->in[0];
    const int time = checked_axis(c->graph, integer_attribute(c, "time_axis", 0), x->shape.rank);
    const int batch = checked_axis(c->graph, integer_attribute(c, "batch_axis", 1), x->shape.rank);
    term *lengths = term_per_axis(checked_indices(c, c->in[1], dim(x, time) + 1, false), x, batch);
    c->out[0] = reverse_within(x, time, lengths);
}

const onnx_operator indexing_operators[] = {
    {"Gather", 1, "TI", 1, "axis", gather},
    {"GatherElements", 11, "TI", 1, "axis", gather_elements},
    {"GatherND", 11, "TI", 1, "batch_dims", gather_tuples},
    {"Scatter", 9, "TIT", 1, "axis", scatter_elements},
    {"ScatterElements", 11, "TIT", 1, "axis reduction=none", scatter_elements},
    {"ScatterND", 11, "TIT", 1, "reduction=none", scatter_tuples},
    {"TensorScatter", 24, "TTi", 1, "axis mode=linear|circular", update_cache},
    {"ReverseSequence", 10, "TI", 1, "batch_axis time_axis", reverse_sequence},
    {0},
};
