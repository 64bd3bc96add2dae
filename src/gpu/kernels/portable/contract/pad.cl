/* Copies lines of pixels, adding zeros round each line and after each pixel's channels. The last
 * axis runs over a padded line; `source` is placed by the others alone. */

typedef char shared_memory;

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    const index_t number = group_id() * GROUP_SIZE + item_id();
    wait_for_previous_kernel();
    if (number >= args->packs)
        return;
    index_t line = number;
    const unsigned first = (unsigned)take_digit(&line, args->extents[LANE_AXIS]) * WIDTH;
    const place at = moved_over(args, origin(), 0, RANK, number);
    operands in;
    results out;
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        const index_t pixel = (index_t)((first + lane) / PADDED_CHANNELS) - args->padding;
        const int channel = (first + lane) % PADDED_CHANNELS;
        in.source.lane[lane] = 0;
        if (channel < CHANNELS && pixel >= 0 && pixel < args->pixels)
            in.source.lane[lane] =
                args->source[at.offsets[source_index] + pixel * args->pixel_stride +
                             channel * args->channel_stride];
        evaluate(args, &in, lane, 0, &out);
    }
    store_results(args, at, true, &out);
}
