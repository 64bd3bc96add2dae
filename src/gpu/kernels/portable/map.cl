/* Each work-item takes PACKS groups of lanes, and has all their loads in flight at once. With
 * KEEPS_COLUMN they lie whole rows apart, and the SPECIAL operands are the same for all. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    const index_t first =
        group_in_order(args) * (GROUP_SIZE * (KEEPS_COLUMN ? 1 : PACKS)) + item_id();
    const index_t apart = KEEPS_COLUMN ? args->items : GROUP_SIZE;
    place at[PACKS];
    operands in[PACKS];
    wait_for_previous_kernel();
    if (KEEPS_COLUMN && first >= apart)
        return;
    UNROLL
    for (int i = 0; i < PACKS; i++) {
        at[i] = moved_over(args, origin(), 0, RANK, first + i * apart);
        if (KEEPS_COLUMN)
            load_operands(args, at[0], SPECIAL, &in[i]);
        if (first + i * apart < args->packs)
            load_operands(args, at[i], KEEPS_COLUMN ? ORDINARY : ALL_OPERANDS, &in[i]);
    }
    UNROLL
    for (int i = 0; i < PACKS; i++)
        if (first + i * apart < args->packs) {
            results out;
            UNROLL
            for (int lane = 0; lane < WIDTH; lane++)
                evaluate(args, &in[i], lane, 0, &out);
            store_results(args, at[i], true, &out);
        }
}
