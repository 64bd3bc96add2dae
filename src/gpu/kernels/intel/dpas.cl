/* dpas, on Intel's XMX units. A fragment has 8 rows, a column for each item, and 32 bytes of K. An
 * item has its whole column of b and of the sums, and an equal share of each row of a. */

#define SLICES 2

/* The rows of a fragment of a follow one another, so that one block read fetches them. Items read
 * b one beside the other. The gaps spread the stores over the banks. */
#define a_place(line, chunk) (((chunk) / 2 * (TILE_M + 4) + (line)) * 2 + (chunk) % 2)
#define b_place(line, chunk) ((chunk) * (TILE_N + 4) + (line))

#if SUB_GROUP_SIZE == 8
#define read_shares(from) intel_sub_group_block_read8((LOCAL const uint *)(from))
typedef uint8 a_fragment;
#define as_signed as_int8
#else
#define read_shares(from) intel_sub_group_block_read_us8((LOCAL const ushort *)(from))
typedef ushort8 a_fragment;
#define as_signed as_short8
#endif
typedef int8 b_fragment;

#if INTEGER_INPUTS
typedef int8 sum_fragment;
#else
typedef float8 sum_fragment;
#endif

FUNCTION a_fragment read_a(LOCAL const uint4 *chunks, int first_line, int slice)
{
    return read_shares(chunks + a_place(first_line, 2 * slice));
}

FUNCTION b_fragment read_b(LOCAL const uint4 *chunks, int first_line, int slice)
{
    const int line = first_line + lane_id();
    return as_int8((uint8)(chunks[b_place(line, 2 * slice)], chunks[b_place(line, 2 * slice + 1)]));
}

FUNCTION sum_fragment multiply(a_fragment a, b_fragment b, sum_fragment sums)
{
#if A_IS_F16
    return intel_sub_group_f16_f16_matrix_mad_k16(as_signed(a), b, sums);
#elif A_IS_BF16
    return intel_sub_group_bf16_bf16_matrix_mad_k16(as_signed(a), b, sums);
#elif A_IS_U8
    return intel_sub_group_u8_i8_matrix_mad_k32(a, b, sums);
#else
    return intel_sub_group_i8_i8_matrix_mad_k32(as_signed(a), b, sums);
#endif
}

FUNCTION void write_sums(LOCAL accumulator *to, sum_fragment sums)
{
    intel_sub_group_block_write8((LOCAL uint *)to, as_uint8(sums));
}
