/* A contraction for processors. Each group is one work-item, which adds one outer product after
 * another to a tile of sums in its cache. The compiler makes vectors of the innermost loop. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    const tile t = numbered_tile(args, group_id());
    const index_t first_row = t.row * TILE_M, first_column = t.column * TILE_N;
    const int height = MIN(args->m - first_row, TILE_M);
    const int width = MIN(args->lane_extent - first_column, TILE_N);
    const index_t b_offset = locate_column(args, &t, first_column, 1);
    a_row rows[TILE_M];
    NO_UNROLL
    for (int i = 0; i < height; i++)
        rows[i] = locate_row(args, &t, first_row + i, 1);

    accumulator sums[TILE_M][TILE_N] = {{0}}, b[TILE_N] = {0};
    for (index_t k = t.first_step; k < t.end_step; k++) {
        const sum_term term = locate_term(args, k);
        NO_UNROLL
        for (int j = 0; j < width; j++)
            b[j] = decode_b(load_b(args, b_offset + j * args->b_strides[LANE_AXIS], &term).lane[0]);
        NO_UNROLL
        for (int i = 0; i < height; i++) {
            const accumulator a = is_inside(args, &rows[i], &term)
                                      ? decode_a(args->a[rows[i].offset + term.a_offset])
                                      : 0;
            for (int j = 0; j < TILE_N; j++)
                sums[i][j] += a * b[j];
        }
    }

    NO_UNROLL
    for (int i = 0; i < height; i++) {
        const place at = row_place(args, &t, first_row + i);
        NO_UNROLL
        for (int j = 0; j < width; j++)
            finish_sums(args, at, first_column + j, &sums[i][j]);
    }
}
