/* Reduce steps. One thread takes all tiles of a few totals: a pass for each phase of reductions,
 * then those that store. If one tile holds all that they reduce, one pass does it all. A tile is
 * folded in f32, and the tiles' results in double. */
#include "core/integers.h"
#include "cpu/plain.h"
#include "cpu/vector/vector.h"

#include <string.h>

enum { KEPT_COLUMNS = 64, LONGEST_WHOLE_ROW = 2 * TILE_SIZE };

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
    double totals[IR_MAX_REDUCTIONS][MAX_TILE_ROWS];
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

/* The last pass has the stores that happen once for a row. */
static int pass_of(const reduce_task *t, const epilogue *e, const ir_node *node)
{
    if (node->op != IR_STORE && node->op != IR_REDUCE)
        return -1;
    if (t->phases == 0)
        return 0;
    if (node->op == IR_REDUCE)
        return t->reductions[node->index].phase;
    for (int axis = t->kept_rank; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && e->views[node->index].strides[axis] != 0)
            return t->phases;
    return t->phases + 1;
}

/* Columns follow the source's memory, whether that axis is kept or reduced. */
static status create_passes(reduce_task *t, const epilogue *e, size_t cache_size)
{
    const int last = e->rank - 1, last_kept = t->kept_rank - 1;
    const int64_t *strides = e->views[0].strides;
    const bool keeps_columns = e->dims[last_kept] > 1 && strides[last_kept] == 1 &&
                               (strides[last] != 1 || e->dims[last] == 1);
    const int rows = keeps_columns ? last : last - 1, columns = keeps_columns ? last_kept : last;
    t->totals = keeps_columns ? TOTAL_PER_COLUMN : rows == last_kept ? TOTAL_PER_ROW : ONE_TOTAL;
    t->tile = fit_tile(e->dims[rows], e->dims[columns], keeps_columns ? KEPT_COLUMNS : TILE_SIZE);
    if (t->totals == TOTAL_PER_ROW && e->dims[last] > TILE_SIZE &&
        e->dims[last] <= LONGEST_WHOLE_ROW)
        t->tile = (extent){1, pitch_of((int)e->dims[last])};
    if (t->kept_rank == last && e->dims[last] <= (keeps_columns ? t->tile.rows : t->tile.columns))
        t->phases = 0;
    for (int pass = 0; pass < t->phases + 2; pass++) {
        bool goals[IR_MAX_NODES];
        for (int n = 0; n < e->program.node_count; n++)
            goals[n] = pass_of(t, e, &e->program.nodes[n]) == pass;
        TRY(routine_create(e, (routine_request){rows, columns, goals, cache_size}, &t->base.routines[pass]));
    }
    count_vector_tiles(t->base.routines[0], t->tile, t->counts);
    t->base.piece_count = product(t->counts, t->kept_rank);
    return dnnl_success;
}

static status plan_reduce(planner *p, const step *s)
{
    epilogue e = s->epilogue;
    TRY(check_fits_f32(&e, 0));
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
    const status created = create_passes(&t, &e, p->target.device->last_level_cache);
    return add_vector_task(p, &t.base, sizeof t, created ? created : offer_vectors(p));
}

const implementation vector_reduce = {STEP_REDUCE, "vector_reduce", plan_reduce};
