#include "graph/onednn/op.h"

#include "oneapi/dnnl/dnnl_graph.h"

#include <string.h>

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t *op, size_t id, dnnl_graph_op_kind_t kind,
                                   const char *verbose_name)
{
    REQUIRE(op);
    REQUIRE(verbose_name);
    return op_create(op, id, kind, verbose_name);
}

dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op)
{
    release(op);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op, const dnnl_graph_logical_tensor_t *input)
{
    REQUIRE(op);
    REQUIRE(input);
    return op_add_port(op, false, input);
}

dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op,
                                       const dnnl_graph_logical_tensor_t *output)
{
    REQUIRE(op);
    REQUIRE(output);
    return op_add_port(op, true, output);
}

/* An attribute that is no list has one value, also if its length is given as 0. */
static status set_values(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, attribute_type type,
                         const void *value, size_t count)
{
    const bool is_list = name == ATTR(scales) || (name >= ATTR(axes) && name <= ATTR(group_shape));
    REQUIRE(op);
    REQUIRE(value || (is_list && count == 0));
    if (!is_list && count > 1)
        return invalid("attribute %d takes one value, not %zu", (int)name, count);
    return op_set_attribute(op, name, type, value, is_list ? count : 1);
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const float *value, size_t value_len)
{
    return set_values(op, name, OF_REALS, value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t *value, size_t value_len)
{
    return set_values(op, name, OF_FLAGS, value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const int64_t *value, size_t value_len)
{
    return set_values(op, name, OF_INTEGERS, value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const char *value, size_t value_len)
{
    REQUIRE(op);
    REQUIRE(value);
    (void)value_len;
    return op_set_attribute(op, name, OF_TEXT, value, strlen(value) + 1);
}

dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t *id)
{
    REQUIRE(op);
    REQUIRE(id);
    *id = op->id;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t *kind)
{
    REQUIRE(op);
    REQUIRE(kind);
    *kind = op->kind;
    return dnnl_success;
}
