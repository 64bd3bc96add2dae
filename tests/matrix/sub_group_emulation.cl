/* Matrix instructions in software, for a processor with Intel's sub-groups. Each lane passes the
 * registers that it would give the instruction, and fetches other lanes' by shuffles. */

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

enum { MOCK_F32, MOCK_F16, MOCK_BF16, MOCK_S8, MOCK_U8 };
#define MOCK_BITS(type) ((type) == MOCK_F32 ? 32 : (type) >= MOCK_S8 ? 8 : 16)

/* A lane's 32-bit registers for one operand. */
typedef struct {
    uint of[8];
} mock_registers;

#define MOCK_REGISTERS(value)                                  \
    ({                                                         \
        const __typeof__(value) given_ = (value);              \
        mock_registers registers_ = {{0}};                     \
        __builtin_memcpy(&registers_, &given_, sizeof given_); \
        registers_;                                            \
    })

/* Where a matrix element lives. */
typedef struct {
    int lane, number, bit;
} mock_place;

/* A product of two bytes, and a sum of 32 of them, is exact as a float. */
static float mock_fetch(const mock_registers *registers, mock_place at, int type)
{
    const uint bits = intel_sub_group_shuffle(registers->of[at.number], at.lane) >> at.bit;
    return type == MOCK_F32    ? as_float(bits)
           : type == MOCK_F16  ? (float)as_half((ushort)bits)
           : type == MOCK_BF16 ? as_float(bits << 16)
           : type == MOCK_S8   ? (float)(char)bits
                               : (float)(uchar)bits;
}

#define MOCK_ROW(i) (MOCK_WRONG_LAYOUT && (i) < 2 ? 1 - (i) : (i))
