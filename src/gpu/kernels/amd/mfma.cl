/* MFMA, on CDNA's waves of 64. Each quarter of the wave has one chunk of K, and four rows of the
 * sums. */

#define SLICES 1
#define row_of_sum(i) (lane_id() / 16 * 4 + (i))

typedef VECTOR(accumulator, 4) sum_fragment;
#if A_IS_F32
typedef float operand;
#define INSTRUCTION __builtin_amdgcn_mfma_f32_16x16x4f32
#elif A_IS_F16
typedef VECTOR(real_f16, 4) operand;
#define INSTRUCTION __builtin_amdgcn_mfma_f32_16x16x16f16
#elif A_IS_BF16
typedef VECTOR(short, 4) operand;
#define INSTRUCTION __builtin_amdgcn_mfma_f32_16x16x16bf16_1k
#elif GENERATION == 2
typedef int operand;
#define INSTRUCTION __builtin_amdgcn_mfma_i32_16x16x16i8
#else
typedef long operand;
#define INSTRUCTION __builtin_amdgcn_mfma_i32_16x16x32_i8
#endif

typedef union {
    unsigned words[4];
    uint4 chunk;
    operand operands[16 / sizeof(operand)];
} a_fragment, b_fragment;

FUNCTION a_fragment read_a(LOCAL const uint4 *chunks, int first_line, int slice)
{
    a_fragment f;
    f.chunk = own_chunk(chunks, first_line, lane_id() / 16);
    return f;
}
#define read_b read_a

FUNCTION sum_fragment multiply_signed(a_fragment a, b_fragment b, sum_fragment sums)
{
    UNROLL
    for (int i = 0; i < LENGTH(a.operands); i++)
        sums = INSTRUCTION(a.operands[i], b.operands[i], sums, 0, 0, 0);
    return sums;
}

/* The instruction's bytes are signed, so an unsigned a becomes (a - 128) - (-128). The second
 * product is the same for every row, and the compiler makes it once. */
FUNCTION sum_fragment multiply(a_fragment a, b_fragment b, sum_fragment sums)
{
#if A_IS_U8
    a_fragment least;
    UNROLL
    for (int i = 0; i < 4; i++)
        a.words[i] ^= least.words[i] = 0x80808080;
    sums -= multiply_signed(least, b, (sum_fragment)0);
#endif
    return multiply_signed(a, b, sums);
}

FUNCTION void write_sums(LOCAL accumulator *to, sum_fragment sums)
{
    UNROLL
    for (int i = 0; i < 4; i++)
        to[row_of_sum(i) * 16 + lane_id() % 16] = sums[i];
}
