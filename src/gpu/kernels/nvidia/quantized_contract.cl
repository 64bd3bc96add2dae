/* A few rows times quantised weights, on the tensor cores of sm_80 and later, under CUDA or OpenCL.
 *
 * The weights are the instruction's operand of 16 lines. A span of K has one scale and one
 * zero point, and the order of its terms is free, as long as the source has the same. Warps take
 * turns at the spans, and wait for each other only at the end. */

#define COLUMNS (TILE_N / 8) /* of a lane, eight apart */
#define ROWS (TILE_M / 8)
#define PAIRS (PIECE / 2)
#define TWICE(half) ((half)*0x10001u)

/* A nibble at the top of the mantissa of 16 makes 16 plus the nibble. */
#if IS_BF16
enum { ONE = 0x3f80, SIXTEEN = 0x4180, NIBBLE_PLACE = 3 };
#define PACK "cvt.rn.bf16x2.f32"
#else
enum { ONE = 0x3c00, SIXTEEN = 0x4c00, NIBBLE_PLACE = 6 };
#define PACK "cvt.rn.f16x2.f32"
#endif
/* The bias of weight_pair()'s result. It is subtracted with the zero point. */
#define EXCESS (WEIGHT_BITS == 4 ? 16 + 8 * IS_SIGNED : 0)

typedef union ALIGNED(128) {
    span span;
    float sums[TILE_M][TILE_N + 4]; /* padded, so that a warp covers all the banks */
} warp_memory;

typedef struct {
    warp_memory warps[WARPS];
} shared_memory;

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

/* A span of the source as the instruction takes it, and each row's sum over it. */
typedef struct {
    unsigned pairs[ROWS][PAIRS];
    float totals[ROWS][4];
} source_span;

FUNCTION void read_source(LOCAL span *from, source_span *s)
{
    const unsigned ones[4] = {TWICE(ONE), TWICE(ONE), TWICE(ONE), TWICE(ONE)};
    UNROLL
    for (int i = 0; i < ROWS; i++) {
        a_lanes piece;
        UNROLL
        for (int c = 0; c < LENGTH(piece.chunks); c++) {
            LOCAL const a_type *at = source_at(from, lane_id() / 4, lane_id() % 4 * PIECE + 8 * c);
            piece.chunks[c] = ((LOCAL const a_lanes *)(at + 8 * i * SPAN))->chunks[0];
        }
        UNROLL
        for (int p = 0; p < PAIRS; p += 2) {
            s->pairs[i][p] = source_pair(&piece, p);
            s->pairs[i][p + 1] = source_pair(&piece, p + 1);
            multiply_16x8(s->totals[i], ones, &s->pairs[i][p]);
        }
    }
}

/* Adds scale * (weights . source - point * sum of source) for two columns of a lane, which gets two
 * rows in every eight. */
FUNCTION void multiply_block(const b_lanes pieces[2], const source_span *s,
                             LOCAL const mapping *mappings, float sums[2][ROWS][2])
{
    float products[ROWS][4] = {{0}};
    UNROLL
    for (int p = 0; p < PAIRS; p += 2) {
        unsigned weights[4];
        UNROLL
        for (int r = 0; r < 4; r++)
            weights[r] = weight_pair(&pieces[r % 2], p + r / 2);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            multiply_16x8(products[i], weights, &s->pairs[i][p]);
    }
    UNROLL
    for (int c = 0; c < 2; c++) {
        const mapping m = mappings[8 * c];
        UNROLL
        for (int i = 0; i < 2 * ROWS; i++) {
            float product = products[i / 2][c * 2 + i % 2];
            if (EXCESS || HAS_POINTS)
                product -= m.point * s->totals[i / 2][i % 2];
            sums[c][i / 2][i % 2] += m.scale * product;
        }
    }
}

/* Adds the warps' sums, in their order. */
FUNCTION void finish_tile(const arguments *args, const tile *t, LOCAL const shared_memory *shared)
{
    for (int i = item_id() * WIDTH; i < t->rows * TILE_N; i += GROUP_SIZE * WIDTH) {
        const int row = i / TILE_N, column = i % TILE_N;
        float sums[WIDTH] = {0};
        UNROLL
        for (int term = 0; term < WARPS * WIDTH; term++)
            sums[term % WIDTH] += shared->warps[term / WIDTH].sums[row][column + term % WIDTH];
        redo_unless_finite(args, t, row, column, sums);
        finish_sums(args, moved(args, origin(), 0, t->row + row), t->column + column, sums);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int lane = lane_id(), warp = item_id() / 32;
    LOCAL span *own = &shared->warps[warp].span;
    index_t tile_number = group_id();
    tile t = {take_digit(&tile_number, args->row_tiles) * TILE_M};
    t.column = tile_number * TILE_N;
    t.rows = MIN(args->m - t.row, TILE_M);
    t.columns = MIN(args->lane_extent - t.column, TILE_N);
    if (!B_IS_CONSTANT) {
        prefetch_weights(args, &t);
        wait_for_previous_kernel();
    }

    stored_mapping stored[MAPPINGS];
    fetch_mappings(args, &t, warp, stored);
    if (!B_IS_CONSTANT)
        fetch_source(args, &t, warp, own);
    walk weights = walk_weights(args, &t, warp);
    UNROLL
    for (int j = 0; j < COLUMNS; j += 2)
        fetch_pieces(&weights, j, own);
    if (B_IS_CONSTANT) {
        wait_for_previous_kernel();
        fetch_source(args, &t, warp, own);
        wait_for_copies(0);
    }

    float sums[COLUMNS][ROWS][2] = {{{0}}};
    NO_UNROLL
    for (index_t number = warp; number < args->spans; number += WARPS) {
        warp_barrier();
        decode_mappings(args, &t, number, stored, EXCESS, own);
        fetch_mappings(args, &t, number + WARPS, stored);
        wait_for_copies(COPY_GROUPS - 1);
        warp_barrier();

        source_span source = {{{0}}};
        read_source(own, &source);
        warp_barrier();
        fetch_source(args, &t, number + WARPS, own);

        weights = walk_weights(args, &t, number + WARPS);
        UNROLL
        for (int j = 0; j < COLUMNS; j += 2) {
            b_lanes pieces[2];
            wait_for_copies(COPY_GROUPS - 1);
            UNROLL
            for (int c = 0; c < 2; c++)
                pieces[c].chunks[0] = own->pieces[j + c][lane].chunks[0];
            fetch_pieces(&weights, j, own);
            multiply_block(pieces, &source, &own->mappings[8 * j + lane / 4], &sums[j]);
        }
    }

    warp_barrier();
    UNROLL
    for (int j = 0; j < COLUMNS; j++) {
        UNROLL
        for (int i = 0; i < 2 * ROWS; i++)
            shared->warps[warp].sums[i / 2 * 8 + lane % 4 * 2 + i % 2][8 * j + lane / 4] =
                sums[j][i / 2][i % 2];
    }
    group_barrier();
    finish_tile(args, &t, shared);
}
