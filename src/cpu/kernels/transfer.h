/* Between a tensor's elements and floats. The includer defines the widening and narrowing of one
 * vector, zip_low() and zip_high(), and read_part() and write_part() for less than a vector. */
#pragma once

INLINE char *element_at(dtype type, const patch *p, int row, int column)
{
    return (char *)p->start + (row * p->down + column * p->across) * size_of(type);
}

INLINE floats decode(dtype type, const void *p)
{
    switch (type) {
    case dnnl_f32:
        return *(const loose_floats *)p;
    case dnnl_f16:
        return widen_f16(p);
    case dnnl_bf16:
        return (floats)(widen_u16(p) << 16);
    case dnnl_s32:
        return __builtin_convertvector(*(const integers *)p, floats);
    case dnnl_s8:
        return __builtin_convertvector(widen_s8(p), floats);
    default:
        return __builtin_convertvector(widen_u8(p), floats);
    }
}

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
INLINE integers saturated(floats x, float low, float high)
{
    /* In this order, the comparison with 0 also drops NaN. */
    x = low == 0 ? at_least(splat(0), x) : at_least(blend(x == x, x, splat(0)), splat(low));
    return nearest_integers(at_most(x, splat(high)));
}

INLINE void encode(dtype type, void *p, floats x)
{
    const words bits = (words)x;
    if (type == dnnl_f32)
        *(floats *)p = x;
    else if (type == dnnl_f16)
        narrow_f16(p, x);
    else if (type == dnnl_bf16)
        narrow_16(p, (words)blend(x == x, (floats)(bits + 0x7fff + (bits >> 16 & 1)),
                                  splat(__builtin_nanf(""))) >>
                         16);
    else if (type == dnnl_s32) /* No float lies between the limit here and the type's. */
        *(integers *)p = saturated(x, -0x1p31F, 0x1p31F - 128) | ((x >= 0x1p31F) & 127);
    else
        narrow_8(p, saturated(x, type == dnnl_s8 ? -128 : 0, type == dnnl_s8 ? 127 : 255));
}
// NOLINTEND(misc-redundant-expression)

/* These take the first `count` lanes, or all, from elements that are `stride` apart. */
INLINE floats gather_as(dtype type, const char *p, int64_t stride, int count)
{
    const int size = size_of(type);
    floats staged = {0};
    count = count < LANES ? count : LANES;
    if (stride == 1)
        read_part(&staged, p, count * size);
    else
        for (int i = 0; i < count; i++)
            memcpy((char *)&staged + i * size, p + i * stride * size, size);
    return decode(type, &staged);
}

/* Up to 32 bytes, as two moves that may overlap. A masked store would wait for them to pass through
 * memory. */
INLINE void write_short(char *to, const char *from, int bytes)
{
    UNROLL
    for (int size = 16; size > 0; size /= 2)
        if (bytes >= size) {
            memcpy(to, from, size);
            memcpy(to + bytes - size, from + bytes - size, size);
            return;
        }
}

INLINE void scatter(dtype type, char *p, int64_t stride, int count, floats x)
{
    const int size = size_of(type);
    floats staged;
    encode(type, &staged, x);
    count = count < LANES ? count : LANES;
    if (stride == 1 && size < 4)
        write_short(p, (const char *)&staged, count * size);
    else if (stride == 1)
        write_part(p, &staged, count * size);
    else
        for (int i = 0; i < count; i++)
            memcpy(p + i * stride * size, (const char *)&staged + i * size, size);
}

#define CONVERTED_TYPES(X) X(f32) X(f16) X(bf16) X(s32) X(s8) X(u8)

/* One copy serves all loops. Only the commonest case is inlined. */
OUT_OF_LINE floats gather_any(dtype type, const char *p, int64_t stride, int count)
{
#define X(name)              \
    if (type == dnnl_##name) \
        return gather_as(dnnl_##name, p, stride, count);
    CONVERTED_TYPES(X)
#undef X
    __builtin_unreachable();
}

INLINE floats gather(dtype type, const char *p, int64_t stride, int count)
{
    return type == dnnl_f32 && stride == 1 ? gather_as(dnnl_f32, p, 1, count)
                                           : gather_any(type, p, stride, count);
}

/* A perfect shuffle rotates an element's index by one bit, so log2(LANES) of them transpose. */
static void transpose(const floats *square, float *out, int64_t pitch)
{
    floats now[LANES], next[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        now[i] = square[i];
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = zip_low(now[i], now[i + LANES / 2]);
            next[2 * i + 1] = zip_high(now[i], now[i + LANES / 2]);
        }
        UNROLL
        for (int i = 0; i < LANES; i++)
            now[i] = next[i];
    }
    UNROLL
    for (int i = 0; i < LANES; i++)
        *(floats *)(out + i * pitch) = now[i];
}

/* Column-major memory is transposed in squares. Returns how many rows whole squares cover. */
INLINE int rows_in_squares(const patch *p, extent size)
{
    return p->down == 1 && p->across != 1 && size.columns > 1 ? size.rows / LANES * LANES : 0;
}

/* Column `i` of a square. Past the tile's edge, its first column stands in. */
INLINE floats load_column(dtype type, const patch *from, extent size, int row, int column, int i)
{
    enum { FURTHEST_AHEAD = 64 };
    const char *p = element_at(type, from, row, column + i < size.columns ? column + i : column);
    const int ahead = size.rows < FURTHEST_AHEAD ? size.rows : FURTHEST_AHEAD;
    prefetch((uintptr_t)p + ahead * size_of(type));
    return decode(type, p);
}

INLINE void load_as(dtype type, patch from, extent size, float *out, int64_t pitch)
{
    const int squared = rows_in_squares(&from, size);
    for (int column = 0; column < size.columns && squared; column += LANES)
        for (int row = 0; row < squared; row += LANES) {
            floats square[LANES];
            if (type == dnnl_f32) {
                UNROLL
                for (int i = 0; i < LANES; i++)
                    square[i] = load_column(type, &from, size, row, column, i);
            } else {
                for (int i = 0; i < LANES; i++)
                    square[i] = load_column(type, &from, size, row, column, i);
            }
            transpose(square, out + row * pitch + column, pitch);
        }
    const int whole = from.across == 1 ? size.columns / LANES * LANES : 0;
    for (int row = squared; row < size.rows; row++) {
        const char *start = element_at(type, &from, row, 0);
        floats *to = (floats *)(out + row * pitch);
        if (type == dnnl_f32 && from.across > 1) {
            to[(size.columns - 1) / LANES] = splat(0);
#pragma GCC unroll 4
            for (int i = 0; i < size.columns; i++)
                ((loose_word *)to)[i] = ((const loose_word *)start)[i * from.across];
            continue;
        }
        for (int column = 0; column < whole; column += LANES)
            *to++ = decode(type, start + column * size_of(type));
        for (int column = whole; column < size.columns; column += LANES) {
            const char *p = element_at(type, &from, row, column);
            *to++ = from.across ? gather(type, p, from.across, size.columns - column)
                                : (floats)(((words)gather(type, p, 1, 1))[0] + (words){0});
        }
    }
}

/* It reads no value past the end of a row, unless it transposes rows shorter than a vector. */
INLINE void store_as(dtype type, patch to, extent size, tile_ref values)
{
    const int squared = rows_in_squares(&to, size);
    for (int next = 0; next < size.columns && squared; next += LANES)
        for (int row = 0, column = within_row(next, size.columns); row < squared; row += LANES) {
            floats square[LANES];
            for (int i = 0; i < LANES; i++)
                square[i] = tile_vector(&values, row + i, column);
            transpose(square, (float *)square, LANES);
            for (int i = 0; i < LANES && column + i < size.columns; i++) {
                char *p = element_at(type, &to, row, column + i);
                encode(type, p, square[i]);
                prefetch((uintptr_t)p + size.rows * size_of(type));
            }
        }
    const bool is_whole = to.across == 1 && size.columns >= LANES;
    for (int row = squared; row < size.rows && is_whole; row++)
        for (int next = 0; next < size.columns; next += LANES) {
            const int column = within_row(next, size.columns);
            encode(type, element_at(type, &to, row, 0) + column * size_of(type),
                   tile_vector(&values, row, column));
        }
    for (int row = squared; row < size.rows && !is_whole; row++)
        for (int column = 0; column < size.columns; column += LANES) {
            const float *from = tile_at(&values, row, column);
            const int count = size.columns - column;
            scatter(type, element_at(type, &to, row, column), to.across, count,
                    values.is_splat ? splat_bits(from)
                                    : gather(dnnl_f32, (const char *)from, 1, count));
        }
}

static void load(const patch *from, extent size, float *out, int64_t pitch)
{
#define X(name)                    \
    if (from->type == dnnl_##name) \
        load_as(dnnl_##name, *from, size, out, pitch);
    CONVERTED_TYPES(X)
#undef X
}

static void store(const patch *to, extent size, const tile_ref *values)
{
#define X(name)                  \
    if (to->type == dnnl_##name) \
        store_as(dnnl_##name, *to, size, *values);
    CONVERTED_TYPES(X)
#undef X
}

static void insert(word_format format, int place, const float *values, int count, float *out)
{
    const int bits = 32 / elements_per_word(format);
    for (int i = 0; i < count; i += LANES) {
        const floats x = floats_at(values + i);
        const words top =
            format == WORD_2_BF16 ? (words)x : (words)nearest_integers(x) << (32 - bits);
        words *word = (words *)(out + i);
        *word = top >> (32 - bits - place * bits) | (place ? *word : (words){0});
    }
}

/* To 16 bits. */
INLINE words widen_element(dtype type, const char *p)
{
    if (type == dnnl_bf16)
        return widen_u16(p);
    if (type == dnnl_u8)
        return (words)widen_u8(p);
    return (words)widen_s8(p) & 0xffff;
}

INLINE words make_word(dtype type, int elements, const char *from, word_elements of)
{
    words word = {0};
    UNROLL
    for (int place = 0; place < elements; place++)
        if (place < of.count)
            word |= widen_element(type, from + place * of.apart * size_of(type))
                    << place * 32 / elements;
    return word;
}

INLINE void interleave_as(dtype type, int elements, const patch *from, word_elements of,
                          extent size, float *out)
{
    enum { PANEL_COLUMNS = KERNEL_VECTORS * LANES };
    const patch p = {from->start, type, from->down, 1};
    for (int row = 0; row < size.rows; row++, out += PANEL_COLUMNS) {
        const char *start = element_at(type, &p, row, 0);
        if (size.columns == PANEL_COLUMNS && of.count == elements) {
            UNROLL
            for (int i = 0; i < KERNEL_VECTORS; i++)
                ((words *)out)[i] = make_word(type, elements, start + i * LANES * size_of(type),
                                              (word_elements){elements, of.apart});
        } else if (size.columns >= LANES || (row + 1 < size.rows && p.down >= LANES)) {
            /* A short row may read on, towards the next. */
            for (int next = 0; next < size.columns; next += LANES) {
                const int column = within_row(next, size.columns);
                *(words *)(out + column) =
                    make_word(type, elements, start + column * size_of(type), of);
            }
        } else {
            floats staged[4] = {0};
            for (int place = 0; place < of.count; place++)
                read_part(staged + place, start + place * of.apart * size_of(type),
                          size.columns * size_of(type));
            *(words *)out = make_word(type, elements, (const char *)staged,
                                      (word_elements){elements, sizeof(floats) / size_of(type)});
        }
    }
}

static void interleave(word_format format, const patch *from, word_elements of, extent size,
                       float *out)
{
    if (format == WORD_4_BYTES)
        interleave_as(dnnl_u8, 4, from, of, size, out);
    else if (format == WORD_2_BF16)
        interleave_as(dnnl_bf16, 2, from, of, size, out);
    else if (from->type == dnnl_s8)
        interleave_as(dnnl_s8, 2, from, of, size, out);
    else
        interleave_as(dnnl_u8, 2, from, of, size, out);
}

static void pair_bytes(const float *low, const float *high, bool is_signed, int rows, float *out)
{
    typedef int16_t halves VECTOR;
    const uint32_t kept = is_signed ? UINT32_MAX : 0x00ff00ff;
    for (int i = 0; i < rows * KERNEL_VECTORS; i++) {
        const words x = ((const words *)low)[i], y = ((const words *)high)[i];
        const words pairs[] = {(x & 0xffff) | y << 16, x >> 16 | (y & 0xffff0000)};
        words *to = (words *)out + i / KERNEL_VECTORS * 4 * KERNEL_VECTORS + i % KERNEL_VECTORS;
        UNROLL
        for (int byte = 0; byte < 4; byte++)
            to[byte * KERNEL_VECTORS] =
                (words)((halves)(pairs[byte / 2] << (byte % 2 ? 0 : 8)) >> 8) & kept;
    }
}
