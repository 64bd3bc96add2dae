/* The online softmax and the epilogue, for a warp's 16 rows of a work tile. mma.sync and wgmma lay
 * out their accumulators alike: a thread has two rows, and of each two columns in every eight.
 * Packed in pairs, they are also operand A of the next product. In decoding, with eight rows or
 * fewer, there are not two HALVES, and a thread skips its second row. */

typedef float accumulator;

#define SCORES (WARP_N / 2) /* to each thread */
#define SUMS (WIDTH / 2)
#define HALF_OF(i) ((i) / 2 % 2)
#define COLUMN_OF(i) ((i) / 4 * 8 + (i) % 2) /* counted from the thread's first */
#define OWN_COLUMN (item_id() % 4 * 2)

/* Lazy rescaling: P may grow to e^5 before the row's maximum is updated. Most tiles then need not
 * rescale the accumulators. */
#define HEADROOM 5

FUNCTION unsigned pack_pair(float low, float high)
{
#if PTX_ARCHITECTURE >= 80
    unsigned pair;
    asm volatile("cvt.rn." ELEMENT_NAME "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return native_encode_f16(low) | (unsigned)native_encode_f16(high) << 16;
#endif
}

FUNCTION void pack_scores(const float *scores, unsigned *pairs)
{
    UNROLL
    for (int i = 0; i < SCORES / 2; i++)
        pairs[i] = pack_pair(scores[2 * i], scores[2 * i + 1]);
}

FUNCTION void clear_sums(float *sums)
{
    UNROLL
    for (int i = 0; i < SUMS; i++)
        sums[i] = 0;
}

typedef struct {
    int in_tile; /* the first of the two */
    span seen[2];
    float row_max[2], total[2]; /* forward; the total is of this thread's columns */
    float2 statistics[2];       /* for the queries' gradient */
} row_pair;

FUNCTION row_pair begin_rows(const arguments *args, const work_tile *work, int first_in_tile)
{
    row_pair rows;
    rows.in_tile = first_in_tile + item_id() % 32 / 4;
    UNROLL
    for (int h = 0; h < 2; h++) {
        const line_index row = find_row(args, work, rows.in_tile + 8 * h);
        rows.seen[h] = visible_columns(args, work, row.position);
        rows.row_max[h] = -INFINITY;
        rows.total[h] = 0;
#if !IS_FORWARD && !ROWS_ARE_KEYS
        rows.statistics[h] = *(GLOBAL const float2 *)ROW_OF(statistics, work, row);
#endif
    }
    return rows;
}

/* Without an additive mask the scores stay unscaled, and exp_score() scales them at no cost. */
FUNCTION void mask_scores(const arguments *args, const work_tile *work, const row_pair *rows,
                          line_index first, float *scores)
{
    if (!HAS_MASK &&
        !in_any_lane(first.position < MAX(rows->seen[0].begin, rows->seen[1].begin) ||
                     first.position + WARP_N > MIN(rows->seen[0].end, rows->seen[1].end)))
        return;
    const int own = first.position + OWN_COLUMN;
    UNROLL
    for (int i = 0; i < SCORES; i++) {
        const span seen = rows->seen[HALF_OF(i)];
        const bool is_seen = (COLUMN_OF(i) >= seen.begin - own) & (COLUMN_OF(i) < seen.end - own);
        if (HAS_MASK) {
            const line_index row = find_row(args, work, rows->in_tile + 8 * HALF_OF(i));
            const int position = own + COLUMN_OF(i);
            const line_index column = {first.head, column_exists(args, position) ? position : 0};
            scores[i] = score_of(args, work, row, column, scores[i]);
        }
        scores[i] = is_seen ? scores[i] : -INFINITY;
    }
}

FUNCTION float exp_score(const arguments *args, float score, float base)
{
    return power_of_two(HAS_MASK    ? (score - base) * LOG2_E
                        : PARTS > 1 ? fma(score, args->scale[0], -base) * LOG2_E
                                    : fma(score, args->scale[0] * LOG2_E, base * -LOG2_E));
}

/* Turns S into unnormalised P. Earlier accumulators must be multiplied by `rescale`. */
FUNCTION void online_softmax(const arguments *args, row_pair *rows, float *scores, float rescale[2])
{
    float peaks[4], base[2] = {0};
    rescale[1] = 1;
    UNROLL
    for (int i = 0; i < SCORES; i++)
        peaks[i % 4] = i < 4 ? scores[i] : fmax(peaks[i % 4], scores[i]);
    UNROLL
    for (int h = 0; h < HALVES; h++) {
        float peak = fmax(peaks[2 * h], peaks[2 * h + 1]) * (HAS_MASK ? 1 : args->scale[0]);
        peak = fmax(peak, swap_float(peak, 1));
        peak = fmax(peak, swap_float(peak, 2));
        const bool rises = peak > rows->row_max[h] + HEADROOM;
        rescale[h] = rises ? power_of_two((rows->row_max[h] - peak) * LOG2_E) : 1;
        rows->row_max[h] = rises ? peak : rows->row_max[h];
        rows->total[h] *= rescale[h];
        base[h] = base_of(rows->row_max[h]);
    }
    /* For the accuracy of f32, a tile's terms are added up first. */
    float totals[2] = {PARTS > 1 ? 0 : rows->total[0], PARTS > 1 ? 0 : rows->total[1]};
    UNROLL
    for (int i = 0; i < SCORES; i++) {
        scores[i] = HALF_OF(i) >= HALVES ? 0 : exp_score(args, scores[i], base[HALF_OF(i)]);
        totals[HALF_OF(i)] += scores[i];
    }
    UNROLL
    for (int h = 0; h < 2; h++)
        rows->total[h] = PARTS > 1 ? rows->total[h] + totals[h] : totals[h];
}

FUNCTION void rescale_sums(float *sums, const float rescale[2])
{
    if (in_any_lane(rescale[0] != 1 || rescale[1] != 1)) {
        UNROLL
        for (int i = 0; i < SUMS; i++)
            sums[i] *= rescale[HALF_OF(i)];
    }
}

/* The second-level accumulators of long sums, with their own row maxima. They are volatile to keep
 * them out of registers. */
typedef volatile struct {
    float sums[SUMS], row_max[2], total[2];
} flushed_sums;

FUNCTION void clear_flushed(flushed_sums *flushed)
{
    NO_UNROLL
    for (int i = 0; HAS_LONG_SUMS && i < SUMS; i++) {
        flushed->sums[i] = flushed->total[i % 2] = 0;
        flushed->row_max[i % 2] = -INFINITY;
    }
}

/* Moves the sums to the second level, or at the end of a work tile, brings that back. */
FUNCTION void flush_sums(flushed_sums *flushed, row_pair *rows, float *sums, bool is_end)
{
    if (!HAS_LONG_SUMS)
        return;
    UNROLL
    for (int h = 0; h < 2; h++) {
        const float rescale =
            IS_FORWARD ? power_of_two((flushed->row_max[h] - base_of(rows->row_max[h])) * LOG2_E)
                       : 1;
        const float total = flushed->total[h] * rescale + rows->total[h];
        flushed->row_max[h] = rows->row_max[h];
        flushed->total[h] = total;
        rows->total[h] = is_end ? total : 0;
        UNROLL
        for (int i = 0; i < SUMS; i++)
            if (HALF_OF(i) == h) {
                const float sum = flushed->sums[i] * rescale + sums[i];
                flushed->sums[i] = sum;
                sums[i] = is_end ? sum : 0;
            }
    }
}

/* The backward pass recomputes P from the saved statistics, which are in `of_columns` if the
 * columns are the queries. */
#define STATISTICS_OF(i) \
    (ROWS_ARE_KEYS ? of_columns[OWN_COLUMN + COLUMN_OF(i)] : rows->statistics[HALF_OF(i)])

FUNCTION void recompute_p(const arguments *args, const row_pair *rows,
                          LOCAL const float2 *of_columns, float *scores)
{
    UNROLL
    for (int i = 0; i < SCORES; i++)
        scores[i] = exp_score(args, scores[i], STATISTICS_OF(i).x);
}

FUNCTION void compute_ds(const row_pair *rows, LOCAL const float2 *of_columns, const float *p,
                         float *dp)
{
    UNROLL
    for (int i = 0; i < SCORES; i++)
        dp[i] = p[i] * (dp[i] - STATISTICS_OF(i).y);
}

#if PARTS > 1
FUNCTION bool store_row(GLOBAL element *to, int size, const float *sums, int h, float normalizer,
                        bool is_zero)
{
    float zero = 0;
    UNROLL
    for (int i = 2 * h; i < SUMS; i += 4) {
        const float2 pair = {sums[i] * normalizer / PART_SCALE,
                             sums[i + 1] * normalizer / PART_SCALE};
        zero += pair.x * 0 + pair.y * 0;
        if (OWN_COLUMN + COLUMN_OF(i) < size)
            *(GLOBAL float2 *)(to + OWN_COLUMN + COLUMN_OF(i)) = pair;
    }
    return zero == 0;
}
#else
/* Stores the first `size` elements of one of a thread's rows. The four threads of the row first
 * trade pairs, so that each has 16 neighbouring bytes. False if one was not finite. */
FUNCTION bool store_row(GLOBAL element *to, int size, const float *sums, int h, float normalizer,
                        bool is_zero)
{
    unsigned zeros = 0;
    UNROLL
    for (int first = 0; first < WIDTH; first += 32) {
        unsigned pairs[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const float *own = sums + first / 2 + 4 * i + 2 * h;
            pairs[i] = is_zero ? 0 : pack_pair(own[0] * normalizer, own[1] * normalizer);
            asm("fma.rn." ELEMENT_NAME "x2 %0, %1, %2, %0;" : "+r"(zeros) : "r"(pairs[i]), "r"(0));
        }
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int apart = 1 + i / 2, low = i < 2 ? 2 * i : i - 2, high = low + apart;
            const bool is_upper = item_id() & apart;
            const unsigned got = swap_bits(is_upper ? pairs[low] : pairs[high], apart);
            pairs[low] = is_upper ? got : pairs[low];
            pairs[high] = is_upper ? pairs[high] : got;
        }
        uint4 chunk;
        chunk.x = pairs[0], chunk.y = pairs[1], chunk.z = pairs[2], chunk.w = pairs[3];
        if (first + item_id() % 4 * 8 < size)
            *(GLOBAL uint4 *)(to + first + item_id() % 4 * 8) = chunk;
    }
    return zeros == 0;
}
#endif

/* For a warp whose finish_rows() gave false in any thread. */
FUNCTION void recompute_rows(const arguments *args, const work_tile *work, int first_in_tile,
                             int count)
{
#if !IS_SPLIT
    warp_barrier();
    NO_UNROLL
    for (int r = first_in_tile; r < MIN(first_in_tile + count, args->rows - work->first_row); r++)
        recompute_row(args, work, find_row(args, work, r), work->split * WIDTH + item_id() % 32);
#endif
}

#if IS_FORWARD
/* False if a result was not finite. */
FUNCTION bool finish_rows(const arguments *args, const work_tile *work, const row_pair *rows,
                          const float *sums)
{
    bool is_finite = true;
    UNROLL
    for (int h = 0; h < HALVES; h++) {
        const line_index row = find_row(args, work, rows->in_tile + 8 * h);
        const int size = work->first_row + rows->in_tile + 8 * h < args->rows ? args->sizes[1] : 0;
        float total = rows->total[h] + swap_float(rows->total[h], 1);
        total += swap_float(total, 2);
        const float normalizer =
            finish_softmax(args, work, row, rows->row_max[h], total, size && OWN_COLUMN == 0);
#if IS_SPLIT
        GLOBAL float *to =
            ROW_OF(result_1, work, row) + work->split * args->split_size + OWN_COLUMN;
        UNROLL
        for (int i = 2 * h; i < SUMS; i += 4) {
            float2 pair;
            pair.x = sums[i], pair.y = sums[i + 1];
            if (OWN_COLUMN + COLUMN_OF(i) < size)
                *(GLOBAL float2 *)(to + COLUMN_OF(i)) = pair;
        }
#else
        is_finite &= store_row(ROW_OF(result_1, work, row), size, sums, h, normalizer, false);
#endif
    }
    return is_finite;
}
#else
/* Each split of a work tile has WIDTH elements of the results. */
FUNCTION bool finish_rows(const arguments *args, const work_tile *work, const row_pair *rows,
                          const float *sums_0, const float *sums_1)
{
    bool is_finite = true;
    UNROLL
    for (int h = 0; h < 2; h++) {
        const line_index row = find_row(args, work, rows->in_tile + 8 * h);
        const bool exists = work->first_row + rows->in_tile + 8 * h < args->rows;
        const bool is_zero = ROWS_ARE_KEYS && row.position >= work->length;
        const int skipped = work->split * WIDTH;
        is_finite &=
            store_row(ROW_OF(result_0, work, row) + skipped, exists ? args->sizes[0] - skipped : 0,
                      sums_0, h, args->scale[0], is_zero);
#if ROWS_ARE_KEYS
        is_finite &= store_row(ROW_OF(result_1, work, row) + skipped,
                               exists ? args->sizes[1] - skipped : 0, sums_1, h, 1, is_zero);
#endif
    }
    return is_finite;
}
#endif
