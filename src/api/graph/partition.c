#include "core/thread_state.h"
#include "oneapi/dnnl/dnnl_graph.h"
#include "runtime/partition/compiled.h"

dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition)
{
    IN_DEFAULT_THREAD_STATE;
    if (partition)
        partition_cache_forget(partition);
    release(partition);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition, size_t *num)
{
    REQUIRE(partition);
    REQUIRE(num);
    *num = partition->op_count;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t num,
                                           size_t *ids)
{
    REQUIRE(partition);
    REQUIRE(ids);
    if (num != (size_t)partition->op_count)
        return invalid("the partition has %d ops, not %zu", partition->op_count, num);
    for (size_t i = 0; i < num; i++)
        ids[i] = partition->ops[i]->id;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition, size_t *id)
{
    REQUIRE(partition);
    REQUIRE(id);
    *id = partition->id;
    return dnnl_success;
}

static status give_ports(const logical_tensor *ports, int count, size_t num, logical_tensor *out)
{
    REQUIRE(out || num == 0);
    if (num != (size_t)count)
        return invalid("the partition has %d such ports, not %zu", count, num);
    for (size_t i = 0; i < num; i++)
        out[i] = ports[i];
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition,
                                                       size_t *num)
{
    REQUIRE(partition);
    REQUIRE(num);
    *num = partition->ports->input_count;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                   size_t num, dnnl_graph_logical_tensor_t *inputs)
{
    REQUIRE(partition);
    return give_ports(partition->ports->inputs, partition->ports->input_count, num, inputs);
}

dnnl_status_t dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition,
                                                        size_t *num)
{
    REQUIRE(partition);
    REQUIRE(num);
    *num = partition->ports->output_count;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                    size_t num,
                                                    dnnl_graph_logical_tensor_t *outputs)
{
    REQUIRE(partition);
    return give_ports(partition->ports->outputs, partition->ports->output_count, num, outputs);
}

dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                uint8_t *is_supported)
{
    REQUIRE(partition);
    REQUIRE(is_supported);
    *is_supported = partition->is_supported;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                   dnnl_engine_kind_t *kind)
{
    REQUIRE(partition);
    REQUIRE(kind);
    *kind = partition->engine_kind;
    return dnnl_success;
}
