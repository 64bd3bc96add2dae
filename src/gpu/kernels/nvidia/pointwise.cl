/* The 1 x 1 convolution after a depthwise one. That is the prologue, and leaves all channels of
 * some pixels in shared memory. The weights are small, and come straight from the cache.
 *
 * A warp takes 32 pixels by up to 32 columns at a time. Four lanes read 64 bytes of a line, whose
 * terms may come in any order, as long as both operands have the same. */

/* Columns are shuffled among the blocks, so that each thread ends up with WIDTH neighbours. */
#define BLOCKS (WIDTH / 2)
#define TILE_N (4 * WIDTH)

typedef struct ALIGNED(128) {
    char pixels[KEPT_ROWS][PIXEL_BYTES];
    index_t rows[KEPT_ROWS];
} shared_memory;

FUNCTION void multiply(const arguments *args, const shared_memory *shared, int first_row,
                       index_t first_column, accumulator sums[2][BLOCKS][4])
{
    const int line = lane_id() / 4;
#pragma unroll 3
    for (int first = 0; first < LINE_BYTES; first += 64) {
        const int at = first + lane_id() % 4 * 16;
        const bool exists = LINE_BYTES % 64 == 0 || at < LINE_BYTES;
        uint4 a[4] = {}, b[BLOCKS] = {};
        UNROLL
        for (int j = 0; j < BLOCKS && exists; j++) {
            const index_t column =
                MIN(first_column + line / 2 * WIDTH + 2 * j + line % 2, args->lane_extent - 1);
            b[j] = *(const uint4 *)((const char *)(args->b + column * args->b_strides[1]) + at);
        }
        UNROLL
        for (int i = 0; i < 4 && exists; i++)
            a[i] = *(const uint4 *)&shared->pixels[first_row + 8 * i + line][at];
        UNROLL
        for (int n = 0; n < 2 * BLOCKS; n++) {
            const uint4 upper = a[n % 2 * 2], lower = a[n % 2 * 2 + 1];
            const unsigned rows[] = {upper.x, lower.x, upper.y, lower.y,
                                     upper.z, lower.z, upper.w, lower.w};
            const unsigned columns[] = {b[n / 2].x, b[n / 2].y, b[n / 2].z, b[n / 2].w};
            multiply_16x8(sums[n % 2][n / 2], rows, columns);
            multiply_16x8(sums[n % 2][n / 2], rows + 4, columns + 2);
        }
    }
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    prologue::run_into(&args->first, group_in_order(args) * TILES, shared->pixels[0], shared->rows);
    group_barrier();
    for (int number = item_id() / 32; number / (KEPT_ROWS / 32) * TILE_N < args->lane_extent;
         number += GROUP_SIZE / 32) {
        const int first_row = number % (KEPT_ROWS / 32) * 32;
        const index_t first_column = number / (KEPT_ROWS / 32) * TILE_N;
        accumulator sums[2][BLOCKS][4] = {};
        multiply(args, shared, first_row, first_column, sums);
        UNROLL
        for (int i = 0; i < 4; i++) {
            const index_t row = shared->rows[first_row + 8 * i + lane_id() / 4];
            accumulator neighbours[WIDTH];
            UNROLL
            for (int n = 0; n < WIDTH; n++)
                neighbours[n] = sums[i / 2][n / 2][i % 2 * 2 + n % 2];
            if (row >= 0)
                finish_sums(args, moved(args, origin(), 0, row),
                            first_column + lane_id() % 4 * WIDTH, neighbours);
        }
    }
}
