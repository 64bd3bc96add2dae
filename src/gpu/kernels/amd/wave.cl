/* What AMD's matrix instructions share, under HIP or OpenCL. A fragment is 16 x 16, and lane l
 * serves line l % 16 of either operand. Both operands spread K over the lanes in the same way, so
 * permuting K does not change the sum. A lane therefore loads whole chunks, whatever order of K the
 * instruction documents. */

#define sub_group_id() (item_id() / SUB_GROUP_SIZE)
#define lane_id() (item_id() % SUB_GROUP_SIZE)

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half real_f16;
#else
typedef _Float16 real_f16;
#endif
#define VECTOR(type, length) type __attribute__((ext_vector_type(length)))

/* The fifth chunk of a line stays empty, so that eight lines cover all the banks. */
#define a_place(line, chunk) ((line)*5 + (chunk))
#define b_place a_place

FUNCTION uint4 own_chunk(LOCAL const uint4 *chunks, int first_line, int chunk)
{
    return chunks[a_place(first_line + lane_id() % 16, chunk)];
}
