/* Formulas over tiles. Every loop takes whole vectors, so a result does not depend on where in a
 * tile its element lies. */
typedef float real;
#include "cpu/kernels/elementary.h"

/* Two vectors are interleaved, to hide the latency of long formulas. */
enum { INTERLEAVED = 2, RUN = INTERLEAVED * LANES };

#ifdef __clang__
#define INTERLEAVING
#else
#define INTERLEAVING __attribute__((optimize("schedule-insns", "sched-pressure")))
#endif

#define OPERANDS_1(i) x[i]
#define OPERANDS_2(i) x[i], y[i]
#define OPERANDS_3(i) x[i], y[i], z[i]

/* The long formulas in which networks spend their time. */
/* clang-format off */
#define INTERLEAVED_FORMULAS(X)                                                    \
    X(exp, 1) X(tanh, 1) X(logistic, 1) X(swish, 2) X(mish, 1) X(gelu_tanh, 1)     \
    X(gelu_erf, 1) X(less_product_bbb, 3) X(less_product_bfb, 3)                   \
    X(less_product_fbb, 3) X(less_product_ffb, 3)
/* clang-format on */

INLINE bool is_interleaved(int op)
{
#define X(name, operands) op == IR_##name ||
    return INTERLEAVED_FORMULAS(X) false;
#undef X
}

INTERLEAVING static void apply_interleaved(ir_op op, const float *x, const float *y, const float *z,
                                           int64_t runs, const int64_t steps[3], float *to,
                                           lookahead ahead)
{
    switch ((int)op) {
#define X(name, operands)                                                               \
    case IR_##name:                                                                     \
        for (; runs--; to += RUN, x += steps[0], y += steps[1], z += steps[2]) {        \
            look_ahead(&ahead, 0, 0, INTERLEAVED);                                      \
            ahead.start += INTERLEAVED * ahead.step;                                    \
            _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)                \
            {                                                                           \
                const float first = formula_##name(OPERANDS_##operands(lane));          \
                const float second = formula_##name(OPERANDS_##operands(LANES + lane)); \
                to[lane] = first;                                                       \
                to[LANES + lane] = second;                                              \
            }                                                                           \
        }                                                                               \
        break;
        INTERLEAVED_FORMULAS(X) // NOLINT(bugprone-branch-clone): it does not see into OpenMP loops
#undef X
    default:
        __builtin_unreachable();
    }
}

static void apply_singly(ir_op op, const float *x, const float *y, const float *z, int64_t runs,
                         const int64_t steps[3], float *to, lookahead ahead)
{
    const int64_t dx = steps[0] / INTERLEAVED, dy = steps[1] / INTERLEAVED,
                  dz = steps[2] / INTERLEAVED;
    const float *const end = to + runs * RUN;
    switch ((int)op) {
#define X(name, operands)                                                                         \
    case IR_##name:                                                                               \
        for (; !is_interleaved(IR_##name) && to != end; to += LANES, x += dx, y += dy, z += dz) { \
            prefetch(ahead.start);                                                                \
            ahead.start += ahead.step;                                                            \
            _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) to[lane] =               \
                formula_##name(OPERANDS_##operands(lane));                                        \
        }                                                                                         \
        break;
        IR_REAL_FORMULAS(X) // NOLINT(bugprone-branch-clone)
#undef X
    default:
        __builtin_unreachable();
    }
}

#define apply_runs(op, ...) (is_interleaved(op) ? apply_interleaved : apply_singly)(op, __VA_ARGS__)

/* The odd vectors at the ends of rows, collected until they make a run. */
typedef struct {
    floats operands[3][INTERLEAVED], results[INTERLEAVED];
    float *homes[INTERLEAVED];
    int count;
} leftovers;

static void apply_leftovers(ir_op op, leftovers *l)
{
    apply_runs(op, (float *)l->operands[0], (float *)l->operands[1], (float *)l->operands[2], 1,
               (const int64_t[3]){RUN, RUN, RUN}, (float *)l->results, (lookahead){(uintptr_t)l});
    for (int i = 0; i < l->count; i++)
        *(floats *)l->homes[i] = l->results[i];
    l->count = 0;
}

static void apply(ir_op op, const application *with, extent size, float *out, int64_t pitch)
{
    const int runs = (size.columns + LANES - 1) / RUN;
    leftovers waiting = {0};
    floats splats[3][INTERLEAVED];
    for (int row = 0; row < size.rows; row++, out += pitch) {
        const float *x[3];
        int64_t steps[3];
        for (int j = 0; j < 3 && runs; j++) {
            const tile_ref *operand = with->operands[j];
            x[j] = operand->is_splat ? (float *)splats[j] : tile_at(operand, row, 0);
            steps[j] = operand->is_splat ? 0 : RUN;
            for (int i = 0; i < INTERLEAVED && operand->is_splat; i++)
                splats[j][i] = floats_at(tile_at(operand, row, 0));
        }
        lookahead ahead = with->ahead;
        ahead.start = ahead.step ? ahead.start + row * ahead.pitch : (uintptr_t)splats;
        if (runs)
            apply_runs(op, x[0], x[1], x[2], runs, steps, out, ahead);
        for (int column = runs * RUN; column < size.columns; column += LANES) {
            for (int j = 0; j < 3; j++)
                waiting.operands[j][waiting.count] =
                    floats_at(tile_at(with->operands[j], row, column));
            waiting.homes[waiting.count++] = out + column;
            if (waiting.count == INTERLEAVED)
                apply_leftovers(op, &waiting);
        }
    }
    if (waiting.count)
        apply_leftovers(op, &waiting);
}
