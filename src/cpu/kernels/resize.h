/* Nearest and linear resampling of a line, with the channels in the lanes. */

/* `part` is 0 for a whole vector. */
INLINE floats mix_taps(dtype type, int part, const char *line, resize_taps taps)
{
    const char *first = line + taps.offsets[0] * size_of(type);
    const floats x = part ? gather(type, first, 1, part) : decode(type, first);
    if (taps.count == 1)
        return x;
    const char *second = line + taps.offsets[1] * size_of(type);
    return x * taps.weights[0] +
           (part ? gather(type, second, 1, part) : decode(type, second)) * taps.weights[1];
}

INLINE void resize_as(dtype type, int part, resized_line line, extent size, float *out,
                      int64_t pitch)
{
    const char *const first = (char *)line.source.start + line.offsets[0] * size_of(type);
    const int64_t to_second = (line.offsets[line.count > 1] - line.offsets[0]) * size_of(type);
    if (!part && size.columns == LANES && line.count == 2) { /* as in a blocked layout */
        for (const resize_taps *taps = line.positions; taps < line.positions + size.rows;
             taps++, out += pitch)
            *(floats *)out = mix_taps(type, 0, first, *taps) * line.weights[0] +
                             mix_taps(type, 0, first + to_second, *taps) * line.weights[1];
        return;
    }
    for (int row = 0; row < size.rows; row++, out += pitch) {
        if (line.count == 1 && line.positions[row].count == 1 && !part) {
            const char *from = first + line.positions[row].offsets[0] * size_of(type);
            for (int column = 0; column < size.columns - LANES; column += LANES)
                *(floats *)(out + column) = decode(type, from + column * size_of(type));
            *(floats *)(out + size.columns - LANES) =
                decode(type, from + (size.columns - LANES) * size_of(type));
            continue;
        }
        const resize_taps taps = line.positions[row];
        for (int next = 0; next < size.columns; next += LANES) {
            const int column = part ? 0 : within_row(next, size.columns);
            const char *from = first + column * size_of(type);
            floats x = mix_taps(type, part, from, taps);
            if (line.count > 1)
                x = x * line.weights[0] +
                    mix_taps(type, part, from + to_second, taps) * line.weights[1];
            for (int i = 2; i < line.count; i++)
                x += mix_taps(type, part,
                              from + (line.offsets[i] - line.offsets[0]) * size_of(type), taps) *
                     line.weights[i];
            *(floats *)(out + column) = x;
        }
    }
}

static void resize(const resized_line *line, extent size, float *out, int64_t pitch)
{
    if (size.columns < LANES) {
        resize_as(line->source.type, size.columns, *line, size, out, pitch);
        return;
    }
#define X(name)                           \
    if (line->source.type == dnnl_##name) \
        resize_as(dnnl_##name, 0, *line, size, out, pitch);
    CONVERTED_TYPES(X)
#undef X
}
