#include "driver/opencl/interop.h"
#include "oneapi/dnnl/dnnl_graph.h"
#include "runtime/partition/compiled.h"

#include <stdlib.h>
#include <string.h>

static status create_buffer(memory **out, const logical_tensor *t, engine *e, void *handle)
{
    size_t size = 0;
    if (asks_to_allocate(handle) || logical_has_strides(t))
        TRY(logical_size(t, &size));
    /* A view into a caller's buffer may end before its last stride does. */
    if (size && !asks_to_allocate(handle) && element_type_of(t->data_type))
        size = port_reach(t);
    tensor bytes;
    TRY(tensor_from_strides(&bytes, 1, &(int64_t){(int64_t)size}, dnnl_u8, NULL));
    const bool is_address = e->context->driver != &opencl_driver || opencl_has_usm(e->context);
    return memory_create(out, &bytes, e, 1, &handle, is_address);
}

dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t *tensor,
                                       const dnnl_graph_logical_tensor_t *logical_tensor,
                                       dnnl_engine_t engine, void *handle)
{
    REQUIRE(tensor);
    REQUIRE(logical_tensor);
    REQUIRE(engine);
    TRY(logical_check(logical_tensor));
    if (logical_tensor->property == dnnl_graph_tensor_property_host_scalar)
        return invalid("a host scalar has no engine; use dnnl_graph_tensor_create_scalar()");
    memory *buffer;
    TRY(create_buffer(&buffer, logical_tensor, engine, handle));
    graph_tensor *t = malloc(sizeof *t);
    if (!t) {
        memory_destroy(buffer);
        return out_of_memory();
    }
    *t = (graph_tensor){*logical_tensor, buffer};
    *tensor = t;
    return dnnl_success;
}

static status copy_scalar(graph_tensor *t, const void *value)
{
    if (asks_to_allocate(value))
        return invalid("a host scalar takes the address of its value");
    if (value)
        memcpy(&t->scalar, value, dtype_size(t->description.data_type));
    return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_create_scalar(dnnl_graph_tensor_t *tensor,
                                              const dnnl_graph_logical_tensor_t *logical_tensor,
                                              void *handle)
{
    REQUIRE(tensor);
    REQUIRE(logical_tensor);
    if (logical_tensor->property != dnnl_graph_tensor_property_host_scalar ||
        logical_tensor->ndims != 0 || !element_type_of(logical_tensor->data_type))
        return invalid("logical tensor %zu is no host scalar", logical_tensor->id);
    graph_tensor scalar = {*logical_tensor};
    TRY(copy_scalar(&scalar, handle));
    graph_tensor *t = malloc(sizeof *t);
    if (!t)
        return out_of_memory();
    *t = scalar;
    *tensor = t;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor)
{
    if (tensor && tensor->memory)
        memory_destroy(tensor->memory);
    free(tensor);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor, void **handle)
{
    REQUIRE(tensor);
    REQUIRE(handle);
    *handle = tensor->memory ? tensor->memory->buffer.handle : (void *)&tensor->scalar;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void *handle)
{
    REQUIRE(tensor);
    return tensor->memory ? memory_set_handle(tensor->memory, handle) : copy_scalar(tensor, handle);
}

dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor, dnnl_engine_t *engine)
{
    REQUIRE(tensor);
    REQUIRE(engine);
    *engine = tensor->memory ? tensor->memory->engine : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_get_logical_tensor(const_dnnl_graph_tensor_t tensor,
                                                   dnnl_graph_logical_tensor_t *logical_tensor)
{
    REQUIRE(tensor);
    REQUIRE(logical_tensor);
    *logical_tensor = tensor->description;
    return dnnl_success;
}
