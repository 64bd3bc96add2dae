/// @file
/// Post-ops: up to 32 operations that a primitive applies in order to each result x, before storing
/// it.
///
/// The one at position i takes its tensors as `DNNL_ARG_ATTR_MULTIPLE_POST_OP(i)` combined with
/// their role. A getter refuses an index that holds another kind, and skips outputs that are NULL.

#ifndef ONEAPI_DNNL_DNNL_POST_OPS_H
#define ONEAPI_DNNL_DNNL_POST_OPS_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes an empty chain.
DNNL_API dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t *chain);

/// Copies a chain.
DNNL_API dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t *chain,
                                           const_dnnl_post_ops_t existing_post_ops);

/// Frees @p chain.
DNNL_API dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t chain);

/// Returns the length of the chain, or 0 for NULL.
DNNL_API int dnnl_post_ops_len(const_dnnl_post_ops_t chain);

/// Returns the kind of the entry at @p index, or #dnnl_undefined_primitive if there is none.
DNNL_API dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t chain, int index);

/// Appends `x + scale * (old - zero_point)`, where old is what the destination held. It is read as
/// @p data_type, of the same size as its own, unless that is #dnnl_data_type_undef.
DNNL_API dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t chain, float scale,
                                                int32_t zero_point, dnnl_data_type_t data_type);

/// Gives the parameters of a sum.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t chain, int index,
                                                    float *scale, int32_t *zero_point,
                                                    dnnl_data_type_t *data_type);

/// Appends the function @p alg_kind of x.
DNNL_API dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t chain, dnnl_alg_kind_t alg_kind,
                                                    float alpha, float beta);

/// Gives the parameters of an elementwise function.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t chain, int index,
                                                        dnnl_alg_kind_t *alg_kind, float *alpha,
                                                        float *beta);

/// Appends @p alg_kind of x and the tensor #DNNL_ARG_SRC_1, whose axes of length 1 are broadcast.
DNNL_API dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t chain, dnnl_alg_kind_t alg_kind,
                                                   const_dnnl_memory_desc_t src1_desc);

/// Gives the parameters of a binary operation. The descriptor lasts until the chain changes.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t chain, int index,
                                                       dnnl_alg_kind_t *alg_kind,
                                                       const_dnnl_memory_desc_t *src1_desc);

/// The same, with the condition #DNNL_ARG_SRC_2 that #dnnl_binary_select needs. Other algorithms
/// ignore it.
DNNL_API dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t chain,
                                                      dnnl_alg_kind_t alg_kind,
                                                      const_dnnl_memory_desc_t src1_desc,
                                                      const_dnnl_memory_desc_t src2_desc);

/// Gives the parameters of a binary operation, with its condition.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t chain, int index,
                                                          dnnl_alg_kind_t *alg_kind,
                                                          const_dnnl_memory_desc_t *src1_desc,
                                                          const_dnnl_memory_desc_t *src2_desc);

/// Appends `x > 0 ? x : x * w`. The slopes w are #DNNL_ARG_WEIGHTS, in f32 with channels last, and
/// vary along the axes whose bits are set in @p mask.
DNNL_API dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t chain, int mask);

/// Gives the mask of a PReLU.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t chain, int index,
                                                      int *mask);

/// Appends a square depthwise convolution to a 2D 1 x 1 convolution. It is padded by @p
/// padding_l_size at the top and left, and takes its tensors with #DNNL_ARG_ATTR_POST_OP_DW.
DNNL_API dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t chain,
                                               dnnl_data_type_t weights_data_type,
                                               dnnl_data_type_t bias_data_type,
                                               dnnl_data_type_t dst_data_type,
                                               dnnl_dim_t kernel_size, dnnl_dim_t stride_size,
                                               dnnl_dim_t padding_l_size);

/// Gives the parameters of a depthwise convolution.
DNNL_API dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t chain, int index,
                                                   dnnl_data_type_t *weights_data_type,
                                                   dnnl_data_type_t *bias_data_type,
                                                   dnnl_data_type_t *dst_data_type,
                                                   dnnl_dim_t *kernel_size, dnnl_dim_t *stride_size,
                                                   dnnl_dim_t *padding_l_size);

#ifdef __cplusplus
}
#endif

#endif
