/* Formulas over tiles. Every loop takes whole vectors, so a result does not depend on where in a
 * tile its element lies. */
typedef float real;
#include "cpu/kernels/elementary.h"

#include <float.h>

/* Two vectors are interleaved, to hide the latency of long formulas. */
enum { INTERLEAVED = 2, LONGEST_COLUMN = 16 };

/* Vectors along a row of a tile, or down a column. The last step is the result's. */
typedef struct {
    const float *x, *y, *z;
    float *to;
    int64_t steps[4];
    int count;
    uintptr_t ahead;
    int64_t ahead_step;
} vector_run;

#ifdef __clang__
#define INTERLEAVING
#else
#define INTERLEAVING __attribute__((optimize("schedule-insns", "sched-pressure")))
#endif

#define OPERANDS_1(n) x[(n)*dx + lane]
#define OPERANDS_2(n) OPERANDS_1(n), y[(n)*dy + lane]
#define OPERANDS_3(n) OPERANDS_2(n), z[(n)*dz + lane]

#define OPEN_RUN(run)                                                               \
    const float *x = (run)->x, *y = (run)->y, *z = (run)->z;                        \
    const int64_t dx = (run)->steps[0], dy = (run)->steps[1], dz = (run)->steps[2]; \
    const int64_t to_step = (run)->steps[3], ahead_step = (run)->ahead_step;        \
    float *to = (run)->to;                                                          \
    uintptr_t ahead = (run)->ahead
#define ADVANCE(n) x += (n)*dx, y += (n)*dy, z += (n)*dz, to += (n)*to_step, ahead += (n)*ahead_step

/* The long formulas in which networks spend their time. */
/* clang-format off */
#define INTERLEAVED_FORMULAS(X)                                                    \
    X(exp, 1) X(tanh, 1) X(logistic, 1) X(swish, 2) X(mish, 1) X(gelu_tanh, 1)     \
    X(gelu_erf, 1) X(exp_of_difference, 2) X(masked_score, 3)                      \
    X(less_product_bbb, 3) X(less_product_bfb, 3) X(less_product_fbb, 3)           \
    X(less_product_ffb, 3)
/* clang-format on */

INLINE bool is_interleaved(int op)
{
#define X(name, operands) op == IR_##name ||
    return INTERLEAVED_FORMULAS(X) false;
#undef X
}

/* The count is even. */
INTERLEAVING static void apply_interleaved(ir_op op, const vector_run *run)
{
    OPEN_RUN(run);
    switch ((int)op) {
#define X(name, operands)                                                              \
    case IR_##name:                                                                    \
        for (int left = run->count; left; left -= INTERLEAVED, ADVANCE(INTERLEAVED)) { \
            prefetch(ahead);                                                           \
            if (VECTORS_PER_LINE == 1)                                                 \
                prefetch(ahead + ahead_step);                                          \
            _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)               \
            {                                                                          \
                const float first = formula_##name(OPERANDS_##operands(0));            \
                const float second = formula_##name(OPERANDS_##operands(1));           \
                to[lane] = first;                                                      \
                to[to_step + lane] = second;                                           \
            }                                                                          \
        }                                                                              \
        break;
        INTERLEAVED_FORMULAS(X) // NOLINT(bugprone-branch-clone): it does not see into OpenMP loops
#undef X
    default:
        __builtin_unreachable();
    }
}

static void apply_singly(ir_op op, const vector_run *run)
{
    OPEN_RUN(run);
    switch ((int)op) {
#define X(name, operands)                                                                     \
    case IR_##name:                                                                           \
        for (int left = run->count; !is_interleaved(IR_##name) && left; left--, ADVANCE(1)) { \
            prefetch(ahead);                                                                  \
            _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) to[lane] =           \
                formula_##name(OPERANDS_##operands(0));                                       \
        }                                                                                     \
        break;
        IR_REAL_FORMULAS(X) // NOLINT(bugprone-branch-clone)
        X(add_saturating, 2)
        X(integer_relu, 1)
#undef X
    default:
        __builtin_unreachable();
    }
}

static void apply_run(ir_op op, const application *with, int row, int column, int count,
                      bool goes_down, float *out, int64_t pitch)
{
    const tile_ref *const *in = with->operands;
    const lookahead *ahead = &with->ahead;
    vector_run run = {tile_at(in[0], row, column),
                      tile_at(in[1], row, column),
                      tile_at(in[2], row, column),
                      out + row * pitch + column,
                      {[3] = goes_down ? pitch : LANES},
                      count,
                      ahead->step ? ahead->start + row * ahead->pitch + column / LANES * ahead->step
                                  : (uintptr_t)with,
                      goes_down ? ahead->pitch : ahead->step};
    /* The formulas' loops take only whole vectors. */
    floats spread[3][LONGEST_COLUMN];
    const float **starts[] = {&run.x, &run.y, &run.z};
    for (int i = 0; i < 3; i++) {
        run.steps[i] = goes_down ? in[i]->pitch : LANES;
        if (!in[i]->is_splat)
            continue;
        run.steps[i] = goes_down && in[i]->pitch ? LANES : 0;
        for (int j = 0; j < (run.steps[i] ? count : 1); j++)
            spread[i][j] = tile_vector(in[i], row + j, 0);
        *starts[i] = (const float *)spread[i];
    }
    /* A lone vector is interleaved with itself. */
    if (count == 1 && is_interleaved(op))
        run = (vector_run){run.x, run.y, run.z, run.to, .count = INTERLEAVED, run.ahead};
    (is_interleaved(op) ? apply_interleaved : apply_singly)(op, &run);
}

static void apply_to_vector(ir_op op, tile_ref x, tile_ref y, tile_ref z, float *out)
{
    const floats in[] = {tile_vector(&x, 0, 0), tile_vector(&y, 0, 0), tile_vector(&z, 0, 0)};
    const vector_run run = {(const float *)in,
                            (const float *)(in + 1),
                            (const float *)(in + 2),
                            out,
                            .count = 1 + is_interleaved(op),
                            (uintptr_t)out};
    (is_interleaved(op) ? apply_interleaved : apply_singly)(op, &run);
}

static bool is_in_range(const tile_ref *values, float least, extent size)
{
    int failures = 0;
    for (int row = 0; row < size.rows; row++) {
        const float *at = tile_at(values, row, 0);
#pragma omp simd reduction(+ : failures)
        for (int i = 0; i < size.columns; i++)
            failures += !((fabsf(at[i]) >= least) & (fabsf(at[i]) <= FLT_MAX));
    }
    return failures == 0;
}

/* Short rows, and the odd vector of long ones, are taken down the columns. */
static void apply(ir_op op, const application *with, extent size, float *out, int64_t pitch)
{
    enum { SHORT_ROW = 4 };
    bool is_one_row = size.rows > 1 && pitch == ((size.columns + LANES - 1) & -LANES);
    for (int i = 0; i < 3; i++)
        is_one_row &=
            is_seamless(with->operands[i]->pitch, with->operands[i]->is_splat, (int)pitch);
    if (is_one_row)
        size = (extent){1, size.rows * (int)pitch};
    const int vectors = (size.columns + LANES - 1) / LANES, pairs = size.rows & -INTERLEAVED;
    const int along = vectors <= SHORT_ROW && size.rows > vectors ? 0 : vectors & -INTERLEAVED;
    for (int row = 0; row < size.rows && along; row++)
        apply_run(op, with, row, 0, along, false, out, pitch);
    for (int column = along * LANES; column < size.columns; column += LANES)
        for (int row = 0, count; row < size.rows; row += count) {
            count = row >= pairs ? 1 : pairs - row < LONGEST_COLUMN ? pairs - row : LONGEST_COLUMN;
            apply_run(op, with, row, column, count, true, out, pitch);
        }
}
