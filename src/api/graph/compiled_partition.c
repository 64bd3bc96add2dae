#include "core/thread_state.h"
#include "oneapi/dnnl/dnnl_graph.h"
#include "runtime/partition/compiled.h"

#include <stdlib.h>

struct dnnl_graph_compiled_partition {
    size_t partition_id;
    compiled_partition *compiled; /* null until it is compiled */
};

dnnl_status_t
dnnl_graph_compiled_partition_create(dnnl_graph_compiled_partition_t *compiled_partition,
                                     dnnl_graph_partition_t partition)
{
    REQUIRE(compiled_partition);
    REQUIRE(partition);
    dnnl_graph_compiled_partition_t handle = calloc(1, sizeof *handle);
    if (!handle)
        return out_of_memory();
    handle->partition_id = partition->id;
    *compiled_partition = handle;
    return dnnl_success;
}

static status add_ports(graph_op *ports, bool is_output, size_t count, const logical_tensor **list)
{
    REQUIRE(list || count == 0);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(list[i]);
        TRY(op_add_port(ports, is_output, list[i]));
    }
    return dnnl_success;
}

static status compile_into(dnnl_graph_compiled_partition_t handle, partition *p, graph_op *ports,
                           engine *e)
{
    if (handle->partition_id != p->id)
        return invalid("the compiled partition was made for another partition");
    compiled_partition *compiled;
    TRY(partition_compile(&compiled, p, ports, e));
    release(handle->compiled);
    handle->compiled = compiled;
    return dnnl_success;
}

dnnl_status_t
dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                             dnnl_graph_compiled_partition_t compiled_partition, size_t in_num,
                             const dnnl_graph_logical_tensor_t **inputs, size_t out_num,
                             const dnnl_graph_logical_tensor_t **outputs, dnnl_engine_t engine)
{
    REQUIRE(partition);
    REQUIRE(compiled_partition);
    REQUIRE(engine);
    IN_DEFAULT_THREAD_STATE;
    graph_op *ports;
    TRY(op_create(&ports, partition->id, KIND(wildcard), ""));
    status result = add_ports(ports, false, in_num, inputs);
    if (result == dnnl_success)
        result = add_ports(ports, true, out_num, outputs);
    if (result == dnnl_success)
        result = compile_into(compiled_partition, partition, ports, engine);
    release(ports);
    return result;
}

dnnl_status_t
dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled_partition)
{
    IN_DEFAULT_THREAD_STATE;
    if (compiled_partition)
        release(compiled_partition->compiled);
    free(compiled_partition);
    return dnnl_success;
}

static status check_compiled(const_dnnl_graph_compiled_partition_t compiled_partition)
{
    REQUIRE(compiled_partition);
    return compiled_partition->compiled ? dnnl_success
                                        : invalid("the partition has not been compiled");
}

dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled_partition, size_t tid,
    dnnl_graph_logical_tensor_t *lt)
{
    REQUIRE(lt);
    TRY(check_compiled(compiled_partition));
    const graph_op *ports = compiled_partition->compiled->ports;
    const int input = logical_find(ports->inputs, ports->input_count, tid);
    const int output = logical_find(ports->outputs, ports->output_count, tid);
    *lt = output >= 0  ? ports->outputs[output]
          : input >= 0 ? ports->inputs[input]
                       : (logical_tensor){SIZE_MAX, DNNL_GRAPH_UNKNOWN_NDIMS};
    return dnnl_success;
}

dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled_partition, size_t *num_inplace_pairs,
    const dnnl_graph_inplace_pair_t **inplace_pairs)
{
    REQUIRE(num_inplace_pairs);
    REQUIRE(inplace_pairs);
    TRY(check_compiled(compiled_partition));
    *num_inplace_pairs = 0;
    *inplace_pairs = NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_graph_logical_tensor_t *lt)
{
    TRY(check_compiled(compiled_partition));
    const dnnl_dims_t size = {(int64_t)compiled_partition->compiled->scratch_size};
    return dnnl_graph_logical_tensor_init_with_dims(lt, SIZE_MAX, dnnl_u8, 1, size,
                                                    dnnl_graph_layout_type_strided,
                                                    dnnl_graph_tensor_property_variable);
}

static status check_tensors(const char *role, const_dnnl_graph_tensor_t *list, size_t count,
                            int compiled)
{
    if (count != (size_t)compiled)
        return invalid("the partition was compiled for %d %ss, not %zu", compiled, role, count);
    for (size_t i = 0; i < count; i++)
        if (!list || !list[i])
            return invalid("%s %zu is null", role, i);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const_dnnl_graph_tensor_t scratchpad)
{
    REQUIRE(stream);
    TRY(check_compiled(compiled_partition));
    const graph_op *ports = compiled_partition->compiled->ports;
    TRY(check_tensors("input", inputs, num_inputs, ports->input_count));
    TRY(check_tensors("output", outputs, num_outputs, ports->output_count));
    IN_DEFAULT_THREAD_STATE;
    return partition_execute(compiled_partition->compiled, stream, inputs, outputs, scratchpad);
}

dnnl_status_t
dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled_partition,
                                      dnnl_stream_t stream, size_t num_inputs,
                                      const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
                                      const_dnnl_graph_tensor_t *outputs)
{
    return dnnl_graph_compiled_partition_execute_v2(compiled_partition, stream, num_inputs, inputs,
                                                    num_outputs, outputs, NULL);
}
