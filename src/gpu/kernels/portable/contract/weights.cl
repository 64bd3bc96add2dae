/* Loads of operand b. Quantised weights are unpacked here, one at a time. b then stands for the
 * matrix that they make, and an offset in it is a column. */

#if IS_QUANTIZED
FUNCTION b_lanes load_b(const arguments *args, index_t column, const sum_term *term)
{
    const index_t k = args->tap_k - term->k_left, at = OFFSET(weights, k, column);
    const float code =
        decode_weights(WEIGHT_BITS == 4 ? NIBBLE(args->weights, at) : args->weights[at]);
    const b_lanes lanes = {{(code - zero_point_at(args, k, column)) * scale_at(args, k, column)}};
    return lanes;
}
#else
FUNCTION b_lanes load_b(const arguments *args, index_t column, const sum_term *term)
{
    return *(GLOBAL const b_lanes *)(args->b + (column + term->b_offset));
}
#endif
