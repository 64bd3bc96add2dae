/* Plans a window step for the kernel that takes whole lines. */
#include "cpu/vector/window/window_lines.h"

#include "core/integers.h"

#include <math.h>

enum { SHORTEST_LINE = 3, MANY_TAPS = 256, BAND_TAPS = 48 };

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

static status describe_form(lines_task *t, const step *s, size_t cache_size)
{
    enum { NEAR_SHARE = 32 };
    const epilogue *e = &s->epilogue;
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
                           largest_integer_sum(s) == 0,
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
    enum { FEWEST_PIECES = 16, WIDEST_TILE = 512, STORED_COLUMNS = 64, LARGEST_TILE = 1 << 16 };
    const tile_program *r = t->base.programs[0];
    const int64_t length = t->form.length, channels = e->dims[r->column_axis];
    const int widest = r->ends_in_kernel                                  ? WIDEST_TILE
                       : t->band                                          ? TILE_SIZE / MAX_LANES
                       : epilogue_output(e)->strides[r->column_axis] == 1 ? STORED_COLUMNS
                                                                          : MAX_LANES;
    t->tile.columns = fit_tile(1, channels, widest).columns;
    t->counts[3] = ceil_div(channels, t->tile.columns);
    const int64_t all_lines = product(e->dims, r->row_axis);
    int64_t rows =
        r->ends_in_kernel ? LARGEST_TILE / t->tile.columns : most_tile_rows(r, t->tile.columns);
    t->image_lines = all_lines / e->dims[0];
    /* The lines of one image share their bands, but not at the cost of idle threads. */
    const int64_t fewest = !t->band ? 4 * LONGEST_BLOCK
                                    : length * (e->dims[0] * t->counts[3] > 1 ? t->image_lines : 1);
    rows = min64(rows, max64(all_lines * length * t->counts[3] / FEWEST_PIECES, fewest));
    t->tile.rows = (int)(length <= rows ? length : rows - rows % t->form.block);
    t->counts[2] = ceil_div(length, t->tile.rows);

    t->joined = 1;
    for (int axis = r->row_axis - 1;
         axis >= (t->band > 0) && length > 1 && epilogue_can_merge(e, axis) &&
         (axis == r->row_axis - 1 || e->dims[axis + 1] > 1);
         axis--)
        t->joined *= e->dims[axis];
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
    return dnnl_success;
}

/* Whether bands keep a sum of integers exact in f32, and their total in s32. */
static bool needs_integer_bands(const lines_task *t, const step *s)
{
    const double largest = largest_integer_sum(s);
    const double of_band = largest / (double)sum_length(s) *
                           (double)(t->band * s->window.spatial[s->window.spatial_rank - 1].taps);
    return t->band && largest > EXACT_IN_F32 && largest <= INT32_MAX && of_band <= EXACT_IN_F32 &&
           s->window.weights.type != dnnl_s32;
}

static status plan_lines(planner *p, const step *given)
{
    COPY_STEP(s, given);
    const epilogue *e = &s->epilogue;
    TRY(check_lines(s));
    lines_task t = {{.cpu.run_piece = run_lines}, s->window};
    t.line_taps = count_taps(t.window.spatial, t.window.spatial_rank - 1);
    const int64_t taps = t.window.spatial[t.window.spatial_rank - 1].taps;
    if (t.window.op == WINDOW_WEIGHTED_SUM && t.line_taps * taps > MANY_TAPS &&
        !ir_has(&e->program, IR_INPUT, 1))
        t.band = ceil_div(BAND_TAPS, taps);
    t.adds_integers = needs_integer_bands(&t, s);
    if (t.adds_integers)
        t.keeps_bits = keeps_input_bits(s);
    else
        TRY(check_short_sums(s));
    if (!t.adds_integers && largest_integer_sum(s) > 0)
        work_on_bits(s, false);
    TRY(plan_window_operands(p, s, &t.window, true));
    TRY(describe_form(&t, s, cache_size_of(p)));
    tile_request request = {e->rank - 2, e->rank - 1, .has_integer_input = t.keeps_bits,
                            .input_repeats = {[2] = ALONG_BOTH}};
    request.form =
        t.band || (t.form.has_checksum && !can_run_twice(p, e)) ? IN_LOOPS : IN_KERNEL_IF_IT_FITS;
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
