/* A few rows times quantised weights, on the tensor cores of sm_80 and later, under CUDA or OpenCL.
 * Warps take turns at the spans, and wait for each other only at the end. */

#define COLUMNS (TILE_N / 8) /* of a lane, eight apart */
#define ROWS (TILE_M / 8)

typedef union ALIGNED(128) {
    span span;
    float sums[TILE_M][TILE_N + 4]; /* padded, so that a warp covers all the banks */
} warp_memory;

typedef struct {
    warp_memory warps[WARPS];
} shared_memory;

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
    multiply_pieces(pieces, (const unsigned *)s->pairs, ROWS, products);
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

/* For WIDTH sums of one row, from `column` of the tile on. */
FUNCTION void redo_unless_finite(const arguments *args, const tile *t, int row, int column,
                                 float *sums)
{
    unsigned spoilt = 0;
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        spoilt |= !(fabs(sums[i]) < INFINITY) << i;
    NO_UNROLL
    for (int i = 0; spoilt >> i && column + i < t->columns; i++)
        if (spoilt >> i & 1) {
            const float sum = sum_by_terms(args, t->row + row, t->column + column + i);
            UNROLL
            for (int j = 0; j < WIDTH; j++) /* a variable index would move them out of registers */
                sums[j] = j == i ? sum : sums[j];
        }
}

FUNCTION place place_of(const arguments *args, const tile *t, int element)
{
    return moved(args, moved(args, origin(), 0, t->row + element / STORED_N), LANE_AXIS,
                 t->column + element % STORED_N);
}

FUNCTION bool is_inside(const tile *t, int element)
{
    return element < t->rows * STORED_N && element % STORED_N < t->columns;
}

/* Adds the warps' sums, in their order. `in` has the operands of this item's first results. */
FUNCTION void finish_tile(const arguments *args, const tile *t, LOCAL const shared_memory *shared,
                          operands *in)
{
    for (int i = item_id() * WIDTH; i < t->rows * STORED_N; i += GROUP_SIZE * WIDTH) {
        if (!is_inside(t, i))
            continue;
        const int row = i / STORED_N, column = i % STORED_N;
        if (i >= GROUP_SIZE * WIDTH)
            load_operands(args, place_of(args, t, i), ALL_OPERANDS, in);
        float sums[1 + IS_GATED][WIDTH] = {{0}};
        UNROLL
        for (int side = 0; side <= IS_GATED; side++) {
            UNROLL
            for (int term = 0; term < WARPS * WIDTH; term++)
                sums[side][term % WIDTH] +=
                    shared->warps[term / WIDTH].sums[row][side * STORED_N + column + term % WIDTH];
            const arguments own = weights_of(args, side);
            redo_unless_finite(&own, t, row, column, sums[side]);
        }
        results out;
        UNROLL
        for (int lane = 0; lane < WIDTH; lane++) {
            const float inputs[] = {sums[0][lane], sums[IS_GATED][lane]};
            evaluate(args, in, lane, inputs, &out);
        }
        store_results(args, place_of(args, t, i), true, &out);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int lane = lane_id(), warp = item_id() / 32;
    LOCAL span *own = &shared->warps[warp].span;
    index_t tile_number = group_id();
    tile t = {take_digit(&tile_number, args->row_tiles) * TILE_M};
    t.column = tile_number * STORED_N;
    t.rows = MIN(args->m - t.row, TILE_M);
    t.columns = MIN(args->lane_extent - t.column, STORED_N);
    if (!B_IS_CONSTANT) {
        prefetch_weights(args, &t);
        wait_for_previous_kernel();
    }

    stored_mapping stored[MAPPINGS];
    fetch_mappings(args, &t, warp, stored);
    if (!B_IS_CONSTANT)
        fetch_source(args, &t, warp, own);
    walk weights;
    UNROLL
    for (int j = 0; j < COLUMNS; j += 2)
        fetch_pieces(args, &t, warp, j, &weights, own);
    if (B_IS_CONSTANT) {
        wait_for_previous_kernel();
        fetch_source(args, &t, warp, own);
    }
    operands in;
    if (is_inside(&t, item_id() * WIDTH))
        load_operands(args, place_of(args, &t, item_id() * WIDTH), ALL_OPERANDS, &in);
    if (B_IS_CONSTANT)
        wait_for_copies(0);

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

        UNROLL
        for (int j = 0; j < COLUMNS; j += 2) {
            b_lanes pieces[2];
            wait_for_copies(COPY_GROUPS - 1);
            UNROLL
            for (int c = 0; c < 2; c++)
                pieces[c].chunks[0] = own->pieces[j + c][lane].chunks[0];
            fetch_pieces(args, &t, number + WARPS, j, &weights, own);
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
    finish_tile(args, &t, shared, &in);
}
