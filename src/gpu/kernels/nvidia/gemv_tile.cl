/* The tile of gemv.cl: 16 lines of weights, in two runs of eight. Those are neighbouring columns;
 * or the same ones of two matrices, if it IS_GATED; or with TAILS, columns and their partners. */

#define WARPS (GROUP_SIZE / TILES / 32) /* of a tile */
#define item_in_tile() (item_id() % (32 * WARPS))
#define tile_in_group() (TILES > 1 ? item_id() / (32 * WARPS) : 0)

typedef float warp_sums[TILE_M][16 + 4]; /* padded, so that a warp covers all the banks */

/* It may lie past the last. */
FUNCTION index_t column_of(const arguments *args, int line)
{
    const index_t tile = group_id() * TILES + tile_in_group();
#if TAILS
    index_t block = tile;
    const index_t run = take_digit(&block, args->runs_to_partner);
    return 8 * ((2 * block + line / 8) * args->runs_to_partner.value + run) + line % 8;
#else
    return IS_GATED ? tile * 8 + line % 8 : tile * 16 + line;
#endif
}

/* Gives a bit for the product's own result, and one for each tail that has an element here. The
 * others stay at their first, which may be loaded. */
FUNCTION unsigned find_place(const arguments *args, int row, int line, place *at)
{
    const index_t column = column_of(args, line);
    unsigned parts = row < args->m && column < args->lane_extent && !(IS_GATED && line >= 8);
    *at = moved(args, moved(args, origin(), 0, row), LANE_AXIS, column);
#if TAILS
    *at = moved(args, *at, LANE_AXIS + 1, column_of(args, line ^ 8));
    UNROLL
    for (int tail = 0; tail < TAILS; tail++) {
        index_t rest = row * args->lane_extent + column - args->tail_starts[tail];
        bool is_inside = parts & 1 && rest >= 0;
        place own = *at;
        UNROLL
        for (int axis = 0; axis < RANK; axis++)
            if (axis >= args->tail_axes[tail] && axis < args->tail_axes[tail + 1]) {
                const index_t index = quotient(rest, args->spacings[axis]);
                rest -= index * args->spacings[axis].value;
                is_inside &= index < args->extents[axis].value;
                own = moved(args, own, axis, index);
            }
        if (is_inside && rest == 0) {
            *at = own;
            parts |= 2 << tail;
        }
    }
#endif
    return parts;
}
