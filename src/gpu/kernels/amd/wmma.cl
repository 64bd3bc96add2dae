/* WMMA, on RDNA's waves of 32. On RDNA 3 both halves of the wave have all of K, and hold alternate
 * rows of the sums. On RDNA 4 each has half of K, and half of the rows. */

#define SLICES 2
#if GENERATION == 3
#define OWN_CHUNKS 2
#define first_own_chunk() 0
#define row_of_sum(i) (2 * (i) + lane_id() / 16)
#define WMMA(types) __builtin_amdgcn_wmma_##types##_w32
#else
#define OWN_CHUNKS 1
#define first_own_chunk() (lane_id() / 16)
#define row_of_sum(i) (lane_id() / 16 * 8 + (i))
#define WMMA(types) __builtin_amdgcn_wmma_##types##_w32_gfx12
#endif

typedef VECTOR(accumulator, 8) sum_fragment;
#if A_IS_F16
typedef VECTOR(real_f16, 8 * OWN_CHUNKS) operand;
#define INSTRUCTION WMMA(f32_16x16x16_f16)
#elif A_IS_BF16
typedef VECTOR(short, 8 * OWN_CHUNKS) operand;
#define INSTRUCTION WMMA(f32_16x16x16_bf16)
#else
/* The flags say whether the next operand is signed, and the last whether to saturate. */
typedef VECTOR(int, 2 * OWN_CHUNKS) operand;
#define INSTRUCTION(a, b, sums) WMMA(i32_16x16x16_iu8)(!A_IS_U8, a, true, b, sums, false)
#endif

typedef union {
    uint4 chunks[OWN_CHUNKS];
    operand operands[16 * OWN_CHUNKS / sizeof(operand)];
} a_fragment, b_fragment;

FUNCTION a_fragment read_a(LOCAL const uint4 *chunks, int first_line, int slice)
{
    a_fragment f;
    UNROLL
    for (int i = 0; i < OWN_CHUNKS; i++)
        f.chunks[i] = own_chunk(chunks, first_line, 2 * slice + first_own_chunk() + i);
    return f;
}
#define read_b read_a

FUNCTION sum_fragment multiply(a_fragment a, b_fragment b, sum_fragment sums)
{
    UNROLL
    for (int i = 0; i < LENGTH(a.operands); i++)
        sums = INSTRUCTION(a.operands[i], b.operands[i], sums);
    return sums;
}

FUNCTION void write_sums(LOCAL accumulator *to, sum_fragment sums)
{
    UNROLL
    for (int i = 0; i < 8; i++)
        to[row_of_sum(i) * 16 + lane_id() % 16] = sums[i];
}
