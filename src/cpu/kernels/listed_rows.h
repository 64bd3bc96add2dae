/* The rows that a sparse matrix's entries name, times those entries. */

INLINE void add_listed_vectors(dtype type, int vectors, const float *a, const int32_t *rows,
                               patch b, int count, float *sums)
{
    floats totals[4] = {0};
    for (int k = 0; k < count; k++) {
        UNROLL
        for (int j = 0; j < vectors; j++)
            totals[j] += splat(a[k]) * decode(type, element_at(type, &b, rows[k], j * LANES));
    }
    UNROLL
    for (int j = 0; j < vectors; j++)
        ((floats *)sums)[j] += totals[j];
}

INLINE void add_listed_rows_as(dtype type, const float *a, const int32_t *rows, patch b,
                               extent size, float *sums)
{
    for (int left = size.columns, done; left > 0; left -= done, sums += done) {
        done = left >= 4 * LANES ? 4 * LANES : LANES;
        if (left >= 4 * LANES)
            add_listed_vectors(type, 4, a, rows, b, size.rows, sums);
        else if (left >= LANES)
            add_listed_vectors(type, 1, a, rows, b, size.rows, sums);
        for (int k = 0; k < size.rows && left < LANES; k++)
            *(floats *)sums +=
                splat(a[k]) * gather(type, element_at(type, &b, rows[k], 0), 1, left);
        b.start = element_at(type, &b, 0, done);
    }
}

static void add_listed_rows(const float *a, const int32_t *rows, const patch *b, extent size,
                            float *sums)
{
    if (b->type == dnnl_f32)
        add_listed_rows_as(dnnl_f32, a, rows, *b, size, sums);
    else if (b->type == dnnl_f16)
        add_listed_rows_as(dnnl_f16, a, rows, *b, size, sums);
    else
        add_listed_rows_as(dnnl_bf16, a, rows, *b, size, sums);
}

/* Kahan's summation. */
INLINE void add_with_excess(floats term, floats *sum, floats *excess)
{
    const floats wanted = term - *excess, total = *sum + wanted, error = total - *sum - wanted;
    *excess = blend(error * 0 == 0, error, splat(0));
    *sum = total;
}

static void add_to_listed_rows(const float *a, const int32_t *rows, const float *b, extent size,
                               const patch *sums, int64_t to_excesses)
{
    for (int k = 0; k < size.rows; k++) {
        float *to = (float *)sums->start + rows[k] * sums->down;
        for (int column = 0; column < size.columns; column += LANES) {
            const floats term = splat(a[k]) * floats_at(b + column);
            if (to_excesses)
                add_with_excess(term, (floats *)(to + column),
                                (floats *)(to + column + to_excesses));
            else
                *(floats *)(to + column) += term;
        }
    }
}
