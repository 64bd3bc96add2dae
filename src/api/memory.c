#include "runtime/memory.h"

#include "oneapi/dnnl/dnnl.h"
#include "runtime/mapping.h"

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                    dnnl_engine_t engine, int nhandles, void **handles)
{
    REQUIRE(memory);
    REQUIRE(engine);
    REQUIRE(handles);
    const bool has_opaque_buffers = engine->context->driver->hold;
    return memory_create(memory, memory_desc ? memory_desc : &no_tensor, engine, nhandles, handles,
                         !has_opaque_buffers);
}

dnnl_status_t dnnl_memory_create(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                 dnnl_engine_t engine, void *handle)
{
    /* Only a request to allocate, or to wait for a buffer, can stand for several handles. */
    const bool is_shared = memory_desc && (!handle || asks_to_allocate(handle));
    return dnnl_memory_create_v2(memory, memory_desc, engine,
                                 is_shared ? 1 + memory_desc->sparse.lists : 1,
                                 (void *[MAX_BUFFERS]){handle, handle, handle});
}

dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t *memory,
                                             const_dnnl_memory_desc_t memory_desc, void *scalar_ptr)
{
    REQUIRE(memory);
    REQUIRE(memory_desc);
    REQUIRE(scalar_ptr);
    return memory_create_host_scalar(memory, memory_desc, scalar_ptr);
}

dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void *value)
{
    REQUIRE(memory);
    REQUIRE(value);
    return memory_read_host_scalar(memory, value);
}

dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void *value)
{
    REQUIRE(memory);
    REQUIRE(value);
    return memory_write_host_scalar(memory, value);
}

dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                          const_dnnl_memory_desc_t *memory_desc)
{
    REQUIRE(memory);
    REQUIRE(memory_desc);
    *memory_desc = &memory->tensor;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t *engine)
{
    REQUIRE(memory);
    REQUIRE(engine);
    *engine = memory->engine;
    return dnnl_success;
}

/* A host scalar has no buffer, but its value can be mapped. */
static status mappable_part(const_dnnl_memory_t memory, int index, dnnl_memory_t *part)
{
    *part = (dnnl_memory_t)memory;
    return memory->engine ? memory_buffer(memory, index, part)
                          : tensor_check_buffer(&memory->tensor, index);
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void **mapped_ptr, int index)
{
    REQUIRE(memory);
    REQUIRE(mapped_ptr);
    dnnl_memory_t part;
    TRY(mappable_part(memory, index, &part));
    return memory_map(part, mapped_ptr);
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped_ptr)
{
    return dnnl_memory_map_data_v2(memory, mapped_ptr, 0);
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void *mapped_ptr, int index)
{
    REQUIRE(memory);
    dnnl_memory_t part;
    TRY(mappable_part(memory, index, &part));
    return memory_unmap(part, mapped_ptr);
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void *mapped_ptr)
{
    return dnnl_memory_unmap_data_v2(memory, mapped_ptr, 0);
}

dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void **handle, int index)
{
    REQUIRE(handle);
    dnnl_memory_t part = NULL;
    if (memory)
        TRY(memory_buffer(memory, index, &part));
    *handle = part ? part->buffer.handle : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void **handle)
{
    return dnnl_memory_get_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void *handle, int index)
{
    REQUIRE(memory);
    dnnl_memory_t part;
    TRY(memory_buffer(memory, index, &part));
    return memory_set_handle(part, handle);
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void *handle)
{
    return dnnl_memory_set_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory)
{
    if (memory)
        memory_destroy(memory);
    return dnnl_success;
}
