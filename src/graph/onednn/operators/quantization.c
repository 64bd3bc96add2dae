#include "graph/onednn/call.h"
#include "graph/terms/patterns.h"

enum { SCALES = 1, ZERO_POINTS };

/* Each element of `values` stands for a block of the source. */
static term *per_group(const op_call *c, term *values)
{
    const shape *s = &c->in[0]->shape, group = attr_list(c, ATTR(group_shape));
    shape counts = *s;
    for (int axis = 0; axis < s->rank; axis++) {
        if (group.rank != s->rank || group.dims[axis] < 1 || s->dims[axis] % group.dims[axis])
            refuse(c->graph, "groups of %s do not tile %s", shape_print(&group).text,
                   shape_print(s).text);
        counts.dims[axis] /= group.dims[axis];
    }
    values = term_reshape(values, counts);
    for (int axis = 0; axis < s->rank; axis++)
        values = term_repeat(values, axis, group.dims[axis]);
    return values;
}

static term *attribute_values(const op_call *c, int which)
{
    const op_attribute *a = op_find_attribute(c->op, which == SCALES ? ATTR(scales) : ATTR(zps));
    if (which == SCALES)
        return term_data(c->graph, anydnn_f32, SHAPE(a->count), a->values, NULL);
    if (!a || a->count == 0)
        return NULL;
    int32_t *points = ALLOCATE(c->graph, int32_t, a->count);
    for (int i = 0; i < a->count; i++) {
        const int64_t point = ((const int64_t *)a->values)[i];
        if (point < INT32_MIN || point > INT32_MAX)
            refuse(c->graph, "a zero point of %" PRId64 " is outside s32", point);
        points[i] = (int32_t)point;
    }
    return term_data(c->graph, anydnn_s32, SHAPE(a->count), points, NULL);
}

/* It broadcasts to the source. */
static term *parameter(const op_call *c, int which)
{
    const term *x = c->in[0];
    term *values = c->op->input_count > 1 ? c->in[which] : attribute_values(c, which);
    if (!values)
        return term_fill(c->graph, anydnn_s32, (shape){0}, 0);
    if (term_count(values) == 1)
        return term_reshape(values, (shape){0});
    if (attr_is(c->op, ATTR(qtype), "per_group"))
        return per_group(c, values);
    if (!attr_is(c->op, ATTR(qtype), "per_channel"))
        refuse(c->graph, "per_tensor takes one scale and one zero point, not %" PRId64,
               term_count(values));
    const int axis = checked_axis(c->graph, attr_integer(c->op, ATTR(axis), 1), x->shape.rank);
    /* oneDNN's own example leaves the axis at 1 for weights whose outputs come last. */
    const bool means_last =
        axis == 1 && dim(x, 1) != term_count(values) && c->op->kind == KIND(dequantize);
    return term_per_axis(values, x, means_last ? x->shape.rank - 1 : axis);
}

static void quantize(op_call *c)
{
    const element_type type = element_type_of(c->op->outputs[0].data_type);
    term *x = term_div(term_widen(c->in[0]), parameter(c, SCALES));
    term *zero_point = parameter(c, ZERO_POINTS);
    x = term_is_number(zero_point, 0) ? x : term_add(x, zero_point);
    c->out[0] = term_round_to(term_within_f8(x, type), type);
}

static void dequantize(op_call *c)
{
    term *scales = term_retype(parameter(c, SCALES), anydnn_f32);
    c->out[0] = term_dequantize(c->in[0], scales, parameter(c, ZERO_POINTS));
}

const op_schema quantization_schemas[] = {
    {OP(quantize), "F", "Q", "scales", quantize},
    {OP(dequantize), "Q", "F", "scales", dequantize},
    {OP(dynamic_quantize), "FFz", "Q", "", quantize},
    {OP(dynamic_dequantize), "QFz", "F", "", dequantize},
    {0},
};
