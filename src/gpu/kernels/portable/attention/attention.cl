/* What every attention kernel shares. A work tile is a block of rows of the score matrix. The
 * operands of its rows stay resident, and those of the columns stream through a tile at a time:
 *
 *   pass      row_0  row_1  column_0  column_1  result_0  result_1
 *   forward   Q             K         V                   O
 *   dQ        Q      dO     K         V         dQ
 *   dK, dV    K      V      Q         dO        dK        dV
 *
 *   S  = row_0 column_0^T    P  = softmax(S)                result_1 = P column_1
 *   dP = row_1 column_1^T    dS = P (dP - rowsum(P dP))     result_0 = dS column_0
 *
 * No two work tiles write the same result, so there are no atomics. With PACKS_GQA, the query heads
 * that share a KV head are neighbouring rows of one work tile. */

typedef column_0_type element;
#define decode_element decode_column_0
#define LOG2_E 1.44269504f
#define LOWEST_FLOAT (-3.40282347e38f)
#define NOT_A_NUMBER float_of_bits(0x7fc00000)

#define OFFSET(name, batch, head, position)                             \
    ((batch)*args->name##_strides[0] + (head)*args->name##_strides[1] + \
     (position)*args->name##_strides[2])
#define ROW_OF(name, work, r) (args->name + OFFSET(name, (work)->batch, (r).head, (r).position))

typedef struct {
    int head, position;
} line_index;

typedef struct {
    index_t batch;
    int head, first_row, split;
    int length;              /* of the sequence's keys */
    line_index first_column; /* of the first step */
    int tiles, steps;        /* for keys, each head that shares them repeats the tiles */
} work_tile;

typedef struct {
    int begin, end;
} span;

/* Past the last row, this is the last. */
FUNCTION line_index find_row(const arguments *args, const work_tile *work, int in_tile)
{
    index_t row = MIN(work->first_row + in_tile, args->rows - 1);
    const int head =
        PACKS_GQA ? work->head * args->heads_per_kv.value + take_digit(&row, args->heads_per_kv)
                  : work->head;
    const line_index found = {head, (int)row};
    return found;
}

FUNCTION span visible_columns(const arguments *args, const work_tile *work, int position)
{
    const int shift = work->length - (int)args->queries;
    const int centre = ROWS_ARE_KEYS ? position - shift : position + shift;
    const int columns = ROWS_ARE_KEYS ? (int)args->queries : work->length;
    const span seen = {MAX(centre - (int)args->before, 0),
                       MIN(centre + (int)args->after + 1, columns)};
    return seen;
}

/* Tiles of keys go backwards from the last visible one, so that none reaches past the sequence's
 * length, where the KV cache may hold NaN. A work tile has at least one step, even if it sees no
 * key. */
FUNCTION void find_columns(const arguments *args, work_tile *work)
{
    const int begin = visible_columns(args, work, find_row(args, work, 0).position).begin;
    int end = MAX(visible_columns(args, work, find_row(args, work, TILE_M - 1).position).end, 0);
    if (ROWS_ARE_KEYS)
        end = (end + TILE_N - 1) / TILE_N * TILE_N;
    work->tiles = MAX(end - begin + TILE_N - 1, 0) / TILE_N;
    if (IS_SPLIT) {
        const int share = quotient(work->tiles + args->splits.value - 1, args->splits);
        end -= work->split * share * TILE_N;
        work->tiles = MIN(work->tiles - work->split * share, share);
    }
    if (work->tiles <= 0 || (ROWS_ARE_KEYS && work->first_row >= work->length)) {
        end = 0;
        work->tiles = 1;
    }
    work->steps = work->tiles * (ROWS_ARE_KEYS ? args->heads_per_kv.value : 1);
    work->first_column.position = end - TILE_N;
    work->first_column.head = ROWS_ARE_KEYS ? work->head * args->heads_per_kv.value
                              : PACKS_GQA   ? work->head
                                            : quotient(work->head, args->heads_per_kv);
}

FUNCTION int sequence_length(const arguments *args, index_t batch)
{
#if HAS_LENGTHS
    const int given = args->lengths[batch * args->lengths_strides[0]];
    return given < 0 ? 0 : MIN(given, (int)args->keys);
#else
    return args->keys;
#endif
}

/* Heads are scheduled in sections whose columns fit in the cache. Within a section, the work tiles
 * that are longest under a causal mask come first. */
FUNCTION work_tile rows_of_work_tile(const arguments *args, index_t number)
{
    work_tile work;
    work.split = HAS_SPLITS ? take_digit(&number, args->splits) : 0;
    const unsigned in_section = take_digit(&number, args->section_tiles);
    const index_t first_head = number * args->section_heads;
    const unsigned heads = MIN(args->section_heads, args->all_heads - first_head);
    const int rank = in_section / heads;
    work.first_row = (ROWS_ARE_KEYS ? rank : args->row_tiles - 1 - rank) * TILE_M;
    work.batch = first_head + (index_t)(in_section % heads);
    work.head = take_digit(&work.batch, args->heads);
    return work;
}

FUNCTION work_tile numbered_work_tile(const arguments *args, index_t number)
{
    work_tile work = rows_of_work_tile(args, number);
    work.length = sequence_length(args, work.batch);
    find_columns(args, &work);
    return work;
}

FUNCTION line_index next_columns(const work_tile *work, line_index first)
{
    first.position -= TILE_N;
    if (ROWS_ARE_KEYS && first.position == work->first_column.position - work->tiles * TILE_N) {
        first.position = work->first_column.position;
        first.head++;
    }
    return first;
}

/* The columns of a tile that hold data. The others count as zeros. */
FUNCTION bool column_exists(const arguments *args, int position)
{
    return position >= 0 &&
           (ROWS_ARE_KEYS ? position < args->queries : !IS_PROJECTED || position < args->keys);
}

/* Of a view that has an element for each score. */
#define AT_SCORE(name, row, its_head, column)                                     \
    args->name[OFFSET(name, work->batch, ROWS_ARE_KEYS ? (its_head) : (row).head, \
                      ROWS_ARE_KEYS ? (column) : (row).position) +                \
               (ROWS_ARE_KEYS ? (row).position : (column)) * args->name##_strides[3]]

FUNCTION float mask_at(const arguments *args, const work_tile *work, line_index row, int head,
                       int column)
{
#if HAS_MASK
    return decode_mask(AT_SCORE(mask, row, head, column));
#else
    return 0;
#endif
}

/* The factor of a probability, and of its gradient. */
FUNCTION float dropout_at(const arguments *args, const work_tile *work, line_index row, int head,
                          int column)
{
#if HAS_DROPOUT
    return column_exists(args, column) && AT_SCORE(kept, row, head, column) ? args->kept_scale[0]
                                                                            : 0;
#else
    return 1;
#endif
}

/* The scaled and masked score of a pair that no limit hides. Going backward, it is shifted as the
 * query's logsumexp is. */
FUNCTION float score_of(const arguments *args, const work_tile *work, line_index row,
                        line_index column, float product)
{
    if (!HAS_MASK)
        return product * args->scale[0];
    const float mask = mask_at(args, work, row, column.head, column.position);
    float score = fabs(product * args->scale[0]) <= LARGEST_MASKED_PRODUCT
                      ? fma(product, args->scale[0], mask)
                      : NOT_A_NUMBER;
#if !IS_FORWARD
    score -= ROW_OF(workspace, work, ROWS_ARE_KEYS ? column : row)[AT_SHIFT];
#endif
    return mask == -INFINITY ? -INFINITY : score;
}

/* An f32 accumulator loses accuracy over many terms, and tensor cores truncate as they add. So with
 * HAS_LONG_SUMS, the accumulators are regularly added to a second level. */
FUNCTION bool is_time_to_flush(int step)
{
    return HAS_LONG_SUMS && (step + 1) % (FLUSHED_TERMS / TILE_N) == 0;
}

/* What is subtracted from a row's scores before exp(). */
FUNCTION float base_of(float row_max)
{
    return row_max == -INFINITY ? 0 : row_max;
}

/* 1 / the row's sum, or NaN for a row that must be recomputed. */
FUNCTION float normalizer_of(const arguments *args, const work_tile *work, line_index row,
                             float row_max, float total)
{
    if (total != 0)
        return f32_suffices(row_max, HAS_MASK, HAS_WORKSPACE) ? RECIPROCAL(total) : NOT_A_NUMBER;
    /* Unless the row sees nothing, all its scores have overflowed. */
    const span seen = visible_columns(args, work, row.position);
    return HAS_MASK || seen.begin >= seen.end ? 0 : NOT_A_NUMBER;
}

/* Stores the statistics that a later kernel needs of a row, and returns its normaliser. */
FUNCTION float finish_softmax(const arguments *args, const work_tile *work, line_index row,
                              float row_max, float total, bool stores)
{
#if IS_SPLIT
    GLOBAL float *statistics = ROW_OF(statistics, work, row);
    if (stores) {
        statistics[2 * work->split] = fmax(row_max, LOWEST_FLOAT);
        statistics[2 * work->split + 1] = total;
    }
#elif IS_FORWARD && HAS_WORKSPACE
    GLOBAL float *saved = ROW_OF(workspace, work, row);
    if (stores) {
        const float shift = total != 0 && absorbs_products(row_max) ? row_max : 0;
        saved[AT_LOGSUMEXP] = total == 0 ? INFINITY : row_max - shift + log(total);
        saved[AT_SHIFT] = shift;
        saved[AT_WIDE_MAX] = saved[AT_WIDE_MAX + 1] = 0;
    }
#endif
    return IS_SPLIT ? 1 : normalizer_of(args, work, row, row_max, total);
}
