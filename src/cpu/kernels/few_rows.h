/* One row times unpacked weights, for products with too few rows to pay for packing. */

enum { SCALED_ROWS = 8 };

INLINE void dot_as(dtype type, const float *a, patch b, extent size, float *sums)
{
    floats totals[LANES] = {0};
    const char *starts[LANES];
    for (int j = 0; j < LANES; j++)
        starts[j] = element_at(type, &b, 0, j < size.columns ? j : 0);
    int64_t k = 0;
    for (; k + LANES <= size.rows; k += LANES) {
        UNROLL
        for (int j = 0; j < LANES; j++)
            totals[j] += floats_at(a + k) * decode(type, starts[j] + k * size_of(type));
    }
    const int rest = (int)(size.rows - k);
    if (rest) {
        floats ends[LANES];
        for (int j = 0; j < LANES; j++)
            ends[j] = gather(type, starts[j] + k * size_of(type), 1, rest);
        const floats factor = gather(dnnl_f32, (const char *)(a + k), 1, rest);
        UNROLL
        for (int j = 0; j < LANES; j++)
            totals[j] += factor * ends[j];
    }
    *(floats *)sums = reduce_lanes(IR_add, totals, LANES);
}

OUT_OF_LINE floats sum_last_columns(int rows, const float *a, const char *b, dtype type,
                                    int64_t pitch, int count)
{
    floats sum = splat(0);
    for (int k = 0; k < rows; k++)
        sum += splat(a[k]) * gather(type, b + k * pitch * size_of(type), 1, count);
    return sum;
}

INLINE void add_rows(dtype type, int rows, const float *a, patch b, int columns, float *sums)
{
    floats scales[SCALED_ROWS];
    UNROLL
    for (int k = 0; k < rows; k++)
        scales[k] = splat(a[k]);
    int column = 0;
    for (; column + LANES <= columns; column += LANES) {
        floats sum = splat(0);
        UNROLL
        for (int k = 0; k < rows; k++)
            sum += scales[k] * decode(type, element_at(type, &b, k, column));
        *(floats *)(sums + column) += sum;
    }
    if (column < columns)
        *(floats *)(sums + column) += sum_last_columns(rows, a, element_at(type, &b, 0, column),
                                                       type, b.down, columns - column);
}

INLINE void add_scaled_rows_as(dtype type, const float *a, patch b, extent size, float *sums)
{
    int k = 0;
    patch from = {b.start, type, b.down, 1};
    for (; k + SCALED_ROWS <= size.rows; from.start = element_at(type, &b, k += SCALED_ROWS, 0))
        add_rows(type, SCALED_ROWS, a + k, from, size.columns, sums);
    for (; k + 2 <= size.rows; from.start = element_at(type, &b, k += 2, 0))
        add_rows(type, 2, a + k, from, size.columns, sums);
    if (k < size.rows)
        add_rows(type, 1, a + k, from, size.columns, sums);
}

static void dot(const float *a, const patch *b, extent size, float *sums)
{
    if (b->type == dnnl_f32)
        dot_as(dnnl_f32, a, *b, size, sums);
    else if (b->type == dnnl_f16)
        dot_as(dnnl_f16, a, *b, size, sums);
    else
        dot_as(dnnl_bf16, a, *b, size, sums);
}

static void add_scaled_rows(const float *a, const patch *b, extent size, float *sums)
{
    if (b->type == dnnl_f32)
        add_scaled_rows_as(dnnl_f32, a, *b, size, sums);
    else if (b->type == dnnl_f16)
        add_scaled_rows_as(dnnl_f16, a, *b, size, sums);
    else
        add_scaled_rows_as(dnnl_bf16, a, *b, size, sums);
}
