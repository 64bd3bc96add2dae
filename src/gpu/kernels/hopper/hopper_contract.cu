/* A persistent, warp-specialised GEMM for Hopper: each group works through many tiles.
 *
 * One producer thread fills a ring of stages with K-blocks of a and b, by TMA. A consumer, of one
 * or more warpgroups, multiplies them with wgmma and runs the epilogue. Two consumers ping-pong:
 * they take alternate tiles, so that one's epilogue overlaps the other's main loop. The two groups
 * of a cluster work on neighbouring tiles, and each multicasts half of the operand that they
 * share. A stage holds DEPTH K-blocks. A second producer thread loads the first constant weights.
 */

/* Issues the wgmmas of one stage for one block of 64 rows. */
FUNCTION void multiply_block(shared_memory *shared, int a_stage, int b_stage, int block,
                             block_sums &sums, bool adds)
{
    const uint64 a = matrix_descriptor(shared_address(shared->a[a_stage]) + block * 64 * LINE_BYTES,
                                       LINE_BYTES, A_IS_TRANSPOSED ? PANEL_BYTES : 16);
    const uint64 b = matrix_descriptor(shared_address(shared->b[b_stage]), LINE_BYTES,
                                       B_IS_TRANSPOSED ? PANEL_BYTES : 16);
    UNROLL
    for (int i = 0; i < DEPTH * LINE_BYTES / 32; i++) {
        const int k_block = i / (LINE_BYTES / 32), k = i % (LINE_BYTES / 32);
        wgmma(sums, advanced(a, k_block * A_BYTES + k * (A_IS_TRANSPOSED ? 2048 : 32)),
              advanced(b, k_block * B_BYTES + k * (B_IS_TRANSPOSED ? 2048 : 32)), adds || i > 0);
    }
}

FUNCTION void release_stage(shared_memory *shared, int stage)
{
    if (item_id() % 32 < CLUSTER_SIZE)
        mbarrier_arrive(shared_address(&shared->empty[stage]), item_id() % 32);
}

/* Orders the main loops of two consumers. Without it one could run a whole ring ahead, and mistake
 * an earlier phase of a barrier for its own. */
FUNCTION void wait_for_turn(int consumer)
{
    PTX("bar.sync %0, %1;" ::"r"(1 + consumer), "n"(CONSUMER_WARPS * 32));
}

/* With HOLDS_HEADS this also waits for the other consumer, which has the staging buffer until it
 * comes for its next turn. */
FUNCTION void pass_turn(int consumer)
{
    if (HOLDS_HEADS)
        wait_for_turn(1 - consumer);
    else
        PTX("bar.arrive %0, %1;" ::"r"(2 - consumer), "n"(CONSUMER_WARPS * 32));
}

/* The main loop. `on_last_step` runs as soon as the last wgmma has been issued. */
template <typename action>
FUNCTION void multiply_tile(shared_memory *shared, ring_position *ring, int steps, int first_block,
                            block_sums *sums, action on_last_step)
{
#if PROMOTES_EACH_STEP
    /* For the parts of f32, and for f8, which wgmma accumulates with only 14 bits. */
    UNROLL
    for (int i = 0; i < ROW_BLOCKS * TILE_N / 2; i++)
        sums[i / (TILE_N / 2)][i % (TILE_N / 2)] = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step++) {
        int stages[PARTS];
        UNROLL
        for (int part = 0; part < PARTS; part++, ring->advance()) {
            mbarrier_wait(shared_address(&shared->full[ring->stage]), ring->parity);
            stages[part] = ring->stage;
        }
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++) {
            block_sums partial;
            wgmma_fence();
            UNROLL
            for (int i = 0; i < PART_PRODUCTS; i++)
                multiply_block(shared, stages[part_of_a(i)],
                               KEPT_STEPS ? step : stages[part_of_b(i)], first_block + block,
                               partial, i > 0);
            wgmma_commit();
            wgmma_wait<0>();
            pin(partial);
            UNROLL
            for (int part = 0; part < PARTS && block == ROW_BLOCKS - 1; part++)
                release_stage(shared, stages[part]);
            UNROLL
            for (int i = 0; i < TILE_N / 2; i++)
                sums[block][i] += partial[i];
        }
    }
    on_last_step();
#else
    int previous = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step += DEPTH, ring->advance()) {
        mbarrier_wait(shared_address(&shared->full[ring->stage]), ring->parity);
        wgmma_fence();
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++)
            multiply_block(shared, ring->stage * DEPTH, KEPT_STEPS ? step : ring->stage * DEPTH,
                           first_block + block, sums[block], step > 0);
        wgmma_commit();
        wgmma_wait<1>();
        if (step > 0)
            release_stage(shared, previous);
        previous = ring->stage;
    }
    on_last_step();
    wgmma_wait<0>();
    release_stage(shared, previous);
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; block++)
        pin(sums[block]);
#endif
}

template <typename action>
FUNCTION void consume(const arguments *args, shared_memory *shared, int warp, action after_tile)
{
    const int consumer = warp / WARPS_PER_CONSUMER,
              first_block = warp % WARPS_PER_CONSUMER / 4 * ROW_BLOCKS;
    const int clusters = gridDim.x / CLUSTER_SIZE;
    ring_position ring = {};
    unsigned tiles_done = 0;
    ring.skip(consumer * PARTS * args->steps / DEPTH);
    wait_for_previous_kernel();
    if (B_IS_CONSTANT && item_id() == 0)
        mbarrier_arrive(shared_address(&shared->begun), cluster_rank());
    int number = blockIdx.x / CLUSTER_SIZE + consumer * clusters;
    for (; number < args->tiles; number += CONSUMERS * clusters, tiles_done++) {
        const tile t = own_tile(args, number);
        const warp_tile own = {args, shared, t, warp,
                               first_row_of(args, &t) + first_block * 64 + warp % 4 * 16};
        warp_tile::piece_operands in[2];
        block_sums sums[ROW_BLOCKS];
        /* Without this, ptxas keeps the sums alive through `after_tile`, which then spills. */
        UNROLL
        for (int i = 0; i < ROW_BLOCKS * TILE_N / 2 && HOLDS_TILES; i++)
            pin(sums[i / (TILE_N / 2)][i % (TILE_N / 2)] = 0);
#if PREFETCHES
        own.prefetch();
#endif
        own.load(0, &in[0]);
        if (CONSUMERS > 1 && number >= clusters)
            wait_for_turn(consumer);
        multiply_tile(shared, &ring, t.end_step - t.first_step, first_block, sums, [&] {
            if (CONSUMERS > 1 && (HOLDS_HEADS || number + clusters < args->tiles))
                pass_turn(consumer);
        });
        if (CONSUMERS > 1)
            ring.skip(PARTS * args->steps / DEPTH);
#if PARTS > 1
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++)
            unscale_or_redo(&own, block, sums[block]);
#endif

        if (PREFETCHES)
            mbarrier_wait(shared_address(&shared->prefetched[warp]), tiles_done & 1);
        UNROLL
        for (int piece = 0; piece < PIECES; piece++) {
            if (piece + 1 < PIECES)
                own.load(piece + 1, &in[(piece + 1) % 2]);
            own.finish(piece, &in[piece % 2], sums);
        }
        after_tile(own);
    }
    if (HOLDS_HEADS && CONSUMERS > 1 && number - clusters < args->tiles)
        wait_for_turn(consumer);
    tma_store_wait<0>();
}

template <typename action>
FUNCTION void multiply_all(const arguments *args, shared_memory *shared, action after_tile)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (warp == 0 && is_elected()) {
        if (B_IS_CONSTANT)
            mbarrier_init(shared_address(&shared->begun), 1);
        UNROLL
        for (int i = 0; i < STAGES; i++) {
            mbarrier_init(shared_address(&shared->full[i]), 1);
            mbarrier_init(shared_address(&shared->empty[i]), WARPS_PER_CONSUMER * CLUSTER_SIZE);
        }
    }
    if (PREFETCHES && warp < CONSUMER_WARPS && is_elected())
        mbarrier_init(shared_address(&shared->prefetched[warp]), 1);
    if (warp == CONSUMER_WARPS && is_elected()) {
        prefetch_tensor_map(args->a_map);
        prefetch_tensor_map(args->b_map);
#if !A_IS_TRANSPOSED
        prefetch_tensor_map(args->a_edge);
#endif
#if !B_IS_TRANSPOSED && !WHOLE_COLUMNS
        prefetch_tensor_map(args->b_edge);
#endif

#if STORES_BY_MAP
        prefetch_tensor_map(args->output_map);
#endif
    }
    publish_barriers();

    if (warp >= CONSUMER_WARPS) {
#if CONSUMER_REGISTERS
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
#endif
        if (warp == CONSUMER_WARPS && is_elected())
            produce(args, shared);
        else if (B_IS_CONSTANT && warp == CONSUMER_WARPS + 1 && is_elected())
            load_early(args, shared);
    } else {
#if CONSUMER_REGISTERS
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
#endif
        consume(args, shared, warp, after_tile);
    }
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    multiply_all(args, shared, [](const warp_tile &) {});
}
