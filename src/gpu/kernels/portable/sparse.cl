/* Each work-item takes one lane of one row, or of all rows if they share their sums. No two write
 * the same sum, so the order of its terms is fixed. */

typedef char shared_memory;

FUNCTION index_t row_start(const arguments *args, index_t row)
{
    if (COMPRESSED)
        return MIN(MAX(args->row_indices[row], 0), args->entries);
    index_t start = 0;
    for (index_t left = args->entries; left > 0; left /= 2)
        if (args->row_indices[start + (left - 1) / 2] < row)
            start += (left + 1) / 2;
    return start;
}

#define AT(name, line) args->name[(line)*args->name##_strides[0] + lane * args->name##_strides[1]]

FUNCTION void scatter(const arguments *args, index_t column, index_t lane, real term)
{
#if TRANSPOSED && COMPENSATES
    real sum = AT(sums, column), excess = AT(excesses, column);
    add_compensated(&sum, &excess, term);
    AT(sums, column) = sum;
    AT(excesses, column) = excess;
#else
    AT(sums, column) += term;
#endif
}

FUNCTION void add_row(const arguments *args, index_t row, index_t lane)
{
    const index_t end = row_start(args, row + 1);
    real sum = 0, excess = 0;
    for (index_t entry = row_start(args, row); entry < end; entry++) {
        const index_t column = args->column_indices[entry];
        if (column < 0 || column >= args->columns)
            continue;
        const real value = decode_values(args->values[entry]);
        if (TRANSPOSED)
            scatter(args, column, lane, value * decode_dense(AT(dense, row)));
        else
            ADD_TERM(sum, excess, value * decode_dense(AT(dense, column)));
    }
    if (!TRANSPOSED)
        AT(sums, row) += sum;
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t first = group_id() * GROUP_SIZE + item_id();
    wait_for_previous_kernel();
    if (first >= args->items)
        return;
    const index_t lane = take_digit(&first, args->lanes);
    for (index_t row = first; row < (TRANSPOSED ? args->rows : first + 1); row++)
        add_row(args, row, lane);
}
