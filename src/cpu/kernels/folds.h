/* Reductions of a chain's values, along a tile's rows or down its columns. */

/* Folds work on this many vectors at once, so that none waits for the last. */
enum { STRANDS = 4 };

/* A lane with all bits set is a NaN, which later folds keep. */
INLINE floats combine(ir_op op, floats total, floats x)
{
    if (op == IR_add)
        return total + x;
    if (op == IR_mul)
        return total * x;
    const floats extreme = op == IR_max ? at_least(total, x) : at_most(total, x);
    return (floats)((integers)extreme | (x != x)); // NOLINT(misc-redundant-expression)
}

INLINE double combine_totals(ir_op op, double total, float x)
{
    return op == IR_add   ? total + x
           : op == IR_mul ? total * x
           : op == IR_max ? formula_max((float)total, x)
                          : formula_min((float)total, x);
}

/* Each round folds the lanes in pairs. */
INLINE float fold_lanes(ir_op op, floats x)
{
    UNROLL
    for (int left = LANES; left > 1; left /= 2)
        x = combine(op, zip_low(x, x), zip_high(x, x));
    return x[0];
}

/* Folds the chain's values for a block into the strands, which they meet in turn. */
INLINE void fold_block(ir_op op, const held_chain *c, int row, int column, extent size,
                       floats *strands)
{
    floats x[CHAINED_VECTORS];
    chained(c, row, column, size, x);
    UNROLL
    for (int i = 0; i < size.rows * size.columns; i++)
        strands[i % STRANDS] = combine(op, strands[i % STRANDS], x[i]);
}

INLINE void fold_each_row(ir_op op, held_chain c, extent size, double *totals, int spacing)
{
    static const int32_t numbers[MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    const floats identity = splat(ir_identity(op));
    floats strands[STRANDS] = {identity, identity, identity, identity};
    for (int row = 0; row < size.rows; row++) {
        int column = 0;
        for (; column + CHAINED_VECTORS * LANES <= size.columns; column += CHAINED_VECTORS * LANES)
            fold_block(op, &c, row, column, (extent){1, CHAINED_VECTORS}, strands);
        for (; column < size.columns; column += LANES) {
            floats x;
            chained(&c, row, column, (extent){1, 1}, &x);
            strands[0] =
                combine(op, strands[0],
                        blend(*(const integers *)numbers < size.columns - column, x, identity));
        }
        if (spacing == 0 && row + 1 < size.rows)
            continue;
        const floats all =
            combine(op, combine(op, strands[0], strands[1]), combine(op, strands[2], strands[3]));
        totals[row * spacing] = combine_totals(op, totals[row * spacing], fold_lanes(op, all));
        strands[0] = strands[1] = strands[2] = strands[3] = identity;
    }
}

/* `vectors` is 1 or STRANDS. */
INLINE void fold_down(ir_op op, const held_chain *c, int rows, int column, int vectors,
                      double *totals)
{
    const floats identity = splat(ir_identity(op));
    floats strands[STRANDS] = {identity, identity, identity, identity};
    const extent block = {CHAINED_VECTORS / vectors, vectors};
    int row = 0;
    for (; row + block.rows <= rows; row += block.rows)
        fold_block(op, c, row, column, block, strands);
    for (; row < rows; row++)
        fold_block(op, c, row, column, (extent){1, vectors}, strands);
    UNROLL
    for (int i = vectors; i < STRANDS; i++)
        strands[0] = combine(op, strands[0], strands[i]);
    UNROLL
    for (int i = 0; i < vectors; i++) {
        const floats folded = strands[i];
        double *const total = totals + column + i * LANES;
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            total[lane] = combine_totals(op, total[lane], folded[lane]);
    }
}

INLINE void fold_each_column(ir_op op, held_chain c, extent size, double *totals)
{
    int column = 0;
    for (; column + STRANDS * LANES <= size.columns; column += STRANDS * LANES)
        fold_down(op, &c, size.rows, column, STRANDS, totals);
    for (; column < size.columns; column += LANES)
        fold_down(op, &c, size.rows, column, 1, totals);
}

static void fold_rows(ir_op op, const chain *c, extent size, double *totals, int spacing)
{
    const int digits = spell_chain(c);
    if (op == IR_add && digits == AS_IT_IS)
        fold_each_row(IR_add, hold(AS_IT_IS, c), size, totals, spacing);
    else if (op == IR_add && digits == DEVIATION)
        fold_each_row(IR_add, hold(DEVIATION, c), size, totals, spacing);
    else if (op == IR_add && digits == SQUARED_DEVIATION)
        fold_each_row(IR_add, hold(SQUARED_DEVIATION, c), size, totals, spacing);
    else if (op == IR_add)
        fold_each_row(IR_add, hold(ANY_CHAIN, c), size, totals, spacing);
    else if (op == IR_max && digits == AS_IT_IS)
        fold_each_row(IR_max, hold(AS_IT_IS, c), size, totals, spacing);
    else
        fold_each_row(op, hold(ANY_CHAIN, c), size, totals, spacing);
}

static void fold_columns(ir_op op, const chain *c, extent size, double *totals)
{
    if (op == IR_add)
        fold_each_column(IR_add, hold(ANY_CHAIN, c), size, totals);
    else
        fold_each_column(op, hold(ANY_CHAIN, c), size, totals);
}
