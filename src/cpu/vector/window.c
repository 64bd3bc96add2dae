/* Pooling and depthwise convolution. A tile is a run of positions along the last spatial axis, by
 * channels. Each tap is folded into the rows for which it lies inside the source. */
#include "core/integers.h"
#include "cpu/plain.h"
#include "cpu/vector/vector.h"

#include <math.h>

enum { WINDOW_COLUMNS = 256 };

typedef struct {
    vector_task base;
    window_step window;
    bool counts_taps;
    extent tile;
    int64_t counts[MAX_RANK];
} window_task;

/* The tile's rows from `first` on, whose elements for one tap are in `source`. */
typedef struct {
    int first;
    extent size;
    patch source, weights;
} tap_rows;

static void fold_tap(const kernel_set *k, window_fold fold, const tap_rows *tap, float *folded)
{
    _Alignas(64) float spare[TILE_SIZE], spare_weights[WINDOW_COLUMNS];
    const int pitch = pitch_of(tap->size.columns);
    float *out = folded + tap->first * pitch;
    const sheet values = fetch(k, &tap->source, tap->size, spare), so_far = {out, pitch};
    if (fold == WINDOW_WEIGHTED_SUM) {
        const sheet weights = fetch(k, &tap->weights, tap->size, spare_weights);
        k->add_products(&values, &weights, tap->size, out, pitch);
    } else {
        k->apply(fold == WINDOW_MAX ? IR_max : IR_add, (const sheet *[]){&values, &so_far, &so_far},
                 tap->size, out, pitch);
    }
}

/* `tap` is an index into the weights. False if no row of the tile reads the source there. */
static bool find_rows(const window_step *w, const buffer *buffers, const vector_tile *t,
                      const int64_t *tap, tap_rows *out)
{
    const int last = w->spatial_rank, channel = last + 1;
    const sliding_axis *a = &w->spatial[last - 1];
    int64_t source[MAX_SPATIAL_RANK + 2] = {t->index[0]};
    if (!locate_tap(w->spatial, last - 1, t->index + 1, tap + 1, source + 1))
        return false;
    const int64_t start = t->index[last] * a->stride + tap[last] * a->dilation - a->padding;
    const int64_t first = start < 0 ? ceil_div(-start, a->stride) : 0;
    const int64_t end = min64(t->size.rows, ceil_div(a->extent - start, a->stride));
    if (first >= end)
        return false;
    source[last] = start + first * a->stride;
    source[channel] = t->index[channel];
    out->first = (int)first;
    out->size = (extent){(int)(end - first), t->size.columns};
    out->source = patch_of(&w->source, buffers, view_offset_at(&w->source, source, channel + 1),
                           w->source.strides[last] * a->stride, w->source.strides[channel]);
    if (w->fold == WINDOW_WEIGHTED_SUM)
        out->weights = patch_of(&w->weights, buffers, view_offset_at(&w->weights, tap, channel + 1),
                                0, w->weights.strides[channel]);
    return true;
}

static void fill(float *out, int vectors, float value)
{
    for (int i = 0; i < vectors * MAX_LANES; i++)
        out[i] = value;
}

static void fold_windows(const vector_task *self, const buffer *buffers, int64_t piece)
{
    const window_task *job = (const window_task *)self;
    const window_step *w = &job->window;
    const routine *r = self->routines[0];
    int64_t which[MAX_RANK], tap[MAX_SPATIAL_RANK + 2] = {0};
    unravel(piece, job->counts, r->rank, which);
    vector_tile t;
    place_tile(r, job->tile, which, &t);

    _Alignas(64) float folded[TILE_SIZE], inside[TILE_SIZE];
    const int pitch = pitch_of(t.size.columns);
    t.inputs[0] = (sheet){folded, pitch};
    t.inputs[1] = (sheet){inside, MAX_LANES, true};
    fill(folded, t.size.rows * pitch / MAX_LANES, w->fold == WINDOW_MAX ? -INFINITY : 0);
    fill(inside, job->counts_taps ? t.size.rows : 0, 0);
    tap[r->column_axis] = t.index[r->column_axis];
    const int64_t taps = count_taps(w->spatial, w->spatial_rank);
    for (int64_t flat = 0; flat < taps; flat++) {
        unravel_tap(flat, w->spatial, w->spatial_rank, tap + 1);
        tap_rows rows;
        if (!find_rows(w, buffers, &t, tap, &rows))
            continue;
        fold_tap(&r->kernels, w->fold, &rows, folded);
        for (int i = 0; job->counts_taps && i < rows.size.rows * MAX_LANES; i++)
            inside[rows.first * MAX_LANES + i]++;
    }
    routine_run(r, buffers, &t);
}

static bool is_exact_in_f32(const view *v)
{
    return kernels_convert(v->type) && v->type != dnnl_s32;
}

static status plan_window(planner *p, const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    const bool has_second_input = ir_has(&e->program, IR_INPUT, 1);
    if (window_resamples(w) || w->is_transposed || w->spatial_rank == 0)
        return decline("the window does not slide forward");
    if (w->fold == WINDOW_MAX && has_second_input)
        return decline("the step records which tap holds the maximum");
    if (!is_exact_in_f32(&w->source))
        return decline("the source is %s", dtype_name(w->source.type));
    if (w->fold == WINDOW_WEIGHTED_SUM && !is_exact_in_f32(&w->weights))
        return decline("the weights are %s", dtype_name(w->weights.type));
    TRY(check_fits_f32(e, ALLOWS_S32_LOADS));

    const int channel = e->rank - 1;
    window_task t = {{.run_piece = fold_windows}, *w, has_second_input};
    t.tile = fit_tile(e->dims[channel - 1], e->dims[channel],
                      w->source.strides[channel] == 1 ? WINDOW_COLUMNS : MAX_LANES);
    TRY(routine_create(e, channel - 1, channel, NULL, &t.base.routines[0]));
    count_vector_tiles(t.base.routines[0], t.tile, t.counts);
    t.base.piece_count = product(t.counts, e->rank);
    t.base.cost = (double)product(e->dims, e->rank) *
                  (double)(count_taps(w->spatial, w->spatial_rank) + e->program.node_count);
    return add_vector_task(p, &t.base, sizeof t, offer_vectors(p));
}

const implementation vector_window = {STEP_WINDOW, "vector_window", plan_window};
