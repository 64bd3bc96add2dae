/* A few rows times quantised weights, on the tensor cores of sm_80 and later, under CUDA or OpenCL.
 *
 * Reading the weights is all that should take time, so they go straight to registers, as the
 * instruction's operand of 16 lines. Four neighbouring lanes each take a piece of a column, and
 * together a span of the depth that has one scale and one zero point. The order of terms within a
 * span is free, as long as the source has the same. Warps take turns at the spans. */

#define WARPS (GROUP_SIZE / 32)
#define COLUMNS (TILE_N / 8) /* of a lane, eight apart */
#define ROWS (TILE_M / 8)
#define PIECE (SPAN / 4)
#define PAIRS (PIECE / 2)
#define PIECE_BYTES (PIECE * WEIGHT_BITS / 8)
#define TWICE(half) ((half)*0x10001u)

/* A nibble at the top of the mantissa of 16 makes 16 plus the nibble. */
#if IS_BF16
enum { ONE = 0x3f80, SIXTEEN = 0x4180, NIBBLE_PLACE = 3 };
#define PACK "cvt.rn.bf16x2.f32"
#else
enum { ONE = 0x3c00, SIXTEEN = 0x4c00, NIBBLE_PLACE = 6 };
#define PACK "cvt.rn.f16x2.f32"
#endif
/* By how much weight_pair() is too large. It is taken off with the zero point. */
#define EXCESS (WEIGHT_BITS == 4 ? 16 + 8 * IS_SIGNED : 0)

typedef struct ALIGNED(16) {
    float sums[WARPS][TILE_M][TILE_N + 4]; /* padded, so that a warp covers all the banks */
} shared_memory;

/* What a lane multiplies. Past the edges, the last row or column stands in. */
typedef struct {
    index_t rows[ROWS], columns[COLUMNS];
} share;

/* As in memory, so that nothing waits for a load until the span's turn comes. */
typedef struct {
    a_lanes source[ROWS];
    b_lanes weights[COLUMNS];
#if HAS_SCALES
    scales_type scales[COLUMNS];
#endif
#if HAS_POINTS
    points_type points[COLUMNS];
#endif
} span;

#define PARAMETER_INDEX(name, number, column)                         \
    (quotient(number, args->name##_spans) * args->name##_strides[0] + \
     (column)*args->name##_strides[1])

FUNCTION GLOBAL const b_type *find_piece(const arguments *args, index_t number, index_t column)
{
    return args->b + (column * args->b_strides[1] + (4 * number + item_id() % 4) * PIECE_BYTES);
}

/* Into the second-level cache, which is coherent: it may precede wait_for_previous_kernel(). */
FUNCTION void prefetch_span(const arguments *args, const share *own, index_t number)
{
    UNROLL
    for (int j = 0; j < COLUMNS; j++)
        if (number < args->spans)
            asm volatile(
                "prefetch.global.L2 [%0];" ::"l"(find_piece(args, number, own->columns[j])));
}

FUNCTION void load_span(const arguments *args, const share *own, index_t number, span *s)
{
    UNROLL
    for (int j = 0; j < COLUMNS; j++) {
        LOAD_LANES(b_lanes, s->weights[j], find_piece(args, number, own->columns[j]), 1,
                   PIECE_BYTES, true);
#if HAS_SCALES
        s->scales[j] = args->scales[PARAMETER_INDEX(scales, number, own->columns[j])];
#endif
#if HAS_POINTS
        s->points[j] =
            args->points[PARAMETER_INDEX(points, number, own->columns[j]) >> (POINT_BITS == 4)];
#endif
    }
    UNROLL
    for (int i = 0; i < ROWS; i++) {
        const index_t at = own->rows[i] * args->a_strides[0] + (4 * number + item_id() % 4) * PIECE;
        LOAD_LANES(a_lanes, s->source[i], args->a + at, 1, PIECE, true);
    }
}

FUNCTION unsigned pick_bytes(unsigned low, unsigned high, unsigned selectors)
{
    unsigned picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selectors));
    return picked;
}

#if WEIGHT_BITS == 4
/* A word's pair p has its terms p and p + 4, which one mask finds. */
FUNCTION unsigned weight_pair(const b_lanes *piece, int p)
{
    const unsigned word = piece->words[p / 4];
    const int shift = 4 * (p % 4) - NIBBLE_PLACE;
    unsigned pair;
    asm("lop3.b32 %0, %1, %2, %3, 0x6a;" /* (%1 & %2) ^ %3 */
        : "=r"(pair)
        : "r"(word >> MAX(shift, 0) << MAX(-shift, 0)), "n"(TWICE(15 << NIBBLE_PLACE)),
          "n"(TWICE(SIXTEEN | 8 * IS_SIGNED << NIBBLE_PLACE)));
    return pair;
}

FUNCTION unsigned source_pair(const a_lanes *piece, int p)
{
    const int first = p / 4 * 4 + p % 4 / 2;
    return pick_bytes(piece->words[first], piece->words[first + 2], p % 2 ? 0x7632 : 0x5410);
}
#else
FUNCTION float weight_at(const b_lanes *piece, int k)
{
#if IS_INTEGER
    /* The byte becomes the end of the mantissa of 2^23, which is quicker than a conversion. */
    const unsigned word = piece->words[k / 4] ^ 0x80808080u * IS_SIGNED;
    return float_of_bits(pick_bytes(word, 0x4b000000, 0x7440 + k % 4)) -
           (8388608.0f + 128 * IS_SIGNED);
#else
    return decode_b((b_type)(piece->words[k / 4] >> k % 4 * 8));
#endif
}

FUNCTION unsigned weight_pair(const b_lanes *piece, int p)
{
    unsigned pair;
    asm(PACK " %0, %1, %2;"
        : "=r"(pair)
        : "f"(weight_at(piece, 2 * p + 1)), "f"(weight_at(piece, 2 * p)));
    return pair;
}

FUNCTION unsigned source_pair(const a_lanes *piece, int p)
{
    return piece->words[p];
}
#endif

FUNCTION float scale_of(const span *s, int j)
{
#if HAS_SCALES
    return decode_scales(s->scales[j]);
#else
    return 1;
#endif
}

FUNCTION float point_of(const arguments *args, const share *own, index_t number, const span *s,
                        int j)
{
#if POINT_BITS == 4
    const int half_byte = PARAMETER_INDEX(points, number, own->columns[j]) & 1;
    return decode_points((points_type)(s->points[j] >> 4 * half_byte & 15)) + EXCESS;
#elif HAS_POINTS
    return (float)decode_points(s->points[j]) + EXCESS;
#else
    return EXCESS;
#endif
}

/* Adds scale * (weights . source - point * sum of source). A lane gets two rows in every eight. */
FUNCTION void multiply_span(const arguments *args, const share *own, index_t number, const span *s,
                            float sums[COLUMNS][ROWS][2])
{
    const unsigned ones[4] = {TWICE(ONE), TWICE(ONE), TWICE(ONE), TWICE(ONE)};
    unsigned source[ROWS][PAIRS];
    float totals[ROWS][4] = {{0}};
    UNROLL
    for (int n = 0; n < PAIRS / 2 * ROWS; n++) {
        const int i = n % ROWS, p = n / ROWS * 2;
        source[i][p] = source_pair(&s->source[i], p);
        source[i][p + 1] = source_pair(&s->source[i], p + 1);
        multiply_16x8(totals[i], ones, &source[i][p]);
    }
    UNROLL
    for (int j = 0; j < COLUMNS; j += 2) {
        float products[ROWS][4] = {{0}};
        UNROLL
        for (int p = 0; p < PAIRS; p += 2) {
            unsigned weights[4];
            UNROLL
            for (int r = 0; r < 4; r++)
                weights[r] = weight_pair(&s->weights[j + r % 2], p + r / 2);
            UNROLL
            for (int i = 0; i < ROWS; i++)
                multiply_16x8(products[i], weights, &source[i][p]);
        }
        UNROLL
        for (int c = 0; c < 2; c++) {
            const float scale = scale_of(s, j + c), point = point_of(args, own, number, s, j + c);
            UNROLL
            for (int i = 0; i < 2 * ROWS; i++) {
                float product = products[i / 2][c * 2 + i % 2];
                if (EXCESS || HAS_POINTS)
                    product -= point * totals[i / 2][i % 2];
                sums[j + c][i / 2][i % 2] += scale * product;
            }
        }
    }
}

/* Adds the warps' sums, in their order. */
FUNCTION void finish_tile(const arguments *args, LOCAL shared_memory *shared, index_t first_row,
                          index_t first_column)
{
    for (int i = item_id() * WIDTH; i < TILE_M * TILE_N; i += GROUP_SIZE * WIDTH) {
        const int row = i / TILE_N, column = i % TILE_N;
        float sums[WIDTH] = {0};
        UNROLL
        for (int term = 0; term < WARPS * WIDTH; term++)
            sums[term % WIDTH] += shared->sums[term / WIDTH][row][column + term % WIDTH];
        if (first_row + row < args->m)
            finish_sums(args, moved(args, origin(), 0, first_row + row), first_column + column,
                        sums);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int lane = item_id() % 32, warp = item_id() / 32;
    index_t tile = group_id();
    const index_t first_row = take_digit(&tile, args->row_tiles) * TILE_M;
    const index_t first_column = tile * TILE_N;
    share own;
    UNROLL
    for (int i = 0; i < ROWS; i++)
        own.rows[i] = MIN(first_row + 8 * i + lane / 4, args->m - 1);
    UNROLL
    for (int j = 0; j < COLUMNS; j++)
        own.columns[j] = MIN(first_column + 8 * j + lane / 4, args->lane_extent - 1);
    UNROLL
    for (int turn = 0; turn < PREFETCHED; turn++)
        prefetch_span(args, &own, warp + turn * WARPS);
    wait_for_previous_kernel();

    /* With the loop's edge between loads and their use, the compiler leaves them all in flight. */
    float sums[COLUMNS][ROWS][2] = {{{0}}};
    span s;
    load_span(args, &own, MIN(warp, args->spans - 1), &s);
    NO_UNROLL
    for (index_t number = warp; number < args->spans; number += WARPS) {
        if (PREFETCHED)
            prefetch_span(args, &own, number + PREFETCHED * WARPS);
        multiply_span(args, &own, number, &s, sums);
        if (number + WARPS < args->spans)
            load_span(args, &own, number + WARPS, &s);
    }

    UNROLL
    for (int j = 0; j < COLUMNS; j++) {
        UNROLL
        for (int i = 0; i < 2 * ROWS; i++)
            shared->sums[warp][i / 2 * 8 + lane % 4 * 2 + i % 2][8 * j + lane / 4] =
                sums[j][i / 2][i % 2];
    }
    group_barrier();
    finish_tile(args, shared, first_row, first_column);
}
