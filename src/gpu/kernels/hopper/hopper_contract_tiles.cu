/* What the files of hopper_contract.cu share: shared memory, and the tiles of a group. */

#define WARPS_PER_CONSUMER (4 * WARPGROUPS)
#define CONSUMER_WARPS (CONSUMERS * WARPS_PER_CONSUMER)
#define ROW_BLOCKS (TILE_M / 64 / WARPGROUPS) /* of 64 rows, to each warpgroup */
#define A_BYTES (A_LINES * LINE_BYTES) /* rows past A_LINES read other bytes, and are dropped */
#define B_BYTES (TILE_N * LINE_BYTES)
#define PANEL_BYTES (64 * 128) /* a transposed operand comes in panels of 64 x 64 */

/* The halves of a gated tile are the same columns of two matrices. */
#define STORED_N (IS_GATED ? TILE_N / 2 : TILE_N)

/* A warp finishes its 16 rows of each block in pieces of PIECE_N columns. */
#define PIECES_ACROSS (STORED_N / PIECE_N)
#define PIECES (ROW_BLOCKS * PIECES_ACROSS)
#define PIECE_LINE_BYTES (PIECE_N * (int)sizeof(output_type))
/* With HOLDS_HEADS, two consumers take turns with one staging buffer. */
#define STAGING_WARPS (HOLDS_HEADS ? WARPS_PER_CONSUMER : CONSUMER_WARPS)

struct shared_memory {
    char a[STAGES * DEPTH][A_BYTES];
    char b[KEPT_STEPS ? KEPT_STEPS : STAGES * DEPTH][B_BYTES];
#if STAGED_PIECES
    alignas(1024) char pieces[STAGED_PIECES][STAGING_WARPS][16 * PIECE_LINE_BYTES];
#endif
    uint64 full[STAGES], empty[STAGES], prefetched[CONSUMER_WARPS];
    uint64 begun; /* the kernels before have ended */
};

FUNCTION int cluster_rank(void)
{
    return blockIdx.x % CLUSTER_SIZE;
}

/* This group's tile of the cluster's tile `number`. It may lie wholly outside the product. */
FUNCTION tile own_tile(const arguments *args, int number)
{
    tile t = numbered_tile(args, in_order(args, number, args->tiles));
    t.row = t.row * CLUSTER_M + cluster_rank() % CLUSTER_M;
    t.column = t.column * CLUSTER_N + cluster_rank() / CLUSTER_M;
    return t;
}

/* With HOLDS_HEADS, a tile starts with one sequence, and its three pieces across are the queries,
 * the keys and the values of one head. */
FUNCTION index_t first_row_of(const arguments *args, const tile *t)
{
#if HOLDS_HEADS
    return t->row * args->sequence_length;
#else
    return t->row * TILE_M;
#endif
}

FUNCTION index_t first_column_of(const arguments *args, index_t tile_column, int piece)
{
#if HOLDS_HEADS
    return tile_column * args->head_stride + args->head_starts[piece];
#else
    return tile_column * STORED_N + piece * PIECE_N;
#endif
}

/* The last two batch axes end each map. `moves` is 0 where an operand broadcasts. */
FUNCTION box_corner corner_in_batch(const tile *t, const index_t moves[2], int x, int y)
{
    return {{x, y, BATCH_RANK > 1 ? (int)(t->batch[MAX(BATCH_RANK - 2, 0)] * moves[0]) : 0,
             BATCH_RANK > 0 ? (int)(t->batch[MAX(BATCH_RANK - 1, 0)] * moves[1]) : 0}};
}

typedef accumulator block_sums[TILE_N / 2];
