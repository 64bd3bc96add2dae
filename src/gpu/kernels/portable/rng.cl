/* Each work-item draws one number. */

typedef char shared_memory;

FUNCTION uint64 read_words(GLOBAL const int *words, index_t count)
{
    return join_words(count > 0 ? words[0] : 0, count > 1 ? words[1] : 0);
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    const index_t i = group_id() * GROUP_SIZE + item_id();
    wait_for_previous_kernel();
    if (i < args->items)
        args->numbers[i] = uniform_at(read_words(args->seed, args->seed_words), args->sequence,
                                      read_words(args->position, args->position_words) + i);
}
