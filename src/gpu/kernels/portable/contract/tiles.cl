/* The tile scheduler. Tiles are numbered row by row within one raster group of columns after
 * another, so that those that run together share their operands in the cache. With split-K, the
 * first batch axis counts the slices, from FIRST_SLICE on. */

#define ROW_AXIS BATCH_RANK

typedef struct {
    index_t batch[BATCH_RANK + 1];
    index_t row, column;          /* in tiles */
    index_t first_step, end_step; /* K-blocks of TILE_K */
} tile;

FUNCTION tile numbered_tile(const arguments *args, index_t number)
{
    tile t;
    index_t raster_group = number;
    if (BATCH_RANK > 0)
        raster_group = take_digit(&number, args->tiles_per_batch);
    t.row = take_digit(&raster_group, args->tiles_per_raster_group);
    t.column = raster_group * args->raster_width.value +
               take_digit(&t.row, raster_group == args->last_raster_group ? args->last_raster_width
                                                                          : args->raster_width);
    UNROLL
    for (int axis = BATCH_RANK - 1; axis >= 0; axis--)
        t.batch[axis] = axis == 0 ? number : take_digit(&number, args->extents[axis]);
    t.first_step = SPLIT_K ? (FIRST_SLICE + t.batch[0]) * args->steps_per_slice : 0;
    t.end_step = SPLIT_K ? MIN(t.first_step + args->steps_per_slice, args->steps) : args->steps;
    return t;
}

/* The epilogue's place at column 0 of a row of the product. */
FUNCTION place row_place(const arguments *args, const tile *t, index_t row)
{
    place at = origin();
    UNROLL
    for (int axis = 0; axis < BATCH_RANK; axis++)
        at = moved(args, at, axis, t->batch[axis]);
    return moved_over(args, at, ROW_AXIS, LANE_AXIS, row);
}
