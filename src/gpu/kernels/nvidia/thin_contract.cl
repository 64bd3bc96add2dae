/* Many short rows of 16-bit floats that do not start on 16 bytes, as in a 1 x 1 convolution of 58
 * channels. The rows follow each other without gaps, so a warp copies 32 of them as one aligned
 * run. Its sums go back through shared memory, so that it stores a row at a time. */

#define WARPS (GROUP_SIZE / 32)
#define ROW_WORDS (CHANNELS / 2)
#define STEPS ((CHANNELS + 15) / 16)

/* Both are padded, so that a warp covers all the banks. */
typedef union ALIGNED(16) {
    unsigned rows[32 * ROW_WORDS + 8];
    float sums[16][TILE_N + 8];
} warp_memory;

typedef struct {
    unsigned weights[TILE_N][8 * STEPS + 4];
    warp_memory warps[WARPS];
} shared_memory;

FUNCTION void fetch_weights(const arguments *args, index_t first, LOCAL shared_memory *shared)
{
    UNROLL
    for (int i = item_id(); i < TILE_N * 8 * STEPS; i += GROUP_SIZE) {
        const int column = i / (8 * STEPS), word = i % (8 * STEPS);
        const index_t start = MIN(first + column, args->lane_extent - 1) * args->b_strides[1];
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(
                         shared_address(&shared->weights[column][word])),
                     "l"(args->b + start + 2 * MIN(word, ROW_WORDS - 1)),
                     "r"(word < ROW_WORDS ? 4 : 0)
                     : "memory");
    }
}

FUNCTION void fetch_rows(const arguments *args, index_t first, LOCAL warp_memory *own)
{
    const int words = (int)MIN(args->m - first, 32) * ROW_WORDS;
    GLOBAL const unsigned *start = (GLOBAL const unsigned *)(args->a + first * CHANNELS);
    UNROLL
    for (int at = 0; at < 32 * ROW_WORDS; at += 128) {
        const int word = at + 4 * lane_id();
        if (word + 4 <= words)
            copy_chunk(shared_address(&own->rows[word]), start + word, 16);
    }
    /* The tensor may end within a chunk. */
    const int last = words / 4 * 4 + lane_id();
    if (words > 0 && last < words)
        own->rows[last] = start[last];
}

FUNCTION void multiply(LOCAL const shared_memory *shared, LOCAL const warp_memory *own,
                       float sums[2][TILE_N / 8][4])
{
    UNROLL
    for (int step = 0; step < STEPS; step++) {
        const int word = 8 * step + lane_id() % 4;
        unsigned a[2][4];
        UNROLL
        for (int i = 0; i < 8; i++) {
            const int row = i / 4 * 16 + i % 2 * 8 + lane_id() / 4, at = word + i % 4 / 2 * 4;
            a[i / 4][i % 4] = at < ROW_WORDS ? own->rows[row * ROW_WORDS + at] : 0;
        }
        UNROLL
        for (int j = 0; j < TILE_N / 8; j++) {
            LOCAL const unsigned *column = &shared->weights[8 * j + lane_id() / 4][word];
            const unsigned b[2] = {column[0], column[4]};
            UNROLL
            for (int block = 0; block < 2; block++)
                multiply_16x8(sums[block][j], a[block], b);
        }
    }
}

/* The operands of several rows are loaded together. */
FUNCTION void finish_block(const arguments *args, index_t first_row, index_t first_column,
                           LOCAL const warp_memory *own)
{
    enum { AT_ONCE = 4, ROW_LANES = TILE_N / 2, APART = 32 / ROW_LANES };
    const int column = lane_id() % ROW_LANES * 2;
    if (first_column + column >= args->lane_extent)
        return;
    const place start = moved(args, origin(), LANE_AXIS, first_column + column);
    for (int first = lane_id() / ROW_LANES; first < 16; first += AT_ONCE * APART) {
        operands in[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const index_t row = MIN(first_row + first + i * APART, args->m - 1);
            load_operands(args, moved(args, start, 0, row), ALL_OPERANDS, &in[i]);
        }
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const int row = first + i * APART;
            const float2 pair = *(LOCAL const float2 *)&own->sums[row][column];
            const float sums[2] = {pair.x, pair.y};
            results out;
            UNROLL
            for (int lane = 0; lane < 2; lane++)
                evaluate(args, &in[i], lane, &sums[lane], &out);
            if (first_row + row < args->m)
                store_results(args, moved(args, start, 0, first_row + row), true, &out);
        }
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    LOCAL warp_memory *own = &shared->warps[item_id() / 32];
    index_t tile = group_id();
    const index_t column = take_digit(&tile, args->column_tiles) * TILE_N;
    const index_t row = (tile * WARPS + item_id() / 32) * 32;
    if (B_IS_CONSTANT)
        fetch_weights(args, column, shared);
    wait_for_previous_kernel();
    fetch_rows(args, row, own);
    if (!B_IS_CONSTANT)
        fetch_weights(args, column, shared);
    commit_copies();
    wait_for_copies(0);
    group_barrier();

    float sums[2][TILE_N / 8][4] = {{{0}}};
    multiply(shared, own, sums);
    UNROLL
    for (int block = 0; block < 2; block++) {
        warp_barrier();
        UNROLL
        for (int i = 0; i < TILE_N / 4; i++) {
            float2 pair;
            pair.x = sums[block][i / 2][i % 2 * 2];
            pair.y = sums[block][i / 2][i % 2 * 2 + 1];
            *(LOCAL float2 *)&own->sums[i % 2 * 8 + lane_id() / 4][i / 2 * 8 + lane_id() % 4 * 2] =
                pair;
        }
        warp_barrier();
        finish_block(args, row + 16 * block, column, own);
    }
}
