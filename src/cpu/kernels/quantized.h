/* Weights of 4 or 8 bits, which are dequantised in registers: for one row, or into a panel. */

/* Contiguous rows are read this many at a time, in strips of so many vectors. */
enum { QUANTIZED_ROWS = 16, STRIP_VECTORS = 8 };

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

/* A column is read in steps of this many bytes. */
enum { COLUMN_STEP = NIBBLES_PER_LANE(LANES) * LANES / 2 };

/* Vector `i` of a step's weights, less their zero point. */
INLINE floats column_weights(dtype type, const char *at, int i, floats point)
{
    if (bits_of(type) == 8)
        return decode(type, at + i * LANES) - point;
#ifdef look_up_16
    const floats all = type == dnnl_s4
                           ? (floats){0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}
                           : (floats){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return look_up_16(all - point, widen_u8(at) >> 4 * i);
#else
    /* A nibble is converted where it lies. One exact FMA then shifts it and takes the point. */
    integers nibbles = (integers)widen_u16(at);
    if (type == dnnl_s4) {
        nibbles ^= 0x8888;
        point += 8;
    }
    return __builtin_convertvector(nibbles & 15 << 4 * i, floats) / (float)(1 << 4 * i) - point;
#endif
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
    for (; at < end; scales.at += scales.down, points.at += points.down) {
        floats of_group[DOT_COLUMNS] = {0};
        for (const char *stop = at + group_bytes; at < stop; at += COLUMN_STEP) {
            prefetch(ahead += DOT_COLUMNS * COLUMN_STEP);
            UNROLL
            for (int i = 0; i < COLUMN_STEP * 8 / bits_of(type) / LANES; i++, a += LANES) {
                UNROLL
                for (int j = 0; j < DOT_COLUMNS; j++)
                    of_group[j] = add_products(WORD_F32, of_group[j], floats_at(a),
                                               column_weights(type, at + j * pitch, i,
                                                              splat(points.at[j * points.across])));
            }
        }
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            totals[j] += of_group[j] * scales.at[j * scales.across];
    }
    const floats all = reduce_lanes(IR_add, totals, DOT_COLUMNS);
    for (int j = 0; j < DOT_COLUMNS; j++)
        sums[j] += all[j * LANES / DOT_COLUMNS];
}

/* For rows of one group. Takes the columns from `column` on that fill whole strips, and returns the
 * one after them. */
INLINE int add_strips(dtype type, int vectors, const float *a, quantized_patch b, extent size,
                      int column, float *sums)
{
    for (; column + vectors * LANES <= size.columns; column += vectors * LANES) {
        floats of_group[STRIP_VECTORS] = {0};
        const char *at = b.start + column * bits_of(type) / 8;
        for (int row = 0; row < size.rows; row++, at += b.pitch) {
            prefetch((uintptr_t)at + QUANTIZED_ROWS * b.pitch);
            UNROLL
            for (int i = 0; i < vectors; i++)
                of_group[i] =
                    add_products(WORD_F32, of_group[i], splat(a[row]),
                                 decode_quantized(type, at + i * LANES * bits_of(type) / 8) -
                                     floats_at(b.points.at + column + i * LANES));
        }
        UNROLL
        for (int i = 0; i < vectors; i++)
            *(floats *)(sums + column + i * LANES) +=
                of_group[i] * floats_at(b.scales.at + column + i * LANES);
    }
    return column;
}

INLINE void add_quantized_rows_as(dtype type, const float *a, quantized_patch b, extent size,
                                  float *sums)
{
    for (int k = 0, left = b.group, rows; k < size.rows; k += rows) {
        rows = left < QUANTIZED_ROWS ? left : QUANTIZED_ROWS;
        const extent band = {rows, size.columns};
        const int column = add_strips(type, STRIP_VECTORS, a + k, b, band, 0, sums);
        add_strips(type, 1, a + k, b, band, column, sums);
        b.start += rows * b.pitch;
        if ((left -= rows) == 0) {
            left = b.group;
            b.scales.at += b.scales.down;
            b.points.at += b.points.down;
        }
    }
}

static void add_quantized(const float *a, const quantized_patch *b, extent size, float *sums)
{
#define X(name)                                          \
    if (b->type == dnnl_##name && b->lies_by_columns)    \
        quantized_dot_as(dnnl_##name, a, b, size, sums); \
    else if (b->type == dnnl_##name)                     \
        add_quantized_rows_as(dnnl_##name, a, *b, size, sums);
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
