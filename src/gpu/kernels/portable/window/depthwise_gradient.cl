/* One image's part of the gradient of a depthwise convolution's weights. The step's `weights` are
 * the gradient of the convolution's result, which is what the tiles cover, and its outputs are the
 * taps.
 *
 * A group has PACKS packs of channels, and one slice of an image's tiles. Its WALKERS take turns at
 * those, and add their sums at the end. */

#define WALKERS (GROUP_SIZE / PACKS)
#define LINE_SUMS (TAPS_W * PACKS * CHANNELS)

typedef struct ALIGNED(16) {
    accumulator sums[WALKERS][LINE_SUMS];
} shared_memory;

FUNCTION bool is_position(const arguments *args, const tile *t, int axis, int number)
{
    return position_of(args, t, axis, number) < args->positions[axis];
}

/* A tile's positions past the image are zeros, which make NaN of an infinite source. This does one
 * sum of one channel again, without them. */
FUNCTION accumulator sum_by_terms(const arguments *args, tile t, index_t first, index_t end,
                                  int tap_h, int tap_w)
{
    accumulator sum = 0;
    NO_UNROLL
    for (index_t next = first; next < end && sum == sum; next++) {
        index_t number = next;
        take_tile(args, &number, &t);
        NO_UNROLL
        for (int i = 0; i < TILE_H * TILE_W; i++) {
            const int h = i / TILE_W, w = i % TILE_W, y = h * STEP_H + tap_h,
                      x = w * STEP_W + tap_w;
            accumulator source = 0;
            if (is_in_source(args, &t, 0, y) && is_in_source(args, &t, 1, x))
                source = decode_source(
                    *ELEMENT(source, &t, element_of(args, &t, 0, y), element_of(args, &t, 1, x)));
            if (is_position(args, &t, 0, h) && is_position(args, &t, 1, w))
                sum += source * decode_weights(*ELEMENT(weights, &t, position_of(args, &t, 0, h),
                                                        position_of(args, &t, 1, w)));
        }
    }
    return sum;
}

FUNCTION void add_tile(const arguments *args, const tile *t, channel_values sums[TAPS_H][TAPS_W])
{
    channel_values positions[TILE_H][TILE_W];
    UNROLL
    for (int h = 0; h < TILE_H; h++) {
        GLOBAL const weights_type *line =
            ELEMENT(weights, t, position_of(args, t, 0, h), t->first[1]);
        const index_t pitch = (IS_DILATED ? args->spacings[1].value : 1) * args->weights_strides[2];
        KEEP_POINTER(line);
        UNROLL
        for (int w = 0; w < TILE_W; w++)
            LOAD_CHANNELS(weights, positions[h][w], line + (int64)w * pitch,
                          is_position(args, t, 0, h) & is_position(args, t, 1, w));
    }
    multiply_tile(args, t, positions, sums);
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int pack = item_id() % PACKS, walker = item_id() / PACKS;
    index_t output_image = group_id();
    const index_t first_channel =
        take_digit(&output_image, args->channel_blocks) * PACKS * CHANNELS;
    tile t = {output_image, first_channel + pack * CHANNELS};
    const index_t first = take_digit(&t.image, args->slices) * args->tiles_per_slice;
    const index_t end =
        MIN(first + args->tiles_per_slice, args->tiles[0].value * args->tiles[1].value);

    channel_values sums[TAPS_H][TAPS_W] = {{{0}}};
    wait_for_previous_kernel();
    NO_UNROLL
    for (index_t next = first + walker; next < end && t.channel < args->lane_extent;
         next += WALKERS) {
        index_t number = next;
        take_tile(args, &number, &t);
        add_tile(args, &t, sums);
    }

    ALWAYS_UNROLL
    for (int tap_h = 0; tap_h < TAPS_H; tap_h++) {
        group_barrier();
        UNROLL
        for (int i = 0; i < TAPS_W * CHANNELS; i++)
            shared->sums[walker][(i / CHANNELS * PACKS + pack) * CHANNELS + i % CHANNELS] =
                sums[tap_h][i / CHANNELS][i % CHANNELS];
        group_barrier();
        NO_UNROLL
        for (int i = item_id(); i < LINE_SUMS; i += GROUP_SIZE) {
            const int tap_w = i / (PACKS * CHANNELS);
            t.channel = first_channel + i % (PACKS * CHANNELS);
            accumulator sum = 0;
            UNROLL
            for (int other = 0; other < WALKERS; other++)
                sum += shared->sums[other][i];
            if (sum != sum && t.channel < args->lane_extent)
                sum = sum_by_terms(args, t, first, end, tap_h, tap_w);
            finish_sums(args,
                        moved(args, moved(args, moved(args, origin(), 0, output_image), 1, tap_h),
                              2, tap_w),
                        t.channel, &sum);
        }
    }
}
