/* Max pooling after patch_contract.cl. Tiles overlap, so that each has all that its windows cover.
 * The convolution's results then go only as far as shared memory. */

#define POOL_PIXEL_LANES (COLUMNS / WIDTH)
#define WORDS (WIDTH / 2)

typedef union ALIGNED(2 * WIDTH) {
    result_type lane[WIDTH];
    unsigned words[WORDS];
} channel_pack;

/* Padded, so that eight pixels cover all the banks. */
typedef channel_pack pooled_tile[TILE_H * TILE_W][POOL_PIXEL_LANES + 1];

/* The epilogue's operands vary only by column. */
FUNCTION void keep_sums(const arguments *args, index_t column, const float *sums,
                        LOCAL channel_pack *to)
{
    operands in;
    results out;
    channel_pack kept;
    load_operands(args, moved(args, origin(), LANE_AXIS, column), ALL_OPERANDS, &in);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        evaluate(args, &in, lane, &sums[lane], &out);
        kept.lane[lane] = out.result.lane[lane];
    }
    *to = kept;
}

/* `y` and `x` are the tile's first result of the convolution. */
FUNCTION void pool_tile(const arguments *args, LOCAL pooled_tile tile, index_t image, index_t y,
                        index_t x, index_t column)
{
    for (int i = item_id(); i < POOLED_H * POOLED_W * POOL_PIXEL_LANES; i += GROUP_SIZE) {
        const int lanes = i % POOL_PIXEL_LANES, pixel = i / POOL_PIXEL_LANES;
        const int top = pixel / POOLED_W * POOL_STRIDE_H, left = pixel % POOLED_W * POOL_STRIDE_W;
        const index_t row = (y + args->pool_paddings[0] + top) / POOL_STRIDE_H;
        const index_t across = (x + args->pool_paddings[1] + left) / POOL_STRIDE_W;
        if (row >= args->pooled_extents[0] || across >= args->pooled_extents[1])
            continue;
        channel_pack largest;
        UNROLL
        for (int w = 0; w < WORDS; w++)
            largest.words[w] = MINUS_INFINITY * 0x10001u;
        UNROLL
        for (int tap = 0; tap < POOL_TAPS_H * POOL_TAPS_W; tap++) {
            const int down = top + tap / POOL_TAPS_W, right = left + tap % POOL_TAPS_W;
            if ((unsigned_index)(y + down) >= (unsigned_index)args->extents[H_AXIS].value ||
                (unsigned_index)(x + right) >= (unsigned_index)args->extents[W_AXIS].value)
                continue;
            const channel_pack found = tile[down * TILE_W + right][lanes];
            UNROLL
            for (int w = 0; w < WORDS; w++)
                asm("max.NaN." ELEMENT_NAME "x2 %0, %0, %1;"
                    : "+r"(largest.words[w])
                    : "r"(found.words[w]));
        }
        *(GLOBAL channel_pack *)(args->pooled + image * args->pooled_strides[0] +
                                 row * args->pooled_strides[1] + across * args->pooled_strides[2] +
                                 column + lanes * WIDTH) = largest;
    }
}
