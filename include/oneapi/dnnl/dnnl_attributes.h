/// @file
/// Attributes: the options of a primitive. A primitive descriptor refuses those that it cannot
/// honour.
///
/// A mask has bit i set if the values vary along axis i, so 0 means one value for the whole tensor.
/// A getter with several outputs skips those that are NULL, and the pointers that it gives last
/// until the attributes change.

#ifndef ONEAPI_DNNL_DNNL_ATTRIBUTES_H
#define ONEAPI_DNNL_DNNL_ATTRIBUTES_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes attributes with every option at its default.
DNNL_API dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t *attr);

/// Copies attributes.
DNNL_API dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t *attr,
                                                 const_dnnl_primitive_attr_t existing_attr);

/// Frees @p attr.
DNNL_API dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr);

/// Sets how far floating-point inputs may be narrowed.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t mode);

/// Gives the floating-point mode.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t *mode);

/// Sets the floating-point mode. With @p apply_to_int, integer weights are converted and computed
/// on in that mode too.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t mode,
                                                              int apply_to_int);

/// Gives the floating-point mode, and whether it applies to integers.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t *mode,
                                                              int *apply_to_int);

/// Sets the type that sums are kept in. The default is strict.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t mode);

/// Gives the accumulation mode.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t *mode);

/// A nonzero @p value demands the same bits from every execution on the same input.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value);

/// Gives 1 if determinism is demanded, otherwise 0.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr,
                                                             int *value);

/// Sets who provides temporary memory. By default the library does.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t mode);

/// Gives the scratchpad mode.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t *mode);

/// Sets how @p arg is rounded. It may be #DNNL_ARG_DST, #DNNL_ARG_DIFF_SRC or
/// #DNNL_ARG_DIFF_WEIGHTS.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t mode);

/// Gives how @p arg is rounded.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t *mode);

/// Replaces the post-ops with a copy of @p chain.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t chain);

/// Gives the post-ops, which belong to @p attr.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t *chain);

/// Turns on dropout of the result. Executions then take a probability and an s32 seed, and record
/// what they kept in a u8 tensor like @p mask_desc, unless that is empty.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t mask_desc);

/// Gives the descriptor of the dropout mask.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t *mask_desc);

/// Turns on dropout with a seed of type @p seed_dt. With @p use_offset, executions also take a
/// position in the random sequence. With @p use_host_scalars, the probability, seed and offset are
/// host scalars.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t mask_desc,
                                                          dnnl_data_type_t seed_dt, int use_offset,
                                                          int use_host_scalars);

/// Gives the settings of dropout.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t *mask_desc,
                                                          dnnl_data_type_t *seed_dt,
                                                          int *use_offset, int *use_host_scalars);

/// Gives @p arg f32 scales, which executions take as `DNNL_ARG_ATTR_SCALES | arg`. An input is
/// multiplied by its scales, and an output divided.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int arg,
                                                           int mask);

/// The same, with scales of any type. If @p group_ndims is 2, each scale serves a tile of @p
/// group_dims elements of the last two axes.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int arg, int mask,
                                                      int group_ndims, const dnnl_dims_t group_dims,
                                                      dnnl_data_type_t data_type);

/// The same. With @p is_on_host there is one scale, passed as a host scalar.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int arg,
                                                         int mask, int ndims,
                                                         const dnnl_dims_t group_dims,
                                                         dnnl_data_type_t data_type,
                                                         int is_on_host);

/// The same. With a dynamic @p qmode the primitive computes the scales, and they are an output.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int arg,
                                                         int mask, int ndims,
                                                         const dnnl_dims_t group_dims,
                                                         dnnl_data_type_t data_type, int is_on_host,
                                                         dnnl_quantization_mode_t qmode);

/// Gives @p arg s32 zero points, which executions take as `DNNL_ARG_ATTR_ZERO_POINTS | arg`. They
/// are subtracted from an input, and added to an output.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int arg,
                                                                int mask);

/// The same, with a type and groups as for dnnl_primitive_attr_set_scales().
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int arg,
                                                           int mask, int group_ndims,
                                                           const dnnl_dims_t group_dims,
                                                           dnnl_data_type_t data_type);

/// The same. With @p is_on_host there is one zero point, passed as a host scalar.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int arg,
                                                              int mask, int ndims,
                                                              const dnnl_dims_t group_dims,
                                                              dnnl_data_type_t data_type,
                                                              int is_on_host);

/// Promises the sums of @p arg over groups, as `DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS | arg`, which
/// a matmul would otherwise compute to apply the weights' zero points.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr,
                                                                      int arg, int mask,
                                                                      int group_ndims,
                                                                      const dnnl_dims_t group_dims,
                                                                      dnnl_data_type_t data_type);

/// Says that an RNN's 8-bit activations hold `scale * x + shift`.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr,
                                                                float scale, float shift);

/// Gives the scale and shift of an RNN's activations.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr,
                                                                float *scale, float *shift);

/// Copies the @p count @p scales of an RNN's 8-bit weights. The @p mask refers to the axes l, d, i,
/// g, o.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t count, int mask,
                                                                   const float *scales);

/// Gives the scales of an RNN's weights: a single 1 until they are set.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t *count, int *mask,
                                                                   const float **scales);

/// Copies the @p count @p scales of an LSTM's 8-bit projection. The @p mask refers to the axes l,
/// d, i, o.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(
    dnnl_primitive_attr_t attr, dnnl_dim_t count, int mask, const float *scales);

/// Gives the scales of an LSTM's projection: a single 1 until they are set.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(
    const_dnnl_primitive_attr_t attr, dnnl_dim_t *count, int *mask, const float **scales);

#ifdef __cplusplus
}
#endif

#endif
