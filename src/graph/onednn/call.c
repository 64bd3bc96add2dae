#include "graph/onednn/call.h"

#include <string.h>
#include <strings.h>

void expect_rank(const term *x, const char *role, int least, int most)
{
    if (x->shape.rank < least || x->shape.rank > most)
        refuse(x->graph, "%s has %d axes, and needs from %d to %d", role, x->shape.rank, least,
               most);
}

void expect_shape(const term *x, const char *role, const shape *s)
{
    if (!shape_equal(&x->shape, s))
        refuse(x->graph, "%s is %s, and must be %s", role, shape_print(&x->shape).text,
               shape_print(s).text);
}

shape attr_list(const op_call *c, dnnl_graph_op_attr_t name)
{
    const op_attribute *a = op_find_attribute(c->op, name);
    shape s = {a ? a->count : 0};
    if (s.rank > MAX_AXES)
        refuse(c->graph, "%s has more than %d entries", attribute_name(name), MAX_AXES);
    if (a)
        memcpy(s.dims, a->values, s.rank * sizeof *s.dims);
    return s;
}

shape shape_wanted(const op_call *c, dnnl_graph_op_attr_t name)
{
    const shape s = logical_has_shape(c->result) ? logical_shape(c->result) : attr_list(c, name);
    if (s.rank == 0)
        refuse(c->graph, "it needs %s, or an output of known shape", attribute_name(name));
    must(c->graph, shape_check(&s));
    return s;
}

int axis_of_channels(const op_call *c, const term *x)
{
    expect_rank(x, "an image", 2, MAX_AXES);
    return attr_is(c->op, ATTR(data_format), "NCX") ? 1 : x->shape.rank - 1;
}

term *to_channels_first(const op_call *c, term *x)
{
    return term_move_axis(x, axis_of_channels(c, x), 1);
}

term *from_channels_first(const op_call *c, term *x)
{
    return term_move_axis(x, 1, axis_of_channels(c, x));
}

shape shape_channels_first(const op_call *c, shape s)
{
    return to_channels_first(c, term_fill(c->graph, anydnn_f32, s, 0))->shape;
}

static int64_t entry_of(const op_call *c, dnnl_graph_op_attr_t name, int index, int64_t least)
{
    const shape list = attr_list(c, name);
    if (list.rank == 0)
        return least;
    if (list.rank <= index || list.dims[index] < least || list.dims[index] > INT32_MAX)
        refuse(c->graph, "%s needs an entry from %" PRId64 " to 2^31 - 1 for spatial axis %d",
               attribute_name(name), least, index);
    return list.dims[index];
}

void read_sliding(const op_call *c, const shape *images, const int64_t *kernel, window_axis *out)
{
    if (images->rank < 3 || images->rank > 2 + MAX_SPATIAL_RANK)
        refuse(c->graph, "images of %s do not have 1 to 3 spatial axes", shape_print(images).text);
    const op_attribute *a = op_find_attribute(c->op, ATTR(auto_pad));
    const char *padding = a ? a->values : "none";
    for (int i = 0; i < images->rank - 2; i++) {
        window_axis *w = &out[i];
        *w = (window_axis){kernel[i], entry_of(c, ATTR(strides), i, 1),
                           entry_of(c, ATTR(dilations), i, 1)};
        const int64_t length = images->dims[2 + i];
        if (w->kernel < 1 || w->kernel > INT32_MAX || length > INT32_MAX)
            refuse(c->graph, "a kernel of %" PRId64 " cannot slide over %" PRId64, w->kernel,
                   length);
        if (strcasecmp(padding, "none") == 0) {
            w->before = entry_of(c, ATTR(pads_begin), i, 0);
            w->after = entry_of(c, ATTR(pads_end), i, 0);
        } else if (strcasecmp(padding, "valid") != 0) {
            window_pad_same(w, length, strcasecmp(padding, "same_lower") == 0);
        }
    }
}
