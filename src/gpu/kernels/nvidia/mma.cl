/* The instructions of sm_80 that its tensor-core kernels share. */

/* Reads `bytes`, and fills up to 16 with zeros. */
FUNCTION void copy_chunk(unsigned to, GLOBAL const void *from, int bytes)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
}

#if INTEGER_INPUTS
#define SUM "+r"
#else
#define SUM "+f"
#endif

FUNCTION void multiply_16x8(accumulator *sums, const unsigned *a, const unsigned *b)
{
    asm(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM(sums[0]), SUM(sums[1]), SUM(sums[2]), SUM(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
