/* Runs fused micro-ops over a tile. The includer defines stream(). */
#include "cpu/kernels/micro_ops.h"

/* A signature has one digit for each micro-op, the first lowest. A loop that is specialised for a
 * signature needs no dispatch. */
enum { UOP_RADIX = 2 * UOP_SPLAT, LONGEST_KNOWN = 5 };
#define THEN(uop, later) ((uop) + 1 + UOP_RADIX * (later))
enum {
    ANY_OPS = 0,
    /* The normalisations' signatures. Their passes over a row are too short to hide the dispatch.
     */
    LOAD_ONLY = THEN(UOP_LOAD, 0),
    DEVIATION = THEN(UOP_LOAD, THEN(UOP_SUB + UOP_SPLAT, 0)),
    SQUARED_DEVIATION = THEN(UOP_LOAD, THEN(UOP_SUB + UOP_SPLAT, THEN(UOP_SQUARE, 0))),
    NORMALIZED = THEN(UOP_LOAD, THEN(UOP_SUB + UOP_SPLAT,
                                     THEN(UOP_MUL + UOP_SPLAT, THEN(UOP_MUL, THEN(UOP_ADD, 0))))),
};

static int signature_of(const fused_ops *c)
{
    int signature = ANY_OPS;
    for (int i = c->count - 1; i >= 0 && c->count <= LONGEST_KNOWN; i--) {
        if (c->uops[i].stored_as)
            return ANY_OPS;
        signature = THEN(c->uops[i].op, signature);
    }
    return signature;
}

/* A local copy of the operands, so that the compiler knows that stores do not alias them. */
typedef struct {
    int signature;
    const fused_ops *whole;
    micro_op operands[LONGEST_KNOWN];
    lookahead ahead;
    dtype converts_to;
} local_ops;

INLINE local_ops localize(int signature, const fused_ops *c)
{
    local_ops local = {signature, c, .ahead = c->ahead, signature ? 0 : c->converts_to};
    UNROLL
    for (int i = 0; i < LONGEST_KNOWN; i++, signature /= UOP_RADIX)
        if (signature)
            local.operands[i] = (micro_op){c->uops[i].at, c->uops[i].pitch};
    return local;
}

/* The micro-ops' results for a block of consecutive rows. `size` counts vectors, and is constant.
 */
INLINE void fused_values(const local_ops *c, int row, int column, extent size, floats *x)
{
    if (c->ahead.step) {
        UNROLL
        for (int i = 0; i < size.rows; i++)
            look_ahead(&c->ahead, row + i, column, size.columns);
    }
    const block_place at = {size.rows, size.columns, NULL, column, row};
    UNROLL
    for (int i = 0; i < size.rows * size.columns; i++)
        x[i] = splat(0);
    if (c->signature == ANY_OPS)
        run_uops(c->whole, at, x);
    UNROLL
    for (int i = 0, signature = c->signature; i < LONGEST_KNOWN; i++, signature /= UOP_RADIX)
        if (signature)
            run_uop((signature - 1) % UOP_RADIX, &c->operands[i], at, x);
}

INLINE void run_fused_block(const local_ops *c, int row, int column, extent size, char *out,
                            int64_t pitch, bool streams)
{
    floats x[FUSED_VECTORS];
    char *rows[FUSED_VECTORS];
    fused_values(c, row, column, size, x);
    UNROLL
    for (int i = 0; i < size.rows; i++)
        rows[i] = out + (row + i) * pitch;
    if (streams) {
        UNROLL
        for (int i = 0; i < size.rows * size.columns; i++)
            stream((float *)rows[i / size.columns] + column + i % size.columns * LANES, x[i]);
    } else {
        store_block(c->converts_to, rows, (block_place){size.rows, size.columns, .column = column},
                    x);
    }
}

INLINE void run_fused_wide(local_ops c, extent size, char *out, int64_t pitch, bool streams)
{
    const extent wide = {1, FUSED_VECTORS};
    for (int row = 0; row < size.rows; row++)
        for (int column = 0; column < size.columns; column += FUSED_VECTORS * LANES)
            run_fused_block(&c, row, column, wide, out, pitch, streams);
}

INLINE void run_fused_narrow(local_ops c, extent size, int first, char *out, int64_t pitch)
{
    const extent tall = {FUSED_VECTORS, 1};
    int row = 0;
    for (; row + tall.rows <= size.rows; row += tall.rows)
        for (int column = first; column < size.columns; column += LANES)
            run_fused_block(&c, row, column, tall, out, pitch, false);
    for (; row < size.rows; row++)
        for (int column = first; column < size.columns; column += LANES)
            run_fused_block(&c, row, column, (extent){1, 1}, out, pitch, false);
}

static void run_fused(const fused_ops *c, extent size, void *out, int64_t pitch, bool streams)
{
    bool is_one_row = size.rows > 1 && pitch == size.columns && pitch % LANES == 0 &&
                      pitch % (FUSED_VECTORS * LANES);
    for (const micro_op *u = c->uops; is_one_row && u < c->uops + c->count; u++)
        is_one_row =
            u->op % UOP_SPLAT >= UOP_RELU || is_seamless(u->pitch, u->op & UOP_SPLAT, size.columns);
    if (is_one_row)
        size = (extent){1, size.rows * size.columns};
    const extent wide = {size.rows, size.columns & -(FUSED_VECTORS * LANES)};
    pitch *= size_of(c->converts_to); /* in bytes from here on */
    streams &= !c->converts_to && ((uintptr_t)out | pitch) % CACHE_LINE == 0;
    if (wide.columns && c->may_fuse && !c->converts_to && signature_of(c) == NORMALIZED)
        run_fused_wide(localize(NORMALIZED, c), wide, out, pitch, streams);
    else if (wide.columns)
        run_fused_wide(localize(ANY_OPS, c), wide, out, pitch, streams);
    if (wide.columns < size.columns)
        run_fused_narrow(localize(ANY_OPS, c), size, wide.columns, out, pitch);
}
