/* The batch-reduce microkernel, for a set that generates none. The includer defines
 * add_products(). */

enum { PANEL = KERNEL_VECTORS * LANES };

INLINE float *row_at(loop_pointer p, int row, int column)
{
    return (float *)(p.at + row * p.pitch) + column;
}

INLINE void store_sums(word_format format, sum_ending ending, const brgemm_args *p, int row,
                       int column, floats sum)
{
    if (ending.adds) {
        const floats addend = floats_at(row_at(p->pointers[ADDEND], row, column));
        if (format == WORD_F32)
            sum += addend;
        else
            sum = (floats)((words)sum + (words)addend);
    }
    if (ending.converts)
        sum = __builtin_convertvector((integers)sum, floats);
    *(floats *)row_at(p->pointers[SUMS], row, column) = sum;
}

/* The format and the rows are constants, which keeps the sums in registers. The last row repeats,
 * so a taller kernel may stand in for a shorter one. */
INLINE void multiply_panel(word_format format, int rows, const brgemm_args *p, const float *panel,
                           floats *out)
{
    const char *a[KERNEL_ROWS];
    floats sums[KERNEL_ROWS * KERNEL_VECTORS] = {0};
    UNROLL
    for (int i = 0; i < rows; i++)
        a[i] = p->a + p->row_offsets[p->walk.row + (i < p->walk.height ? i : 0)];
    for (const segment *run = p->segments; run < p->end_of_segments; run++)
        for (int64_t k = 0; k < run->k_size; k++) {
            UNROLL
            for (int i = 0; i < rows * KERNEL_VECTORS; i++)
                sums[i] = add_products(
                    format, sums[i],
                    splat_bits((const float *)(a[i / KERNEL_VECTORS] + run->a) + k),
                    floats_at(panel + (run->b + k) * PANEL + i % KERNEL_VECTORS * LANES));
        }
    UNROLL
    for (int i = 0; i < rows * KERNEL_VECTORS; i++)
        out[i] = sums[i];
}

INLINE void multiply_as(word_format format, sum_ending ending, const brgemm_args *p, int columns)
{
    for (int column = 0; column < columns; column += PANEL) {
        const float *panel = p->b + column / PANEL * p->panel_stride;
        floats sums[KERNEL_ROWS * KERNEL_VECTORS];
        if (p->walk.height <= KERNEL_ROWS / 2)
            multiply_panel(format, KERNEL_ROWS / 2, p, panel, sums);
        else
            multiply_panel(format, KERNEL_ROWS, p, panel, sums);
        for (int row = 0; row < p->walk.height; row++)
            for (int i = 0; i < KERNEL_VECTORS && column + i * LANES < columns; i++)
                store_sums(format, ending, p, p->rows[p->walk.row + row], column + i * LANES,
                           sums[row * KERNEL_VECTORS + i]);
    }
}

static void multiply(word_format format, sum_ending ending, const brgemm_args *p, int columns)
{
    if (format == WORD_F32)
        multiply_as(WORD_F32, ending, p, columns);
    else
        multiply_as(WORD_2_S16, ending, p, columns);
}
