/* A few rows times a matrix that fits on the chip. It runs on the tensor cores of sm_80 and later,
 * under CUDA or OpenCL.
 *
 * Latency is all that such a product costs, so every load is in flight at once, and those of
 * constant weights while earlier kernels still run. The weights are the instruction's operand of 16
 * lines. A group has TILES tiles of those, and each warp a run of K of one. With SOURCE_TERMS, each
 * group first computes the whole source, which is a norm, into shared memory. */

typedef struct ALIGNED(16) {
#if SOURCE_TERMS
    a_type source[SOURCE_TERMS];
    alignas(16) prologue::shared_memory of_prologue;
#endif
    warp_sums sums[TILES][WARPS];
    shared_weights weights;
} shared_memory;

FUNCTION void run(const arguments *given, LOCAL shared_memory *shared)
{
    arguments own = *given;
    const arguments *args = &own;
    const int row = item_in_tile() / 16, line = item_id() % 16;
    own_weights weights;
    if (!B_IS_CONSTANT)
        wait_for_previous_kernel();
    place at;
    const unsigned parts = find_place(args, row, line, &at);
    fetch_weights(args, &shared->weights, &weights);
    if (B_IS_CONSTANT)
        wait_for_previous_kernel();

    operands in;
    if (parts)
        load_operands(args, at, ALL_OPERANDS, &in);
#if SOURCE_TERMS
    prologue::run_into(args->first, &shared->of_prologue, own.a = shared->source);
    group_barrier();
#endif
    multiply(args, &shared->weights, &weights, shared->sums[tile_in_group()][item_in_tile() / 32]);
    group_barrier();
    if (!parts)
        return;

    float sums[2] = {0};
    UNROLL
    for (int i = 0; i <= (IS_GATED || TAILS); i++) {
        UNROLL
        for (int warp = 0; warp < WARPS; warp++)
            sums[i] += shared->sums[tile_in_group()][warp][row][line ^ 8 * i];
        sums[i] = checked_sum(args, row, line ^ 8 * i, sums[i]);
    }
    results out;
    evaluate(args, &in, 0, sums, &out);
    store_results(args, at, parts, &out);
}
