/* The scale and the zero point of a quantised weight. Both stand for a group of terms along K. */

#define NIBBLE(bytes, offset) ((bytes)[(offset) / 2] >> (offset) % 2 * 4 & 15)
#define OFFSET(name, row, column) \
    (args->name##_first + (row)*args->name##_strides[0] + (column)*args->name##_strides[1])

FUNCTION float zero_point_at(const arguments *args, index_t k, index_t column)
{
#if POINT_BITS == 4
    return decode_points(NIBBLE(args->points, OFFSET(points, quotient(k, args->points_k), column)));
#elif POINT_BITS
    return decode_points(args->points[OFFSET(points, quotient(k, args->points_k), column)]);
#else
    return 0;
#endif
}

FUNCTION float scale_at(const arguments *args, index_t k, index_t column)
{
#if HAS_SCALES
    return decode_scales(args->scales[OFFSET(scales, quotient(k, args->scales_k), column)]);
#else
    return 1;
#endif
}
