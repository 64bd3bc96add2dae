/* The batch-reduce microkernel. The includer defines KERNEL_VECTORS, splat_word() and
 * add_products(). */
#include "cpu/kernels/links.h"

enum { PANEL = KERNEL_VECTORS * LANES, UNROLLED_DEPTH = 4 };
/* One row takes several panels at once, so that neither its sums nor memory keep it waiting. */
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

/* Keeps the registers of the ending's many branches out of the compiler's plans for the loop. */
INLINE void pass_through_memory(floats *sums, int count)
{
    UNROLL
    for (int i = 0; i < count; i++) {
        volatile floats parked = sums[i];
        sums[i] = parked;
    }
}

/* The format and the counts are constants, which keeps the sums in registers. */
INLINE void multiply_tile(word_format format, int rows, int vectors, const slab_product *p,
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
        const int64_t unrolled = offset + (run->depth & -UNROLLED_DEPTH) * 4;
        for (; offset != unrolled; offset += UNROLLED_DEPTH * 4, b += UNROLLED_DEPTH * PANEL) {
            prefetch(next_a[0] + offset);
            prefetch(next_a[1] + offset);
            prefetch(ahead);
            prefetch(ahead + ahead_step);
            ahead += 2 * ahead_step;
            UNROLL
            for (int k = 0; k < UNROLLED_DEPTH; k++)
                multiply_word(format, at, tile->a, offset + k * 4, b + k * PANEL, p->panel_stride,
                              sums);
        }
        for (; offset != run->a + run->depth * 4; offset += 4, b += PANEL)
            multiply_word(format, at, tile->a, offset, b, p->panel_stride, sums);
    }

    pass_through_memory(sums, rows * vectors);
    follow_links(p->ending, 0, at, sums);
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        ((floats *)(tile->out[i / vectors] + column))[i % vectors] = sums[i];
}

/* Within a panel, a tile has 1, 2 or KERNEL_VECTORS vectors to a row. */
INLINE void multiply_rows(word_format format, int rows, const slab_product *p, int columns)
{
    tile_rows tile;
    UNROLL
    for (int i = 0; i < rows; i++) {
        tile.a[i] = p->a + p->row_offsets[i];
        tile.out[i] = p->out + p->rows[i] * p->pitch;
    }
    int column = 0;
    for (; rows == 1 && (int)PANEL < LONE_ROW && columns - column >= LONE_ROW; column += LONE_ROW)
        multiply_tile(format, 1, LONE_ROW / LANES, p, &tile, column);
    for (; columns - column > PANEL - LANES; column += PANEL)
        multiply_tile(format, rows, KERNEL_VECTORS, p, &tile, column);
    if (KERNEL_VECTORS > 2 && columns - column > LANES) {
        multiply_tile(format, rows, 2, p, &tile, column);
        column += 2 * LANES;
    }
    if (column < columns)
        multiply_tile(format, rows, 1, p, &tile, column);
}

INLINE void multiply(word_format format, const slab_product *p, extent size)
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
