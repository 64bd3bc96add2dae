/* Joins the parts of attention over split keys. Each item has one element of the result, and reads
 * AT_ONCE parts at a time, because the kernel is as slow as its longest chain of loads. A row's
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
        (GLOBAL const float2 *)args->statistics + row * args->joined_parts;
    GLOBAL const float *sums =
        args->sums + (row * args->joined_parts * args->part_size + MIN(at, args->sizes[1] - 1));
    float largest = -INFINITY, total = 0, sum = 0;
    for (int first = 0; first < args->joined_parts; first += AT_ONCE) {
        float2 own[AT_ONCE];
        float own_sums[AT_ONCE], raised = largest;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const index_t part = MIN(first + i, args->joined_parts - 1);
            own[i] = statistics[part];
            own_sums[i] = sums[part * args->part_size];
            raised = fmax(raised, own[i].x);
        }
        const float decay = power_of_two((largest - raised) * 1.44269504f);
        largest = raised;
        total *= decay;
        sum *= decay;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const float weight = first + i < args->joined_parts
                                     ? power_of_two((own[i].x - largest) * 1.44269504f)
                                     : 0;
            total += weight * own[i].y;
            sum += weight * own_sums[i];
        }
    }
    job j;
    line_index query;
    query.position = take_digit(&row, args->head_rows);
    query.head = take_digit(&row, args->heads);
    j.batch = row;
    j.length = sequence_length(args, j.batch);
    j.first_column.head = quotient(query.head, args->sharers);
    const float result = sum * normalizer_of(args, &j, query, largest, total);
    if (at < args->sizes[1])
        ROW_OF(result_1, &j, query)[at * args->result_1_strides[3]] = encode_result(result);
    if (in_any_lane(!(fabs(result) < INFINITY)))
        recompute_row(args, &j, query, at);
}
