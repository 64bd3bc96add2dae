/* Writes the launch's own parameters to memory, so that the host need not wait for a copy. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    wait_for_previous_kernel();
    if (item_id() < args->items) {
        UNROLL
        for (int i = 0; i < 2 * COUNT; i++)
            args->words[i] = (int)(args->scalars[i / 2] >> i % 2 * 32);
    }
}
