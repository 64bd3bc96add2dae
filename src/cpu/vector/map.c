/* Map steps. A tile's columns follow the output's contiguous axis, and its rows that of a
 * transposed input, if there is one. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

enum { TRANSPOSED_COLUMNS = 64, FEW_CHANNELS = 4 };

typedef struct {
    vector_task base;
    extent tile;
    int64_t counts[MAX_RANK];
} map_task;

static void map_tile(const void *self, const bindings *buffers, int64_t piece)
{
    const map_task *m = self;
    const tile_program *r = m->base.programs[0];
    int64_t which[MAX_RANK];
    unravel(piece, m->counts, r->rank, which);
    vector_tile t;
    place_tile(r, m->tile, which, &t);
    tile_program_run(r, buffers, &t);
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

static status plan_map(planner *p, const step *given)
{
    COPY_STEP(s, given);
    epilogue *e = &s->epilogue;
    TRY(check_vector_types(e));
    work_on_bits(s, false);
    if (e->rank == 1)
        epilogue_insert_axis(e, 0);
    const int crossing = find_crossing_axis(e), last = e->rank - 1;
    tile_request request = {crossing < 0 ? last - 1 : crossing, last, NULL, cache_size_of(p)};
    /* As columns, so few channels (an RGB image's) would leave most lanes idle. */
    const bool is_narrow =
        crossing >= 0 && e->dims[last] <= FEW_CHANNELS && e->dims[crossing] >= MAX_LANES;
    if (is_narrow) {
        request.row_axis = last;
        request.column_axis = crossing;
    }
    map_task m = {{.cpu.run_piece = map_tile}};
    TRY(tile_program_create(e, request, &m.base.programs[0]));
    const int64_t rows = e->dims[request.row_axis], columns = e->dims[request.column_axis];
    m.tile = fit_tile(rows, columns,
                      is_narrow      ? TILE_SIZE / FEW_CHANNELS
                      : crossing < 0 ? TILE_SIZE
                                     : TRANSPOSED_COLUMNS);
    if (m.tile.columns >= columns)
        m.tile = lengthen_tile(m.base.programs[0], m.tile);
    if (m.tile.rows > MAX_LANES && m.tile.rows < rows)
        m.tile.rows -= m.tile.rows % MAX_LANES;
    count_vector_tiles(m.base.programs[0], m.tile, m.counts);
    m.base.cpu.piece_count = product(m.counts, e->rank);
    m.base.cost = (double)product(e->dims, e->rank) * e->program.node_count;
    return add_vector_task(p, &m.base, sizeof m, offer_vectors(p));
}

const implementation vector_map = {STEP_MAP, "vector_map", plan_map};
