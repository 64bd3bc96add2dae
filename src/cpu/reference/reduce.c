/* One thread takes a whole row: a pass for each phase of reductions, then one that stores. */
#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"
#include "ir/range_check.h"

/* Drops the stores that happen once for a row. Returns whether any other is left. */
static bool drop_row_stores(const step *s, row_pass *pass)
{
    const epilogue *e = &s->epilogue;
    const ir_program *program = pass->program;
    bool any_left = false;
    for (int n = 0; n < program->node_count; n++)
        if (program->nodes[n].op == IR_STORE) {
            pass->needed[n] =
                !is_constant_from(e, &e->views[program->nodes[n].index], s->reduce.kept_rank);
            any_left |= pass->needed[n];
        }
    return any_left;
}

/* Goes on from the pass's phase to before `end`. */
static void run_phases(const step *s, const bindings *buffers, tile *t, row_pass *pass, int end)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank, storing = ir_phase_count(pass->program);
    const int64_t tiles = count_tiles(e, kept);
    for (; pass->phase < end; pass->phase++) {
        ir_mark_phase(pass->program, pass->phase, pass->needed);
        for (int64_t i = 0; i < tiles; i++) {
            if (i == 1 && pass->phase == storing && !drop_row_stores(s, pass))
                break;
            find_tile(e, kept, i, t);
            interpret(e, buffers, t, pass);
        }
    }
}

static void reduce_row(const step *s, const bindings *buffers, int64_t row)
{
    const epilogue *e = &s->epilogue;
    tile t;
    unravel(row, e->dims, s->reduce.kept_rank, t.index);
    ir_program common = e->program;
    ir_drop_fallback(&common);
    row_pass pass = {&common};
    for (int r = 0; r < e->program.reduction_count; r++)
        pass.totals[r] = ir_identity(e->program.reductions[r].op);
    run_phases(s, buffers, &t, &pass, ir_common_phase_count(&common));
    if (common.range_check) {
        ir_mark_range_check(&common, pass.needed);
        find_tile(e, s->reduce.kept_rank, 0, &t);
        interpret(e, buffers, &t, &pass);
    }
    if (pass.is_out_of_range)
        pass.program = &e->program;
    run_phases(s, buffers, &t, &pass, ir_phase_count(pass.program) + 1);
}

static status plan_reduce(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    return plan_pieces(p, s, reduce_row, product(e->dims, kept), TILE * count_tiles(e, kept));
}

const implementation plain_reduce = {STEP_REDUCE, "plain_reduce", plan_reduce};
