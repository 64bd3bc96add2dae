/* Resampling along one axis, for the host and for devices. Positions are whole multiples of
 * 1 / (2 * new_length) of an old element, so nothing depends on rounding.
 * The includer defines `real`, FUNCTION, and an integer `coordinate` that holds six times the
 * product of the two lengths. */

typedef struct {
    coordinate old_length, new_length;
    bool is_linear;
    bool is_transposed; /* reads the new elements and writes the old, as a gradient does */
} resampled_axis;

typedef struct {
    coordinate first, end;
} tap_range;

FUNCTION resampled_axis resampled(coordinate inputs, coordinate outputs, bool is_linear,
                                  bool is_transposed)
{
    const resampled_axis a = {is_transposed ? outputs : inputs, is_transposed ? inputs : outputs,
                              is_linear, is_transposed};
    return a;
}

/* From the start of the axis to the centre of new element `i`. */
FUNCTION coordinate centre_of(resampled_axis a, coordinate i)
{
    return (2 * i + 1) * a.old_length;
}

/* The same from the centre of the first old element, and no further out than the outer centres. */
FUNCTION coordinate between_centres(resampled_axis a, coordinate i)
{
    const coordinate at = centre_of(a, i) - a.new_length;
    const coordinate last = 2 * a.new_length * (a.old_length - 1);
    return at < 0 ? 0 : at > last ? last : at;
}

/* How many new elements have their centre before `position`. */
FUNCTION coordinate centres_before(resampled_axis a, coordinate position)
{
    return (position + a.old_length - 1) / (2 * a.old_length);
}

/* The inputs that have a weight other than 0 in `output`. */
FUNCTION tap_range find_taps(resampled_axis a, coordinate output)
{
    const coordinate half_pitch = a.new_length, pitch = 2 * half_pitch;
    tap_range taps;
    if (!a.is_transposed) {
        const coordinate at = a.is_linear ? between_centres(a, output) : centre_of(a, output);
        taps.first = at / pitch;
        taps.end = taps.first + (a.is_linear && at != taps.first * pitch ? 2 : 1);
    } else if (!a.is_linear) {
        taps.first = centres_before(a, output * pitch);
        taps.end = centres_before(a, (output + 1) * pitch);
    } else {
        taps.first = output == 0 ? 0 : centres_before(a, output * pitch - half_pitch + 1);
        taps.end = output == a.old_length - 1
                       ? a.new_length
                       : centres_before(a, (output + 1) * pitch + half_pitch);
    }
    return taps;
}

FUNCTION real tap_weight(resampled_axis a, coordinate output, coordinate tap)
{
    if (!a.is_linear)
        return 1;
    const coordinate pitch = 2 * a.new_length;
    const coordinate apart = a.is_transposed ? between_centres(a, tap) - output * pitch
                                             : between_centres(a, output) - tap * pitch;
    return (real)(pitch - (apart < 0 ? -apart : apart)) * (1 / (real)pitch);
}
