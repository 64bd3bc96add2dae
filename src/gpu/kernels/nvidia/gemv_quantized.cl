/* gemv.cl's quantised weights, which wait in shared memory. A warp has CHUNKS spans. The eight
 * columns of the instruction's other operand are those spans of each row of the source, so one load
 * brings them all. Of each product, only the column of its own span is kept. The four lanes of a
 * span take its words in turn, so that they read neighbouring bytes of the source too. */

#define PIECE_WORDS (PIECE_BYTES / 4)
#define WORD_TERMS (32 / WEIGHT_BITS)
#define USES_SUBNORMALS (WEIGHT_BITS == 4 && !IS_BF16)

typedef struct ALIGNED(2 * WORD_TERMS) {
    unsigned words[WORD_TERMS / 2];
} word_source;

typedef struct {
    stored_mapping mappings[4]; /* for the lane's four sums */
} own_weights;

/* Lines are padded, so that a warp covers all the banks. */
typedef struct ALIGNED(16) {
    unsigned lines[TILES][16][WARPS * CHUNKS * PIECE_WORDS + 1][4];
    uint64 full[TILES];
} shared_weights;

FUNCTION index_t span_number(int chunk)
{
    return item_in_tile() / 32 * CHUNKS + chunk % CHUNKS;
}

FUNCTION index_t own_column(const arguments *args, int run)
{
    return MIN(column_of(args, 8 * run + lane_id() / 4), args->lane_extent - 1);
}

/* That of the lane's sum i. */
FUNCTION index_t own_span(int i)
{
    return span_number(lane_id() % 4 * 2 + i % 2);
}

/* By bulk copies, behind which no other kernel's loads have to wait. */
FUNCTION void fetch_weights(const arguments *args, LOCAL shared_weights *shared, own_weights *own)
{
    const unsigned full = shared_address(&shared->full[tile_in_group()]);
    const int line = item_in_tile(), line_bytes = args->spans * 4 * PIECE_BYTES;
    if (item_id() < 32 && is_elected())
        for (int tile = 0; tile < TILES; tile++)
            mbarrier_init(shared_address(&shared->full[tile]), 1);
    publish_barriers();
    if (line == 0)
        mbarrier_expect_tx(full, 16 * line_bytes);
    UNROLL
    for (int run = 0; run < 2; run++) {
        const index_t column = MIN(column_of(args, line), args->lane_extent - 1);
        if (line / 8 == run)
            bulk_load(shared_address(shared->lines[tile_in_group()][line]),
                      weights_of(args, run).b + column * args->b_strides[1], line_bytes, full);
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        const arguments of_run = weights_of(args, i / 2);
        load_mapping(&of_run, MIN(own_span(i), args->spans - 1), own_column(args, i / 2),
                     &own->mappings[i]);
    }
}

FUNCTION void read_source(const arguments *args, unsigned *pairs, float *totals)
{
    const unsigned ones[4] = {TWICE(ONE), TWICE(ONE), TWICE(ONE), TWICE(ONE)};
    const index_t row = MIN(lane_id() / 4 / CHUNKS, args->m - 1);
    const index_t number = MIN(span_number(lane_id() / 4), args->spans - 1);
    const a_type *from = args->a + row * args->a_strides[0] + number * SPAN;
    a_lanes piece;
    UNROLL
    for (int w = 0; w < PIECE_WORDS; w++)
        ((word_source *)&piece)[w] = ((const word_source *)from)[4 * w + lane_id() % 4];
    UNROLL
    for (int p = 0; p < PAIRS; p += 2) {
        pairs[p] = source_pair(&piece, p);
        pairs[p + 1] = source_pair(&piece, p + 1);
        multiply_16x8(totals, ones, &pairs[p]);
    }
}

FUNCTION b_lanes read_weights(const shared_weights *shared, int run, int span)
{
    const auto lines = shared->lines[tile_in_group()] + 8 * run;
    b_lanes piece;
#if PIECE_WORDS == 4
    ldmatrix(piece.words, shared_address(lines[lane_id() % 8][4 * span + lane_id() / 8]));
#else
    UNROLL
    for (int w = 0; w < PIECE_WORDS; w++)
        piece.words[w] = lines[lane_id() / 4][PIECE_WORDS * span + w][lane_id() % 4];
#endif
    return piece;
}

/* Unpacking bounds this kernel. A nibble in the low byte of an f16 is a subnormal number, which
 * needs neither a shift nor a bias. The products are 2^-24 of the true ones. */
FUNCTION void multiply_subnormals(const b_lanes pieces[2], const unsigned *pairs, float *products)
{
    float of_highs[4] = {0};
    UNROLL
    for (int w = 0; w < PIECE_WORDS; w++) {
        unsigned lows[4], highs[4];
        UNROLL
        for (int run = 0; run < 2; run++) {
            const unsigned word = pieces[run].words[w] ^ 0x88888888u * IS_SIGNED;
            const unsigned odd_bytes = pick_bytes(word, 0, 0x4341);
            lows[run] = word & TWICE(0xf);
            highs[run] = word & TWICE(0xf0);
            lows[run + 2] = odd_bytes & TWICE(0xf);
            highs[run + 2] = odd_bytes - lows[run + 2];
        }
        const unsigned *own = &pairs[4 * w], even[] = {own[0], own[2]}, odd[] = {own[1], own[3]};
        multiply_16x8(products, lows, even);
        multiply_16x8(of_highs, highs, odd);
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        products[i] += of_highs[i] / 16;
}

FUNCTION void multiply(const arguments *args, LOCAL shared_weights *shared, const own_weights *own,
                       LOCAL warp_sums to)
{
    enum { CHUNKS_AT_ONCE = USES_SUBNORMALS ? 1 : 2 }; /* for two chains of products */
    unsigned pairs[PAIRS];
    float kept[4] = {0}, scales[4];
    read_source(args, pairs, kept);
    UNROLL
    for (int i = 0; i < 4; i++) {
        const mapping m =
            decode_mapping(args, own_span(i), own_column(args, i / 2), &own->mappings[i],
                           USES_SUBNORMALS ? 8 * IS_SIGNED : EXCESS);
        kept[i] *= -m.point;
        scales[i] = m.scale;
    }
    mbarrier_wait(shared_address(&shared->full[tile_in_group()]), 0);
#pragma unroll CHUNKS_AT_ONCE
    for (int j = 0; j < CHUNKS; j++) {
        const b_lanes pieces[] = {read_weights(shared, 0, span_number(j)),
                                  read_weights(shared, 1, span_number(j))};
        float products[4] = {0};
        if (USES_SUBNORMALS)
            multiply_subnormals(pieces, pairs, products);
        else
            multiply_pieces(pieces, pairs, 1, &products);
        UNROLL
        for (int i = 0; i < 4; i++)
            if (own_span(i) == span_number(j))
                kept[i] += products[i] * (USES_SUBNORMALS ? 0x1p24f : 1);
    }
    UNROLL
    for (int run = 0; run < 2; run++) {
        float sum = 0;
        UNROLL
        for (int i = 2 * run; i < 2 * run + 2; i++)
            sum += own_span(i) < args->spans ? scales[i] * kept[i] : 0;
        UNROLL
        for (int apart = 1; apart < CHUNKS / 2; apart *= 2)
            asm volatile("{ .reg .f32 other; shfl.sync.bfly.b32 other, %0, %1, 31, -1;"
                         " add.f32 %0, %0, other; }"
                         : "+f"(sum)
                         : "r"(apart));
        if (lane_id() % 4 * 2 % CHUNKS == 0)
            to[lane_id() % 4 * 2 / CHUNKS][8 * run + lane_id() / 4] = sum;
    }
}

FUNCTION float checked_sum(const arguments *args, int row, int line, float sum)
{
    if (fabs(sum) < INFINITY)
        return sum;
    const arguments own = weights_of(args, line >= 8);
    return sum_by_terms(&own, row, column_of(args, line));
}
