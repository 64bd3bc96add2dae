/* One tile of lines of windows. It lists their taps for the generated kernel. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/window/window_lines.h"

#include <math.h>
#include <string.h>

typedef struct {
    _Alignas(CACHE_LINE) float inputs[2][LONG_TILE], zero_points[LONG_TILE];
    window_args args;
    window_line lines[MOST_LINES], band[MOST_LINES];
    line_tap taps[MOST_LINE_TAPS];
} lines_piece;

/* Lists the taps of the line at `index`, those inside the source first. */
static window_line list_taps(const lines_task *t, const int64_t *index, line_tap *taps)
{
    const window_step *w = &t->window;
    const int source_size = size_of(w->source.type), weights_size = size_of(w->weights.type);
    const int axes = w->spatial_rank - 1;
    line_tap *inside = taps, *outside = taps + t->line_taps;
    int64_t tap[MAX_SPATIAL_RANK] = {0};
    for (int64_t number = 0; number < t->line_taps; number++) {
        line_tap next = {.number = (float)(number * w->spatial[axes].taps)};
        bool is_inside = true;
        for (int i = 0; i < axes; i++) {
            const sliding_axis *a = &w->spatial[i];
            int64_t position = index[1 + i] * a->stride + tap[i] * a->dilation - a->padding;
            if (w->is_transposed) {
                const int64_t back = index[1 + i] + a->padding - tap[i] * a->dilation;
                position = a->stride == 1 ? back : back % a->stride ? -1 : back / a->stride;
            }
            is_inside &= position >= 0 && position < a->extent;
            next.source += is_inside ? position * w->source.strides[1 + i] * source_size : 0;
            next.weights += (w->op == WINDOW_ARGMAX_SUM && is_inside ? position : tap[i]) *
                            w->weights.strides[1 + i] * weights_size;
        }
        *(is_inside ? inside++ : --outside) = next;
        for (int i = axes - 1; i >= 0 && ++tap[i] == w->spatial[i].taps; i--)
            tap[i] = 0;
    }
    const float count = (float)(inside - taps);
    return (window_line){
        .first = taps, inside, taps + t->line_taps, count, count > 0, count > 0 ? taps->number : 0};
}

static const char *start_of(const view *v, const bindings *buffers, const int64_t *index,
                            int channel)
{
    const int64_t offset = v->offset + index[0] * v->strides[0] + index[channel];
    return v->type ? patch_of(v, buffers, offset, 0, 0).start : (const char *)buffers;
}

static void list_lines(const lines_task *t, const bindings *buffers, const vector_tile *tile,
                       int count, lines_piece *x)
{
    const tile_program *r = t->base.programs[0];
    const window_step *w = &t->window;
    const int64_t block = x->args.first_block;
    int64_t index[MAX_RANK];
    memcpy(index, tile->index, sizeof index);
    const char *source = NULL, *weights = NULL;
    int64_t image = -1;
    for (int i = 0; i < count; i++) {
        if (index[0] != image) {
            image = index[0];
            source = start_of(&w->source, buffers, index, r->column_axis);
            weights = start_of(&w->weights, buffers, index, r->column_axis);
        }
        window_line *line = &x->lines[i];
        *line = i < t->image_lines ? list_taps(t, index, x->taps + i * t->line_taps)
                                   : line[-t->image_lines];
        line->source = source + block * block_advance(&t->form) * t->form.source_step;
        line->weights = weights + block * weights_advance(&t->form);
        advance_index(index, r->dims, r->row_axis, 1);
    }
}

/* The rare tile in which a sum is not finite: see WINDOW_SHRINK. */
static void sum_plainly(const lines_task *t, const bindings *buffers, const vector_tile *whole)
{
    const tile_program *r = t->base.programs[1];
    const window_step *w = &t->window;
    _Alignas(CACHE_LINE) float sums[MAX_LANES] = {0}, shrinks[MAX_LANES] = {0};
    float count;
    vector_tile part = *whole;
    part.inputs[0] = (tile_ref){sums};
    part.inputs[1] = splat_of(&count);
    part.inputs[2] = (tile_ref){shrinks};
    int64_t *const column = &part.index[r->column_axis];
    for (int row = 0; row < whole->size.rows; row++) {
        count = (float)plain_window_count(w, part.index);
        for (int first = 0; first < whole->size.columns; first += MAX_LANES) {
            part.size = (extent){1, (int)min64(MAX_LANES, whole->size.columns - first)};
            for (int i = part.size.columns - 1; i >= 0; i--) {
                *column = whole->index[r->column_axis] + first + i;
                const double sum = plain_window_sum(w, buffers, part.index);
                shrinks[i] = isfinite((float)sum) ? 1 : WINDOW_SHRINK;
                sums[i] = (float)(sum * shrinks[i]);
            }
            tile_program_run(r, buffers, &part);
        }
        advance_index(part.index, r->dims, r->column_axis, 1);
    }
}

/* Returns the number of its lines. */
static int place_lines(const lines_task *t, int64_t piece, vector_tile *tile)
{
    const tile_program *r = t->base.programs[0];
    int64_t which[COUNT(t->counts)];
    unravel(piece, t->counts, COUNT(which), which);
    const int64_t line = which[1] * t->lines, lines = min64(t->lines, t->joined - line);
    unravel(which[0] * t->joined + line, r->dims, r->row_axis, tile->index);
    const int64_t row = tile->index[r->row_axis] = which[2] * t->tile.rows;
    const int64_t column = tile->index[r->column_axis] = which[3] * t->tile.columns;
    tile->size = (extent){(int)(lines * min64(t->tile.rows, t->form.length - row)),
                          (int)min64(t->tile.columns, r->dims[r->column_axis] - column)};
    return (int)lines;
}

static void run_kernel(const lines_task *t, window_args *p)
{
    p->row = 0;
    ((void (*)(window_args *))t->base.code[0]->functions[0])(p);
}

/* A weight gradient's windows each cover most of an image. So that they share what is in the cache,
 * they go through it in bands. */
static void add_bands(const lines_task *t, lines_piece *x, extent size)
{
    size.columns = pitch_of(size.columns); /* so that no vector is converted twice */
    const int pitch = size.columns, count = (int)(x->args.end_of_lines - x->lines);
    const kernel_set *k = &t->base.programs[0]->kernels;
    const tile_ref sums = {x->inputs[0], pitch}, more = {x->inputs[1], pitch};
    x->args.lines = x->band;
    x->args.end_of_lines = x->band + count;
    for (int64_t first = 0; first < t->line_taps; first += t->band) {
        for (int i = 0; i < count; i++) {
            window_line *part = &x->band[i];
            *part = x->lines[i];
            const int64_t inside = part->outside - part->first,
                          end = min64(first + t->band, t->line_taps);
            part->end = part->first + end;
            part->outside = part->first + min64(max64(inside, first), end);
            part->first += first;
        }
        x->args.pointers[0] = pointer_to(x->inputs[first > 0], pitch);
        run_kernel(t, &x->args);
        if (t->adds_integers)
            k->store(&(patch){x->inputs[first > 0], dnnl_s32, pitch, 1}, size,
                     first ? &more : &sums);
        if (first)
            k->apply(t->adds_integers ? (ir_op)IR_add_saturating : IR_add,
                     &(application){{&sums, &more, &more}}, size, x->inputs[0], pitch);
    }
    if (t->adds_integers && !t->keeps_bits)
        k->load(&(patch){x->inputs[0], dnnl_s32, pitch, 1}, size, x->inputs[0], pitch);
}

void run_lines(const void *self, const bindings *buffers, int64_t piece)
{
    static const float one = 1;
    const lines_task *t = self;
    const tile_program *r = t->base.programs[0];
    PIECE_STATE(lines_piece, x);
    vector_tile tile;
    const int lines = place_lines(t, piece, &tile), pitch = pitch_of(tile.size.columns);
    window_args *p = &x->args;
    p->lines = x->lines;
    p->end_of_lines = x->lines + lines;
    p->first_block = tile.index[r->row_axis] / t->form.block;
    p->end_block = p->first_block + ceil_div(tile.size.rows / lines, t->form.block);
    p->columns = tile.size.columns;
    p->ahead = t->ahead + tile.index[r->column_axis] * size_of(t->window.source.type) *
                              (block_span(&t->form) - 1);
    p->zero_points = x->zero_points;
    if (t->form.has_zero_point)
        load_zero_points(&r->kernels, &t->window.zero_point, buffers, tile.index[r->column_axis],
                         tile.size.columns, x->zero_points);
    for (int i = 0; i < MAX_LANES; i++)
        p->checksum[i] = 0;
    list_lines(t, buffers, &tile, lines, x);
    for (int i = 0; i < COUNT(x->inputs); i++) {
        tile.inputs[i] = (tile_ref){x->inputs[i], pitch};
        p->pointers[i] = pointer_to(x->inputs[i], pitch);
    }
    tile.inputs[2] = splat_of(&one);
    if (r->ends_in_kernel)
        tile_program_prepare(r, buffers, &tile, p->pointers);
    if (t->band)
        add_bands(t, x, tile.size);
    else
        run_kernel(t, p);
    if (t->form.has_checksum && !has_finite_sum(p->checksum, MAX_LANES))
        sum_plainly(t, buffers, &tile);
    else if (!r->ends_in_kernel)
        tile_program_run(r, buffers, &tile);
}
