#include "plan/split_reduce.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "ir/types.h"

#include <math.h>

/* `parts` stretches of `length` along the first reduced axis, from `start`, as a new first axis. */
static status plan_stretches(planner *p, const step *original, int first_partial, int64_t start,
                             int64_t parts, int64_t length, int64_t first_part)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    const int axis = ++s->reduce.kept_rank;
    epilogue_insert_axis(e, 0);
    e->dims[0] = parts;
    e->dims[axis] = length;
    for (int v = 0; v < e->view_count; v++) {
        view *moved = &e->views[v];
        const bool is_partial = v >= first_partial;
        moved->strides[0] = (is_partial ? 1 : length) * moved->strides[axis];
        moved->offset += (is_partial ? first_part : start) * moved->strides[axis];
        moved->strides[axis] *= !is_partial;
    }
    return parts > 0 && length > 0 ? plan_step(p, s) : dnnl_success;
}

static dtype real_type(const step *s)
{
    return step_has_f64(s) ? dnnl_f64 : dnnl_f32;
}

/* A bound on what a part of `length` gives, or 0 if the step does not reduce integers. */
static double bound_of_part(const step *s, int64_t length)
{
    const ir_node *reduction = find_integer_reduction(&s->epilogue.program);
    const int first = s->reduce.kept_rank + 1;
    if (!reduction)
        return 0;
    if (s->epilogue.program.reductions[reduction->index].op != IR_add)
        return INFINITY;
    double bounds[IR_MAX_NODES];
    find_integer_bounds(s, bounds);
    return bounds[reduction->operands[0]] *
           (double)(length * product(s->epilogue.dims + first, s->epilogue.rank - first));
}

bool has_exact_f32_parts(const step *s)
{
    return bound_of_part(s, 1) <= EXACT_IN_F32;
}

/* A value for each row, in so many copies along the first reduced axis. */
static view reserve_rows(planner *p, const step *s, dtype type, int64_t copies, part_layout layout)
{
    const int kept = s->reduce.kept_rank;
    const int64_t rows = product(s->epilogue.dims, kept);
    view v = plan_scratch(p, type, rows * copies);
    view_lay_out(&v, s->epilogue.dims, kept + (layout == PARTS_SIDE_BY_SIDE));
    if (layout == PARTS_APART && copies > 1)
        v.strides[kept] = rows;
    return v;
}

static bool is_row_store(const step *s, const ir_node *node)
{
    return node->op == IR_STORE &&
           is_constant_from(&s->epilogue, &s->epilogue.views[node->index], s->reduce.kept_rank);
}

bool stores_beside_reductions(const epilogue *e, int kept_rank)
{
    bool needs_totals[IR_MAX_NODES];
    for (int n = 0; n < e->program.node_count; n++) {
        const ir_node *node = &e->program.nodes[n];
        needs_totals[n] = node->op == IR_REDUCE;
        for (int i = 0; i < ir_operand_count(node->op); i++)
            needs_totals[n] |= needs_totals[node->operands[i]];
        if (ir_writes(node->op) &&
            (node->op != IR_STORE ||
             needs_totals[n] != is_constant_from(e, &e->views[node->index], kept_rank)))
            return false;
    }
    return !e->program.range_check;
}

/* Moves the stores that happen once a row from `s` to `sum`, which has the totals in `totals`.
 * Those are the views of `s` from `first_total` on. */
static status store_with_sum(step *sum, step *s, int first_total, const ir_value *totals)
{
    const int kept = s->reduce.kept_rank, first_view = sum->epilogue.view_count;
    NEW(ir_program, rows);
    *rows = s->epilogue.program;
    for (int i = 0; i < rows->node_count; i++)
        if (rows->nodes[i].op == IR_STORE)
            ir_drop(is_row_store(s, &rows->nodes[i]) ? &s->epilogue.program : rows, i);
    for (int v = 0; v < s->epilogue.view_count; v++) {
        view *added =
            &sum->epilogue.views[epilogue_add_view(&sum->epilogue, &s->epilogue.views[v])];
        added->strides[kept] = 0;
        if (v >= first_total)
            ir_replace(rows, IR_LOAD, v, IR_INPUT, v - first_total);
    }
    ir_prune(rows);
    ir_inline(&sum->epilogue.program, rows, first_view, totals);
    return dnnl_success;
}

/* Computes the reductions of `phase`, and has `s` load them from then on. */
static status plan_phase(planner *p, step *s, int phase, int64_t length, part_layout layout,
                         bool is_last)
{
    const int kept = s->reduce.kept_rank, first_partial = s->epilogue.view_count;
    const int64_t extent = s->epilogue.dims[kept], whole = extent / length;
    const double bound = bound_of_part(s, length);
    const dtype total_type = bound > 0 ? dnnl_s64 : real_type(s);
    const dtype partial_type = bound > 0 && bound <= INT32_MAX ? dnnl_s32 : total_type;
    COPY_STEP(parts, s);
    NEW(step, sum);
    sum->kind = STEP_REDUCE;
    sum->reduce.kept_rank = kept;
    sum->epilogue.rank = kept + 1;
    ir_program *program = &parts->epilogue.program, *summing = &sum->epilogue.program;
    for (int axis = 0; axis <= kept; axis++)
        sum->epilogue.dims[axis] = axis < kept ? s->epilogue.dims[axis] : ceil_div(extent, length);

    /* A GPU's kernel would read its operands again to store. */
    const bool parts_store = is_last && p->target.device->language == LANGUAGE_NONE &&
                             stores_beside_reductions(&s->epilogue, kept);
    ir_value totals[IR_MAX_REDUCTIONS];
    int count = 0;
    for (int i = 0; i < s->epilogue.program.node_count; i++) {
        const ir_node node = program->nodes[i];
        if (node.op == IR_STORE)
            ir_drop(parts_store && !is_row_store(s, &node) ? &s->epilogue.program : program, i);
        if (node.op != IR_REDUCE || program->reductions[node.index].phase != phase)
            continue;
        const view partial = reserve_rows(p, s, partial_type, sum->epilogue.dims[kept], layout);
        const view total =
            reserve_rows(p, s, total_type, layout == PARTS_APART ? 1 : extent, layout);
        ir_store(program, epilogue_add_view(&parts->epilogue, &partial), (ir_value)i);
        const ir_value term = ir_load(summing, epilogue_add_view(&sum->epilogue, &partial));
        totals[count] = ir_reduce(summing, program->reductions[node.index].op, term);
        ir_store(summing, epilogue_add_view(&sum->epilogue, &total), totals[count++]);
        ir_replace(&s->epilogue.program, IR_REDUCE, node.index, IR_LOAD,
                   epilogue_add_view(&s->epilogue, &total));
    }
    ir_prune(program);
    for (int r = 0; r < program->reduction_count; r++)
        program->reductions[r].phase = program->reductions[r].phase == phase ? 0 : -1;

    TRY(plan_stretches(p, parts, first_partial, 0, whole, length, 0));
    TRY(plan_stretches(p, parts, first_partial, whole * length, 1, extent % length, whole));
    const bool has_room = count <= IR_MAX_INPUTS &&
                          sum->epilogue.view_count + s->epilogue.view_count <= MAX_VIEWS &&
                          summing->node_count + s->epilogue.program.node_count <= IR_MAX_NODES;
    if (is_last && has_room && layout == PARTS_APART && bound == 0)
        TRY(store_with_sum(sum, s, first_partial, totals));
    return plan_step(p, sum);
}

/* The stores that happen once a row, or else the others. */
static status plan_stores(planner *p, const step *original, bool once_a_row)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    int stores = 0;
    for (int i = 0; i < e->program.node_count; i++) {
        const ir_node node = e->program.nodes[i];
        if (node.op == IR_STORE && is_row_store(s, &node) != once_a_row)
            ir_drop(&e->program, i);
        stores += e->program.nodes[i].op == IR_STORE;
    }
    ir_prune(&e->program);
    e->program.reduction_count = 0;
    for (int axis = kept; once_a_row && axis < e->rank; axis++)
        e->dims[axis] = 1;
    s->kind = STEP_MAP;
    return stores ? plan_step(p, s) : dnnl_success;
}

/* Marks the nodes that are the same all along a row. */
static void mark_row_values(const step *s, bool is_row_value[IR_MAX_NODES])
{
    const epilogue *e = &s->epilogue;
    for (int i = 0; i < e->program.node_count; i++) {
        const ir_node *node = &e->program.nodes[i];
        const bool is_memory = ir_has_view(node->op);
        is_row_value[i] =
            !is_memory || is_constant_from(e, &e->views[node->index], s->reduce.kept_rank);
        for (int j = 0;
             node->op != IR_REDUCE && !ir_writes(node->op) && j < ir_operand_count(node->op); j++)
            is_row_value[i] &= is_row_value[node->operands[j]];
    }
}

/* Has `rows` store a node's value, and `s` load it. Between them, `spread` makes its copies. */
static void hand_over(planner *p, step *rows, step *spread, step *s, int node, part_layout layout)
{
    view value = reserve_rows(p, s, real_type(s), 1, PARTS_APART);
    ir_store(&rows->epilogue.program, epilogue_add_view(&rows->epilogue, &value), (ir_value)node);
    if (layout == PARTS_SIDE_BY_SIDE) {
        epilogue *e = &spread->epilogue;
        const ir_value loaded = ir_load(&e->program, epilogue_add_view(e, &value));
        value = reserve_rows(p, s, real_type(s), e->dims[e->rank - 1], layout);
        ir_store(&e->program, epilogue_add_view(e, &value), loaded);
    }
    s->epilogue.program.nodes[node] = (ir_node){IR_LOAD, epilogue_add_view(&s->epilogue, &value)};
}

/* One step over whole rows checks the totals, which are the views from `first_total` on, and runs
 * the fallback if it must. It computes all that is the same along a row, and leaves `s` the rest.
 */
static status plan_fallback(planner *p, step *s, int first_total, part_layout layout)
{
    const int kept = s->reduce.kept_rank;
    COPY_STEP(rows, s);
    NEW(step, spread);
    spread->kind = STEP_MAP;
    spread->epilogue.rank = kept + 1;
    ir_program *program = &rows->epilogue.program;
    for (int axis = 0; axis <= kept; axis++)
        spread->epilogue.dims[axis] = s->epilogue.dims[axis];
    for (int v = first_total; v < rows->epilogue.view_count; v++)
        rows->epilogue.views[v].strides[kept] = 0;
    for (int r = 0; r < program->reduction_count; r++)
        program->reductions[r].phase -= program->first_fallback_phase;
    program->first_fallback_phase = 0;

    bool is_row_value[IR_MAX_NODES] = {0}, is_needed[IR_MAX_NODES] = {0};
    mark_row_values(rows, is_row_value);
    for (int i = s->epilogue.program.node_count - 1; i >= 0; i--) {
        const ir_node node = program->nodes[i];
        if (node.op == IR_STORE) {
            is_needed[i] = !is_row_value[i];
            ir_drop(is_row_value[i] ? &s->epilogue.program : program, i);
        }
        if (is_needed[i] && is_row_value[i] && node.op >= IR_REDUCE)
            hand_over(p, rows, spread, s, i, layout);
        for (int j = 0; is_needed[i] && !is_row_value[i] && j < ir_operand_count(node.op); j++)
            is_needed[node.operands[j]] = true;
    }
    ir_prune(program);
    TRY(plan_step(p, rows));
    return spread->epilogue.view_count ? plan_step(p, spread) : dnnl_success;
}

status plan_split_reduce(planner *p, const step *s, int64_t length, part_layout layout)
{
    const epilogue *e = &s->epilogue;
    /* f32 is enough for parts of an integer sum that are short. */
    if (bound_of_part(s, 1) > 0 && has_exact_f32_parts(s))
        length = min64(length, (int64_t)(EXACT_IN_F32 / bound_of_part(s, 1)));
    COPY_STEP(rest, s);
    for (int phase = 0; phase < ir_common_phase_count(&e->program); phase++)
        TRY(plan_phase(p, rest, phase, length, layout,
                       phase == ir_phase_count(&e->program) - 1 && !e->program.range_check));
    if (e->program.range_check)
        TRY(plan_fallback(p, rest, e->view_count, layout));
    TRY(plan_stores(p, rest, false));
    return plan_stores(p, rest, true);
}
