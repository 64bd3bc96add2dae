/* Each work-item folds the taps of RUN outputs along the last spatial axis, for WIDTH channels.
 * Taps in the padding read the nearest element and ignore it, so that loads have no conditions and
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
} window_state;

FUNCTION void fold_tap(window_state *w, int lane, accumulator x, accumulator weight, index_t tap,
                       bool is_inside)
{
#if FOLD == FOLD_MAX && (FINDS_TAP || INTEGER_INPUTS)
    const accumulator best = w->value[lane];
    if (is_inside && (w->extra[lane] < 0 || (best == best && !(x <= best)))) {
        w->value[lane] = x;
        w->extra[lane] = tap;
    }
#elif FOLD == FOLD_MAX
    if (is_inside)
        w->value[lane] = formula_max(w->value[lane], x);
#else
    if (is_inside) {
        w->value[lane] += x * weight;
        w->extra[lane] += 1;
    }
#endif
}

FUNCTION index_t tap_position(const arguments *args, int axis, index_t output, index_t tap)
{
    return output * args->steps[axis] - args->paddings[axis] + tap * args->dilations[axis];
}

FUNCTION index_t nearest_inside(const arguments *args, int axis, index_t position)
{
    return MAX(MIN(position, args->source_extents[axis] - 1), 0);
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
            const index_t position = nearest_inside(args, axis, wanted);
            rest /= args->taps[axis];
            is_line_inside &= position == wanted;
            source += position * args->source_strides[1 + axis];
            weights += tap * args->weights_strides[1 + axis];
        }
        FOR_TAPS (index_t tap = 0; tap < args->taps[LAST]; tap++) {
            weights_lanes weight;
            if (FOLD == FOLD_WEIGHTED_SUM)
                LOAD_LANES(weights_lanes, weight,
                           args->weights + weights + tap * args->weights_strides[1 + LAST],
                           args->weights_strides[LANE_AXIS], lanes, WEIGHTS_ARE_VECTORS);
            UNROLL
            for (int r = 0; r < RUN; r++) {
                const index_t wanted = tap_position(args, LAST, index[1 + LAST], 0) +
                                       (r * args->steps[LAST] + tap * args->dilations[LAST]);
                const index_t position = nearest_inside(args, LAST, wanted);
                source_lanes x;
                LOAD_LANES(source_lanes, x,
                           args->source + source + position * args->source_strides[1 + LAST],
                           args->source_strides[LANE_AXIS], lanes, SOURCE_IS_VECTOR);
                UNROLL
                for (int lane = 0; lane < WIDTH; lane++)
                    fold_tap(&windows[r], lane, decode_source(x.lane[lane]),
                             FOLD == FOLD_WEIGHTED_SUM ? decode_weights(weight.lane[lane]) : 1,
                             line * args->taps[LAST] + tap, is_line_inside && position == wanted);
            }
        }
    }
}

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
            const accumulator inputs[2] = {windows[r].value[lane], MAX(windows[r].extra[lane], 0)};
            evaluate(args, &in, lane, inputs, 0, &out);
        }
        store_results(args, at, true, &out);
    }
}
