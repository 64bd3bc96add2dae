/* A contraction on Hopper. A group stays on its multiprocessor and works through many tiles.
 *
 * One thread, the producer, has the copy engine fill a ring of stages with pieces of a and b. A
 * team of warpgroups multiplies them and runs the epilogue. With two teams, they take tiles in
 * turn, so that one's epilogue hides behind the other's products. The groups of a cluster work on
 * neighbouring tiles, and each fetches half of the operand that they share. */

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
    /* The tensor cores keep 14 bits of a sum of 8-bit floats, too few for more than a step. */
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
