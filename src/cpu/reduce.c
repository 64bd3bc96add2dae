/* One thread takes a whole row: a pass for each phase of reductions, then one that stores. */
#include "core/integers.h"
#include "cpu/interpreter.h"
#include "cpu/plain.h"

static bool is_stored_once(const step *s, const view *v)
{
    const epilogue *e = &s->epilogue;
    for (int axis = s->reduce.kept_rank; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && v->strides[axis] != 0)
            return false;
    return true;
}

/* Drops the stores that happen once for a row. Returns whether any other is left. */
static bool drop_row_stores(const step *s, row_pass *pass)
{
    const ir_program *program = &s->epilogue.program;
    bool any_left = false;
    for (int n = 0; n < program->node_count; n++)
        if (program->nodes[n].op == IR_STORE) {
            pass->needed[n] = !is_stored_once(s, &s->epilogue.views[program->nodes[n].index]);
            any_left |= pass->needed[n];
        }
    return any_left;
}

static void reduce_row(const step *s, const buffer *buffers, int64_t row)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank, storing = ir_phase_count(&e->program);
    const int64_t tiles = count_tiles(e, kept);
    tile t;
    unravel(row, e->dims, kept, t.index);
    row_pass pass;
    for (int r = 0; r < e->program.reduction_count; r++)
        pass.totals[r] = ir_identity(e->program.reductions[r].fold);
    for (pass.phase = 0; pass.phase <= storing; pass.phase++) {
        ir_mark_phase(&e->program, pass.phase, pass.needed);
        for (int64_t i = 0; i < tiles; i++) {
            if (i == 1 && pass.phase == storing && !drop_row_stores(s, &pass))
                break;
            find_tile(e, kept, i, &t);
            interpret(e, buffers, &t, &pass);
        }
    }
}

static status plan_reduce(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    return plan_pieces(p, s, reduce_row, product(e->dims, kept), TILE * count_tiles(e, kept));
}

const implementation plain_reduce = {STEP_REDUCE, "plain_reduce", plan_reduce};
