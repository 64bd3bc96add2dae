/* Persistent, warp-specialised attention for Hopper: each group works through many work tiles. One
 * producer thread loads their operands by TMA, and each consumer warpgroup has 64 rows. The two
 * column operands have a pipeline each, because K is released before V. An operand lies in panels
 * 64 elements wide. */

#define CONSUMERS (TILE_M / 64)
#define ROW_OPERANDS (2 - IS_FORWARD)

struct channel {
    uint64 full, empty;

    __device__ unsigned claim(unsigned parity, int bytes)
    {
        mbarrier_wait(shared_address(&empty), parity ^ 1);
        mbarrier_expect_tx(shared_address(&full), bytes);
        return shared_address(&full);
    }
    __device__ void await(unsigned parity)
    {
        mbarrier_wait(shared_address(&full), parity);
    }
    __device__ void release(void)
    {
        if (item_id() % 32 == 0)
            mbarrier_arrive(shared_address(&empty), 0);
    }
};

struct shared_memory {
    char rows[ROW_STAGES][ROW_OPERANDS][TILE_M * PARTS * HEAD * 2];
    char columns[2][STAGES][TILE_N * PARTS * HEAD * 2];
    float2 statistics[STAGES][ROWS_ARE_KEYS ? TILE_N : 1];
    channel of_rows[ROW_STAGES], of_columns[2][STAGES];
};

/* Work tiles come longest first, so assigning them in snake order balances the groups. */
FUNCTION int work_in_round(unsigned round)
{
    return round * gridDim.x + (round % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
}

FUNCTION void load_lines(const char *to, const tensor_map *map, unsigned barrier, int batch,
                         line_index first, int lines)
{
    UNROLL
    for (int panel = 0; panel < PARTS * HEAD / 64; panel++)
        tma_load(shared_address(to) + panel * lines * 128, map, barrier,
                 {{panel * 64, first.position, first.head, batch}}, false);
}

FUNCTION void produce_rows(const arguments *args, shared_memory *shared, const work_tile *work,
                           unsigned round)
{
    const int stage = round % ROW_STAGES;
    const unsigned full =
        shared->of_rows[stage].claim(round / ROW_STAGES % 2, sizeof shared->rows[0]);
    const line_index first = {work->head, work->first_row};
    load_lines(shared->rows[stage][0], args->row_0_map, full, work->batch, first, TILE_M);
#if !IS_FORWARD
    load_lines(shared->rows[stage][1], args->row_1_map, full, work->batch, first, TILE_M);
#endif
}

FUNCTION void produce(const arguments *args, shared_memory *shared)
{
    const int bytes = sizeof shared->columns[0][0];
    ring_position ring = {};
    for (unsigned round = 0; work_in_round(round) < args->work_tiles; round++) {
        const work_tile work = numbered_work_tile(args, work_in_round(round));
        line_index first = work.first_column;
        NO_UNROLL
        for (int step = 0; step < work.steps; step++, ring.advance()) {
            unsigned full = shared->of_columns[0][ring.stage].claim(ring.parity, bytes);
            load_lines(shared->columns[0][ring.stage], args->column_0_map, full, work.batch, first,
                       TILE_N);
            if (step == 0)
                produce_rows(args, shared, &work, round);
            full = shared->of_columns[1][ring.stage].claim(
                ring.parity, bytes + ROWS_ARE_KEYS * sizeof shared->statistics[0]);
            load_lines(shared->columns[1][ring.stage], args->column_1_map, full, work.batch, first,
                       TILE_N);
#if ROWS_ARE_KEYS
            tma_load(shared_address(shared->statistics[ring.stage]), args->statistics_map, full,
                     {{2 * first.position, 0, first.head, (int)work.batch}}, false);
#endif
            first = next_columns(&work, first);
        }
    }
}

/* A warp's view of its warpgroup's work. */
struct consumer {
    const arguments *args;
    shared_memory *shared;
    int warp;
    unsigned round;
    ring_position ring;
    work_tile work;
    row_pair rows;
    line_index first;
    unsigned
        non_finite_rounds; /* a bit for each round, modulo 32, with a result that is not finite */

    __device__ __forceinline__ void begin_work_tile(void)
    {
        work = numbered_work_tile(args, work_in_round(round));
        rows = begin_rows(args, &work, 16 * warp);
        first = work.first_column;
        shared->of_rows[round % ROW_STAGES].await(round / ROW_STAGES % 2);
    }

    /* Runs after the last work tile, so that it costs the main loop nothing. */
    __device__ __forceinline__ void recompute_non_finite(void)
    {
        if (!in_any_lane(non_finite_rounds))
            return;
        NO_UNROLL
        for (round = 0; work_in_round(round) < args->work_tiles; round++)
            if (in_any_lane(non_finite_rounds >> round % 32 & 1)) {
                work = numbered_work_tile(args, work_in_round(round));
                recompute_rows(args, &work, 16 * warp, 16);
            }
    }

    /* Issues rows x columns^T for operand `which`: S for 0, and dP for 1. */
    __device__ __forceinline__ void multiply_qk(int which, float *products) const
    {
        const uint64 a = matrix_descriptor(
            shared_address(shared->rows[round % ROW_STAGES][which]) + warp / 4 * 64 * 128, 128, 16);
        const uint64 b =
            matrix_descriptor(shared_address(shared->columns[which][ring.stage]), 128, 16);
        wgmma_fence();
        UNROLL
        for (int k = 0; k < HEAD_K / 16; k++)
            wgmma(products, advanced(a, k / 4 * TILE_M * 128 + k % 4 * 32),
                  advanced(b, k / 4 * TILE_N * 128 + k % 4 * 32), k > 0);
        wgmma_commit();
    }

    /* Issues sums += p x columns for one stage: P V forward, and the gradients backward. */
    __device__ __forceinline__ void multiply_pv(const unsigned *p, int which, int stage,
                                                float *sums) const
    {
        const uint64 b =
            matrix_descriptor(shared_address(shared->columns[which][stage]), 128, TILE_N * 128);
        wgmma_fence();
        UNROLL
        for (int k = 0; k < TILE_N / 16; k++)
            wgmma(sums, p + 4 * k, advanced(b, k * 16 * 128));
        wgmma_commit();
    }

#if IS_FORWARD
    /* Ping-pong: warpgroups issue wgmmas in turn, so that they overlap the others' softmax. */
    __device__ void wait_for_turn(void) const
    {
        if (CONSUMERS > 1)
            PTX("bar.sync %0, 256;" ::"r"(1 + warp / 4));
    }
    __device__ void pass_turn(void) const
    {
        if (CONSUMERS > 1)
            PTX("bar.arrive %0, 256;" ::"r"(warp / 4 == CONSUMERS - 1 ? 1 : 2 + warp / 4));
    }

    /* Computes one tile's S, and its softmax during the P V of the previous tile. That may belong
     * to the previous work tile, so the tensor cores do not drain between work tiles. */
    template <bool follows>
    __device__ __forceinline__ void take_step(bool is_last, ring_position *before,
                                              const unsigned *p, float (&scores)[SCORES],
                                              float (&sums)[SUMS], float rescale[2])
    {
        shared->of_columns[0][ring.stage].await(ring.parity);
        wait_for_turn();
        multiply_qk(0, scores);
        if (follows) {
            shared->of_columns[1][before->stage].await(before->parity);
            multiply_pv(p, 1, before->stage, sums);
        }
        pass_turn();
        wgmma_wait<follows>();
        pin(scores);
        shared->of_columns[0][ring.stage].release();
        if (is_last)
            shared->of_rows[round % ROW_STAGES].release();
        mask_scores(args, &work, &rows, first, scores);
        online_softmax(args, &rows, scores, rescale);
        pin(scores);
        if (follows) {
            /* This returns at once. Its loop keeps ptxas from lifting the wait over the softmax. */
            shared->of_columns[1][before->stage].await(before->parity);
            wgmma_wait<0>();
            pin(sums);
            shared->of_columns[1][before->stage].release();
        }
        *before = ring;
        ring.advance();
        first = next_columns(&work, first);
    }

    __device__ __forceinline__ void run(void)
    {
        float scores[SCORES], sums[SUMS], rescale[2];
        unsigned p[SCORES / 2];
        flushed_sums flushed;
        ring_position before;
        if (warp / 4 == CONSUMERS - 1)
            pass_turn();
        begin_work_tile();
        take_step<false>(work.steps == 1, &before, p, scores, sums, rescale);
        pack_scores(scores, p);
        for (;;) {
            clear_sums(sums);
            clear_flushed(&flushed);
            pin(sums);
            NO_UNROLL
            for (int left = work.steps - 1; left > 0; left--) {
                take_step<true>(left == 1, &before, p, scores, sums, rescale);
                pack_scores(scores, p);
                rescale_sums(sums, rescale);
                if (is_time_to_flush(left))
                    flush_sums(&flushed, &rows, sums, false);
                pin(sums);
            }
            if (work_in_round(++round) >= args->work_tiles)
                break;
            const work_tile done = work;
            row_pair done_rows = rows;
            begin_work_tile();
            take_step<true>(work.steps == 1, &before, p, scores, sums, rescale);
            pack_scores(scores, p);
            flush_sums(&flushed, &done_rows, sums, true);
            non_finite_rounds |= (unsigned)!finish_rows(args, &done, &done_rows, sums)
                                 << (round - 1) % 32;
            __syncwarp(); /* lets the compiler keep the loop in uniform registers */
        }
        shared->of_columns[1][before.stage].await(before.parity);
        multiply_pv(p, 1, before.stage, sums);
        wgmma_wait<0>();
        pin(sums);
        flush_sums(&flushed, &rows, sums, true);
        non_finite_rounds |= (unsigned)!finish_rows(args, &work, &rows, sums) << (round - 1) % 32;
        recompute_non_finite();
    }
#else
    __device__ __forceinline__ void take_step(bool is_last, float (&sums)[1 + ROWS_ARE_KEYS][SUMS])
    {
        const float2 *of_columns = shared->statistics[ring.stage];
        float scores[SCORES], dp[SCORES];
        unsigned p[SCORES / 2], ds[SCORES / 2];
        shared->of_columns[0][ring.stage].await(ring.parity);
        multiply_qk(0, scores);
        shared->of_columns[1][ring.stage].await(ring.parity);
        multiply_qk(1, dp);
        wgmma_wait<1>();
        pin(scores);
        mask_scores(args, &work, &rows, first, scores);
        recompute_p(args, &rows, of_columns, scores);
        pin(scores);
        shared->of_columns[1][ring.stage].await(ring.parity); /* keeps the wait below */
        wgmma_wait<0>();
        pin(dp);
        if (is_last)
            shared->of_rows[round % ROW_STAGES].release();
        compute_ds(&rows, of_columns, scores, dp);
        pack_scores(dp, ds);
        if (ROWS_ARE_KEYS)
            pack_scores(scores, p);
        multiply_pv(ds, 0, ring.stage, sums[0]);
        if (ROWS_ARE_KEYS)
            multiply_pv(p, 1, ring.stage, sums[ROWS_ARE_KEYS]);
        wgmma_wait<0>();
        shared->of_columns[0][ring.stage].release();
        shared->of_columns[1][ring.stage].release();
        ring.advance();
        first = next_columns(&work, first);
    }

    __device__ __forceinline__ void run(void)
    {
        for (; work_in_round(round) < args->work_tiles; round++) {
            float sums[1 + ROWS_ARE_KEYS][SUMS] = {};
            flushed_sums flushed[1 + ROWS_ARE_KEYS];
            UNROLL
            for (int i = 0; i <= ROWS_ARE_KEYS; i++) {
                clear_flushed(&flushed[i]);
                pin(sums[i]);
            }
            begin_work_tile();
            int left = work.steps;
            NO_UNROLL
            do {
                take_step(left == 1, sums);
                if (is_time_to_flush(left) || (HAS_LONG_SUMS && left == 1)) {
                    UNROLL
                    for (int i = 0; i <= ROWS_ARE_KEYS; i++) {
                        pin(sums[i]);
                        flush_sums(&flushed[i], &rows, sums[i], left == 1);
                        pin(sums[i]);
                    }
                }
            } while (--left);
            pin(sums[0]);
            pin(sums[ROWS_ARE_KEYS]);
            non_finite_rounds |=
                (unsigned)!finish_rows(args, &work, &rows, sums[0], sums[ROWS_ARE_KEYS])
                << round % 32;
            __syncwarp();
        }
        recompute_non_finite();
    }
#endif
};

#if PARTS > 1
FUNCTION void attend_in_parts(consumer c);
#endif

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (item_id() < ROW_STAGES + 2 * STAGES) {
        channel *own =
            item_id() < ROW_STAGES
                ? &shared->of_rows[item_id()]
                : &shared->of_columns[(item_id() - ROW_STAGES) % 2][(item_id() - ROW_STAGES) / 2];
        mbarrier_init(shared_address(&own->full), 1);
        mbarrier_init(shared_address(&own->empty), 4 * CONSUMERS);
    }
    if (warp == 4 * CONSUMERS && is_elected()) {
        prefetch_tensor_map(args->row_0_map);
        prefetch_tensor_map(args->column_0_map);
        prefetch_tensor_map(args->column_1_map);
    }
    publish_barriers();
    wait_for_previous_kernel();

    if (warp >= 4 * CONSUMERS) {
#if CONSUMERS > 1
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
#endif
        if (warp == 4 * CONSUMERS && is_elected())
            produce(args, shared);
    } else {
#if CONSUMERS > 1
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
#endif
#if PARTS > 1
        attend_in_parts({args, shared, warp});
#else
        consumer{args, shared, warp}.run();
#endif
    }
}
