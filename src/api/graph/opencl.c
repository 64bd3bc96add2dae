#include "api/interop/opencl_events.h"
#include "oneapi/dnnl/dnnl_graph_ocl.h"
#include "oneapi/dnnl/dnnl_ocl.h"

dnnl_status_t dnnl_graph_ocl_interop_allocator_create(dnnl_graph_allocator_t *allocator,
                                                      dnnl_graph_ocl_allocate_f ocl_malloc,
                                                      dnnl_graph_ocl_deallocate_f ocl_free)
{
    /* Scratch memory on a GPU is the stream's. */
    (void)ocl_malloc, (void)ocl_free;
    return dnnl_graph_allocator_create(allocator, NULL, NULL);
}

dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(dnnl_engine_t *engine,
                                                                cl_device_id device,
                                                                cl_context context,
                                                                const_dnnl_graph_allocator_t alloc)
{
    REQUIRE(alloc);
    return dnnl_ocl_interop_engine_create(engine, device, context);
}

dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t *engine, cl_device_id device, cl_context context,
    const_dnnl_graph_allocator_t alloc, size_t size, const uint8_t *cache_blob)
{
    REQUIRE(alloc);
    return dnnl_ocl_interop_engine_create_from_cache_blob(engine, device, context, size,
                                                          cache_blob);
}

dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const_dnnl_graph_tensor_t scratchpad, const cl_event *deps,
    int ndeps, cl_event *return_event)
{
    REQUIRE(compiled_partition);
    REQUIRE(stream);
    TRY(events_before(stream, deps, ndeps, return_event));
    TRY(dnnl_graph_compiled_partition_execute_v2(compiled_partition, stream, num_inputs, inputs,
                                                 num_outputs, outputs, scratchpad));
    return events_after(stream, return_event);
}

dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const cl_event *deps, int ndeps, cl_event *return_event)
{
    return dnnl_graph_ocl_interop_compiled_partition_execute_v2(
        compiled_partition, stream, num_inputs, inputs, num_outputs, outputs, NULL, deps, ndeps,
        return_event);
}
