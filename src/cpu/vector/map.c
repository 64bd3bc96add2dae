/* Map steps. A tile's columns follow the output's contiguous axis, and its rows that of a
 * transposed input, if there is one. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"
#include "ir/range_check.h"

enum { TRANSPOSED_COLUMNS = 64, FEW_CHANNELS = 4 };

typedef struct {
    vector_task base;
    extent tile;
    int third_axis;
    int64_t repeats; /* unless 0, a piece has so many small tiles along that axis */
    int64_t counts[MAX_RANK];
} map_task;

typedef struct {
    const kernel_set *kernels;
    double count;
} range_failures;

static void count_failures(void *state, int reduction, const tile_ref *values, extent size)
{
    (void)reduction;
    range_failures *f = state;
    f->kernels->reduce_rows(IR_add, values, size, &f->count, true);
}

static void map_tile(const void *self, const bindings *buffers, int64_t piece)
{
    const map_task *m = self;
    const tile_program *r = m->base.programs[0];
    int64_t which[MAX_RANK];
    unravel(piece, m->counts, r->rank, which);
    range_failures failures = {&r->kernels};
    vector_tile t;
    t.accumulate = count_failures;
    t.state = &failures;
    t.reductions[0] = (tile_ref){0};
    place_tile(r, m->tile, which, &t);
    if (m->repeats) {
        const int64_t first = t.index[m->third_axis] *= m->repeats;
        tile_program_repeat(r, buffers, &t, m->third_axis,
                            min64(m->repeats, r->dims[m->third_axis] - first));
    } else if (!tile_program_run(r, buffers, &t) || failures.count) {
        tile_program_run(m->base.programs[1], buffers, &t);
    }
}

/* With a range check, a tile that fails it goes through the whole program as well. Where it can,
 * the first program stores all the same, and counts the failures in the same loop. */
static status create_programs(const planner *planning, epilogue *e, tile_request request,
                              tile_program **programs)
{
    ir_program *p = &e->program;
    bool goals[IR_MAX_NODES];
    tile_request seldom = request;
    seldom.form = AS_CALLS;
    if (p->range_check)
        TRY(tile_program_create(e, seldom, &programs[1]));
    ir_drop_fallback(p);
    int check = p->range_check;
    if (check && p->node_count < IR_MAX_NODES && can_run_twice(planning, e))
        check = ir_reduce(p, IR_add, check);
    for (int n = 0; n < p->node_count; n++)
        goals[n] = ir_writes(p->nodes[n].op) || (n && n == check);
    request.goals = goals;
    return tile_program_create(e, request, &programs[0]);
}

/* The contiguous axis of a view that the last axis strides through, or -1. */
static int find_crossing_axis(const epilogue *e)
{
    for (const view *v = e->views; v < e->views + e->view_count; v++)
        for (int axis = 0; axis < e->rank - 1; axis++)
            if (v->strides[axis] == 1 && v->strides[e->rank - 1] > 1)
                return axis;
    return -1;
}

/* The axis before the last, unless the two make so small a tile that its fixed costs would count.
 * Many short rows stay, since those of an outer axis lie far apart and evict each other. */
static int choose_row_axis(const epilogue *e)
{
    enum { SMALL_TILE = 384, MANY_ROWS = 16 };
    const int last = e->rank - 1;
    int row = last - 1;
    for (int axis = row - 1;
         axis >= 0 && e->dims[row] * e->dims[last] < SMALL_TILE && e->dims[row] < MANY_ROWS; axis--)
        row = e->dims[axis] > e->dims[row] ? axis : row;
    return row;
}

/* Rows that fill no square leave room for more. */
static int count_transposed_columns(int64_t rows)
{
    return rows < MAX_LANES ? TILE_SIZE / MAX_LANES * (MAX_LANES / (int)rows) : TRANSPOSED_COLUMNS;
}

/* Along the innermost axis that has enough of them. */
static void join_small_tiles(map_task *m)
{
    enum { ENOUGH = 6 };
    const tile_program *r = m->base.programs[0];
    const int64_t repeats =
        LONG_TILE / (m->tile.rows * min64(m->tile.columns, r->dims[r->column_axis]));
    int64_t most = 1;
    for (int axis = r->rank - 1; axis >= 0 && repeats > 2 && is_one_loop(r); axis--)
        if (axis != r->row_axis && axis != r->column_axis && min64(r->dims[axis], ENOUGH) > most) {
            m->third_axis = axis;
            most = min64(r->dims[axis], ENOUGH);
        }
    if (most > 1) {
        m->counts[m->third_axis] = ceil_div(r->dims[m->third_axis], repeats);
        m->repeats = ceil_div(r->dims[m->third_axis], m->counts[m->third_axis]);
    }
}

static status plan_map(planner *p, const step *given)
{
    COPY_STEP(s, given);
    epilogue *e = &s->epilogue;
    TRY(check_vector_types(e));
    work_on_bits(s, false);
    if (e->rank == 1)
        epilogue_insert_axis(e, 0);
    const int crossing = find_crossing_axis(e), last = e->rank - 1;
    tile_request request = {crossing < 0 ? choose_row_axis(e) : crossing, last, NULL,
                            cache_size_of(p)};
    /* As columns, so few channels (an RGB image's) would leave most lanes idle. */
    const bool is_narrow =
        crossing >= 0 && e->dims[last] <= FEW_CHANNELS && e->dims[crossing] >= MAX_LANES;
    if (is_narrow) {
        request.row_axis = last;
        request.column_axis = crossing;
    }
    const int64_t rows = e->dims[request.row_axis], columns = e->dims[request.column_axis];
    const extent tile = fit_tile(rows, columns,
                                 is_narrow      ? TILE_SIZE / FEW_CHANNELS
                                 : crossing < 0 ? TILE_SIZE
                                                : count_transposed_columns(rows));
    request.has_whole_rows = tile.columns >= columns;
    map_task m = {{.cpu.run_piece = map_tile}, tile};
    const status created = create_programs(p, e, request, m.base.programs);
    if (created != dnnl_success)
        return add_vector_task(p, &m.base, sizeof m, created);
    if (m.tile.columns >= columns && !m.base.programs[1])
        m.tile = lengthen_tile(m.base.programs[0], m.tile);
    else if (crossing < 0 && !m.base.programs[1] && !m.base.programs[0]->streams)
        m.tile = widen_tile(m.base.programs[0]);
    m.tile = in_whole_blocks(m.base.programs[0], m.tile);
    count_vector_tiles(m.base.programs[0], m.tile, m.counts);
    join_small_tiles(&m);
    m.base.cpu.piece_count = product(m.counts, e->rank);
    m.base.cost = (double)product(e->dims, e->rank) * e->program.node_count;
    return add_vector_task(p, &m.base, sizeof m, offer_vectors(p));
}

const implementation vector_map = {STEP_MAP, "vector_map", plan_map};
