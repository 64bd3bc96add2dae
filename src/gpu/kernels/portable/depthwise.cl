/* A depthwise convolution, or the gradient of its source. Each work-item has one tile. */

typedef char shared_memory;

FUNCTION place place_of(const arguments *args, const tile *t, int h, int w)
{
    const place image = moved(args, moved(args, origin(), 0, t->image), LANE_AXIS, t->channel);
    return moved(args, moved(args, image, 1, position_of(args, t, 0, h)), 2,
                 position_of(args, t, 1, w));
}

FUNCTION bool is_output(const arguments *args, const tile *t, int h, int w)
{
    return (position_of(args, t, 0, h) < args->extents[1].value) &
           (position_of(args, t, 1, w) < args->extents[2].value);
}

FUNCTION void finish_position(const arguments *args, place at, const operands *in,
                              const accumulator *sums)
{
    results out;
    UNROLL
    for (int c = 0; c < CHANNELS; c++)
        evaluate(args, in, c, &sums[c], &out);
    store_results(args, at, true, &out);
}

#if TRANSPOSED && !INTEGER_INPUTS
/* Here the zeros round the source are no terms, so a weight that is not finite must not meet them.
 */
FUNCTION void redo_tile(const arguments *args, const tile *t)
{
    NO_UNROLL
    for (int i = 0; i < TILE_H * TILE_W; i++) {
        const int h = i / TILE_W, w = i % TILE_W;
        channel_values sums = {0}, source, tap;
        NO_UNROLL
        for (int j = 0; j < REACH(H) * REACH(W); j++) {
            const int y = j / REACH(W), x = j % REACH(W), tap_h = TAP(H, h, y),
                      tap_w = TAP(W, w, x);
            const bool is_term = tap_h >= 0 && tap_h < TAPS_H && tap_w >= 0 && tap_w < TAPS_W &&
                                 is_in_source(args, t, 0, y) && is_in_source(args, t, 1, x);
            LOAD_CHANNELS(source, source,
                          ELEMENT(source, t, element_of(args, t, 0, y), element_of(args, t, 1, x)),
                          is_term);
            LOAD_CHANNELS(weights, tap, ELEMENT(weights, t, tap_h, tap_w), is_term);
            UNROLL
            for (int c = 0; c < CHANNELS; c++)
                sums[c] += source[c] * tap[c];
        }
        operands in;
        if (is_output(args, t, h, w)) {
            load_operands(args, place_of(args, t, h, w), ALL_OPERANDS, &in);
            finish_position(args, place_of(args, t, h, w), &in, sums);
        }
    }
}
#endif

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t number = group_in_order(args) * GROUP_SIZE + item_id();
    wait_for_previous_kernel();
    if (number >= args->items)
        return;
    tile t;
    t.channel = take_digit(&number, args->extents[LANE_AXIS]) * CHANNELS;
    take_tile(args, &number, &t);
    t.image = number;

    channel_values sums[TILE_H][TILE_W] = {{{0}}}, taps[TAPS_H][TAPS_W];
    UNROLL
    for (int h = 0; h < TAPS_H; h++) {
        GLOBAL const weights_type *line = ELEMENT(weights, &t, h, 0);
        KEEP_POINTER(line);
        UNROLL
        for (int w = 0; w < TAPS_W; w++)
            LOAD_CHANNELS(weights, taps[h][w], line + (int64)w * args->weights_strides[2], true);
    }
    multiply_tile(args, &t, sums, taps);
#if TRANSPOSED && !INTEGER_INPUTS
    /* The first positions between them meet every tap. */
    accumulator zero = 0;
    UNROLL
    for (int i = 0; i < STEP_H * STEP_W * CHANNELS; i++)
        zero += 0 * sums[i / CHANNELS / STEP_W][i / CHANNELS % STEP_W][i % CHANNELS];
    if (zero != 0) {
        redo_tile(args, &t);
        return;
    }
#endif

    UNROLL
    for (int h = 0; h < TILE_H; h++) {
        operands in[TILE_W];
        UNROLL
        for (int w = 0; w < TILE_W; w++)
            if (is_output(args, &t, h, w))
                load_operands(args, place_of(args, &t, h, w), ALL_OPERANDS, &in[w]);
        UNROLL
        for (int w = 0; w < TILE_W; w++)
            if (is_output(args, &t, h, w))
                finish_position(args, place_of(args, &t, h, w), &in[w], sums[h][w]);
    }
}
