/* MFMA and WMMA. The formulas are those that AMD's Matrix Instruction Calculator gives for each
 * instruction, with no modifiers, and for WMMA in waves of 32. B[k][j] lies as A[j][k] does. */

#define __kernel __attribute__((intel_reqd_sub_group_size(MOCK_LANES))) __kernel

/* A[i][k], for the `lane` that asks. The register's number must not depend on that lane. */
static mock_place mock_operand(int i, int k, int depth, int bits, int lane)
{
    const int each = 32 / bits, bit = bits * (k % each);
#if MOCK_gfx90a || MOCK_gfx942
    const int own = depth / 4;
    return (mock_place){16 * (k / own) + i, k % own / each, bit};
#elif MOCK_gfx1100
    /* Both lane i and lane i + 16 must hold it, so here each half of the wave believes the other.
     */
    return (mock_place){i + (lane < 16 ? 16 : 0), k / each, bit};
#else
    return bits == 16 ? (mock_place){16 * (k / 4 % 2) + i, 2 * (k / 8) + k / 2 % 2, bit}
                      : (mock_place){16 * (k / 8) + i, k / 4 % 2, bit};
#endif
}

/* The i of the D[i][j] in a lane's register. Its j is the lane modulo 16. */
static int mock_result_row(int lane, int number)
{
#if MOCK_gfx90a || MOCK_gfx942
    return 4 * (lane / 16) + number;
#elif MOCK_gfx1100
    return 2 * number + lane / 16;
#else
    return 8 * (lane / 16) + number;
#endif
}

static float8 mock_product(mock_registers a, int a_type, mock_registers b, int b_type, int depth)
{
    const int lane = get_sub_group_local_id(), bits = MOCK_BITS(a_type);
    float d[8] = {0};
    for (int k = 0; k < depth; k++) {
        const float y = mock_fetch(&b, mock_operand(lane % 16, k, depth, bits, lane), b_type);
        for (int number = 0; number < 256 / MOCK_LANES; number++) {
            const int i = MOCK_ROW(mock_result_row(lane, number));
            d[number] += mock_fetch(&a, mock_operand(i, k, depth, bits, lane), a_type) * y;
        }
    }
    return vload8(0, d);
}

#define MOCK_PRODUCT(a, a_type, b, b_type, depth) \
    mock_product(MOCK_REGISTERS(a), a_type, MOCK_REGISTERS(b), b_type, depth)
#define MOCK_MFMA(sum, type, depth, a, b, c, ...) \
    (c + convert_##sum##4(MOCK_PRODUCT(a, type, b, type, depth).lo))
#define MOCK_WMMA(type, a, b, c) (c + MOCK_PRODUCT(a, type, b, type, 16))
#define MOCK_WMMA_BYTES(a_is_signed, a, b_is_signed, b, c, saturates)     \
    (c + convert_int8(MOCK_PRODUCT(a, a_is_signed ? MOCK_S8 : MOCK_U8, b, \
                                   b_is_signed ? MOCK_S8 : MOCK_U8, 16)))

/* Each chip has only its own. */
#if MOCK_gfx90a || MOCK_gfx942
#define __builtin_amdgcn_mfma_f32_16x16x4f32(...) MOCK_MFMA(float, MOCK_F32, 4, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) MOCK_MFMA(float, MOCK_F16, 16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...) MOCK_MFMA(float, MOCK_BF16, 16, __VA_ARGS__)
#endif
#if MOCK_gfx90a
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...) MOCK_MFMA(int, MOCK_S8, 16, __VA_ARGS__)
#elif MOCK_gfx942
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(...) MOCK_MFMA(int, MOCK_S8, 32, __VA_ARGS__)
#elif MOCK_gfx1100
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(...) MOCK_WMMA(MOCK_F16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(...) MOCK_WMMA(MOCK_BF16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32 MOCK_WMMA_BYTES
#else
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(...) MOCK_WMMA(MOCK_F16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(...) MOCK_WMMA(MOCK_BF16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12 MOCK_WMMA_BYTES
#endif
