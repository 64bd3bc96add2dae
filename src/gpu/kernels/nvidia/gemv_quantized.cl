/* gemv.cl's quantised weights, which wait in shared memory. A warp has CHUNKS spans. The eight
 * columns of the instruction's other operand are those spans of each row of the source, so one load
 * brings them all. Of each product, only the column of its own span is kept. */

typedef struct {
    stored_mapping mappings[4]; /* for the lane's four sums */
} own_weights;

/* A line has room for one span more, so that a warp covers all the banks. */
typedef struct ALIGNED(16) {
    b_lanes lines[TILES][16][WARPS * CHUNKS + 1][4];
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
    GLOBAL const a_type *from =
        args->a + row * args->a_strides[0] + number * SPAN + lane_id() % 4 * PIECE;
    a_lanes piece;
    UNROLL
    for (int c = 0; c < LENGTH(piece.chunks); c++)
        piece.chunks[c] = ((GLOBAL const a_lanes *)from)->chunks[c];
    UNROLL
    for (int p = 0; p < PAIRS; p += 2) {
        pairs[p] = source_pair(&piece, p);
        pairs[p + 1] = source_pair(&piece, p + 1);
        multiply_16x8(totals, ones, &pairs[p]);
    }
}

FUNCTION void multiply(const arguments *args, LOCAL shared_weights *shared, const own_weights *own,
                       LOCAL warp_sums to)
{
    unsigned pairs[PAIRS];
    float totals[4] = {0}, kept[4] = {0};
    read_source(args, pairs, totals);
    mbarrier_wait(shared_address(&shared->full[tile_in_group()]), 0);
#pragma unroll 2
    for (int j = 0; j < CHUNKS; j++) {
        b_lanes pieces[2];
        UNROLL
        for (int run = 0; run < 2; run++) {
            const int line = 8 * run + lane_id() / 4;
            pieces[run].chunks[0] =
                shared->lines[tile_in_group()][line][span_number(j)][lane_id() % 4].chunks[0];
        }
        float products[4] = {0};
        multiply_pieces(pieces, pairs, 1, &products);
        UNROLL
        for (int i = 0; i < 4; i++)
            kept[i] = own_span(i) == span_number(j) ? products[i] : kept[i];
    }
    UNROLL
    for (int run = 0; run < 2; run++) {
        float sum = 0;
        UNROLL
        for (int i = 2 * run; i < 2 * run + 2; i++) {
            const mapping m =
                decode_mapping(args, own_span(i), own_column(args, run), &own->mappings[i], EXCESS);
            sum += own_span(i) < args->spans ? m.scale * (kept[i] - m.point * totals[i % 2]) : 0;
        }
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
