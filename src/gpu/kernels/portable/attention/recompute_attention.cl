/* Recomputes a row whose result is not finite. Fast kernels multiply hidden positions by zero,
 * which lets a NaN through, and their scores have the range and the precision of f32. This skips
 * what is hidden, and has f64 where the device does. Its scores are the same in every kernel.
 *
 * A row has ROW_LANES items, which are a warp or one alone. Each finds the score of one column in
 * turn, and has LANE_ELEMENTS of the result, ELEMENT_STEP apart. */

#if !defined __OPENCL_VERSION__
typedef double wide;
#elif defined cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;
#else
typedef float wide;
#endif

typedef union {
    unsigned words[2];
    wide value;
} wide_bits;

#define OWN_LANE (item_id() % ROW_LANES)

#if ROW_LANES > 1
FUNCTION wide from_lane(wide x, int lane)
{
    wide_bits bits;
    bits.value = x;
    UNROLL
    for (int i = 0; i < 2; i++)
        asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(bits.words[i]) : "r"(lane));
    return bits.value;
}
#else
#define from_lane(x, lane) (x)
#define in_any_lane(condition) (condition)
#endif

/* A position's elements in one of the tensors. */
typedef struct {
    GLOBAL element *start;
    index_t stride;
    int size;
} line;

#define FIND_LINE(name, index, which)                                               \
    {                                                                               \
        ROW_OF(name, work, index), args->name##_strides[3], (int)args->sizes[which] \
    }

FUNCTION wide dot_product(line x, line y)
{
    wide sum = 0;
    NO_UNROLL
    for (int first = 0; first < x.size; first += OPERAND_WIDTH) {
        row_0_lanes a, b;
        const int count = MIN(x.size - first, OPERAND_WIDTH);
        LOAD_LANES(row_0_lanes, a, x.start + first * x.stride, x.stride, count, true);
        LOAD_LANES(row_0_lanes, b, y.start + first * y.stride, y.stride, count, true);
        UNROLL
        for (int i = 0; i < OPERAND_WIDTH; i++)
            sum = fma((wide)decode_element(a.lane[i]), (wide)decode_element(b.lane[i]), sum);
    }
    return sum;
}

/* An element past the end reads as the last. */
FUNCTION float own_element(line x, int first, int e)
{
    return decode_element(x.start[MIN(first + e * ELEMENT_STEP, x.size - 1) * x.stride]);
}

FUNCTION bool has_non_finite(line result, int first)
{
    bool found = false;
    NO_UNROLL
    for (int at = first; at < MIN(first + LANE_ELEMENTS * ELEMENT_STEP, result.size);
         at += ELEMENT_STEP)
        found |= !(fabs(decode_element(result.start[at * result.stride])) < INFINITY);
    return found;
}

FUNCTION void store_line(line result, int first, const wide *sums, wide factor)
{
    UNROLL
    for (int e = 0; e < LANE_ELEMENTS; e++)
        if (first + e * ELEMENT_STEP < result.size)
            result.start[(first + e * ELEMENT_STEP) * result.stride] =
                encode_result((float)(sums[e] * factor));
}

/* Adds the lanes' columns of operand `which`, from `column` on, each times its lane's weight. */
FUNCTION void add_columns(const arguments *args, const work_tile *work, int which,
                          line_index column, int end, wide weight, bool is_hidden, int first,
                          wide *sums)
{
    const int start = column.position;
    _Pragma("unroll 2") for (int lane = 0; lane < ROW_LANES; lane++)
    {
        column.position = MIN(start + lane, end - 1);
        const line lines[] = {FIND_LINE(column_0, column, 0), FIND_LINE(column_1, column, 1)};
        const wide factor = from_lane(weight, lane);
        const bool skips = in_any_lane(is_hidden && lane == OWN_LANE);
        UNROLL
        for (int e = 0; e < LANE_ELEMENTS; e++) {
            const float x = own_element(lines[which], first, e);
            sums[e] += skips ? 0 : factor * x;
        }
    }
}

/* False if the row does not see the column. */
FUNCTION bool find_wide_score(const arguments *args, const work_tile *work, line_index row,
                              line_index column, int end, wide *score)
{
    const float mask =
        column.position < end ? mask_at(args, work, row, column.head, column.position) : -INFINITY;
    *score = -INFINITY;
    if (mask == -INFINITY)
        return false;
    const line x = FIND_LINE(row_0, row, 0), y = FIND_LINE(column_0, column, 0);
    *score = fma(dot_product(x, y), (wide)args->scale[1], (wide)mask);
    return true;
}

#if IS_FORWARD
FUNCTION void store_workspace(GLOBAL float *saved, wide row_max, wide total)
{
    const bool is_fast =
        ROUNDS_LOGSUMEXP || total == 0 || f32_suffices((float)row_max, false, true);
    const float log_total = log((float)total);
    wide_bits bits = {{0}};
    bits.value = row_max;
    saved[AT_LOGSUMEXP] = total == 0 ? INFINITY
                          : is_fast  ? (float)(row_max + log_total)
                                     : NOT_A_NUMBER;
    saved[AT_SHIFT] = is_fast ? 0 : log_total;
    ((GLOBAL unsigned *)saved)[AT_WIDE_MAX] = bits.words[0];
    ((GLOBAL unsigned *)saved)[AT_WIDE_MAX + 1] = bits.words[1];
}

/* `first` is the item's first element. */
FUNCTION void recompute_row(const arguments *args, const work_tile *work, line_index row, int first)
{
    const line result = FIND_LINE(result_1, row, 1);
    if (!in_any_lane(has_non_finite(result, first)))
        return;
    const span seen = visible_columns(args, work, row.position);
    wide sums[LANE_ELEMENTS] = {0}, row_max = -INFINITY, total = 0;
    line_index column = {work->first_column.head, seen.begin};
    NO_UNROLL
    for (; column.position < seen.end && total == total; column.position += ROW_LANES) {
        const line_index own = {column.head, column.position + OWN_LANE};
        wide score;
        const bool is_seen = find_wide_score(args, work, row, own, seen.end, &score);
        if (!in_any_lane(is_seen))
            continue;
        wide new_max = fmax(row_max, score);
        for (int apart = 1; apart < ROW_LANES; apart *= 2)
            new_max = fmax(new_max, from_lane(new_max, OWN_LANE ^ apart));
        const float rescale = new_max == row_max ? 1 : exp((float)(row_max - new_max));
        const wide weight = score == -INFINITY ? 0 : exp((float)(score - new_max));
        wide added = weight;
        for (int apart = 1; apart < ROW_LANES; apart *= 2)
            added += from_lane(added, OWN_LANE ^ apart);
        row_max = new_max;
        total = total * rescale + added;
        UNROLL
        for (int e = 0; e < LANE_ELEMENTS; e++)
            sums[e] = sums[e] * rescale;
        const float kept = is_seen ? dropout_at(args, work, row, own.head, own.position) : 0;
        add_columns(args, work, 1, column, seen.end, HAS_DROPOUT ? weight * kept : weight, !is_seen,
                    first, sums);
    }
    UNROLL
    for (int e = 0; e < LANE_ELEMENTS; e++)
        sums[e] = total == 0 ? 0 : sums[e];
    store_line(result, first, sums, total == 0 ? 0 : 1 / total);
#if HAS_WORKSPACE
    if (first == 0)
        store_workspace(ROW_OF(workspace, work, row), row_max, total);
#endif
}
#else
FUNCTION float probability_of(GLOBAL const float *saved, wide score)
{
    if (saved[AT_LOGSUMEXP] == saved[AT_LOGSUMEXP])
        return exp((float)(score - saved[AT_SHIFT] - saved[AT_LOGSUMEXP]));
    wide_bits row_max;
    row_max.words[0] = ((GLOBAL const unsigned *)saved)[AT_WIDE_MAX];
    row_max.words[1] = ((GLOBAL const unsigned *)saved)[AT_WIDE_MAX + 1];
    return exp((float)(score - row_max.value - saved[AT_SHIFT]));
}

FUNCTION void recompute_row(const arguments *args, const work_tile *work, line_index row, int first)
{
    const line results[] = {
        FIND_LINE(result_0, row, 0),
#if ROWS_ARE_KEYS
        FIND_LINE(result_1, row, 1),
#endif
    };
    if (!in_any_lane(has_non_finite(results[0], first) ||
                     has_non_finite(results[ROWS_ARE_KEYS], first)))
        return;
    const span seen = visible_columns(args, work, row.position);
    const int end_head = work->first_column.head + (ROWS_ARE_KEYS ? args->heads_per_kv.value : 1);
    wide sums[1 + ROWS_ARE_KEYS][LANE_ELEMENTS] = {{0}};
    NO_UNROLL
    for (line_index column = work->first_column; column.head < end_head; column.head++) {
        NO_UNROLL
        for (column.position = seen.begin; column.position < seen.end;
             column.position += ROW_LANES) {
            const line_index own = {column.head, column.position + OWN_LANE};
            const line_index query = ROWS_ARE_KEYS ? own : row;
            wide score, p = 0, ds = 0;
            const bool is_seen = find_wide_score(args, work, row, own, seen.end, &score);
            if (is_seen) {
                const line x = FIND_LINE(row_1, row, 1), y = FIND_LINE(column_1, own, 1);
                p = probability_of(ROW_OF(workspace, work, query), score);
                const float kept = dropout_at(args, work, row, own.head, own.position);
                ds = p * (dot_product(x, y) * kept - ROW_OF(statistics, work, query)[1]);
                p *= kept;
            }
            if (!in_any_lane(is_seen))
                continue;
            UNROLL
            for (int i = 0; i <= ROWS_ARE_KEYS; i++)
                add_columns(args, work, i, column, seen.end, i ? p : ds, !is_seen, first, sums[i]);
            /* After a run has diverged, this spares most of the work. */
            if (in_any_lane(ROWS_ARE_KEYS ? p != p : ds != ds))
                break;
        }
    }
    UNROLL
    for (int i = 0; i <= ROWS_ARE_KEYS; i++)
        store_line(results[i], first, sums[i], i ? 1 : args->scale[1]);
}
#endif
