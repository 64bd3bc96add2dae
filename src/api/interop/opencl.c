#include "driver/opencl/interop.h"

#include "api/interop/opencl_events.h"
#include "api/primitive/optional.h"
#include "core/blob.h"
#include "core/thread_state.h"
#include "driver/discovery.h"
#include "oneapi/dnnl/dnnl_ocl.h"
#include "runtime/memory.h"
#include "runtime/primitive.h"

#include <string.h>

enum { ENGINE_BLOB_SIZE = BLOB_HEADER_SIZE + sizeof(device_info) };

static status check_opencl(const engine *e)
{
    if (e->context->driver != &opencl_driver)
        return invalid("the engine's driver is %s, not OpenCL; ANYDNN_DEVICES chooses that of GPUs",
                       driver_name_of(e->context));
    return dnnl_success;
}

static status adopt(dnnl_engine_t *out, cl_device_id device, cl_context handle,
                    const device_info *facts)
{
    IN_DEFAULT_THREAD_STATE;
    context *adopted;
    TRY(opencl_adopt_context(device, handle, facts, &adopted));
    return engine_adopt(out, adopted);
}

dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t *engine, cl_device_id device,
                                             cl_context context)
{
    REQUIRE(engine);
    REQUIRE(device);
    REQUIRE(context);
    return adopt(engine, device, context, NULL);
}

dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine, cl_context *context)
{
    REQUIRE(engine);
    REQUIRE(context);
    TRY(check_opencl(engine));
    *context = engine->context->handle;
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, cl_device_id *device)
{
    REQUIRE(engine);
    REQUIRE(device);
    TRY(check_opencl(engine));
    *device = opencl_device_of(engine->context);
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(cl_device_id device, size_t *size,
                                                        uint8_t *cache_blob_id)
{
    REQUIRE(device);
    REQUIRE(size);
    digest id;
    TRY(opencl_identify(device, &id));
    TRY(blob_make_room(cache_blob_id, size, sizeof id));
    if (cache_blob_id)
        memcpy(cache_blob_id, &id, sizeof id);
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t *size,
                                                     uint8_t *cache_blob)
{
    REQUIRE(engine);
    REQUIRE(size);
    TRY(check_opencl(engine));
    TRY(blob_make_room(cache_blob, size, ENGINE_BLOB_SIZE));
    if (!cache_blob)
        return dnnl_success;
    digest id;
    TRY(opencl_identify(opencl_device_of(engine->context), &id));
    memcpy(cache_blob + BLOB_HEADER_SIZE, &engine->context->device, sizeof(device_info));
    blob_seal(cache_blob, ENGINE_BLOB_SIZE, BLOB_ENGINE, id);
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t *engine,
                                                             cl_device_id device,
                                                             cl_context context, size_t size,
                                                             const uint8_t *cache_blob)
{
    REQUIRE(engine);
    REQUIRE(device);
    REQUIRE(context);
    REQUIRE(cache_blob);
    digest id;
    TRY(opencl_identify(device, &id));
    TRY(blob_check(cache_blob, size, BLOB_ENGINE, id));
    if (size != ENGINE_BLOB_SIZE)
        return invalid("the blob has %zu bytes, and an engine's has %d", size, ENGINE_BLOB_SIZE);
    device_info facts;
    memcpy(&facts, cache_blob + BLOB_HEADER_SIZE, sizeof facts);
    return adopt(engine, device, context, &facts);
}

dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                             cl_command_queue command_queue)
{
    REQUIRE(stream);
    REQUIRE(engine);
    REQUIRE(command_queue);
    TRY(check_opencl(engine));
    queue adopted;
    TRY(opencl_adopt_queue(engine->context, command_queue, &adopted));
    return stream_from_queue(stream, engine, adopted, true);
}

dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream,
                                                        cl_command_queue *command_queue)
{
    REQUIRE(stream);
    REQUIRE(command_queue);
    TRY(check_opencl(stream->engine));
    *command_queue = stream->queue.handle;
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t *memory,
                                                const_dnnl_memory_desc_t memory_desc,
                                                dnnl_engine_t engine,
                                                dnnl_ocl_interop_memory_kind_t memory_kind,
                                                int nhandles, void **handles)
{
    REQUIRE(memory);
    REQUIRE(memory_desc);
    REQUIRE(engine);
    REQUIRE(handles);
    TRY(check_opencl(engine));
    const bool is_usm = memory_kind == dnnl_ocl_interop_usm;
    if (!is_usm && memory_kind != dnnl_ocl_interop_buffer)
        return invalid("%d is no kind of OpenCL memory", (int)memory_kind);
    if (is_usm && !opencl_has_usm(engine->context))
        return decline("%s lacks cl_intel_unified_shared_memory", engine->context->device.name);
    return memory_create(memory, memory_desc, engine, nhandles, handles, is_usm);
}

dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t *memory,
                                             const_dnnl_memory_desc_t memory_desc,
                                             dnnl_engine_t engine,
                                             dnnl_ocl_interop_memory_kind_t memory_kind,
                                             void *handle)
{
    return dnnl_ocl_interop_memory_create_v2(memory, memory_desc, engine, memory_kind, 1, &handle);
}

dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory,
                                                      dnnl_ocl_interop_memory_kind_t *memory_kind)
{
    REQUIRE(memory);
    REQUIRE(memory_kind);
    REQUIRE(memory->engine);
    TRY(check_opencl(memory->engine));
    *memory_kind = memory->buffer.is_address ? dnnl_ocl_interop_usm : dnnl_ocl_interop_buffer;
    return dnnl_success;
}

static status check_buffer(const_dnnl_memory_t memory)
{
    REQUIRE(memory->engine);
    TRY(check_opencl(memory->engine));
    if (memory->buffer.is_address)
        return invalid("the memory is unified shared memory, which has a pointer and no cl_mem");
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory, cl_mem *mem_object)
{
    REQUIRE(mem_object);
    if (memory)
        TRY(check_buffer(memory));
    *mem_object = memory ? memory->buffer.handle : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, cl_mem mem_object)
{
    REQUIRE(memory);
    TRY(check_buffer(memory));
    return memory_set_handle(memory, mem_object);
}

status events_before(stream *s, const cl_event *deps, int ndeps, cl_event *return_event)
{
    TRY(check_opencl(s->engine));
    if (ndeps < 0)
        return invalid("an execution cannot wait for %d events", ndeps);
    GIVE(return_event, NULL);
    const bool gives_event = return_event && s->is_out_of_order;
    if (ndeps > 0 || gives_event)
        TRY(stream_check_running(s, "take or give events"));
    if (ndeps > 0) {
        REQUIRE(deps);
        TRY(opencl_await(&s->queue, deps, ndeps));
    }
    return dnnl_success;
}

status events_after(stream *s, cl_event *return_event)
{
    return return_event && s->is_out_of_order ? opencl_mark(&s->queue, return_event) : dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                 dnnl_stream_t stream, int nargs,
                                                 const dnnl_exec_arg_t *args, const cl_event *deps,
                                                 int ndeps, cl_event *return_event)
{
    REQUIRE(primitive);
    REQUIRE(stream);
    TRY(events_before(stream, deps, ndeps, return_event));
    TRY(dnnl_primitive_execute(primitive, stream, nargs, args));
    return events_after(stream, return_event);
}
