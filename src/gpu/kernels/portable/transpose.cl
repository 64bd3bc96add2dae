/* A map with one operand, `crossed`, that is contiguous along the rows, which are the last axis but
 * one. That operand turns in local memory, so that reads and writes are both coalesced. */

#define PACKS_ACROSS (TILE / WIDTH)
#define LINES_PER_PASS (GROUP_SIZE / PACKS_ACROSS)
#define PASSES (TILE / LINES_PER_PASS)

typedef struct {
    crossed_type columns[TILE][TILE + 1];
} shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    index_t tile = group_id();
    const index_t first_column = take_digit(&tile, args->column_tiles) * TILE;
    const index_t first_row = take_digit(&tile, args->row_tiles) * TILE;
    const index_t rows = args->extents[RANK - 2].value, columns = args->lane_extent;
    const place plane = moved_over(args, origin(), 0, RANK - 2, tile);
    const int along = item_id() % PACKS_ACROSS * WIDTH, line = item_id() / PACKS_ACROSS;
    wait_for_previous_kernel();

    crossed_lanes read[PASSES];
    UNROLL
    for (int i = 0; i < PASSES; i++) {
        /* Past the edge, the last pack is read again. */
        const index_t row = MIN(first_row + along, (rows - 1) / WIDTH * WIDTH);
        const index_t column = MIN(first_column + line + i * LINES_PER_PASS, columns - 1);
        const place at = moved(args, moved(args, plane, RANK - 2, row), LANE_AXIS, column);
        LOAD_LANES(crossed_lanes, read[i], args->crossed + at.offsets[crossed_index], 1,
                   WHOLE_ROW_LANES ? WIDTH : MIN(rows - row, WIDTH), CROSSED_IS_VECTOR);
    }
    UNROLL
    for (int i = 0; i < PASSES; i++) {
        UNROLL
        for (int lane = 0; lane < WIDTH; lane++)
            shared->columns[line + i * LINES_PER_PASS][along + lane] = read[i].lane[lane];
    }
    group_barrier();

    UNROLL
    for (int i = 0; i < PASSES; i++) {
        const int row = line + i * LINES_PER_PASS;
        if (first_row + row >= rows || first_column + along >= columns)
            continue;
        const place at = moved(args, moved(args, plane, RANK - 2, first_row + row), LANE_AXIS,
                               first_column + along);
        operands in;
        results out;
        load_operands(args, at, ORDINARY, &in);
        UNROLL
        for (int lane = 0; lane < WIDTH; lane++) {
            in.crossed.lane[lane] = shared->columns[along + lane][row];
            evaluate(args, &in, lane, 0, &out);
        }
        store_results(args, at, true, &out);
    }
}
