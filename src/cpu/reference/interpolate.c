/* Window steps that resample: one output position at a time, for a tile of channels. */
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"

#define FUNCTION static inline
typedef int64_t coordinate;
#include "ir/interpolation.h"

/* Adds the taps along spatial axis `i` and those after it. */
static void gather(const step *s, const bindings *buffers, const tile *t, int i, int64_t offset,
                   real weight, real *sums)
{
    const window_step *w = &s->window;
    if (i == w->spatial_rank) {
        real values[TILE];
        load_elements(&w->source, buffers, offset, w->source.strides[1 + i], t->count, values, 1);
        for (int c = 0; c < t->count; c++)
            sums[c] += weight * values[c];
        return;
    }
    const resampled_axis a = resampled(w->spatial[i].extent, s->epilogue.dims[1 + i],
                                       w->op == WINDOW_LINEAR, w->is_transposed);
    const tap_range taps = find_taps(a, t->index[1 + i]);
    for (int64_t tap = taps.first; tap < taps.end; tap++)
        gather(s, buffers, t, i + 1, offset + tap * w->source.strides[1 + i],
               weight * tap_weight(a, t->index[1 + i], tap), sums);
}

static void interpolate(const step *s, const bindings *buffers, int64_t piece)
{
    const int channel = s->epilogue.rank - 1;
    real sums[TILE] = {0};
    tile t = {.inputs = {sums}};
    find_tile(&s->epilogue, 0, piece, &t);
    const view *source = &s->window.source;
    gather(s, buffers, &t, 0,
           source->offset + t.index[0] * source->strides[0] +
               t.index[channel] * source->strides[channel],
           1, sums);
    interpret(&s->epilogue, buffers, &t, NULL);
}

static status plan_interpolation(planner *p, const step *s)
{
    if (!window_resamples(&s->window))
        return decline("the step does not resample");
    return plan_pieces(p, s, interpolate, count_tiles(&s->epilogue, 0),
                       TILE << s->window.spatial_rank);
}

const implementation plain_interpolation = {STEP_WINDOW, "plain_interpolation", plan_interpolation};
