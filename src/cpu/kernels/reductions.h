/* Reductions of the results of fused micro-ops, along a tile's rows or down its columns. */

/* Independent accumulators hide the latency of the reduce op. */
enum { ACCUMULATORS = 4 };

/* A lane with all bits set is a NaN, which later calls propagate. */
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

/* Combines the lanes of each of `count` vectors, a power of two, and overwrites them. Lane
 * i * LANES / count gets the total of vector i. As in a transposition, each round zips pairs. */
INLINE floats reduce_lanes(ir_op op, floats *x, int count)
{
    UNROLL
    for (int left = LANES; left > 1; left /= 2, count = (count + 1) / 2) {
        UNROLL
        for (int i = 0; i < (count + 1) / 2; i++)
            x[i] = combine(op, zip_low(x[i], x[i + count / 2]), zip_high(x[i], x[i + count / 2]));
    }
    return x[0];
}

INLINE void add_to_totals(ir_op op, floats partial, double *totals)
{
    if (op == IR_add) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            totals[lane] += partial[lane];
        return;
    }
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++)
        totals[lane] = combine_totals(op, totals[lane], partial[lane]);
}

/* For `count` rows, each of which has come down to a vector. */
OUT_OF_LINE void finish_rows(ir_op op, floats rows[LANES], int count, double *totals)
{
    if (count == 1) {
        const floats all = op == IR_add ? reduce_lanes(IR_add, rows, 1) : reduce_lanes(op, rows, 1);
        *totals = combine_totals(op, *totals, all[0]);
        return;
    }
    floats x[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        x[i] = rows[i < count ? i : 0];
    const floats all = op == IR_add ? reduce_lanes(IR_add, x, LANES) : reduce_lanes(op, x, LANES);
    if (count == LANES)
        add_to_totals(op, all, totals);
    else
        for (int i = 0; i < count; i++)
            totals[i] = combine_totals(op, totals[i], all[i]);
}

INLINE void combine_block(ir_op op, const floats *x, int count, floats *partials)
{
    UNROLL
    for (int i = 0; i < count; i++)
        partials[i % ACCUMULATORS] = combine(op, partials[i % ACCUMULATORS], x[i]);
}

/* Adds a block of results to the partial results, round robin. */
INLINE void reduce_block(ir_op op, const local_ops *c, int row, int column, extent size,
                         floats *partials)
{
    floats x[FUSED_VECTORS];
    fused_values(c, row, column, size, x);
    if (op == IR_add)
        combine_block(IR_add, x, size.rows * size.columns, partials);
    else
        combine_block(op, x, size.rows * size.columns, partials);
}

/* The lanes of the vector for `column` that lie in the row, and in no earlier vector. */
INLINE integers own_lanes(int column, int columns)
{
    static const int32_t numbers[MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    const integers places = *(const integers *)numbers + (within_row(column, columns) - column);
    return (words)places < (uint32_t)(columns - column);
}

/* Brings the first `columns` of a row down to a vector. */
INLINE floats reduce_row(ir_op op, const local_ops *c, int row, int columns, floats identity)
{
    floats partials[ACCUMULATORS] = {identity, identity, identity, identity};
    int column = 0;
    for (; column + FUSED_VECTORS * LANES <= columns; column += FUSED_VECTORS * LANES)
        reduce_block(op, c, row, column, (extent){1, FUSED_VECTORS}, partials);
    if (column + ACCUMULATORS * LANES <= columns && c->signature != ANY_OPS) {
        reduce_block(op, c, row, column, (extent){1, ACCUMULATORS}, partials);
        column += ACCUMULATORS * LANES;
    }
    for (; column < columns; column += LANES) {
        floats x;
        fused_values(c, row, within_row(column, columns), (extent){1, 1}, &x);
        partials[0] = combine(op, partials[0], blend(own_lanes(column, columns), x, identity));
    }
    return combine(op, combine(op, partials[0], partials[1]),
                   combine(op, partials[2], partials[3]));
}

INLINE void combine_rows(ir_op op, const floats *x, integers lanes, floats *rows)
{
    UNROLL
    for (int i = 0; i < FUSED_VECTORS; i++)
        rows[i] = blend(lanes, combine(op, rows[i], x[i]), rows[i]);
}

/* Takes the columns from `column` on of FUSED_VECTORS rows into the rows' vectors. */
INLINE void reduce_narrow_rows(ir_op op, const local_ops *c, int row, int column, int columns,
                               floats *rows)
{
    for (; column < columns; column += LANES) {
        floats x[FUSED_VECTORS];
        fused_values(c, row, within_row(column, columns), (extent){FUSED_VECTORS, 1}, x);
        if (op == IR_add)
            combine_rows(IR_add, x, own_lanes(column, columns), rows);
        else
            combine_rows(op, x, own_lanes(column, columns), rows);
    }
}

/* What fills no block along a row is taken down several rows, which share the dispatch. */
INLINE void reduce_each_row(ir_op op, local_ops c, extent size, double *totals, bool is_one_total)
{
    const int wide = size.columns & -(FUSED_VECTORS * LANES);
    const floats identity = splat(op == IR_add ? 0 : ir_identity(op));
    floats rows[MAX_LANES], of_all = identity;
    for (int first = 0; first < size.rows; first += MAX_LANES) {
        const int count = size.rows - first < MAX_LANES ? size.rows - first : MAX_LANES;
        const int tall = c.signature == ANY_OPS ? count & -FUSED_VECTORS : 0;
        for (int i = 0; i < count; i++)
            rows[i] = reduce_row(op, &c, first + i, i < tall ? wide : size.columns, identity);
        for (int i = 0; i < tall; i += FUSED_VECTORS)
            reduce_narrow_rows(op, &c, first + i, wide, size.columns, rows + i);
        for (int i = 0; i < count && is_one_total; i++)
            of_all = combine(op, of_all, rows[i]);
        for (int i = 0; i < count && !is_one_total; i += LANES)
            finish_rows(op, rows + i, count - i < LANES ? count - i : LANES, totals + first + i);
    }
    if (is_one_total) {
        rows[0] = of_all;
        finish_rows(op, rows, 1, totals);
    }
}

/* `vectors` is 1 or ACCUMULATORS. */
INLINE void reduce_down(ir_op op, const local_ops *c, extent size, int first, int vectors,
                        double *totals)
{
    const int rows = size.rows, column = within_row(first, size.columns);
    const floats identity = splat(op == IR_add ? 0 : ir_identity(op));
    floats partials[ACCUMULATORS] = {identity, identity, identity, identity};
    const extent block = {FUSED_VECTORS / vectors, vectors};
    int row = 0;
    for (; row + block.rows <= rows; row += block.rows)
        reduce_block(op, c, row, column, block, partials);
    for (; row < rows; row++)
        reduce_block(op, c, row, column, (extent){1, vectors}, partials);
    UNROLL
    for (int i = vectors; i < ACCUMULATORS; i++)
        partials[0] = combine(op, partials[0], partials[i]);
    if (vectors == 1)
        partials[0] = blend(own_lanes(first, size.columns), partials[0], identity);
    UNROLL
    for (int i = 0; i < vectors; i++)
        add_to_totals(op, partials[i], totals + column + i * LANES);
}

INLINE void reduce_each_column(ir_op op, local_ops c, extent size, double *totals)
{
    int column = 0;
    for (; column + ACCUMULATORS * LANES <= size.columns; column += ACCUMULATORS * LANES)
        if (op == IR_add)
            reduce_down(IR_add, &c, size, column, ACCUMULATORS, totals);
        else
            reduce_down(op, &c, size, column, ACCUMULATORS, totals);
    for (; column < size.columns; column += LANES)
        reduce_down(op, &c, size, column, 1, totals);
}

static void reduce_rows(ir_op op, const fused_ops *c, extent size, double *totals,
                        bool is_one_total)
{
    const int signature = signature_of(c);
    if (op == IR_add && signature == LOAD_ONLY)
        reduce_each_row(IR_add, localize(LOAD_ONLY, c), size, totals, is_one_total);
    else if (op == IR_add && signature == DEVIATION)
        reduce_each_row(IR_add, localize(DEVIATION, c), size, totals, is_one_total);
    else if (op == IR_add && signature == SQUARED_DEVIATION)
        reduce_each_row(IR_add, localize(SQUARED_DEVIATION, c), size, totals, is_one_total);
    else if (op == IR_max && signature == LOAD_ONLY)
        reduce_each_row(IR_max, localize(LOAD_ONLY, c), size, totals, is_one_total);
    else
        reduce_each_row(op, localize(ANY_OPS, c), size, totals, is_one_total);
}

static void reduce_columns(ir_op op, const fused_ops *c, extent size, double *totals)
{
    reduce_each_column(op, localize(ANY_OPS, c), size, totals);
}
