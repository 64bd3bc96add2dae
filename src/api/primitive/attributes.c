#include "core/attributes.h"
#include "api/primitive/optional.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>

dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t *mode)
{
    REQUIRE(mode);
    *mode = default_fpmath();
    return dnnl_success;
}

dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode)
{
    return default_fpmath_set(mode);
}

dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t *attr)
{
    REQUIRE(attr);
    const attributes defaults = attributes_default();
    return dnnl_primitive_attr_clone(attr, &defaults);
}

dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t *attr,
                                        const_dnnl_primitive_attr_t existing_attr)
{
    REQUIRE(attr);
    REQUIRE(existing_attr);
    attributes *copy = malloc(sizeof *copy);
    if (!copy || attributes_copy(copy, existing_attr) != dnnl_success) {
        free(copy);
        return out_of_memory();
    }
    *attr = copy;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr)
{
    if (attr)
        attributes_free(attr);
    free(attr);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr,
                                                  dnnl_fpmath_mode_t mode)
{
    return dnnl_primitive_attr_set_fpmath_mode_v2(attr, mode, false);
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                  dnnl_fpmath_mode_t *mode)
{
    REQUIRE(mode);
    return dnnl_primitive_attr_get_fpmath_mode_v2(attr, mode, NULL);
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr,
                                                     dnnl_fpmath_mode_t mode, int apply_to_int)
{
    REQUIRE(attr);
    return attributes_set_fpmath(attr, mode, apply_to_int);
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                     dnnl_fpmath_mode_t *mode, int *apply_to_int)
{
    REQUIRE(attr);
    GIVE(mode, attr->modes.fpmath);
    GIVE(apply_to_int, attr->modes.fpmath_applies_to_integers);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t mode)
{
    REQUIRE(attr);
    return attributes_set_accumulation(attr, mode);
}

dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t *mode)
{
    REQUIRE(attr);
    REQUIRE(mode);
    *mode = attr->modes.accumulation;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value)
{
    REQUIRE(attr);
    attr->modes.deterministic = value != 0;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr, int *value)
{
    REQUIRE(attr);
    REQUIRE(value);
    *value = attr->modes.deterministic;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t mode)
{
    REQUIRE(attr);
    return attributes_set_scratchpad(attr, mode);
}

dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t *mode)
{
    REQUIRE(attr);
    REQUIRE(mode);
    *mode = attr->modes.scratchpad;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int arg,
                                               dnnl_rounding_mode_t mode)
{
    REQUIRE(attr);
    return attributes_set_rounding(attr, arg, mode);
}

dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int arg,
                                               dnnl_rounding_mode_t *mode)
{
    REQUIRE(attr);
    REQUIRE(mode);
    *mode = attributes_rounding(attr, arg);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr,
                                               const_dnnl_post_ops_t chain)
{
    REQUIRE(attr);
    REQUIRE(chain);
    return attributes_set_post_ops(attr, chain);
}

dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                               const_dnnl_post_ops_t *chain)
{
    REQUIRE(attr);
    REQUIRE(chain);
    *chain = &attr->post_ops;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr,
                                              const_dnnl_memory_desc_t mask_desc)
{
    return dnnl_primitive_attr_set_dropout_v2(attr, mask_desc, dnnl_s32, false, false);
}

dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                              const_dnnl_memory_desc_t *mask_desc)
{
    return dnnl_primitive_attr_get_dropout_v2(attr, mask_desc, NULL, NULL, NULL);
}

dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr,
                                                 const_dnnl_memory_desc_t mask_desc,
                                                 dnnl_data_type_t seed_dt, int use_offset,
                                                 int use_host_scalars)
{
    REQUIRE(attr);
    REQUIRE(mask_desc);
    return attributes_set_dropout(attr, mask_desc, seed_dt, use_offset, use_host_scalars);
}

dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                 const_dnnl_memory_desc_t *mask_desc,
                                                 dnnl_data_type_t *seed_dt, int *use_offset,
                                                 int *use_host_scalars)
{
    REQUIRE(attr);
    GIVE(mask_desc, &attr->dropout.mask);
    GIVE(seed_dt, attr->dropout.seed_type);
    GIVE(use_offset, attr->dropout.has_offset);
    GIVE(use_host_scalars, attr->dropout.on_host);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int arg, int mask)
{
    return dnnl_primitive_attr_set_scales(attr, arg, mask, 0, NULL, dnnl_f32);
}

dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int arg, int mask,
                                             int group_ndims, const dnnl_dims_t group_dims,
                                             dnnl_data_type_t data_type)
{
    return dnnl_primitive_attr_set_scales_v2(attr, arg, mask, group_ndims, group_dims, data_type,
                                             false);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                int ndims, const dnnl_dims_t group_dims,
                                                dnnl_data_type_t data_type, int is_on_host)
{
    return dnnl_primitive_attr_set_scales_v3(attr, arg, mask, ndims, group_dims, data_type,
                                             is_on_host, dnnl_quantization_mode_static_sazp);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int arg, int mask,
                                                int ndims, const dnnl_dims_t group_dims,
                                                dnnl_data_type_t data_type, int is_on_host,
                                                dnnl_quantization_mode_t qmode)
{
    REQUIRE(attr);
    const quantization scales = {.mask = mask,
                                 .type = data_type,
                                 .on_host = is_on_host != 0,
                                 .mode = qmode,
                                 .group_rank = ndims};
    return attributes_set_quantization(attr, DNNL_ARG_ATTR_SCALES, arg, scales, group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int arg,
                                                       int mask)
{
    return dnnl_primitive_attr_set_zero_points(attr, arg, mask, 0, NULL, dnnl_s32);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int arg, int mask,
                                                  int group_ndims, const dnnl_dims_t group_dims,
                                                  dnnl_data_type_t data_type)
{
    return dnnl_primitive_attr_set_zero_points_v2(attr, arg, mask, group_ndims, group_dims,
                                                  data_type, false);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                     int ndims, const dnnl_dims_t group_dims,
                                                     dnnl_data_type_t data_type, int is_on_host)
{
    REQUIRE(attr);
    const quantization points = {.mask = mask,
                                 .type = data_type,
                                 .on_host = is_on_host != 0,
                                 .mode = dnnl_quantization_mode_static_sazp,
                                 .group_rank = ndims};
    return attributes_set_quantization(attr, DNNL_ARG_ATTR_ZERO_POINTS, arg, points, group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr, int arg,
                                                             int mask, int group_ndims,
                                                             const dnnl_dims_t group_dims,
                                                             dnnl_data_type_t data_type)
{
    REQUIRE(attr);
    const quantization sums = {.mask = mask,
                               .type = data_type,
                               .mode = dnnl_quantization_mode_static_sazp,
                               .group_rank = group_ndims};
    return attributes_set_quantization(attr, DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS, arg, sums,
                                       group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr, float scale,
                                                       float shift)
{
    REQUIRE(attr);
    attr->rnn.data_scale = scale;
    attr->rnn.data_shift = shift;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr,
                                                       float *scale, float *shift)
{
    REQUIRE(attr);
    GIVE(scale, attr->rnn.data_scale);
    GIVE(shift, attr->rnn.data_shift);
    return dnnl_success;
}

static status give_rnn_scales(const rnn_scales *stored, int64_t *count, int *mask,
                              const float **values)
{
    const rnn_scales scales = rnn_scales_or_default(stored);
    GIVE(count, scales.count);
    GIVE(mask, scales.mask);
    GIVE(values, scales.values);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr,
                                                          dnnl_dim_t count, int mask,
                                                          const float *scales)
{
    REQUIRE(attr);
    REQUIRE(scales);
    return rnn_scales_set(&attr->rnn.weights, count, mask, scales);
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr,
                                                          dnnl_dim_t *count, int *mask,
                                                          const float **scales)
{
    REQUIRE(attr);
    return give_rnn_scales(&attr->rnn.weights, count, mask, scales);
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(dnnl_primitive_attr_t attr,
                                                                     dnnl_dim_t count, int mask,
                                                                     const float *scales)
{
    REQUIRE(attr);
    REQUIRE(scales);
    return rnn_scales_set(&attr->rnn.projection, count, mask, scales);
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(
    const_dnnl_primitive_attr_t attr, dnnl_dim_t *count, int *mask, const float **scales)
{
    REQUIRE(attr);
    return give_rnn_scales(&attr->rnn.projection, count, mask, scales);
}
