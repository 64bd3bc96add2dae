/* The batch-reduce microkernel. The includer defines KERNEL_VECTORS, splat_word() and
 * add_products(). */
#include "cpu/kernels/micro_ops.h"

enum { PANEL = KERNEL_VECTORS * LANES, UNROLLED_K = 4 };
/* A single row takes several panels at once, to hide the latency of FMA and of memory. */
enum { LONE_ROW = 4 * PANEL < WIDEST_PANEL ? 4 * PANEL : WIDEST_PANEL };

typedef struct {
    const char *a[KERNEL_ROWS];
    float *out[KERNEL_ROWS];
} tile_rows;

/* Adds the products of the words that lie `offset` bytes into the rows with one row of b. */
INLINE void multiply_word(word_format format, block_place at, const char *const *a, int64_t offset,
                          const float *b, int64_t panel_stride, floats *sums)
{
    UNROLL
    for (int i = 0; i < at.rows * at.vectors; i++) {
        const int column = i % at.vectors * LANES;
        sums[i] = add_products(format, sums[i], splat_word(a[i / at.vectors] + offset),
                               floats_at(b + column / PANEL * panel_stride + column % PANEL));
    }
}

/* Stops the epilogue's many branches from spoiling the register allocation of the K loop. */
INLINE void pass_through_memory(floats *sums, int count)
{
    UNROLL
    for (int i = 0; i < count; i++) {
        volatile floats spilled = sums[i];
        sums[i] = spilled;
    }
}

/* The format and the counts are constants, which keeps the sums in registers. */
INLINE void microkernel(word_format format, int rows, int vectors, const brgemm_args *p,
                        const tile_rows *tile, unsigned column)
{
    const block_place at = {rows, vectors, p->rows, (int)column};
    floats sums[KERNEL_ROWS * KERNEL_VECTORS];
    UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        sums[i] = splat(0);
        if (i % vectors % VECTORS_PER_LINE == 0)
            __builtin_prefetch(tile->out[i / vectors] + column + i % vectors * LANES);
    }

    const float *panel = p->b + column / PANEL * p->panel_stride + column % PANEL;
    uintptr_t ahead = p->ahead.start + column / PANEL * p->ahead.pitch;
    const int64_t ahead_step = p->ahead.step;
    /* Each panel fetches two of the next tile's rows. */
    const int64_t *coming = p->row_offsets + rows + column / PANEL % (KERNEL_ROWS / 2) * 2;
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
                multiply_word(format, at, tile->a, offset + k * 4, b + k * PANEL, p->panel_stride,
                              sums);
        }
        for (; offset != run->a + run->k_size * 4; offset += 4, b += PANEL)
            multiply_word(format, at, tile->a, offset, b, p->panel_stride, sums);
    }

    pass_through_memory(sums, rows * vectors);
    run_uops(p->epilogue, 0, at, sums);
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        ((floats *)(tile->out[i / vectors] + column))[i % vectors] = sums[i];
}

/* Within a panel, a tile has 1, 2 or KERNEL_VECTORS vectors to a row. */
INLINE void multiply_rows(word_format format, int rows, const brgemm_args *p, int columns)
{
    tile_rows tile;
    UNROLL
    for (int i = 0; i < rows; i++) {
        tile.a[i] = p->a + p->row_offsets[i];
        tile.out[i] = p->out + p->rows[i] * p->pitch;
    }
    int column = 0;
    for (; rows == 1 && (int)PANEL < LONE_ROW && columns - column >= LONE_ROW; column += LONE_ROW)
        microkernel(format, 1, LONE_ROW / LANES, p, &tile, column);
    for (; columns - column > PANEL - LANES; column += PANEL)
        microkernel(format, rows, KERNEL_VECTORS, p, &tile, column);
    if (KERNEL_VECTORS > 2 && columns - column > LANES) {
        microkernel(format, rows, 2, p, &tile, column);
        column += 2 * LANES;
    }
    if (column < columns)
        microkernel(format, rows, 1, p, &tile, column);
}

INLINE void multiply(word_format format, const brgemm_args *p, extent size)
{
    switch (size.rows) {
    case 1:
        multiply_rows(format, 1, p, size.columns);
        break;
    case 2:
        multiply_rows(format, 2, p, size.columns);
        break;
    case 3:
        multiply_rows(format, 3, p, size.columns);
        break;
    case 4:
        multiply_rows(format, 4, p, size.columns);
        break;
    case 5:
        multiply_rows(format, 5, p, size.columns);
        break;
    default:
        multiply_rows(format, KERNEL_ROWS, p, size.columns);
    }
}
