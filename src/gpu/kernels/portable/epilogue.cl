/* Finding one's place in an epilogue's views. The code printed after this file adds:
 *
 *   operands, results   WIDTH lanes of each view that is loaded, and of each that is stored
 *   load_operands(args, place, which, &operands)
 *   evaluate(args, &operands, lane, inputs, &results)
 *   store_results(args, place, parts, &results)
 *
 * In a reduce step, `parts` says whether the place starts a row, and `inputs` are the finished
 * reductions. This finds the terms of each, from the SPECIAL operands alone:
 *
 *   find_terms(args, &operands, lane, inputs, terms)
 *
 * With a range check (ir/range_check.h), there also is:
 *
 *   is_out_of_range(args, &operands, lane, inputs) */

#if INTEGER_INPUTS && WIDE_SUMS
typedef int64 accumulator;
#elif INTEGER_INPUTS
typedef int accumulator;
#else
typedef real accumulator;
#endif

#define clamp_to_s32(x) \
    (sizeof(x) == sizeof(int) ? (int)(x) : (int)MAX(MIN(x, 2147483647), -2147483647 - 1))

FUNCTION int64 checked_offset(int64 offset, int64 count)
{
    return offset >= 0 && offset < count ? offset : -1;
}

/* From real numbers to bytes. evaluate() is called for all the lanes, in their order. */
#ifdef NATIVE_ENCODE_PAIR
#define ROUND_TO NATIVE_ROUND_TO
#define PREVIOUS_LANE(name) real name;
#define ENCODE_LANE(type, to, previous, x)                                                   \
    do {                                                                                     \
        if (lane % 2)                                                                        \
            *(unsigned short *)&(to).lane[lane - 1] = NATIVE_ENCODE_PAIR(type, previous, x); \
        else if (lane == WIDTH - 1)                                                          \
            (to).lane[lane] = encode_##type(x);                                              \
        previous = x;                                                                        \
    } while (0)
#else
#define ROUND_TO(type, x) decode_##type(encode_##type(x))
#define PREVIOUS_LANE(name)
#define ENCODE_LANE(type, to, previous, x) (to).lane[lane] = encode_##type(x)
#endif

#define GATHER(view, offset) ((offset) < 0 ? 0 : decode_##view(args->view[offset]))

#define SCATTER_LANES(to, offsets, from, count) \
    UNROLL                                      \
    for (int i_ = 0; i_ < WIDTH; i_++)          \
        if (i_ < (count) && (offsets)[i_] >= 0) \
    (to)[(offsets)[i_]] = (from).lane[i_]

#define LOAD_INDICES(to, first, stride) \
    UNROLL                              \
    for (int i_ = 0; i_ < WIDTH; i_++)  \
    (to)[i_] = (first) + place_in_pack(i_) * (stride)

#define LOAD_PARAMETER(type, to, given)    \
    do {                                   \
        union {                            \
            uint64 bits;                   \
            type value;                    \
        } both_ = {given};                 \
        UNROLL                             \
        for (int i_ = 0; i_ < WIDTH; i_++) \
            (to).lane[i_] = both_.value;   \
    } while (0)

/* A pack is the lanes of one work-item, or else of all that share it; see intel/blocks.cl. */
#define PACK_LENGTH (WIDTH * SHARERS)
#if SHARERS == 1
#define place_in_pack(lane) (lane)
#endif

enum { ORDINARY = 1, SPECIAL = 2, ALL_OPERANDS = ORDINARY | SPECIAL };

typedef struct {
    index_t offsets[VIEW_COUNT];
    int lanes; /* of the pack, that lie inside the box */
} place;

FUNCTION place origin(void)
{
    place at;
    UNROLL
    for (int v = 0; v < VIEW_COUNT; v++)
        at.offsets[v] = 0;
    at.lanes = PACK_LENGTH;
    return at;
}

/* Goes from index 0 of `axis` to `index`. */
FUNCTION place moved(const arguments *args, place at, int axis, index_t index)
{
    UNROLL
    for (int v = 0; v < VIEW_COUNT; v++)
        at.offsets[v] += index * args->strides[v][axis];
    if (axis == LANE_AXIS && !WHOLE_LANES)
        at.lanes = (int)MIN(args->lane_extent - index, PACK_LENGTH);
    return at;
}

/* The same for several axes, counted in row-major order. The lane axis counts packs. */
FUNCTION place moved_over(const arguments *args, place at, int first, int end, index_t number)
{
    UNROLL
    for (int axis = RANK - 1; axis >= 0; axis--)
        if (axis >= first && axis < end) {
            const index_t digit = axis == first ? number : take_digit(&number, args->extents[axis]);
            at = moved(args, at, axis, axis == LANE_AXIS ? digit * PACK_LENGTH : digit);
        }
    return at;
}
