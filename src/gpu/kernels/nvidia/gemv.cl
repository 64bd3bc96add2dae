/* A few rows times a matrix of 16 bits that fits in the device's registers. It runs on the tensor
 * cores of sm_80 and later, under CUDA or OpenCL.
 *
 * Latency is all that such a product costs, so every load is in flight at once, and those of
 * constant weights while earlier kernels still run. The weights are the instruction's operand of 16
 * lines. A group has 16 columns, and each warp a span of K. Four lanes read a chunk of a line,
 * whose terms may come in any order, as long as the source has the same. */

#define WARPS (GROUP_SIZE / 32)
#define CHUNK 32
#define SPAN (CHUNKS * CHUNK)

typedef struct {
    float sums[WARPS][8][16 + 4]; /* padded, so that a warp covers all the banks */
} shared_memory;

typedef struct {
    unsigned words[4];
} piece;

#define READ_PIECE(form, to, from, exists)                                            \
    do {                                                                              \
        (to).words[0] = (to).words[1] = (to).words[2] = (to).words[3] = 0;            \
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %5, 0; @p ld.global" form        \
                     ".v4.b32 {%0, %1, %2, %3}, [%4]; }"                              \
                     : "+r"((to).words[0]), "+r"((to).words[1]), "+r"((to).words[2]), \
                       "+r"((to).words[3])                                            \
                     : "l"(from), "r"((int)(exists))                                  \
                     : "memory");                                                     \
    } while (0)

FUNCTION void multiply_chunk(const piece weights[2], const piece *source, float *sums)
{
    UNROLL
    for (int w = 0; w < 4; w += 2) {
        const unsigned block[4] = {weights[0].words[w], weights[1].words[w],
                                   weights[0].words[w + 1], weights[1].words[w + 1]};
        multiply_16x8(sums, block, &source->words[w]);
    }
}

/* Each item adds the warps' sums for WIDTH columns, in their order, and finishes them. */
FUNCTION void finish_tile(const arguments *args, LOCAL const shared_memory *shared, place at,
                          const operands *in)
{
    const int row = item_id() * WIDTH / 16, column = item_id() * WIDTH % 16;
    results out;
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        float sum = 0;
        UNROLL
        for (int warp = 0; warp < WARPS; warp++)
            sum += shared->sums[warp][row][column + lane];
        evaluate(args, in, lane, &sum, &out);
    }
    store_results(args, at, true, &out);
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int warp = item_id() / 32, line = item_id() % 32 / 4;
    const index_t first = warp * SPAN + item_id() % 4 * 8;
    if (!B_IS_CONSTANT)
        wait_for_previous_kernel();
    piece weights[CHUNKS][2];
    UNROLL
    for (int c = 0; c < 2; c++) {
        const index_t column = MIN(group_id() * 16 + 8 * c + line, args->lane_extent - 1);
        GLOBAL const b_type *from = args->b + column * args->b_strides[1] + first;
        UNROLL
        for (int j = 0; j < CHUNKS; j++)
            READ_PIECE(".L1::no_allocate.L2::128B", weights[j][c], from + j * CHUNK,
                       first + j * CHUNK < args->k);
    }
    if (B_IS_CONSTANT)
        wait_for_previous_kernel();

    const index_t own_row = item_id() * WIDTH / 16;
    const index_t own_column = group_id() * 16 + item_id() * WIDTH % 16;
    const bool finishes = own_row < args->m && own_column < args->lane_extent;
    const place at = moved(args, moved(args, origin(), 0, own_row), LANE_AXIS, own_column);
    operands in;
    if (finishes)
        load_operands(args, at, ALL_OPERANDS, &in);

    GLOBAL const a_type *from = args->a + MIN(line, args->m - 1) * args->a_strides[0] + first;
    piece source[CHUNKS];
    UNROLL
    for (int j = 0; j < CHUNKS; j++)
        READ_PIECE("", source[j], from + j * CHUNK, first + j * CHUNK < args->k && line < args->m);
    float sums[4] = {0};
    UNROLL
    for (int j = 0; j < CHUNKS; j++)
        multiply_chunk(weights[j], &source[j], sums);
    UNROLL
    for (int i = 0; i < 4; i++)
        shared->sums[warp][item_id() % 4 * 2 + i % 2][i / 2 * 8 + line] = sums[i];
    group_barrier();
    if (finishes)
        finish_tile(args, shared, at, &in);
}
