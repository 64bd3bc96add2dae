/* Loads of operand b. Quantised weights are unpacked here, one at a time. b then stands for the
 * matrix that they make, and an offset in it is a column. */

#if IS_QUANTIZED
#define NIBBLE(bytes, offset) ((bytes)[(offset) / 2] >> (offset) % 2 * 4 & 15)
#define OFFSET(name, row, column) \
    (args->name##_first + (row)*args->name##_strides[0] + (column)*args->name##_strides[1])

FUNCTION b_lanes load_b(const arguments *args, index_t column, const sum_term *term)
{
    const index_t k = args->tap_k - term->k_left, at = OFFSET(weights, k, column);
    float value = decode_weights(WEIGHT_BITS == 4 ? NIBBLE(args->weights, at) : args->weights[at]);
#if POINT_BITS
    index_t point_group = k;
    take_digit(&point_group, args->points_k);
    const index_t point = OFFSET(points, point_group, column);
#if POINT_BITS == 4
    value -= decode_points(NIBBLE(args->points, point));
#else
    value -= decode_points(args->points[point]);
#endif
#endif
#if HAS_SCALES
    index_t scale_group = k;
    take_digit(&scale_group, args->scales_k);
    value *= decode_scales(args->scales[OFFSET(scales, scale_group, column)]);
#endif
    const b_lanes lanes = {{value}};
    return lanes;
}
#else
FUNCTION b_lanes load_b(const arguments *args, index_t column, const sum_term *term)
{
    return *(GLOBAL const b_lanes *)(args->b + (column + term->b_offset));
}
#endif
