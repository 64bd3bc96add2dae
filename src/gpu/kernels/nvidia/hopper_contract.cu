/* A contraction on Hopper. A group stays on its multiprocessor and works through many tiles.
 *
 * One thread, the producer, has the copy engine fill a ring of stages with pieces of a and b. A
 * team of warpgroups multiplies them and runs the epilogue. With two teams, they take tiles in
 * turn, so that one's epilogue hides behind the other's products. The groups of a cluster work on
 * neighbouring tiles, and each fetches half of the operand that they share. */

#define TEAM_WARPS (4 * TEAM_GROUPS)
#define CONSUMER_WARPS (TEAMS * TEAM_WARPS)
#define ROW_BLOCKS (TILE_M / 64 / TEAM_GROUPS) /* of 64 rows, to each warpgroup */
#define A_BYTES (A_LINES * LINE_BYTES) /* rows past A_LINES read other bytes, and are dropped */
#define B_BYTES (TILE_N * LINE_BYTES)
#define PANEL_BYTES (64 * 128) /* a transposed operand comes in panels of 64 x 64 */

/* A warp finishes its 16 rows of each block in pieces of PIECE_N columns. */
#define PIECES_ACROSS (TILE_N / PIECE_N)
#define PIECES (ROW_BLOCKS * PIECES_ACROSS)
#define PIECE_LINE_BYTES (PIECE_N * (int)sizeof(output_type))

struct shared_memory {
    char a[STAGES][A_BYTES];
    char b[STAGES][B_BYTES];
#if STAGED_PIECES
    alignas(1024) char pieces[CONSUMER_WARPS][STAGED_PIECES][16 * PIECE_LINE_BYTES];
#endif
    uint64 full[STAGES], empty[STAGES], prefetched[CONSUMER_WARPS];
};

FUNCTION int cluster_rank(void)
{
    return blockIdx.x % CLUSTER_SIZE;
}

/* This group's tile of the cluster's tile `number`. It may lie wholly outside the product. */
FUNCTION tile own_tile(const arguments *args, int number)
{
    tile t = numbered_tile(args, number);
    t.row = t.row * CLUSTER_M + cluster_rank() % CLUSTER_M;
    t.column = t.column * CLUSTER_N + cluster_rank() / CLUSTER_M;
    return t;
}

/* The last two batch axes are the last two of each map. `moves` is 0 where an operand broadcasts.
 */
FUNCTION box_corner corner_in_batch(const tile *t, const index_t moves[2], int x, int y)
{
    return {{x, y, BATCH_RANK > 1 ? (int)(t->batch[MAX(BATCH_RANK - 2, 0)] * moves[0]) : 0,
             BATCH_RANK > 0 ? (int)(t->batch[MAX(BATCH_RANK - 1, 0)] * moves[1]) : 0}};
}

/* The rows of a, or columns of b, that this group fetches of a tile. The copy engine is several
 * times slower on lines outside the tensor, so the last share has a map with a shorter box. What it
 * leaves stale only reaches sums that are dropped. */
struct share {
    const tensor_map *map; /* null if the share is empty */
    int skipped;           /* lines that belong to the other group */
    int tile_bytes;        /* that arrive from both */

    __device__ share(const tensor_map *whole, const tensor_map *edge, int lines_left, int lines,
                     int sharers)
    {
        skipped = sharers > 1 ? cluster_rank() * (lines / sharers) : 0;
        map = lines_left - skipped >= lines / sharers ? whole : lines_left > skipped ? edge : 0;
        tile_bytes = (lines_left > 0 ? MIN(lines_left, lines) : 0) * LINE_BYTES;
    }
};

/* `at` is the depth, the line and the batch. Groups share a transposed operand along the depth. */
FUNCTION void load_matrix(unsigned to, share own, unsigned barrier, box_corner at, int lines,
                          bool is_transposed, int sharers)
{
    if (is_transposed) {
        const int skipped = sharers > 1 ? cluster_rank() * (64 / sharers) : 0;
        UNROLL
        for (int panel = 0; panel < lines / 64; panel++)
            load_box(to + panel * PANEL_BYTES + skipped * LINE_BYTES, own.map, barrier,
                     {{at.x[1] + panel * 64, at.x[0] + skipped, at.x[2], at.x[3]}}, sharers > 1);
    } else if (own.map) {
        at.x[1] += own.skipped;
        load_box(to + own.skipped * LINE_BYTES, own.map, barrier, at, sharers > 1);
    }
}

#if WINDOW_RANK
/* Where the window of an output pixel starts, and how far a tap lies from there. */
struct window_start {
    int x[4];
};
struct tap_shift {
    unsigned short x[3];
};

FUNCTION window_start start_of_pixel(const arguments *args, index_t pixel)
{
    window_start start = {};
    UNROLL
    for (int i = WINDOW_RANK - 1; i >= 0; i--)
        start.x[WINDOW_RANK - 1 - i] =
            take_digit(&pixel, args->outputs[i]) * args->pixel_steps[i] - args->paddings[i];
    start.x[WINDOW_RANK] = pixel;
    return start;
}

/* Also adds to `weights` the tap's place in their map. */
FUNCTION tap_shift shift_of_tap(const arguments *args, index_t tap, int *weights)
{
    tap_shift shift = {};
    UNROLL
    for (int i = WINDOW_RANK - 1; i >= 0; i--) {
        const index_t along = i == 0 ? tap : take_digit(&tap, args->taps[i]);
        shift.x[WINDOW_RANK - 1 - i] = along * args->dilations[i];
        *weights += along * args->tap_moves[i];
    }
    return shift;
}
#endif

#if SUMS_OVER_PIXELS
/* For the gradient of a convolution's weights: the depth counts output pixels, and each panel of b
 * is 64 channels of what one tap sees from them. */
FUNCTION void load_windows(const arguments *args, unsigned to, unsigned barrier, box_corner at)
{
    const int skipped = CLUSTER_M > 1 ? cluster_rank() * (64 / CLUSTER_M) : 0;
    const window_start start = start_of_pixel(args, at.x[0] + skipped);
    UNROLL
    for (int panel = 0; panel < TILE_N / 64; panel++) {
        index_t tap = MIN(at.x[1] + panel * 64, args->lane_extent - 64);
        const int channel = take_digit(&tap, args->channels);
        int unused = 0;
        load_pixels(to + panel * PANEL_BYTES + skipped * LINE_BYTES, args->b, barrier, channel,
                    start.x, shift_of_tap(args, tap, &unused).x, CLUSTER_M > 1);
    }
}
#endif

FUNCTION void produce_tile(const arguments *args, shared_memory *shared, const tile *t,
                           ring_position *ring, int *steps_with_this_b)
{
    box_corner a = corner_in_batch(t, args->a_moves, 0, t->row * TILE_M);
    box_corner b = corner_in_batch(t, args->b_moves, 0, t->column * TILE_N);
#if A_IS_TRANSPOSED
    const share a_share(args->a, 0, A_LINES, A_LINES, CLUSTER_N);
#else
    const share a_share(args->a, args->a_edge, args->m - a.x[1], A_LINES, CLUSTER_N);
#endif
#if B_IS_TRANSPOSED || WHOLE_COLUMNS
    const share b_share(args->b, 0, TILE_N, TILE_N, CLUSTER_M);
#else
    const share b_share(args->b, args->b_edge, args->lane_extent - b.x[1], TILE_N, CLUSTER_M);
#endif
#if SPATIAL_RANK
    const window_start start = start_of_pixel(args, a.x[1] + a_share.skipped);
#endif

    NO_UNROLL
    for (int step = t->first_step; step < t->end_step; step++) {
        const unsigned full = shared_address(&shared->full[ring->stage]);
        const unsigned a_stage = shared_address(shared->a[ring->stage]);
#if SPATIAL_RANK
        index_t tap = step;
        b.x[0] = take_digit(&tap, args->steps_per_tap) * TILE_K;
        b.x[2] = args->first_tap;
        const tap_shift shift = shift_of_tap(args, tap, &b.x[2]);
#else
        a.x[0] = b.x[0] = step * TILE_K;
#endif
        barrier_wait(shared_address(&shared->empty[ring->stage]), ring->parity ^ 1);
        /* If a tile's steps divide the ring, a stage that has been round already holds the right b.
         */
        const bool has_b = KEEPS_B && (*steps_with_this_b)++ >= STAGES;
        barrier_expect(full, a_share.tile_bytes + (has_b ? 0 : b_share.tile_bytes));
#if SPATIAL_RANK
        if (a_share.map)
            load_pixels(a_stage + a_share.skipped * LINE_BYTES, a_share.map, full, b.x[0] + a.x[3],
                        start.x, shift.x, CLUSTER_N > 1);
#else
        load_matrix(a_stage, a_share, full, a, A_LINES, A_IS_TRANSPOSED, CLUSTER_N);
#endif
        const unsigned b_stage = shared_address(shared->b[ring->stage]);
        if (!has_b)
#if SUMS_OVER_PIXELS
            load_windows(args, b_stage, full, b);
#else
            load_matrix(b_stage, b_share, full, b, TILE_N, B_IS_TRANSPOSED, CLUSTER_M);
#endif

        ring->advance();
    }
}

FUNCTION void produce(const arguments *args, shared_memory *shared)
{
    ring_position ring = {};
    int steps_with_this_b = 0;
    wait_for_previous_kernel();
    for (int number = blockIdx.x / CLUSTER_SIZE; number < args->tiles;
         number += gridDim.x / CLUSTER_SIZE) {
        const tile t = own_tile(args, number);
        produce_tile(args, shared, &t, &ring, &steps_with_this_b);
    }
    /* The group must outlive its neighbour's last arrivals. */
    if (CLUSTER_SIZE > 1)
        for (int i = 0; i < STAGES; i++, ring.advance())
            barrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
}

typedef accumulator block_sums[TILE_N / 2];

/* Starts the products of one stage for one block of 64 rows. */
FUNCTION void multiply_block(shared_memory *shared, int stage, int block, block_sums &sums,
                             bool adds)
{
    const uint64 a = matrix_descriptor(shared_address(shared->a[stage]) + block * 64 * LINE_BYTES,
                                       LINE_BYTES, A_IS_TRANSPOSED ? PANEL_BYTES : 16);
    const uint64 b = matrix_descriptor(shared_address(shared->b[stage]), LINE_BYTES,
                                       B_IS_TRANSPOSED ? PANEL_BYTES : 16);
    UNROLL
    for (int k = 0; k < LINE_BYTES / 32; k++)
        multiply_64xN(sums, a + k * (A_IS_TRANSPOSED ? 128 : 2),
                      b + k * (B_IS_TRANSPOSED ? 128 : 2), adds || k > 0);
}

FUNCTION void pin(block_sums &sums)
{
    UNROLL
    for (int i = 0; i < TILE_N / 2; i++)
        pin(sums[i]);
}

FUNCTION void release_stage(shared_memory *shared, int stage)
{
    if (item_id() % 32 < CLUSTER_SIZE)
        barrier_arrive(shared_address(&shared->empty[stage]), item_id() % 32);
}

/* A team waits for its turn, so that it never looks at a stage a whole ring ahead. */
FUNCTION void wait_for_turn(int team)
{
    PTX("bar.sync %0, %1;" ::"r"(1 + team), "n"(CONSUMER_WARPS * 32));
}

FUNCTION void pass_turn(int team)
{
    PTX("bar.arrive %0, %1;" ::"r"(2 - team), "n"(CONSUMER_WARPS * 32));
}

/* Returns when the sums are complete. `on_last_step` runs as soon as all products have started. */
template <typename action>
FUNCTION void multiply_tile(shared_memory *shared, ring_position *ring, int steps, int first_block,
                            block_sums *sums, action on_last_step)
{
#if ADDS_EACH_STEP
    /* The tensor cores keep too few bits of a long sum of 8-bit floats. */
    UNROLL
    for (int i = 0; i < ROW_BLOCKS * TILE_N / 2; i++)
        sums[i / (TILE_N / 2)][i % (TILE_N / 2)] = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step++, ring->advance()) {
        barrier_wait(shared_address(&shared->full[ring->stage]), ring->parity);
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++) {
            block_sums part;
            begin_products();
            multiply_block(shared, ring->stage, first_block + block, part, false);
            end_products();
            wait_for_products<0>();
            pin(part);
            if (block == ROW_BLOCKS - 1)
                release_stage(shared, ring->stage);
            UNROLL
            for (int i = 0; i < TILE_N / 2; i++)
                sums[block][i] += part[i];
        }
    }
    on_last_step();
#else
    int previous = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step++, ring->advance()) {
        barrier_wait(shared_address(&shared->full[ring->stage]), ring->parity);
        begin_products();
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++)
            multiply_block(shared, ring->stage, first_block + block, sums[block], step > 0);
        end_products();
        wait_for_products<1>();
        if (step > 0)
            release_stage(shared, previous);
        previous = ring->stage;
    }
    on_last_step();
    wait_for_products<0>();
    release_stage(shared, previous);
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; block++)
        pin(sums[block]);
#endif
}

FUNCTION unsigned staged_offset(int line, int column)
{
    return swizzled(line * PIECE_LINE_BYTES + column * sizeof(output_type), PIECE_LINE_BYTES);
}

/* One warp's part of a tile. A thread has two columns in every eight, of two rows in every 16. */
struct warp_part {
    const arguments *args;
    shared_memory *shared;
    tile t;
    int warp;
    index_t first_row, first_column;

    struct piece_operands {
        operands of[2][PIECE_N / 8];
    };

    __device__ index_t row(int piece, int half) const
    {
        return first_row + piece / PIECES_ACROSS * 64 + half * 8 + item_id() % 32 / 4;
    }
    __device__ index_t column(int piece, int pair) const
    {
        return first_column + piece % PIECES_ACROSS * PIECE_N + pair * 8 + item_id() % 4 * 2;
    }
    /* Past the edge this is the last place, so that loads need no conditions. */
    __device__ place place_of(int piece, int half, int pair) const
    {
        return moved(args, row_place(args, &t, MIN(row(piece, half), args->m - 1)), LANE_AXIS,
                     WHOLE_COLUMNS ? column(piece, pair)
                                   : MIN(column(piece, pair), (args->lane_extent - 1) & ~1));
    }
    __device__ box_corner corner_of(int piece, const index_t moves[2]) const
    {
        return corner_in_batch(&t, moves, first_column + piece % PIECES_ACROSS * PIECE_N,
                               first_row + piece / PIECES_ACROSS * 64);
    }

    __device__ __forceinline__ void load(int piece, piece_operands *in) const
    {
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++)
            load_operands(args, place_of(piece, i % 2, i / 2), ORDINARY, &in->of[i % 2][i / 2]);
    }

    /* For contiguous rows that no map describes. They leave in runs of COPIED_WIDTH elements. */
    __device__ __forceinline__ void copy_out(int piece, const char *staging) const
    {
        struct alignas(COPIED_WIDTH * sizeof(output_type)) run {
            output_type lane[COPIED_WIDTH];
        };
        const int runs = PIECE_N / COPIED_WIDTH, line_items = MIN(runs, 32);
        const index_t no_moves[2] = {};
        const box_corner corner = corner_of(piece, no_moves);
#pragma unroll 4
        for (int first_line = 0; first_line < 16; first_line += 32 / line_items) {
            const int line = first_line + item_id() % 32 / line_items;
            output_type *to = args->output +
                              row_place(args, &t, corner.x[1] + line).offsets[output_index] +
                              corner.x[0];
            UNROLL
            for (int first = 0; first < runs; first += 32) {
                const int column = (first + item_id() % line_items) * COPIED_WIDTH;
                if (corner.x[0] + column < args->lane_extent && corner.x[1] + line < args->m)
                    *(run *)(to + column) = *(const run *)(staging + staged_offset(line, column));
            }
        }
    }

#if PREFETCHES
    /* The operand arrives during the products, in the very bytes where the output will be staged.
     */
    __device__ __forceinline__ void prefetch(void) const
    {
        const unsigned barrier = shared_address(&shared->prefetched[warp]);
        if (is_elected()) {
            wait_for_stores<0>();
            barrier_expect(barrier, sizeof shared->pieces[0]);
            UNROLL
            for (int piece = 0; piece < PIECES; piece++)
                load_box(shared_address(shared->pieces[warp][piece]), args->prefetched_map, barrier,
                         corner_of(piece, args->prefetched_moves), false);
        }
        __syncwarp();
    }
#endif

    __device__ __forceinline__ void finish(int piece, piece_operands *in,
                                           const block_sums *sums) const
    {
#if STAGED_PIECES
        char *staging = shared->pieces[warp][piece % STAGED_PIECES];
        if (!PREFETCHES) {
            wait_for_stores<STAGED_PIECES - 1>();
            __syncwarp();
        }
        char *staged[PIECE_N / 4];
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++) {
            staged[i] = staging + staged_offset(i % 2 * 8 + item_id() % 32 / 4,
                                                i / 2 * 8 + item_id() % 4 * 2);
#if PREFETCHES
            in->of[i % 2][i / 2].prefetched_operand = *(const prefetched_operand_lanes *)staged[i];
#endif
        }
#endif
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++) {
            const int half = i % 2, pair = i / 2;
            const accumulator *own =
                &sums[piece / PIECES_ACROSS][piece % PIECES_ACROSS * PIECE_N / 2 + i * 2];
            results out;
            evaluate(args, &in->of[half][pair], 0, &own[0], 0, &out);
            evaluate(args, &in->of[half][pair], 1, &own[1], 0, &out);
#if STAGED_PIECES
            *(decltype(out.output) *)staged[i] = out.output;
#else
            if (row(piece, half) < args->m && column(piece, pair) < args->lane_extent)
                store_results(args, place_of(piece, half, pair), true, &out);
#endif
        }
#if STAGED_PIECES && !STORES_BY_MAP
        __syncwarp();
        copy_out(piece, staging);
#elif STAGED_PIECES
        fence_for_copy_engine();
        __syncwarp();
        if (is_elected())
            store_box(shared_address(staging), args->output_map,
                      corner_of(piece, args->output_moves));
#endif
    }
};

FUNCTION void consume(const arguments *args, shared_memory *shared, int warp)
{
    const int team = warp / TEAM_WARPS, first_block = warp % TEAM_WARPS / 4 * ROW_BLOCKS;
    const int clusters = gridDim.x / CLUSTER_SIZE;
    ring_position ring = {};
    unsigned tiles_done = 0;
    ring.skip(team * args->steps);
    wait_for_previous_kernel();
    for (int number = blockIdx.x / CLUSTER_SIZE + team * clusters; number < args->tiles;
         number += TEAMS * clusters, tiles_done++) {
        const tile t = own_tile(args, number);
        const warp_part part = {args,
                                shared,
                                t,
                                warp,
                                t.row * TILE_M + first_block * 64 + warp % 4 * 16,
                                t.column * TILE_N};
        warp_part::piece_operands in[2];
        block_sums sums[ROW_BLOCKS];
#if PREFETCHES
        part.prefetch();
#endif
        part.load(0, &in[0]);
        if (TEAMS > 1 && number >= clusters)
            wait_for_turn(team);
        multiply_tile(shared, &ring, t.end_step - t.first_step, first_block, sums, [&] {
            if (TEAMS > 1 && number + clusters < args->tiles)
                pass_turn(team);
        });
        if (TEAMS > 1)
            ring.skip(args->steps);

        if (PREFETCHES)
            barrier_wait(shared_address(&shared->prefetched[warp]), tiles_done & 1);
        UNROLL
        for (int piece = 0; piece < PIECES; piece++) {
            if (piece + 1 < PIECES)
                part.load(piece + 1, &in[(piece + 1) % 2]);
            part.finish(piece, &in[piece % 2], sums);
        }
    }
    wait_for_stores<0>();
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (warp == 0 && is_elected()) {
        UNROLL
        for (int i = 0; i < STAGES; i++) {
            barrier_init(shared_address(&shared->full[i]), 1);
            barrier_init(shared_address(&shared->empty[i]), TEAM_WARPS * CLUSTER_SIZE);
        }
    }
    if (PREFETCHES && warp < CONSUMER_WARPS && is_elected())
        barrier_init(shared_address(&shared->prefetched[warp]), 1);
    if (warp == CONSUMER_WARPS && is_elected()) {
        prefetch_map(args->a);
        prefetch_map(args->b);
#if !A_IS_TRANSPOSED
        prefetch_map(args->a_edge);
#endif
#if !B_IS_TRANSPOSED && !WHOLE_COLUMNS
        prefetch_map(args->b_edge);
#endif

#if STORES_BY_MAP
        prefetch_map(args->output_map);
#endif
    }
    publish_barriers();

    if (warp >= CONSUMER_WARPS) {
#if CONSUMER_REGISTERS
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
#endif
        if (warp == CONSUMER_WARPS && is_elected())
            produce(args, shared);
    } else {
#if CONSUMER_REGISTERS
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
#endif
        consume(args, shared, warp);
    }
}
