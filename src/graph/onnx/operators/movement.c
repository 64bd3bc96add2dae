/* Operators that move elements by rules that follow from shapes. Most are views. */
#include "core/integers.h"
#include "graph/onnx/call.h"

#include <limits.h>

static void transpose(call *c)
{
    const int rank = c->in[0]->shape.rank;
    const integer_list given = integers_of(c, "perm", -1);
    if (given.count && (given.count != rank || mask_of_axes(c, given, rank) != (1 << rank) - 1))
        refuse(c->graph, "perm is no permutation of %d axes", rank);
    int order[MAX_AXES] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = given.count ? checked_axis(c->graph, given.at[axis], rank) : rank - 1 - axis;
    c->out[0] = term_transpose(c->in[0], order);
}

static void expand(call *c)
{
    const shape wanted = shape_from(c, integers_of(c, "", 1));
    c->out[0] = term_broadcast(c->in[0], broadcast_shapes(c->graph, &c->in[0]->shape, &wanted));
}

static void tile(call *c)
{
    term *x = c->in[0];
    const integer_list repeats = integers_of(c, "", 1);
    if (repeats.count != x->shape.rank)
        refuse(c->graph, "there are %" PRId64 " repeats for %d axes", repeats.count, x->shape.rank);
    for (int axis = 0; axis < repeats.count; axis++) {
        const int64_t length = dim(x, axis);
        x = term_regroup(x, axis, axis, SHAPE(1));
        shape s = x->shape;
        s.dims[axis] = repeats.at[axis];
        x = term_broadcast(x, s);
        x = term_regroup(x, axis, axis + 2, SHAPE(repeats.at[axis] * length));
    }
    c->out[0] = x;
}

/* The axis that entry `i` of a list is about. */
static int listed_axis(const call *c, integer_list axes, int64_t i)
{
    if (axes.count && i >= axes.count)
        refuse(c->graph, "only %" PRId64 " axes are named", axes.count);
    return checked_axis(c->graph, axes.count ? axes.at[i] : i, c->in[0]->shape.rank);
}

static int64_t slice_bound(int64_t at, int64_t length, int64_t lowest, int64_t highest)
{
    return min64(max64(at < 0 ? at + length : at, lowest), highest);
}

static void slice(call *c)
{
    const integer_list starts = integers_of(c, "starts", 1), ends = integers_of(c, "ends", 2);
    const integer_list axes = integers_of(c, "axes", 3), steps = integers_of(c, "", 4);
    if (ends.count != starts.count || (steps.count && steps.count != starts.count))
        refuse(c->graph, "starts, ends and steps differ in number");
    term *x = c->in[0];
    for (int64_t i = 0; i < starts.count; i++) {
        const int axis = listed_axis(c, axes, i);
        const int64_t length = dim(x, axis),
                      spacing = steps.count ? max64(steps.at[i], -INT64_MAX) : 1;
        if (spacing == 0)
            refuse(c->graph, "a step is 0");
        const int64_t last = spacing > 0 ? length : length - 1;
        const int64_t start = slice_bound(starts.at[i], length, 0, last);
        const int64_t end = slice_bound(ends.at[i], length, spacing > 0 ? 0 : -1, last);
        const int64_t count =
            spacing > 0 ? ceil_div(end - start, spacing) : ceil_div(start - end, -spacing);
        x = term_slice(x, axis, start, max64(count, 0), spacing);
    }
    c->out[0] = x;
}

static void split(call *c)
{
    const int axis = axis_attribute(c, 0), parts = c->node->output_count;
    const integer_list lengths = integers_of(c, "split", 1);
    if (lengths.count && lengths.count != parts)
        refuse(c->graph, "there are %" PRId64 " lengths for %d outputs", lengths.count, parts);
    const int64_t total = dim(c->in[0], axis);
    int64_t start = 0;
    for (int i = 0; i < parts && start <= total; i++) {
        const int64_t length =
            lengths.count ? lengths.at[i] : min64(ceil_div(total, parts), total - start);
        const bool fits = length >= 0 && length <= total - start;
        c->out[i] = fits ? term_part(c->in[0], axis, start, length) : NULL;
        start = fits ? start + length : total + 1;
    }
    if (start != total)
        refuse(c->graph, "the lengths do not add up to %" PRId64, total);
}

static void concat(call *c)
{
    c->out[0] = term_concat(c->in, c->count, axis_attribute(c, 1));
}

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } padding_mode;

static term *pad_from_inside(term *x, int axis, int64_t before, int64_t after, padding_mode mode)
{
    x = term_pad(x, axis, min64(before, 0), min64(after, 0), term_number(x, 0));
    before = max64(before, 0);
    const int64_t length = dim(x, axis), total = before + length + max64(after, 0);
    if (total == length)
        return x;
    if (length == 0)
        refuse(x->graph, "an empty axis has nothing to pad with");
    term *at = term_plus(term_positions(x->graph, SHAPE(total)), (double)-before);
    if (mode == PAD_EDGE || length == 1)
        return term_take(x, axis, term_parametric(IR_clip, at, 0, (double)length - 1));
    const int64_t period = mode == PAD_WRAP ? length : 2 * (length - 1);
    at = term_parametric(IR_remainder, term_plus(at, (double)round_up(before, period)),
                         (double)period, 0);
    if (mode == PAD_REFLECT)
        at = term_binary(IR_min, at, term_sub(term_number(at, (double)period), at));
    return term_take(x, axis, at);
}

static void pad(call *c)
{
    const padding_mode mode = CHOICE(c, "mode", "constant", "edge", "reflect", "wrap");
    const integer_list pads = integers_of(c, "pads", 1), axes = integers_of(c, "", 3);
    term *x = c->in[0], *value = attribute_or_input(c, "value", 2);
    value =
        value && term_count(value) ? term_cast(only_element(value), x->type) : term_number(x, 0);
    const int64_t count = axes.count ? axes.count : x->shape.rank;
    if (pads.count != 2 * count)
        refuse(c->graph, "there are %" PRId64 " pads for %" PRId64 " axes", pads.count, count);
    for (int64_t i = 0; i < pads.count; i++)
        if (pads.at[i] > INT64_MAX / 4 || pads.at[i] < -INT64_MAX / 4)
            refuse(c->graph, "a pad of %" PRId64 " is too large", pads.at[i]);
    for (int64_t i = 0; i < count; i++) {
        const int axis = listed_axis(c, axes, i);
        x = mode == PAD_CONSTANT ? term_pad(x, axis, pads.at[i], pads.at[count + i], value)
                                 : pad_from_inside(x, axis, pads.at[i], pads.at[count + i], mode);
    }
    c->out[0] = x;
}

static void center_crop_pad(call *c)
{
    const shape wanted = shape_from(c, integers_of(c, "", 1));
    must(c->graph, shape_check(&wanted));
    term *x = c->in[0];
    for (int i = 0; i < wanted.rank; i++) {
        const int axis = listed_axis(c, integers_of(c, "axes", -1), i);
        const int64_t added = wanted.dims[i] - dim(x, axis);
        x = term_pad(x, axis, added / 2, added - added / 2, term_number(x, 0));
    }
    c->out[0] = x;
}

static int64_t block_size(const call *c)
{
    require_rank(c->in[0], "the input", 4, 4);
    const int64_t size = integer_attribute(c, "blocksize", 0);
    if (size < 1 || size > SHRT_MAX)
        refuse(c->graph, "blocksize cannot be %" PRId64, size);
    return size;
}

static void depth_to_space(call *c)
{
    const int64_t b = block_size(c), *d = c->in[0]->shape.dims, channels = d[1] / (b * b);
    term *x = CHOICE(c, "mode", "DCR", "CRD")
                  ? term_transpose(term_regroup(c->in[0], 1, 2, SHAPE(channels, b, b)),
                                   (int[]){0, 1, 4, 2, 5, 3})
                  : term_transpose(term_regroup(c->in[0], 1, 2, SHAPE(b, b, channels)),
                                   (int[]){0, 3, 4, 1, 5, 2});
    c->out[0] = term_reshape(x, SHAPE(d[0], channels, d[2] * b, d[3] * b));
}

static void space_to_depth(call *c)
{
    const int64_t b = block_size(c), *d = c->in[0]->shape.dims;
    term *x = term_regroup(c->in[0], 2, 4, SHAPE(d[2] / b, b, d[3] / b, b));
    x = term_transpose(x, CHOICE(c, "mode", "DCR", "CRD") ? (int[]){0, 1, 3, 5, 2, 4}
                                                          : (int[]){0, 3, 5, 1, 2, 4});
    c->out[0] = term_regroup(x, 1, 4, SHAPE(d[1] * b * b));
}

const onnx_operator movement_operators[] = {
    {"Transpose", 1, "T", 1, "perm", transpose},
    {"Expand", 8, "TI", 1, "", expand},
    {"Tile", 6, "TI", 1, "", tile},
    {"Slice", 1, "Tiiii", 1, "starts ends axes", slice},
    {"Split", 2, "Ti", INT_MAX, "axis split num_outputs", split},
    {"Concat", 1, "T*", 1, "axis", concat},
    {"Pad", 2, "Titi", 1, "mode=constant|edge|reflect|wrap pads value", pad},
    {"CenterCropPad", 18, "TI", 1, "axes", center_crop_pad},
    {"DepthToSpace", 1, "T", 1, "blocksize mode=DCR|CRD", depth_to_space},
    {"SpaceToDepth", 1, "T", 1, "blocksize mode=DCR|CRD", space_to_depth},
    {0},
};
