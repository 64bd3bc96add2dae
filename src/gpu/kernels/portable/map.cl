/* Each work-item takes PACKS groups of lanes, and has all their loads in flight at once. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    const index_t first = group_id() * (GROUP_SIZE * PACKS) + item_id();
    place at[PACKS];
    operands in[PACKS];
    wait_for_previous_kernel();
    UNROLL
    for (int i = 0; i < PACKS; i++) {
        at[i] = moved_over(args, origin(), 0, RANK, first + i * GROUP_SIZE);
        if (first + i * GROUP_SIZE < args->packs)
            load_operands(args, at[i], ALL_OPERANDS, &in[i]);
    }
    UNROLL
    for (int i = 0; i < PACKS; i++)
        if (first + i * GROUP_SIZE < args->packs) {
            results out;
            UNROLL
            for (int lane = 0; lane < WIDTH; lane++)
                evaluate(args, &in[i], lane, 0, &out);
            store_results(args, at[i], true, &out);
        }
}
