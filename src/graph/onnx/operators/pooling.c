#include "core/integers.h"
#include "graph/onnx/operators/window.h"

/* `extended` is as `window`, with the padding that a last, partial position takes. */
static void read_pooling(const call *c, window_axis *window, window_axis *extended)
{
    const term *x = c->in[0];
    read_window(c, x, NULL, window);
    pad_automatically(c, x, window);
    const bool rounds_up = integer_attribute(c, "ceil_mode", 0) && padding_of(c) == PADS_GIVEN;
    for (int i = 0; i < x->shape.rank - 2; i++) {
        window_axis *w = &extended[i];
        *w = window[i];
        const int64_t inside = w->before + dim(x, 2 + i), span = window_span(w);
        const int64_t last = round_up(max64(inside + w->after - span, 0), w->stride);
        if (rounds_up && last < inside)
            w->after = last + span - inside;
    }
}

/* From the number of a tap to the position of what it read. */
static term *positions_of(const call *c, term *taps, const window_axis *window)
{
    const shape *s = &c->in[0]->shape;
    const bool is_reversed = integer_attribute(c, "storage_order", 0);
    term *planes = term_regroup(
        term_along(term_positions(c->graph, SHAPE(s->dims[0] * s->dims[1])), s->rank - 1, 0), 0, 1,
        SHAPE(s->dims[0], s->dims[1]));
    term *positions = term_times(planes, (double)shape_span(s, 2, s->rank));
    taps = term_widen(taps);
    for (int axis = s->rank - 1; axis >= 2; axis--) {
        const window_axis *w = &window[axis - 2];
        term *tap = term_parametric(IR_remainder, taps, (double)w->kernel, 0);
        term *start = term_parametric(IR_linear, term_indices(c->graph, &taps->shape, axis),
                                      (double)w->stride, (double)-w->before);
        const int64_t stride =
            is_reversed ? shape_span(s, 2, axis) : shape_span(s, axis + 1, s->rank);
        positions =
            term_add(positions, term_times(term_add(start, term_times(tap, (double)w->dilation)),
                                           (double)stride));
        taps = term_parametric(IR_quotient, taps, (double)w->kernel, 0);
    }
    return positions;
}

static void max_pool(call *c)
{
    window_axis window[MAX_SPATIAL_RANK] = {0}, extended[MAX_SPATIAL_RANK] = {0};
    read_pooling(c, window, extended);
    c->out[0] = term_pool(POOL_MAX, c->in[0], extended);
    if (wants_output(c, 1))
        c->out[1] = positions_of(c, term_pool(POOL_ARGMAX, c->in[0], extended), extended);
}

static void average_pool(call *c)
{
    window_axis window[MAX_SPATIAL_RANK] = {0}, extended[MAX_SPATIAL_RANK] = {0};
    read_pooling(c, window, extended);
    const bool counts_pads = integer_attribute(c, "count_include_pad", 0);
    term *y = term_pool(counts_pads ? POOL_MEAN : POOL_MEAN_INSIDE, c->in[0], extended);
    /* Taps past the given padding never count. Only the last position can have any. */
    for (int axis = 2; axis < y->shape.rank && counts_pads; axis++) {
        const window_axis *w = &extended[axis - 2];
        const int64_t past = ceil_div(w->after - window[axis - 2].after, max64(w->dilation, 1));
        if (past <= 0)
            continue;
        term *is_last =
            term_is(IR_eq, term_indices(c->graph, &y->shape, axis), (double)dim(y, axis) - 1);
        term *one = term_number(term_widen(y), 1);
        y = term_mul(
            y, term_select(is_last,
                           term_number(one, (double)w->kernel / (double)(w->kernel - past)), one));
    }
    c->out[0] = y;
}

static bool has_more_than(const node *n, const char *name, int least)
{
    const attribute *a = node_attribute(n, name);
    for (int64_t i = 0; a && a->type == anydnn_s64 && i < shape_count(&a->shape); i++)
        if (((const int64_t *)a->elements)[i] > least)
            return true;
    return false;
}

static status check_average(const node *n)
{
    if (has_more_than(n, "ceil_mode", 0) && has_more_than(n, "count_include_pad", 0) &&
        has_more_than(n, "dilations", 1))
        return decline(
            "ONNX's tests and ONNX Runtime differ on the size of a partial, dilated window");
    return check_spatial_rank(n);
}

static void lp_pool(call *c)
{
    const int64_t p = integer_attribute(c, "p", 2);
    if (p < 1)
        refuse(c->graph, "p cannot be %" PRId64, p);
    term *x = term_widen(c->in[0]);
    require_rank(x, "the input", 2, MAX_AXES);
    if (c->variant) {
        c->out[0] = term_reduce_with(REDUCE_NORM, x, axes_from(x, 2), (float)p);
        return;
    }
    window_axis window[MAX_SPATIAL_RANK] = {0}, extended[MAX_SPATIAL_RANK] = {0};
    read_pooling(c, window, extended);
    term *taps = term_unfold(x, extended);
    term *norms = term_reduce_with(REDUCE_NORM, taps, axes_from(taps, x->shape.rank), (float)p);
    c->out[0] = term_regroup(norms, x->shape.rank, taps->shape.rank, (shape){0});
}

const onnx_operator pooling_operators[] = {
    {"MaxPool", 1, "N", 2, WINDOW_ATTRIBUTES " ceil_mode storage_order", max_pool, 0,
     check_spatial_rank},
    {"AveragePool", 1, "F", 1, WINDOW_ATTRIBUTES " ceil_mode count_include_pad", average_pool, 0,
     check_average},
    {"LpPool", 2, "F", 1, WINDOW_ATTRIBUTES " ceil_mode p", lp_pool, false, check_spatial_rank},
    {"GlobalLpPool", 2, "F", 1, "p", lp_pool, true},
    {0},
};
