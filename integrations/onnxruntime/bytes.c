#include "bytes.h"

#include "oneapi/dnnl/dnnl.h"

dnnl_status_t bytes_create(dnnl_memory_t *out, dnnl_engine_t engine, void *handle, size_t offset,
                           size_t size)
{
    dnnl_memory_desc_t whole = NULL, part = NULL;
    dnnl_status_t status =
        dnnl_memory_desc_create_with_tag(&whole, 1, (dnnl_dims_t){offset + size}, dnnl_u8, dnnl_a);
    if (status == dnnl_success && offset > 0)
        status = dnnl_memory_desc_create_submemory(&part, whole, (dnnl_dims_t){size},
                                                   (dnnl_dims_t){offset});
    if (status == dnnl_success)
        status = dnnl_memory_create(out, part ? part : whole, engine, handle);
    dnnl_memory_desc_destroy(part);
    dnnl_memory_desc_destroy(whole);
    return status;
}

dnnl_status_t bytes_allocate(dnnl_memory_t *out, dnnl_engine_t engine, size_t size)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return bytes_create(out, engine, DNNL_MEMORY_ALLOCATE, 0, size);
}

static dnnl_status_t create_reorder(dnnl_primitive_t *out, dnnl_memory_t to, dnnl_memory_t from)
{
    const_dnnl_memory_desc_t to_desc, from_desc;
    dnnl_engine_t to_engine, from_engine;
    dnnl_memory_get_memory_desc(to, &to_desc);
    dnnl_memory_get_memory_desc(from, &from_desc);
    dnnl_memory_get_engine(to, &to_engine);
    dnnl_memory_get_engine(from, &from_engine);
    dnnl_primitive_desc_t pd = NULL;
    dnnl_status_t status =
        dnnl_reorder_primitive_desc_create(&pd, from_desc, from_engine, to_desc, to_engine, NULL);
    if (status == dnnl_success)
        status = dnnl_primitive_create(out, pd);
    dnnl_primitive_desc_destroy(pd);
    return status;
}

dnnl_status_t bytes_copy(dnnl_memory_t to, dnnl_memory_t from, dnnl_stream_t stream)
{
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}};
    dnnl_primitive_t reorder = NULL;
    dnnl_status_t status = create_reorder(&reorder, to, from);
    if (status == dnnl_success)
        status = dnnl_primitive_execute(reorder, stream, 2, arguments);
    if (status == dnnl_success)
        status = dnnl_stream_wait(stream);
    dnnl_primitive_destroy(reorder);
    return status;
}
