/* Attention on Hopper. A group stays on its multiprocessor and works through many jobs. One thread,
 * the producer, has the copy engine fetch their operands, and each consumer warpgroup has 64 rows.
 * The two operands of the columns have a ring each, because the keys are free before the values.
 * An operand lies in panels of 64 elements across. */

#define CONSUMERS (TILE_M / 64)
#define ROW_OPERANDS (2 - IS_FORWARD)

struct channel {
    uint64 full, empty;

    __device__ unsigned claim(unsigned parity, int bytes)
    {
        barrier_wait(shared_address(&empty), parity ^ 1);
        barrier_expect(shared_address(&full), bytes);
        return shared_address(&full);
    }
    __device__ void await(unsigned parity)
    {
        barrier_wait(shared_address(&full), parity);
    }
    __device__ void release(void)
    {
        if (item_id() % 32 == 0)
            barrier_arrive(shared_address(&empty), 0);
    }
};

struct shared_memory {
    char rows[ROW_STAGES][ROW_OPERANDS][TILE_M * HEAD * 2];
    char columns[2][STAGES][TILE_N * HEAD * 2];
    float2 statistics[STAGES][ROWS_ARE_KEYS ? TILE_N : 1];
    channel of_rows[ROW_STAGES], of_columns[2][STAGES];
};

/* Jobs are dealt back and forth, which evens out their falling weights. */
FUNCTION int job_in_round(unsigned round)
{
    return round * gridDim.x + (round % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
}

FUNCTION void load_lines(const char *to, const tensor_map *map, unsigned barrier, int batch,
                         line_index first, int lines)
{
    UNROLL
    for (int panel = 0; panel < HEAD / 64; panel++)
        load_box(shared_address(to) + panel * lines * 128, map, barrier,
                 {{panel * 64, first.position, first.head, batch}}, false);
}

FUNCTION void produce_rows(const arguments *args, shared_memory *shared, const job *j,
                           unsigned round)
{
    const int stage = round % ROW_STAGES;
    const unsigned full =
        shared->of_rows[stage].claim(round / ROW_STAGES % 2, sizeof shared->rows[0]);
    const line_index first = {j->head, j->first_row};
    load_lines(shared->rows[stage][0], args->row_0_map, full, j->batch, first, TILE_M);
#if !IS_FORWARD
    load_lines(shared->rows[stage][1], args->row_1_map, full, j->batch, first, TILE_M);
#endif
}

FUNCTION void produce(const arguments *args, shared_memory *shared)
{
    const int bytes = sizeof shared->columns[0][0];
    ring_position ring = {};
    for (unsigned round = 0; job_in_round(round) < args->jobs; round++) {
        const job j = numbered_job(args, job_in_round(round));
        line_index first = j.first_column;
        NO_UNROLL
        for (int step = 0; step < j.steps; step++, ring.advance()) {
            unsigned full = shared->of_columns[0][ring.stage].claim(ring.parity, bytes);
            load_lines(shared->columns[0][ring.stage], args->column_0_map, full, j.batch, first,
                       TILE_N);
            if (step == 0)
                produce_rows(args, shared, &j, round);
            full = shared->of_columns[1][ring.stage].claim(
                ring.parity, bytes + ROWS_ARE_KEYS * sizeof shared->statistics[0]);
            load_lines(shared->columns[1][ring.stage], args->column_1_map, full, j.batch, first,
                       TILE_N);
#if ROWS_ARE_KEYS
            load_box(shared_address(shared->statistics[ring.stage]), args->statistics_map, full,
                     {{2 * first.position, 0, first.head, (int)j.batch}}, false);
#endif
            first = next_columns(&j, first);
        }
    }
}

template <int count> FUNCTION void pin(float (&sums)[count])
{
    UNROLL
    for (int i = 0; i < count; i++)
        pin(sums[i]);
}

/* The descriptor `bytes` further on. Its upper half stays a constant. */
FUNCTION uint64 advanced(uint64 descriptor, int bytes)
{
    return descriptor & ~0xffffffffULL | (unsigned)descriptor + bytes / 16;
}

/* A warp's view of its warpgroup's work. */
struct consumer {
    const arguments *args;
    shared_memory *shared;
    int warp;
    unsigned round;
    ring_position ring;
    job j;
    row_pair rows;
    line_index first;
    unsigned spoiled_rounds; /* a bit for each round, modulo 32, with a result that is not finite */

    __device__ __forceinline__ void begin_job(void)
    {
        j = numbered_job(args, job_in_round(round));
        rows = begin_rows(args, &j, 16 * warp);
        first = j.first_column;
        shared->of_rows[round % ROW_STAGES].await(round / ROW_STAGES % 2);
    }

    /* This waits until all jobs are done, so that it costs their loop nothing. */
    __device__ __forceinline__ void recompute_spoiled(void)
    {
        if (!in_any_lane(spoiled_rounds))
            return;
        NO_UNROLL
        for (round = 0; job_in_round(round) < args->jobs; round++)
            if (in_any_lane(spoiled_rounds >> round % 32 & 1)) {
                j = numbered_job(args, job_in_round(round));
                recompute_rows(args, &j, 16 * warp, 16);
            }
    }

    /* Starts the products of the rows and the current columns of operand `which`. */
    __device__ __forceinline__ void multiply_across(int which, float *products) const
    {
        const uint64 a = matrix_descriptor(
            shared_address(shared->rows[round % ROW_STAGES][which]) + warp / 4 * 64 * 128, 128, 16);
        const uint64 b =
            matrix_descriptor(shared_address(shared->columns[which][ring.stage]), 128, 16);
        begin_products();
        UNROLL
        for (int k = 0; k < DEPTH / 16; k++)
            multiply_shared(products, advanced(a, k / 4 * TILE_M * 128 + k % 4 * 32),
                            advanced(b, k / 4 * TILE_N * 128 + k % 4 * 32), k > 0);
        end_products();
    }

    /* Starts to add the columns of a stage, so weighted, to each row's sums. */
    __device__ __forceinline__ void multiply_along(const unsigned *weights, int which, int stage,
                                                   float *sums) const
    {
        const uint64 b =
            matrix_descriptor(shared_address(shared->columns[which][stage]), 128, TILE_N * 128);
        begin_products();
        UNROLL
        for (int k = 0; k < TILE_N / 16; k++)
            multiply_registers(sums, weights + 4 * k, advanced(b, k * 16 * 128));
        end_products();
    }

#if IS_FORWARD
    /* The warpgroups start their products in turn, so that the others' softmax hides them. */
    __device__ void wait_for_turn(void) const
    {
        PTX("bar.sync %0, 256;" ::"r"(1 + warp / 4));
    }
    __device__ void pass_turn(void) const
    {
        PTX("bar.arrive %0, 256;" ::"r"(warp / 4 == CONSUMERS - 1 ? 1 : 2 + warp / 4));
    }

    /* One tile's scores, and their softmax while the tile before adds its values. That one may
     * belong to the job before, so the tensor cores do not drain between jobs. */
    template <bool follows>
    __device__ __forceinline__ void take_step(bool is_last, ring_position *before,
                                              const unsigned *weights, float (&scores)[SCORES],
                                              float (&sums)[SUMS], float decay[2])
    {
        shared->of_columns[0][ring.stage].await(ring.parity);
        wait_for_turn();
        multiply_across(0, scores);
        if (follows) {
            shared->of_columns[1][before->stage].await(before->parity);
            multiply_along(weights, 1, before->stage, sums);
        }
        pass_turn();
        wait_for_products<follows>();
        pin(scores);
        shared->of_columns[0][ring.stage].release();
        if (is_last)
            shared->of_rows[round % ROW_STAGES].release();
        mask_scores(args, &j, &rows, first, scores);
        weigh_scores(args, &rows, scores, decay);
        pin(scores);
        if (follows) {
            /* This returns at once. Its loop keeps ptxas from lifting the wait over the softmax. */
            shared->of_columns[1][before->stage].await(before->parity);
            wait_for_products<0>();
            pin(sums);
            shared->of_columns[1][before->stage].release();
        }
        *before = ring;
        ring.advance();
        first = next_columns(&j, first);
    }

    __device__ __forceinline__ void run(void)
    {
        float scores[SCORES], sums[SUMS], decay[2];
        unsigned weights[SCORES / 2];
        flushed_sums flushed;
        ring_position before;
        if (warp / 4 == CONSUMERS - 1)
            pass_turn();
        begin_job();
        take_step<false>(j.steps == 1, &before, weights, scores, sums, decay);
        pack_scores(scores, weights);
        for (;;) {
            clear_sums(sums);
            clear_flushed(&flushed);
            pin(sums);
            NO_UNROLL
            for (int left = j.steps - 1; left > 0; left--) {
                take_step<true>(left == 1, &before, weights, scores, sums, decay);
                pack_scores(scores, weights);
                shrink_sums(sums, decay);
                if (is_time_to_flush(left))
                    flush_sums(&flushed, &rows, sums, false);
                pin(sums);
            }
            if (job_in_round(++round) >= args->jobs)
                break;
            const job done = j;
            row_pair done_rows = rows;
            begin_job();
            take_step<true>(j.steps == 1, &before, weights, scores, sums, decay);
            pack_scores(scores, weights);
            flush_sums(&flushed, &done_rows, sums, true);
            spoiled_rounds |= (unsigned)!finish_rows(args, &done, &done_rows, sums)
                              << (round - 1) % 32;
            __syncwarp(); /* lets the compiler keep the loop in uniform registers */
        }
        shared->of_columns[1][before.stage].await(before.parity);
        multiply_along(weights, 1, before.stage, sums);
        wait_for_products<0>();
        pin(sums);
        flush_sums(&flushed, &rows, sums, true);
        spoiled_rounds |= (unsigned)!finish_rows(args, &j, &rows, sums) << (round - 1) % 32;
        recompute_spoiled();
    }
#else
    __device__ __forceinline__ void take_step(bool is_last, float (&sums)[1 + ROWS_ARE_KEYS][SUMS])
    {
        const float2 *of_columns = shared->statistics[ring.stage];
        float scores[SCORES], changes[SCORES];
        unsigned weights[SCORES / 2], slopes[SCORES / 2];
        shared->of_columns[0][ring.stage].await(ring.parity);
        multiply_across(0, scores);
        shared->of_columns[1][ring.stage].await(ring.parity);
        multiply_across(1, changes);
        wait_for_products<1>();
        pin(scores);
        mask_scores(args, &j, &rows, first, scores);
        recall_weights(args, &rows, of_columns, scores);
        pin(scores);
        shared->of_columns[1][ring.stage].await(ring.parity); /* keeps the wait below */
        wait_for_products<0>();
        pin(changes);
        if (is_last)
            shared->of_rows[round % ROW_STAGES].release();
        find_slopes(&rows, of_columns, scores, changes);
        pack_scores(changes, slopes);
        if (ROWS_ARE_KEYS)
            pack_scores(scores, weights);
        multiply_along(slopes, 0, ring.stage, sums[0]);
        if (ROWS_ARE_KEYS)
            multiply_along(weights, 1, ring.stage, sums[ROWS_ARE_KEYS]);
        wait_for_products<0>();
        shared->of_columns[0][ring.stage].release();
        shared->of_columns[1][ring.stage].release();
        ring.advance();
        first = next_columns(&j, first);
    }

    __device__ __forceinline__ void run(void)
    {
        for (; job_in_round(round) < args->jobs; round++) {
            float sums[1 + ROWS_ARE_KEYS][SUMS] = {};
            flushed_sums flushed[1 + ROWS_ARE_KEYS];
            UNROLL
            for (int i = 0; i <= ROWS_ARE_KEYS; i++) {
                clear_flushed(&flushed[i]);
                pin(sums[i]);
            }
            begin_job();
            int left = j.steps;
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
            spoiled_rounds |= (unsigned)!finish_rows(args, &j, &rows, sums[0], sums[ROWS_ARE_KEYS])
                              << round % 32;
            __syncwarp();
        }
        recompute_spoiled();
    }
#endif
};

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    const int warp = __shfl_sync(~0U, item_id() / 32, 0);
    if (item_id() < ROW_STAGES + 2 * STAGES) {
        channel *own =
            item_id() < ROW_STAGES
                ? &shared->of_rows[item_id()]
                : &shared->of_columns[(item_id() - ROW_STAGES) % 2][(item_id() - ROW_STAGES) / 2];
        barrier_init(shared_address(&own->full), 1);
        barrier_init(shared_address(&own->empty), 4 * CONSUMERS);
    }
    if (warp == 4 * CONSUMERS && is_elected()) {
        prefetch_map(args->row_0_map);
        prefetch_map(args->column_0_map);
        prefetch_map(args->column_1_map);
    }
    publish_barriers();
    wait_for_previous_kernel();

    if (warp >= 4 * CONSUMERS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (warp == 4 * CONSUMERS && is_elected())
            produce(args, shared);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        consumer{args, shared, warp}.run();
    }
}
