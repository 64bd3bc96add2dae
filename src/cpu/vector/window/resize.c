/* Resampling forward. A piece is a stretch of several lines, which share their taps. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

#include <string.h>

#define FUNCTION static inline
typedef float real;
typedef int64_t coordinate;
#include "ir/interpolation.h"

enum { WIDEST_TILE = 256, TRANSPOSED_COLUMNS = 64, FEW_CHANNELS = 4, LINES = 8 };

typedef struct {
    vector_task base;
    view source;
    int spatial_rank;
    resampled_axis axes[MAX_SPATIAL_RANK];
    bool has_few_channels; /* then they are the tile's rows, and the positions its columns */
    bool only_stores;
    extent tile;
    int64_t counts[MAX_RANK];
} resize_task;

typedef struct {
    _Alignas(CACHE_LINE) float values[TILE_SIZE];
    resize_taps positions[TILE_SIZE];
} resize_piece;

static resize_taps taps_of(const resize_task *t, int i, int64_t output)
{
    const tap_range range = find_taps(t->axes[i], output);
    resize_taps taps = {.count = (int)(range.end - range.first)};
    for (int j = 0; j < taps.count; j++) {
        taps.offsets[j] = (range.first + j) * t->source.strides[1 + i];
        taps.weights[j] = tap_weight(t->axes[i], output, range.first + j);
    }
    return taps;
}

static resized_line find_lines(const resize_task *t, const bindings *buffers, const int64_t *index)
{
    const int channel = t->spatial_rank + 1;
    const int64_t *strides = t->source.strides;
    const int64_t start =
        t->source.offset + index[0] * strides[0] + index[channel] * strides[channel];
    resized_line line = {patch_of(&t->source, buffers, start, 0, strides[channel]), .weights = {1},
                         1};
    for (int i = 0; i < t->spatial_rank - 1; i++) {
        const resize_taps taps = taps_of(t, i, index[1 + i]);
        for (int n = line.count * taps.count - 1; n >= 0; n--) {
            line.offsets[n] = line.offsets[n / taps.count] + taps.offsets[n % taps.count];
            line.weights[n] = line.weights[n / taps.count] * taps.weights[n % taps.count];
        }
        line.count *= taps.count;
    }
    return line;
}

/* Vectors of so few channels would be almost empty. The source is f32. */
static void resize_channel(const resized_line *line, int channel, int count, float *out)
{
    for (int i = 0; i < line->count; i++) {
        const float *old =
            (float *)line->source.start + channel * line->source.across + line->offsets[i];
        for (int n = 0; n < count; n++) {
            const resize_taps *taps = &line->positions[n];
            float value = old[taps->offsets[0]];
            if (taps->count > 1)
                value = value * taps->weights[0] + old[taps->offsets[1]] * taps->weights[1];
            out[n] = line->count == 1 ? value : (i ? out[n] : 0) + line->weights[i] * value;
        }
    }
    memset(out + count, 0, (pitch_of(count) - count) * sizeof *out);
}

static void resize_tile(const resize_task *t, const bindings *buffers, vector_tile *tile,
                        resize_piece *x)
{
    const tile_program *r = t->base.programs[0];
    const int pitch = pitch_of(tile->size.columns);
    resized_line line = find_lines(t, buffers, tile->index);
    line.positions = x->positions;
    if (t->only_stores) {
        const patch output = tile_program_output(r, buffers, tile);
        r->kernels.resize(&line, tile->size, output.start, output.down);
        return;
    }
    for (int row = 0; row < tile->size.rows && t->has_few_channels; row++)
        resize_channel(&line, row, tile->size.columns, x->values + row * pitch);
    if (!t->has_few_channels)
        r->kernels.resize(&line, tile->size, x->values, pitch);
    tile->inputs[0] = (tile_ref){x->values, pitch};
    tile_program_run(r, buffers, tile);
}

/* The axis before the last spatial one counts the lines. With one spatial axis, they are images. */
static void resize(const void *self, const bindings *buffers, int64_t piece)
{
    const resize_task *t = self;
    const tile_program *r = t->base.programs[0];
    const int last = t->spatial_rank;
    PIECE_STATE(resize_piece, x);
    int64_t which[MAX_RANK];
    unravel(piece, t->counts, r->rank, which);
    vector_tile tile;
    place_tile(r, t->tile, which, &tile);
    for (int n = 0; n < (t->has_few_channels ? tile.size.columns : tile.size.rows); n++)
        x->positions[n] = taps_of(t, last - 1, tile.index[last] + n);
    const int64_t first = which[last - 1] * LINES, end = min64(first + LINES, r->dims[last - 1]);
    for (tile.index[last - 1] = first; tile.index[last - 1] < end; tile.index[last - 1]++)
        resize_tile(t, buffers, &tile, x);
}

static status plan_source(planner *p, resize_task *t, const step *s)
{
    const int rank = s->epilogue.rank;
    int64_t dims[MAX_RANK];
    window_source_dims(s, dims);
    TRY(offer_vectors(p));
    if (t->has_few_channels && t->source.type == dnnl_f32)
        return dnnl_success;
    return plan_contiguous(p, &t->source, dims, rank, t->has_few_channels);
}

static status plan_resize(planner *p, const step *given)
{
    COPY_STEP(s, given);
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    if (!window_resamples(w) || w->is_transposed || w->spatial_rank == 0)
        return decline("the step does not resample forward");
    if (dtype_bits(w->source.type) > 32)
        return decline("the source is %s", dtype_name(w->source.type));
    TRY(check_vector_types(e));

    resize_task t = {{.cpu.run_piece = resize}, w->source, w->spatial_rank};
    for (int i = 0; i < w->spatial_rank; i++)
        t.axes[i] = resampled(w->spatial[i].extent, e->dims[1 + i], w->op == WINDOW_LINEAR, false);
    const bool keeps_bits =
        w->op == WINDOW_NEAREST && w->source.type == dnnl_s32 && keeps_input_bits(s);
    if (keeps_bits)
        t.source.type = dnnl_f32;
    const int channel = e->rank - 1, last = channel - 1;
    t.has_few_channels = e->dims[channel] <= FEW_CHANNELS;
    const tile_request request = {t.has_few_channels ? channel : last,
                                  t.has_few_channels ? last : channel, NULL, cache_size_of(p),
                                  keeps_bits};
    TRY(tile_program_create(e, request, &t.base.programs[0]));
    const tile_program *r = t.base.programs[0];
    t.only_stores = !t.has_few_channels && !r->streams && only_stores_input(r);
    t.tile = fit_tile(e->dims[request.row_axis], e->dims[request.column_axis],
                      t.has_few_channels                          ? TILE_SIZE / FEW_CHANNELS
                      : epilogue_output(e)->strides[channel] == 1 ? WIDEST_TILE
                                                                  : TRANSPOSED_COLUMNS);
    if (t.only_stores)
        t.tile.rows = (int)min64(e->dims[last], MAX_TILE_ROWS);
    count_vector_tiles(r, t.tile, t.counts);
    t.counts[last - 1] = ceil_div(t.counts[last - 1], LINES);
    t.base.cpu.piece_count = product(t.counts, e->rank);
    t.base.cost =
        (double)product(e->dims, e->rank) * ((1 << w->spatial_rank) + e->program.node_count);
    const status result = plan_source(p, &t, s);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_resize = {STEP_WINDOW, "vector_resize", plan_resize};
