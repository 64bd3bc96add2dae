/* A chain of products whose intermediate tensors stay in registers:
 *
 *   x = head(images)   a convolution, or else x is loaded
 *   y = x . expanding weights
 *   z = y . reducing weights, if it has a tail
 *
 * Each has its epilogue. A tile is 128 whole rows, so nothing is computed twice. wgmma leaves its
 * sums where it takes operand A from, so each result feeds the next product as it lies. y is made
 * 64 columns at a time, and z adds up what each such chunk gives.
 *
 * One producer thread passes all operands of the products through a ring, but for weights that are
 * few enough to be KEPT. Each consumer warp moves
 * its own pieces of y and z, 16 rows by 64 columns, and of an operand of their epilogues. */

#define CONSUMER_WARPS 8
#define TILE_M 128
#define X_BLOCKS ((X_WIDTH + 63) / 64)
#define Z_PIECES ((Z_WIDTH + 63) / 64)
#define LINE_BYTES (64 * ELEMENT_BYTES)
#define LINE_STEPS (LINE_BYTES / 32) /* of wgmma */
#define WEIGHT_SLOTS (KEPT_BYTES == 0)
#define PIECE_BYTES (16 * LINE_BYTES)
#define WORDS(columns) ((columns)*ELEMENT_BYTES / 8) /* of a thread, in operand A */

struct shared_memory {
    char slots[STAGES][SLOT_BYTES];
    char pieces[CONSUMER_WARPS][BUFFERS][PIECE_BYTES];
#if KEPT_BYTES
    char kept[KEPT_BYTES];
#endif
    uint64 full[STAGES], empty[STAGES], ready[CONSUMER_WARPS][BUFFERS], has_kept;
};

FUNCTION int first_row(const arguments *args, int tile)
{
    return in_order(args, tile, args->tiles) * TILE_M;
}

/* The producer's end of the ring. */
struct slot_writer {
    shared_memory *shared;
    ring_position ring;
    unsigned slot, barrier, kept;

    __device__ __forceinline__ void open_weights(int bytes)
    {
#if KEPT_BYTES
        slot = shared_address(shared->kept + kept);
        barrier = shared_address(&shared->has_kept);
        kept += bytes;
#else
        open(bytes);
#endif
    }
    __device__ __forceinline__ void open(int bytes)
    {
        slot = shared_address(shared->slots[ring.stage]);
        barrier = shared_address(&shared->full[ring.stage]);
        mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
        mbarrier_expect_tx(barrier, bytes);
        ring.advance();
    }
};

/* Loads the weights, or the rows from `row` on, or both. */
FUNCTION void produce_tile(const arguments *args, int row, bool has_rows, bool has_weights,
                           slot_writer *out)
{
#if HAS_HEAD
    const window_start start = start_of_pixel(args, row);
    const int rows = MIN(args->m - row, TILE_M);
    NO_UNROLL
    for (int step = 0; step < args->steps; step++) {
        index_t tap = step;
        box_corner at = {
            {(int)take_digit(&tap, args->steps_per_tap) * 64, 0, (int)args->first_tap}};
        const tap_shift shift = shift_of_tap(args, tap, &at.x[2]);
        if (has_rows) {
            out->open(rows * LINE_BYTES);
            tma_load_im2col(out->slot, rows == TILE_M ? args->a_map : args->a_edge, out->barrier,
                            at.x[0], start.x, shift.x, false);
        }
        if (has_weights) {
            out->open_weights(X_WIDTH * LINE_BYTES);
            tma_load(out->slot, args->b_map, out->barrier, at, false);
        }
    }
#else
    UNROLL
    for (int block = 0; block < X_BLOCKS && has_rows; block++) {
        out->open(TILE_M * LINE_BYTES);
        tma_load(out->slot, args->x_map, out->barrier, {{64 * block, row}}, false);
    }
#endif
    NO_UNROLL
    for (int column = 0; column < 64 * args->chunks && has_weights; column += 64) {
        out->open_weights(X_BLOCKS * 64 * LINE_BYTES);
        UNROLL
        for (int block = 0; block < X_BLOCKS; block++)
            tma_load(out->slot + block * 64 * LINE_BYTES, args->expanding_map, out->barrier,
                     {{64 * block, column}}, false);
#if Z_WIDTH
        out->open_weights(Z_WIDTH * LINE_BYTES);
        tma_load(out->slot, args->reducing_map, out->barrier, {{column, 0}}, false);
#endif
    }
}

FUNCTION void produce(const arguments *args, shared_memory *shared)
{
    slot_writer out = {shared};
    wait_for_previous_kernel();
    if (KEPT_BYTES) {
        mbarrier_expect_tx(shared_address(&shared->has_kept), KEPT_BYTES);
        produce_tile(args, 0, false, true, &out);
    }
    for (int tile = blockIdx.x; tile < args->tiles; tile += gridDim.x)
        produce_tile(args, first_row(args, tile), true, !KEPT_BYTES, &out);
}

/* A consumer's end of the ring. Slots are released in the order in which they were taken. */
struct slot_reader {
    shared_memory *shared;
    ring_position ring, released;
    unsigned kept;

    __device__ __forceinline__ const char *take(void)
    {
        const char *slot = shared->slots[ring.stage];
        mbarrier_wait(shared_address(&shared->full[ring.stage]), ring.parity);
        ring.advance();
        return slot;
    }
    __device__ __forceinline__ uint64 take_matrix(int first_line = 0)
    {
        return matrix_descriptor(shared_address(take()) + first_line * LINE_BYTES, LINE_BYTES, 16);
    }
    __device__ __forceinline__ uint64 take_weights(int lines)
    {
#if KEPT_BYTES
        const unsigned at = shared_address(shared->kept + kept);
        kept += lines * LINE_BYTES;
        return matrix_descriptor(at, LINE_BYTES, 16);
#else
        return take_matrix();
#endif
    }
    __device__ __forceinline__ void release(int count)
    {
        for (int i = 0; i < count; i++, released.advance())
            if (item_id() % 32 == 0)
                mbarrier_arrive(shared_address(&shared->empty[released.stage]), 0);
    }
};

/* A warp's pieces go round its buffers. An operand arrives in one, the result takes its place, and
 * once that has been stored, the buffer is given to a later piece. */
struct piece_queue {
    const arguments *args;
    shared_memory *shared;
    int warp;
    int next_tile, next_piece; /* to be loaded; a tile's pieces of y come before those of z */
    unsigned loaded, finished;

    __device__ __forceinline__ void load_next(void)
    {
        const int of_z = next_piece - STORES_Y * args->chunks, buffer = loaded++ % BUFFERS;
        const unsigned barrier = shared_address(&shared->ready[warp][buffer]);
        const tensor_map *map = of_z < 0 ? Y_OPERAND_MAP : Z_OPERAND_MAP;
        if (next_tile < args->tiles && is_elected()) {
            mbarrier_expect_tx(barrier, map ? PIECE_BYTES : 0);
            if (map)
                tma_load(
                    shared_address(shared->pieces[warp][buffer]), map, barrier,
                    {{64 * (of_z < 0 ? next_piece : of_z), first_row(args, next_tile) + 16 * warp}},
                    false);
        }
        next_piece = of_z == Z_PIECES - 1 ? 0 : next_piece + 1;
        next_tile += next_piece == 0 ? gridDim.x : 0;
    }
    __device__ __forceinline__ char *open(void)
    {
        mbarrier_wait(shared_address(&shared->ready[warp][finished % BUFFERS]),
                      finished / BUFFERS & 1);
        return shared->pieces[warp][finished++ % BUFFERS];
    }
    __device__ __forceinline__ void store(const char *piece, const tensor_map *map, int row,
                                          int column)
    {
        fence_proxy_async();
        __syncwarp();
        if (is_elected()) {
            tma_store(shared_address(piece), map, {{column, row}});
            tma_store_wait<1>();
        }
        load_next();
    }
};

/* A thread's item i lies in row i % 2 * 8 + lane / 4. Four lanes have neighbouring items. */
FUNCTION unsigned offset_of(int first_line, int i, int bytes)
{
    const int line = first_line + i % 2 * 8 + item_id() % 32 / 4;
    return swizzled(line * LINE_BYTES + (i / 2 * 4 + item_id() % 4) * bytes, LINE_BYTES);
}

#define offset_of_pair(i) offset_of(0, i, sizeof(pair_bits))

#if ELEMENT_BYTES == 2
typedef unsigned pair_bits;
#define BITS_OF(lanes) ((lanes).lane[0] | (unsigned)(lanes).lane[1] << 16)
#else
typedef unsigned short pair_bits;
#define BITS_OF(lanes) (*(const pair_bits *)(lanes).lane)
#endif

/* Turns pairs into the words of operand A. Of bytes, such a word has two lanes' pairs. */
template <int columns> FUNCTION void make_operand(unsigned *pairs)
{
    const int lane = item_id() % 4;
    UNROLL
    for (int i = 0; i < WORDS(columns) && ELEMENT_BYTES == 1; i++) {
        const unsigned both =
            __byte_perm(pairs[i / 2 * 4 + i % 2], pairs[i / 2 * 4 + i % 2 + 2], 0x5410);
        pairs[i] = __byte_perm(__shfl_sync(~0U, both, 2 * lane, 4),
                               __shfl_sync(~0U, both, 2 * lane + 1, 4), lane < 2 ? 0x5410 : 0x7632);
    }
}

/* The compiler drops the loads, and then the formulas, of the two epilogues that are not used. */
template <int count>
FUNCTION void load_pairs(const arguments *args, int row, int column, operands *in)
{
    UNROLL
    for (int i = 0; i < count; i++) {
        const index_t own_row = MIN(row + i % 2 * 8 + item_id() % 32 / 4, args->m - 1);
        const place at = moved(args, moved(args, origin(), 0, own_row), LANE_AXIS,
                               column + i / 2 * 8 + item_id() % 4 * 2);
        load_operands(args, at, ORDINARY, &in[i]);
    }
}

FUNCTION results evaluate_pair(const arguments *args, const operands *in, const accumulator *sums)
{
    results out;
    evaluate(args, in, 0, &sums[0], &out);
    evaluate(args, in, 1, &sums[1], &out);
    return out;
}

FUNCTION void compute_x(const arguments *args, int warp, slot_reader *in, unsigned *x)
{
#if HAS_HEAD
    accumulator sums[X_WIDTH / 2] = {};
    pin_all<X_WIDTH / 2>(sums);
    NO_UNROLL
    for (int step = 0; step < args->steps; step++) {
        const uint64 a = in->take_matrix(warp / 4 * 64), b = in->take_weights(X_WIDTH);
        wgmma_fence();
        UNROLL
        for (int k = 0; k < LINE_STEPS; k++)
            wgmma_of_x(sums, a + 2 * k, b + 2 * k);
        wgmma_commit();
        wgmma_wait<1>();
        in->release(step > 0 ? 1 + WEIGHT_SLOTS : 0);
    }
    operands others[X_WIDTH / 4];
    load_pairs<X_WIDTH / 4>(args, 0, 0, others);
    wgmma_wait<0>();
    in->release(1 + WEIGHT_SLOTS);
    pin_all<X_WIDTH / 2>(sums);
    UNROLL
    for (int i = 0; i < X_WIDTH / 4; i++) {
        const results out = evaluate_pair(args, &others[i], &sums[2 * i]);
        x[i] = BITS_OF(out.x_result);
    }
    make_operand<X_WIDTH>(x);
#else
    UNROLL
    for (int block = 0; block < X_BLOCKS; block++) {
        const char *rows = in->take();
        UNROLL
        for (int i = 0; i < WORDS(MIN(X_WIDTH - 64 * block, 64)); i++)
            x[WORDS(64) * block + i] = *(const unsigned *)(rows + offset_of(16 * warp, i, 4));
    }
    __syncwarp();
    in->release(X_BLOCKS);
#endif
    pin_all<WORDS(X_WIDTH)>(x);
}

FUNCTION void compute_y(const arguments *args, int row, int column, const unsigned *x,
                        slot_reader *in, piece_queue *pieces, unsigned *y)
{
    accumulator sums[32];
    const uint64 weights = in->take_weights(X_BLOCKS * 64);
    wgmma_fence();
    UNROLL
    for (int k = 0; k < WORDS(X_WIDTH) / 4; k++)
        wgmma_of_y(sums, x + 4 * k,
                   weights + k / LINE_STEPS * 64 * LINE_BYTES / 16 + k % LINE_STEPS * 2, k > 0);
    wgmma_commit();
    operands others[16];
    load_pairs<16>(args, row, column, others);
    char *piece = STORES_Y ? pieces->open() : 0;
#if LOADS_Y_OPERAND
    UNROLL
    for (int i = 0; i < 16; i++)
        others[i].y_operand = *(const y_operand_lanes *)(piece + offset_of_pair(i));
#endif
    wgmma_wait<0>();
    in->release(WEIGHT_SLOTS);
    pin_all<32>(sums);
    UNROLL
    for (int i = 0; i < 16; i++) {
        const results out = evaluate_pair(args, &others[i], &sums[2 * i]);
        y[i] = BITS_OF(out.y_result);
        if (STORES_Y)
            *(pair_bits *)(piece + offset_of_pair(i)) = y[i];
    }
#if STORES_Y
    pieces->store(piece, args->y_map, row, column);
#endif
    make_operand<Z_WIDTH ? 64 : 0>(y);
    pin_all<WORDS(64)>(y);
}

#if Z_WIDTH
FUNCTION void add_to_z(const unsigned *y, slot_reader *in, accumulator *sums)
{
    const uint64 weights = in->take_weights(Z_WIDTH);
    wgmma_fence();
    UNROLL
    for (int k = 0; k < LINE_STEPS; k++)
        wgmma_of_z(sums, y + 4 * k, weights + 2 * k);
    wgmma_commit();
    wgmma_wait<0>();
    in->release(WEIGHT_SLOTS);
    pin_all<Z_WIDTH / 2>(sums);
}

/* From `column` on. */
template <int column>
FUNCTION void finish_z(const arguments *args, int row, const accumulator *sums, piece_queue *pieces)
{
    constexpr int pairs = MIN(Z_WIDTH - column, 64) / 4;
    operands others[pairs];
    load_pairs<pairs>(args, row, column, others);
    char *piece = pieces->open();
    UNROLL
    for (int i = 0; i < pairs; i++) {
#if LOADS_Z_OPERAND
        others[i].z_operand = *(const z_operand_lanes *)(piece + offset_of_pair(i));
#endif
        const results out = evaluate_pair(args, &others[i], &sums[column / 2 + 2 * i]);
        *(pair_bits *)(piece + offset_of_pair(i)) = BITS_OF(out.z_result);
    }
    pieces->store(piece, args->z_map, row, column);
    if constexpr (column + 64 < Z_WIDTH)
        finish_z<column + 64>(args, row, sums, pieces);
}
#endif

FUNCTION void consume(const arguments *args, shared_memory *shared, int warp)
{
    slot_reader in = {shared};
    piece_queue pieces = {args, shared, warp, (int)blockIdx.x};
    wait_for_previous_kernel();
    for (int i = 0; i < BUFFERS - 1; i++)
        pieces.load_next();
    if (KEPT_BYTES)
        mbarrier_wait(shared_address(&shared->has_kept), 0);
    for (int tile = blockIdx.x; tile < args->tiles; tile += gridDim.x) {
        const int row = first_row(args, tile) + 16 * warp;
        unsigned x[X_WIDTH / 4], y[16];
        in.kept = 0;
        compute_x(args, warp, &in, x);
#if Z_WIDTH
        accumulator z[Z_WIDTH / 2] = {};
        pin_all<Z_WIDTH / 2>(z);
#endif
        NO_UNROLL
        for (int chunk = 0; chunk < args->chunks; chunk++) {
            compute_y(args, row, 64 * chunk, x, &in, &pieces, y);
#if Z_WIDTH
            add_to_z(y, &in, z);
#endif
        }
#if Z_WIDTH
        finish_z<0>(args, row, z, &pieces);
#endif
    }
    tma_store_wait<0>();
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (item_id() < STAGES) {
        mbarrier_init(shared_address(&shared->full[item_id()]), 1);
        mbarrier_init(shared_address(&shared->empty[item_id()]), CONSUMER_WARPS);
    }
    if (item_id() < CONSUMER_WARPS * BUFFERS)
        mbarrier_init(shared_address(&shared->ready[item_id() / BUFFERS][item_id() % BUFFERS]), 1);
    if (item_id() == 0)
        mbarrier_init(shared_address(&shared->has_kept), 1);
    publish_barriers();

    if (warp >= CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (warp == CONSUMER_WARPS && is_elected())
            produce(args, shared);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume(args, shared, warp);
    }
}
