/* Prefix sums, and the selecting and sorting that rest on such networks of views. */
#include "core/integers.h"
#include "graph/onnx/call.h"

#include <math.h>

static term *shifted(term *x, int axis, int64_t by, ir_op op)
{
    return term_pad(x, axis, by, -by, term_number(x, op == IR_mul));
}

/* Hillis and Steele's scan: each step doubles how far back an element reaches. */
static term *scan(ir_op op, term *x, int axis)
{
    for (int64_t reach = 1; reach < dim(x, axis); reach *= 2)
        x = term_binary(op, x, shifted(x, axis, reach, op));
    return x;
}

static void cumulate(call *c)
{
    const int axis = checked_axis(c->graph, only_integer(c->in[1]), c->in[0]->shape.rank);
    const bool is_reversed = integer_attribute(c, "reverse", 0);
    term *x = term_widen(is_reversed ? term_flip(c->in[0], axis) : c->in[0]);
    if (integer_attribute(c, "exclusive", 0) && dim(x, axis))
        x = shifted(x, axis, 1, c->variant);
    x = scan(c->variant, x, axis);
    c->out[0] = is_reversed ? term_flip(x, axis) : x;
}

/* The positions of the elements that are not zero. Only their number leaves the device. */
static term *find_nonzero(term *x)
{
    term_graph *g = x->graph;
    const int64_t length = term_count(x);
    term *is_set = term_along(term_cast(x, anydnn_bool), 1, 0);
    term *ones = term_retype(is_set, length > EXACT_IN_F32 ? anydnn_s64 : anydnn_f32);
    const int64_t count = only_integer(term_reduce(REDUCE_SUM, ones, 1));
    term *places = term_plus(scan(IR_add, ones, 0), -1);
    places = term_round_to(term_select(is_set, places, term_number(ones, -1)), anydnn_s64);
    return term_scatter(term_fill(g, anydnn_s64, SHAPE(count), 0), term_positions(g, SHAPE(length)),
                        places);
}

static void nonzero(call *c)
{
    const index_map m = map_row_major(c->in[0]->shape);
    term *strides = term_along(integer_vector(c->graph, m.strides, m.shape.rank), 2, 0);
    term *lengths = term_along(integer_vector(c->graph, m.shape.dims, m.shape.rank), 2, 0);
    c->out[0] = term_binary(IR_remainder, term_binary(IR_quotient, find_nonzero(c->in[0]), strides),
                            lengths);
}

static void compress(call *c)
{
    const bool has_axis = has_attribute(c, "axis");
    const int axis = has_axis ? axis_attribute(c, 0) : 0;
    term *x = has_axis ? c->in[0] : term_along(c->in[0], 1, 0);
    c->out[0] = term_take(x, axis, checked_indices(c, find_nonzero(c->in[1]), dim(x, axis), false));
}

/* Rows of keys, each with its index. */
typedef struct {
    term *keys, *indices;
} ranking;

/* Whether a goes before b. NaN is the largest key, and of equal ones the first stays first. */
static term *goes_before(ranking a, ranking b, bool descends)
{
    term *high = descends ? a.keys : b.keys, *low = descends ? b.keys : a.keys;
    term *is_first = term_compare(IR_lt, a.indices, b.indices);
    term *before =
        term_select(term_compare(IR_eq, high, low), is_first, term_compare(IR_gt, high, low));
    if (type_is_whole(high->type))
        return before;
    term *high_is_nan = term_compare(IR_ne, high, high);
    return term_select(high_is_nan, term_or(is_first, term_compare(IR_eq, low, low)), before);
}

/* Within each run of twice `apart`, the first half meets the second, in order or mirrored. */
static ranking exchange(ranking r, int64_t apart, bool is_mirrored, bool descends)
{
    const shape s = SHAPE(term_count(r.keys) / (2 * apart), 2, apart);
    r = (ranking){term_reshape(r.keys, s), term_reshape(r.indices, s)};
    ranking other = {term_flip(r.keys, 1), term_flip(r.indices, 1)};
    if (is_mirrored)
        other = (ranking){term_flip(other.keys, 2), term_flip(other.indices, 2)};
    term *stays =
        term_compare(IR_ne, goes_before(r, other, descends), term_indices(r.keys->graph, &s, 1));
    return (ranking){term_select(stays, r.keys, other.keys),
                     term_select(stays, r.indices, other.indices)};
}

/* A bitonic network, over rows that are padded with keys that go last. */
static void top_k(call *c)
{
    const int axis = axis_attribute(c, -1), last = c->in[0]->shape.rank - 1;
    term *x = term_move_axis(c->in[0], axis, last), *wanted = attribute_or_input(c, "k", 1);
    const int64_t length = dim(x, last), padded = power_of_two_at_least(length);
    const int64_t k = wanted ? only_integer(wanted) : -1;
    if (k < 0 || k > length)
        refuse(c->graph, "k is %" PRId64 ", and there are %" PRId64 " elements", k, length);
    const bool descends = integer_attribute(c, "largest", 1);
    const double worst = descends ? -INFINITY : type_is_whole(x->type) ? INFINITY : NAN;
    x = term_pad(x, last, 0, padded - length,
                 term_round_to(term_fill(c->graph, anydnn_f32, (shape){0}, worst), x->type));
    ranking r = {x, term_broadcast(term_positions(c->graph, SHAPE(padded)), x->shape)};
    for (int64_t run = 1; run < padded; run *= 2)
        for (int64_t apart = run; apart; apart /= 2)
            r = exchange(r, apart, apart == run, descends);
    for (int i = 0; i < 2; i++) {
        term *sorted = term_reshape(i ? r.indices : r.keys, x->shape);
        c->out[i] = term_move_axis(term_part(sorted, last, 0, k), last, axis);
    }
}

const onnx_operator scan_operators[] = {
    {"CumSum", 11, "NI", 1, "exclusive reverse", cumulate, IR_add},
    {"CumProd", 26, "NI", 1, "exclusive reverse", cumulate, IR_mul},
    {"NonZero", 9, "T", 1, "", nonzero},
    {"Compress", 9, "TB", 1, "axis", compress},
    {"TopK", 1, "Ni", 2, "axis k largest sorted", top_k},
    {0},
};
