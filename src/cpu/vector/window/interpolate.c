/* The gradient of resampling. A tile is a stretch of the last spatial axis, by channels. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

#include <string.h>

#define FUNCTION static inline
typedef float real;
typedef int64_t coordinate;
#include "ir/interpolation.h"

enum { WIDEST_TILE = 256, TRANSPOSED_COLUMNS = 64, TAPS_AT_ONCE = 8, ADDITIONS_PER_FLUSH = 1024 };

typedef struct {
    vector_task base;
    view source;
    int spatial_rank;
    bool has_long_sums;
    resampled_axis axes[MAX_SPATIAL_RANK];
    extent tile;
    int64_t counts[MAX_RANK];
} interpolation_task;

typedef struct {
    _Alignas(CACHE_LINE) float sums[TILE_SIZE];
    const interpolation_task *task;
    const bindings *buffers;
    vector_tile tile;
    tap_range taps[MAX_TILE_ROWS]; /* of each row, along the last axis */
    double totals[TILE_SIZE];      /* of long sums */
    int additions;                 /* since those took the sums */
} interpolation;

static int count_sums(const interpolation *x)
{
    return x->tile.size.rows * pitch_of(x->tile.size.columns);
}

static void flush_sums(interpolation *x)
{
    for (int i = 0; i < count_sums(x); i++) {
        x->totals[i] += x->sums[i];
        x->sums[i] = 0;
    }
    x->additions = 0;
}

/* Adds one line of the source to each row, by its taps along that line. */
static void add_line(interpolation *x, int64_t offset, float line_weight)
{
    const interpolation_task *t = x->task;
    const int last = t->spatial_rank;
    const int64_t stride = t->source.strides[last];
    for (int row = 0; row < x->tile.size.rows; row++)
        for (int64_t tap = x->taps[row].first; tap < x->taps[row].end; tap += TAPS_AT_ONCE) {
            const extent size = {(int)min64(TAPS_AT_ONCE, x->taps[row].end - tap),
                                 x->tile.size.columns};
            float weights[TAPS_AT_ONCE];
            for (int i = 0; i < size.rows; i++)
                weights[i] =
                    line_weight * tap_weight(t->axes[last - 1], x->tile.index[last] + row, tap + i);
            const patch taps = patch_of(&t->source, x->buffers, offset + tap * stride, stride, 1);
            t->base.programs[0]->kernels.add_scaled_rows(weights, &taps, size,
                                                         x->sums + row * pitch_of(size.columns));
            if (t->has_long_sums && ++x->additions == ADDITIONS_PER_FLUSH)
                flush_sums(x);
        }
}

/* Adds the lines that the taps along spatial axis `i`, and those after it, lead to. */
static void add_lines(interpolation *x, int i, int64_t offset, float weight)
{
    const interpolation_task *t = x->task;
    if (i == t->spatial_rank - 1) {
        add_line(x, offset, weight);
        return;
    }
    const tap_range taps = find_taps(t->axes[i], x->tile.index[1 + i]);
    for (int64_t tap = taps.first; tap < taps.end; tap++)
        add_lines(x, i + 1, offset + tap * t->source.strides[1 + i],
                  weight * tap_weight(t->axes[i], x->tile.index[1 + i], tap));
}

static void interpolate(const void *self, const bindings *buffers, int64_t piece)
{
    const interpolation_task *t = self;
    const tile_program *r = t->base.programs[0];
    PIECE_STATE(interpolation, x);
    x->task = t;
    x->buffers = buffers;
    int64_t which[MAX_RANK];
    unravel(piece, t->counts, r->rank, which);
    place_tile(r, t->tile, which, &x->tile);

    const int64_t *index = x->tile.index;
    const int long_sums = t->has_long_sums ? count_sums(x) : 0;
    memset(x->sums, 0, count_sums(x) * sizeof *x->sums);
    memset(x->totals, 0, long_sums * sizeof *x->totals);
    x->additions = 0;
    for (int row = 0; row < x->tile.size.rows; row++)
        x->taps[row] = find_taps(t->axes[t->spatial_rank - 1], index[r->row_axis] + row);
    add_lines(x, 0, t->source.offset + index[0] * t->source.strides[0] + index[r->column_axis], 1);
    for (int i = 0; i < long_sums; i++)
        x->sums[i] = (float)(x->totals[i] + x->sums[i]);
    x->tile.inputs[0] = (tile_ref){x->sums, pitch_of(x->tile.size.columns)};
    tile_program_run(r, buffers, &x->tile);
}

static status plan_source(planner *p, interpolation_task *t, const step *s)
{
    const int rank = s->epilogue.rank;
    int64_t dims[MAX_RANK];
    window_source_dims(s, dims);
    TRY(offer_vectors(p));
    return plan_contiguous(p, &t->source, dims, rank, dtype_is_integer(t->source.type));
}

static status plan_interpolation(planner *p, const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    if (!window_resamples(w) || !w->is_transposed || w->spatial_rank == 0)
        return decline("the step does not resample backward");
    if (dtype_bits(w->source.type) > 32 || largest_integer_sum(s) > EXACT_IN_F32)
        return decline("f32 is too short for sums of %s", dtype_name(w->source.type));
    TRY(check_vector_types(e));

    interpolation_task t = {{.cpu.run_piece = interpolate},
                            w->source,
                            w->spatial_rank,
                            sum_length(s) > LONGEST_F32_SUM};
    for (int i = 0; i < w->spatial_rank; i++)
        t.axes[i] = resampled(w->spatial[i].extent, e->dims[1 + i], w->op == WINDOW_LINEAR,
                              w->is_transposed);
    const int channel = e->rank - 1;
    t.tile = fit_tile(e->dims[channel - 1], e->dims[channel],
                      epilogue_output(e)->strides[channel] == 1 ? WIDEST_TILE : TRANSPOSED_COLUMNS);
    const tile_request request = {channel - 1, channel, NULL, cache_size_of(p)};
    TRY(tile_program_create(e, request, &t.base.programs[0]));
    count_vector_tiles(t.base.programs[0], t.tile, t.counts);
    t.base.cpu.piece_count = product(t.counts, e->rank);
    t.base.cost =
        (double)product(e->dims, e->rank) * ((1 << w->spatial_rank) + e->program.node_count);
    const status result = plan_source(p, &t, s);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_interpolation = {STEP_WINDOW, "vector_interpolation",
                                             plan_interpolation};
