/* A contraction by multiply-adds, with no local memory and no barriers. A sub-group owns ROWS rows
 * of one pack of columns. It reads a pack of each row of a as a block, and hands those elements
 * round by broadcasts, which cost nothing on Intel's GPUs. */

typedef char shared_memory;

/* Four terms of the sums of an item's own columns, from term `k` of this step on. */
FUNCTION void read_b(const arguments *args, const tile *t, index_t column, const sum_term *term,
                     int k, accumulator b[4][WIDTH])
{
#if B_ALONG_K
    UNROLL
    for (int j = 0; j < WIDTH; j++) {
        const index_t offset = locate_column(args, t, column + place_in_pack(j), 1);
        const b_lanes terms = *(GLOBAL const b_lanes *)(args->b + (offset + term->b_offset + k));
        UNROLL
        for (int i = 0; i < 4; i++)
            b[i][j] = decode_b(terms.lane[i]);
    }
#else
    const index_t offset = locate_column(args, t, column, 1) + term->b_offset;
    const int columns = (int)MIN(args->lane_extent - column, PACK_LENGTH);
    UNROLL
    for (int i = 0; i < 4; i++) {
        b_lanes line;
        LOAD_LANES(b_lanes, line, args->b + (offset + (k + i) * args->b_strides[ROW_AXIS]), 1,
                   k + i < term->k_left ? columns : 0, B_IN_BLOCKS);
        UNROLL
        for (int j = 0; j < WIDTH; j++)
            b[i][j] = decode_b(line.lane[j]);
    }
#endif
}

FUNCTION void read_a(const arguments *args, const a_row *row, const sum_term *term,
                     accumulator a[WIDTH])
{
    const int count = is_inside(args, row, term) ? (int)MIN(term->k_left, TILE_K) : 0;
    a_lanes line;
    LOAD_LANES(a_lanes, line, args->a + (row->offset + term->a_offset), 1, count, A_IN_BLOCKS);
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        a[i] = decode_a(line.lane[i]);
}

FUNCTION void multiply(const accumulator a[ROWS][WIDTH], const accumulator *b, int k,
                       accumulator sums[ROWS][WIDTH])
{
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        const accumulator x = sub_group_broadcast(a[row][k / SUB_GROUP_SIZE], k % SUB_GROUP_SIZE);
        UNROLL
        for (int j = 0; j < WIDTH; j++)
            sums[row][j] += x * b[j];
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const tile t = numbered_tile(args, group_id());
    const index_t first_row = t.row * TILE_M + sub_group_id() / (TILE_N / PACK_LENGTH) * ROWS;
    const index_t column =
        t.column * TILE_N + sub_group_id() % (TILE_N / PACK_LENGTH) * PACK_LENGTH;
    if (first_row >= args->m || column >= args->lane_extent)
        return;
    a_row rows[ROWS];
    UNROLL
    for (int row = 0; row < ROWS; row++)
        rows[row] = locate_row(args, &t, first_row + row, 1);

    accumulator sums[ROWS][WIDTH] = {{0}};
    wait_for_previous_kernel();
    for (index_t step = t.first_step; step < t.end_step; step++) {
        const sum_term term = locate_term(args, step * TILE_K);
        accumulator a[ROWS][WIDTH], b[4][WIDTH];
        UNROLL
        for (int row = 0; row < ROWS; row++)
            read_a(args, &rows[row], &term, a[row]);
        UNROLL
        for (int k = 0; k < TILE_K; k += 4)
            if (k < term.k_left) {
                read_b(args, &t, column, &term, k, b);
                UNROLL
                for (int i = 0; i < 4; i++)
                    multiply(a, b[i], k + i, sums);
            }
    }

    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (first_row + row < args->m)
            finish_sums(args, row_place(args, &t, first_row + row), column, sums[row]);
}
