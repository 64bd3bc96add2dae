#include "builder/calls.h"

static dnnl_status_t build_for_weights(const creators *api, const recipe *r,
                                       dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t x = ARG(SRC), dw = ARG(DIFF_WEIGHTS), db = ARG(DIFF_BIAS),
                             dy = ARG(DIFF_DST);
    if (r->kind == dnnl_convolution)
        return CREATE(convolution_backward_weights_primitive_desc_create, r->algorithm, x, dw, db,
                      dy, WINDOW, r->hint);
    if (r->kind == dnnl_deconvolution)
        return CREATE(deconvolution_backward_weights_primitive_desc_create, r->algorithm, x, dw, db,
                      dy, WINDOW, r->hint);
    return CREATE(inner_product_backward_weights_primitive_desc_create, x, dw, db, dy, r->hint);
}

dnnl_status_t build_backward(const creators *api, const recipe *r, dnnl_primitive_desc_t *out)
{
    const dnnl_prop_kind_t pass = r->propagation;
    const_dnnl_memory_desc_t x = ARG(SRC), y = ARG(DST), dx = ARG(DIFF_SRC), dy = ARG(DIFF_DST);
    if (pass == dnnl_backward_weights)
        return build_for_weights(api, r, out);
    switch ((int)r->kind) {
    case ANYDNN_ATTENTION:
        return CREATE(attention_backward, dx, ARG(DIFF_SRC_1), ARG(DIFF_SRC_2), dy, r->hint);
    case dnnl_batch_normalization:
        return CREATE(batch_normalization_backward_primitive_desc_create, pass, dx, dy, x,
                      r->epsilon, r->flags, r->hint);
    case dnnl_convolution:
        return CREATE(convolution_backward_data_primitive_desc_create, r->algorithm, dx,
                      ARG(WEIGHTS), dy, WINDOW, r->hint);
    case dnnl_deconvolution:
        return CREATE(deconvolution_backward_data_primitive_desc_create, r->algorithm, dx,
                      ARG(WEIGHTS), dy, WINDOW, r->hint);
    case dnnl_eltwise:
        return CREATE(eltwise_backward_primitive_desc_create, r->algorithm, dx, dy, y ? y : x,
                      r->alpha, r->beta, r->hint);
    case dnnl_group_normalization:
        return CREATE(group_normalization_backward_primitive_desc_create, pass, dx, dy, x, r->size,
                      r->epsilon, r->flags, r->hint);
    case dnnl_inner_product:
        return CREATE(inner_product_backward_data_primitive_desc_create, dx, ARG(WEIGHTS), dy,
                      r->hint);
    case dnnl_layer_normalization:
        return CREATE(layer_normalization_backward_primitive_desc_create_v2, pass, dx, dy, x,
                      ARG(VARIANCE), r->diff_scale_type, r->scale_type, r->epsilon, r->flags,
                      r->hint);
    case dnnl_lrn:
        return CREATE(lrn_backward_primitive_desc_create, r->algorithm, dx, dy, x, r->size,
                      r->alpha, r->beta, r->epsilon, r->hint);
    case dnnl_pooling:
        return CREATE(pooling_backward_primitive_desc_create, r->algorithm, dx, dy, POOLING_WINDOW,
                      r->hint);
    case dnnl_prelu:
        return CREATE(prelu_backward_primitive_desc_create, x, ARG(WEIGHTS), dx, ARG(DIFF_WEIGHTS),
                      dy, r->hint);
    case dnnl_resampling:
        return CREATE(resampling_backward_primitive_desc_create, r->algorithm, NULL, dx, dy,
                      r->hint);
    case dnnl_shuffle:
        return CREATE(shuffle_backward_primitive_desc_create, dx, dy, r->axis, r->size, r->hint);
    case dnnl_softmax:
        return CREATE(softmax_backward_primitive_desc_create, r->algorithm, dx, dy, y, r->axis,
                      r->hint);
    default:
        return dnnl_invalid_arguments;
    }
}
