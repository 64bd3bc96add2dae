/* The coordinates of im2col loads. */

#if WINDOW_RANK
/* Where the window of an output pixel starts, and how far a tap lies from there. */
struct window_start {
    int x[4];
};
struct tap_shift {
    unsigned short x[3];
};

FUNCTION window_start start_of_pixel(const arguments *args, index_t pixel)
{
    window_start start = {};
    UNROLL
    for (int i = WINDOW_RANK - 1; i >= 0; i--)
        start.x[WINDOW_RANK - 1 - i] =
            take_digit(&pixel, args->outputs[i]) * args->pixel_steps[i] - args->paddings[i];
    start.x[WINDOW_RANK] = pixel;
    return start;
}

/* Also adds to `weights` the tap's place in their map. */
FUNCTION tap_shift shift_of_tap(const arguments *args, index_t tap, int *weights)
{
    tap_shift shift = {};
    UNROLL
    for (int i = WINDOW_RANK - 1; i >= 0; i--) {
        const index_t along = i == 0 ? tap : take_digit(&tap, args->taps[i]);
        shift.x[WINDOW_RANK - 1 - i] = along * args->dilations[i];
        *weights += along * args->tap_moves[i];
    }
    return shift;
}
#endif
