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
    return p->type == dnnl_s32 ? __builtin_convertvector(bits, doubles)
                               : __builtin_convertvector((half_floats)bits, doubles);
}

INLINE void add_wide_vector(const wide_taps *t, int column, int count, double *sums)
{
    doubles sum = *(doubles *)(sums + column);
    for (int64_t tap = 0; tap < t->count; tap++) {
        doubles term = widen_to_f64(&t->source, tap, column, count);
        if (t->op == WINDOW_WEIGHTED_SUM)
            term = (term - t->zero_point) * widen_to_f64(&t->weights, tap, column, count);
        if (t->op == WINDOW_ARGMAX_SUM)
            term =
                (doubles)((double_masks)term & (widen_to_f64(&t->weights, tap, column, count) ==
                                                (double)(t->first_number + tap * t->number_step)));
        sum += term;
    }
    *(doubles *)(sums + column) = sum;
}

static void add_wide_taps(const wide_taps *given, int columns, double *sums)
{
    const wide_taps t = *given;
    int column = 0;
    for (; column + WIDE_LANES <= columns; column += WIDE_LANES)
        add_wide_vector(&t, column, WIDE_LANES, sums);
    if (column < columns)
        add_wide_vector(&t, column, columns - column, sums);
}
