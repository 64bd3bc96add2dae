/* An infinity, or a huge float, has no finite parts, and a sum of parts overflows early. So a sum
 * that is not finite is redone term by term from the floats themselves. */

FUNCTION float sum_by_terms(const arguments *args, const tile *t, index_t row, index_t column)
{
    const a_row r = locate_row(args, t, row, 1);
    const index_t weights = locate_column(args, t, column, 1);
    float sum = 0;
    for (index_t first = t->first_step * TILE_K; first < t->end_step * TILE_K && sum == sum;
         first += 4) {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const sum_term term = locate_term(args, first + i);
            const float a = is_inside(args, &r, &term) ? args->a[r.offset + term.a_offset] : 0;
            sum += a * (term.k_left > 0 ? args->b[weights + term.b_offset] : 0);
        }
    }
    return sum;
}

/* The sums rotate through the first register, since a variable index would move them to memory. */
FUNCTION void unscale_or_redo(const warp_tile *own, int block, block_sums &sums)
{
    float zero = 0;
    UNROLL
    for (int i = 0; i < TILE_N / 2; i++) {
        sums[i] *= 1 / (PART_SCALE * PART_SCALE);
        zero = fmaf(sums[i], 0, zero);
    }
    if (zero != 0) {
        NO_UNROLL
        for (int i = 0; i < TILE_N / 2; i++) {
            const index_t row = own->row(block * PIECES_ACROSS, i / 2 % 2);
            const index_t column = own->column(0, i / 4) + i % 2;
            float sum = sums[0];
            if (sum - sum != 0 && row < own->args->m && column < own->args->lane_extent)
                sum = sum_by_terms(own->args, &own->t, row, column);
            UNROLL
            for (int j = 0; j < TILE_N / 2; j++)
                sums[j] = j + 1 < TILE_N / 2 ? sums[j + 1] : sum;
        }
    }
    __syncwarp();
}
