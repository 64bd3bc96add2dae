/* A team of work-items folds each row, once per phase, and then stores.
 *
 * If lanes run along the row, a team's members are neighbours. If they run ACROSS rows, each lane
 * is a row of its own, and neighbours belong to different teams. With HELD_PACKS, the row stays in
 * registers and memory is read once. */

#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define MEMBER_DISTANCE (ACROSS ? TEAMS : 1)
#define ROW_LANES (ACROSS ? WIDTH : 1)

/* This many members meet in the first round of a fold: by shuffles, or else in local memory. */
#if PTX_ARCHITECTURE
#define NEAR_MEMBERS MIN(TEAM_SIZE, MAX(32 / MEMBER_DISTANCE, 1))
#else
#define NEAR_MEMBERS MIN(TEAM_SIZE, 16)
#endif

typedef struct {
    float values[ROW_LANES][GROUP_SIZE];
} shared_memory;

/* Folds the values of `count` members that lie `apart` members from one another. */
FUNCTION void fold_in_memory(LOCAL shared_memory *shared, int r, int count, int apart,
                             float *values)
{
    const int distance = apart * MEMBER_DISTANCE;
    const int first = item_id() - item_id() / distance % count * distance;
    group_barrier();
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++)
        shared->values[lane][item_id()] = values[lane];
    group_barrier();
    UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++) {
        values[lane] = shared->values[lane][first];
        for (int i = 1; i < count; i++)
            values[lane] = fold(r, values[lane], shared->values[lane][first + i * distance]);
    }
}

/* Every member gets the same bits. */
FUNCTION void fold_team(LOCAL shared_memory *shared, int r, float *values)
{
#if PTX_ARCHITECTURE
    UNROLL
    for (int apart = 1; apart < NEAR_MEMBERS; apart *= 2)
        UNROLL
    for (int lane = 0; lane < ROW_LANES; lane++) {
        float other;
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=f"(other)
                     : "f"(values[lane]), "r"(apart * MEMBER_DISTANCE));
        values[lane] = fold(r, values[lane], other);
    }
#elif NEAR_MEMBERS > 1
    fold_in_memory(shared, r, NEAR_MEMBERS, 1, values);
#endif
#if TEAM_SIZE > NEAR_MEMBERS
    fold_in_memory(shared, r, TEAM_SIZE / NEAR_MEMBERS, NEAR_MEMBERS, values);
#endif
}

typedef struct {
    float of[ROW_LANES][REDUCTIONS];
} totals;

FUNCTION void fold_pack(const arguments *args, const operands *in, int lanes, int phase,
                        const totals *known, float partial[REDUCTIONS][ROW_LANES])
{
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        float terms[REDUCTIONS];
        results unused;
        evaluate(args, in, lane, known->of[lane % ROW_LANES], terms, &unused);
        UNROLL
        for (int r = 0; r < REDUCTIONS; r++)
            if (phase_of(r) == phase && (ACROSS || lane < lanes))
                partial[r][lane % ROW_LANES] = fold(r, partial[r][lane % ROW_LANES], terms[r]);
    }
}

FUNCTION void store_pack(const arguments *args, place row, index_t pack, int to_load, operands *in,
                         const totals *known)
{
    const place at = moved_over(args, row, KEPT_RANK, RANK, pack);
    results out;
    load_operands(args, at, to_load, in);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        float unused[REDUCTIONS];
        evaluate(args, in, lane, known->of[lane % ROW_LANES], unused, &out);
    }
    store_results(args, at, pack == 0, &out);
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int member = item_id() / MEMBER_DISTANCE % TEAM_SIZE;
    const index_t number =
        group_id() * TEAMS + (ACROSS ? item_id() % TEAMS : item_id() / TEAM_SIZE);
    const place row = moved_over(args, origin(), 0, KEPT_RANK, number);
    const index_t packs = number < args->rows ? args->packs : 0;
    const index_t stored_packs = STORES_ONLY_TOTALS ? MIN(packs, 1) : packs;
    totals known = {{{0}}};
    wait_for_previous_kernel();

#if HELD_PACKS
    operands held[HELD_PACKS];
    int lanes[HELD_PACKS];
    UNROLL
    for (int i = 0; i < HELD_PACKS; i++) {
        const place at = moved_over(args, row, KEPT_RANK, RANK, member + i * TEAM_SIZE);
        lanes[i] = at.lanes;
        if (member + i * TEAM_SIZE < packs)
            load_operands(args, at, SPECIAL, &held[i]);
    }
#endif

    UNROLL
    for (int phase = 0; phase < PHASES; phase++) {
        float partial[REDUCTIONS][ROW_LANES];
        UNROLL
        for (int r = 0; r < REDUCTIONS; r++)
            UNROLL
        for (int lane = 0; lane < ROW_LANES; lane++)
            partial[r][lane] = identity(r);
#if HELD_PACKS
        UNROLL
        for (int i = 0; i < HELD_PACKS; i++)
            if (member + i * TEAM_SIZE < packs)
                fold_pack(args, &held[i], lanes[i], phase, &known, partial);
#else
#pragma unroll 4
        for (index_t pack = member; pack < packs; pack += TEAM_SIZE) {
            const place at = moved_over(args, row, KEPT_RANK, RANK, pack);
            operands in;
            load_operands(args, at, ALL_OPERANDS, &in);
            fold_pack(args, &in, at.lanes, phase, &known, partial);
        }
#endif
        UNROLL
        for (int r = 0; r < REDUCTIONS; r++)
            if (phase_of(r) == phase) {
                fold_team(shared, r, partial[r]);
                UNROLL
                for (int lane = 0; lane < ROW_LANES; lane++)
                    known.of[lane][r] = partial[r][lane];
            }
    }

#if HELD_PACKS
    UNROLL
    for (int i = 0; i < HELD_PACKS; i++)
        if (member + i * TEAM_SIZE < stored_packs)
            store_pack(args, row, member + i * TEAM_SIZE, ORDINARY, &held[i], &known);
#else
    for (index_t pack = member; pack < stored_packs; pack += TEAM_SIZE) {
        operands in;
        store_pack(args, row, pack, ALL_OPERANDS, &in, &known);
    }
#endif
}
