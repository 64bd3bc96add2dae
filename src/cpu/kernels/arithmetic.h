/* Formulas and folds over sheets. Every loop takes whole vectors, so a result does not depend on
 * where in a tile its element lies. */
typedef float real;
#include "cpu/kernels/elementary.h"

#define EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) // NOLINT

/* Folds work on this many vectors at once, so that none waits for the last. */
enum { CHAINS = 4 };

static void apply(ir_op op, const application *with, extent size, float *out, int64_t pitch)
{
    const sheet a = *with->operands[0], b = *with->operands[1], c = *with->operands[2];
    const int64_t dx = a.is_flat ? 0 : LANES, dy = b.is_flat ? 0 : LANES;
    const int64_t dz = c.is_flat ? 0 : LANES, step = with->ahead.step;
    for (int row = 0; row < size.rows; row++, out += pitch) {
        const float *x = sheet_at(&a, row, 0), *y = sheet_at(&b, row, 0), *z = sheet_at(&c, row, 0);
        float *to = out, *const end = out + size.columns;
        uintptr_t ahead = with->ahead.start + row * with->ahead.pitch;
        switch (op) {
#define OPERANDS_1 x[lane]
#define OPERANDS_2 x[lane], y[lane]
#define OPERANDS_3 x[lane], y[lane], z[lane]
#define X(name, operands)                                                         \
    case IR_##name:                                                               \
        for (; to < end; to += LANES, x += dx, y += dy, z += dz, ahead += step) { \
            prefetch(ahead);                                                      \
            EACH_LANE (lane)                                                      \
                to[lane] = formula_##name(OPERANDS_##operands);                   \
        }                                                                         \
        break;
            IR_FORMULAS(X) // NOLINT(bugprone-branch-clone): it does not see into OpenMP loops
#undef X
        default:
            __builtin_unreachable();
        }
    }
}

INLINE floats combine(ir_op op, floats x, floats y)
{
    if (op == IR_add)
        return x + y;
    if (op == IR_mul)
        return x * y;
    floats result;
    EACH_LANE (lane)
        result[lane] = op == IR_max ? formula_max(x[lane], y[lane]) : formula_min(x[lane], y[lane]);
    return result;
}

INLINE void add_to_total(ir_op op, double *total, float x)
{
    *total = op == IR_add   ? *total + x
             : op == IR_mul ? *total * x
             : op == IR_max ? formula_max((float)*total, x)
                            : formula_min((float)*total, x);
}

/* Each round folds the lanes in pairs. */
INLINE float fold_lanes(ir_op op, floats x)
{
    UNROLL
    for (int left = LANES; left > 1; left /= 2)
        x = combine(op, zip_low(x, x), zip_high(x, x));
    return x[0];
}

INLINE void fold_each_row(ir_op op, sheet values, extent size, double *totals, int spacing)
{
    static const int32_t numbers[MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    const floats identity = splat(ir_identity(op));
    floats chains[CHAINS] = {identity, identity, identity, identity};
    for (int row = 0; row < size.rows; row++) {
        int column = 0;
        for (; column + CHAINS * LANES <= size.columns; column += CHAINS * LANES) {
            UNROLL
            for (int i = 0; i < CHAINS; i++)
                chains[i] =
                    combine(op, chains[i], floats_at(sheet_at(&values, row, column + i * LANES)));
        }
        for (; column < size.columns; column += LANES)
            chains[0] = combine(op, chains[0],
                                blend(*(const integers *)numbers < size.columns - column,
                                      floats_at(sheet_at(&values, row, column)), identity));
        if (spacing == 0 && row + 1 < size.rows)
            continue;
        const floats all =
            combine(op, combine(op, chains[0], chains[1]), combine(op, chains[2], chains[3]));
        add_to_total(op, &totals[row * spacing], fold_lanes(op, all));
        chains[0] = chains[1] = chains[2] = chains[3] = identity;
    }
}

static void fold_rows(ir_op op, const sheet *values, extent size, double *totals, int spacing)
{
    if (op == IR_add)
        fold_each_row(IR_add, *values, size, totals, spacing);
    else if (op == IR_max)
        fold_each_row(IR_max, *values, size, totals, spacing);
    else
        fold_each_row(op, *values, size, totals, spacing);
}

static void fold_columns(ir_op op, const sheet *values, extent size, double *totals)
{
    for (int column = 0; column < size.columns; column += LANES) {
        floats folded = floats_at(sheet_at(values, 0, column));
        for (int row = 1; row < size.rows; row++)
            folded = combine(op, folded, floats_at(sheet_at(values, row, column)));
        for (int lane = 0; lane < LANES; lane++)
            add_to_total(op, &totals[column + lane], folded[lane]);
    }
}
