/* Reduce, window and contract steps. They see plain strides, so most blocks go through scratch. */
#include "core/integers.h"
#include "lower/lowering.h"

#include <math.h>
#include <stdlib.h>

status stage_output(stage_list *l, operand output, bool keep, staged_output *staged)
{
    *staged = (staged_output){output, output};
    if (operand_is_plain(&output))
        return dnnl_success;
    staged->plain = operand_temporary_like(l, output.type, &output);
    return keep ? lower_copy(l, staged->plain, output) : dnnl_success;
}

status unstage_output(stage_list *l, const staged_output *staged)
{
    if (operand_is_plain(&staged->output))
        return dnnl_success;
    return lower_copy(l, staged->output, staged->plain);
}

status make_plain(stage_list *l, operand *o)
{
    staged_output staged;
    TRY(stage_output(l, *o, true, &staged));
    *o = staged.plain;
    return dnnl_success;
}

status plain_view(stage_list *l, operand o, const arrangement *axes, view *out)
{
    TRY(make_plain(l, &o));
    *out = operand_view(&o, axes);
    return dnnl_success;
}

status stage_operands(stage_list *l, expression *e, const arrangement *axes, staged_operands *out)
{
    *out = (staged_operands){0};
    for (int i = 0; i < e->operand_count; i++) {
        if (axes && operand_fits(&e->operands[i], axes))
            continue;
        staged_output staged;
        TRY(stage_output(l, e->operands[i], ir_has(&e->program, IR_LOAD, i), &staged));
        e->operands[i] = staged.plain;
        if (!ir_has(&e->program, IR_STORE, i))
            continue;
        staged_output *stored = APPEND(out->stored, out->count);
        if (!stored)
            return out_of_memory();
        *stored = staged;
    }
    return dnnl_success;
}

status finish_staging(stage_list *l, staged_operands *staged, status so_far)
{
    while (staged->count && so_far == dnnl_success)
        so_far = unstage_output(l, &staged->stored[--staged->count]);
    free(staged->stored);
    return so_far;
}

static int64_t count_indices(const arrangement *axes, int first, int end)
{
    int64_t count = 1;
    for (int i = first; i < end; i++)
        count *= axes->walks[i].length;
    return count;
}

static status lower_step(stage_list *l, expression *e, const arrangement *axes, step *s)
{
    if (count_indices(axes, 0, axes->rank) == 0)
        return dnnl_success;
    s->epilogue.rank = axes->rank;
    for (int i = 0; i < axes->rank; i++)
        s->epilogue.dims[i] = axes->walks[i].length;
    s->epilogue.program = e->program;
    s->epilogue.view_count = e->operand_count;
    staged_operands staged;
    const status result = stage_operands(l, e, axes, &staged);
    for (int i = 0; i < e->operand_count; i++)
        s->epilogue.views[i] = operand_view(&e->operands[i], axes);
    return finish_staging(l, &staged,
                          result == dnnl_success ? stages_add(l, s, !e->is_helper) : result);
}

static status lower_arranged_map(stage_list *l, expression *e, const arrangement *axes)
{
    NEW(step, s);
    s->kind = STEP_MAP;
    return lower_step(l, e, axes, s);
}

static void replace_by_constant(expression *e, ir_op op, int index, double value)
{
    ir_program *program = &e->program;
    if (!ir_has(program, op, index))
        return;
    const ir_node constant = program->nodes[ir_scalar(program, value)];
    ir_replace(program, op, index, IR_SCALAR, constant.index);
}

/* With no terms, what is left is a map. */
static status lower_without_terms(stage_list *l, expression *e, const arrangement *axes,
                                  double identity)
{
    replace_by_constant(e, IR_INPUT, 0, identity);
    replace_by_constant(e, IR_INPUT, 1, 0);
    replace_by_constant(e, IR_INPUT, 2, 1);
    return lower_arranged_map(l, e, axes);
}

static status lower_empty_rows(stage_list *l, expression *e, arrangement axes, int kept_rank)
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
    return stores ? lower_arranged_map(l, e, &axes) : dnnl_success;
}

/* The size of the blocks in which an operand has the channels that a walk goes through, or 0. */
static int64_t find_block(const expression *e, walk w)
{
    for (const operand *o = e->operands; o < e->operands + e->operand_count; o++) {
        const block *b = o->blocks;
        if (o->block_count == 1 && b->axis == 1 && w.axis == 1 && w.spacing == 1 && w.first == 0 &&
            w.length > b->size)
            return b->size;
    }
    return 0;
}

/* A kept walk through whole blocks becomes two. Implementations may count on at least one axis of
 * each kind. Returns how many are kept. */
static int arrange_reduce(arrangement *out, const expression *e, const arrangement *axes,
                          int kept_rank)
{
    *out = (arrangement){0};
    if (kept_rank == 0)
        arrange(out, 0, 1, 0);
    for (int i = 0; i < kept_rank; i++) {
        walk w = axes->walks[i];
        const int64_t size = find_block(e, w);
        if (size && w.length % size == 0) {
            arrange(out, w.axis, w.length / size, size);
            w.length = size;
        }
        out->walks[out->rank++] = w;
    }
    const int kept = out->rank;
    for (int i = kept_rank; i < axes->rank; i++)
        out->walks[out->rank++] = axes->walks[i];
    if (kept_rank == axes->rank)
        arrange(out, 0, 1, 0);
    return kept;
}

static bool needs_no_staging(const expression *e, const arrangement *axes, int kept_rank)
{
    arrangement both;
    arrange_reduce(&both, e, axes, kept_rank);
    for (int i = 0; i < e->operand_count; i++)
        if (!operand_fits(&e->operands[i], &both))
            return false;
    return true;
}

static status lower_rows(stage_list *l, expression *e, const arrangement *axes, int kept_rank)
{
    NEW(step, s);
    s->kind = STEP_REDUCE;
    s->reduce.is_rough = e->is_rough;
    arrangement both;
    s->reduce.kept_rank = arrange_reduce(&both, e, axes, kept_rank);
    return lower_step(l, e, &both, s);
}

status lower_reduce_arranged(stage_list *l, expression *e, const arrangement *axes, int kept_rank)
{
    if (count_indices(axes, kept_rank, axes->rank) == 0)
        return lower_empty_rows(l, e, *axes, kept_rank);
    /* A last block that is not full takes a step of its own. */
    for (int i = 0; i < kept_rank; i++) {
        const int64_t size = find_block(e, axes->walks[i]),
                      over = size ? axes->walks[i].length % size : 0;
        if (!over || axes->walks[i].length != e->dims[1])
            continue;
        arrangement whole = *axes, rest = *axes;
        whole.walks[i].length -= over;
        rest.walks[i].length = over;
        NEW(expression, last);
        *last = *e;
        for (operand *o = last->operands; o < last->operands + last->operand_count; o++)
            *o = o->dims[1] > 1 ? operand_part(*o, 1, whole.walks[i].length, over) : *o;
        if (needs_no_staging(e, &whole, kept_rank) && needs_no_staging(last, &rest, kept_rank)) {
            TRY(lower_rows(l, e, &whole, kept_rank));
            return lower_rows(l, last, &rest, kept_rank);
        }
    }
    return lower_rows(l, e, axes, kept_rank);
}

static void arrange_masked(arrangement *axes, const expression *e, int mask)
{
    for (int axis = 0; axis < e->rank; axis++)
        if (mask >> axis & 1)
            arrange(axes, axis, e->dims[axis], 1);
}

status lower_reduce(stage_list *l, expression *e, int mask)
{
    arrangement axes = {0};
    arrange_masked(&axes, e, ~mask);
    const int kept_rank = axes.rank;
    arrange_masked(&axes, e, mask);
    return lower_reduce_arranged(l, e, &axes, kept_rank);
}

static bool reads_nothing(const sliding_axis *spatial, int rank)
{
    for (int i = 0; i < rank; i++)
        if (spatial[i].extent == 0 || spatial[i].taps == 0)
            return true;
    return false;
}

status lower_window(stage_list *l, expression *e, const arrangement *axes, const window_step *w)
{
    if (reads_nothing(w->spatial, w->spatial_rank))
        return lower_without_terms(l, e, axes, w->op == WINDOW_MAX ? -INFINITY : 0);
    NEW(step, s);
    s->kind = STEP_WINDOW;
    s->window = *w;
    return lower_step(l, e, axes, s);
}

status lower_contract(stage_list *l, expression *e, const arrangement *axes, const contract_step *c)
{
    if (c->k == 0 || reads_nothing(c->spatial, c->spatial_rank))
        return lower_without_terms(l, e, axes, 0);
    NEW(step, s);
    s->kind = c->is_quantized ? STEP_QUANTIZED_CONTRACT : STEP_CONTRACT;
    s->contract = *c;
    return lower_step(l, e, axes, s);
}
