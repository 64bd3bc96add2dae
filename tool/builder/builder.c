#include "builder/calls.h"

enum { MAX_SOURCES = 256 };

static dnnl_status_t build_from_sources(const creators *api, const recipe *r,
                                        dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t sources[MAX_SOURCES] = {0};
    int count = 0;
    while (count < MAX_SOURCES &&
           (sources[count] = r->layout(r->owner, DNNL_ARG_MULTIPLE_SRC + count)))
        count++;
    if (r->kind == dnnl_sum)
        return CREATE(sum_primitive_desc_create, ARG(DST), count, r->factors, sources);
    return CREATE(concat_primitive_desc_create, ARG(DST), count, r->axis, sources);
}

static dnnl_status_t build_forward(const creators *api, const recipe *r, dnnl_primitive_desc_t *out)
{
    const dnnl_prop_kind_t pass = r->propagation;
    const_dnnl_memory_desc_t src = ARG(SRC),
                             dst = r->before_depthwise ? r->before_depthwise : ARG(DST);
    switch ((int)r->kind) {
    case ANYDNN_ATTENTION:
        return CREATE(attention_forward, pass, src, ARG(SRC_1), ARG(SRC_2),
                      r->layout(r->owner, ANYDNN_ARG_MASK),
                      r->layout(r->owner, ANYDNN_ARG_KEY_LENGTHS), dst, r->alpha,
                      r->window.before[0], r->window.after[0]);
    case dnnl_batch_normalization:
        return CREATE(batch_normalization_forward_primitive_desc_create, pass, src, dst, r->epsilon,
                      r->flags);
    case dnnl_binary:
        if (ARG(SRC_2))
            return CREATE(binary_primitive_desc_create_v2, r->algorithm, src, ARG(SRC_1),
                          ARG(SRC_2), dst);
        return CREATE(binary_primitive_desc_create, r->algorithm, src, ARG(SRC_1), dst);
    case dnnl_concat:
    case dnnl_sum:
        return build_from_sources(api, r, out);
    case dnnl_convolution:
        return CREATE(convolution_forward_primitive_desc_create, pass, r->algorithm, src,
                      ARG(WEIGHTS), ARG(BIAS), dst, WINDOW);
    case dnnl_deconvolution:
        return CREATE(deconvolution_forward_primitive_desc_create, pass, r->algorithm, src,
                      ARG(WEIGHTS), ARG(BIAS), dst, WINDOW);
    case dnnl_eltwise:
        return CREATE(eltwise_forward_primitive_desc_create, pass, r->algorithm, src, dst, r->alpha,
                      r->beta);
    case dnnl_group_normalization:
        return CREATE(group_normalization_forward_primitive_desc_create, pass, src, dst, r->size,
                      r->epsilon, r->flags);
    case dnnl_inner_product:
        return CREATE(inner_product_forward_primitive_desc_create, pass, src, ARG(WEIGHTS),
                      ARG(BIAS), dst);
    case dnnl_layer_normalization:
        return CREATE(layer_normalization_forward_primitive_desc_create_v2, pass, src, dst,
                      ARG(VARIANCE), r->scale_type, r->epsilon, r->flags);
    case dnnl_lrn:
        return CREATE(lrn_forward_primitive_desc_create, pass, r->algorithm, src, dst, r->size,
                      r->alpha, r->beta, r->epsilon);
    case dnnl_matmul:
        return CREATE(matmul_primitive_desc_create, src, ARG(WEIGHTS), ARG(BIAS), dst);
    case dnnl_pooling:
        return CREATE(pooling_forward_primitive_desc_create, pass, r->algorithm, src, dst,
                      POOLING_WINDOW);
    case dnnl_prelu:
        return CREATE(prelu_forward_primitive_desc_create, pass, src, ARG(WEIGHTS), dst);
    case dnnl_reduction:
        return CREATE(reduction_primitive_desc_create, r->algorithm, src, dst, r->alpha,
                      r->epsilon);
    case dnnl_reorder:
        return api->reorder_primitive_desc_create(out, src, r->source_engine, dst,
                                                  r->destination_engine, r->attributes);
    case dnnl_resampling:
        return CREATE(resampling_forward_primitive_desc_create, pass, r->algorithm, NULL, src, dst);
    case dnnl_shuffle:
        return CREATE(shuffle_forward_primitive_desc_create, pass, src, dst, r->axis, r->size);
    case dnnl_softmax:
        return CREATE(softmax_forward_primitive_desc_create, pass, r->algorithm, src, dst, r->axis);
    default:
        return dnnl_invalid_arguments;
    }
}

dnnl_status_t build_primitive_desc(const creators *api, const recipe *r, dnnl_primitive_desc_t *out)
{
    return (r->kind == dnnl_rnn ? build_rnn
            : r->is_backward    ? build_backward
                                : build_forward)(api, r, out);
}
