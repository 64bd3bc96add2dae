/* Combines the partial results of split-KV. Each item has one element of the result, and reads
 * AT_ONCE splits at a time, because the kernel is bound by the latency of dependent loads. A row's
 * items are a multiple of ROW_LANES. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    index_t row = group_id() * GROUP_SIZE + item_id();
    const int at = take_digit(&row, args->row_items);
    wait_for_previous_kernel();
    if (row >= args->all_rows)
        return;
    GLOBAL const float2 *statistics =
        (GLOBAL const float2 *)args->statistics + row * args->combined_splits;
    GLOBAL const float *sums =
        args->sums + (row * args->combined_splits * args->split_size + MIN(at, args->sizes[1] - 1));
    float row_max = -INFINITY, total = 0, sum = 0;
    for (int first = 0; first < args->combined_splits; first += AT_ONCE) {
        float2 own[AT_ONCE];
        float own_sums[AT_ONCE], new_max = row_max;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const index_t split = MIN(first + i, args->combined_splits - 1);
            own[i] = statistics[split];
            own_sums[i] = sums[split * args->split_size];
            new_max = fmax(new_max, own[i].x);
        }
        const float rescale = power_of_two((row_max - new_max) * 1.44269504f);
        row_max = new_max;
        total *= rescale;
        sum *= rescale;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const float weight = first + i < args->combined_splits
                                     ? power_of_two((own[i].x - row_max) * 1.44269504f)
                                     : 0;
            total += weight * own[i].y;
            sum += weight * own_sums[i];
        }
    }
    work_tile work;
    line_index query;
    query.position = take_digit(&row, args->head_rows);
    query.head = take_digit(&row, args->heads);
    work.batch = row;
    work.length = sequence_length(args, work.batch);
    work.first_column.head = quotient(query.head, args->heads_per_kv);
    const float result = sum * normalizer_of(args, &work, query, row_max, total);
    if (at < args->sizes[1])
        ROW_OF(result_1, &work, query)[at * args->result_1_strides[3]] = encode_result(result);
    if (in_any_lane(!(fabs(result) < INFINITY)))
        recompute_row(args, &work, query, at);
}
