/* The producer: one thread that issues the TMA loads. */

/* The rows of a, or columns of b, that this group loads of a tile. TMA is several times slower on
 * lines outside the tensor, so the last share uses a map with a shorter box. The stale shared
 * memory after it only affects accumulators that are never stored. */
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

/* `at` is K, the line and the batch. A cluster splits a transposed operand along K. */
FUNCTION void load_matrix(unsigned to, share own, unsigned barrier, box_corner at, int lines,
                          bool is_transposed, int sharers, bool streams)
{
    if (is_transposed) {
        const int skipped = sharers > 1 ? cluster_rank() * (64 / sharers) : 0;
        UNROLL
        for (int panel = 0; panel < lines / 64; panel++)
            tma_load(to + panel * PANEL_BYTES + skipped * LINE_BYTES, own.map, barrier,
                     {{at.x[1] + panel * 64, at.x[0] + skipped, at.x[2], at.x[3]}}, sharers > 1);
    } else if (own.map) {
        at.x[1] += own.skipped;
        tma_load(to + own.skipped * LINE_BYTES, own.map, barrier, at, sharers > 1, streams);
    }
}

#if SUMS_OVER_PIXELS
/* For the gradient of a convolution's weights: K counts output pixels, and each panel of b is 64
 * channels of the source under one tap. */
FUNCTION void load_windows(const arguments *args, unsigned to, unsigned barrier, box_corner at)
{
    const int skipped = CLUSTER_M > 1 ? cluster_rank() * (64 / CLUSTER_M) : 0;
    const window_start start = start_of_pixel(args, at.x[0] + skipped);
    UNROLL
    for (int panel = 0; panel < TILE_N / 64; panel++) {
        index_t tap = MIN(at.x[1] + panel * 64, args->lane_extent - 64);
        const int channel = take_digit(&tap, args->channels);
        int unused = 0;
        tma_load_im2col(to + panel * PANEL_BYTES + skipped * LINE_BYTES, args->b_map, barrier,
                        channel, start.x, shift_of_tap(args, tap, &unused).x, CLUSTER_M > 1);
    }
}
#endif

/* The loads of one tile. */
struct tile_loader {
    const arguments *args;
    shared_memory *shared;
    box_corner a, b;
    share a_share, b_share;
#if SPATIAL_RANK
    window_start start;
    tap_shift shift;
#endif

    __device__ __forceinline__ tile_loader(const arguments *args, shared_memory *shared,
                                           const tile *t)
        : args(args), shared(shared),
          a(corner_in_batch(t, args->a_moves, 0, first_row_of(args, t))),
          b(corner_in_batch(t, args->b_moves, 0, first_column_of(args, t->column, 0))),
#if A_IS_TRANSPOSED || HOLDS_HEADS
          a_share(args->a_map, 0, A_LINES, A_LINES, CLUSTER_N),
#else
          a_share(args->a_map, args->a_edge, args->m - a.x[1], A_LINES, CLUSTER_N),
#endif
#if B_IS_TRANSPOSED || WHOLE_COLUMNS
          b_share(args->b_map, 0, TILE_N, TILE_N, CLUSTER_M)
#else
          b_share(args->b_map, args->b_edge, args->lane_extent - b.x[1], TILE_N, CLUSTER_M)
#endif
    {
#if SPATIAL_RANK
        start = start_of_pixel(args, a.x[1] + a_share.skipped);
        if (HAS_GROUP_AXIS)
            start.x[MIN(WINDOW_RANK + 1, 3)] = a.x[3];
#endif
    }

    __device__ __forceinline__ void go_to(int step)
    {
#if SPATIAL_RANK
        index_t tap = step;
        b.x[0] = take_digit(&tap, args->steps_per_tap) * TILE_K;
        b.x[2] = args->first_tap;
        shift = shift_of_tap(args, tap, &b.x[2]);
#else
        a.x[0] = b.x[0] = step * TILE_K;
#endif
    }

    /* Has the stage wait for both operands, unless b is there already. */
    __device__ __forceinline__ void begin_stage(int stage, bool has_b) const
    {
        mbarrier_expect_tx(shared_address(&shared->full[stage]),
                           DEPTH * (a_share.tile_bytes + (has_b ? 0 : b_share.tile_bytes)));
    }

    /* Into K-block `at` of the stage. */
    __device__ __forceinline__ void load_b(int step, int stage, int at) const
    {
        const unsigned full = shared_address(&shared->full[stage]);
        const unsigned to = shared_address(shared->b[KEPT_STEPS ? step : stage * DEPTH + at]);
#if SUMS_OVER_PIXELS
        load_windows(args, to, full, b);
#elif IS_GATED
        for (int half = CLUSTER_M > 1 ? cluster_rank() : 0; half < 2; half += CLUSTER_M)
            tma_load(to + half * STORED_N * LINE_BYTES, half ? args->second_b_map : args->b_map,
                     full, b, CLUSTER_M > 1, B_STREAMS);
#elif HOLDS_HEADS
        for (int piece = 0; piece < PIECES_ACROSS; piece++) {
            const int skipped = b_share.skipped / PIECES_ACROSS;
            const int line = b.x[1] - args->head_starts[0] + args->head_starts[piece];
            tma_load(to + (piece * PIECE_N + skipped) * LINE_BYTES, args->b_map, full,
                     {{b.x[0], line + skipped}}, CLUSTER_M > 1, B_STREAMS);
        }
#else
        load_matrix(to, b_share, full, b, TILE_N, B_IS_TRANSPOSED, CLUSTER_M, B_STREAMS);
#endif
    }

    __device__ __forceinline__ void prefetch_b(void) const
    {
        if (b_share.map)
            tma_prefetch(b_share.map,
                         {{b.x[0], b.x[1] + (IS_GATED ? 0 : b_share.skipped), b.x[2], b.x[3]}});
#if IS_GATED
        tma_prefetch(args->second_b_map, b);
#endif
    }

    __device__ __forceinline__ void load_a(int stage, int at) const
    {
        const unsigned full = shared_address(&shared->full[stage]);
        const unsigned to = shared_address(shared->a[stage * DEPTH + at]);
#if SPATIAL_RANK
        if (a_share.map)
            tma_load_im2col(to + a_share.skipped * LINE_BYTES, a_share.map, full,
                            b.x[0] + (HAS_GROUP_AXIS ? 0 : a.x[3]), start.x, shift.x,
                            CLUSTER_N > 1);
#else
        load_matrix(to, a_share, full, a, A_LINES, A_IS_TRANSPOSED, CLUSTER_N, A_STREAMS);
#endif
    }
};

/* At full speed, early loads would fill the memory's queues and hold up the kernels before. So the
 * one that has `blocks` in front of it waits for its time, unless those kernels have ended. */
FUNCTION void pace(shared_memory *shared, unsigned start, int blocks)
{
    enum { BYTES_PER_CYCLE = 16 };
    while ((unsigned)clock() - start < blocks * B_BYTES / BYTES_PER_CYCLE &&
           !mbarrier_test(shared_address(&shared->begun)))
        continue;
}

/* Into the L2 cache, for the next product. */
FUNCTION void prefetch_next_weights(const arguments *args)
{
#if PREFETCHES_NEXT
    enum { PIECE_BYTES = 8192 };
    for (int i = blockIdx.x * PIECE_BYTES; i < args->next_size; i += gridDim.x * PIECE_BYTES)
        PTX("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(args->next_weights + i),
            "r"((int)MIN(PIECE_BYTES, args->next_size - i)));
#endif
}

/* Constant weights fill the ring while the kernel before this one still runs, and if time is left,
 * more come into the L2 cache. A thread of its own does this, so that the loads of operand a never
 * wait. */
FUNCTION void load_early(const arguments *args, shared_memory *shared)
{
    enum { CACHED_BLOCKS = STREAMS_CONSTANTS ? (128 << 10) / B_BYTES : 0 };
    const tile t = own_tile(args, blockIdx.x / CLUSTER_SIZE);
    tile_loader loader(args, shared, &t);
    const int steps = t.end_step - t.first_step;
    const unsigned start = clock();
    NO_UNROLL
    for (int i = 0; i < MIN(STAGES * DEPTH + CACHED_BLOCKS, steps); i++) {
        pace(shared, start, i);
        loader.go_to(t.first_step + i);
        if (!CACHED_BLOCKS || i < STAGES * DEPTH) {
            if (i % DEPTH == 0)
                loader.begin_stage(i / DEPTH, false);
            loader.load_b(t.first_step + i, i / DEPTH, i % DEPTH);
        } else if (!mbarrier_test(shared_address(&shared->begun))) {
            loader.prefetch_b();
        }
    }
    prefetch_next_weights(args);
}

FUNCTION void produce(const arguments *args, shared_memory *shared)
{
    ring_position ring = {};
    int number = blockIdx.x / CLUSTER_SIZE;
    do {
        const tile t = own_tile(args, number);
        tile_loader loader(args, shared, &t);
        const bool is_first = number < gridDim.x / CLUSTER_SIZE;
        if (is_first)
            wait_for_previous_kernel();
        NO_UNROLL
        for (int step = PARTS * t.first_step; step < PARTS * t.end_step;
             step += DEPTH, ring.advance()) {
            const bool has_begun =
                B_IS_CONSTANT && is_first && step - PARTS * t.first_step < STAGES * DEPTH;
            const bool has_b = has_begun || (KEPT_STEPS && !is_first);
            if (!has_begun) {
                mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
                loader.begin_stage(ring.stage, has_b);
            }
            UNROLL
            for (int at = 0; at < DEPTH; at++) {
                loader.go_to(step + at);
                if (!has_b)
                    loader.load_b(step + at, ring.stage, at);
                loader.load_a(ring.stage, at);
            }
        }
        number += gridDim.x / CLUSTER_SIZE;
    } while (number < args->tiles);
    /* The group must not exit before its neighbour's last arrivals on its barriers. */
    if (CLUSTER_SIZE > 1)
        for (int i = 0; i < STAGES; i++, ring.advance())
            mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
}
