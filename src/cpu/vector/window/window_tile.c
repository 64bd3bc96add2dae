/* One tile of a window step. The kernel takes each run of its positions that have the same taps. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/window/window.h"

#include <math.h>
#include <string.h>

/* Moves the windows to their first tap along axis `i`, and returns how many outputs are alike. */
static int64_t seek_first_tap(const window_task *job, int i, int64_t output, window_rows *rows,
                              int64_t offsets[2])
{
    const window_step *w = &job->window;
    const sliding_axis *a = &w->spatial[i];
    const tap_step next = job->steps[i];
    const reach r = find_reach(w, i, next, output);
    const int64_t source = w->source.strides[1 + i], weights = w->weights.strides[1 + i];
    const int64_t later_taps = count_taps(a + 1, w->spatial_rank - 1 - i);
    const bool follows_source = w->op == WINDOW_ARGMAX_SUM;
    rows->taps[MAX_SPATIAL_RANK - w->spatial_rank + i] =
        (tap_run){r.count, next.position * source,
                  (follows_source ? next.position : next.tap) * weights, next.tap * later_taps};
    if (r.count) {
        offsets[0] += r.position * source;
        offsets[1] += (follows_source ? r.position : r.first_tap) * weights;
        rows->first_number += r.first_tap * later_taps;
    }
    return r.repeats;
}

/* Lists the taps to prefetch for the next line. With a stride above one, its last two taps are new.
 */
static void list_fresh_taps(const window_step *w, window_rows *rows)
{
    const int line = w->spatial_rank - 2;
    rows->fresh[0] = line < 0 || w->is_transposed
                         ? WINDOWS_AHEAD * rows->source.down
                         : w->spatial[line].stride * w->source.strides[1 + line];
    rows->fresh_count = 1;
    for (int i = w->spatial_rank - 1; i >= 0 && !w->is_transposed; i--) {
        const tap_run *taps = &rows->taps[MAX_SPATIAL_RANK - w->spatial_rank + i];
        const int count = rows->fresh_count;
        for (int j = 0; j < count; j++)
            rows->fresh[j] += (taps->count - 1) * taps->source;
        for (int j = 0; j < count && count < MAX_FRESH_TAPS && w->spatial[i].stride > 1; j++)
            rows->fresh[rows->fresh_count++] = rows->fresh[j] - taps->source;
    }
}

/* Where a tile's two inputs go. The second holds argmax, or a splat of tap counts. */
typedef struct {
    float *reduced, *second;
    int64_t pitch;
} window_results;

static void locate_row(const window_task *job, const vector_tile *t, int64_t row, int64_t *index)
{
    const tile_program *r = job->base.programs[0];
    memcpy(index, t->index, r->rank * sizeof *index);
    index[r->row_axis] += row % job->tile.rows;
    index[r->row_axis - 1] += row / job->tile.rows % job->lines;
    index[0] += row / job->tile.rows / job->lines;
}

static bool has_tap(const window_task *job, const vector_tile *t, int64_t row, const int64_t *tap)
{
    int64_t index[MAX_RANK], source[MAX_SPATIAL_RANK];
    locate_row(job, t, row, index);
    return locate_tap(job->window.spatial, job->window.spatial_rank, index + 1, tap, source);
}

/* The kernel skips the padding, but zero times a weight that is not finite must give NaN. If the
 * row with the most taps has finite sums, the weights of those taps need no check. */
static void multiply_padding(const window_task *job, const bindings *buffers, const vector_tile *t,
                             window_results out, int64_t fullest_row, int64_t most_taps)
{
    const window_step *w = &job->window;
    const bool is_finite = has_finite_sum(out.reduced + fullest_row * out.pitch, t->size.columns);
    if (is_finite && most_taps == job->taps)
        return;
    const int rank = w->spatial_rank;
    int64_t tap[MAX_SPATIAL_RANK + 2] = {0}, dims[MAX_SPATIAL_RANK + 1] = {1};
    tap[rank + 1] = t->index[rank + 1];
    for (int i = 0; i < rank; i++)
        dims[1 + i] = w->spatial[i].taps;
    for (; tap[0] == 0; advance_index(tap, dims, rank + 1, 1)) {
        if (is_finite && has_tap(job, t, fullest_row, tap + 1))
            continue;
        const float *weights = (float *)address_of(buffers, w->weights.slot) +
                               t->index[0] * w->weights.strides[0] +
                               view_offset_at(&w->weights, tap, rank + 2);
        if (has_finite_sum(weights, t->size.columns))
            continue;
        for (int row = 0; row < t->size.rows; row++)
            if (!has_tap(job, t, row, tap + 1))
                for (int i = 0; i < t->size.columns; i++)
                    out.reduced[row * out.pitch + i] += 0 * weights[i];
    }
}

/* One tile on its way through the kernel. */
typedef struct {
    const window_task *job;
    const bindings *buffers;
    const vector_tile *tile;
    window_results out;
    int64_t lengths[MAX_SPATIAL_RANK], images;
    int64_t fullest_row, most_taps, fewest_taps;
} window_tile;

/* Outputs of a tile that have the same taps. */
typedef struct {
    window_rows first;
    int64_t offsets[2], row; /* in the source, the weights and the tile */
    int64_t lines, positions;
} window_box;

/* From one output of a box to the next. */
typedef struct {
    int64_t count, source, weights, row;
} box_side;

static box_side side_of_box(const window_tile *t, int axis, int64_t count, int64_t rows_apart)
{
    const window_step *w = &t->job->window;
    if (axis < 0)
        return (box_side){1};
    const int64_t stride = w->spatial[axis].stride;
    return (box_side){count, (w->is_transposed ? 1 : stride) * w->source.strides[1 + axis],
                      w->op == WINDOW_ARGMAX_SUM ? w->weights.strides[1 + axis] : 0,
                      (w->is_transposed ? stride : 1) * rows_apart};
}

static void reduce_box(window_tile *t, window_box *b)
{
    const window_step *w = &t->job->window;
    const window_results out = t->out;
    const int last = w->spatial_rank - 1;
    const box_side sides[] = {
        side_of_box(t, last, b->positions, 1),
        side_of_box(t, last - 1, b->lines, t->lengths[last]),
        {t->images, w->source.strides[0], w->weights.strides[0], t->tile->size.rows / t->images}};
    /* The ends of the lines are taken together, down the tile, and so are the images' corners. */
    int first = b->positions == 1 && b->lines > 1;
    first = t->images > sides[first].count ? 2 : first;
    const box_side along = sides[first], across = sides[first == 0],
                   beyond = sides[first == 2 ? 1 : 2];
    window_rows *run = &b->first;
    const int64_t taps = run->taps[0].count * run->taps[1].count * run->taps[2].count;
    t->fullest_row = taps > t->most_taps ? b->row : t->fullest_row;
    t->most_taps = max64(t->most_taps, taps);
    t->fewest_taps = min64(t->fewest_taps, taps);
    run->first_number = taps ? run->first_number : 0;
    run->source.down = along.source;
    list_fresh_taps(w, run);
    const extent size = t->job->has_one_channel ? (extent){1, (int)along.count}
                                                : (extent){(int)along.count, t->tile->size.columns};
    const patch source = patch_of(&w->source, t->buffers, b->offsets[0], along.source, 1);
    const int source_size = size_of(source.type);
    run->source = source;
    if (w->weights.type)
        run->weights = patch_of(&w->weights, t->buffers, b->offsets[1], along.weights, 1);
    float *const weights = run->weights.start;
    for (int64_t k = 0; k < beyond.count; k++)
        for (int64_t i = 0; i < across.count; i++) {
            const int64_t row = b->row + i * across.row + k * beyond.row;
            run->source.start =
                (char *)source.start + (i * across.source + k * beyond.source) * source_size;
            if (weights)
                run->weights.start = weights + i * across.weights + k * beyond.weights;
            if (out.second && w->op == WINDOW_MAX)
                run->argmax = out.second + row * out.pitch;
            else if (out.second)
                for (int64_t j = 0; j < along.count; j++)
                    out.second[row + j * along.row] = (float)taps;
            t->job->base.programs[0]->kernels.reduce_windows(
                run, size, out.reduced + row * out.pitch, along.row * out.pitch);
        }
}

/* Cuts a box along `axis` and those after it. */
static void cut_box(window_tile *t, int axis, const window_box *whole)
{
    const window_step *w = &t->job->window;
    const int last = w->spatial_rank - 1;
    const int64_t length = t->lengths[axis];
    const int64_t spacing = w->is_transposed ? w->spatial[axis].stride : 1;
    for (int64_t phase = 0; phase < min64(spacing, length); phase++)
        for (int64_t at = phase, count; at < length; at += count * spacing) {
            window_box b = *whole;
            count =
                seek_first_tap(t->job, axis, t->tile->index[1 + axis] + at, &b.first, b.offsets);
            count = min64(count, spacing > 1 ? ceil_div(length - at, spacing) : length - at);
            b.row += at * (axis < last ? t->lengths[last] : 1);
            *(axis < last ? &b.lines : &b.positions) = count;
            if (axis < last)
                cut_box(t, axis + 1, &b);
            else
                reduce_box(t, &b);
        }
}

static void reduce_tile(const window_task *job, const bindings *buffers, const vector_tile *t,
                        window_results out)
{
    const window_step *w = &job->window;
    const int last = w->spatial_rank - 1, channel = last + 2;
    window_tile state = {job, buffers, t, out, {1, 1, 1}, .fewest_taps = job->taps};
    state.images = ceil_div(t->size.rows, (int64_t)job->tile.rows * job->lines);
    state.lengths[last] =
        job->has_one_channel ? t->size.columns : min64(t->size.rows, job->tile.rows);
    if (job->lines > 1)
        state.lengths[last - 1] = t->size.rows / job->tile.rows / state.images;
    float zero_points[WINDOW_COLUMNS];
    if (w->zero_point.value.type)
        load_zero_points(&job->base.programs[0]->kernels, &w->zero_point, buffers,
                         t->index[channel], t->size.columns, zero_points);
    const window_box all = {
        {w->op, .taps = {{1}, {1}, {1}},
         .zero_points = w->zero_point.value.type ? zero_points : NULL, job->compares_integers,
         job->only_stores},
        {w->source.offset + t->index[0] * w->source.strides[0] + t->index[channel],
         w->weights.offset + t->index[0] * w->weights.strides[0] + t->index[channel]},
        .lines = 1};
    cut_box(&state, 0, &all);
    if (w->op == WINDOW_WEIGHTED_SUM && !w->is_transposed && state.fewest_taps < job->taps)
        multiply_padding(job, buffers, t, out, state.fullest_row, state.most_taps);
}

typedef struct {
    _Alignas(CACHE_LINE) float reduced[LONG_TILE + MAX_LANES], second[LONG_TILE],
        shrinks[LONG_TILE + MAX_LANES];
} window_inputs;

static bool has_finite_total(const kernel_set *k, const float *values, extent size)
{
    const int pitch = pitch_of(size.columns);
    double totals[MAX_LANES] = {0};
    const tile_ref all = {values, pitch};
    if (size.columns < MAX_LANES)
        k->reduce_columns(IR_add, &all, size, totals);
    else
        k->reduce_rows(IR_add, &all, pitch == size.columns ? (extent){1, size.rows * pitch} : size,
                       totals, true);
    for (int i = 1; i < MAX_LANES; i++)
        totals[0] += totals[i];
    return isfinite(totals[0]);
}

/* Takes again each sum that is not finite, and returns input 2. */
static tile_ref shrink_sums(const window_task *job, const bindings *buffers, const vector_tile *t,
                            window_inputs *in)
{
    const tile_program *r = job->base.programs[0];
    const int pitch = pitch_of(t->size.columns);
    const bool is_finite = has_finite_total(&r->kernels, in->reduced, t->size);
    for (int i = 0; i < (is_finite ? 1 : t->size.rows * pitch); i++)
        in->shrinks[i] = 1;
    if (is_finite)
        return splat_of(in->shrinks);

    for (int i = 0; i < t->size.rows * pitch; i++) {
        if (i % pitch >= t->size.columns || isfinite(in->reduced[i]))
            continue;
        int64_t index[MAX_RANK];
        locate_row(job, t, i / pitch, index);
        index[r->column_axis] += i % pitch;
        in->reduced[i] = (float)(plain_window_sum(&job->window, buffers, index) * WINDOW_SHRINK);
        in->shrinks[i] = WINDOW_SHRINK;
    }
    return (tile_ref){in->shrinks, pitch};
}

void window_piece(const void *self, const bindings *buffers, int64_t piece)
{
    const window_task *job = self;
    const tile_program *r = job->base.programs[0];
    int64_t which[MAX_RANK];
    unravel(piece, job->counts, r->rank, which);
    vector_tile t;
    place_tile(r, job->tile, which, &t);
    const int line = r->row_axis - 1;
    if (job->lines > 1) {
        t.index[line] *= job->lines;
        t.size.rows *= (int)min64(job->lines, r->dims[line] - t.index[line]);
    }
    if (job->images > 1) {
        t.index[0] *= job->images;
        t.size.rows *= (int)min64(job->images, r->dims[0] - t.index[0]);
    }

    if (job->only_stores) {
        const patch output = tile_program_output(r, buffers, &t);
        reduce_tile(job, buffers, &t, (window_results){output.start, NULL, output.down});
        return;
    }
    PIECE_STATE(window_inputs, inputs);
    float *const reduced = inputs->reduced, *const second = inputs->second;
    const int pitch = pitch_of(t.size.columns);
    reduce_tile(job, buffers, &t,
                (window_results){reduced, job->has_second_input ? second : NULL,
                                 job->has_one_channel ? 1 : pitch});
    if (job->converts_maxima)
        r->kernels.load(&(patch){reduced, dnnl_s32, pitch, 1}, t.size, reduced, pitch);
    if (job->may_shrink)
        t.inputs[2] = shrink_sums(job, buffers, &t, inputs);
    if (job->may_shrink && !t.inputs[2].is_splat)
        r = job->base.programs[1];
    t.inputs[0] = (tile_ref){reduced, pitch};
    t.inputs[1] = job->window.op == WINDOW_MAX ? (tile_ref){second, pitch} : splat_of_rows(second);
    tile_program_run(r, buffers, &t);
}
