/* Resampling forward. A piece is a stretch of several lines, which share their taps. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

#include <string.h>

#define FUNCTION static inline
typedef float real;
typedef int64_t coordinate;
#include "ir/interpolation.h"

enum { WIDEST_TILE = 256, TRANSPOSED_COLUMNS = 64, FEW_CHANNELS = 4 };
enum { LEAST_LINES = 8, LONGEST_TABLE = 1024, MIXED_ELEMENTS = 2 * TILE_SIZE };

typedef struct {
    vector_task base;
    view source;
    int spatial_rank;
    resampled_axis axes[MAX_SPATIAL_RANK];
    bool has_few_channels; /* then they are the tile's rows, and the positions its columns */
    int interleaved;       /* or so many of them lie in a row, position by position; else 1 */
    bool only_stores;
    extent tile; /* of one line */
    int lines_per_tile, lines_per_piece;
    int64_t counts[MAX_RANK];
    int table_starts[MAX_SPATIAL_RANK]; /* -1 for an axis that is too long for it */
    resize_taps table[];
} resize_task;

typedef struct {
    _Alignas(CACHE_LINE) float values[LONG_TILE + MAX_LANES], mixed[MIXED_ELEMENTS + MAX_LANES];
    resize_taps positions[TILE_SIZE];
} resize_piece;

static resize_taps find_resize_taps(const resize_task *t, int i, int64_t output)
{
    const tap_range range = find_taps(t->axes[i], output);
    resize_taps taps = {.count = (int)(range.end - range.first)};
    for (int j = 0; j < taps.count; j++) {
        taps.offsets[j] = (range.first + j) * t->source.strides[1 + i];
        taps.weights[j] = tap_weight(t->axes[i], output, range.first + j);
    }
    return taps;
}

/* Of `count` outputs from `first` on. */
static const resize_taps *taps_of(const resize_task *t, int i, int64_t first, int count,
                                  resize_taps *room)
{
    if (t->table_starts[i] >= 0)
        return t->table + t->table_starts[i] + first;
    for (int n = 0; n < count; n++)
        room[n] = find_resize_taps(t, i, first + n);
    return room;
}

static resized_line find_lines(const resize_task *t, const bindings *buffers, const int64_t *index)
{
    const int channel = t->spatial_rank + 1;
    const int64_t *strides = t->source.strides;
    const int64_t start =
        t->source.offset + index[0] * strides[0] + index[channel] * strides[channel];
    resized_line line = {patch_of(&t->source, buffers, start, 0, 1), .weights = {1}, 1};
    for (int i = 0; i < t->spatial_rank - 1; i++) {
        resize_taps room;
        const resize_taps *taps = taps_of(t, i, index[1 + i], 1, &room);
        for (int n = line.count - 1; n >= 0; n--)
            for (int j = taps->count - 1; j >= 0; j--) {
                line.offsets[n * taps->count + j] = line.offsets[n] + taps->offsets[j];
                line.weights[n * taps->count + j] = line.weights[n] * taps->weights[j];
            }
        line.count *= taps->count;
    }
    return line;
}

/* Mixes the old lines into one, for as many of `count` positions as there is room, and returns
 * that number. Each has `width` elements. */
static int mix_lines(const resize_task *t, resized_line line, int count, int width, float *mixed)
{
    const resize_taps *positions = line.positions, start = {{positions->offsets[0]}, {1}, 1};
    int64_t length;
    for (;; count = (count + 1) / 2) {
        const resize_taps *last = positions + count - 1;
        length = last->offsets[last->count - 1] + width - start.offsets[0];
        if (length <= MIXED_ELEMENTS)
            break;
    }
    line.positions = &start;
    t->base.programs[0]->kernels.resize(&line, (extent){1, (int)length}, mixed, 0);
    return count;
}

/* Writes four floats for each position, `width` apart, so that later ones replace the surplus. */
static void mix_positions(const resize_taps *positions, int count, const float *mixed, float *out,
                          int width)
{
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    const int64_t start = positions->offsets[0];
    for (const resize_taps *taps = positions; taps < positions + count; taps++, out += width) {
        quad x = *(const quad *)(mixed + (taps->offsets[0] - start));
        if (taps->count > 1)
            x = x * taps->weights[0] +
                *(const quad *)(mixed + (taps->offsets[1] - start)) * taps->weights[1];
        *(quad *)out = x;
    }
}

static void resize_few_channels(const resize_task *t, const resized_line *line, extent size,
                                resize_piece *x)
{
    const int width = t->interleaved, positions = size.columns / width;
    for (int row = 0; row < size.rows; row++) {
        resized_line part = *line;
        part.source = patch_from(part.source, 0, row * t->source.strides[t->spatial_rank + 1]);
        float *out = x->values + row * pitch_of(size.columns);
        for (int first = 0, count; first < positions; first += count, part.positions += count) {
            count = mix_lines(t, part, positions - first, width, x->mixed);
            mix_positions(part.positions, count, x->mixed, out + first * width, width);
        }
    }
}

static void resize_tile(const resize_task *t, const bindings *buffers, vector_tile *tile, int lines,
                        const resize_taps *positions, resize_piece *x)
{
    const tile_program *r = t->base.programs[0];
    const extent size = tile->size;
    const int pitch = pitch_of(size.columns), axis = t->spatial_rank - 1;
    for (int i = 0; i < lines; i++, tile->index[axis]++) {
        resized_line line = find_lines(t, buffers, tile->index);
        line.positions = positions;
        if (t->only_stores) {
            const patch output = tile_program_output(r, buffers, tile);
            r->kernels.resize(&line, size, output.start, output.down);
        } else if (t->has_few_channels) {
            resize_few_channels(t, &line, size, x);
        } else {
            r->kernels.resize(&line, size, x->values + i * size.rows * pitch, pitch);
        }
    }
    if (t->only_stores)
        return;
    tile->index[axis] -= lines;
    tile->size.rows *= lines;
    tile->inputs[0] = (tile_ref){x->values, pitch};
    tile_program_run(r, buffers, tile);
    tile->size = size;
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
    const resize_taps *positions = taps_of(
        t, last - 1, tile.index[last] / t->interleaved,
        t->has_few_channels ? tile.size.columns / t->interleaved : tile.size.rows, x->positions);
    const int64_t first = which[last - 1] * t->lines_per_piece;
    const int64_t end = min64(first + t->lines_per_piece, r->dims[last - 1]);
    for (int64_t line = first; line < end; line += t->lines_per_tile) {
        tile.index[last - 1] = line;
        resize_tile(t, buffers, &tile, (int)min64(t->lines_per_tile, end - line), positions, x);
    }
}

/* A line of few channels is read from end to end, so it must have no wide gaps. */
static status plan_source(planner *p, resize_task *t, const step *s)
{
    const int rank = s->epilogue.rank;
    int64_t dims[MAX_RANK];
    window_source_dims(s, dims);
    TRY(offer_vectors(p));
    if (!t->has_few_channels)
        return plan_contiguous(p, &t->source, dims, rank, false);
    const int64_t *strides = t->source.strides + rank - 2;
    if (kernels_convert(t->source.type) && strides[0] >= 0 && strides[0] <= MAX_LANES &&
        (t->interleaved == 1 || strides[1] == 1))
        return dnnl_success;
    drop_repeats(&t->source, dims, rank);
    return plan_copy_as(p, dnnl_f32, &t->source, dims, rank);
}

/* Makes one axis of the positions and their few channels, if all memory has them so. */
static int interleave_channels(epilogue *e, const view *source)
{
    const int channel = e->rank - 1, channels = (int)e->dims[channel];
    if (source->strides[channel] != 1 || !epilogue_can_merge(e, channel - 1))
        return 1;
    epilogue_merge(e, channel - 1);
    epilogue_insert_axis(e, channel);
    return channels;
}

static void cut_pieces(resize_task *t, const epilogue *e)
{
    const tile_program *r = t->base.programs[0];
    const int64_t rows = e->dims[r->row_axis], columns = e->dims[r->column_axis];
    t->tile = fit_tile(rows, columns / t->interleaved,
                       t->has_few_channels                                ? TILE_SIZE / FEW_CHANNELS
                       : epilogue_output(e)->strides[r->column_axis] == 1 ? WIDEST_TILE
                                                                          : TRANSPOSED_COLUMNS);
    t->tile.columns *= t->interleaved;
    if (t->only_stores)
        t->tile.rows = (int)min64(rows, MAX_TILE_ROWS);
    t->lines_per_tile = t->has_few_channels ? 1 : count_joined_lines(r, e, t->tile);
    t->lines_per_piece = (int)round_up(LEAST_LINES, t->lines_per_tile);
    count_vector_tiles(r, t->tile, t->counts);
    t->counts[t->spatial_rank - 1] = ceil_div(t->counts[t->spatial_rank - 1], t->lines_per_piece);
    t->base.cpu.piece_count = product(t->counts, e->rank);
}

/* Returns the length of the table. */
static int tabulate_taps(resize_task *t, const int64_t *positions)
{
    int length = 0;
    for (int i = 0; i < t->spatial_rank; i++) {
        t->table_starts[i] = length + positions[i] <= LONGEST_TABLE ? length : -1;
        for (int n = 0; t->table_starts[i] >= 0 && n < positions[i]; n++)
            t->table[length++] = find_resize_taps(t, i, n);
    }
    return length;
}

static status plan_resize(planner *p, const step *given)
{
    COPY_STEP(s, given);
    const window_step *w = &s->window;
    epilogue *e = &s->epilogue;
    if (!window_resamples(w) || w->is_transposed || w->spatial_rank == 0)
        return decline("the step does not resample forward");
    if (dtype_bits(w->source.type) > 32)
        return decline("the source is %s", dtype_name(w->source.type));
    TRY(check_vector_types(e));

    NEW_ARRAY(char, room, sizeof(resize_task) + sizeof(resize_taps[LONGEST_TABLE]));
    resize_task *t = (resize_task *)room;
    *t = (resize_task){{.cpu.run_piece = resize}, w->source, w->spatial_rank};
    for (int i = 0; i < w->spatial_rank; i++)
        t->axes[i] = resampled(w->spatial[i].extent, e->dims[1 + i], w->op == WINDOW_LINEAR, false);
    const bool keeps_bits =
        w->op == WINDOW_NEAREST && w->source.type == dnnl_s32 && keeps_input_bits(s);
    if (keeps_bits)
        t->source.type = dnnl_f32;
    const int channel = e->rank - 1, last = channel - 1;
    t->has_few_channels = e->dims[channel] <= FEW_CHANNELS;
    t->interleaved = t->has_few_channels ? interleave_channels(e, &t->source) : 1;
    const tile_request request = {t->has_few_channels ? channel : last,
                                  t->has_few_channels ? last : channel, NULL, cache_size_of(p),
                                  keeps_bits};
    TRY(tile_program_create(e, request, &t->base.programs[0]));
    const tile_program *r = t->base.programs[0];
    t->only_stores = !t->has_few_channels && !r->streams && only_stores_input(r);
    cut_pieces(t, e);
    t->base.cost =
        (double)product(e->dims, e->rank) * ((1 << w->spatial_rank) + e->program.node_count);
    const status result = plan_source(p, t, given);
    const int length = tabulate_taps(t, given->epilogue.dims + 1);
    return add_vector_task(p, &t->base, sizeof *t + length * sizeof *t->table, result);
}

const implementation vector_resize = {STEP_WINDOW, "vector_resize", plan_resize};
