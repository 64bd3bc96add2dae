#include "graph/onnx/operators/window.h"

#include "core/integers.h"

automatic_padding padding_of(const call *c)
{
    enum { KINDS = NO_PADS + 1 };
    return CHOICE(c, "auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "") % KINDS;
}

int64_t listed(const call *c, const char *name, int index, int count, int64_t otherwise)
{
    const integer_list list = integers_of(c, name, -1);
    if (list.count && list.count != count)
        refuse(c->graph, "%s has %" PRId64 " entries, not %d", name, list.count, count);
    if (list.count && (list.at[index] > INT32_MAX || list.at[index] < 0))
        refuse(c->graph, "%s cannot hold %" PRId64, name, list.at[index]);
    return list.count ? list.at[index] : otherwise;
}

void read_window(const call *c, const term *images, const term *weights, window_axis *out)
{
    require_rank(images, "the input", 3, 2 + MAX_SPATIAL_RANK);
    if (weights)
        require_rank(weights, "the weight tensor", images->shape.rank, images->shape.rank);
    const int rank = images->shape.rank - 2;
    const bool has_pads = padding_of(c) == PADS_GIVEN;
    for (int i = 0; i < rank; i++) {
        out[i] =
            (window_axis){weights ? dim(weights, 2 + i) : listed(c, "kernel_shape", i, rank, 0),
                          listed(c, "strides", i, rank, 1), listed(c, "dilations", i, rank, 1),
                          has_pads ? listed(c, "pads", i, 2 * rank, 0) : 0,
                          has_pads ? listed(c, "pads", rank + i, 2 * rank, 0) : 0};
        if (!out[i].kernel || out[i].kernel > INT32_MAX || !out[i].stride || !out[i].dilation)
            refuse(c->graph, "a kernel, a stride or a dilation is not from 1 to 2^31 - 1");
    }
}

void pad_automatically(const call *c, const term *images, window_axis *window)
{
    const automatic_padding kind = padding_of(c);
    for (int i = 0; i < images->shape.rank - 2 && (kind == SAME_UPPER || kind == SAME_LOWER); i++)
        window_pad_same(&window[i], dim(images, 2 + i), kind == SAME_LOWER);
}

int64_t read_convolution(const call *c, const term *images, const term *weights, window_axis *out)
{
    read_window(c, images, weights, out);
    pad_automatically(c, images, out);
    const int64_t groups = integer_attribute(c, "group", 1);
    if (groups < 1 || dim(weights, 0) % groups ||
        capped_product(dim(weights, 1), groups) != dim(images, 1))
        refuse(c->graph, "weights of %s in %" PRId64 " groups do not fit an input of %s",
               shape_print(&weights->shape).text, groups, shape_print(&images->shape).text);
    return groups;
}

status check_spatial_rank(const node *n)
{
    const attribute *kernel = node_attribute(n, "kernel_shape");
    if (kernel && shape_count(&kernel->shape) > MAX_SPATIAL_RANK)
        return decline("it has more than %d spatial axes", MAX_SPATIAL_RANK);
    return dnnl_success;
}
