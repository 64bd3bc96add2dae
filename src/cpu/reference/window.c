/* Reduces one window at a time, for a tile of channels. */
#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"

#include <math.h>
#include <string.h>

static void load_channels(const view *v, const bindings *buffers, const int64_t *index, int rank,
                          int count, real *out)
{
    load_elements(v, buffers, view_offset_at(v, index, rank), v->strides[rank - 1], count, out, 1);
}

/* The first of equal values wins, and NaN beats every number. */
static void keep_maxima(real *maxima, real *argmax, const real *values, int count, real tap,
                        bool is_first)
{
    for (int i = 0; i < count; i++)
        if (is_first || values[i] > maxima[i] || (isnan(values[i]) && !isnan(maxima[i]))) {
            maxima[i] = values[i];
            argmax[i] = tap;
        }
}

/* The inputs of the program. In a plain sum, the last multiplies each term. */
typedef struct {
    real reduced[TILE], second[TILE], weights[TILE];
} window_inputs;

static void reduce_taps(const step *s, const bindings *buffers, const tile *t, window_inputs *in)
{
    const window_step *w = &s->window;
    const int rank = s->epilogue.rank;
    real values[TILE];
    for (int i = 0; i < t->count; i++)
        in->reduced[i] = w->op == WINDOW_MAX ? -INFINITY : 0;

    int64_t source[MAX_SPATIAL_RANK + 2] = {t->index[0]}, tap[MAX_SPATIAL_RANK + 2] = {t->index[0]};
    source[rank - 1] = tap[rank - 1] = t->index[rank - 1];
    const int64_t taps = count_taps(w->spatial, w->spatial_rank);
    for (int64_t flat = 0, inside = 0; flat < taps; flat++) {
        unravel_tap(flat, w->spatial, w->spatial_rank, tap + 1);
        if (locate_tap(w->spatial, w->spatial_rank, t->index + 1, tap + 1, source + 1)) {
            inside++;
            load_channels(&w->source, buffers, source, rank, t->count, values);
            subtract_zero_point(&w->zero_point, buffers, t->index[rank - 1], values, t->count);
        } else if (w->op == WINDOW_WEIGHTED_SUM) {
            memset(values, 0, t->count * sizeof *values);
        } else {
            continue;
        }
        if (w->op == WINDOW_MAX) {
            keep_maxima(in->reduced, in->second, values, t->count, (real)flat, inside == 1);
            continue;
        }
        if (w->op == WINDOW_WEIGHTED_SUM)
            load_channels(&w->weights, buffers, tap, rank, t->count, in->weights);
        for (int i = 0; i < t->count; i++) {
            in->reduced[i] += values[i] * in->weights[i];
            in->second[i] = (real)inside;
        }
    }
}

static void reduce_window(const step *s, const bindings *buffers, int64_t piece)
{
    window_inputs in = {0};
    tile t = {.inputs = {in.reduced, in.second, in.weights}};
    find_tile(&s->epilogue, 0, piece, &t);
    for (int i = 0; i < t.count; i++)
        in.weights[i] = 1;
    reduce_taps(s, buffers, &t, &in);
    bool shrinks = false;
    for (int i = 0; i < t.count; i++)
        if (!isfinite(in.reduced[i]) && ir_has(&s->epilogue.program, IR_INPUT, 2)) {
            in.weights[i] = WINDOW_SHRINK;
            shrinks = true;
        }
    if (shrinks)
        reduce_taps(s, buffers, &t, &in);
    interpret(&s->epilogue, buffers, &t, NULL);
}

int64_t plain_window_count(const window_step *w, const int64_t *index)
{
    int64_t count = 0, source[MAX_SPATIAL_RANK], tap[MAX_SPATIAL_RANK];
    for (int64_t flat = 0; flat < count_taps(w->spatial, w->spatial_rank); flat++) {
        unravel_tap(flat, w->spatial, w->spatial_rank, tap);
        count += locate_tap(w->spatial, w->spatial_rank, index + 1, tap, source);
    }
    return count;
}

double plain_window_sum(const window_step *w, const bindings *buffers, const int64_t *index)
{
    const int rank = w->spatial_rank + 2;
    int64_t source[MAX_SPATIAL_RANK + 2] = {index[0]}, tap[MAX_SPATIAL_RANK];
    source[rank - 1] = index[rank - 1];
    real sum = 0;
    for (int64_t flat = 0; flat < count_taps(w->spatial, w->spatial_rank); flat++) {
        real term = 0;
        unravel_tap(flat, w->spatial, w->spatial_rank, tap);
        if (locate_tap(w->spatial, w->spatial_rank, index + 1, tap, source + 1))
            load_channels(&w->source, buffers, source, rank, 1, &term);
        sum += term;
    }
    return sum;
}

/* The positions of the source whose windows span an output. */
static void find_contributors(const window_step *w, const int64_t *output, int64_t *first,
                              int64_t *counts)
{
    for (int i = 0; i < w->spatial_rank; i++) {
        const sliding_axis *a = &w->spatial[i];
        const int64_t padded = output[i] + a->padding;
        first[i] = ceil_div(max64(padded - (a->taps - 1) * a->dilation, 0), a->stride);
        counts[i] = max64(min64(padded / a->stride + 1, a->extent) - first[i], 0);
    }
}

/* The number of the tap that leads from `source` to `output`, or -1 if the window has a gap. */
static int64_t find_tap(const window_step *w, const int64_t *source, const int64_t *output,
                        int64_t *tap)
{
    int64_t number = 0;
    for (int i = 0; i < w->spatial_rank; i++) {
        const sliding_axis *a = &w->spatial[i];
        const int64_t shift = output[i] + a->padding - source[i] * a->stride;
        if (shift % a->dilation != 0)
            return -1;
        tap[i] = shift / a->dilation;
        number = number * a->taps + tap[i];
    }
    return number;
}

static void reduce_transposed(const step *s, const bindings *buffers, int64_t piece)
{
    const window_step *w = &s->window;
    const int rank = s->epilogue.rank;
    const bool has_argmax = w->op == WINDOW_ARGMAX_SUM;
    real sums[TILE] = {0}, values[TILE], weights[TILE];
    tile t = {.inputs = {sums}};
    find_tile(&s->epilogue, 0, piece, &t);
    for (int i = 0; i < t.count; i++)
        weights[i] = 1;

    int64_t source[MAX_SPATIAL_RANK + 2] = {t.index[0]}, tap[MAX_SPATIAL_RANK + 2] = {0};
    int64_t first[MAX_SPATIAL_RANK], counts[MAX_SPATIAL_RANK];
    source[rank - 1] = tap[rank - 1] = t.index[rank - 1];
    find_contributors(w, t.index + 1, first, counts);
    for (int64_t contributor = 0; contributor < product(counts, w->spatial_rank); contributor++) {
        unravel(contributor, counts, w->spatial_rank, source + 1);
        for (int i = 0; i < w->spatial_rank; i++)
            source[1 + i] += first[i];
        const int64_t number = find_tap(w, source + 1, t.index + 1, tap + 1);
        if (number < 0)
            continue;
        load_channels(&w->source, buffers, source, rank, t.count, values);
        if (w->op != WINDOW_SUM)
            load_channels(&w->weights, buffers, has_argmax ? source : tap, rank, t.count, weights);
        for (int i = 0; i < t.count; i++)
            sums[i] += !has_argmax                  ? values[i] * weights[i]
                       : weights[i] == (real)number ? values[i]
                                                    : 0;
    }
    interpret(&s->epilogue, buffers, &t, NULL);
}

static status plan_window(planner *p, const step *s)
{
    if (window_resamples(&s->window))
        return decline("the step resamples");
    const int64_t taps = count_taps(s->window.spatial, s->window.spatial_rank);
    return plan_pieces(p, s, s->window.is_transposed ? reduce_transposed : reduce_window,
                       count_tiles(&s->epilogue, 0), TILE * taps);
}

const implementation plain_window = {STEP_WINDOW, "plain_window", plan_window};
