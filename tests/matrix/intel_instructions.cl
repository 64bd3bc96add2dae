/* The functions of cl_intel_subgroup_matrix_multiply_accumulate 1.1, for M = 8. By that
 * specification, component i of `a`, `acc` and the result belongs to row i; each work-item has one
 * column of `b` and of the result, and the next few elements of each row of `a`. */

static float8 mock_product(mock_registers a, int a_type, mock_registers b, int b_type)
{
    const int bits = MOCK_BITS(a_type), depth = 256 / bits, share = depth / MOCK_LANES;
    const int lane = get_sub_group_local_id();
    float d[8] = {0};
    for (int k = 0; k < depth; k++) {
        const float y = mock_fetch(&b, (mock_place){lane, k * bits / 32, k * bits % 32}, b_type);
        for (int i = 0; i < 8; i++)
            d[i] +=
                mock_fetch(&a, (mock_place){k / share, MOCK_ROW(i), k % share * bits}, a_type) * y;
    }
    /* In a sub-group of another size, the behaviour is undefined. */
    return get_max_sub_group_size() == MOCK_LANES ? vload8(0, d) : (float8)0;
}

#define MOCK_PRODUCT(a, a_type, b, b_type) \
    mock_product(MOCK_REGISTERS(convert_int8(a)), a_type, MOCK_REGISTERS(b), b_type)

#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, acc) \
    (acc + MOCK_PRODUCT(a, MOCK_F16, b, MOCK_F16))
#define intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, acc) \
    (acc + MOCK_PRODUCT(a, MOCK_BF16, b, MOCK_BF16))
#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, acc) \
    (acc + convert_int8(MOCK_PRODUCT(a, MOCK_S8, b, MOCK_S8)))
#define intel_sub_group_u8_i8_matrix_mad_k32(a, b, acc) \
    (acc + convert_int8(MOCK_PRODUCT(a, MOCK_U8, b, MOCK_S8)))
