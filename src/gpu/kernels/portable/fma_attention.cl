/* Attention for any device, type and strides. The items form a square, and each has ROWS x COLUMNS
 * of a tile's scores, SIDE apart. Operands come through local memory in thin slices. */

#define ROWS (TILE_M / SIDE)
#define COLUMNS (TILE_N / SIDE)
#define ELEMENTS (HEAD / SIDE) /* of a row's result, to each item */
#define DEPTH 16               /* of a slice that makes scores */
#define LINES 8                /* of a slice that makes results */

typedef struct {
    float weights[TILE_M][TILE_N + 1];
    union {
        float across[TILE_M + TILE_N][DEPTH + 1];
        float along[LINES][HEAD];
        float folded[TILE_M][SIDE + 1];
    } slice;
} shared_memory;

#define OWN_ROW(i) (item_id() / SIDE + (i)*SIDE)
#define OWN_COLUMN(i) (item_id() % SIDE + (i)*SIDE)
#define EACH(index, count) \
    UNROLL                 \
    for (int index = 0; index < (count); index++)

#if IS_FORWARD
#define row_1 row_0
#define row_1_strides row_0_strides
#endif

FUNCTION float read_row(const arguments *args, const job *j, int which, int in_tile, int at)
{
    const line_index row = find_row(args, j, in_tile);
    if (at >= args->sizes[which])
        return 0;
    return decode_element(which ? ROW_OF(row_1, j, row)[at * args->row_1_strides[3]]
                                : ROW_OF(row_0, j, row)[at * args->row_0_strides[3]]);
}

FUNCTION float read_column(const arguments *args, const job *j, int which, line_index column,
                           int in_tile, int at)
{
    column.position += in_tile;
    if (at >= args->sizes[which] || !column_exists(args, column.position))
        return 0;
    return decode_element(which ? ROW_OF(column_1, j, column)[at * args->column_1_strides[3]]
                                : ROW_OF(column_0, j, column)[at * args->column_0_strides[3]]);
}

/* The products of the rows and the columns of operand `which`. */
FUNCTION void multiply_across(const arguments *args, LOCAL shared_memory *shared, const job *j,
                              int which, line_index first, float products[ROWS][COLUMNS])
{
    EACH (r, ROWS)
        EACH (c, COLUMNS)
            products[r][c] = 0;
    NO_UNROLL
    for (int start = 0; start < HEAD; start += DEPTH) {
        group_barrier();
        for (int i = item_id(); i < (TILE_M + TILE_N) * DEPTH; i += GROUP_SIZE) {
            const int line = i / DEPTH, at = start + i % DEPTH;
            shared->slice.across[line][i % DEPTH] =
                line < TILE_M ? read_row(args, j, which, line, at)
                              : read_column(args, j, which, first, line - TILE_M, at);
        }
        group_barrier();
        for (int k = 0; k < DEPTH; k++)
            EACH (r, ROWS)
                EACH (c, COLUMNS)
                    products[r][c] += shared->slice.across[OWN_ROW(r)][k] *
                                      shared->slice.across[TILE_M + OWN_COLUMN(c)][k];
    }
}

/* Adds the columns of operand `which`, so weighted, to each row's sums. */
FUNCTION void multiply_along(const arguments *args, LOCAL shared_memory *shared, const job *j,
                             int which, line_index first, float weights[ROWS][COLUMNS],
                             float sums[ROWS][ELEMENTS])
{
    group_barrier();
    EACH (r, ROWS)
        EACH (c, COLUMNS)
            shared->weights[OWN_ROW(r)][OWN_COLUMN(c)] = weights[r][c];
    NO_UNROLL
    for (int start = 0; start < TILE_N; start += LINES) {
        for (int i = item_id(); i < LINES * HEAD; i += GROUP_SIZE)
            shared->slice.along[i / HEAD][i % HEAD] =
                read_column(args, j, which, first, start + i / HEAD, i % HEAD);
        group_barrier();
        for (int k = 0; k < LINES; k++)
            EACH (r, ROWS)
                EACH (e, ELEMENTS)
                    sums[r][e] += shared->weights[OWN_ROW(r)][start + k] *
                                  shared->slice.along[k][OWN_COLUMN(e)];
        group_barrier();
    }
}

FUNCTION void find_scores(const arguments *args, LOCAL shared_memory *shared, const job *j,
                          line_index first, float scores[ROWS][COLUMNS])
{
    multiply_across(args, shared, j, 0, first, scores);
    EACH (r, ROWS) {
        const line_index row = find_row(args, j, OWN_ROW(r));
        const span seen = visible_columns(args, j, row.position);
        EACH (c, COLUMNS) {
            const line_index column = {first.head, first.position + OWN_COLUMN(c)};
            scores[r][c] = column.position >= seen.begin && column.position < seen.end
                               ? score_of(args, j, row, column, scores[r][c])
                               : -INFINITY;
        }
    }
}

/* Moves the sums to their second level, or at the end of a job, brings that back. */
FUNCTION void flush_sums(float *flushed, float *sums, int count, float decay, bool is_end)
{
    EACH (i, count) {
        flushed[i] = flushed[i] * decay + sums[i];
        sums[i] = is_end ? flushed[i] : 0;
    }
}

/* `value` is an expression of e, the number of one of the item's elements. */
#define STORE_ROW(name, which, value)                                                            \
    EACH (e, ELEMENTS) {                                                                         \
        const index_t at = (j.part * args->part_size + OWN_COLUMN(e)) * args->name##_strides[3]; \
        const float stored = (value);                                                            \
        if (j.first_row + OWN_ROW(r) < args->rows && OWN_COLUMN(e) < args->sizes[which]) {       \
            ROW_OF(name, &j, row)[at] = encode_result(stored);                                   \
            is_finite &= fabs(stored) < INFINITY;                                                \
        }                                                                                        \
    }

/* Each item sees to the elements that it stored, so this needs no barrier. */
FUNCTION void recompute_rows(const arguments *args, const job *j)
{
#if !IS_SPLIT
    NO_UNROLL
    for (int r = 0; r < ROWS && j->first_row + OWN_ROW(r) < args->rows; r++)
        recompute_row(args, j, find_row(args, j, OWN_ROW(r)), OWN_COLUMN(0));
#endif
}

#if IS_FORWARD
/* Gives each item the maximum or the sum of its rows' values. */
FUNCTION void fold_rows(LOCAL shared_memory *shared, float values[ROWS], bool adds)
{
    group_barrier();
    EACH (r, ROWS)
        shared->slice.folded[OWN_ROW(r)][OWN_COLUMN(0)] = values[r];
    group_barrier();
    EACH (r, ROWS) {
        LOCAL const float *all = shared->slice.folded[OWN_ROW(r)];
        values[r] = all[0];
        for (int i = 1; i < SIDE; i++)
            values[r] = adds ? values[r] + all[i] : fmax(values[r], all[i]);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    wait_for_previous_kernel();
    const job j = numbered_job(args, group_id());
    float sums[ROWS][ELEMENTS] = {{0}}, totals[ROWS] = {0}, largest[ROWS];
    float flushed[ROWS][ELEMENTS] = {{0}}, flushed_totals[ROWS] = {0}, flushed_largest[ROWS];
    EACH (r, ROWS)
        largest[r] = flushed_largest[r] = -INFINITY;
    line_index first = j.first_column;
    int steps = j.steps;
    do {
        float scores[ROWS][COLUMNS], raised[ROWS];
        find_scores(args, shared, &j, first, scores);
        EACH (r, ROWS)
            EACH (c, COLUMNS)
                raised[r] = fmax(c ? raised[r] : largest[r], scores[r][c]);
        fold_rows(shared, raised, false);
        EACH (r, ROWS) {
            const float base = base_of(raised[r]), decay = exp(largest[r] - base);
            largest[r] = raised[r];
            totals[r] *= decay;
            EACH (e, ELEMENTS)
                sums[r][e] *= decay;
            EACH (c, COLUMNS)
                totals[r] += scores[r][c] = exp(scores[r][c] - base);
        }
        multiply_along(args, shared, &j, 1, first, scores, sums);
        if (is_time_to_flush(steps) || (HAS_LONG_SUMS && steps == 1))
            EACH (r, ROWS) {
                const float decay = exp(flushed_largest[r] - base_of(largest[r]));
                flushed_largest[r] = largest[r];
                flush_sums(flushed[r], sums[r], ELEMENTS, decay, steps == 1);
                flush_sums(&flushed_totals[r], &totals[r], 1, decay, steps == 1);
            }
        first = next_columns(&j, first);
    } while (--steps);
    fold_rows(shared, totals, true);
    bool is_finite = true;
    EACH (r, ROWS) {
        const line_index row = find_row(args, &j, OWN_ROW(r));
        const float factor =
            finish_softmax(args, &j, row, largest[r], totals[r],
                           OWN_COLUMN(0) == 0 && j.first_row + OWN_ROW(r) < args->rows);
        STORE_ROW(result_1, 1, sums[r][e] * factor);
    }
    if (!is_finite)
        recompute_rows(args, &j);
}
#else
FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    wait_for_previous_kernel();
    const job j = numbered_job(args, group_id());
    float sums[1 + ROWS_ARE_KEYS][ROWS][ELEMENTS] = {{{0}}};
    float flushed[1 + ROWS_ARE_KEYS][ROWS][ELEMENTS] = {{{0}}};
    line_index first = j.first_column;
    int steps = j.steps;
    do {
        float weights[ROWS][COLUMNS], slopes[ROWS][COLUMNS];
        find_scores(args, shared, &j, first, weights);
        multiply_across(args, shared, &j, 1, first, slopes);
        EACH (r, ROWS)
            EACH (c, COLUMNS) {
                const int column = first.position + OWN_COLUMN(c);
                const line_index passing = {first.head, column_exists(args, column) ? column : 0};
                const line_index query = ROWS_ARE_KEYS ? passing : find_row(args, &j, OWN_ROW(r));
                GLOBAL const float *statistics = ROW_OF(statistics, &j, query);
                weights[r][c] = exp(weights[r][c] - statistics[0]);
                slopes[r][c] = weights[r][c] * (slopes[r][c] - statistics[1]);
            }
        multiply_along(args, shared, &j, 0, first, slopes, sums[0]);
#if ROWS_ARE_KEYS
        multiply_along(args, shared, &j, 1, first, weights, sums[1]);
#endif
        if (is_time_to_flush(steps) || (HAS_LONG_SUMS && steps == 1))
            EACH (i, (1 + ROWS_ARE_KEYS) * ROWS)
                flush_sums(flushed[i / ROWS][i % ROWS], sums[i / ROWS][i % ROWS], ELEMENTS, 1,
                           steps == 1);
        first = next_columns(&j, first);
    } while (--steps);
    bool is_finite = true;
    EACH (r, ROWS) {
        const line_index row = find_row(args, &j, OWN_ROW(r));
        const bool exists = !ROWS_ARE_KEYS || row.position < j.length;
        STORE_ROW(result_0, 0, exists ? sums[0][r][e] * args->scale[0] : 0);
#if ROWS_ARE_KEYS
        STORE_ROW(result_1, 1, exists ? sums[1][r][e] : 0);
#endif
    }
    if (!is_finite)
        recompute_rows(args, &j);
}
#endif
