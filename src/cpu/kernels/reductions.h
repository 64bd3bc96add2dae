/* Reductions along a tile's rows or down its columns. */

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
    const floats all = op == IR_add   ? reduce_lanes(IR_add, x, LANES)
                       : op == IR_max ? reduce_lanes(IR_max, x, LANES)
                                      : reduce_lanes(op, x, LANES);
    if (count == LANES)
        add_to_totals(op, all, totals);
    else
        for (int i = 0; i < count; i++)
            totals[i] = combine_totals(op, totals[i], all[i]);
}

/* The lanes of the vector for `column` that lie in the row, and in no earlier vector. */
INLINE integers own_lanes(int column, int columns)
{
    static const int32_t numbers[MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    const integers places = *(const integers *)numbers + (within_row(column, columns) - column);
    return (words)places < (uint32_t)(columns - column);
}

/* Brings a row down to a vector. */
INLINE floats reduce_row(ir_op op, const tile_ref *x, int row, int columns, floats identity)
{
    if (columns == LANES)
        return tile_vector(x, row, 0);
    floats partials[ACCUMULATORS] = {identity, identity, identity, identity};
    int column = 0;
    for (; column + ACCUMULATORS * LANES <= columns; column += ACCUMULATORS * LANES) {
        UNROLL
        for (int i = 0; i < ACCUMULATORS; i++)
            partials[i] = combine(op, partials[i], tile_vector(x, row, column + i * LANES));
    }
    for (; column < columns; column += LANES) {
        const floats next = tile_vector(x, row, within_row(column, columns));
        partials[0] = combine(op, partials[0], blend(own_lanes(column, columns), next, identity));
    }
    return combine(op, combine(op, partials[0], partials[1]),
                   combine(op, partials[2], partials[3]));
}

INLINE void reduce_each_row(ir_op op, tile_ref x, extent size, double *totals, bool is_one_total)
{
    const floats identity = splat(op == IR_add ? 0 : ir_identity(op));
    floats rows[LANES], of_all = identity;
    for (int first = 0; first < size.rows; first += LANES) {
        const int count = size.rows - first < LANES ? size.rows - first : LANES;
        for (int i = 0; i < count; i++)
            rows[i] = reduce_row(op, &x, first + i, size.columns, identity);
        for (int i = 0; i < count && is_one_total; i++)
            of_all = combine(op, of_all, rows[i]);
        if (!is_one_total)
            finish_rows(op, rows, count, totals + first);
    }
    if (is_one_total) {
        rows[0] = of_all;
        finish_rows(op, rows, 1, totals);
    }
}

static void reduce_rows(ir_op op, const tile_ref *values, extent size, double *totals,
                        bool is_one_total)
{
    const tile_ref vectors = {values->at, values->pitch};
    if (op == IR_add && !values->is_splat)
        reduce_each_row(IR_add, vectors, size, totals, is_one_total);
    else if (op == IR_max && !values->is_splat)
        reduce_each_row(IR_max, vectors, size, totals, is_one_total);
    else
        reduce_each_row(op, *values, size, totals, is_one_total);
}

INLINE void reduce_each_column(ir_op op, tile_ref x, extent size, double *totals)
{
    const floats identity = splat(op == IR_add ? 0 : ir_identity(op));
    for (int next = 0; next < size.columns; next += LANES) {
        const int column = within_row(next, size.columns);
        floats even = identity, odd = identity;
        int row = 0;
        for (; row + 2 <= size.rows; row += 2) {
            even = combine(op, even, tile_vector(&x, row, column));
            odd = combine(op, odd, tile_vector(&x, row + 1, column));
        }
        if (row < size.rows)
            even = combine(op, even, tile_vector(&x, row, column));
        add_to_totals(op, blend(own_lanes(next, size.columns), combine(op, even, odd), identity),
                      totals + column);
    }
}

static void reduce_columns(ir_op op, const tile_ref *values, extent size, double *totals)
{
    if (op == IR_add && !values->is_splat)
        reduce_each_column(IR_add, (tile_ref){values->at, values->pitch}, size, totals);
    else
        reduce_each_column(op, *values, size, totals);
}
