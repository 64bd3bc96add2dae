/* How a step is cut into tiles. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"

extent fit_tile(int64_t rows, int64_t columns, int widest)
{
    const int width = pitch_of((int)ceil_div(columns, ceil_div(columns, widest)));
    return (extent){(int)min64(rows, TILE_SIZE / width), width};
}

int64_t most_tile_rows(const tile_program *r, int columns)
{
    enum { ALL_REGISTERS = 24 * TILE_SIZE };
    const int64_t longest = r->dims[r->column_axis] < r->kernels.lanes
                                ? TILE_SIZE
                                : min64(r->longest_tile, ALL_REGISTERS / r->register_count);
    return min64(max64(longest, TILE_SIZE) / columns, MAX_TILE_ROWS);
}

extent lengthen_tile(const tile_program *r, extent tile)
{
    tile.rows = (int)min64(max64(most_tile_rows(r, tile.columns), tile.rows), r->dims[r->row_axis]);
    return tile;
}

extent widen_tile(const tile_program *r)
{
    const int64_t columns = r->dims[r->column_axis],
                  most = most_tile_rows(r, MAX_LANES) * MAX_LANES;
    return (extent){1, (int)round_up(ceil_div(columns, ceil_div(columns, most)), WIDEST_PANEL)};
}

extent in_whole_blocks(const tile_program *r, extent tile)
{
    if (tile.rows > MAX_LANES && tile.rows < r->dims[r->row_axis])
        tile.rows -= tile.rows % MAX_LANES;
    return tile;
}

int count_joined_lines(const tile_program *r, const epilogue *e, extent tile)
{
    const int axis = r->row_axis - 1;
    if (axis < 0 || tile.rows < max64(e->dims[r->row_axis], 2) || !epilogue_can_merge(e, axis))
        return 1;
    const int64_t most = max64(most_tile_rows(r, tile.columns) / tile.rows, 1);
    return (int)ceil_div(e->dims[axis], ceil_div(e->dims[axis], most));
}

void count_vector_tiles(const tile_program *r, extent full, int64_t counts[MAX_RANK])
{
    for (int axis = 0; axis < r->rank; axis++)
        counts[axis] = ceil_div(r->dims[axis], axis == r->row_axis      ? full.rows
                                               : axis == r->column_axis ? full.columns
                                                                        : 1);
}

void place_tile(const tile_program *r, extent full, const int64_t *which, vector_tile *t)
{
    for (int axis = 0; axis < r->rank; axis++)
        t->index[axis] = which[axis];
    const int64_t row = t->index[r->row_axis] *= full.rows;
    const int64_t column = t->index[r->column_axis] *= full.columns;
    t->size = (extent){(int)min64(full.rows, r->dims[r->row_axis] - row),
                       (int)min64(full.columns, r->dims[r->column_axis] - column)};
}
