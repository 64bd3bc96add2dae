/* A chain over a tile. The includer defines stream(). */
#include "cpu/kernels/links.h"

enum { CHAINED_VECTORS = 8 };

/* The chain's values for a block of consecutive rows. `size` counts vectors, and is constant. */
INLINE void chained(const chain *c, int row, int column, extent size, floats *x)
{
    int rows[CHAINED_VECTORS];
    UNROLL
    for (int i = 0; i < size.rows; i++) {
        rows[i] = row + i;
        if (c->ahead.step)
            look_ahead(&c->ahead, row + i, column, size.columns);
    }
    const block_place at = {size.rows, size.columns, rows, column};
    UNROLL
    for (int i = 0; i < size.rows * size.columns; i++)
        x[i] = splat(0);
    follow_link(LINK_LOAD, &c->links[0].operand, at, x);
    follow_links(c, 1, at, x);
}

INLINE void follow_block(const chain *c, int row, int column, extent size, float *out,
                         int64_t pitch, bool streams)
{
    floats x[CHAINED_VECTORS];
    chained(c, row, column, size, x);
    out += row * pitch + column;
    UNROLL
    for (int i = 0; i < size.rows * size.columns; i++) {
        float *to = out + i / size.columns * pitch + i % size.columns * LANES;
        if (streams)
            stream(to, x[i]);
        else
            *(floats *)to = x[i];
    }
}

static void follow(const chain *c, extent size, float *out, int64_t pitch, bool streams)
{
    const extent wide = {1, CHAINED_VECTORS}, tall = {CHAINED_VECTORS, 1};
    const int whole = size.columns - size.columns % (CHAINED_VECTORS * LANES);
    streams &= ((uintptr_t)out | pitch * sizeof *out) % CACHE_LINE == 0;
    for (int row = 0; row < size.rows; row++)
        for (int column = 0; column < whole; column += CHAINED_VECTORS * LANES)
            if (streams)
                follow_block(c, row, column, wide, out, pitch, true);
            else
                follow_block(c, row, column, wide, out, pitch, false);
    int row = 0;
    for (; whole < size.columns && row + tall.rows <= size.rows; row += tall.rows)
        for (int column = whole; column < size.columns; column += LANES)
            follow_block(c, row, column, tall, out, pitch, false);
    for (; whole < size.columns && row < size.rows; row++)
        for (int column = whole; column < size.columns; column += LANES)
            follow_block(c, row, column, (extent){1, 1}, out, pitch, false);
}
