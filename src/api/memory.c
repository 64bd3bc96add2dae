#include "runtime/memory.h"

#include "oneapi/dnnl/dnnl.h"

static status check_index(int index)
{
    return index == 0 ? dnnl_success
                      : invalid("a dense tensor has one buffer, and no buffer %d", index);
}

dnnl_status_t dnnl_memory_create(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                 dnnl_engine_t engine, void *handle)
{
    REQUIRE(memory);
    REQUIRE(engine);
    const bool has_opaque_buffers = engine->context->driver->hold;
    return memory_create(memory, memory_desc ? memory_desc : &no_tensor, engine, handle,
                         !has_opaque_buffers);
}

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                    dnnl_engine_t engine, int nhandles, void **handles)
{
    REQUIRE(handles);
    if (nhandles != 1)
        return invalid("a dense tensor has one buffer, not %d", nhandles);
    return dnnl_memory_create(memory, memory_desc, engine, handles[0]);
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

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped_ptr)
{
    REQUIRE(memory);
    REQUIRE(mapped_ptr);
    return memory_map((dnnl_memory_t)memory, mapped_ptr);
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void **mapped_ptr, int index)
{
    TRY(check_index(index));
    return dnnl_memory_map_data(memory, mapped_ptr);
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void *mapped_ptr)
{
    REQUIRE(memory);
    return memory_unmap((dnnl_memory_t)memory, mapped_ptr);
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void *mapped_ptr, int index)
{
    TRY(check_index(index));
    return dnnl_memory_unmap_data(memory, mapped_ptr);
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void **handle)
{
    REQUIRE(handle);
    *handle = memory ? memory->buffer.handle : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void **handle, int index)
{
    TRY(check_index(index));
    return dnnl_memory_get_data_handle(memory, handle);
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void *handle)
{
    REQUIRE(memory);
    return memory_set_handle(memory, handle);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void *handle, int index)
{
    TRY(check_index(index));
    return dnnl_memory_set_data_handle(memory, handle);
}

dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory)
{
    if (memory)
        memory_destroy(memory);
    return dnnl_success;
}
