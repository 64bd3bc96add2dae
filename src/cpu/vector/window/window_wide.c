/* Window steps whose sums f32 cannot hold: those of s32, and long ones. They are added in f64. */
#include "cpu/vector/window/window.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"

#include <math.h>
#include <string.h>

#define FUNCTION static inline
typedef float real;
typedef int64_t coordinate;
#include "ir/interpolation.h"

enum { WIDEST_TILE = 256 };

typedef struct {
    vector_task base;
    window_step window;
    bool gives_integers, may_shrink;
    bool only_averages; /* into contiguous channels of s32 */
    int64_t divisor;    /* of those means, or 0 for the taps inside */
    tap_step steps[MAX_SPATIAL_RANK];
    extent tile;
    int64_t counts[MAX_RANK];
} wide_task;

typedef struct {
    const wide_task *task;
    const bindings *buffers;
    int64_t index[MAX_SPATIAL_RANK + 2]; /* of the window whose sums are taken */
    int columns;
    reach reaches[MAX_SPATIAL_RANK];
    int64_t taps_inside;
    _Alignas(CACHE_LINE) double sums[WIDEST_TILE], offsets[WIDEST_TILE];
    union {
        _Alignas(CACHE_LINE) float reals[TILE_SIZE];
        int64_t integers[TILE_SIZE];
    };
    float shrinks[TILE_SIZE], counts[MAX_TILE_ROWS];
} wide_tile;

/* In the gradient of resampling. */
static reach reach_of_nearest(const wide_tile *x, int i)
{
    const int64_t outputs = x->task->base.programs[0]->dims[1 + i];
    const resampled_axis a = resampled(x->task->window.spatial[i].extent, outputs, false, true);
    const tap_range taps = find_taps(a, x->index[1 + i]);
    return (reach){0, taps.first, max64(taps.end - taps.first, 0)};
}

/* Adds the taps along spatial axis `i` and those after it. */
static void add_taps(wide_tile *x, int i, int64_t source, int64_t weights, int64_t number)
{
    const window_step *w = &x->task->window;
    const tap_step next = x->task->steps[i];
    const reach r = x->reaches[i];
    const bool follows_source = w->op == WINDOW_ARGMAX_SUM;
    const int64_t steps[] = {next.position * w->source.strides[1 + i],
                             (follows_source ? next.position : next.tap) *
                                 w->weights.strides[1 + i]};
    if (r.count == 0)
        return;
    source += r.position * w->source.strides[1 + i];
    weights += (follows_source ? r.position : r.first_tap) * w->weights.strides[1 + i];
    number = number * w->spatial[i].taps + r.first_tap;
    if (i < w->spatial_rank - 1) {
        for (int64_t k = 0; k < r.count; k++)
            add_taps(x, i + 1, source + k * steps[0], weights + k * steps[1],
                     number + k * next.tap);
        return;
    }
    wide_taps taps = {w->op,    r.count,    number,
                      next.tap, x->offsets, patch_of(&w->source, x->buffers, source, steps[0], 1)};
    if (w->weights.type)
        taps.weights = patch_of(&w->weights, x->buffers, weights, steps[1], 1);
    x->task->base.programs[0]->kernels.add_wide_taps(&taps, x->columns, x->sums);
    x->taps_inside += r.count;
}

/* Zero times a weight that is not finite gives NaN. */
static void multiply_padding(wide_tile *x, int64_t first_weight)
{
    const window_step *w = &x->task->window;
    int64_t tap[MAX_SPATIAL_RANK + 1] = {0}, source[MAX_SPATIAL_RANK];
    for (int64_t flat = 0; flat < count_taps(w->spatial, w->spatial_rank); flat++) {
        unravel_tap(flat, w->spatial, w->spatial_rank, tap + 1);
        if (locate_tap(w->spatial, w->spatial_rank, x->index + 1, tap + 1, source))
            continue;
        const float *weights = (float *)address_of(x->buffers, w->weights.slot) + first_weight +
                               view_offset_at(&w->weights, tap, 1 + w->spatial_rank);
        for (int i = 0; i < x->columns; i++)
            x->sums[i] += 0 * weights[i];
    }
}

/* The windows of a tile differ only along the last axis. */
static void sum_window(wide_tile *x, bool is_first)
{
    const window_step *w = &x->task->window;
    const int64_t image = x->index[0], channel = x->index[1 + w->spatial_rank];
    const int64_t first_weight = image * w->weights.strides[0] + channel;
    memset(x->sums, 0, x->columns * sizeof *x->sums);
    x->taps_inside = 0;
    for (int i = is_first ? 0 : w->spatial_rank - 1; i < w->spatial_rank; i++)
        x->reaches[i] = w->op == WINDOW_NEAREST
                            ? reach_of_nearest(x, i)
                            : find_reach(w, i, x->task->steps[i], x->index[1 + i]);
    add_taps(x, 0, w->source.offset + image * w->source.strides[0] + channel,
             w->weights.offset + first_weight, 0);
    if (w->op == WINDOW_WEIGHTED_SUM && !w->is_transposed && w->weights.type == dnnl_f32 &&
        !x->task->gives_integers && x->taps_inside < count_taps(w->spatial, w->spatial_rank))
        multiply_padding(x, first_weight);
}

static void keep_integers(wide_tile *x, int first)
{
    for (int i = 0; i < x->columns; i++)
        x->integers[first + i] = fabs(x->sums[i]) < 0x1p63 ? (int64_t)x->sums[i]
                                 : x->sums[i] < 0          ? INT64_MIN
                                                           : INT64_MAX;
}

static void keep_reals(wide_tile *x, int first)
{
    for (int i = 0; i < pitch_of(x->columns); i++) {
        const double sum = i < x->columns ? x->sums[i] : 0;
        x->shrinks[first + i] = x->task->may_shrink && isinf((float)sum) ? WINDOW_SHRINK : 1;
        x->reals[first + i] = (float)(sum * x->shrinks[first + i]);
    }
}

static void store_means(wide_tile *x, const vector_tile *tile)
{
    const tile_program *r = x->task->base.programs[0];
    const patch out = tile_program_output(r, x->buffers, tile);
    for (int row = 0; row < tile->size.rows; row++, x->index[r->row_axis]++) {
        sum_window(x, row == 0);
        const int64_t count = x->task->divisor ? x->task->divisor : max64(x->taps_inside, 1);
        r->kernels.store_means(x->sums, (double)count, x->columns, patch_from(out, row, 0).start);
    }
}

static void run_tile(const void *self, const bindings *buffers, int64_t piece)
{
    const wide_task *t = self;
    const tile_program *r = t->base.programs[0];
    int64_t which[MAX_RANK];
    unravel(piece, t->counts, r->rank, which);
    vector_tile tile;
    place_tile(r, t->tile, which, &tile);
    PIECE_STATE(wide_tile, x);
    x->task = t;
    x->buffers = buffers;
    x->columns = tile.size.columns;
    memcpy(x->index, tile.index, r->rank * sizeof *x->index);
    memset(x->offsets, 0, sizeof x->offsets);
    subtract_zero_point(&t->window.zero_point, buffers, tile.index[r->column_axis], x->offsets,
                        x->columns);
    if (t->only_averages) {
        store_means(x, &tile);
        return;
    }
    const int pitch = pitch_of(x->columns);
    for (int row = 0; row < tile.size.rows; row++, x->index[r->row_axis]++) {
        sum_window(x, row == 0);
        (t->gives_integers ? keep_integers : keep_reals)(x, row * pitch);
        x->counts[row] = (float)x->taps_inside;
    }
    tile.inputs[0] = (tile_ref){x->reals, t->gives_integers ? 2 * pitch : pitch};
    tile.inputs[1] = splat_of_rows(x->counts);
    tile.inputs[2] = (tile_ref){x->shrinks, pitch};
    tile_program_run(r, buffers, &tile);
}

static bool takes_integer_sums(const ir_program *p)
{
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        if (node->op == IR_INPUT && node->index == 0)
            return node->type != IR_F32;
    return false;
}

/* Under 2^51, a quotient of doubles is rounded as the exact one is. */
static void find_plain_mean(wide_task *t, const step *s)
{
    const ir_program *p = &s->epilogue.program;
    const view *out = epilogue_output(&s->epilogue);
    if (s->window.op != WINDOW_SUM || s->window.is_transposed || !t->gives_integers ||
        largest_integer_sum(s) >= 0x1p51 || p->node_count != 4 || p->nodes[2].op != IR_div ||
        p->nodes[3].operands[0] != 2)
        return;
    const ir_node *sum = &p->nodes[p->nodes[2].operands[0]],
                  *count = &p->nodes[p->nodes[2].operands[1]];
    const int64_t taps = count_taps(s->window.spatial, s->window.spatial_rank);
    t->divisor = count->op == IR_SCALAR && p->scalars[count->index] == (double)taps ? taps : 0;
    t->only_averages = sum->op == IR_INPUT && sum->index == 0 &&
                       (t->divisor || (count->op == IR_INPUT && count->index == 1)) &&
                       out->type == dnnl_s32 && out->strides[s->epilogue.rank - 1] == 1;
}

/* The kernel reads contiguous channels of f32 or s32. */
static status plan_operand(planner *p, view *v, int64_t *dims, int rank)
{
    const dtype type = v->type == dnnl_s32 ? dnnl_s32 : dnnl_f32;
    if (v->type == type && v->strides[rank - 1] == 1)
        return dnnl_success;
    drop_repeats(v, dims, rank);
    return plan_copy_as(p, type, v, dims, rank);
}

static status plan_operands(planner *p, const step *s, window_step *w)
{
    int64_t dims[MAX_RANK];
    TRY(offer_vectors(p));
    window_source_dims(s, dims);
    TRY(plan_operand(p, &w->source, dims, s->epilogue.rank));
    if (w->op == WINDOW_SUM || w->op == WINDOW_NEAREST) {
        w->weights = (view){0};
        return dnnl_success;
    }
    window_source_dims(s, dims);
    for (int i = 0; i < w->spatial_rank && w->op == WINDOW_WEIGHTED_SUM; i++)
        dims[1 + i] = w->spatial[i].taps;
    return plan_operand(p, &w->weights, dims, s->epilogue.rank);
}

static status plan_wide(planner *p, const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    if (w->op == WINDOW_MAX || w->op == WINDOW_LINEAR || w->spatial_rank == 0 ||
        (w->op == WINDOW_NEAREST && !w->is_transposed))
        return decline("the window interpolates, or takes no sum");
    if (dtype_bits(w->source.type) > 32 || step_has_f64(s))
        return decline("the step has elements of 64 bits");
    if (w->op != WINDOW_WEIGHTED_SUM && !window_resamples(w) &&
        count_taps(w->spatial, w->spatial_rank) > EXACT_IN_F32)
        return decline("f32 would round the numbers of the taps");
    wide_task t = {{.cpu.run_piece = run_tile},
                   *w,
                   takes_integer_sums(&e->program),
                   ir_has(&e->program, IR_INPUT, 2)};
    for (int i = 0; i < w->spatial_rank; i++)
        t.steps[i] = window_resamples(w) ? (tap_step){0, 1} : find_tap_step(w, i);
    find_plain_mean(&t, s);
    const int channel = e->rank - 1;
    const tile_request request = {channel - 1, channel, .has_wide_input = t.gives_integers,
                                  .input_repeats = {0, ALONG_COLUMNS}};
    TRY(tile_program_create(e, request, &t.base.programs[0]));
    t.tile = fit_tile(e->dims[channel - 1], e->dims[channel], WIDEST_TILE);
    count_vector_tiles(t.base.programs[0], t.tile, t.counts);
    t.base.cpu.piece_count = product(t.counts, e->rank);
    t.base.cost =
        (double)product(e->dims, e->rank) * (double)(2 * sum_length(s) + e->program.node_count);
    const status result = plan_operands(p, s, &t.window);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_wide_window = {STEP_WINDOW, "vector_wide_window", plan_wide};
