/* Warp shuffles and votes. All 32 threads must take part. */

FUNCTION bool in_any_lane(bool condition)
{
    unsigned any;
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; vote.sync.any.pred p, p, -1;"
                 " selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"((unsigned)condition));
    return any;
}

FUNCTION unsigned swap_bits(unsigned x, int lanes_apart)
{
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(lanes_apart));
    return x;
}

FUNCTION float swap_float(float x, int lanes_apart)
{
    return float_of_bits(swap_bits(bits_of_float(x), lanes_apart));
}

/* Makes each thread's writes visible to the rest of the warp. */
FUNCTION void warp_barrier(void)
{
    asm volatile("bar.warp.sync -1;" ::: "memory");
}
