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

FUNCTION results finish_position(const arguments *args, const operands *in, const accumulator *sums)
{
    results out;
    UNROLL
    for (int c = 0; c < CHANNELS; c++)
        evaluate(args, in, c, &sums[c], &out);
    return out;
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
            const results out = finish_position(args, &in, sums);
            store_results(args, place_of(args, t, h, w), true, &out);
        }
    }
}
#endif

/* A prologue gets the pixels in `kept`, in the tile's order and PIXEL_BYTES apart. */
FUNCTION void convolve_tile(const arguments *args, tile t, LOCAL char *kept)
{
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
        for (int w = 0; w < TILE_W; w++) {
            if (!is_output(args, &t, h, w))
                continue;
            const results out = finish_position(args, &in[w], sums[h][w]);
#if IS_PROLOGUE
            *(decltype(out.result) *)(kept + (h * TILE_W + w) * PIXEL_BYTES) = out.result;
#else
            store_results(args, place_of(args, &t, h, w), true, &out);
#endif
        }
    }
}

FUNCTION tile numbered_tile(const arguments *args, index_t number, index_t pack)
{
    tile t;
    t.channel = pack * CHANNELS;
    take_tile(args, &number, &t);
    t.image = number;
    return t;
}

#if IS_PROLOGUE
/* All channels of TILES tiles. Each pixel's number goes to `rows`, or -1 if there is none. */
FUNCTION void run_into(const arguments *args, index_t first, char *kept, index_t *rows)
{
    enum { PIXELS = TILE_H * TILE_W };
    const index_t images = args->extents[0].value, packs = args->extents[LANE_AXIS].value;
    for (int i = item_id(); i < KEPT_ROWS; i += GROUP_SIZE) {
        const tile t = numbered_tile(args, first + i / PIXELS, 0);
        const int h = i % PIXELS / TILE_W, w = i % TILE_W;
        const index_t line = t.image * args->extents[1].value + position_of(args, &t, 0, h);
        rows[i] = i < TILES * PIXELS && t.image < images && is_output(args, &t, h, w)
                      ? line * args->extents[2].value + position_of(args, &t, 1, w)
                      : -1;
    }
    wait_for_previous_kernel();
    NO_UNROLL
    for (index_t i = item_id(); i < TILES * packs; i += GROUP_SIZE) {
        index_t own = i;
        const index_t pack = take_digit(&own, args->extents[LANE_AXIS]);
        const tile t = numbered_tile(args, first + own, pack);
        if (t.image < images)
            convolve_tile(args, t,
                          kept + own * PIXELS * PIXEL_BYTES + t.channel * sizeof(result_type));
    }
}
#else
FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t number = group_in_order(args) * GROUP_SIZE + item_id();
    wait_for_previous_kernel();
    if (number >= args->items)
        return;
    const index_t pack = take_digit(&number, args->extents[LANE_AXIS]);
    convolve_tile(args, numbered_tile(args, number, pack), 0);
}
#endif
