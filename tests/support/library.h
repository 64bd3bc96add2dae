/* oneDNN's API as a table, so that one piece of code can drive anydnn or oneDNN itself:
 * lib->engine_create(...) is that library's dnnl_engine_create(...). A handle goes only to the
 * library that made it. */
#pragma once

#include "anydnn/anydnn.h"
#include "builder/builder.h"
#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"
#include "oneapi/dnnl/dnnl_graph.h"

#define LIBRARY_FUNCTIONS(X)                             \
    X(version)                                           \
    X(status2str)                                        \
    X(dt2str)                                            \
    X(alg_kind2str)                                      \
    X(prim_kind2str)                                     \
    X(fmt_tag2str)                                       \
    X(fpmath_mode2str)                                   \
    X(accumulation_mode2str)                             \
    X(engine_kind2str)                                   \
    X(sparse_encoding2str)                               \
    X(fmt_kind2str)                                      \
    X(prop_kind2str)                                     \
    X(rnn_flags2str)                                     \
    X(rnn_direction2str)                                 \
    X(scratchpad_mode2str)                               \
    X(rounding_mode2str)                                 \
    X(quantization_mode2str)                             \
    X(cpu_isa2str)                                       \
    X(cpu_isa_hints2str)                                 \
    X(runtime2str)                                       \
    X(data_type_size)                                    \
    X(get_primitive_cache_capacity)                      \
    X(set_primitive_cache_capacity)                      \
    X(get_default_fpmath_mode)                           \
    X(set_default_fpmath_mode)                           \
    X(engine_get_count)                                  \
    X(engine_create)                                     \
    X(engine_get_kind)                                   \
    X(engine_destroy)                                    \
    X(stream_create)                                     \
    X(stream_get_engine)                                 \
    X(stream_wait)                                       \
    X(stream_destroy)                                    \
    X(memory_desc_create_with_tag)                       \
    X(memory_desc_create_with_strides)                   \
    X(memory_desc_create_submemory)                      \
    X(memory_desc_reshape)                               \
    X(memory_desc_permute_axes)                          \
    X(memory_desc_clone)                                 \
    X(memory_desc_destroy)                               \
    X(memory_desc_query)                                 \
    X(memory_desc_equal)                                 \
    X(memory_desc_get_size)                              \
    X(memory_desc_query_v2)                              \
    X(memory_desc_get_size_v2)                           \
    X(memory_desc_create_with_csr_encoding)              \
    X(memory_desc_create_with_coo_encoding)              \
    X(memory_desc_create_with_packed_encoding)           \
    X(memory_desc_create_host_scalar)                    \
    X(memory_create_host_scalar)                         \
    X(memory_create_v2)                                  \
    X(memory_map_data_v2)                                \
    X(memory_unmap_data_v2)                              \
    X(memory_create)                                     \
    X(memory_get_memory_desc)                            \
    X(memory_get_engine)                                 \
    X(memory_map_data)                                   \
    X(memory_unmap_data)                                 \
    X(memory_get_data_handle)                            \
    X(memory_set_data_handle)                            \
    X(memory_destroy)                                    \
    X(primitive_attr_create)                             \
    X(primitive_attr_clone)                              \
    X(primitive_attr_destroy)                            \
    X(primitive_attr_get_fpmath_mode)                    \
    X(primitive_attr_set_fpmath_mode)                    \
    X(primitive_attr_get_fpmath_mode_v2)                 \
    X(primitive_attr_set_fpmath_mode_v2)                 \
    X(primitive_attr_get_deterministic)                  \
    X(primitive_attr_set_deterministic)                  \
    X(primitive_attr_get_accumulation_mode)              \
    X(primitive_attr_set_accumulation_mode)              \
    X(primitive_attr_get_scratchpad_mode)                \
    X(primitive_attr_set_scratchpad_mode)                \
    X(primitive_attr_get_rounding)                       \
    X(primitive_attr_set_rounding)                       \
    X(primitive_attr_get_post_ops)                       \
    X(primitive_attr_set_post_ops)                       \
    X(primitive_attr_set_scales_mask)                    \
    X(primitive_attr_set_scales)                         \
    X(primitive_attr_set_zero_points_mask)               \
    X(primitive_attr_set_zero_points)                    \
    X(primitive_attr_set_scales_v3)                      \
    X(primitive_attr_set_zero_points_v2)                 \
    X(primitive_attr_set_precomputed_reductions)         \
    X(primitive_attr_set_dropout)                        \
    X(primitive_attr_get_dropout)                        \
    X(primitive_attr_set_dropout_v2)                     \
    X(primitive_attr_get_dropout_v2)                     \
    X(primitive_attr_set_rnn_data_qparams)               \
    X(primitive_attr_get_rnn_data_qparams)               \
    X(primitive_attr_set_rnn_weights_qparams)            \
    X(primitive_attr_get_rnn_weights_qparams)            \
    X(primitive_attr_set_rnn_weights_projection_qparams) \
    X(primitive_attr_get_rnn_weights_projection_qparams) \
    X(post_ops_create)                                   \
    X(post_ops_clone)                                    \
    X(post_ops_destroy)                                  \
    X(post_ops_len)                                      \
    X(post_ops_get_kind)                                 \
    X(post_ops_append_sum)                               \
    X(post_ops_get_params_sum)                           \
    X(post_ops_append_eltwise)                           \
    X(post_ops_get_params_eltwise)                       \
    X(post_ops_append_dw)                                \
    X(post_ops_get_params_dw)                            \
    X(post_ops_append_binary)                            \
    X(post_ops_get_params_binary)                        \
    X(post_ops_append_binary_v2)                         \
    X(post_ops_get_params_binary_v2)                     \
    X(post_ops_append_prelu)                             \
    X(post_ops_get_params_prelu)                         \
    X(primitive_desc_next_impl)                          \
    X(primitive_desc_clone)                              \
    X(primitive_desc_get_attr)                           \
    X(primitive_desc_destroy)                            \
    X(primitive_desc_query)                              \
    X(primitive_desc_query_md)                           \
    X(primitive_desc_query_s32)                          \
    X(primitive_create)                                  \
    X(primitive_execute)                                 \
    X(primitive_get_primitive_desc)                      \
    X(primitive_destroy)                                 \
    X(sgemm)                                             \
    X(gemm_u8s8s32)                                      \
    X(gemm_s8s8s32)                                      \
    X(graph_logical_tensor_init)                         \
    X(graph_logical_tensor_init_with_dims)               \
    X(graph_logical_tensor_init_with_strides)            \
    X(graph_logical_tensor_get_mem_size)                 \
    X(graph_tensor_create)                               \
    X(graph_tensor_create_scalar)                        \
    X(graph_tensor_destroy)                              \
    X(graph_op_create)                                   \
    X(graph_op_destroy)                                  \
    X(graph_op_add_input)                                \
    X(graph_op_add_output)                               \
    X(graph_op_set_attr_f32)                             \
    X(graph_op_set_attr_s64)                             \
    X(graph_op_set_attr_bool)                            \
    X(graph_op_set_attr_str)                             \
    X(graph_graph_create)                                \
    X(graph_graph_destroy)                               \
    X(graph_add_op)                                      \
    X(graph_graph_finalize)                              \
    X(graph_graph_filter)                                \
    X(graph_graph_get_partition_num)                     \
    X(graph_graph_get_partitions)                        \
    X(graph_partition_destroy)                           \
    X(graph_partition_is_supported)                      \
    X(graph_partition_get_input_ports_num)               \
    X(graph_partition_get_input_ports)                   \
    X(graph_partition_get_output_ports_num)              \
    X(graph_partition_get_output_ports)                  \
    X(graph_partition_compile)                           \
    X(graph_compiled_partition_create)                   \
    X(graph_compiled_partition_destroy)                  \
    X(graph_compiled_partition_query_logical_tensor)     \
    X(graph_compiled_partition_execute)                  \
    X(graph_get_constant_tensor_cache_capacity)          \
    X(graph_get_compiled_partition_cache_capacity)       \
    CREATOR_FUNCTIONS(X)

typedef struct {
    const char *name;
#define LIBRARY_FIELD(function) __typeof__(dnnl_##function) *(function);
    LIBRARY_FUNCTIONS(LIBRARY_FIELD)
#undef LIBRARY_FIELD
    /* anydnn's additions. oneDNN's table has no message, and declines every query. */
    __typeof__(anydnn_last_error) *last_error;
    __typeof__(anydnn_engine_query) *engine_query;
    __typeof__(anydnn_attention_forward_primitive_desc_create) *attention_forward;
    __typeof__(anydnn_attention_backward_primitive_desc_create) *attention_backward;
} library;

const library *library_anydnn(void);

/* Null, with the reason printed, if the build was given no ONEDNN_ROOT or it does not load. */
const library *library_onednn(void);

/* Calls the library's function for the recipe's primitive. */
dnnl_status_t library_build(const library *lib, const recipe *r, dnnl_primitive_desc_t *out);
