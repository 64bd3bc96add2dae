#include "ir/split_reduce.h"

#include "core/integers.h"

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
    return parts > 0 && length > 0 ? plan_step(p, &s) : dnnl_success;
}

/* A value for each row, in so many copies along the first reduced axis. */
static view reserve_rows(planner *p, const step *s, int64_t copies, part_layout layout)
{
    const int kept = s->reduce.kept_rank;
    const int64_t rows = product(s->epilogue.dims, kept);
    view v = plan_scratch(p, step_has_f64(s) ? dnnl_f64 : dnnl_f32, rows * copies);
    view_lay_out(&v, s->epilogue.dims, kept + (layout == PARTS_SIDE_BY_SIDE));
    if (layout == PARTS_APART && copies > 1)
        v.strides[kept] = rows;
    return v;
}

/* Computes the reductions of `phase`, and has `s` load them from then on. */
static status plan_phase(planner *p, step *s, int phase, int64_t length, part_layout layout)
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
        const view partial = reserve_rows(p, s, sum.epilogue.dims[kept], layout);
        const view total = reserve_rows(p, s, layout == PARTS_APART ? 1 : extent, layout);
        ir_store(program, epilogue_add_view(&parts.epilogue, &partial), (ir_value)i);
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

status plan_split_reduce(planner *p, const step *s, int64_t length, part_layout layout)
{
    step rest = *s;
    for (int phase = 0; phase < ir_phase_count(&s->epilogue.program); phase++)
        TRY(plan_phase(p, &rest, phase, length, layout));
    TRY(plan_stores(p, rest, false));
    return plan_stores(p, rest, true);
}
