/* Sampling at positions that a tensor gives: a sum of gathers, one for each corner. */
#include "graph/onnx/operators/grid_sample.h"

enum { NEAREST_TAPS = 1, LINEAR_TAPS = 2, CUBIC_TAPS = 4 };
enum { ZEROS, BORDER, REFLECTION };

typedef struct {
    term *indices[CUBIC_TAPS], *weights[CUBIC_TAPS], *is_inside[CUBIC_TAPS];
} axis_taps;

static term *reflect(term *at, double low, double high)
{
    const double span = high - low;
    if (span == 0)
        return term_number(at, low);
    term *folded = term_parametric(IR_fmod, term_unary(IR_abs, term_plus(at, -low)), 2 * span, 0);
    return term_plus(term_binary(IR_min, folded, term_parametric(IR_linear, folded, -1, 2 * span)),
                     low);
}

static term *weight_at(term *distance, int taps, bool is_outer)
{
    const double a = -0.75;
    term *d = term_unary(IR_abs, distance);
    if (taps != CUBIC_TAPS)
        return taps == LINEAR_TAPS ? term_parametric(IR_linear, d, -1, 1) : term_number(d, 1);
    if (is_outer)
        return term_parametric(IR_linear, term_mul(term_plus(term_mul(term_plus(d, -5), d), 8), d),
                               a, -4 * a);
    return term_plus(
        term_mul(term_parametric(IR_linear, d, a + 2, -(a + 3)), term_unary(IR_square, d)), 1);
}

static axis_taps find_taps(const call *c, term *coordinate, double length, int taps)
{
    const int padding = CHOICE(c, "padding_mode", "zeros", "border", "reflection");
    const double margin = integer_attribute(c, "align_corners", 0) ? 0 : 0.5, last = length - 1;
    term *at = term_plus(term_times(term_plus(coordinate, 1), last / 2 + margin), -margin);
    if (padding == REFLECTION && taps != CUBIC_TAPS)
        at = reflect(at, -margin, last + margin);
    term *first = taps == NEAREST_TAPS
                      ? term_unary(IR_round, at)
                      : term_plus(term_unary(IR_floor, at), taps == CUBIC_TAPS ? -1 : 0);
    axis_taps found = {0};
    for (int t = 0; t < taps; t++) {
        term *tap = term_plus(first, t);
        found.weights[t] = weight_at(term_sub(at, tap), taps, t == 0 || t == 3);
        term *inside = term_parametric(
            IR_clip, padding == REFLECTION ? reflect(tap, -margin, last + margin) : tap, 0, last);
        found.indices[t] = term_round_to(inside, anydnn_s64);
        found.is_inside[t] = padding == ZEROS ? term_compare(IR_eq, inside, tap) : NULL;
    }
    return found;
}

void grid_sample(call *c)
{
    static const int taps_of_mode[] = {LINEAR_TAPS, LINEAR_TAPS, NEAREST_TAPS, CUBIC_TAPS,
                                       CUBIC_TAPS};
    const int taps =
        taps_of_mode[CHOICE(c, "mode", "linear", "bilinear", "nearest", "cubic", "bicubic")];
    term *x = c->in[0], *grid = c->in[1];
    require_rank(x, "the input", 3, 2 + MAX_SPATIAL_RANK);
    const int rank = x->shape.rank - 2;
    if (grid->shape.rank != rank + 2 || dim(grid, 0) != dim(x, 0) || dim(grid, -1) != rank)
        refuse(c->graph, "a grid of %s does not fit an input of %s", shape_print(&grid->shape).text,
               shape_print(&x->shape).text);
    grid = term_move_axis(term_widen(grid), rank + 1, 1);
    axis_taps axes[MAX_SPATIAL_RANK];
    int corners = 1;
    for (int i = 0; i < rank; i++, corners *= taps)
        axes[i] = find_taps(c, term_part(grid, 1, rank - 1 - i, 1), (double)dim(x, 2 + i), taps);
    const int64_t plane = shape_span(&x->shape, 2, rank + 2);
    index_map planes = {grid->shape, 0, {dim(x, 1) * plane, plane}};
    planes.shape.dims[1] = dim(x, 1);
    for (int corner = 0; corner < corners; corner++) {
        term *index = NULL, *weight = NULL, *is_inside = NULL;
        for (int i = 0, rest = corner; i < rank; i++, rest /= taps) {
            const axis_taps *a = &axes[i];
            const int t = rest % taps;
            index = i ? term_add(term_times(index, (double)dim(x, 2 + i)), a->indices[t])
                      : a->indices[t];
            weight = i ? term_mul(weight, a->weights[t]) : a->weights[t];
            is_inside = is_inside ? term_and(is_inside, a->is_inside[t]) : a->is_inside[t];
        }
        term *tap = term_mul(
            weight, term_gather_strided(x, term_broadcast(index, planes.shape), planes, plane, 1));
        tap = is_inside ? term_select(is_inside, tap, term_number(tap, 0)) : tap;
        c->out[0] = corner ? term_add(c->out[0], tap) : tap;
    }
}
