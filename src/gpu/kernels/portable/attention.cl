/* What every attention kernel shares. A job is a tile of rows of the matrix of scores. It keeps the
 * operands of its rows, while those of the columns that they see pass by in tiles:
 *
 *   pass              row_0    row_1     column_0  column_1  result_0           result_1
 *   forward           queries            keys      values                       result
 *   queries' gradient queries  gradient  keys      values    queries' gradient
 *   keys' gradient    keys     values    queries   gradient  keys' gradient     values' gradient
 *
 * scores  = row_0 column_0^T      weights = softmax(scores)      result_1 = weights column_1
 * changes = row_1 column_1^T      slopes = weights (changes - their mean)
 *                                                                result_0 = slopes column_0
 *
 * No two jobs write the same result, so nothing is atomic. With FOLDS_HEADS, the heads that share
 * a key head are neighbouring rows of one job. */

typedef column_0_type element;
#define decode_element decode_column_0
#define LOG2_E 1.44269504f
#define LOWEST_FLOAT (-3.40282347e38f)
#define NOT_A_NUMBER float_of_bits(0x7fc00000)

#define OFFSET(name, batch, head, position)                             \
    ((batch)*args->name##_strides[0] + (head)*args->name##_strides[1] + \
     (position)*args->name##_strides[2])
#define ROW_OF(name, j, r) (args->name + OFFSET(name, (j)->batch, (r).head, (r).position))

typedef struct {
    int head, position;
} line_index;

typedef struct {
    index_t batch;
    int head, first_row, part;
    int length;              /* of the sequence's keys */
    line_index first_column; /* of the first step */
    int tiles, steps;        /* for keys, each head that shares them repeats the tiles */
} job;

typedef struct {
    int begin, end;
} span;

/* Past the last row, this is the last. */
FUNCTION line_index find_row(const arguments *args, const job *j, int in_tile)
{
    index_t row = MIN(j->first_row + in_tile, args->rows - 1);
    const int head =
        FOLDS_HEADS ? j->head * args->sharers.value + take_digit(&row, args->sharers) : j->head;
    const line_index found = {head, (int)row};
    return found;
}

FUNCTION span visible_columns(const arguments *args, const job *j, int position)
{
    const int shift = j->length - (int)args->queries;
    const int centre = ROWS_ARE_KEYS ? position - shift : position + shift;
    const int columns = ROWS_ARE_KEYS ? (int)args->queries : j->length;
    const span seen = {MAX(centre - (int)args->before, 0),
                       MIN(centre + (int)args->after + 1, columns)};
    return seen;
}

/* Tiles of keys go back from the last that the job sees, so that none reaches past the sequence's
 * length, where memory may hold NaN. A job has at least one step, even if it sees nothing. */
FUNCTION void find_columns(const arguments *args, job *j)
{
    const int begin = visible_columns(args, j, find_row(args, j, 0).position).begin;
    int end = MAX(visible_columns(args, j, find_row(args, j, TILE_M - 1).position).end, 0);
    if (ROWS_ARE_KEYS)
        end = (end + TILE_N - 1) / TILE_N * TILE_N;
    j->tiles = MAX(end - begin + TILE_N - 1, 0) / TILE_N;
    if (IS_SPLIT) {
        const int share = quotient(j->tiles + args->parts.value - 1, args->parts);
        end -= j->part * share * TILE_N;
        j->tiles = MIN(j->tiles - j->part * share, share);
    }
    if (j->tiles <= 0 || (ROWS_ARE_KEYS && j->first_row >= j->length)) {
        end = 0;
        j->tiles = 1;
    }
    j->steps = j->tiles * (ROWS_ARE_KEYS ? args->sharers.value : 1);
    j->first_column.position = end - TILE_N;
    j->first_column.head = ROWS_ARE_KEYS ? j->head * args->sharers.value
                           : FOLDS_HEADS ? j->head
                                         : quotient(j->head, args->sharers);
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

/* Heads go in sections whose columns fit in the cache. Within one, the jobs that see most under a
 * causal mask come first. */
FUNCTION job numbered_job(const arguments *args, index_t number)
{
    job j;
    j.part = HAS_PARTS ? take_digit(&number, args->parts) : 0;
    const unsigned in_section = take_digit(&number, args->section_jobs);
    const index_t first_head = number * args->section_heads;
    const unsigned heads = MIN(args->section_heads, args->all_heads - first_head);
    const int rank = in_section / heads;
    j.first_row = (ROWS_ARE_KEYS ? rank : args->row_tiles - 1 - rank) * TILE_M;
    j.batch = first_head + (index_t)(in_section % heads);
    j.head = take_digit(&j.batch, args->heads);
    j.length = sequence_length(args, j.batch);
    find_columns(args, &j);
    return j;
}

FUNCTION line_index next_columns(const job *j, line_index first)
{
    first.position -= TILE_N;
    if (ROWS_ARE_KEYS && first.position == j->first_column.position - j->tiles * TILE_N) {
        first.position = j->first_column.position;
        first.head++;
    }
    return first;
}

/* The columns of a tile that hold data. The others count as zeros. */
FUNCTION bool column_exists(const arguments *args, int position)
{
    return position >= 0 && (!ROWS_ARE_KEYS || position < args->queries);
}

FUNCTION float mask_at(const arguments *args, const job *j, line_index row, int head, int column)
{
#if HAS_MASK
    return decode_mask(args->mask[OFFSET(mask, j->batch, ROWS_ARE_KEYS ? head : row.head,
                                         ROWS_ARE_KEYS ? column : row.position) +
                                  (ROWS_ARE_KEYS ? row.position : column) * args->mask_strides[3]]);
#else
    return 0;
#endif
}

/* The scaled and masked score of a pair that no limit hides. Going backward, it is shifted as the
 * query's logsumexp is. */
FUNCTION float score_of(const arguments *args, const job *j, line_index row, line_index column,
                        float product)
{
    if (!HAS_MASK)
        return product * args->scale[0];
    const float mask = mask_at(args, j, row, column.head, column.position);
    float score = fabs(product * args->scale[0]) <= LARGEST_MASKED_PRODUCT
                      ? fma(product, args->scale[0], mask)
                      : NOT_A_NUMBER;
#if !IS_FORWARD
    score -= ROW_OF(workspace, j, ROWS_ARE_KEYS ? column : row)[AT_SHIFT];
#endif
    return mask == -INFINITY ? -INFINITY : score;
}

/* A float that takes too many terms loses them, and tensor cores truncate as they add. So with
 * HAS_LONG_SUMS, a job's sums move to a second level every so often. */
FUNCTION bool is_time_to_flush(int step)
{
    return HAS_LONG_SUMS && (step + 1) % (FLUSHED_TERMS / TILE_N) == 0;
}

/* What a row's scores are measured from. */
FUNCTION float base_of(float largest)
{
    return largest == -INFINITY ? 0 : largest;
}

/* What completes a row's result. It is NaN for a row that must be recomputed. */
FUNCTION float normalizer_of(const arguments *args, const job *j, line_index row, float largest,
                             float total)
{
    if (total != 0)
        return f32_suffices(largest, HAS_MASK, HAS_WORKSPACE) ? RECIPROCAL(total) : NOT_A_NUMBER;
    /* Unless the row sees nothing, all its scores have overflowed. */
    const span seen = visible_columns(args, j, row.position);
    return HAS_MASK || seen.begin >= seen.end ? 0 : NOT_A_NUMBER;
}

/* Stores what a later kernel needs of a row, and returns the factor for its result. */
FUNCTION float finish_softmax(const arguments *args, const job *j, line_index row, float largest,
                              float total, bool stores)
{
#if IS_SPLIT
    GLOBAL float *statistics = ROW_OF(statistics, j, row);
    if (stores) {
        statistics[2 * j->part] = fmax(largest, LOWEST_FLOAT);
        statistics[2 * j->part + 1] = total;
    }
#elif IS_FORWARD && HAS_WORKSPACE
    GLOBAL float *saved = ROW_OF(workspace, j, row);
    if (stores) {
        const float shift = total != 0 && absorbs_products(largest) ? largest : 0;
        saved[AT_LOGSUMEXP] = total == 0 ? INFINITY : largest - shift + log(total);
        saved[AT_SHIFT] = shift;
        saved[AT_WIDE_MAX] = saved[AT_WIDE_MAX + 1] = 0;
    }
#endif
    return IS_SPLIT ? 1 : normalizer_of(args, j, row, largest, total);
}
