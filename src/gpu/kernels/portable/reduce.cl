/* Some threads of a work-group reduce each row, once for each phase, and then store.
 *
 * A thread's vector lanes run along the row, or else ACROSS rows, each lane being a row of its own.
 * Neighbouring threads share a row, unless the rows are INTERLEAVED as they are in memory. So that
 * global memory is read once, the row stays in registers (HELD_PACKS) or in shared memory
 * (CACHED_PACKS) if it fits. A sub-group of SHARERS that moves each pack as a block counts as one
 * thread.
 *
 * The phases after the COMMON_PHASES are the fallback, for rows that fail the range check. */

#define ROWS_PER_GROUP (GROUP_SIZE / SHARERS / THREADS_PER_ROW)
#define THREAD_DISTANCE ((INTERLEAVED ? ROWS_PER_GROUP : 1) * SHARERS)
#define ROW_LANES (ACROSS ? WIDTH : 1)

#define SHUFFLES (PTX_ARCHITECTURE && !HAS_F64 && !INTEGER_INPUTS)

/* This many threads meet in the first round of a reduction: by shuffles, or else in local memory.
 */
#if SHUFFLES
#define NEAR_THREADS MIN(THREADS_PER_ROW, MAX(32 / THREAD_DISTANCE, 1))
#else
#define NEAR_THREADS MIN(THREADS_PER_ROW, 16)
#endif

typedef struct {
#if CACHED_PACKS
    cached_lanes cache[CACHED_PACKS][GROUP_SIZE];
#endif
    accumulator values[ROW_LANES][GROUP_SIZE];
} shared_memory;

#if SHARERS > 1
#define thread_in_group() sub_group_id()
#else
#define thread_in_group() item_id()
#endif

FUNCTION int thread_in_row(void)
{
    return thread_in_group() / (INTERLEAVED ? ROWS_PER_GROUP : 1) % THREADS_PER_ROW;
}

/* Reduces the values of `count` threads, from thread `first` on, that lie `apart` from one another.
 */
FUNCTION void reduce_in_memory(LOCAL shared_memory *shared, int r, int first, int count, int apart,
                               accumulator *values)
{
    const int start = item_id() + (first - thread_in_row()) * THREAD_DISTANCE;
    group_barrier();
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++)
        shared->values[lane][item_id()] = values[lane];
    group_barrier();
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++) {
        values[lane] = shared->values[lane][start];
        for (int i = 1; i < count; i++)
            values[lane] =
                combine(r, values[lane], shared->values[lane][start + i * apart * THREAD_DISTANCE]);
    }
}

FUNCTION void reduce_near_threads(LOCAL shared_memory *shared, int r, accumulator *values)
{
#if SHUFFLES
    UNROLL
    for (int apart = 1; apart < NEAR_THREADS; apart *= 2) {
        UNROLL
        for (int lane = 0; lane < ROW_LANES; lane++) {
            real other;
            asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                         : "=f"(other)
                         : "f"(values[lane]), "r"(apart * THREAD_DISTANCE));
            values[lane] = combine(r, values[lane], other);
        }
    }
#elif NEAR_THREADS > 1
    reduce_in_memory(shared, r, thread_in_row() / NEAR_THREADS * NEAR_THREADS, NEAR_THREADS, 1,
                     values);
#endif
}

/* Every thread gets the same bits. */
FUNCTION void reduce_across_threads(LOCAL shared_memory *shared, int r, accumulator *values)
{
    const int clusters = THREADS_PER_ROW / NEAR_THREADS, share = clusters / NEAR_THREADS;
#if SHARERS > 1 && !ACROSS
    UNROLL
    for (int apart = 1; apart < SHARERS; apart *= 2)
        values[0] = combine(r, values[0], intel_sub_group_shuffle_xor(values[0], apart));
#endif
    reduce_near_threads(shared, r, values);
    if (SHUFFLES && share > 0 && NEAR_THREADS > 1) {
        /* Near threads divide the many results among them. Each reads its own copy, in a bank of
         * its own.
         */
        reduce_in_memory(shared, r, thread_in_row() % NEAR_THREADS * (NEAR_THREADS * share + 1),
                         share, NEAR_THREADS, values);
        reduce_near_threads(shared, r, values);
    } else if (clusters > 1) {
        reduce_in_memory(shared, r, 0, clusters, NEAR_THREADS, values);
    }
}

typedef struct {
    accumulator of[ROW_LANES][ROW_VALUES];
} totals;

FUNCTION void start_reductions(accumulator partial[REDUCTIONS][ROW_LANES])
{
    UNROLL
    for (int r = 0; r < REDUCTIONS; r++) {
        UNROLL
        for (int lane = 0; lane < ROW_LANES; lane++)
            partial[r][lane] = identity(r);
    }
}

FUNCTION void reduce_pack(const arguments *args, const operands *in, int lanes, int phase,
                          const totals *known, accumulator partial[REDUCTIONS][ROW_LANES])
{
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        accumulator terms[REDUCTIONS];
        find_terms(args, in, lane, known->of[lane % ROW_LANES], terms);
        UNROLL
        for (int r = 0; r < REDUCTIONS; r++)
            if (phase_of(r) == phase && (ACROSS || place_in_pack(lane) < lanes))
                partial[r][lane % ROW_LANES] = combine(r, partial[r][lane % ROW_LANES], terms[r]);
    }
}

/* Moves as much of each partial sum as it can to the carried one. What rounding leaves over stays
 * behind, so the error does not grow with the number of terms. */
FUNCTION void carry_sums(int phase, accumulator partial[REDUCTIONS][ROW_LANES],
                         accumulator carried[REDUCTIONS][ROW_LANES])
{
    UNROLL
    for (int r = 0; r < REDUCTIONS; r++) {
        UNROLL
        for (int lane = 0; lane < ROW_LANES; lane++)
            if (phase_of(r) == phase && identity(r) == 0) {
                const accumulator sum = carried[r][lane] + partial[r][lane];
                const accumulator rest = partial[r][lane] - (sum - carried[r][lane]);
                partial[r][lane] = sum - sum == 0 ? rest : 0;
                carried[r][lane] = sum;
            }
    }
}

#if COMMON_PHASES < PHASES
/* Whether `mine` holds for any of the threads that synchronise with this one. */
FUNCTION bool holds_for_any(LOCAL shared_memory *shared, bool mine)
{
    int any = mine;
#if ROWS_PER_GROUP == 1 && !ACROSS
    (void)shared;
#elif SHUFFLES && NEAR_THREADS == THREADS_PER_ROW
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.any.pred p, p, -1;"
                 "selp.s32 %0, 1, 0, p; }"
                 : "+r"(any));
#elif SHUFFLES
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; bar.red.or.pred p, 0, p;"
                 "selp.s32 %0, 1, 0, p; }"
                 : "+r"(any));
#else
    group_barrier();
    if (item_id() == 0)
        shared->values[0][0] = 0;
    group_barrier();
    if (mine)
        shared->values[0][0] = 1;
    group_barrier();
    any = shared->values[0][0] != 0;
#endif
    return any;
}

FUNCTION bool fails_range_check(const arguments *args, place row, const totals *known)
{
    operands in;
    bool fails = false;
    load_operands(args, row, ALL_OPERANDS, &in);
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++)
        fails |= (!ACROSS || place_in_pack(lane) < row.lanes) &&
                 is_out_of_range(args, &in, lane, known->of[lane]);
    return fails;
}
#endif

FUNCTION void store_pack(const arguments *args, place row, index_t pack, operands *in,
                         bool has_others, const totals *known)
{
    const place at = moved_over(args, row, KEPT_RANK, RANK, pack);
    results out;
    if (!has_others)
        load_operands(args, at, ORDINARY, in);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        evaluate(args, in, lane, known->of[lane % ROW_LANES], &out);
    store_results(args, at, pack == 0, &out);
}

#if COPIES_TO_CACHE
/* Ordinary loads in flight need room in the L1 cache, of which shared memory leaves little. The
 * rest of each cache line belongs to groups that run at the same time. */
#define COPIES_IN_FLIGHT 6
FUNCTION void start_copy(const arguments *args, LOCAL shared_memory *shared, place row, int turn,
                         index_t packs)
{
    const index_t pack = thread_in_row() + turn * THREADS_PER_ROW;
    const place at = moved_over(args, row, KEPT_RANK, RANK, pack);
    if (pack < packs)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(
                         shared_address(&shared->cache[turn][item_id()])),
                     "l"(args->cached + at.offsets[cached_index])
                     : "memory");
    asm volatile("cp.async.commit_group;\n cp.async.wait_group %0;" ::"n"(COPIES_IN_FLIGHT)
                 : "memory");
}
#endif

/* Gets the operands that are reduced: from global memory the first time, and then from shared
 * memory.
 */
FUNCTION void load_reduced(const arguments *args, LOCAL shared_memory *shared, place at, int turn,
                           int phase, operands *in)
{
    load_operands(args, at, SPECIAL, in);
#if CACHED_PACKS
    if (phase == 0 && !COPIES_TO_CACHE)
        shared->cache[turn][item_id()] = in->cached;
    else
        in->cached = shared->cache[turn][item_id()];
#endif
}

/* Reduces this thread's packs, loading one at a time. */
FUNCTION void reduce_in_turns(const arguments *args, LOCAL shared_memory *shared, place row,
                              index_t packs, int phase, const totals *known,
                              accumulator partial[REDUCTIONS][ROW_LANES])
{
    const int thread = thread_in_row();
    const index_t turns = (packs - thread + THREADS_PER_ROW - 1) / THREADS_PER_ROW;
    accumulator carried[REDUCTIONS][ROW_LANES];
    start_reductions(carried);
    index_t turn = 0;
    do {
        const index_t end = TURNS_PER_CARRY ? MIN(turn + TURNS_PER_CARRY, turns) : turns;
#if HELD_PACKS
        NO_UNROLL
#elif !IS_PROCESSOR
#pragma unroll 4
#endif
        for (; turn < end; turn++) {
            const place at =
                moved_over(args, row, KEPT_RANK, RANK, thread + turn * THREADS_PER_ROW);
            operands in;
#if COPIES_TO_CACHE
            if (phase == 0)
                start_copy(args, shared, row, turn + COPIES_IN_FLIGHT, packs);
#endif
            load_reduced(args, shared, at, turn, phase, &in);
            reduce_pack(args, &in, at.lanes, phase, known, partial);
        }
        if (TURNS_PER_CARRY)
            carry_sums(phase, partial, carried);
    } while (TURNS_PER_CARRY && turn < turns);
    UNROLL
    for (int r = 0; r < REDUCTIONS && TURNS_PER_CARRY; r++) {
        UNROLL
        for (int lane = 0; lane < ROW_LANES; lane++)
            partial[r][lane] = combine(r, carried[r][lane], partial[r][lane]);
    }
}

/* Reduces the threads' partial results, and adds them and what follows from them to `known`. */
FUNCTION void finish_phase(const arguments *args, LOCAL shared_memory *shared, int phase,
                           accumulator partial[REDUCTIONS][ROW_LANES], totals *known)
{
    ALWAYS_UNROLL
    for (int r = 0; r < REDUCTIONS; r++)
        if (phase_of(r) == phase) {
            reduce_across_threads(shared, r, partial[r]);
            UNROLL
            for (int lane = 0; lane < ROW_LANES; lane++)
                known->of[lane][r] = partial[r][lane];
        }
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++)
        derive(args, phase >= COMMON_PHASES, known->of[lane]);
}

FUNCTION void store_in_turns(const arguments *args, LOCAL shared_memory *shared, place row,
                             index_t packs, const totals *known)
{
    const int thread = thread_in_row();
    operands in;
    if (LOADS_OTHERS_ONCE && thread < packs)
        load_operands(args, moved_over(args, row, KEPT_RANK, RANK, thread), ORDINARY, &in);
#if HELD_PACKS
    NO_UNROLL
#elif !IS_PROCESSOR
#pragma unroll 2
#endif
    for (index_t turn = 0; thread + turn * THREADS_PER_ROW < packs; turn++) {
        const index_t pack = thread + turn * THREADS_PER_ROW;
        load_reduced(args, shared, moved_over(args, row, KEPT_RANK, RANK, pack), turn, PHASES, &in);
        store_pack(args, row, pack, &in, LOADS_OTHERS_ONCE, known);
    }
}

FUNCTION void fall_back(const arguments *args, LOCAL shared_memory *shared, place row,
                        index_t packs, totals *known)
{
    ALWAYS_UNROLL
    for (int phase = COMMON_PHASES; phase < PHASES; phase++) {
        accumulator partial[REDUCTIONS][ROW_LANES];
        start_reductions(partial);
        reduce_in_turns(args, shared, row, packs, phase, known, partial);
        finish_phase(args, shared, phase, partial, known);
    }
}

FUNCTION void reduce_rows(const arguments *args, LOCAL shared_memory *shared, index_t group)
{
    const int thread = thread_in_row();
    const index_t number =
        group * ROWS_PER_GROUP +
        (INTERLEAVED ? thread_in_group() % ROWS_PER_GROUP : thread_in_group() / THREADS_PER_ROW);
    const place row = moved_over(args, origin(), 0, KEPT_RANK, number);
    const index_t packs = number < args->rows ? args->packs : 0;
    const index_t stored_packs = STORES_ONLY_TOTALS ? MIN(packs, 1) : packs;
    totals known = {{{0}}};
    UNROLL
    for (int lane = 0; lane < ROW_LANES && COMMON_PHASES == 0; lane++)
        derive(args, false, known.of[lane]);
    wait_for_previous_kernel();

#if COPIES_TO_CACHE
    for (int turn = 0; turn < COPIES_IN_FLIGHT; turn++)
        start_copy(args, shared, row, turn, packs);
#endif
#if HELD_PACKS
    operands held[HELD_PACKS];
    int lanes[HELD_PACKS];
    UNROLL
    for (int i = 0; i < HELD_PACKS; i++) {
        const place at = moved_over(args, row, KEPT_RANK, RANK, thread + i * THREADS_PER_ROW);
        lanes[i] = at.lanes;
        if (thread + i * THREADS_PER_ROW < packs)
            load_operands(args, at, HELD_PACKS == 1 ? ALL_OPERANDS : SPECIAL, &held[i]);
    }
#endif

    ALWAYS_UNROLL
    for (int phase = 0; phase < COMMON_PHASES; phase++) {
        accumulator partial[REDUCTIONS][ROW_LANES];
        start_reductions(partial);
#if HELD_PACKS
        UNROLL
        for (int i = 0; i < HELD_PACKS; i++)
            if (thread + i * THREADS_PER_ROW < packs)
                reduce_pack(args, &held[i], lanes[i], phase, &known, partial);
#else
        reduce_in_turns(args, shared, row, packs, phase, &known, partial);
#endif
        finish_phase(args, shared, phase, partial, &known);
    }

#if COMMON_PHASES < PHASES
    const bool fails = packs > 0 && fails_range_check(args, row, &known);
#if IS_PROCESSOR
    /* Compilers for processors handle conditional barriers badly. A sub-group loads together. */
    const bool falls_back = SHARERS > 1 ? holds_for_any(shared, fails) : fails;
    fall_back(args, shared, row, falls_back ? packs : 0, &known);
#else
    /* It uses no held pack and has its own stores, so it costs the other rows no register. */
    if (holds_for_any(shared, fails)) {
        fall_back(args, shared, row, packs, &known);
        store_in_turns(args, shared, row, stored_packs, &known);
        return;
    }
#endif
#endif

#if HELD_PACKS
    UNROLL
    for (int i = 0; i < HELD_PACKS; i++)
        if (thread + i * THREADS_PER_ROW < stored_packs)
            store_pack(args, row, thread + i * THREADS_PER_ROW, &held[i], HELD_PACKS == 1, &known);
#else
    store_in_turns(args, shared, row, stored_packs, &known);
#endif
}

#if IS_PROLOGUE
/* The result goes to `to`, which may be in shared memory. */
FUNCTION void run_into(arguments args, shared_memory *shared, result_type *to)
{
    args.result = to;
    reduce_rows(&args, shared, 0);
}
#else
FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    reduce_rows(args, shared, group_in_order(args));
}
#endif
