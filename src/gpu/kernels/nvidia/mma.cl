/* The instructions that the kernels for mma.sync share. Turing has shorter products, and its copies
 * pass through registers. */

#define lane_id() (item_id() % 32)
#define warp_barrier() asm volatile("bar.warp.sync -1;" ::: "memory")

#define COPIES_ASYNCHRONOUSLY (PTX_ARCHITECTURE >= 80)

/* Reads 16, 8 or 0 bytes, and fills the rest with zeros. Without branches, several can overlap. */
FUNCTION uint4 read_chunk(GLOBAL const void *from, int bytes)
{
    uint4 v = {0, 0, 0, 0};
    asm volatile(
        "{ .reg .pred p, q; setp.eq.s32 p, %5, 16; setp.eq.s32 q, %5, 8;"
        " @p ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; @q ld.global.v2.b32 {%0, %1}, [%4]; }"
        : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
        : "l"(from), "r"(bytes)
        : "memory");
    return v;
}

FUNCTION void write_chunk(unsigned to, uint4 v)
{
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(v.x), "r"(v.y), "r"(v.z),
                 "r"(v.w)
                 : "memory");
}

#if COPIES_ASYNCHRONOUSLY
/* Reads `bytes`, and fills up to 16 with zeros. */
FUNCTION void copy_chunk(unsigned to, GLOBAL const void *from, int bytes)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
}

#define commit_copies() asm volatile("cp.async.commit_group;" ::: "memory")
#define wait_for_copies(groups_left) \
    asm volatile("cp.async.wait_group %0;" ::"n"(groups_left) : "memory")
#else
#define copy_chunk(to, from, bytes) write_chunk(to, read_chunk(from, bytes))
#define commit_copies() ((void)0)
#define wait_for_copies(groups_left) ((void)0)
#endif

#if HAS_F64
FUNCTION void multiply_16x8(double *sums, const double *a, const double *b)
{
    asm(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}
#else
#if INTEGER_INPUTS
#define SUM "+r"
#else
#define SUM "+f"
#endif

FUNCTION void issue_mma(accumulator *sums, const unsigned *a, const unsigned *b)
{
#if PTX_ARCHITECTURE >= 80
    asm(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM(sums[0]), SUM(sums[1]), SUM(sums[2]), SUM(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif INTEGER_INPUTS
    UNROLL
    for (int i = 0; i < 4; i++)
        asm(INSTRUCTION " {%0, %1}, {%2}, {%3}, {%0, %1};"
            : SUM(sums[i % 2 * 2]), SUM(sums[i % 2 * 2 + 1])
            : "r"(a[i]), "r"(b[i / 2]));
#else
    UNROLL
    for (int i = 0; i < 2; i++)
        asm(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : SUM(sums[0]), SUM(sums[1]), SUM(sums[2]), SUM(sums[3])
            : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
#endif
}

#define WIDEN(type, bytes, low, high)                                                      \
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.rn.f16x2." type "x2 %0, low;" \
        "cvt.rn.f16x2." type "x2 %1, high; }"                                              \
        : "=r"(low), "=r"(high)                                                            \
        : "r"(bytes))

FUNCTION void multiply_16x8(accumulator *sums, const unsigned *a, const unsigned *b)
{
#ifdef A_F8
    /* Converts to f16, which accumulates in full f32. K is permuted alike in both operands. */
    UNROLL
    for (int i = 0; i < 2; i++) {
        unsigned wide_a[4], wide_b[2];
        WIDEN(A_F8, a[2 * i], wide_a[0], wide_a[2]);
        WIDEN(A_F8, a[2 * i + 1], wide_a[1], wide_a[3]);
        WIDEN(B_F8, b[i], wide_b[0], wide_b[1]);
        issue_mma(sums, wide_a, wide_b);
    }
#else
    issue_mma(sums, a, b);
#endif
}
#endif
