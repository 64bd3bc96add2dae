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
    floats all = LANES < 8 ? (floats)(half + (words){0}) : splat_bits(p);
    if (LANES > 8)
        all = blend(*(const integers *)is_second, splat_bits(p + 4), all);
    const words top = (words)all << *(const words *)shifts;
    return __builtin_convertvector(type == dnnl_s4 ? (integers)top >> 28 : (integers)(top >> 28),
                                   floats);
}

/* A column is read in steps of this many bytes. */
enum { COLUMN_STEP = NIBBLES_PER_LANE(LANES) * LANES / 2 };

#ifdef look_up_16
INLINE floats all_nibbles(dtype type)
{
    return type == dnnl_s4 ? (floats){0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}
                           : (floats){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}

/* A vector holds all that the nibbles of a column's group can stand for. */
INLINE void look_up_columns(dtype type, const float *a, quantized_patch b, int rows, floats *totals)
{
    floats tables[DOT_COLUMNS] = {0};
    uintptr_t ahead = (uintptr_t)b.start + DOT_COLUMNS * b.pitch;
    const char *const end = b.start + rows / 2, *next_group = b.start;
    for (const char *at = b.start; at < end; at += COLUMN_STEP, a += 2 * LANES) {
        if (at == next_group) {
            UNROLL
            for (int j = 0; j < DOT_COLUMNS; j++)
                tables[j] = (all_nibbles(type) - b.points.at[j]) * b.scales.at[j];
            b.points.at += b.points.down;
            b.scales.at += b.scales.down;
            next_group += b.group / 2;
        }
        prefetch(ahead += DOT_COLUMNS * COLUMN_STEP);
        UNROLL
        for (int i = 0; i < 2 * DOT_COLUMNS; i++) {
            const int j = i % DOT_COLUMNS, place = i / DOT_COLUMNS;
            totals[j] += floats_at(a + place * LANES) *
                         look_up_16(tables[j], widen_u8(at + j * b.pitch) >> 4 * place);
        }
    }
}
#endif

/* Vector `i` of a step's weights, less their zero point. */
INLINE floats column_weights(dtype type, const char *at, int i, floats point)
{
    if (bits_of(type) == 8)
        return decode(type, at + i * LANES) - point;
    /* A nibble is converted where it lies. One exact FMA then shifts it and takes the point. */
    integers nibbles = (integers)widen_u16(at);
    if (type == dnnl_s4) {
        nibbles ^= 0x8888;
        point += 8;
    }
    return __builtin_convertvector(nibbles & 15 << 4 * i, floats) / (float)(1 << 4 * i) - point;
}

INLINE void convert_columns(dtype type, const float *a, quantized_patch b, int rows, floats *totals)
{
    const int64_t group_bytes = b.group * bits_of(type) / 8;
    const char *at = b.start, *const end = at + rows * bits_of(type) / 8;
    /* The next columns, as one stream. */
    uintptr_t ahead = (uintptr_t)at + DOT_COLUMNS * b.pitch;
    for (; at < end; b.scales.at += b.scales.down, b.points.at += b.points.down) {
        floats of_group[DOT_COLUMNS] = {0};
        for (const char *stop = at + group_bytes; at < stop; at += COLUMN_STEP) {
            prefetch(ahead += DOT_COLUMNS * COLUMN_STEP);
            UNROLL
            for (int i = 0; i < COLUMN_STEP * 8 / bits_of(type) / LANES; i++, a += LANES) {
                UNROLL
                for (int j = 0; j < DOT_COLUMNS; j++)
                    of_group[j] = add_product(
                        of_group[j], floats_at(a),
                        column_weights(type, at + j * b.pitch, i, splat(b.points.at[j])));
            }
        }
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            totals[j] += of_group[j] * b.scales.at[j];
    }
}

INLINE void quantized_dot_as(dtype type, const float *a, const quantized_patch *b, extent size,
                             float *sums)
{
    floats totals[DOT_COLUMNS] = {0};
#ifdef look_up_16
    if (bits_of(type) == 4)
        look_up_columns(type, a, *b, size.rows, totals);
    else
#endif
        convert_columns(type, a, *b, size.rows, totals);
    const floats all = reduce_lanes(IR_add, totals, DOT_COLUMNS);
    for (int j = 0; j < DOT_COLUMNS; j++)
        sums[j] += all[j * LANES / DOT_COLUMNS];
}

/* A vector of a row's weights, in an order of their own: with tables, the two words of nibbles take
 * the lanes in turn. */
INLINE floats row_weights(dtype type, const char *at)
{
#ifdef look_up_16
    typedef uint64_t pairs VECTOR;
    const words shifts = {0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20, 24, 24, 28, 28};
    uint64_t pair;
    memcpy(&pair, at, sizeof pair);
    if (bits_of(type) == 4)
        return look_up_16(all_nibbles(type), (words)(pair + (pairs){0}) >> shifts);
#endif
    return decode_quantized(type, at);
}

/* From the columns' order into that one, or back. */
INLINE floats reorder_lanes(dtype type, floats x, bool goes_back)
{
#ifdef look_up_16
    const integers there = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15},
                   back = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    if (bits_of(type) == 4)
        return look_up_16(x, goes_back ? back : there);
#endif
    (void)type, (void)goes_back;
    return x;
}

/* For rows of one group. Takes the columns from `column` on that fill whole strips, and returns the
 * one after them. */
INLINE int add_strips(dtype type, int vectors, const float *a, quantized_patch b, extent size,
                      int column, float *sums)
{
    for (; column + vectors * LANES <= size.columns; column += vectors * LANES) {
        floats of_group[STRIP_VECTORS] = {0}, points[STRIP_VECTORS];
        UNROLL
        for (int i = 0; i < vectors; i++)
            points[i] = reorder_lanes(type, floats_at(b.points.at + column + i * LANES), false);
        const char *at = b.start + column * bits_of(type) / 8;
        for (int row = 0; row < size.rows; row++, at += b.pitch) {
            prefetch((uintptr_t)at + QUANTIZED_ROWS * b.pitch);
            UNROLL
            for (int i = 0; i < vectors; i++)
                of_group[i] =
                    add_product(of_group[i], splat(a[row]),
                                row_weights(type, at + i * LANES * bits_of(type) / 8) - points[i]);
        }
        UNROLL
        for (int i = 0; i < vectors; i++)
            *(floats *)(sums + column + i * LANES) += reorder_lanes(type, of_group[i], true) *
                                                      floats_at(b.scales.at + column + i * LANES);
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

static void load_nibbles(dtype type, const char *from, int count, float *out)
{
    for (int i = 0; i < count; i += LANES)
        *(floats *)(out + i) = type == dnnl_s4 ? decode_quantized(dnnl_s4, from + i / 2)
                                               : decode_quantized(dnnl_u4, from + i / 2);
}
