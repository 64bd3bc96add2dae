/* The batch-reduce microkernel. The includer defines KERNEL_VECTORS, splat_word() and
 * add_pair_products(). */

INLINE floats add_product(bool has_pairs, floats sum, floats a, floats b)
{
    if (has_pairs)
        return (floats)add_pair_products((integers)sum, (integers)a, (integers)b);
    return sum + a * b;
}

/* The first three arguments are constants, which keeps the sums in registers. */
INLINE void multiply_tile(bool has_pairs, int rows, int vectors, slab_product *p, int column)
{
    static const float padding[SLAB_DEPTH];
    floats sums[KERNEL_ROWS][KERNEL_VECTORS];
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = (floats){0};

    uintptr_t ahead = p->ahead;
    for (int s = 0; s < p->segment_count; s++) {
        const segment *run = &p->segments[s];
        const float *a[KERNEL_ROWS], *b = p->b + run->b + column;
        UNROLL
        for (int i = 0; i < rows; i++)
            a[i] = p->row_masks[i] >> s & 1 ? p->a + (p->row_offsets[i] + run->a) : padding;
        int64_t k = 0;
        do {
            prefetch(ahead);
            ahead += p->ahead_step;
            UNROLL
            for (int i = 0; i < rows * vectors; i++) {
                floats *sum = &sums[i / vectors][i % vectors];
                *sum = add_product(has_pairs, *sum, splat_word(a[i / vectors] + k),
                                   floats_at(b + i % vectors * LANES));
            }
            b += p->b_pitch;
        } while (++k < run->depth);
    }
    p->ahead = ahead;

    float *const corner = p->sums + column;
    const bool adds = p->adds;
    UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        floats *out = (floats *)(corner + i / vectors * PANEL) + i % vectors;
        const floats sum = sums[i / vectors][i % vectors];
        if (!adds)
            *out = sum;
        else if (has_pairs)
            *(words *)out += (words)sum;
        else
            *out += sum;
    }
}

/* A tile has 1, 2 or KERNEL_VECTORS vectors to a row. */
INLINE void multiply_rows(bool has_pairs, int rows, slab_product *p, int columns)
{
    int column = 0;
    for (; columns - column > (KERNEL_VECTORS - 1) * LANES; column += KERNEL_VECTORS * LANES)
        multiply_tile(has_pairs, rows, KERNEL_VECTORS, p, column);
    if (KERNEL_VECTORS > 2 && columns - column > LANES) {
        multiply_tile(has_pairs, rows, 2, p, column);
        column += 2 * LANES;
    }
    if (column < columns)
        multiply_tile(has_pairs, rows, 1, p, column);
}

INLINE void multiply(bool has_pairs, slab_product *p, extent size)
{
    switch (size.rows) {
    case 1:
        multiply_rows(has_pairs, 1, p, size.columns);
        break;
    case 2:
        multiply_rows(has_pairs, 2, p, size.columns);
        break;
    case 3:
        multiply_rows(has_pairs, 3, p, size.columns);
        break;
    case 4:
        multiply_rows(has_pairs, 4, p, size.columns);
        break;
    case 5:
        multiply_rows(has_pairs, 5, p, size.columns);
        break;
    default:
        multiply_rows(has_pairs, KERNEL_ROWS, p, size.columns);
    }
}
