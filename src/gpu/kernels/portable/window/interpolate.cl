/* Each work-item resamples one output position, for WIDTH channels. */

typedef char shared_memory;

/* Three axes are always walked. Those that the step lacks have one tap. */
typedef struct {
    resampled_axis shape;
    tap_range taps;
    coordinate output;
    index_t stride;
} axis_walk;

/* A forward step has at most two taps to an axis, so its loops unroll. */
#if TRANSPOSED
#define FOR_TAPS(i, axis) for (coordinate i = 0; i < (axis).taps.end - (axis).taps.first; i++)
#else
#define FOR_TAPS(i, axis)             \
    UNROLL                            \
    for (int i = 0; i <= LINEAR; i++) \
        if (i == 0 || (axis).taps.first + i < (axis).taps.end)
#endif

FUNCTION axis_walk walk_along(const arguments *args, const index_t *index, int axis)
{
    axis_walk w = {resampled(1, 1, false, false), {0, 1}, 0, 0};
    if (axis < SPATIAL_RANK) {
        w.shape = resampled(args->source_extents[axis], args->extents[1 + axis].value, LINEAR,
                            TRANSPOSED);
        w.output = index[1 + axis];
        w.taps = find_taps(w.shape, w.output);
        w.stride = args->source_strides[1 + axis];
    }
    return w;
}

FUNCTION float weight_at(axis_walk w, coordinate i)
{
    return tap_weight(w.shape, w.output, w.taps.first + i);
}

FUNCTION index_t offset_at(axis_walk w, coordinate i)
{
    return (index_t)(w.taps.first + i) * w.stride;
}

/* Neighbouring items take what lies next to each other in memory. */
FUNCTION place place_of_item(const arguments *args, index_t number, index_t *index)
{
    if (!PLANAR)
        index[LANE_AXIS] = take_digit(&number, args->extents[LANE_AXIS]) * WIDTH;
    UNROLL
    for (int axis = SPATIAL_RANK; axis >= 1; axis--)
        index[axis] = take_digit(&number, args->extents[axis]);
    if (PLANAR)
        index[LANE_AXIS] = take_digit(&number, args->extents[LANE_AXIS]) * WIDTH;
    index[0] = number;
    place at = origin();
    UNROLL
    for (int axis = 0; axis < RANK; axis++)
        at = moved(args, at, axis, index[axis]);
    return at;
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *unused)
{
    index_t number = group_id() * GROUP_SIZE + item_id(), index[RANK];
    wait_for_previous_kernel();
    if (number >= args->items)
        return;
    const place at = place_of_item(args, number, index);
    const axis_walk u = walk_along(args, index, 0), v = walk_along(args, index, 1),
                    w = walk_along(args, index, 2);
    const index_t image =
        index[0] * args->source_strides[0] + index[LANE_AXIS] * args->source_strides[LANE_AXIS];

    accumulator sums[WIDTH] = {0}, excesses[WIDTH] = {0};
    FOR_TAPS (i, u)
        FOR_TAPS (j, v)
            FOR_TAPS (k, w) {
                const accumulator weight = weight_at(u, i) * weight_at(v, j) * weight_at(w, k);
                source_lanes x;
                LOAD_LANES(source_lanes, x,
                           args->source + image + offset_at(u, i) + offset_at(v, j) +
                               offset_at(w, k),
                           args->source_strides[LANE_AXIS], at.lanes, SOURCE_IS_VECTOR);
                UNROLL
                for (int lane = 0; lane < WIDTH; lane++)
                    ADD_TERM(sums[lane], excesses[lane], weight * decode_source(x.lane[lane]));
            }

    operands in;
    results out;
    load_operands(args, at, ALL_OPERANDS, &in);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        evaluate(args, &in, lane, &sums[lane], &out);
    store_results(args, at, true, &out);
}
