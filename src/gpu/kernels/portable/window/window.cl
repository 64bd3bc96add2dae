/* Each work-item reduces the windows of RUN outputs along the last spatial axis, for WIDTH
 * channels. Taps outside the source read as PADDING, so that there are no branches and all loads
 * can be in flight at once. */

#define LAST (SPATIAL_RANK - 1)
#if UNROLLS_TAPS
#define FOR_TAPS \
    UNROLL for
#else
#define FOR_TAPS for
#define LINES args->lines
#define LINE_SPAN args->taps[LAST]
#endif
#if UNROLLS_LINES
#define FOR_LINES \
    UNROLL for
#else
#define FOR_LINES \
    NO_UNROLL for
#endif
#if INTEGER_INPUTS
#define LOWEST (-2147483647 - 1)
#else
#define LOWEST (-INFINITY)
#endif

typedef char shared_memory;

typedef struct {
    accumulator value[WIDTH], extra[WIDTH], shrink[WIDTH]; /* the inputs of the epilogue */
    accumulator value_excess[WIDTH], extra_excess[WIDTH];
    unsigned pairs[(WIDTH + 1) / 2]; /* maxima of 16-bit floats, which need no decoding */
} window_state;

FUNCTION void reduce_tap(window_state *w, source_lanes source, weights_lanes weights, index_t tap,
                         bool is_inside)
{
#ifdef PAIR_TYPE
    UNROLL
    for (int i = 0; i < WIDTH / 2; i++)
        asm("max.NaN." PAIR_TYPE " %0, %0, %1;" : "+r"(w->pairs[i]) : "r"(source.words[i]));
#else
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        const accumulator x = decode_source(source.lane[lane]), before = w->value[lane];
        if (REDUCE_OP != OP_MAX) {
            ADD_TERM(w->value[lane], w->value_excess[lane],
                     REDUCE_OP == OP_WEIGHTED_SUM ? x * decode_weights(weights.lane[lane])
                                                  : x * w->shrink[lane]);
            ADD_TERM(w->extra[lane], w->extra_excess[lane], is_inside);
        } else if (PADS_WITH_LOWEST) {
            w->value[lane] = formula_max(before, x);
        } else if (is_inside && (w->extra[lane] < 0 || (before == before && !(x <= before)))) {
            w->value[lane] = x;
            w->extra[lane] = tap;
        }
    }
#endif
}

FUNCTION accumulator reduced_value(const window_state *w, int lane)
{
#ifdef PAIR_TYPE
    return decode_source((source_type)(w->pairs[lane / 2] >> lane % 2 * 16));
#else
    return w->value[lane];
#endif
}

#if TRANSPOSED
/* Adds what one position of the source gives to the output at `index`. */
FUNCTION void reduce_source(const arguments *args, const index_t *index, const index_t *position,
                            int lanes, window_state *window)
{
    const bool has_argmax = REDUCE_OP == OP_ARGMAX_SUM;
    index_t source =
        index[0] * args->source_strides[0] + index[LANE_AXIS] * args->source_strides[LANE_AXIS];
    index_t weights =
        index[0] * args->weights_strides[0] + index[LANE_AXIS] * args->weights_strides[LANE_AXIS];
    index_t number = 0;
    UNROLL
    for (int axis = 0; axis <= LAST; axis++) {
        const index_t shift =
            index[1 + axis] + args->paddings[axis] - position[axis] * args->steps[axis];
        const index_t tap = shift / args->dilations[axis];
        if (tap * args->dilations[axis] != shift)
            return;
        number = number * args->taps[axis] + tap;
        source += position[axis] * args->source_strides[1 + axis];
        weights += (has_argmax ? position[axis] : tap) * args->weights_strides[1 + axis];
    }
    source_lanes x;
    weights_lanes weight = {{0}};
    LOAD_LANES(source_lanes, x, args->source + source, args->source_strides[LANE_AXIS], lanes,
               SOURCE_IS_VECTOR);
    if (has_argmax || REDUCE_OP == OP_WEIGHTED_SUM)
        LOAD_LANES(weights_lanes, weight, args->weights + weights, args->weights_strides[LANE_AXIS],
                   lanes, WEIGHTS_ARE_VECTORS);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        if (has_argmax && decode_weights(weight.lane[lane]) != number)
            x.lane[lane] = 0;
    reduce_tap(window, x, weight, number, true);
}

/* Counts through the positions of the source whose windows span the output. */
FUNCTION void reduce_windows(const arguments *args, const index_t *index, int lanes,
                             window_state *window)
{
    index_t first[SPATIAL_RANK], last[SPATIAL_RANK], position[SPATIAL_RANK];
    bool has_more = true;
    UNROLL
    for (int axis = 0; axis <= LAST; axis++) {
        const index_t padded = index[1 + axis] + args->paddings[axis], step = args->steps[axis];
        const index_t span = (args->taps[axis] - 1) * args->dilations[axis];
        position[axis] = first[axis] = (MAX(padded - span, 0) + step - 1) / step;
        last[axis] = MIN(padded / step, args->source_extents[axis] - 1);
        has_more &= first[axis] <= last[axis];
    }
    while (has_more) {
        reduce_source(args, index, position, lanes, window);
        has_more = false;
        UNROLL
        for (int axis = LAST; axis >= 0; axis--)
            if (!has_more) {
                has_more = position[axis] < last[axis];
                position[axis] = has_more ? position[axis] + 1 : first[axis];
            }
    }
}
#else
FUNCTION index_t tap_position(const arguments *args, int axis, index_t output, index_t tap)
{
    return output * args->steps[axis] - args->paddings[axis] + tap * args->dilations[axis];
}

/* Not a clamp compared with its input: NVIDIA's assembler for Hopper gets that comparison wrong. */
FUNCTION bool is_in_source(const arguments *args, int axis, index_t position)
{
    return (unsigned_index)position < (unsigned_index)args->source_extents[axis];
}

/* Neighbouring outputs overlap, so each element of a line is read once and offered to them all. */
FUNCTION void reduce_line(const arguments *args, index_t source, index_t weights,
                          bool is_line_inside, index_t line, index_t first_output, int lanes,
                          window_state *windows)
{
    FOR_TAPS (index_t i = 0; i < LINE_SPAN; i++) {
        const index_t position = tap_position(args, LAST, first_output, i);
        const bool is_inside = is_line_inside && is_in_source(args, LAST, position);
        source_lanes x;
        UNROLL
        for (int w = 0; w < LENGTH(x.words); w++)
            x.words[w] = sizeof(x.words[0]) > sizeof(x.lane[0]) ? PADDING * 0x10001U : PADDING;
        if (is_inside)
            LOAD_LANES(source_lanes, x,
                       args->source + (source + position * args->source_strides[1 + LAST]),
                       args->source_strides[LANE_AXIS], lanes, SOURCE_IS_VECTOR);
        UNROLL
        for (int r = 0; r < RUN; r++) {
            const index_t tap = i - r * args->steps[LAST];
            if (RUN > 1 && (tap < 0 || tap >= args->taps[LAST]))
                continue;
            weights_lanes weight = {{0}};
            if (REDUCE_OP == OP_WEIGHTED_SUM)
                LOAD_LANES(weights_lanes, weight,
                           args->weights + (weights + tap * args->weights_strides[1 + LAST]),
                           args->weights_strides[LANE_AXIS], lanes, WEIGHTS_ARE_VECTORS);
            reduce_tap(&windows[r], x, weight, line * args->taps[LAST] + tap, is_inside);
        }
    }
}

FUNCTION void reduce_windows(const arguments *args, const index_t *index, int lanes,
                             window_state *windows)
{
    FOR_LINES (index_t line = 0; line < LINES; line++) {
        index_t source =
            index[0] * args->source_strides[0] + index[LANE_AXIS] * args->source_strides[LANE_AXIS];
        index_t weights = index[0] * args->weights_strides[0] +
                          index[LANE_AXIS] * args->weights_strides[LANE_AXIS],
                rest = line;
        bool is_line_inside = true;
        UNROLL
        for (int axis = LAST - 1; axis >= 0; axis--) {
            const index_t tap = rest % args->taps[axis];
            const index_t position = tap_position(args, axis, index[1 + axis], tap);
            rest /= args->taps[axis];
            is_line_inside &= is_in_source(args, axis, position);
            source += position * args->source_strides[1 + axis];
            weights += tap * args->weights_strides[1 + axis];
        }
        reduce_line(args, source, weights, is_line_inside, line, index[1 + LAST], lanes, windows);
    }
}
#endif

FUNCTION void start_windows(window_state *windows)
{
    UNROLL
    for (int i = 0; i < RUN * WIDTH; i++) {
        windows[i / WIDTH].value[i % WIDTH] = REDUCE_OP == OP_MAX ? LOWEST : 0;
        windows[i / WIDTH].extra[i % WIDTH] = REDUCE_OP == OP_MAX ? -1 : 0;
        windows[i / WIDTH].value_excess[i % WIDTH] = windows[i / WIDTH].extra_excess[i % WIDTH] = 0;
#ifdef PAIR_TYPE
        windows[i / WIDTH].pairs[i % WIDTH / 2] = PADDING * 0x10001U;
#endif
    }
}

/* Returns whether any sum has to be taken again. */
FUNCTION bool shrink_unless_finite(window_state *windows)
{
    bool shrinks = false;
    UNROLL
    for (int i = 0; i < RUN * WIDTH; i++) {
        const accumulator sum = windows[i / WIDTH].value[i % WIDTH];
        shrinks |= sum - sum != 0;
        windows[i / WIDTH].shrink[i % WIDTH] = sum - sum != 0 ? WINDOW_SHRINK : 1;
    }
    return shrinks;
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t number = group_in_order(args) * GROUP_SIZE + item_id(), index[RANK];
    wait_for_previous_kernel();
    if (number >= args->items)
        return;
    if (!PLANAR)
        index[LANE_AXIS] = take_digit(&number, args->extents[LANE_AXIS]) * WIDTH;
    index[1 + LAST] = take_digit(&number, args->runs) * RUN;
    UNROLL
    for (int axis = LAST; axis >= 1; axis--)
        index[axis] = take_digit(&number, args->extents[axis]);
    if (PLANAR)
        index[LANE_AXIS] = take_digit(&number, args->extents[LANE_AXIS]) * WIDTH;
    index[0] = number;
    place first = origin();
    UNROLL
    for (int axis = 0; axis < RANK; axis++)
        first = moved(args, first, axis, index[axis]);

    window_state windows[RUN];
    UNROLL
    for (int i = 0; i < RUN * WIDTH; i++)
        windows[i / WIDTH].shrink[i % WIDTH] = 1;
    NO_UNROLL
    for (int tries = 1;; tries++) {
        start_windows(windows);
        reduce_windows(args, index, first.lanes, windows);
        if (!MAY_SHRINK || tries == 2 || !shrink_unless_finite(windows))
            break;
    }

    UNROLL
    for (int r = 0; r < RUN; r++) {
        if (r > 0 && index[1 + LAST] + r >= args->extents[1 + LAST].value)
            break;
        const place at = moved(args, first, 1 + LAST, r);
        operands in;
        results out;
        load_operands(args, at, ALL_OPERANDS, &in);
        UNROLL
        for (int lane = 0; lane < WIDTH; lane++) {
            const accumulator inputs[3] = {reduced_value(&windows[r], lane),
                                           MAX(windows[r].extra[lane], 0), windows[r].shrink[lane]};
            evaluate(args, &in, lane, inputs, &out);
        }
        store_results(args, at, true, &out);
    }
}
