/* Weights of 4 or 8 bits, which are dequantised in registers: for one row, or into a panel. */

enum { QUANTIZED_AHEAD = 16 }; /* rows */

INLINE int bits_of(dtype type)
{
    return type == dnnl_u4 || type == dnnl_s4 ? 4 : 8;
}

INLINE floats decode_quantized(dtype type, const char *p)
{
    if (bits_of(type) == 8)
        return decode(type, p);
    /* Each lane takes its word, and shifts its nibble to the top and down again. */
    static const int32_t shifts[MAX_LANES] = {28, 24, 20, 16, 12, 8, 4, 0,
                                              28, 24, 20, 16, 12, 8, 4, 0};
    static const int32_t is_second[MAX_LANES] = {[8] = -1, -1, -1, -1, -1, -1, -1, -1};
    uint16_t half;
    memcpy(&half, p, sizeof half);
    floats all = LANES < 8 ? (floats)(half + (words){0}) : splat_word(p);
    if (LANES > 8)
        all = blend(*(const integers *)is_second, splat_word(p + 4), all);
    const words top = (words)all << *(const words *)shifts;
    return __builtin_convertvector(type == dnnl_s4 ? (integers)top >> 28 : (integers)(top >> 28),
                                   floats);
}

/* What the low four bits of each lane stand for. */
INLINE floats dequantize_nibbles(dtype type, integers x, floats point, floats scale)
{
#ifdef look_up_16
    const floats all = type == dnnl_s4
                           ? (floats){0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}
                           : (floats){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return look_up_16((all - point) * scale, x);
#else
    x = type == dnnl_s4 ? (integers)((words)x << 28) >> 28 : (integers)((words)x & 15);
    return (__builtin_convertvector(x, floats) - point) * scale;
#endif
}

/* Adds the products of a vector of bytes. */
INLINE floats add_bytes(dtype type, floats sum, const float *a, const char *b, floats point,
                        floats scale)
{
    if (bits_of(type) == 8)
        return sum + floats_at(a) * ((decode(type, b) - point) * scale);
    const integers bytes = widen_u8(b);
    sum += floats_at(a) * dequantize_nibbles(type, bytes, point, scale);
    return sum + floats_at(a + LANES) * dequantize_nibbles(type, bytes >> 4, point, scale);
}

INLINE void quantized_dot_as(dtype type, const float *a, const quantized_patch *b, extent size,
                             float *sums)
{
    floats totals[DOT_COLUMNS] = {0};
    group_values scales = b->scales, points = b->points;
    const int64_t pitch = b->pitch, group_bytes = b->group * bits_of(type) / 8;
    const char *at = b->start, *const end = at + size.rows * bits_of(type) / 8;
    /* The next columns, as one stream. */
    uintptr_t ahead = (uintptr_t)at + DOT_COLUMNS * pitch;
    for (; at < end; scales.at += scales.down, points.at += points.down)
        for (const char *stop = at + group_bytes; at < stop; at += LANES) {
            prefetch(ahead += DOT_COLUMNS * LANES);
            UNROLL
            for (int j = 0; j < DOT_COLUMNS; j++)
                totals[j] = add_bytes(type, totals[j], a, at + j * pitch,
                                      splat(points.at[j * points.across]),
                                      splat(scales.at[j * scales.across]));
            a += LANES * 8 / bits_of(type);
        }
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++)
        sums[j] += reduce_lanes(IR_add, totals[j]);
}

INLINE void add_quantized_rows_as(dtype type, const float *a, const quantized_patch *b, extent size,
                                  float *sums)
{
    const int64_t pitch = b->pitch;
    for (int k = 0; k < size.rows; k += QUANTIZED_ROWS) {
        const float *scales = b->scales.at + k / b->group * b->scales.down,
                    *points = b->points.at + k / b->group * b->points.down;
        const char *at = b->start + k * pitch;
        floats factors[QUANTIZED_ROWS];
        UNROLL
        for (int i = 0; i < QUANTIZED_ROWS; i++)
            factors[i] = splat(a[k + i]);
        for (int column = 0; column < size.columns; column += LANES) {
            const floats scale = floats_at(scales + column), point = floats_at(points + column);
            floats sum = splat(0);
            prefetch((uintptr_t)at + (QUANTIZED_AHEAD + column / LANES % QUANTIZED_ROWS) * pitch);
            UNROLL
            for (int i = 0; i < QUANTIZED_ROWS; i++)
                sum += factors[i] * ((decode_quantized(type, at + i * pitch) - point) * scale);
            *(floats *)(sums + column) += sum;
            at += LANES * bits_of(type) / 8;
        }
    }
}

static void add_quantized(const float *a, const quantized_patch *b, extent size, float *sums)
{
#define X(name)                                          \
    if (b->type == dnnl_##name && b->lies_by_columns)    \
        quantized_dot_as(dnnl_##name, a, b, size, sums); \
    else if (b->type == dnnl_##name)                     \
        add_quantized_rows_as(dnnl_##name, a, b, size, sums);
    X(u4) X(s4) X(u8) X(s8)
#undef X
}

/* Element `place` of each word. */
INLINE floats element_of_words(dtype type, const char *p, int place)
{
    const int rest = 32 - bits_of(type);
    const words top = *(const words *)p << (rest - place * bits_of(type));
    if (type == dnnl_s4 || type == dnnl_s8)
        return __builtin_convertvector((integers)top >> rest, floats);
    return __builtin_convertvector((integers)(top >> rest), floats);
}

INLINE void dequantize_as(dtype type, quantized_patch b, extent size, float *out)
{
    const int per_word = 32 / bits_of(type),
              rows = b.lies_by_columns ? size.rows / per_word : size.rows;
    for (int column = 0; column < size.columns; column += LANES) {
        const floats scale = floats_at(b.scales.at + column),
                     point = floats_at(b.points.at + column);
        const char *at = b.start + column * (b.lies_by_columns ? 32 : bits_of(type)) / 8;
        floats *to = (floats *)(out + column);
        for (int row = 0; row < rows && !b.lies_by_columns;
             row++, at += b.pitch, to += KERNEL_VECTORS)
            *to = (decode_quantized(type, at) - point) * scale;
        for (int row = 0; row < rows && b.lies_by_columns; row++, at += b.pitch) {
            UNROLL
            for (int place = 0; place < per_word; place++, to += KERNEL_VECTORS)
                *to = (element_of_words(type, at, place) - point) * scale;
        }
    }
}

static void dequantize(const quantized_patch *b, extent size, float *out)
{
#define X(name)                 \
    if (b->type == dnnl_##name) \
        dequantize_as(dnnl_##name, *b, size, out);
    X(u4) X(s4) X(u8) X(s8)
#undef X
}
