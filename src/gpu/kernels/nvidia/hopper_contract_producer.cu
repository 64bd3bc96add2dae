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
                          bool is_transposed, int sharers)
{
    if (is_transposed) {
        const int skipped = sharers > 1 ? cluster_rank() * (64 / sharers) : 0;
        UNROLL
        for (int panel = 0; panel < lines / 64; panel++)
            tma_load(to + panel * PANEL_BYTES + skipped * LINE_BYTES, own.map, barrier,
                     {{at.x[1] + panel * 64, at.x[0] + skipped, at.x[2], at.x[3]}}, sharers > 1);
    } else if (own.map) {
        at.x[1] += own.skipped;
        tma_load(to + own.skipped * LINE_BYTES, own.map, barrier, at, sharers > 1);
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

FUNCTION void produce_tile(const arguments *args, shared_memory *shared, const tile *t,
                           ring_position *ring, bool has_b)
{
    box_corner a = corner_in_batch(t, args->a_moves, 0, t->row * TILE_M);
    box_corner b = corner_in_batch(t, args->b_moves, 0, t->column * TILE_N);
#if A_IS_TRANSPOSED
    const share a_share(args->a_map, 0, A_LINES, A_LINES, CLUSTER_N);
#else
    const share a_share(args->a_map, args->a_edge, args->m - a.x[1], A_LINES, CLUSTER_N);
#endif
#if B_IS_TRANSPOSED || WHOLE_COLUMNS
    const share b_share(args->b_map, 0, TILE_N, TILE_N, CLUSTER_M);
#else
    const share b_share(args->b_map, args->b_edge, args->lane_extent - b.x[1], TILE_N, CLUSTER_M);
#endif
#if SPATIAL_RANK
    window_start start = start_of_pixel(args, a.x[1] + a_share.skipped);
    if (HAS_GROUP_AXIS)
        start.x[MIN(WINDOW_RANK + 1, 3)] = a.x[3];
#endif

    NO_UNROLL
    for (int step = PARTS * t->first_step; step < PARTS * t->end_step; step++) {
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
        mbarrier_wait(shared_address(&shared->empty[ring->stage]), ring->parity ^ 1);
        mbarrier_expect_tx(full, a_share.tile_bytes + (has_b ? 0 : b_share.tile_bytes));
#if SPATIAL_RANK
        if (a_share.map)
            tma_load_im2col(a_stage + a_share.skipped * LINE_BYTES, a_share.map, full,
                            b.x[0] + (HAS_GROUP_AXIS ? 0 : a.x[3]), start.x, shift.x,
                            CLUSTER_N > 1);
#else
        load_matrix(a_stage, a_share, full, a, A_LINES, A_IS_TRANSPOSED, CLUSTER_N);
#endif
        const unsigned b_stage = shared_address(shared->b[KEPT_STEPS ? step : ring->stage]);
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
    wait_for_previous_kernel();
    for (int number = blockIdx.x / CLUSTER_SIZE; number < args->tiles;
         number += gridDim.x / CLUSTER_SIZE) {
        const tile t = own_tile(args, number);
        produce_tile(args, shared, &t, &ring, KEPT_STEPS && number >= gridDim.x / CLUSTER_SIZE);
    }
    /* The group must not exit before its neighbour's last arrivals on its barriers. */
    if (CLUSTER_SIZE > 1)
        for (int i = 0; i < STAGES; i++, ring.advance())
            mbarrier_wait(shared_address(&shared->empty[ring.stage]), ring.parity ^ 1);
}
