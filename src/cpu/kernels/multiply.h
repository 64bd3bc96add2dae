/* The batch-reduce microkernel. The includer defines KERNEL_VECTORS, FINISH_TILE, splat_word() and
 * add_products(). */

#include "cpu/kernels/tile_rows.h"

enum { PANEL = KERNEL_VECTORS * LANES, UNROLLED_K = 4 };
/* A single row takes several panels at once, to hide the latency of FMA and of memory. */
enum { LONE_ROW = 4 * PANEL < WIDEST_PANEL ? 4 * PANEL : WIDEST_PANEL };

/* Fewer sums than this wait for the latency of FMA, so a tile with fewer would be no faster. */
enum { FEWEST_SUMS = 8 };

/* Adds the products of the words that lie `offset` bytes into the rows with one row of b. */
INLINE void multiply_word(word_format format, extent size, const char *const *a, int64_t offset,
                          const float *b, int64_t panel_stride, floats *sums)
{
#ifdef add_two_products
    if (format == WORD_2_S16 && size.columns == 2) {
        const floats first = floats_at(b), second = floats_at(b + LANES);
        UNROLL
        for (int row = 0; row < size.rows; row++)
            add_two_products(sums + 2 * row, splat_word(a[row] + offset), first, second);
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < size.rows * size.columns; i++) {
        const int column = i % size.columns * LANES;
        sums[i] = add_products(format, sums[i], splat_word(a[i / size.columns] + offset),
                               floats_at(b + column / PANEL * panel_stride + column % PANEL));
    }
}

/* The format and the counts are constants, which keeps the sums in registers. */
INLINE void microkernel(word_format format, int rows, int vectors, const brgemm_args *p,
                        const tile_rows *tile, unsigned column)
{
    const extent size = {rows, vectors};
    floats sums[KERNEL_ROWS * KERNEL_VECTORS];
    UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        sums[i] = splat(0);
        if (i % vectors % VECTORS_PER_LINE == 0)
            __builtin_prefetch(tile->out[i / vectors] +
                               (column + i % vectors * LANES) * tile->out_size);
    }

    const float *panel = p->b + column / PANEL * p->panel_stride + column % PANEL;
    uintptr_t ahead = p->ahead.start + column / PANEL * p->ahead.pitch;
    const int64_t ahead_step = p->ahead.step;
    /* Each panel fetches two of the next tile's rows. */
    const int64_t *coming = p->row_offsets + tile->count + column / PANEL % (KERNEL_ROWS / 2) * 2;
    const uintptr_t next_a[2] = {(uintptr_t)p->a + coming[0], (uintptr_t)p->a + coming[1]};
    for (const segment *run = p->segments; run < p->segments + p->segment_count; run++) {
        const float *b = panel + run->b * PANEL;
        int64_t offset = run->a;
        const int64_t unrolled = offset + (run->k_size & -UNROLLED_K) * 4;
        for (; offset != unrolled; offset += UNROLLED_K * 4, b += UNROLLED_K * PANEL) {
            prefetch(next_a[0] + offset);
            prefetch(next_a[1] + offset);
            prefetch(ahead);
            prefetch(ahead + ahead_step);
            ahead += 2 * ahead_step;
            UNROLL
            for (int k = 0; k < UNROLLED_K; k++)
                multiply_word(format, size, tile->a, offset + k * 4, b + k * PANEL, p->panel_stride,
                              sums);
        }
        for (; offset != run->a + run->k_size * 4; offset += 4, b += PANEL)
            multiply_word(format, size, tile->a, offset, b, p->panel_stride, sums);
    }

    floats spilled[KERNEL_ROWS * KERNEL_VECTORS];
    const int count = (rows == 1 ? 1 : KERNEL_ROWS) * vectors;
    UNROLL
    for (int i = 0; i < count; i++) {
        const int row = i / vectors, last = row < rows ? row : rows - 1;
        spilled[row * KERNEL_VECTORS + i % vectors] = sums[last * vectors + i % vectors];
    }
    FINISH_TILE(p->epilogue, tile, size, (int)column, spilled);
}

/* Runs tiles of one shape for as long as they fit, and returns the column after the last. */
INLINE int run_tiles(word_format format, int rows, int vectors, const brgemm_args *p,
                     const tile_rows *tile, int column, int columns)
{
    for (; columns - column > (vectors - 1) * LANES; column += vectors * LANES)
        microkernel(format, rows, vectors, p, tile, column);
    return column;
}

/* The same, with the shortest kernel that covers the rows and is worth having. */
INLINE int run_width(word_format format, int vectors, const brgemm_args *p, const tile_rows *tile,
                     int column, int columns)
{
#define TRY_HEIGHT(rows)                                        \
    if ((rows)*vectors >= FEWEST_SUMS && tile->count <= (rows)) \
    return run_tiles(format, rows, vectors, p, tile, column, columns)
    TRY_HEIGHT(2);
    TRY_HEIGHT(3);
    TRY_HEIGHT(4);
    TRY_HEIGHT(5);
#undef TRY_HEIGHT
    return run_tiles(format, KERNEL_ROWS, vectors, p, tile, column, columns);
}

/* Within a panel, a tile has KERNEL_VECTORS, 2 or 1 vectors to a row. */
INLINE void multiply(word_format format, const brgemm_args *p, extent size)
{
    tile_rows tile;
    tile.count = size.rows;
    tile.out_size = size_of(p->epilogue->converts_to);
    UNROLL
    for (int i = 0; i < KERNEL_ROWS; i++) {
        const int row = i < size.rows ? i : size.rows - 1;
        tile.a[i] = p->a + p->row_offsets[row];
        tile.numbers[i] = p->rows[row];
        tile.out[i] = (char *)p->out + p->rows[row] * p->pitch * tile.out_size;
    }
    int column = 0;
    if (size.rows == 1)
        column = run_tiles(format, 1, LONE_ROW / LANES, p, &tile, 0, size.columns);
    column = run_width(format, KERNEL_VECTORS, p, &tile, column, size.columns);
    if (KERNEL_VECTORS > 2)
        column = run_width(format, 2, p, &tile, column, size.columns);
    run_tiles(format, KERNEL_ROWS, 1, p, &tile, column, size.columns);
}
