/* Dot products, which read weights that are stored by columns once and in order. */

INLINE void dot_as(dtype type, const float *a, patch b, int64_t depth, int columns, float *sums)
{
    floats totals[DOT_COLUMNS] = {0};
    const char *starts[DOT_COLUMNS];
    for (int j = 0; j < DOT_COLUMNS; j++)
        starts[j] = element_at(type, &b, 0, j < columns ? j : 0);
    int64_t k = 0;
    for (; k + LANES <= depth; k += LANES) {
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            totals[j] += floats_at(a + k) * decode(type, starts[j] + k * size_of(type));
    }
    const int rest = (int)(depth - k);
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        if (rest)
            totals[j] += gather(dnnl_f32, (const char *)(a + k), 1, rest) *
                         gather(type, starts[j] + k * size_of(type), 1, rest);
        sums[j] = fold_lanes(IR_add, totals[j]);
    }
}

static void dot(const float *a, const patch *b, int64_t depth, int columns, float *sums)
{
    if (b->type == dnnl_f32)
        dot_as(dnnl_f32, a, *b, depth, columns, sums);
    else if (b->type == dnnl_f16)
        dot_as(dnnl_f16, a, *b, depth, columns, sums);
    else
        dot_as(dnnl_bf16, a, *b, depth, columns, sums);
}
