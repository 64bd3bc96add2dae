/* A chain over a tile. The includer defines stream(). */
#include "cpu/kernels/links.h"

enum { CHAINED_VECTORS = 8 };

/* A chain's links as digits, the first lowest. Loops that know it as a constant need no jumps. */
enum { LINK_DIGIT = 32, FLAT = 16, LONGEST_KNOWN = 5 };
#define THEN(link, later) ((link) + 1 + LINK_DIGIT * (later))
enum {
    ANY_CHAIN = 0,
    /* Those of the normalisations, whose passes over a row are too short to hide the jumps. */
    AS_IT_IS = THEN(LINK_LOAD, 0),
    DEVIATION = THEN(LINK_LOAD, THEN(LINK_SUB + FLAT, 0)),
    SQUARED_DEVIATION = THEN(LINK_LOAD, THEN(LINK_SUB + FLAT, THEN(LINK_SQUARE, 0))),
    NORMALIZED = THEN(
        LINK_LOAD, THEN(LINK_SUB + FLAT, THEN(LINK_MUL + FLAT, THEN(LINK_MUL, THEN(LINK_ADD, 0))))),
};

static int spell_chain(const chain *c)
{
    int digits = ANY_CHAIN;
    for (int i = c->count - 1; i >= 0 && c->count <= LONGEST_KNOWN; i--)
        digits = THEN(c->links[i].op + FLAT * c->links[i].operand.is_flat, digits);
    return digits;
}

/* A copy of what a loop needs, which no store can change. */
typedef struct {
    int digits;
    const chain *whole;
    sheet operands[LONGEST_KNOWN];
    lookahead ahead;
} held_chain;

INLINE held_chain hold(int digits, const chain *c)
{
    held_chain held = {digits, c, .ahead = c->ahead};
    UNROLL
    for (int i = 0; i < LONGEST_KNOWN; i++, digits /= LINK_DIGIT)
        if (digits)
            held.operands[i] = c->links[i].operand;
    return held;
}

/* The chain's values for a block of consecutive rows. `size` counts vectors, and is constant. */
INLINE void chained(const held_chain *c, int row, int column, extent size, floats *x)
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
    if (c->digits == ANY_CHAIN) {
        follow_link(LINK_LOAD, &c->whole->links[0].operand, at, x);
        follow_links(c->whole, 1, at, x);
    }
    UNROLL
    for (int i = 0, digits = c->digits; i < LONGEST_KNOWN; i++, digits /= LINK_DIGIT)
        if (digits)
            follow_link_as((digits - 1) % FLAT, (digits - 1) & FLAT, &c->operands[i], at, x);
}

INLINE void follow_block(const held_chain *c, int row, int column, extent size, float *out,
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

INLINE void follow_wide(held_chain c, extent size, float *out, int64_t pitch, bool streams)
{
    const extent wide = {1, CHAINED_VECTORS};
    for (int row = 0; row < size.rows; row++)
        for (int column = 0; column < size.columns; column += CHAINED_VECTORS * LANES)
            if (streams)
                follow_block(&c, row, column, wide, out, pitch, true);
            else
                follow_block(&c, row, column, wide, out, pitch, false);
}

INLINE void follow_narrow(held_chain c, extent size, int first, float *out, int64_t pitch)
{
    const extent tall = {CHAINED_VECTORS, 1};
    int row = 0;
    for (; row + tall.rows <= size.rows; row += tall.rows)
        for (int column = first; column < size.columns; column += LANES)
            follow_block(&c, row, column, tall, out, pitch, false);
    for (; row < size.rows; row++)
        for (int column = first; column < size.columns; column += LANES)
            follow_block(&c, row, column, (extent){1, 1}, out, pitch, false);
}

static void follow(const chain *c, extent size, float *out, int64_t pitch, bool streams)
{
    const extent wide = {size.rows, size.columns & -(CHAINED_VECTORS * LANES)};
    streams &= ((uintptr_t)out | pitch * sizeof *out) % CACHE_LINE == 0;
    if (wide.columns && c->may_fuse && spell_chain(c) == NORMALIZED)
        follow_wide(hold(NORMALIZED, c), wide, out, pitch, streams);
    else if (wide.columns)
        follow_wide(hold(ANY_CHAIN, c), wide, out, pitch, streams);
    if (wide.columns < size.columns)
        follow_narrow(hold(ANY_CHAIN, c), size, wide.columns, out, pitch);
}
