/* Reduce steps. One thread takes all tiles of a few totals: a pass for each phase of reductions,
 * then those that store. If one tile holds all that they reduce, one pass does it all. A tile is
 * folded in f32, and the tiles' results in double. */
#include "cpu/vector/reduce.h"

#include "core/integers.h"
#include "cpu/plain.h"

#include <string.h>

enum { LONGEST_WHOLE_ROW = 2 * TILE_SIZE };

typedef struct {
    vector_task base;
    extent tile;
    enum { ONE_TOTAL, TOTAL_PER_ROW, TOTAL_PER_COLUMN } totals;
    int kept_rank, reduction_count;
    int phases; /* 0 if there is just one pass */
    struct {
        ir_op fold;
        int phase;
    } reductions[IR_MAX_REDUCTIONS];
    int64_t counts[MAX_RANK];
} reduce_task;

typedef struct {
    const reduce_task *task;
    vector_tile tile;
    double totals[IR_MAX_REDUCTIONS][WIDE_KEPT_COLUMNS];
    float known[IR_MAX_REDUCTIONS][TILE_SIZE];
} reduction;

static int count_totals(const reduce_task *t)
{
    return t->totals == ONE_TOTAL ? 1 : t->totals == TOTAL_PER_ROW ? t->tile.rows : t->tile.columns;
}

static void publish(reduction *x, int index)
{
    const reduce_task *t = x->task;
    const bool is_flat = t->totals != TOTAL_PER_COLUMN;
    float *known = x->known[index];
    for (int i = 0; i < count_totals(t); i++)
        if (is_flat)
            for (int lane = 0; lane < MAX_LANES; lane++)
                known[i * MAX_LANES + lane] = (float)x->totals[index][i];
        else
            known[i] = (float)x->totals[index][i];
    x->tile.reductions[index] = (sheet){known, t->totals == TOTAL_PER_ROW ? MAX_LANES : 0, is_flat};
}

static void fold(void *state, int index, const chain *values)
{
    reduction *x = state;
    const reduce_task *t = x->task;
    const kernel_set *k = &t->base.routines[0]->kernels;
    if (t->totals == TOTAL_PER_COLUMN)
        k->fold_columns(t->reductions[index].fold, values, x->tile.size, x->totals[index]);
    else
        k->fold_rows(t->reductions[index].fold, values, x->tile.size, x->totals[index],
                     t->totals == TOTAL_PER_ROW);
    if (t->phases == 0)
        publish(x, index);
}

static void reduce_piece(const vector_task *self, const buffer *buffers, int64_t piece)
{
    const reduce_task *t = (const reduce_task *)self;
    const int kept = t->kept_rank, reduced = self->routines[0]->rank - kept;
    reduction x; /* too large to clear whole */
    x.task = t;
    memset(x.tile.reductions, 0, sizeof x.tile.reductions);
    x.tile.fold = fold;
    x.tile.state = &x;
    for (int index = 0; index < t->reduction_count; index++) {
        const double identity = ir_identity(t->reductions[index].fold);
        for (int i = 0; i < count_totals(t); i++)
            x.totals[index][i] = identity;
    }

    int64_t which[MAX_RANK];
    unravel(piece, t->counts, kept, which);
    for (int pass = 0; pass < t->phases + 2; pass++) {
        const routine *r = self->routines[pass];
        const int64_t tiles = pass > t->phases ? 1 : product(t->counts + kept, reduced);
        for (int64_t i = 0; i < tiles && r->length; i++) {
            unravel(i, t->counts + kept, reduced, which + kept);
            place_tile(r, t->tile, which, &x.tile);
            routine_run(r, buffers, &x.tile);
        }
        for (int index = 0; index < t->reduction_count; index++)
            if (pass < t->phases && t->reductions[index].phase == pass)
                publish(&x, index);
    }
}

bool keeps_columns(const epilogue *e, int kept_rank)
{
    const int64_t *strides = e->views[0].strides;
    const int last = e->rank - 1, last_kept = kept_rank - 1;
    return kept_rank > 0 && e->dims[last_kept] > 1 && strides[last_kept] == 1 &&
           (strides[last] != 1 || e->dims[last] == 1);
}

/* Columns follow the source's memory, whether that axis is kept or reduced. */
static routine_request choose_tile(reduce_task *t, const epilogue *e)
{
    const int last = e->rank - 1, last_kept = t->kept_rank - 1;
    const bool is_across = keeps_columns(e, t->kept_rank);
    const int rows = is_across ? last : last - 1, columns = is_across ? last_kept : last;
    const bool is_shallow = e->dims[last] <= TILE_SIZE / NARROW_KEPT_COLUMNS;
    t->totals = is_across ? TOTAL_PER_COLUMN : rows == last_kept ? TOTAL_PER_ROW : ONE_TOTAL;
    t->tile = fit_tile(e->dims[rows], e->dims[columns],
                       !is_across   ? TILE_SIZE
                       : is_shallow ? NARROW_KEPT_COLUMNS
                                    : WIDE_KEPT_COLUMNS);
    if (t->totals == TOTAL_PER_ROW && e->dims[last] > TILE_SIZE &&
        e->dims[last] <= LONGEST_WHOLE_ROW)
        t->tile = (extent){1, pitch_of((int)e->dims[last])};
    if (t->kept_rank == last && e->dims[last] <= (is_across ? t->tile.rows : t->tile.columns))
        t->phases = 0;
    return (routine_request){rows, columns};
}

/* The last pass has the stores that happen once for a row. */
static int pass_of(const reduce_task *t, const epilogue *e, const ir_node *node)
{
    if (node->op != IR_STORE && node->op != IR_REDUCE)
        return -1;
    if (t->phases == 0)
        return 0;
    if (node->op == IR_REDUCE)
        return t->reductions[node->index].phase;
    return t->phases + is_constant_from(e, &e->views[node->index], t->kept_rank);
}

/* An exponential that the last phase folds, as softmax's does, can wait in the output for the pass
 * that stores, if nothing else is in memory that this could overwrite. Returns its node, or -1. */
static int find_parked_value(const reduce_task *t, const epilogue *e)
{
    const ir_program *program = &e->program;
    const view *output = &e->views[1];
    if (t->phases == 0 || e->view_count != 2 || output != epilogue_output(e) ||
        output->type != dnnl_f32)
        return -1;
    for (int axis = 0; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && output->strides[axis] == 0)
            return -1;
    int parked = -1;
    bool reads_source[IR_MAX_NODES] = {0};
    for (int n = 0; n < program->node_count; n++) {
        const ir_node *node = &program->nodes[n];
        if (pass_of(t, e, node) == t->phases - 1 && program->nodes[node->operands[0]].op == IR_exp)
            reads_source[parked = node->operands[0]] = false;
        reads_source[n] = node->op == IR_LOAD;
        for (int i = 0; node->op != IR_REDUCE && i < ir_operand_count(node->op); i++)
            reads_source[n] |= reads_source[node->operands[i]];
        if (node->op == IR_STORE && reads_source[n])
            return -1;
    }
    return program->node_count < IR_MAX_NODES ? parked : -1;
}

static status create_passes(reduce_task *t, epilogue *e, size_t cache_size)
{
    routine_request request = choose_tile(t, e);
    ir_program *program = &e->program;
    const int parked = find_parked_value(t, e);
    for (int pass = 0; pass < t->phases + 2; pass++) {
        bool goals[IR_MAX_NODES];
        for (int n = 0; n < program->node_count; n++)
            goals[n] = pass_of(t, e, &program->nodes[n]) == pass;
        const bool parks = parked >= 0 && pass == t->phases - 1;
        if (parks) {
            goals[program->node_count] = true;
            ir_store(program, 1, parked);
        }
        request.goals = goals;
        request.cache_size = parked >= 0 && pass >= t->phases - 1 ? 0 : cache_size;
        TRY(routine_create(e, request, &t->base.routines[pass]));
        if (parks) {
            program->node_count--;
            program->nodes[parked] = (ir_node){IR_LOAD, 1};
        }
    }
    return dnnl_success;
}

static void cut_pieces(reduce_task *t)
{
    int rows = MAX_TILE_ROWS;
    for (int pass = 0; pass < t->phases + 2; pass++)
        rows = (int)min64(rows, lengthen_tile(t->base.routines[pass], t->tile).rows);
    if (t->phases == 0 || t->totals != TOTAL_PER_ROW)
        t->tile.rows = rows;
    count_vector_tiles(t->base.routines[0], t->tile, t->counts);
    t->base.piece_count = product(t->counts, t->kept_rank);
}

/* Whether it only adds up bytes, or differences of two, and so few that f32 does so exactly. */
static bool sums_bytes(const step *s)
{
    const epilogue *e = &s->epilogue;
    int differences = 0;
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++) {
        const bool is_exact = node->op == IR_LOAD ? is_byte(e->views[node->index].type)
                              : node->op == IR_REDUCE
                                  ? e->program.reductions[node->index].fold == IR_add
                              : node->op == IR_sub ? ++differences == 1
                                                   : node->op == IR_STORE;
        if (!is_exact)
            return false;
    }
    const int kept = s->reduce.kept_rank;
    return e->program.reduction_count == 1 &&
           product(e->dims + kept, e->rank - kept) <= EXACT_IN_F32 / 512;
}

static status plan_reduce(planner *p, const step *s)
{
    epilogue e = s->epilogue;
    TRY(check_fits_f32(&e, sums_bytes(s) ? ALLOWS_S32_STORES : 0));
    if (e.rank == MAX_RANK)
        return decline("the step has %d axes", e.rank);
    reduce_task t = {{.run_piece = reduce_piece},
                     .kept_rank = s->reduce.kept_rank,
                     .phases = ir_phase_count(&e.program),
                     .reduction_count = e.program.reduction_count};
    if (t.kept_rank == 0)
        epilogue_insert_axis(&e, t.kept_rank++);
    if (t.kept_rank == e.rank)
        epilogue_insert_axis(&e, e.rank);
    for (int i = 0; i < t.reduction_count; i++) {
        t.reductions[i].fold = e.program.reductions[i].fold;
        t.reductions[i].phase = e.program.reductions[i].phase;
    }
    t.base.cost = (double)product(e.dims, e.rank) * e.program.node_count;
    const status created = create_passes(&t, &e, cache_size_of(p));
    if (created == dnnl_success)
        cut_pieces(&t);
    return add_vector_task(p, &t.base, sizeof t, created ? created : offer_vectors(p));
}

const implementation vector_reduce = {STEP_REDUCE, "vector_reduce", plan_reduce};
