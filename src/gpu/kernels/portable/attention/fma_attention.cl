/* Attention for any device, type and strides. The items form a square, and each has ROWS x COLUMNS
 * of a tile's scores, SIDE apart. Operands come through local memory in thin slices. */

#define ROWS (TILE_M / SIDE)
#define COLUMNS (TILE_N / SIDE)
#define ELEMENTS (HEAD / SIDE) /* of a row's result, to each item */
#define SLICE_K 16             /* of a slice that makes scores */
#define LINES 8                /* of a slice that makes results */

typedef struct {
    float p[TILE_M][TILE_N + 1];
    union {
        float across[TILE_M + TILE_N][SLICE_K + 1];
        float along[LINES][HEAD];
        float partials[TILE_M][SIDE + 1];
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

FUNCTION float read_row(const arguments *args, const work_tile *work, int which, int in_tile,
                        int at)
{
    const line_index row = find_row(args, work, in_tile);
    if (at >= args->sizes[which])
        return 0;
    return decode_element(which ? ROW_OF(row_1, work, row)[at * args->row_1_strides[3]]
                                : ROW_OF(row_0, work, row)[at * args->row_0_strides[3]]);
}

FUNCTION float read_column(const arguments *args, const work_tile *work, int which,
                           line_index column, int in_tile, int at)
{
    column.position += in_tile;
    if (at >= args->sizes[which] || !column_exists(args, column.position))
        return 0;
    return decode_element(which ? ROW_OF(column_1, work, column)[at * args->column_1_strides[3]]
                                : ROW_OF(column_0, work, column)[at * args->column_0_strides[3]]);
}

/* rows x columns^T for operand `which`: S for 0, and dP for 1. */
FUNCTION void multiply_qk(const arguments *args, LOCAL shared_memory *shared, const work_tile *work,
                          int which, line_index first, float products[ROWS][COLUMNS])
{
    EACH (r, ROWS)
        EACH (c, COLUMNS)
            products[r][c] = 0;
    NO_UNROLL
    for (int start = 0; start < HEAD; start += SLICE_K) {
        group_barrier();
        for (int i = item_id(); i < (TILE_M + TILE_N) * SLICE_K; i += GROUP_SIZE) {
            const int line = i / SLICE_K, at = start + i % SLICE_K;
            shared->slice.across[line][i % SLICE_K] =
                line < TILE_M ? read_row(args, work, which, line, at)
                              : read_column(args, work, which, first, line - TILE_M, at);
        }
        group_barrier();
        for (int k = 0; k < SLICE_K; k++)
            EACH (r, ROWS)
                EACH (c, COLUMNS)
                    products[r][c] += shared->slice.across[OWN_ROW(r)][k] *
                                      shared->slice.across[TILE_M + OWN_COLUMN(c)][k];
    }
}

/* sums += p x the columns of operand `which`. */
FUNCTION void multiply_pv(const arguments *args, LOCAL shared_memory *shared, const work_tile *work,
                          int which, line_index first, float p[ROWS][COLUMNS],
                          float sums[ROWS][ELEMENTS])
{
    group_barrier();
    EACH (r, ROWS)
        EACH (c, COLUMNS)
            shared->p[OWN_ROW(r)][OWN_COLUMN(c)] = p[r][c];
    NO_UNROLL
    for (int start = 0; start < TILE_N; start += LINES) {
        for (int i = item_id(); i < LINES * HEAD; i += GROUP_SIZE)
            shared->slice.along[i / HEAD][i % HEAD] =
                read_column(args, work, which, first, start + i / HEAD, i % HEAD);
        group_barrier();
        for (int k = 0; k < LINES; k++)
            EACH (r, ROWS)
                EACH (e, ELEMENTS)
                    sums[r][e] +=
                        shared->p[OWN_ROW(r)][start + k] * shared->slice.along[k][OWN_COLUMN(e)];
        group_barrier();
    }
}

FUNCTION void find_scores(const arguments *args, LOCAL shared_memory *shared, const work_tile *work,
                          line_index first, float scores[ROWS][COLUMNS])
{
    multiply_qk(args, shared, work, 0, first, scores);
    EACH (r, ROWS) {
        const line_index row = find_row(args, work, OWN_ROW(r));
        const span seen = visible_columns(args, work, row.position);
        EACH (c, COLUMNS) {
            const line_index column = {first.head, first.position + OWN_COLUMN(c)};
            scores[r][c] = column.position >= seen.begin && column.position < seen.end
                               ? score_of(args, work, row, column, scores[r][c])
                               : -INFINITY;
        }
    }
}

/* Moves the sums to their second level, or at the end of a work tile, brings that back. */
FUNCTION void flush_sums(float *flushed, float *sums, int count, float rescale, bool is_end)
{
    EACH (i, count) {
        flushed[i] = flushed[i] * rescale + sums[i];
        sums[i] = is_end ? flushed[i] : 0;
    }
}

/* `value` is an expression of e, the number of one of the item's elements. */
#define STORE_ROW(name, which, value)                                                         \
    EACH (e, ELEMENTS) {                                                                      \
        const index_t at =                                                                    \
            (work.split * args->split_size + OWN_COLUMN(e)) * args->name##_strides[3];        \
        const float stored = (value);                                                         \
        if (work.first_row + OWN_ROW(r) < args->rows && OWN_COLUMN(e) < args->sizes[which]) { \
            ROW_OF(name, &work, row)[at] = encode_result(stored);                             \
            is_finite &= fabs(stored) < INFINITY;                                             \
        }                                                                                     \
    }

/* Each item rechecks only the elements that it stored, so this needs no barrier. */
FUNCTION void recompute_rows(const arguments *args, const work_tile *work)
{
#if !IS_SPLIT
    NO_UNROLL
    for (int r = 0; r < ROWS && work->first_row + OWN_ROW(r) < args->rows; r++)
        recompute_row(args, work, find_row(args, work, OWN_ROW(r)), OWN_COLUMN(0));
#endif
}

#if IS_FORWARD
/* Gives each item the maximum or the sum of its rows' values. */
FUNCTION void reduce_rows(LOCAL shared_memory *shared, float values[ROWS], bool adds)
{
    group_barrier();
    EACH (r, ROWS)
        shared->slice.partials[OWN_ROW(r)][OWN_COLUMN(0)] = values[r];
    group_barrier();
    EACH (r, ROWS) {
        LOCAL const float *all = shared->slice.partials[OWN_ROW(r)];
        values[r] = all[0];
        for (int i = 1; i < SIDE; i++)
            values[r] = adds ? values[r] + all[i] : fmax(values[r], all[i]);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    wait_for_previous_kernel();
    const work_tile work = numbered_work_tile(args, group_id());
    float sums[ROWS][ELEMENTS] = {{0}}, totals[ROWS] = {0}, row_max[ROWS];
    float flushed[ROWS][ELEMENTS] = {{0}}, flushed_totals[ROWS] = {0}, flushed_max[ROWS];
    EACH (r, ROWS)
        row_max[r] = flushed_max[r] = -INFINITY;
    line_index first = work.first_column;
    int steps = work.steps;
    do {
        float scores[ROWS][COLUMNS], new_max[ROWS];
        find_scores(args, shared, &work, first, scores);
        EACH (r, ROWS)
            EACH (c, COLUMNS)
                new_max[r] = fmax(c ? new_max[r] : row_max[r], scores[r][c]);
        reduce_rows(shared, new_max, false);
        EACH (r, ROWS) {
            const float base = base_of(new_max[r]), rescale = exp(row_max[r] - base);
            row_max[r] = new_max[r];
            totals[r] *= rescale;
            EACH (e, ELEMENTS)
                sums[r][e] *= rescale;
            EACH (c, COLUMNS) {
                totals[r] += scores[r][c] = exp(scores[r][c] - base);
                scores[r][c] *= dropout_at(args, &work, find_row(args, &work, OWN_ROW(r)),
                                           first.head, first.position + OWN_COLUMN(c));
            }
        }
        multiply_pv(args, shared, &work, 1, first, scores, sums);
        if (is_time_to_flush(steps) || (HAS_LONG_SUMS && steps == 1))
            EACH (r, ROWS) {
                const float rescale = exp(flushed_max[r] - base_of(row_max[r]));
                flushed_max[r] = row_max[r];
                flush_sums(flushed[r], sums[r], ELEMENTS, rescale, steps == 1);
                flush_sums(&flushed_totals[r], &totals[r], 1, rescale, steps == 1);
            }
        first = next_columns(&work, first);
    } while (--steps);
    reduce_rows(shared, totals, true);
    bool is_finite = true;
    EACH (r, ROWS) {
        const line_index row = find_row(args, &work, OWN_ROW(r));
        const float normalizer =
            finish_softmax(args, &work, row, row_max[r], totals[r],
                           OWN_COLUMN(0) == 0 && work.first_row + OWN_ROW(r) < args->rows);
        STORE_ROW(result_1, 1, sums[r][e] * normalizer);
    }
    if (!is_finite)
        recompute_rows(args, &work);
}
#else
FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    wait_for_previous_kernel();
    const work_tile work = numbered_work_tile(args, group_id());
    float sums[1 + ROWS_ARE_KEYS][ROWS][ELEMENTS] = {{{0}}};
    float flushed[1 + ROWS_ARE_KEYS][ROWS][ELEMENTS] = {{{0}}};
    line_index first = work.first_column;
    int steps = work.steps;
    do {
        float p[ROWS][COLUMNS], ds[ROWS][COLUMNS];
        find_scores(args, shared, &work, first, p);
        multiply_qk(args, shared, &work, 1, first, ds);
        EACH (r, ROWS)
            EACH (c, COLUMNS) {
                const int column = first.position + OWN_COLUMN(c);
                const line_index passing = {first.head, column_exists(args, column) ? column : 0};
                const line_index query =
                    ROWS_ARE_KEYS ? passing : find_row(args, &work, OWN_ROW(r));
                GLOBAL const float *statistics = ROW_OF(statistics, &work, query);
                p[r][c] = exp(p[r][c] - statistics[0]);
                const float kept =
                    dropout_at(args, &work, find_row(args, &work, OWN_ROW(r)), first.head, column);
                ds[r][c] = p[r][c] * (ds[r][c] * kept - statistics[1]);
                p[r][c] *= kept;
            }
        multiply_pv(args, shared, &work, 0, first, ds, sums[0]);
#if ROWS_ARE_KEYS
        multiply_pv(args, shared, &work, 1, first, p, sums[1]);
#endif
        if (is_time_to_flush(steps) || (HAS_LONG_SUMS && steps == 1))
            EACH (i, (1 + ROWS_ARE_KEYS) * ROWS)
                flush_sums(flushed[i / ROWS][i % ROWS], sums[i / ROWS][i % ROWS], ELEMENTS, 1,
                           steps == 1);
        first = next_columns(&work, first);
    } while (--steps);
    bool is_finite = true;
    EACH (r, ROWS) {
        const line_index row = find_row(args, &work, OWN_ROW(r));
        const bool exists = !ROWS_ARE_KEYS || row.position < work.length;
        STORE_ROW(result_0, 0, exists ? sums[0][r][e] * args->scale[0] : 0);
#if ROWS_ARE_KEYS
        STORE_ROW(result_1, 1, exists ? sums[1][r][e] : 0);
#endif
    }
    if (!is_finite)
        recompute_rows(args, &work);
}
#endif
