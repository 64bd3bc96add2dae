/* Pooling and depthwise convolution by a generated kernel, with the epilogue in it if that fits. A
 * tile has whole lines, which may go on into the next images, or else some blocks of one line. */
#include "core/integers.h"
#include "cpu/jit/window_code.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/window/window.h"

#include <math.h>

enum { MOST_LINES = 512, MOST_LINE_TAPS = 4096, SHORTEST_LINE = 3, BAND_TAPS = 128 };

typedef struct {
    vector_task base;
    window_step window;
    window_form form;
    int64_t line_taps; /* along all axes but the last */
    int64_t band;      /* unless 0, so many of those are taken at a time */
    int64_t ahead;
    extent tile;         /* of one line */
    int lines;           /* in a tile */
    int64_t joined;      /* the lines that follow one another in all of the epilogue's views */
    int64_t counts[4];   /* [runs of joined lines, tiles of those, along a line, along channels] */
    int64_t image_lines; /* in one image */
} lines_task;

typedef struct {
    _Alignas(CACHE_LINE) float inputs[2][LONG_TILE];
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
    for (int axis = 0; axis < r->rank; axis++)
        index[axis] = tile->index[axis];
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
        for (int axis = r->row_axis - 1; ++index[axis] == r->dims[axis] && axis > 0; axis--)
            index[axis] = 0;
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
    const int pitch = pitch_of(size.columns), count = (int)(x->args.end_of_lines - x->lines);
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
        if (first)
            t->base.programs[0]->kernels.apply(IR_add, &(application){{&sums, &more, &more}}, size,
                                               x->inputs[0], pitch);
    }
}

static void run_lines(const void *self, const bindings *buffers, int64_t piece)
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
    p->zero_point = (float)read_zero_point(&t->window.zero_point, buffers);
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

static void build_body(lines_task *t, loop_body *b)
{
    tile_program *r = t->base.programs[0];
    *b = (loop_body){r->kernels.lanes};
    const uop inputs[IR_MAX_INPUTS] = {body_accumulator(b, 0), body_accumulator(b, 1),
                                       body_constant(b, 1)};
    if (r->ends_in_kernel)
        build_loop_body(r, 1, inputs, b);
    for (int i = 0; i <= t->form.has_second_input && !r->ends_in_kernel; i++) {
        const int pointer = body_add_pointer(b, (pointer_facts){ALONG_BOTH, .has_room = true});
        body_store(b, (body_memory){pointer, dnnl_f32}, inputs[i]);
    }
}

/* Takes the longest block that fits, evened out over the line. */
static status create_code(lines_task *t, const epilogue *e, tile_request request)
{
    enum { SHORTEST_BLOCK = 3 };
    window_form *f = &t->form;
    TRY(tile_program_create(e, request, &t->base.programs[0]));
    f->tail = (int)(e->dims[e->rank - 1] % t->base.programs[0]->kernels.lanes);
    NEW(loop_body, body);
    build_body(t, body);
    const int unit = f->is_transposed ? (int)f->axis.stride : 1;
    status result = decline("the stride is too long");
    for (int most = LONGEST_BLOCK / unit * unit;
         result == dnnl_unimplemented && most >= max64(SHORTEST_BLOCK, unit);
         most = f->block - unit) {
        f->block = (int)round_up(ceil_div(f->length, ceil_div(f->length, most)), unit);
        result = generate_window(f, body, t->base.code);
    }
    TRY(result);
    request.form = AS_CALLS;
    return f->has_checksum ? tile_program_create(e, request, &t->base.programs[1]) : dnnl_success;
}

/* Whether a second run of the epilogue might read what the first has stored. */
static bool may_work_in_place(const epilogue *e)
{
    const view *output = epilogue_output(e);
    for (const ir_node *n = e->program.nodes; n < e->program.nodes + e->program.node_count; n++)
        if (n->op == IR_LOAD &&
            e->views[n->index].strides[e->rank - 2] == output->strides[e->rank - 2])
            return true;
    return false;
}

static status describe_form(lines_task *t, const step *s, size_t cache_size)
{
    const epilogue *e = &s->epilogue;
    enum { NEAR_SHARE = 32 };
    const window_step *w = &t->window;
    const int last = w->spatial_rank, size = size_of(w->source.type);
    window_form *f = &t->form;
    *f = (window_form){w->spatial[last - 1],
                       e->dims[last],
                       w->source.strides[last] * size,
                       w->weights.strides[last] * size_of(w->weights.type),
                       .op = w->op,
                       w->source.type,
                       w->weights.type,
                       .is_transposed = w->is_transposed,
                       ir_has(&e->program, IR_INPUT, 1),
                       w->zero_point.value.type != 0,
                       w->op == WINDOW_WEIGHTED_SUM && !w->is_transposed &&
                           t->form.multiplies_padding,
                       ir_has(&e->program, IR_INPUT, 2)};
    const double span = LONGEST_BLOCK * (double)f->axis.stride + fabs((double)f->axis.padding) +
                        (double)f->axis.taps * (double)f->axis.dilation;
    if (span * (double)max64(imaxabs(f->source_step), imaxabs(f->weights_step)) > INT32_MAX / 2)
        return decline("the taps lie far apart");
    int64_t dims[MAX_RANK];
    window_source_dims(s, dims);
    f->prefetches = (double)product(dims, e->rank) * size > (double)cache_size / NEAR_SHARE &&
                    f->axis.extent < INT32_MAX / 8;
    t->ahead = last > 1 ? w->source.strides[last - 1] * size *
                              (w->is_transposed ? 1 : max64(w->spatial[last - 2].stride, t->band))
                        : LONGEST_BLOCK * f->axis.stride * f->source_step;
    return dnnl_success;
}

static void cut_pieces(lines_task *t, const epilogue *e)
{
    enum {
        FEW_IMAGES = 4,
        FEWEST_PIECES = 16,
        WIDEST_TILE = 512,
        STORED_COLUMNS = 64,
        LARGEST_TILE = 1 << 16
    };
    const tile_program *r = t->base.programs[0];
    const int64_t length = t->form.length, channels = e->dims[r->column_axis];
    const int widest = r->ends_in_kernel                                  ? WIDEST_TILE
                       : t->band && e->dims[0] >= FEW_IMAGES              ? WIDEST_TILE / 2
                       : epilogue_output(e)->strides[r->column_axis] == 1 ? STORED_COLUMNS
                                                                          : MAX_LANES;
    t->tile.columns = fit_tile(1, channels, widest).columns;
    t->counts[3] = ceil_div(channels, t->tile.columns);
    const int64_t all_lines = product(e->dims, r->row_axis);
    int64_t rows =
        r->ends_in_kernel ? LARGEST_TILE / t->tile.columns : most_tile_rows(r, t->tile.columns);
    rows = min64(rows, max64(all_lines * length * t->counts[3] / FEWEST_PIECES, 4 * LONGEST_BLOCK));
    t->tile.rows = (int)(length <= rows ? length : rows - rows % t->form.block);
    t->counts[2] = ceil_div(length, t->tile.rows);

    t->joined = 1;
    for (int axis = r->row_axis - 1; axis >= 0 && length > 1 && epilogue_can_merge(e, axis) &&
                                     (axis == r->row_axis - 1 || e->dims[axis + 1] > 1);
         axis--)
        t->joined *= e->dims[axis];
    t->image_lines = all_lines / e->dims[0];
    int64_t lines = min64(max64(rows / length, 1), MOST_LINES);
    if (min64(lines, t->image_lines) * t->line_taps > MOST_LINE_TAPS)
        lines = MOST_LINE_TAPS / t->line_taps;
    t->counts[1] = ceil_div(t->joined, lines);
    t->lines = (int)ceil_div(t->joined, t->counts[1]);
    t->counts[0] = all_lines / t->joined;
    t->base.cpu.piece_count = product(t->counts, COUNT(t->counts));
}

static status check_lines(const step *s)
{
    const window_step *w = &s->window;
    const int64_t *dims = s->epilogue.dims;
    TRY(check_sliding(s));
    if (!choose_kernels().generates_code)
        return decline("no code is generated for this processor");
    if (w->source.type == dnnl_s32 || w->zero_point.largest > SMALL_ZERO_POINT)
        return decline("the source or its zero point takes 32 bits");
    const int64_t taps = w->spatial[w->spatial_rank - 1].taps;
    if (taps > MOST_UNROLLED_TAPS ||
        count_taps(w->spatial, w->spatial_rank) / taps > MOST_LINE_TAPS)
        return decline("the window is large");
    if (dims[w->spatial_rank] < SHORTEST_LINE || dims[w->spatial_rank] > INT32_MAX ||
        dims[w->spatial_rank + 1] == 1)
        return decline("the lines are very short or long, or have one channel");
    return check_short_sums(s);
}

static status plan_lines(planner *p, const step *given)
{
    COPY_STEP(s, given);
    const epilogue *e = &s->epilogue;
    TRY(check_lines(s));
    const bool has_integers = largest_integer_sum(s) > 0;
    if (has_integers)
        work_on_bits(s, false);
    lines_task t = {
        {.cpu.run_piece = run_lines}, s->window, .form.multiplies_padding = !has_integers};
    t.line_taps = count_taps(t.window.spatial, t.window.spatial_rank - 1);
    const int64_t taps = t.window.spatial[t.window.spatial_rank - 1].taps;
    if (t.window.op == WINDOW_WEIGHTED_SUM && t.line_taps * taps > 2 * BAND_TAPS &&
        !ir_has(&e->program, IR_INPUT, 1))
        t.band = ceil_div(BAND_TAPS, taps);
    TRY(plan_window_operands(p, s, &t.window, true));
    TRY(describe_form(&t, s, cache_size_of(p)));
    tile_request request = {e->rank - 2, e->rank - 1, .input_repeats = {[2] = ALONG_BOTH}};
    request.form =
        t.band || (t.form.has_checksum && may_work_in_place(e)) ? IN_LOOPS : IN_KERNEL_IF_IT_FITS;
    status result = create_code(&t, e, request);
    if (result == dnnl_unimplemented) { /* the outputs leave the epilogue too few registers */
        free_task_code(&t.base);
        request.form = IN_LOOPS;
        result = create_code(&t, e, request);
    }
    if (result == dnnl_success)
        cut_pieces(&t, e);
    t.base.cost =
        (double)product(e->dims, e->rank) * (double)(t.line_taps * taps + e->program.node_count);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_window_lines = {STEP_WINDOW, "vector_window_lines", plan_lines};
