/* Many rows times quantised weights on Hopper, with no expanded copy. wgmma takes only its operand
 * A from registers, so this computes the transpose: each of two consumer warpgroups unpacks 64
 * columns of weights, and multiplies them by TILE_M rows of the source.
 *
 * Of the producer warpgroup, one thread issues the TMA loads, and three warps take turns at
 * decoding a stage's scales and zero points.
 * The source is a copy, in the order of hopper_quantized_source.cu. */

#define CONSUMER_WARPS 8
#define PIECE_BYTES (2 * WEIGHT_BITS) /* a thread has 16 weights of every 64 in a line */
#define MAPPING_WARPS 3
#define LINE_BYTES (TILE_K * WEIGHT_BITS / 8)
#define SPANS (TILE_K / SPAN) /* runs of K that have one mapping */
#define RUN_K \
    (TILE_M <= 64 && TILE_K > 64 ? 64 : 32) /* is unpacked while the run before is multiplied */

struct shared_memory {
    char source[STAGES][TILE_K / 64][TILE_M * 128];
    char weights[STAGES][TILE_N * LINE_BYTES];
    alignas(16) mapping mappings[STAGES][SPANS][TILE_N];
    uint64 full[STAGES], empty[STAGES];
};

template <typename action> FUNCTION void for_each_tile(const arguments *args, action visit)
{
    for (int number = blockIdx.x; number < args->tiles; number += gridDim.x)
        visit(numbered_tile(args, number));
}

FUNCTION box_corner corner_of_weights(const tile *t, int step)
{
    return {{step * LINE_BYTES, (int)(t->column * TILE_N)}};
}

FUNCTION void load_tiles(const arguments *args, shared_memory *shared)
{
    /* The L2 cache is coherent, so it may be filled while the previous kernel still runs. The first
     * loads would queue behind any more. */
    const tile first = numbered_tile(args, blockIdx.x);
    tma_prefetch(args->weights_map, corner_of_weights(&first, first.first_step));
    wait_for_previous_kernel();

    ring_position ring = {};
    for_each_tile(args, [&](const tile &t) {
        NO_UNROLL
        for (int step = t.first_step; step < t.end_step; step++, ring.advance()) {
            const unsigned full = shared_address(&shared->full[ring.stage]);
            mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
            mbarrier_expect_tx(full, sizeof shared->source[0] + sizeof shared->weights[0]);
            tma_load(shared_address(shared->weights[ring.stage]), args->weights_map, full,
                     corner_of_weights(&t, step), false);
            UNROLL
            for (int panel = 0; panel < TILE_K / 64; panel++)
                tma_load(shared_address(shared->source[ring.stage][panel]), args->source_map, full,
                         {{step * TILE_K + panel * 64, (int)(t.row * TILE_M)}}, false);
        }
    });
}

/* Past the end of K, a scale of 0 keeps the products zero. */
FUNCTION void load_mappings(const arguments *args, shared_memory *shared, int turn)
{
    enum { COLUMNS = TILE_N / 32 };
    ring_position ring = {};
    wait_for_previous_kernel();
    for_each_tile(args, [&](const tile &t) {
        NO_UNROLL
        for (int step = t.first_step; step < t.end_step; step++, ring.advance()) {
            if (turn-- > 0)
                continue;
            turn = MAPPING_WARPS - 1;
            mapping found[SPANS * COLUMNS];
            UNROLL
            for (int i = 0; i < SPANS * COLUMNS; i++) {
                const index_t k = step * TILE_K + i / COLUMNS * SPAN, inside = MIN(k, args->k - 1);
                const index_t column = MIN(t.column * TILE_N + i % COLUMNS * 32 + item_id() % 32,
                                           args->lane_extent - 1);
                const float scale = scale_at(args, inside, column),
                            point = zero_point_at(args, inside, column);
                found[i] = encode_mapping(k == inside ? scale : 0, point);
            }
            mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
            UNROLL
            for (int i = 0; i < SPANS * COLUMNS; i++)
                shared->mappings[ring.stage][i / COLUMNS][i % COLUMNS * 32 + item_id() % 32] =
                    found[i];
            mbarrier_arrive(shared_address(&shared->full[ring.stage]), 0);
        }
    });
}

FUNCTION void release_stage(shared_memory *shared, int stage)
{
    if (item_id() % 32 == 0)
        mbarrier_arrive(shared_address(&shared->empty[stage]), 0);
}

/* A thread's two lines of operand A are neighbouring columns, so that it can store pairs. */
FUNCTION int own_column(void)
{
    return item_id() / 4 * 2;
}

/* `previous` is the stage to release once its last products are done, or -1. */
FUNCTION void multiply_stage(shared_memory *shared, int stage, int previous, float *sums)
{
    struct alignas(PIECE_BYTES) piece {
        unsigned words[PIECE_BYTES / 4];
    } pieces[TILE_K / 64][2];
    uint4 mappings[TILE_K / 64];
    const int own_k = item_id() % 4 * 16;
    UNROLL
    for (int block = 0; block < TILE_K / 64; block++) {
        UNROLL
        for (int line = 0; line < 2; line++) {
            const unsigned start =
                swizzled((own_column() + line) * LINE_BYTES + own_k * WEIGHT_BITS / 8, LINE_BYTES);
            pieces[block][line] =
                *(const piece *)(shared->weights[stage] + (start ^ 4 * PIECE_BYTES * block));
        }
        mappings[block] =
            block * 64 % SPAN
                ? mappings[MAX(block - 1, 0)]
                : *(const uint4 *)&shared
                       ->mappings[stage][own_k / SPAN + block * 64 / SPAN][own_column()];
    }
    const uint64 source = matrix_descriptor(shared_address(shared->source[stage]), 128, 16);
    UNROLL
    for (int first = 0; first < TILE_K; first += RUN_K) {
        const uint4 both = mappings[first / 64];
        unsigned weights[RUN_K / 4];
        UNROLL
        for (int i = 0; i < RUN_K / 4; i++)
            weights[i] = unpack_pair(pieces[first / 64][i % 2].words, first % 64 / 8 + i / 2,
                                     i % 2 ? mapping{both.z, both.w} : mapping{both.x, both.y});
        UNROLL
        for (int i = 0; i < RUN_K / 4; i++)
            pin(weights[i]);
        wgmma_fence();
        UNROLL
        for (int k = first; k < first + RUN_K; k += 16)
            wgmma(sums, weights + (k - first) / 4,
                  source + (k / 64 * TILE_M * 128 + k % 64 * 2) / 16, previous >= 0 || k > 0);
        wgmma_commit();
        wgmma_wait<1>();
        if (first == 0 && previous >= 0)
            release_stage(shared, previous);
    }
}

/* A thread has two rows in every eight. The operands of several rows are loaded together. */
FUNCTION void finish_tile(const arguments *args, const tile *t, const float *sums)
{
    enum { ROWS = TILE_M % 32 == 0 ? 8 : 4 };
    const index_t column = t->column * TILE_N + own_column();
    if (column >= args->lane_extent)
        return;
    const place start = moved(args, row_place(args, t, 0), LANE_AXIS, column);
    UNROLL
    for (int first = 0; first < TILE_M / 4; first += ROWS) {
        const index_t first_row = t->row * TILE_M + first * 4 + item_id() % 4 * 2;
        operands in[ROWS];
        UNROLL
        for (int i = 0; i < ROWS; i++)
            load_operands(
                args, moved(args, start, ROW_AXIS, MIN(first_row + i / 2 * 8 + i % 2, args->m - 1)),
                ALL_OPERANDS, &in[i]);
        UNROLL
        for (int i = 0; i < ROWS; i++) {
            const index_t row = first_row + i / 2 * 8 + i % 2;
            results out;
            UNROLL
            for (int lane = 0; lane < 2; lane++)
                evaluate(args, &in[i], lane, &sums[(first + i) / 2 * 4 + lane * 2 + i % 2], &out);
            if (row < args->m)
                store_results(args, moved(args, start, ROW_AXIS, row), true, &out);
        }
    }
}

FUNCTION void consume(const arguments *args, shared_memory *shared)
{
    ring_position ring = {};
    wait_for_previous_kernel();
    for_each_tile(args, [&](const tile &t) {
        float sums[TILE_M / 2];
        int previous = -1;
        NO_UNROLL
        for (int step = t.first_step; step < t.end_step; step++, ring.advance()) {
            mbarrier_wait(shared_address(&shared->full[ring.stage]), ring.parity);
            multiply_stage(shared, ring.stage, previous, sums);
            previous = ring.stage;
        }
        wgmma_wait<0>();
        release_stage(shared, previous);
        UNROLL
        for (int i = 0; i < TILE_M / 2; i++)
            pin(sums[i]);
        finish_tile(args, &t, sums);
    });
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (item_id() < STAGES) {
        mbarrier_init(shared_address(&shared->full[item_id()]), 1 + 32);
        mbarrier_init(shared_address(&shared->empty[item_id()]), CONSUMER_WARPS);
    }
    if (warp == CONSUMER_WARPS && is_elected()) {
        prefetch_tensor_map(args->weights_map);
        prefetch_tensor_map(args->source_map);
    }
    publish_barriers();

    if (warp >= CONSUMER_WARPS) {
#if TILE_M > 128
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
#endif
        if (warp > CONSUMER_WARPS)
            load_mappings(args, shared, warp - CONSUMER_WARPS - 1);
        else if (is_elected())
            load_tiles(args, shared);
    } else {
#if TILE_M > 128
        asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
#endif
        consume(args, shared);
    }
}
