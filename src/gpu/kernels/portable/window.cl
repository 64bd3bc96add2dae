/* Each work-item folds the taps of RUN outputs along the last spatial axis, for WIDTH channels.
 * Taps in the padding read the first element and ignore it, so that loads have no conditions and
 * the compiler can share them among the outputs. */

#define LAST (SPATIAL_RANK - 1)
#if UNROLLS_TAPS
#define FOR_TAPS \
    UNROLL for
#else
#define FOR_TAPS for
#endif
#if INTEGER_INPUTS
#define LOWEST (-2147483647 - 1)
#else
#define LOWEST (-INFINITY)
#endif

typedef char shared_memory;

typedef struct {
    accumulator value[WIDTH], extra[WIDTH]; /* the two inputs of the epilogue */
    unsigned pairs[(WIDTH + 1) / 2];        /* maxima of 16-bit floats, which need no decoding */
} window_state;

FUNCTION void fold_tap(window_state *w, source_lanes source, weights_lanes weights, index_t tap)
{
#ifdef PAIR_TYPE
    UNROLL
    for (int i = 0; i < WIDTH / 2; i++)
        asm("{ .reg .b32 pair; mov.b32 pair, {%1, %2}; max.NaN." PAIR_TYPE " %0, %0, pair; }"
            : "+r"(w->pairs[i])
            : "h"(source.lane[2 * i]), "h"(source.lane[2 * i + 1]));
#else
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        const accumulator x = decode_source(source.lane[lane]), before = w->value[lane];
        if (FOLD != FOLD_MAX) {
            w->value[lane] +=
                FOLD == FOLD_WEIGHTED_SUM ? x * decode_weights(weights.lane[lane]) : x;
            w->extra[lane] += 1;
        } else if (!FINDS_TAP && !INTEGER_INPUTS) {
            w->value[lane] = formula_max(before, x);
        } else if (w->extra[lane] < 0 || (before == before && !(x <= before))) {
            w->value[lane] = x;
            w->extra[lane] = tap;
        }
    }
#endif
}

FUNCTION accumulator folded_value(const window_state *w, int lane)
{
#ifdef PAIR_TYPE
    return decode_source((source_type)(w->pairs[lane / 2] >> lane % 2 * 16));
#else
    return w->value[lane];
#endif
}

#if TRANSPOSED
/* Adds what one position of the source gives to the output at `index`. */
FUNCTION void fold_giver(const arguments *args, const index_t *index, const index_t *giver,
                         int lanes, window_state *window)
{
    const bool has_winners = FOLD == FOLD_WINNERS_SUM;
    index_t source =
        index[0] * args->source_strides[0] + index[LANE_AXIS] * args->source_strides[LANE_AXIS];
    index_t weights =
        index[0] * args->weights_strides[0] + index[LANE_AXIS] * args->weights_strides[LANE_AXIS];
    index_t number = 0;
    UNROLL
    for (int axis = 0; axis <= LAST; axis++) {
        const index_t shift =
            index[1 + axis] + args->paddings[axis] - giver[axis] * args->steps[axis];
        const index_t tap = shift / args->dilations[axis];
        if (tap * args->dilations[axis] != shift)
            return;
        number = number * args->taps[axis] + tap;
        source += giver[axis] * args->source_strides[1 + axis];
        weights += (has_winners ? giver[axis] : tap) * args->weights_strides[1 + axis];
    }
    source_lanes x;
    weights_lanes weight = {{0}};
    LOAD_LANES(source_lanes, x, args->source + source, args->source_strides[LANE_AXIS], lanes,
               SOURCE_IS_VECTOR);
    if (has_winners || FOLD == FOLD_WEIGHTED_SUM)
        LOAD_LANES(weights_lanes, weight, args->weights + weights, args->weights_strides[LANE_AXIS],
                   lanes, WEIGHTS_ARE_VECTORS);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        if (has_winners && decode_weights(weight.lane[lane]) != number)
            x.lane[lane] = 0;
    fold_tap(window, x, weight, number);
}

/* Counts through the positions of the source whose windows span the output. */
FUNCTION void fold_windows(const arguments *args, const index_t *index, int lanes,
                           window_state *window)
{
    index_t first[SPATIAL_RANK], last[SPATIAL_RANK], giver[SPATIAL_RANK];
    bool has_more = true;
    UNROLL
    for (int axis = 0; axis <= LAST; axis++) {
        const index_t padded = index[1 + axis] + args->paddings[axis], step = args->steps[axis];
        const index_t span = (args->taps[axis] - 1) * args->dilations[axis];
        giver[axis] = first[axis] = (MAX(padded - span, 0) + step - 1) / step;
        last[axis] = MIN(padded / step, args->source_extents[axis] - 1);
        has_more &= first[axis] <= last[axis];
    }
    while (has_more) {
        fold_giver(args, index, giver, lanes, window);
        has_more = false;
        UNROLL
        for (int axis = LAST; axis >= 0; axis--)
            if (!has_more) {
                has_more = giver[axis] < last[axis];
                giver[axis] = has_more ? giver[axis] + 1 : first[axis];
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

FUNCTION void fold_windows(const arguments *args, const index_t *index, int lanes,
                           window_state *windows)
{
    FOR_TAPS (index_t line = 0; line < args->lines[0]; line++) {
        index_t source =
            index[0] * args->source_strides[0] + index[LANE_AXIS] * args->source_strides[LANE_AXIS];
        index_t weights = index[LANE_AXIS] * args->weights_strides[LANE_AXIS], rest = line;
        bool is_line_inside = true;
        UNROLL
        for (int axis = LAST - 1; axis >= 0; axis--) {
            const index_t tap = rest % args->taps[axis];
            const index_t wanted = tap_position(args, axis, index[1 + axis], tap);
            const index_t position = is_in_source(args, axis, wanted) ? wanted : 0;
            rest /= args->taps[axis];
            is_line_inside &= is_in_source(args, axis, wanted);
            source += position * args->source_strides[1 + axis];
            weights += tap * args->weights_strides[1 + axis];
        }
        FOR_TAPS (index_t tap = 0; tap < args->taps[LAST]; tap++) {
            weights_lanes weight = {{0}};
            if (FOLD == FOLD_WEIGHTED_SUM)
                LOAD_LANES(weights_lanes, weight,
                           args->weights + weights + tap * args->weights_strides[1 + LAST],
                           args->weights_strides[LANE_AXIS], lanes, WEIGHTS_ARE_VECTORS);
            UNROLL
            for (int r = 0; r < RUN; r++) {
                const index_t wanted = tap_position(args, LAST, index[1 + LAST], 0) +
                                       (r * args->steps[LAST] + tap * args->dilations[LAST]);
                const bool is_inside = is_in_source(args, LAST, wanted);
                const index_t position = is_inside ? wanted : 0;
                source_lanes x;
                LOAD_LANES(source_lanes, x,
                           args->source + source + position * args->source_strides[1 + LAST],
                           args->source_strides[LANE_AXIS], lanes, SOURCE_IS_VECTOR);
                if (is_line_inside && is_inside)
                    fold_tap(&windows[r], x, weight, line * args->taps[LAST] + tap);
            }
        }
    }
}
#endif

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t number = group_id() * GROUP_SIZE + item_id(), index[RANK];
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
    for (int i = 0; i < RUN * WIDTH; i++) {
        windows[i / WIDTH].value[i % WIDTH] = FOLD == FOLD_MAX ? LOWEST : 0;
        windows[i / WIDTH].extra[i % WIDTH] = FOLD == FOLD_MAX ? -1 : 0;
        windows[i / WIDTH].pairs[i % WIDTH / 2] = LOWEST_PAIR;
    }
    fold_windows(args, index, first.lanes, windows);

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
            const accumulator inputs[2] = {folded_value(&windows[r], lane),
                                           MAX(windows[r].extra[lane], 0)};
            evaluate(args, &in, lane, inputs, 0, &out);
        }
        store_results(args, at, true, &out);
    }
}
