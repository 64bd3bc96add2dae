/* Reduce steps with too few rows to fill the device. Each phase becomes two shorter reductions, of
 * parts of the rows and then of the parts, and maps do the stores. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/print_epilogue.h"
#include "gpu/reduce.h"

enum { SHORTEST_PART = 4096, SHORTEST_PART_ACROSS = 256, PART_ALIGNMENT = 16 };

/* Leaves the node in place, so that no other has to be renumbered. */
static void drop_node(ir_program *program, int i)
{
    program->nodes[i] = (ir_node){IR_SCALAR};
}

/* Drops the nodes that no store needs. */
static void prune(ir_program *program)
{
    bool needed[IR_MAX_NODES] = {0};
    for (int i = program->node_count - 1; i >= 0; i--) {
        const ir_node *node = &program->nodes[i];
        if (!needed[i] && node->op != IR_STORE)
            drop_node(program, i);
        for (int j = 0; j < ir_operand_count(node->op); j++)
            needed[node->operands[j]] = true;
    }
}

/* `parts` stretches of `length` along the first reduced axis, from `start`, as a new first axis. */
static status plan_stretches(planner *p, step s, int first_partial, int64_t start, int64_t parts,
                             int64_t length, int64_t first_part)
{
    epilogue *e = &s.epilogue;
    const int axis = ++s.reduce.kept_rank;
    const int64_t rows = product(e->dims, axis - 1);
    epilogue_insert_axis(e, 0);
    e->dims[0] = parts;
    e->dims[axis] = length;
    for (int v = 0; v < e->view_count; v++) {
        view *moved = &e->views[v];
        moved->strides[0] = v < first_partial ? length * moved->strides[axis] : rows;
        moved->offset += v < first_partial ? start * moved->strides[axis] : first_part * rows;
    }
    return parts > 0 && length > 0 ? plan_step(p, &s) : dnnl_success;
}

static view reserve_rows(planner *p, const step *s, int64_t copies)
{
    view v = plan_scratch(p, step_has_f64(s) ? dnnl_f64 : dnnl_f32,
                          product(s->epilogue.dims, s->reduce.kept_rank) * copies);
    view_lay_out(&v, s->epilogue.dims, s->reduce.kept_rank);
    return v;
}

/* Computes the reductions of `phase`, and has `s` load them from then on. */
static status plan_phase(planner *p, step *s, int phase, int64_t length)
{
    const int kept = s->reduce.kept_rank, first_partial = s->epilogue.view_count;
    const int64_t extent = s->epilogue.dims[kept], whole = extent / length;
    step parts = *s, sum = {STEP_REDUCE, .reduce.kept_rank = kept, .epilogue.rank = kept + 1};
    ir_program *program = &parts.epilogue.program, *summing = &sum.epilogue.program;
    for (int axis = 0; axis <= kept; axis++)
        sum.epilogue.dims[axis] = axis < kept ? s->epilogue.dims[axis] : ceil_div(extent, length);

    for (int i = 0; i < s->epilogue.program.node_count; i++) {
        const ir_node node = program->nodes[i];
        if (node.op == IR_STORE)
            drop_node(program, i);
        if (node.op != IR_REDUCE || program->reductions[node.index].phase != phase)
            continue;
        view partial = reserve_rows(p, s, sum.epilogue.dims[kept]);
        const view total = reserve_rows(p, s, 1);
        ir_store(program, epilogue_add_view(&parts.epilogue, &partial), (ir_value)i);
        partial.strides[kept] = product(s->epilogue.dims, kept);
        const ir_value term = ir_load(summing, epilogue_add_view(&sum.epilogue, &partial));
        ir_store(summing, epilogue_add_view(&sum.epilogue, &total),
                 ir_reduce(summing, program->reductions[node.index].fold, term));
        ir_replace(&s->epilogue.program, IR_REDUCE, node.index, IR_LOAD,
                   epilogue_add_view(&s->epilogue, &total));
    }
    prune(program);
    for (int r = 0; r < program->reduction_count; r++)
        program->reductions[r].phase = program->reductions[r].phase == phase ? 0 : -1;

    TRY(plan_stretches(p, parts, first_partial, 0, whole, length, 0));
    TRY(plan_stretches(p, parts, first_partial, whole * length, 1, extent % length, whole));
    return plan_step(p, &sum);
}

/* The stores that happen once a row, or else the others. */
static status plan_stores(planner *p, step s, bool once_a_row)
{
    epilogue *e = &s.epilogue;
    const int kept = s.reduce.kept_rank;
    int stores = 0;
    for (int i = 0; i < e->program.node_count; i++) {
        const ir_node node = e->program.nodes[i];
        if (node.op == IR_STORE && is_constant_from(e, &e->views[node.index], kept) != once_a_row)
            drop_node(&e->program, i);
        stores += e->program.nodes[i].op == IR_STORE;
    }
    prune(&e->program);
    e->program.reduction_count = 0;
    for (int axis = kept; once_a_row && axis < e->rank; axis++)
        e->dims[axis] = 1;
    s.kind = STEP_MAP;
    return stores ? plan_step(p, &s) : dnnl_success;
}

static status plan_split(planner *p, const step *original)
{
    step s = *original;
    const epilogue *e = &s.epilogue;
    const int kept = s.reduce.kept_rank;
    const int64_t row_length = product(e->dims + kept, e->rank - kept);
    const bool is_across = kept < e->rank && reduces_across(&s);
    const int64_t groups = ceil_div(product(e->dims, kept), is_across ? 64 : 1);
    const int64_t parts = min64(INT64_C(4) * p->target.device->compute_units / groups,
                                row_length / (is_across ? SHORTEST_PART_ACROSS : SHORTEST_PART));
    if (parts < 8 || e->rank == MAX_RANK)
        return decline("the rows are many or short");
    if (!plan_offer(p, "parts"))
        return passed_over();

    int64_t length = ceil_div(e->dims[kept], parts);
    if (kept == e->rank - 1)
        length = round_up(length, PART_ALIGNMENT);
    for (int phase = 0; phase < ir_phase_count(&original->epilogue.program); phase++)
        TRY(plan_phase(p, &s, phase, length));
    TRY(plan_stores(p, s, false));
    return plan_stores(p, s, true);
}

const implementation gpu_split_reduce = {STEP_REDUCE, "split_reduce", plan_split};
