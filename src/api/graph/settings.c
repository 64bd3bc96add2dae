#include "core/thread_state.h"
#include "oneapi/dnnl/dnnl_graph.h"
#include "runtime/partition/constant_cache.h"

dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int *capacity)
{
    REQUIRE(capacity);
    *capacity = cache_capacity(&partition_cache);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity)
{
    if (capacity < 0)
        return invalid("a cache cannot hold %d partitions", capacity);
    IN_DEFAULT_THREAD_STATE;
    cache_set_capacity(&partition_cache, capacity, 0);
    return dnnl_success;
}

static status check_kind(dnnl_engine_kind_t kind)
{
    return kind == dnnl_cpu || kind == dnnl_gpu ? dnnl_success
                                                : invalid("%d is no kind of engine", (int)kind);
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t eng_kind,
                                                            size_t size)
{
    TRY(check_kind(eng_kind));
    constant_cache_set_capacity(eng_kind, size);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t eng_kind,
                                                            size_t *size)
{
    REQUIRE(size);
    TRY(check_kind(eng_kind));
    *size = constant_cache_capacity(eng_kind);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache(int flag)
{
    if (flag < 0)
        return invalid("the flag cannot be %d", flag);
    constant_cache_set_capacity(dnnl_cpu, flag ? SIZE_MAX : 0);
    constant_cache_set_capacity(dnnl_gpu, flag ? SIZE_MAX : 0);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache(int *flag)
{
    REQUIRE(flag);
    *flag = constant_cache_capacity(dnnl_cpu) || constant_cache_capacity(dnnl_gpu);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes)
{
    return modes == dnnl_graph_dump_mode_none
               ? dnnl_success
               : invalid("anydnn writes no graph dumps; ONEDNN_VERBOSE=plan prints its plans");
}
