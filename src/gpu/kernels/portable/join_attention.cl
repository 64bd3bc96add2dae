/* Joins the parts of attention over split keys. Each item has one element of the result, and reads
 * AT_ONCE parts at a time, because the kernel is as slow as its longest chain of loads. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    index_t row = group_id() * GROUP_SIZE + item_id();
    const index_t element = take_digit(&row, args->size);
    wait_for_previous_kernel();
    if (row >= args->rows)
        return;
    GLOBAL const float2 *statistics = (GLOBAL const float2 *)args->statistics + row * args->parts;
    GLOBAL const float *sums = args->sums + (row * args->parts * args->part_size + element);
    float largest = -INFINITY, total = 0, sum = 0;
    for (int first = 0; first < args->parts; first += AT_ONCE) {
        float2 own[AT_ONCE];
        float own_sums[AT_ONCE], raised = largest;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const index_t part = MIN(first + i, args->parts - 1);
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
            const float weight =
                first + i < args->parts ? power_of_two((own[i].x - largest) * 1.44269504f) : 0;
            total += weight * own[i].y;
            sum += weight * own_sums[i];
        }
    }
    index_t offset = element * args->result_strides[3];
    offset += take_digit(&row, args->queries) * args->result_strides[2];
    offset += take_digit(&row, args->heads) * args->result_strides[1];
    args->result[offset + row * args->result_strides[0]] =
        encode_result(total == 0 ? 0 : sum * RECIPROCAL(total));
}
