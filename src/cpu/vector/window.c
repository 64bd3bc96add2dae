/* Pooling and depthwise convolution. A tile is a run of positions along the last spatial axis, by
 * channels. Each tap counts for the rows at which it lies inside the source. */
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

/* Taps wait here to be folded together, as long as they are read where they are. */
typedef struct {
    _Alignas(64) float folded[TILE_SIZE];
    float converted[TILE_SIZE], converted_weights[WINDOW_COLUMNS];
    tap_list waiting;
} window_tile;

/* `tap` is an index into the weights. False if no row of the tile reads the source there. */
static bool add_tap(const window_task *job, const buffer *buffers, const vector_tile *t,
                    const int64_t *tap, window_tile *out)
{
    const window_step *w = &job->window;
    const kernel_set *k = &job->base.routines[0]->kernels;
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

    const extent size = {(int)(end - first), t->size.columns};
    const patch values =
        patch_of(&w->source, buffers, view_offset_at(&w->source, source, channel + 1),
                 w->source.strides[last] * a->stride, w->source.strides[channel]);
    tap_rows *added = &out->waiting.taps[out->waiting.count++];
    *added = (tap_rows){fetch(k, &values, size, out->converted), .first = (int)first, (int)end};
    if (w->fold == WINDOW_WEIGHTED_SUM) {
        const patch weights =
            patch_of(&w->weights, buffers, view_offset_at(&w->weights, tap, channel + 1), 0,
                     w->weights.strides[channel]);
        added->weights = fetch(k, &weights, size, out->converted_weights);
    }
    return true;
}

static void fold_waiting(const kernel_set *k, extent size, window_tile *x)
{
    if (x->waiting.count == 0)
        return;
    k->fold_taps(&x->waiting, size, x->folded, pitch_of(size.columns));
    x->waiting.start = (sheet){x->folded, pitch_of(size.columns)};
    x->waiting.count = 0;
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

    window_tile x; /* too large to clear whole */
    _Alignas(64) float identity[MAX_LANES];
    x.waiting.op = w->fold == WINDOW_MAX ? IR_max : w->fold == WINDOW_SUM ? IR_add : IR_mul;
    x.waiting.start = (sheet){identity, .is_flat = true};
    x.waiting.count = 0;
    _Alignas(64) float inside[TILE_SIZE];

    t.inputs[1] = (sheet){inside, MAX_LANES, true};
    fill(identity, 1, w->fold == WINDOW_MAX ? -INFINITY : 0);
    fill(inside, job->counts_taps ? t.size.rows : 0, 0);
    tap[r->column_axis] = t.index[r->column_axis];
    const int64_t taps = count_taps(w->spatial, w->spatial_rank);
    for (int64_t flat = 0; flat < taps; flat++) {
        unravel_tap(flat, w->spatial, w->spatial_rank, tap + 1);
        if (!add_tap(job, buffers, &t, tap, &x))
            continue;
        const tap_rows *added = &x.waiting.taps[x.waiting.count - 1];
        for (int i = added->first * MAX_LANES; job->counts_taps && i < added->end * MAX_LANES; i++)
            inside[i]++;
        if (x.waiting.count == MAX_TAPS || added->values.at == x.converted ||
            added->weights.at == x.converted_weights)
            fold_waiting(&r->kernels, t.size, &x);
    }
    fold_waiting(&r->kernels, t.size, &x);
    t.inputs[0] = x.waiting.start;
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
    const int channel = e->rank - 1;
    if (e->dims[channel] > 1 && (!w->source.strides[channel] ||
                                 (w->fold == WINDOW_WEIGHTED_SUM && !w->weights.strides[channel])))
        return decline("an operand repeats along the channels");
    TRY(check_fits_f32(e, ALLOWS_S32_LOADS));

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
