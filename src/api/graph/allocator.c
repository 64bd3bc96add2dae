#include "oneapi/dnnl/dnnl_graph.h"
#include "runtime/engine.h"

#include <stdlib.h>

dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t *allocator,
                                          dnnl_graph_host_allocate_f host_malloc,
                                          dnnl_graph_host_deallocate_f host_free)
{
    REQUIRE(allocator);
    host_allocator *a = calloc(1, sizeof *a);
    if (!a)
        return out_of_memory();
    if (host_malloc && host_free)
        *a = (host_allocator){host_malloc, host_free};
    *allocator = a;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator)
{
    free(allocator);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t *engine, dnnl_engine_kind_t kind,
                                                    size_t index,
                                                    const_dnnl_graph_allocator_t alloc)
{
    REQUIRE(alloc);
    TRY(dnnl_engine_create(engine, kind, index));
    if (kind == dnnl_cpu)
        (*engine)->allocator = *alloc;
    return dnnl_success;
}
