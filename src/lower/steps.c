/* Reduce, window and contract steps. They see plain strides, so blocks go through scratch. */
#include "core/integers.h"
#include "lower/lowering.h"

#include <math.h>

status stage_output(planner *p, operand output, bool keep, staged_output *staged)
{
    *staged = (staged_output){output, output};
    if (operand_is_plain(&output))
        return dnnl_success;
    staged->plain = operand_scratch_like(p, output.type, &output);
    return keep ? lower_copy(p, staged->plain, output) : dnnl_success;
}

status unstage_output(planner *p, const staged_output *staged)
{
    if (operand_is_plain(&staged->output))
        return dnnl_success;
    return lower_copy(p, staged->output, staged->plain);
}

status make_plain(planner *p, operand *o)
{
    staged_output staged;
    TRY(stage_output(p, *o, true, &staged));
    *o = staged.plain;
    return dnnl_success;
}

status plain_view(planner *p, operand o, const arrangement *axes, view *out)
{
    TRY(make_plain(p, &o));
    *out = operand_view(&o, axes);
    return dnnl_success;
}

/* Stages operand `first` and those after it around the step. */
static status plan_staged(planner *p, const expression *e, const arrangement *axes, step *s,
                          int first)
{
    if (first == e->operand_count)
        return plan_expression_step(p, e, s);
    if (operand_fits(&e->operands[first], axes)) {
        s->epilogue.views[first] = operand_view(&e->operands[first], axes);
        return plan_staged(p, e, axes, s, first + 1);
    }
    staged_output staged;
    TRY(stage_output(p, e->operands[first], ir_has(&e->program, IR_LOAD, first), &staged));
    s->epilogue.views[first] = operand_view(&staged.plain, axes);
    TRY(plan_staged(p, e, axes, s, first + 1));
    return ir_has(&e->program, IR_STORE, first) ? unstage_output(p, &staged) : dnnl_success;
}

static int64_t count_indices(const arrangement *axes, int first, int end)
{
    int64_t count = 1;
    for (int i = first; i < end; i++)
        count *= axes->walks[i].length;
    return count;
}

static status lower_step(planner *p, const expression *e, const arrangement *axes, step *s)
{
    if (count_indices(axes, 0, axes->rank) == 0)
        return dnnl_success;
    s->epilogue.rank = axes->rank;
    for (int i = 0; i < axes->rank; i++)
        s->epilogue.dims[i] = axes->walks[i].length;
    s->epilogue.program = e->program;
    s->epilogue.view_count = e->operand_count;
    return plan_staged(p, e, axes, s, 0);
}

static void replace_by_constant(expression *e, ir_op op, int index, float value)
{
    ir_program *program = &e->program;
    if (!ir_has(program, op, index))
        return;
    const ir_node constant = program->nodes[ir_scalar(program, value)];
    ir_replace(program, op, index, IR_SCALAR, constant.index);
}

/* With nothing to fold, what is left is a map. */
static status lower_without_terms(planner *p, expression *e, const arrangement *axes,
                                  float identity)
{
    replace_by_constant(e, IR_INPUT, 0, identity);
    replace_by_constant(e, IR_INPUT, 1, 0);
    return lower_step(p, e, axes, &(step){STEP_MAP});
}

static status lower_empty_rows(planner *p, expression *e, arrangement axes, int kept_rank)
{
    bool stores = false;
    for (int i = 0; i < e->operand_count; i++)
        if (operand_elements(&e->operands[i]) == 0) {
            replace_by_constant(e, IR_LOAD, i, 0);
            replace_by_constant(e, IR_STORE, i, 0);
        } else {
            stores |= ir_has(&e->program, IR_STORE, i);
        }
    for (int i = 0; i < e->program.reduction_count; i++)
        replace_by_constant(e, IR_REDUCE, i, ir_identity(e->program.reductions[i].op));
    e->program.reduction_count = 0;
    e->program.range_check = 0;
    axes.rank = kept_rank;
    return stores ? lower_step(p, e, &axes, &(step){STEP_MAP}) : dnnl_success;
}

status lower_reduce_arranged(planner *p, expression *e, const arrangement *axes, int kept_rank)
{
    if (count_indices(axes, kept_rank, axes->rank) == 0)
        return lower_empty_rows(p, e, *axes, kept_rank);
    /* Implementations may count on at least one axis of each kind. */
    arrangement both = {0};
    if (kept_rank == 0)
        arrange(&both, 0, 1, 0);
    step s = {STEP_REDUCE, .reduce.kept_rank = both.rank + kept_rank};
    for (int i = 0; i < axes->rank; i++)
        both.walks[both.rank++] = axes->walks[i];
    if (kept_rank == axes->rank)
        arrange(&both, 0, 1, 0);
    return lower_step(p, e, &both, &s);
}

static void arrange_masked(arrangement *axes, const expression *e, int mask)
{
    for (int axis = 0; axis < e->rank; axis++)
        if (mask >> axis & 1)
            arrange(axes, axis, e->dims[axis], 1);
}

status lower_reduce(planner *p, expression *e, int mask)
{
    arrangement axes = {0};
    arrange_masked(&axes, e, ~mask);
    const int kept_rank = axes.rank;
    arrange_masked(&axes, e, mask);
    return lower_reduce_arranged(p, e, &axes, kept_rank);
}

static bool reads_nothing(const sliding_axis *spatial, int rank)
{
    for (int i = 0; i < rank; i++)
        if (spatial[i].extent == 0 || spatial[i].taps == 0)
            return true;
    return false;
}

status lower_window(planner *p, expression *e, const arrangement *axes, const window_step *w)
{
    if (reads_nothing(w->spatial, w->spatial_rank))
        return lower_without_terms(p, e, axes, w->op == WINDOW_MAX ? -INFINITY : 0);
    return lower_step(p, e, axes, &(step){STEP_WINDOW, .window = *w});
}

status lower_contract(planner *p, expression *e, const arrangement *axes, const contract_step *c)
{
    if (c->depth == 0 || reads_nothing(c->spatial, c->spatial_rank))
        return lower_without_terms(p, e, axes, 0);
    const step_kind kind = c->is_quantized ? STEP_QUANTIZED_CONTRACT : STEP_CONTRACT;
    return lower_step(p, e, axes, &(step){kind, .contract = *c});
}
