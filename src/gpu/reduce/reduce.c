/* Reduce steps, with one work-group or less to a row. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/reduce/reduce.h"
#include "gpu/selftest/selftest.h"
#include "ir/range_check.h"
#include "ir/types.h"
#include "kernel_sources.h"

#include <math.h>

enum { WARP_SIZE = 32, RESIDENT_THREADS = 1024, LONGEST_COMMON_ROW = 4096 };
enum { SMALLEST_GROUP = 128, GROUP_SIZE = 256, LARGEST_GROUP = 512, LARGEST_CACHING_GROUP = 1024 };
enum { USUAL_PACKS = 4, MOST_HELD_PACKS = 8, MOST_HELD_VALUES = 64, SECTOR_BYTES = 32 };
enum { LONG_ROW_ACROSS = 256 };
/* A work-item that adds more terms than the first number carries its sum after every second. */
enum { MOST_UNCARRIED_TERMS = 1024, TERMS_PER_CARRY = 256 };

typedef struct {
    epilogue_style style;
    bool is_across;
    int64_t rows, packs; /* one of the two counts groups of lanes */
    int fewest_rows;     /* to a group; over 1 if they are interleaved */
    int group_size, threads_per_row, held_packs, cached_packs, shared_bytes;
} reduce_layout;

/* Marks as special the operands of reductions: those are worth keeping in registers. */
static int mark_reduced_operands(const epilogue *e, bool is_special[MAX_VIEWS])
{
    int count = 0;
    for (int phase = 0; phase < ir_phase_count(&e->program); phase++) {
        bool needed[IR_MAX_NODES];
        ir_mark_phase(&e->program, phase, needed);
        for (int i = 0; i < e->program.node_count; i++) {
            const ir_node *node = &e->program.nodes[i];
            if (needed[i] && (node->op == IR_LOAD || node->op == IR_INDEX) &&
                !is_special[node->index]) {
                is_special[node->index] = true;
                count += is_full_size(e, &e->views[node->index]);
            }
        }
    }
    return count;
}

bool reduces_across(const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    if (kept == 0 || e->dims[kept - 1] == 1 || e->views[0].strides[kept - 1] == 0)
        return false;
    const int64_t across = imaxabs(e->views[0].strides[kept - 1]);
    const int64_t along = imaxabs(e->views[0].strides[e->rank - 1]);
    /* The two are equal in a sliding window. */
    return across < along || (across == along && e->dims[kept - 1] > e->dims[e->rank - 1]);
}

static bool stores_only_totals(const step *s)
{
    const epilogue *e = &s->epilogue;
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_STORE, v) &&
            !is_constant_from(e, &e->views[v], s->reduce.kept_rank))
            return false;
    return true;
}

/* Lanes that divide a short axis can move as vectors. */
static int choose_width(const epilogue *e, int64_t extent)
{
    const int64_t widest = min64(natural_width(e), 8);
    return (int)(extent < 64 && extent % 2 == 0 ? gcd64(extent, widest)
                                                : min64(widest, power_of_two_at_least(extent)));
}

static int lane_axis(const step *s)
{
    return reduces_across(s) ? s->reduce.kept_rank - 1 : s->epilogue.rank - 1;
}

/* The widest blocks that fit the axis, of at least two lanes to an item. */
static int choose_block_width(const epilogue *e, int64_t extent, int sub_group_size)
{
    int width = (int)min64(natural_width(e), 8);
    while (width > 2 && width * sub_group_size > extent)
        width /= 2;
    return width;
}

/* Lanes that cannot move as a vector would each be a load that scatters the warp. */
static int narrow_to_vectors(const planner *p, const epilogue *e, int axis, int width)
{
    while (e->views[0].strides[axis] == 1 && width > 1 &&
           !moves_as_vector(p, &e->views[0], e->dims, e->rank, axis, width))
        width /= 2;
    return width;
}

/* Whether rows that lie across memory are long, and too few to give each compute unit a group. */
static bool leaves_units_idle(const step *s, const device_info *device, int width)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    return !device->is_cpu && product(e->dims + kept, e->rank - kept) >= LONG_ROW_ACROSS &&
           product(e->dims, kept) / width < INT64_C(8) * device->compute_units;
}

/* Enough rows share a group to use all of the sectors that they read. */
static reduce_layout lay_out_lanes(const planner *p, const step *s, int sub_group_size)
{
    const epilogue *e = &s->epilogue;
    const view *source = &e->views[0];
    const int kept = s->reduce.kept_rank;
    reduce_layout l = {
        .is_across = reduces_across(s),
        .style = {.reduces = true, .kept_rank = kept, .sub_group_size = sub_group_size},
        .fewest_rows = 1};
    l.style.has_integer_inputs = find_integer_reduction(&e->program);
    l.style.axis = lane_axis(s);
    const int64_t extent = e->dims[l.style.axis];
    l.style.width =
        sub_group_size ? choose_block_width(e, extent, sub_group_size) : choose_width(e, extent);
    if (!sub_group_size && !p->target.device->is_cpu)
        l.style.width = narrow_to_vectors(p, e, l.style.axis, l.style.width);
    while (l.is_across && !sub_group_size && l.style.width > 2 &&
           leaves_units_idle(s, p->target.device, l.style.width))
        l.style.width /= 2;
    /* A step that mostly checks its rows has little to load, and a long fallback for each lane. */
    if (l.is_across && !sub_group_size && ir_reduces_only_in_fallback(&e->program))
        l.style.width = 1;
    const int64_t lane_packs = ceil_div(extent, pack_length(&l.style));
    l.rows = product(e->dims, kept);
    l.packs = product(e->dims + kept, e->rank - kept);
    if (l.is_across) {
        l.rows = l.rows / extent * lane_packs;
        l.fewest_rows = sub_group_size ? 1 : (int)min64(8, power_of_two_at_least(lane_packs));
    } else {
        l.packs = l.packs / extent * lane_packs;
        if (kept > 0 && l.packs > lane_packs && lane_packs == 1 &&
            source->strides[kept - 1] == extent)
            l.fewest_rows =
                (int)power_of_two_at_least(SECTOR_BYTES / (extent * dtype_size(source->type)));
    }
    return l;
}

static void assign_threads(reduce_layout *l, const device_info *device, int64_t largest_group)
{
    largest_group = min64(largest_group, power_of_two_at_least(device->max_group_size + 1) / 2);
    const int64_t fewest_items = (int64_t)l->fewest_rows * count_sharers(&l->style);
    l->threads_per_row =
        (int)min64(power_of_two_at_least(ceil_div(
                       l->packs, pack_length(&l->style) == 1 ? MOST_HELD_PACKS : USUAL_PACKS)),
                   max64(1, largest_group / fewest_items));
    l->group_size =
        (int)max64(l->threads_per_row * fewest_items, l->is_across ? GROUP_SIZE : SMALLEST_GROUP);
    /* Fewer threads would read a short row in runs of a sector or less. */
    if (fewest_items == 1 && !l->is_across && !device->is_cpu && l->threads_per_row <= 2 &&
        l->packs > 2) {
        l->threads_per_row *= 2;
        l->group_size *= 2;
    }
    l->group_size = (int)min64(l->group_size, largest_group);
}

static reduce_layout hold_rows(const step *s, const device_info *device, reduce_layout l)
{
    const epilogue *e = &s->epilogue;
    const int64_t operands = max64(1, mark_reduced_operands(e, l.style.is_special));
    assign_threads(&l, device,
                   l.is_across && !leaves_units_idle(s, device, l.style.width) ? GROUP_SIZE
                                                                               : LARGEST_GROUP);
    if (ir_reduces_only_in_fallback(&e->program)) {
        /* Most groups only check their rows, and should all be resident at once. */
        const int64_t items = (int64_t)device->compute_units * GROUP_SIZE;
        const int64_t threads = ceil_div(items, l.rows * count_sharers(&l.style));
        l.threads_per_row = (int)min64(l.threads_per_row, power_of_two_at_least(threads));
        return l;
    }
    const int64_t held = ceil_div(l.packs, l.threads_per_row);
    if (held <= MOST_HELD_PACKS && held * l.style.width * operands <= MOST_HELD_VALUES) {
        l.held_packs = (int)held;
        return l;
    }

    /* A group that is alone on its compute unit needs more items to keep loads in flight. */
    reduce_layout caching = l;
    const int64_t pack_bytes = (int64_t)l.style.width * dtype_size(e->views[0].type);
    const int64_t room = local_memory_room(device);
    if (2 * held * l.group_size * pack_bytes > room && !l.is_across)
        assign_threads(&caching, device, LARGEST_CACHING_GROUP);
    const int64_t turns = ceil_div(l.packs, caching.threads_per_row);
    const int64_t term_bytes = step_has_f64(s) || l.style.has_integer_inputs ? 8 : 4;
    const int64_t bytes =
        (turns * pack_bytes + term_bytes * (l.is_across ? l.style.width : 1)) * caching.group_size;
    const bool reads_once = ir_common_phase_count(&e->program) <= 1 && stores_only_totals(s);
    if (bytes > room || reads_once || !l.style.is_special[0])
        return l;
    caching.cached_packs = (int)turns;
    caching.shared_bytes = device->dynamic_local_memory ? (int)bytes : 0;
    return caching;
}

/* Rows of any length up to LONGEST_COMMON_ROW fit one of two layouts, so new lengths need no new
 * kernel. Its idle threads cost little if all rows are resident at once, or if they are few. */
static bool take_common_layout(planner *p, const step *s, reduce_layout *l)
{
    const device_info *device = p->target.device;
    const epilogue *e = &s->epilogue;
    const int64_t length = e->dims[e->rank - 1];
    if (device->is_cpu || l->is_across || l->style.sub_group_size ||
        s->reduce.kept_rank != e->rank - 1 || length > LONGEST_COMMON_ROW ||
        ir_reduces_only_in_fallback(&e->program))
        return false;
    reduce_layout common = lay_out_lanes(p, s, 0);
    const bool has_vectors = common.style.width >= min64(natural_width(e), 8);
    const int width = common.style.width = (int)min64(natural_width(e), 8);
    const int64_t operands = mark_reduced_operands(e, common.style.is_special);
    common.packs = ceil_div(length, width);
    common.held_packs = USUAL_PACKS;
    common.threads_per_row = common.packs <= WARP_SIZE * USUAL_PACKS
                                 ? WARP_SIZE
                                 : LONGEST_COMMON_ROW / USUAL_PACKS / width;
    common.group_size = (int)max64(common.threads_per_row, SMALLEST_GROUP);
    const bool is_resident =
        common.rows * common.threads_per_row <= (int64_t)device->compute_units * RESIDENT_THREADS;
    const bool is_half_busy = 2 * common.packs > (int64_t)common.threads_per_row * USUAL_PACKS;
    if (common.group_size > device->max_group_size ||
        operands * USUAL_PACKS * width > MOST_HELD_VALUES ||
        !(is_resident || (is_half_busy && has_vectors)) || !plan_offer(p, "rows_common"))
        return false;
    *l = common;
    return true;
}

/* A norm of few rows is bound by latency. So each thread has one pack, and loads all operands at
 * once. Lengths again share a few layouts. */
static bool take_wide_layout(planner *p, const step *s, reduce_layout *l)
{
    const device_info *device = p->target.device;
    const epilogue *e = &s->epilogue;
    if (device->is_cpu || l->is_across || l->style.sub_group_size ||
        s->reduce.kept_rank != e->rank - 1 || ir_reduces_only_in_fallback(&e->program) ||
        stores_only_totals(s) || e->view_count <= 2)
        return false;
    reduce_layout wide = lay_out_lanes(p, s, 0);
    mark_reduced_operands(e, wide.style.is_special);
    if (wide.packs > min64(LARGEST_CACHING_GROUP, device->max_group_size) ||
        wide.packs <= WARP_SIZE)
        return false;
    wide.group_size = wide.threads_per_row =
        (int)max64(power_of_two_at_least(wide.packs), SMALLEST_GROUP);
    wide.held_packs = 1;
    if (wide.group_size > device->max_group_size ||
        wide.rows * wide.group_size > (int64_t)device->compute_units * RESIDENT_THREADS ||
        !plan_offer(p, "rows_wide"))
        return false;
    *l = wide;
    return true;
}

static reduce_layout lay_out(const planner *p, const step *s, int sub_group_size)
{
    const device_info *device = p->target.device;
    const reduce_layout lanes = lay_out_lanes(p, s, sub_group_size);
    /* Two sectors at a time are faster than one, if the rows still fit. */
    if (!lanes.is_across && lanes.fewest_rows == 2) {
        reduce_layout wider = lanes;
        wider.fewest_rows = 4;
        wider = hold_rows(s, device, wider);
        if (wider.held_packs || wider.cached_packs)
            return wider;
    }
    return hold_rows(s, device, lanes);
}

/* It tests bits, since a chain of comparisons becomes a switch. Intel's compiler for processors
 * then fails to vectorise the kernel, and silently runs it without sub-groups. */
static void print_combine(text *code, const ir_program *program)
{
    static const ir_op ops[] = {IR_add, IR_mul, IR_max, IR_min};
    const ir_node *integer = find_integer_reduction(program);
    text_append(code,
                "FUNCTION accumulator combine(int r, accumulator x, accumulator y) { return ");
    for (int i = 0; i < COUNT(ops); i++) {
        int mask = 0;
        for (int r = 0; r < program->reduction_count; r++)
            mask |= (program->reductions[r].op == ops[i]) << r;
        if (mask)
            text_print(code,
                       integer ? "%d >> r & 1 ? integer_%s(x, y, 0, %d) : "
                               : "%d >> r & 1 ? formula_%s(x, y) : ",
                       mask, ir_op_name(ops[i]), integer && integer->saturates);
    }
    text_append(code, "0; }\n");
}

static void print_reductions(text *code, const ir_program *program)
{
    const bool integer = find_integer_reduction(program);
    print_combine(code, program);
    text_append(code, "FUNCTION accumulator identity(int r) { return ");
    for (int r = 0; r < program->reduction_count; r++) {
        const float identity = ir_identity(program->reductions[r].op);
        text_print(code, "r == %d ? %s(%s%s) : ", r, integer ? "encode_s64" : "",
                   identity < 0 ? "-" : "",
                   isinf(identity) ? "INFINITY"
                   : identity == 0 ? "0"
                                   : "1");
    }
    text_append(code, "0; }\nFUNCTION int phase_of(int r) { return ");
    for (int r = 0; r < program->reduction_count; r++)
        text_print(code, "r == %d ? %d : ", r, program->reductions[r].phase);
    text_append(code, "0; }\n");
}

/* Whether the operands that are not reduced are the same for all of a work-item's packs. */
static bool others_stay_put(const step *s, const reduce_layout *l)
{
    const epilogue *e = &s->epilogue;
    const bool keeps_lanes =
        l->threads_per_row % ceil_div(e->dims[l->style.axis], pack_length(&l->style)) == 0;
    for (int v = 0; v < e->view_count; v++)
        for (int axis = s->reduce.kept_rank; axis < e->rank; axis++)
            if (is_read_in_lanes(e, v) && !l->style.is_special[v] &&
                e->views[v].strides[axis] != 0 && !(axis == l->style.axis && keeps_lanes))
                return false;
    return true;
}

static bool copies_asynchronously(const planner *p, const epilogue *e, const epilogue_style *style)
{
    return p->target.device->ptx_architecture >= AMPERE &&
           style->width * dtype_size(e->views[0].type) == 16 &&
           e->dims[style->axis] % style->width == 0 &&
           moves_as_vector(p, &e->views[0], e->dims, e->rank, style->axis, style->width);
}

/* 0 if sums need no carrying. */
static int count_turns_per_carry(const reduce_layout *l)
{
    const int terms_per_turn = l->is_across ? 1 : l->style.width;
    const int64_t terms = ceil_div(l->packs, l->threads_per_row) * terms_per_turn;
    return terms > MOST_UNCARRIED_TERMS && !l->style.has_integer_inputs
               ? TERMS_PER_CARRY / terms_per_turn
               : 0;
}

static void include_rows(builder *b, const step *s, const reduce_layout *l)
{
    const epilogue *e = &s->epilogue;
    define(b, "KEPT_RANK", s->reduce.kept_rank);
    define(b, "ACROSS", l->is_across);
    define(b, "THREADS_PER_ROW", l->threads_per_row);
    define(b, "INTERLEAVED", l->is_across || l->fewest_rows > 1);
    define(b, "CACHED_PACKS", l->cached_packs);
    define(b, "COPIES_TO_CACHE",
           l->cached_packs && copies_asynchronously(b->planner, e, &l->style));
    define(b, "LOADS_OTHERS_ONCE", !l->held_packs && others_stay_put(s, l));
    name_view(b, "cached", 0);
    define(b, "HELD_PACKS", l->held_packs);
    define(b, "REDUCTIONS", max64(1, e->program.reduction_count));
    define(b, "PHASES", ir_phase_count(&e->program));
    define(b, "COMMON_PHASES", ir_common_phase_count(&e->program));
    define(b, "TURNS_PER_CARRY", count_turns_per_carry(l));
    define(b, "STORES_ONLY_TOTALS", stores_only_totals(s));
    pass_index(b, "rows", l->rows);
    pass_index(b, "packs", l->packs);
    print_epilogue(b, e, &l->style);
    print_reductions(&b->code, &e->program);
    include(b, source_reduce_cl);
}

static status plan_rows(planner *p, const step *original, int sub_group_size)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    if (s->reduce.kept_rank == e->rank)
        epilogue_insert_axis(e, e->rank);
    reduce_layout l = lay_out(p, s, sub_group_size);
    if (!take_wide_layout(p, s, &l) && !take_common_layout(p, s, &l) &&
        !plan_offer(p, "%s_%s", l.is_across ? "across" : "rows",
                    l.held_packs     ? "held"
                    : l.cached_packs ? "cached"
                                     : "streamed"))
        return passed_over();

    builder b;
    builder_init(&b, p, s);
    define(&b, "RESIDENT_GROUPS", l.cached_packs && l.group_size == LARGEST_GROUP ? 2 : 1);
    pass_order(&b);
    include_rows(&b, s, &l);
    const int64_t groups =
        ceil_div(l.rows, max64(1, l.group_size / count_sharers(&l.style) / l.threads_per_row));
    return builder_finish(&b, "reduce", (launch_shape){{groups}, {l.group_size}, l.shared_bytes});
}

static reduce_layout lay_out_prologue(const planner *p, const step *s, int group_size)
{
    reduce_layout l = lay_out_lanes(p, s, 0);
    mark_reduced_operands(&s->epilogue, l.style.is_special);
    l.group_size = group_size;
    l.threads_per_row = (int)max64(group_size / power_of_two_at_least(l.rows), 1);
    l.held_packs = (int)min64(ceil_div(l.packs, l.threads_per_row), INT16_MAX);
    return l;
}

bool fits_prologue(const planner *p, const step *s, int group_size)
{
    const epilogue *e = &s->epilogue;
    if (e->rank != 2 || s->reduce.kept_rank != 1 || !epilogue_has_one_store(e) || step_has_f64(s) ||
        stores_only_totals(s) || ir_reduces_only_in_fallback(&e->program))
        return false;
    for (int v = 0; v < e->view_count; v++)
        if (is_parameter(p, e->views[v].slot) ||
            view_reach(&e->views[v], e->dims, 2) > INT32_MAX / 2)
            return false;
    const reduce_layout l = lay_out_prologue(p, s, group_size);
    return !l.is_across && !l.style.has_integer_inputs && l.threads_per_row >= WARP_SIZE &&
           l.held_packs <= MOST_HELD_PACKS && l.held_packs * l.style.width <= MOST_HELD_VALUES / 2;
}

void add_prologue(builder *b, const step *s, int group_size)
{
    const reduce_layout l = lay_out_prologue(b->planner, s, group_size);
    define(b, "IS_PROLOGUE", true);
    name_view(b, "result", (int)(epilogue_output(&s->epilogue) - s->epilogue.views));
    include_rows(b, s, &l);
    builder_end_prologue(b);
}

static status plan_reduce(planner *p, const step *s)
{
    return plan_rows(p, s, 0);
}

static status plan_sub_groups(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    /* Intel's runtime for processors lacks ilogb() and ldexp() for sub-groups of 32. */
    const int sizes = p->target.device->block_read_sizes;
    const int size = sizes & 32 && !p->target.device->is_cpu ? 32 : sizes & 16;
    if (!size || p->target.device->max_group_size < size)
        return decline("the device has no block reads");
    if (step_has_f64(s))
        return decline("the step computes in f64");
    if (find_integer_reduction(&e->program))
        return decline("the step reduces integers of 64 bits");
    if (s->reduce.kept_rank == e->rank || e->dims[lane_axis(s)] < 2 * size ||
        !moves_as_vector(p, &e->views[0], e->dims, e->rank, lane_axis(s), 2 * size))
        return decline("the source has no long aligned lines");
    TRY(selftest_admit(p, FAMILY_SUB_GROUP_REDUCE));
    return plan_rows(p, s, size);
}

const implementation gpu_sub_group_reduce = {STEP_REDUCE, "sub_group_reduce", plan_sub_groups};
const implementation gpu_reduce = {STEP_REDUCE, "reduce", plan_reduce};
