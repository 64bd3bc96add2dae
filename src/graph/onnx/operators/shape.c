/* Operators that read or change a shape, or make a tensor from one. */
#include "core/integers.h"
#include "graph/onnx/call.h"

#include <math.h>

static void identity(call *c)
{
    c->out[0] = c->in[0];
    c->out[1] = term_fill(c->graph, anydnn_bool, c->in[0]->shape, 1); /* Dropout's mask */
}

static int64_t clamped_axis(int64_t axis, int rank)
{
    return min64(max64(axis < 0 ? axis + rank : axis, 0), rank);
}

static void shape_of(call *c)
{
    const shape *s = &c->in[0]->shape;
    const int64_t start = clamped_axis(integer_attribute(c, "start", 0), s->rank);
    const int64_t end = clamped_axis(integer_attribute(c, "end", s->rank), s->rank);
    c->out[0] = integer_vector(c->graph, s->dims + start, max64(end - start, 0));
}

static void size(call *c)
{
    c->out[0] = term_fill(c->graph, anydnn_s64, (shape){0}, (double)term_count(c->in[0]));
}

static void reshape(call *c)
{
    term *x = c->in[0];
    shape s = shape_from(c, integers_of(c, "shape", 1));
    const bool copies_zeros = !integer_attribute(c, "allowzero", 0);
    int inferred = -1;
    for (int axis = 0; axis < s.rank; axis++) {
        if (s.dims[axis] == 0 && copies_zeros)
            s.dims[axis] = dim(x, checked_axis(c->graph, axis, x->shape.rank));
        if (s.dims[axis] == -1 && inferred < 0)
            s.dims[inferred = axis] = 1;
    }
    must(c->graph, shape_check(&s));
    if (inferred >= 0 && (shape_count(&s) == 0 || term_count(x) % shape_count(&s)))
        refuse(c->graph, "%s cannot be cut into parts of %s", shape_print(&x->shape).text,
               shape_print(&s).text);
    if (inferred >= 0)
        s.dims[inferred] = term_count(x) / shape_count(&s);
    c->out[0] = term_reshape(x, s);
}

static void flatten(call *c)
{
    const shape *s = &c->in[0]->shape;
    const int axis = integer_attribute(c, "axis", 1) == s->rank ? s->rank : axis_attribute(c, 1);
    c->out[0] = term_reshape(c->in[0], SHAPE(shape_span(s, 0, axis), shape_span(s, axis, s->rank)));
}

static void squeeze(call *c)
{
    term *x = c->in[0];
    const integer_list axes = integers_of(c, "axes", 1);
    const int mask = mask_of_axes(c, axes, x->shape.rank);
    shape s = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (mask >> axis & 1 && dim(x, axis) != 1)
            refuse(c->graph, "axis %d of %s cannot be removed", axis, shape_print(&x->shape).text);
        if (axes.count ? !(mask >> axis & 1) : dim(x, axis) != 1)
            s.dims[s.rank++] = dim(x, axis);
    }
    c->out[0] = term_reshape(x, s);
}

static void unsqueeze(call *c)
{
    const integer_list axes = integers_of(c, "axes", 1);
    shape s = c->in[0]->shape;
    for (int64_t i = 0; i < axes.count; i++)
        shape_append(c->graph, &s, 1);
    const int mask = mask_of_axes(c, axes, s.rank);
    if (__builtin_popcount(mask) != axes.count)
        refuse(c->graph, "an axis is named twice");
    for (int axis = 0, next = 0; axis < s.rank; axis++)
        s.dims[axis] = mask >> axis & 1 ? 1 : dim(c->in[0], next++);
    c->out[0] = term_reshape(c->in[0], s);
}

static void constant(call *c)
{
    if (c->node->attribute_count != 1)
        refuse(c->graph, "it must have one value");
    c->out[0] = tensor_attribute(c, c->node->attributes[0].name);
}

static void constant_of_shape(call *c)
{
    term *value = tensor_attribute(c, "value");
    value = value ? only_element(value) : term_fill(c->graph, output_type(c, 0), (shape){0}, 0);
    c->out[0] = term_broadcast(value, shape_from(c, integers_of(c, "", 0)));
}

static void range(call *c)
{
    term *start = term_widen(only_element(c->in[0])), *spacing = only_element(c->in[2]);
    /* Only the length becomes a constant, so that a moving range needs no new plan. */
    term *distance = term_sub(term_widen(only_element(c->in[1])), start);
    const double length = ceil(term_reals(distance)[0] / term_reals(spacing)[0]);
    if (!(length < 0x1p62))
        refuse(c->graph, "the range has no end");
    term *counts = term_positions(c->graph, SHAPE((int64_t)fmax(length, 0)));
    const bool only_counts = start->type == counts->type && start->is_constant &&
                             term_reals(start)[0] == 0 && term_reals(spacing)[0] == 1;
    c->out[0] = only_counts
                    ? counts
                    : term_add(start, term_formula(IR_mul, start->type, counts, spacing, NULL));
}

/* How far each element of the last two axes lies above the diagonal. */
static term *diagonals_of(term *x)
{
    const int rank = x->shape.rank;
    return term_sub(term_indices(x->graph, &x->shape, rank - 1),
                    term_indices(x->graph, &x->shape, rank - 2));
}

static void eye_like(call *c)
{
    require_rank(c->in[0], "the input", 2, 2);
    c->out[0] = term_is(IR_eq, diagonals_of(c->in[0]), (double)integer_attribute(c, "k", 0));
}

static void triangle(call *c)
{
    term *x = c->in[0];
    require_rank(x, "the input", 2, MAX_AXES);
    term *diagonals = diagonals_of(x),
         *k = c->in[1] ? only_element(c->in[1]) : term_number(diagonals, 0);
    term *is_kept = term_compare(integer_attribute(c, "upper", 1) ? IR_ge : IR_le, diagonals, k);
    c->out[0] = term_select(is_kept, x, term_number(x, 0));
}

static void one_hot(call *c)
{
    const int64_t depth = only_integer(c->in[1]);
    const int axis =
        checked_axis(c->graph, integer_attribute(c, "axis", -1), c->in[0]->shape.rank + 1);
    term *indices = term_regroup(term_cast(c->in[0], anydnn_s64), axis, axis, SHAPE(1));
    indices = term_select(term_is(IR_lt, indices, 0), term_plus(indices, (double)depth), indices);
    term *values = term_reshape(c->in[2], SHAPE(2));
    term *classes = term_along(term_positions(c->graph, SHAPE(depth)), indices->shape.rank, axis);
    c->out[0] = term_select(term_compare(IR_eq, indices, classes), term_part(values, 0, 1, 1),
                            term_part(values, 0, 0, 1));
}

const onnx_operator shape_operators[] = {
    {"Identity", 1, "T", 1, "", identity},
    {"Dropout", 7, "Ff", 2, "ratio seed", identity},
    {"Shape", 1, "T", 1, "start end", shape_of},
    {"Size", 1, "T", 1, "", size},
    {"Reshape", 5, "TI", 1, "allowzero", reshape},
    {"Flatten", 1, "T", 1, "axis", flatten},
    {"Squeeze", 1, "Ti", 1, "axes", squeeze},
    {"Unsqueeze", 1, "Ti", 1, "axes", unsqueeze},
    {"Constant", 1, "", 1, "value value_float value_floats value_int value_ints", constant},
    {"ConstantOfShape", 9, "I", 1, "value", constant_of_shape},
    {"Range", 11, "NNN", 1, "stash_type", range},
    {"EyeLike", 9, "T", 1, "dtype k", eye_like},
    {"Trilu", 14, "Ti", 1, "upper", triangle},
    {"OneHot", 9, "NNT", 1, "axis", one_hot},
    {0},
};
