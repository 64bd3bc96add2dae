/* One thread takes a whole row: a pass for each phase of reductions, then the stores. */
#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"
#include "ir/range_check.h"
#include "ir/rewrites.h"

static void run_tiles(const step *s, const bindings *buffers, tile *t, row_pass *pass)
{
    const int64_t tiles = count_tiles(&s->epilogue, s->reduce.kept_rank);
    for (int64_t i = 0; i < tiles; i++) {
        find_tile(&s->epilogue, s->reduce.kept_rank, i, t);
        interpret(&s->epilogue, buffers, t, pass);
    }
}

static void run_once(const step *s, const bindings *buffers, tile *t, row_pass *pass)
{
    find_tile(&s->epilogue, s->reduce.kept_rank, 0, t);
    t->count = 1;
    interpret(&s->epilogue, buffers, t, pass);
}

/* Goes on from the pass's phase to before `end`. */
static void run_phases(const step *s, const bindings *buffers, tile *t, row_pass *pass, int end)
{
    for (; pass->phase < end; pass->phase++) {
        ir_mark_phase(pass->program, pass->phase, pass->needed);
        run_tiles(s, buffers, t, pass);
    }
}

/* Marks the stores that happen once for a row, or the others. Returns whether there is one. */
static bool mark_stores(const step *s, row_pass *pass, bool once)
{
    const epilogue *e = &s->epilogue;
    bool has_any = false;
    for (int n = 0; n < pass->program->node_count; n++) {
        const ir_node *node = &pass->program->nodes[n];
        pass->needed[n] = node->op == IR_STORE &&
                          is_constant_from(e, &e->views[node->index], s->reduce.kept_rank) == once;
        has_any |= pass->needed[n];
    }
    ir_mark_operands(pass->program, IR_NO_PHASE, pass->needed);
    return has_any;
}

static void reduce_row(const step *s, const bindings *buffers, int64_t row)
{
    const epilogue *e = &s->epilogue;
    tile t;
    unravel(row, e->dims, s->reduce.kept_rank, t.index);
    ir_program common = e->program;
    ir_drop_fallback(&common);
    row_pass pass = {&common};
    begin_row(&e->program, &pass);
    run_phases(s, buffers, &t, &pass, ir_common_phase_count(&common));
    if (common.range_check) {
        ir_mark_range_check(&common, pass.needed);
        run_once(s, buffers, &t, &pass);
    }
    if (pass.is_out_of_range)
        pass.program = &e->program;
    run_phases(s, buffers, &t, &pass, ir_phase_count(pass.program));
    if (mark_stores(s, &pass, false))
        run_tiles(s, buffers, &t, &pass);
    if (mark_stores(s, &pass, true))
        run_once(s, buffers, &t, &pass);
}

static status plan_reduce(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    return plan_pieces(p, s, reduce_row, product(e->dims, kept), TILE * count_tiles(e, kept));
}

const implementation plain_reduce = {STEP_REDUCE, "plain_reduce", plan_reduce};
