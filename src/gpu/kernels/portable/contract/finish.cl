/* Runs the epilogue on WIDTH sums that start at `column`. */
FUNCTION void finish_sums(const arguments *args, place row, index_t column, const accumulator *sums)
{
    if (column >= args->lane_extent)
        return;
    const place at = moved(args, row, LANE_AXIS, column);
    operands in;
    results out;
    load_operands(args, at, ALL_OPERANDS, &in);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        evaluate(args, &in, lane, &sums[lane], &out);
    store_results(args, at, true, &out);
}
