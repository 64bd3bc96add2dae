/* Plans a window step that slides. */
#include "cpu/vector/window/window.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"

enum { NARROWEST_COLUMNS = 64 };

static bool uses_numbers(const step *s)
{
    return s->window.op == WINDOW_ARGMAX_SUM ||
           (s->window.op == WINDOW_MAX && ir_has(&s->epilogue.program, IR_INPUT, 1));
}

status check_sliding(const step *s)
{
    const window_step *w = &s->window;
    if (window_resamples(w) || w->spatial_rank == 0)
        return decline("the window does not slide");
    if (!is_exact_in_f32(&w->source) && (w->op != WINDOW_MAX || w->source.type != dnnl_s32))
        return decline("the source is %s", dtype_name(w->source.type));
    if (w->op == WINDOW_WEIGHTED_SUM && !is_exact_in_f32(&w->weights))
        return decline("the weights are %s", dtype_name(w->weights.type));
    if (uses_numbers(s) && count_taps(w->spatial, w->spatial_rank) > EXACT_IN_F32)
        return decline("f32 would round the numbers of the taps");
    return check_vector_types(&s->epilogue);
}

static status plan_operand(planner *p, const step *s, view *v, bool is_source, bool needs_f32)
{
    const window_step *w = &s->window;
    const int channel = s->epilogue.rank - 1;
    const bool has_positions = is_source || w->op == WINDOW_ARGMAX_SUM;
    int64_t dims[MAX_RANK] = {s->epilogue.dims[0]};
    for (int i = 0; i < w->spatial_rank; i++)
        dims[1 + i] = has_positions ? w->spatial[i].extent : w->spatial[i].taps;
    dims[channel] = s->epilogue.dims[channel];
    /* The kernel takes a zero point only from bytes. */
    if (is_source && w->zero_point.value.type && v->strides[channel] != 1) {
        drop_repeats(v, dims, channel + 1);
        return plan_copy_as(p, v->type, v, dims, channel + 1);
    }
    return plan_contiguous(p, v, dims, channel + 1, needs_f32);
}

status plan_window_operands(planner *p, const step *s, window_step *w, bool converts_all)
{
    TRY(offer_vectors(p));
    TRY(plan_operand(p, s, &w->source, true, uses_numbers(s) && !converts_all));
    if (w->op == WINDOW_WEIGHTED_SUM || w->op == WINDOW_ARGMAX_SUM)
        return plan_operand(p, s, &w->weights, false, !converts_all);
    w->weights = (view){0};
    return dnnl_success;
}

/* The ends of a tile, like those of a line, go through the kernel one position at a time. */
static extent cut_tile(const epilogue *e, int64_t taps, bool needs_no_room)
{
    enum { MANY_TAPS = 128 }; /* then a tile's windows are to share what is in the cache */
    const int64_t line = e->dims[e->rank - 2], channels = e->dims[e->rank - 1];
    int widest = epilogue_output(e)->strides[e->rank - 1] == 1 ? WINDOW_COLUMNS : MAX_LANES;
    if (taps >= MANY_TAPS)
        widest = NARROWEST_COLUMNS;
    if (widest > MAX_LANES && line <= TILE_SIZE / NARROWEST_COLUMNS && !needs_no_room)
        widest = (int)min64(widest, TILE_SIZE / line / NARROWEST_COLUMNS * NARROWEST_COLUMNS);
    extent tile = fit_tile(line, channels, widest);
    if (needs_no_room)
        tile.rows = (int)min64(line, MAX_TILE_ROWS);
    return tile;
}

/* Small images have few windows with the same taps, but each has the same ones. */
static int count_joined_images(const window_task *t, const epilogue *e)
{
    enum { FEWEST_PIECES = 8 };
    if (t->window.spatial_rank != 2 || t->has_one_channel || e->dims[1] < 2 || e->dims[2] < 2 ||
        t->lines < e->dims[1] || t->tile.rows < e->dims[2] || t->tile.columns > NARROWEST_COLUMNS ||
        !epilogue_can_merge(e, 0) || !epilogue_can_merge(e, 1) ||
        (t->window.op == WINDOW_WEIGHTED_SUM && t->window.weights.strides[0]))
        return 1;
    const int64_t rows =
        t->only_stores ? 4 * MAX_TILE_ROWS : most_tile_rows(t->base.programs[0], t->tile.columns);
    return (int)max64(min64(rows / (e->dims[1] * e->dims[2]), e->dims[0] / FEWEST_PIECES), 1);
}

/* The second is for a tile in which some sums were shrunk. */
static status create_programs(window_task *t, const epilogue *e, bool keeps_bits)
{
    const int channel = e->rank - 1;
    tile_request request = {
        t->has_one_channel ? channel : channel - 1, t->has_one_channel ? channel - 1 : channel,
        .has_integer_input = keeps_bits,
        .input_repeats = {0, t->window.op == WINDOW_MAX ? 0 : ALONG_COLUMNS, ALONG_BOTH}};
    request.has_whole_rows = !t->has_one_channel && e->dims[channel] <= NARROWEST_COLUMNS &&
                             epilogue_output(e)->strides[channel] == 1;
    TRY(tile_program_create(e, request, &t->base.programs[0]));
    request.form = AS_CALLS;
    return t->may_shrink ? tile_program_create(e, request, &t->base.programs[1]) : dnnl_success;
}

static status plan_window(planner *p, const step *given)
{
    COPY_STEP(s, given);
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    window_task t = {{.cpu.run_piece = window_piece},
                     *w,
                     ir_has(&e->program, IR_INPUT, 1),
                     ir_has(&e->program, IR_INPUT, 2)};
    TRY(check_sliding(s));
    if (w->zero_point.largest > SMALL_ZERO_POINT)
        return plan_by_zero_point(p, s, &vector_wide_window);
    TRY(check_short_sums(s));
    t.compares_integers = w->source.type == dnnl_s32;
    const bool keeps_bits = t.compares_integers && keeps_input_bits(s);
    t.converts_maxima = t.compares_integers && !keeps_bits;
    if (t.compares_integers)
        t.window.source.type = dnnl_f32;
    else if (largest_integer_sum(s) > 0)
        work_on_bits(s, false);
    for (int i = 0; i < w->spatial_rank; i++)
        t.steps[i] = find_tap_step(w, i);
    t.taps = count_taps(w->spatial, w->spatial_rank);

    const int channel = e->rank - 1;
    t.has_one_channel = e->dims[channel] == 1 && w->source.strides[channel - 1] == 1 &&
                        w->spatial[channel - 2].stride == 1 && !w->is_transposed &&
                        w->op != WINDOW_WEIGHTED_SUM && !t.has_second_input;
    const status created = create_programs(&t, e, keeps_bits);
    if (created != dnnl_success)
        return add_vector_task(p, &t.base, sizeof t, created);
    const tile_program *r = t.base.programs[0];
    t.only_stores =
        only_stores_input(r) && !t.has_one_channel && !t.has_second_input && !t.converts_maxima;
    t.tile = t.has_one_channel ? fit_tile(1, e->dims[channel - 1], TILE_SIZE)
                               : cut_tile(e, t.taps, t.only_stores);
    if (!t.only_stores && !t.has_one_channel)
        t.tile = lengthen_tile(r, t.tile);
    t.lines = w->spatial_rank > 1 && !t.has_one_channel ? count_joined_lines(r, e, t.tile) : 1;
    count_vector_tiles(r, t.tile, t.counts);
    t.counts[channel - 2] = ceil_div(t.counts[channel - 2], t.lines);
    t.images = count_joined_images(&t, e);
    t.counts[0] = ceil_div(t.counts[0], t.images);
    t.base.cpu.piece_count = product(t.counts, e->rank);
    t.base.cost = (double)product(e->dims, e->rank) * (double)(t.taps + e->program.node_count);
    const status result = plan_window_operands(p, s, &t.window, false);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_window = {STEP_WINDOW, "vector_window", plan_window};
