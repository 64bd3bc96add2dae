/// @file
/// The Graph API: describe ops, have them cut into partitions, and compile and execute those.
///
/// Handles may be destroyed in any order. docs/graph.md has the differences from oneDNN.

#ifndef ONEAPI_DNNL_DNNL_GRAPH_H
#define ONEAPI_DNNL_DNNL_GRAPH_H

#include "oneapi/dnnl/dnnl_common.h"
#include "oneapi/dnnl/dnnl_config.h"
#include "oneapi/dnnl/dnnl_graph_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes an allocator. Unless both functions are given, it stands for the library's own.
DNNL_API dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t *allocator,
                                                   dnnl_graph_host_allocate_f host_malloc,
                                                   dnnl_graph_host_deallocate_f host_free);

/// Frees @p allocator. Engines that were made with it keep its functions.
DNNL_API dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator);

/// Like dnnl_engine_create(). On the CPU, partitions take their scratch memory from @p alloc.
DNNL_API dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t *engine,
                                                             dnnl_engine_kind_t kind, size_t index,
                                                             const_dnnl_graph_allocator_t alloc);

/// Describes a tensor whose lengths are unknown, as its rank may be.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init(dnnl_graph_logical_tensor_t *logical_tensor,
                                                      size_t tid, dnnl_data_type_t dtype,
                                                      int32_t ndims, dnnl_graph_layout_type_t ltype,
                                                      dnnl_graph_tensor_property_t ptype);

/// Describes a tensor. If it is strided and all of @p dims are known, it is row-major.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(
    dnnl_graph_logical_tensor_t *logical_tensor, size_t tid, dnnl_data_type_t dtype, int32_t ndims,
    const dnnl_dims_t dims, dnnl_graph_layout_type_t ltype, dnnl_graph_tensor_property_t ptype);

/// Describes a strided tensor.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(
    dnnl_graph_logical_tensor_t *logical_tensor, size_t tid, dnnl_data_type_t dtype, int32_t ndims,
    const dnnl_dims_t dims, const dnnl_dims_t strides, dnnl_graph_tensor_property_t ptype);

/// Gives the bytes that a buffer needs: 0 if the shape or a stride is unknown, and SIZE_MAX unless
/// the layout is strided.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(
    const dnnl_graph_logical_tensor_t *logical_tensor, size_t *size);

/// Tells whether two logical tensors agree in everything, their ids included.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_is_equal(const dnnl_graph_logical_tensor_t *lt1,
                                                          const dnnl_graph_logical_tensor_t *lt2,
                                                          uint8_t *is_equal);

/// Makes a tensor on @p engine. @p handle is a buffer, #DNNL_MEMORY_ALLOCATE or #DNNL_MEMORY_NONE.
DNNL_API dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t *tensor,
                                                const dnnl_graph_logical_tensor_t *logical_tensor,
                                                dnnl_engine_t engine, void *handle);

/// Makes a host scalar, with a copy of the value at @p handle.
DNNL_API dnnl_status_t dnnl_graph_tensor_create_scalar(
    dnnl_graph_tensor_t *tensor, const dnnl_graph_logical_tensor_t *logical_tensor, void *handle);

/// Frees @p tensor, and its buffer if the library allocated that.
DNNL_API dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor);

/// Gives the buffer of @p tensor.
DNNL_API dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor,
                                                         void **handle);

/// Points @p tensor at another buffer. A host scalar copies the value there.
DNNL_API dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void *handle);

/// Gives the engine of @p tensor, as a borrowed handle. That of a host scalar is NULL.
DNNL_API dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor,
                                                    dnnl_engine_t *engine);

/// Gives the description that @p tensor was made with.
DNNL_API dnnl_status_t dnnl_graph_tensor_get_logical_tensor(
    const_dnnl_graph_tensor_t tensor, dnnl_graph_logical_tensor_t *logical_tensor);

/// Makes an op. @p id must be unique in its graph, and @p verbose_name is for messages.
DNNL_API dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t *op, size_t id,
                                            dnnl_graph_op_kind_t kind, const char *verbose_name);

/// Frees @p op. Graphs and partitions have copies of their own.
DNNL_API dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op);

/// These two add the next input or output.
DNNL_API dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op,
                                               const dnnl_graph_logical_tensor_t *input);
DNNL_API dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op,
                                                const dnnl_graph_logical_tensor_t *output);

/// These three set an attribute to @p value_len values.
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const float *value, size_t value_len);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                   const uint8_t *value, size_t value_len);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const int64_t *value, size_t value_len);

/// Sets an attribute to a string, which ends at its null character whatever @p value_len is.
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const char *value, size_t value_len);

/// These two give what @p op was made with.
DNNL_API dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t *id);
DNNL_API dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t *kind);

/// Makes an empty graph, with the default floating-point mode.
DNNL_API dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t *graph,
                                               dnnl_engine_kind_t engine_kind);

/// The same with another @p mode.
DNNL_API dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t *graph,
                                                                dnnl_engine_kind_t engine_kind,
                                                                dnnl_fpmath_mode_t mode);

/// Frees @p graph. The partitions that it gave out stay valid.
DNNL_API dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph);

/// Sets how products of f32 may round their operands. Only before the graph is finalized.
DNNL_API dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph,
                                                        dnnl_fpmath_mode_t mode, int apply_to_int);

/// Gives those settings. Either pointer may be NULL.
DNNL_API dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph,
                                                        dnnl_fpmath_mode_t *mode,
                                                        int *apply_to_int);

/// Adds a copy of @p op. One whose tensors or attributes do not suit its kind gives
/// #dnnl_invalid_graph_op.
DNNL_API dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op);

/// Connects the ops. A cycle, or an edge whose ends disagree, gives #dnnl_invalid_graph.
DNNL_API dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph);

/// Tells whether that has been done.
DNNL_API dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t *finalized);

/// Cuts a finalized graph into partitions.
DNNL_API dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                               dnnl_graph_partition_policy_t policy);

/// Gives how many there are.
DNNL_API dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph,
                                                          size_t *num);

/// Gives all @p num of them, in an order in which they can run. The caller destroys each.
DNNL_API dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t num,
                                                       dnnl_graph_partition_t *partitions);

/// Makes a partition of one op, without a graph.
DNNL_API dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t *partition,
                                                           const_dnnl_graph_op_t op,
                                                           dnnl_engine_kind_t ekind);

/// Gives up @p partition.
DNNL_API dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition);

/// These two give the number of its ops, and their ids.
DNNL_API dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition,
                                                       size_t *num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t num,
                                                    size_t *ids);

/// Gives a number that no other partition of the process has.
DNNL_API dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition,
                                                   size_t *id);

/// These two give the tensors that it reads, once for each use.
DNNL_API dnnl_status_t
dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition, size_t *num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                            size_t num,
                                                            dnnl_graph_logical_tensor_t *inputs);

/// These two give the tensors that it writes.
DNNL_API dnnl_status_t
dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition, size_t *num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                             size_t num,
                                                             dnnl_graph_logical_tensor_t *outputs);

/// Tells whether it can be compiled. If not, the caller computes its op.
DNNL_API dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                         uint8_t *is_supported);

/// Gives the kind of engine that it is for.
DNNL_API dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                            dnnl_engine_kind_t *kind);

/// Makes the handle that dnnl_graph_partition_compile() fills.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_create(
    dnnl_graph_compiled_partition_t *compiled_partition, dnnl_graph_partition_t partition);

/// Compiles for these ports, which are found by their ids. Inputs need shapes. The
/// shapes of outputs are inferred, and their layouts may be left open.
DNNL_API dnnl_status_t dnnl_graph_partition_compile(
    dnnl_graph_partition_t partition, dnnl_graph_compiled_partition_t compiled_partition,
    size_t in_num, const dnnl_graph_logical_tensor_t **inputs, size_t out_num,
    const dnnl_graph_logical_tensor_t **outputs, dnnl_engine_t engine);

/// Frees @p compiled_partition.
DNNL_API dnnl_status_t
dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled_partition);

/// Gives the port @p tid as it was compiled, or one of unknown rank if there is none.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled_partition, size_t tid,
    dnnl_graph_logical_tensor_t *lt);

/// Gives the pairs that gain from sharing a buffer. There are none: any may, at the cost of a copy.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled_partition, size_t *num_inplace_pairs,
    const dnnl_graph_inplace_pair_t **inplace_pairs);

/// Describes the bytes that an execution can take from the caller as scratch memory.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_graph_logical_tensor_t *lt);

/// Queues an execution. The tensors come in the order in which they were compiled.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs);

/// The same with the caller's @p scratchpad, which may be NULL.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled_partition, dnnl_stream_t stream,
    size_t num_inputs, const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
    const_dnnl_graph_tensor_t *outputs, const_dnnl_graph_tensor_t scratchpad);

/// These two get and set how many compilations are kept. 0 keeps none.
DNNL_API dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int *capacity);
DNNL_API dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity);

/// These two set and get how many MiB of constant inputs may be kept in prepared form, on engines
/// of one kind. Setting it makes each partition read its constants again.
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t eng_kind,
                                                                     size_t size);
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t eng_kind,
                                                                     size_t *size);

/// Sets that capacity for both kinds: to none, or for a positive @p flag to no limit.
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache(int flag);

/// Tells whether either kind has any capacity.
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache(int *flag);

/// Takes only #dnnl_graph_dump_mode_none, like a build of oneDNN without graph dumps.
DNNL_API dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes);

#ifdef __cplusplus
}
#endif

#endif
