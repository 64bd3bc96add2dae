/* The order of a contraction's tiles: down one band of columns after another, so that the tiles
 * that run at one time share their operands in the cache. If the sum is split, the first batch axis
 * counts the parts, from FIRST_SLICE on. */

#define ROW_AXIS BATCH_RANK

typedef struct {
    index_t batch[BATCH_RANK + 1];
    index_t row, column;          /* in tiles */
    index_t first_step, end_step; /* of TILE_K along the sum */
} tile;

FUNCTION tile numbered_tile(const arguments *args, index_t number)
{
    tile t;
    index_t band = number;
    if (BATCH_RANK > 0)
        band = take_digit(&number, args->tiles_per_batch);
    t.row = take_digit(&band, args->tiles_per_band);
    t.column =
        band * args->band_width.value +
        take_digit(&t.row, band == args->last_band ? args->last_band_width : args->band_width);
    UNROLL
    for (int axis = BATCH_RANK - 1; axis >= 0; axis--)
        t.batch[axis] = axis == 0 ? number : take_digit(&number, args->extents[axis]);
    t.first_step = SPLITS_SUM ? (FIRST_SLICE + t.batch[0]) * args->steps_per_part : 0;
    t.end_step = SPLITS_SUM ? MIN(t.first_step + args->steps_per_part, args->steps) : args->steps;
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
