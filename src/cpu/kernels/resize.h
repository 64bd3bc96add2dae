/* Nearest and linear resampling of a line, with the channels in the lanes. */

typedef struct {
    const char *starts[2 * MOST_RESIZED_LINES];
    float weights[2 * MOST_RESIZED_LINES];
    int count;
} resize_terms;

enum { RESIZED_VECTORS = 4 };

/* Takes the columns from `column` on that fill whole blocks, and returns the one after them. */
INLINE int mix_blocks(dtype type, int vectors, const resize_terms *t, int column, int columns,
                      float *out)
{
    for (; column + vectors * LANES <= columns; column += vectors * LANES) {
        floats sums[RESIZED_VECTORS];
        UNROLL
        for (int i = 0; i < vectors; i++) {
            sums[i] = decode(type, t->starts[0] + (column + i * LANES) * size_of(type));
            if (t->count > 1)
                sums[i] *= t->weights[0];
        }
        for (int term = 1; term < t->count; term++) {
            UNROLL
            for (int i = 0; i < vectors; i++)
                sums[i] += t->weights[term] *
                           decode(type, t->starts[term] + (column + i * LANES) * size_of(type));
        }
        UNROLL
        for (int i = 0; i < vectors; i++)
            ((floats *)(out + column))[i] = sums[i];
    }
    return column;
}

OUT_OF_LINE void mix_last_columns(dtype type, const resize_terms *t, int column, int count,
                                  float *out)
{
    floats sum = gather(type, t->starts[0] + column * size_of(type), 1, count);
    if (t->count > 1)
        sum *= t->weights[0];
    for (int term = 1; term < t->count; term++)
        sum += t->weights[term] * gather(type, t->starts[term] + column * size_of(type), 1, count);
    *(floats *)(out + column) = sum;
}

INLINE void resize_as(dtype type, const resized_line *line, extent size, float *out, int64_t pitch)
{
    for (const resize_taps *taps = line->positions; taps < line->positions + size.rows;
         taps++, out += pitch) {
        if (line->count == 1 && taps->count == 1 && size.columns >= LANES) {
            const char *from =
                (char *)line->source.start + (line->offsets[0] + taps->offsets[0]) * size_of(type);
            for (int next = 0; next < size.columns; next += LANES) {
                const int column = within_row(next, size.columns);
                *(floats *)(out + column) = decode(type, from + column * size_of(type));
            }
            continue;
        }
        resize_terms t;
        t.count = 0;
        for (int i = 0; i < line->count; i++)
            for (int j = 0; j < taps->count; j++) {
                t.starts[t.count] = (char *)line->source.start +
                                    (line->offsets[i] + taps->offsets[j]) * size_of(type);
                t.weights[t.count++] = line->weights[i] * taps->weights[j];
            }
        if (!t.count)
            __builtin_unreachable();
        int column = mix_blocks(type, RESIZED_VECTORS, &t, 0, size.columns, out);
        column = mix_blocks(type, 1, &t, column, size.columns, out);
        if (column < size.columns)
            mix_last_columns(type, &t, column, size.columns - column, out);
    }
}

static void resize(const resized_line *line, extent size, float *out, int64_t pitch)
{
#define X(name)                           \
    if (line->source.type == dnnl_##name) \
        resize_as(dnnl_##name, line, size, out, pitch);
    CONVERTED_TYPES(X)
#undef X
}
