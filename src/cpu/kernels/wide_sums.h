/* Sums in f64, for windows whose sums f32 cannot hold. */

typedef double doubles __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
typedef int64_t double_masks __attribute__((vector_size(4 * LANES)));
typedef float half_floats __attribute__((vector_size(2 * LANES)));
typedef int32_t half_integers __attribute__((vector_size(2 * LANES)));

enum { WIDE_LANES = LANES / 2 };

/* `count` elements of f32 or s32, and then zeros. */
INLINE doubles widen_to_f64(const patch *p, int64_t row, int column, int count)
{
    half_integers bits = {0};
    memcpy(&bits, (const int32_t *)p->start + row * p->down + column, count * sizeof(int32_t));
    /* Of __builtin_convertvector(), GCC would make four instructions. */
    doubles of_integers, of_reals;
    UNROLL
    for (int i = 0; i < WIDE_LANES; i++) {
        of_integers[i] = bits[i];
        of_reals[i] = ((half_floats)bits)[i];
    }
    return p->type == dnnl_s32 ? of_integers : of_reals;
}

INLINE doubles wide_term(const wide_taps *t, int64_t tap, int column, int count)
{
    const doubles x = widen_to_f64(&t->source, tap, column, count);
    if (t->op != WINDOW_WEIGHTED_SUM && t->op != WINDOW_ARGMAX_SUM)
        return x;
    const doubles weights = widen_to_f64(&t->weights, tap, column, count);
    if (t->op == WINDOW_WEIGHTED_SUM)
        return (x + *(const doubles *)(t->offsets + column)) * weights;
    return (doubles)((double_masks)x &
                     (weights == (double)(t->first_number + tap * t->number_step)));
}

INLINE void add_wide_block(const wide_taps *t, int vectors, int column, int count, double *sums)
{
    doubles totals[4] = {0};
    for (int64_t tap = 0; tap < t->count; tap++) {
        UNROLL
        for (int i = 0; i < vectors; i++)
            totals[i] += wide_term(t, tap, column + i * WIDE_LANES, count);
    }
    UNROLL
    for (int i = 0; i < vectors; i++)
        ((doubles *)(sums + column))[i] += totals[i];
}

INLINE void add_wide_vectors(wide_taps t, int columns, double *sums)
{
    int column = 0;
    for (; column + 4 * WIDE_LANES <= columns; column += 4 * WIDE_LANES)
        add_wide_block(&t, 4, column, WIDE_LANES, sums);
    for (; column + WIDE_LANES <= columns; column += WIDE_LANES)
        add_wide_block(&t, 1, column, WIDE_LANES, sums);
    if (column < columns)
        add_wide_block(&t, 1, column, columns - column, sums);
}

static void add_wide_taps(const wide_taps *t, int columns, double *sums)
{
    if (t->op == WINDOW_SUM && t->source.type == dnnl_s32)
        add_wide_vectors((wide_taps){WINDOW_SUM, t->count,
                                     .source = {t->source.start, dnnl_s32, t->source.down}},
                         columns, sums);
    else
        add_wide_vectors(*t, columns, sums);
}

static void store_means(const double *sums, double count, int columns, int32_t *out)
{
    const double shifter = 0x1.8p52;
#pragma omp simd
    for (int i = 0; i < columns; i++)
        out[i] = (int32_t)(sums[i] / count + shifter - shifter);
}
