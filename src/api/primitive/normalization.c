#include "api/primitive/request.h"

extern const operation_type batch_normalization_forward, batch_normalization_backward,
    layer_normalization_forward, layer_normalization_backward, group_normalization_forward,
    group_normalization_backward;

static operation_settings settings_of(dnnl_prop_kind_t prop_kind, float epsilon, unsigned flags)
{
    return (operation_settings){.propagation = prop_kind,
                                .epsilon = epsilon,
                                .flags = flags,
                                .parameter_type = dnnl_f32,
                                .gradient_type = dnnl_f32};
}

dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc, float epsilon,
    unsigned flags, const_dnnl_primitive_attr_t attr)
{
    const request r = {
        &batch_normalization_forward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    const tensor *workspace = flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu)
                                  ? hinted(hint_fwd_pd, DNNL_ARG_WORKSPACE)
                                  : NULL;
    const request r = {
        &batch_normalization_backward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(DIFF_DST, diff_dst_desc),
                  OPTIONAL_INPUT(WORKSPACE, workspace), OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_group_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc, dnnl_dim_t groups,
    float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr)
{
    request r = {
        &group_normalization_forward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)),
    };
    r.settings.group_size = groups;
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_group_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, dnnl_dim_t groups, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    request r = {
        &group_normalization_backward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(DIFF_DST, diff_dst_desc),
                  OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    r.settings.group_size = groups;
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create_v2(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_memory_desc_t stat_desc, dnnl_data_type_t scale_shift_data_type, float epsilon,
    unsigned flags, const_dnnl_primitive_attr_t attr)
{
    const bool shows_statistics =
        prop_kind == dnnl_forward_training || flags & dnnl_use_global_stats;
    request r = {
        &layer_normalization_forward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc),
                  OPTIONAL_INPUT(VARIANCE, shows_statistics ? stat_desc : NULL)),
    };
    r.settings.parameter_type = scale_shift_data_type;
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_memory_desc_t stat_desc, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr)
{
    return dnnl_layer_normalization_forward_primitive_desc_create_v2(
        out, engine, prop_kind, src_desc, dst_desc, stat_desc, dnnl_f32, epsilon, flags, attr);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create_v2(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t stat_desc,
    dnnl_data_type_t diff_scale_shift_data_type, dnnl_data_type_t scale_shift_data_type,
    float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr)
{
    (void)hint_fwd_pd;
    request r = {
        &layer_normalization_backward,
        settings_of(prop_kind, epsilon, flags),
        ARGUMENTS(INPUT(SRC, src_desc), INPUT(DIFF_DST, diff_dst_desc),
                  OPTIONAL_INPUT(VARIANCE, stat_desc), OUTPUT(DIFF_SRC, diff_src_desc)),
    };
    r.settings.parameter_type = scale_shift_data_type;
    r.settings.gradient_type = diff_scale_shift_data_type;
    return primitive_desc_create(out, engine, &r, attr);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t stat_desc, float epsilon,
    unsigned flags, const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr)
{
    return dnnl_layer_normalization_backward_primitive_desc_create_v2(
        out, engine, prop_kind, diff_src_desc, diff_dst_desc, src_desc, stat_desc, dnnl_f32,
        dnnl_f32, epsilon, flags, hint_fwd_pd, attr);
}
