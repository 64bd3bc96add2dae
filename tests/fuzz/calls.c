/* Sequences of calls that make memory descriptors, attributes and primitives, which then run. */
#include "anydnn/anydnn_attention.h"
#include "fuzz/descriptors.h"

enum { KEPT = 8, MOST_CALLS = 24 };

typedef struct {
    choices choices;
    dnnl_memory_desc_t descs[KEPT];
    dnnl_primitive_attr_t attr;
    dnnl_post_ops_t post_ops;
    dnnl_primitive_desc_t hint; /* the last that was made */
} session;

static float take_real(choices *c)
{
    return (float)take_number(c) / 2;
}

static dnnl_alg_kind_t take_algorithm(choices *c, dnnl_alg_kind_t first, dnnl_alg_kind_t last)
{
    return first + take_below(c, (int)(last - first) + 2);
}

static void change_attributes(session *s)
{
    static const int keys[] = {DNNL_ARG_SRC,   DNNL_ARG_WEIGHTS,      DNNL_ARG_DST,
                               DNNL_ARG_SRC_1, DNNL_ARG_MULTIPLE_SRC, DNNL_ARG_DIFF_SRC};
    choices *c = &s->choices;
    const int way = take_below(c, 11), key = keys[take_below(c, 6)], mask = (int)take_number(c);
    const int flags = take_byte(c);
    const dnnl_data_type_t type = take_type(c);
    const_dnnl_memory_desc_t desc = s->descs[take_below(c, KEPT)];
    dnnl_dims_t sizes;
    take_numbers(c, sizes);
    if (way == 0)
        dnnl_primitive_attr_set_scales_v3(s->attr, key, mask, flags & 2, sizes, type, flags & 1,
                                          1 + flags / 4 % 3);
    else if (way == 1)
        dnnl_primitive_attr_set_zero_points_v2(s->attr, key, mask, flags & 2, sizes, type,
                                               flags & 1);
    else if (way == 2)
        dnnl_primitive_attr_set_precomputed_reductions(s->attr, key, mask, flags & 2, sizes, type);
    else if (way == 3)
        dnnl_primitive_attr_set_dropout_v2(s->attr, desc, type, flags & 1, flags & 2);
    else if (way == 4)
        dnnl_primitive_attr_set_rounding(s->attr, key, flags % 3);
    else if (way == 5)
        dnnl_primitive_attr_set_fpmath_mode_v2(s->attr, flags / 2, flags & 1);
    else if (way == 6)
        dnnl_post_ops_append_sum(s->post_ops, (float)sizes[0], mask, flags & 1 ? type : 0);
    else if (way == 7)
        dnnl_post_ops_append_eltwise(s->post_ops, dnnl_eltwise_relu + flags, (float)sizes[0],
                                     (float)sizes[1]);
    else if (way == 8)
        dnnl_post_ops_append_binary_v2(s->post_ops, dnnl_binary_add + flags % 16, desc, desc);
    else if (way == 9)
        dnnl_post_ops_append_prelu(s->post_ops, mask);
    else
        dnnl_post_ops_append_dw(s->post_ops, type, flags % 8, flags / 32, sizes[0], sizes[1],
                                sizes[2]);
    dnnl_primitive_attr_set_post_ops(s->attr, s->post_ops);
}

typedef struct {
    dnnl_dims_t strides, kernel, dilations, before, after;
} window;

static window take_window(choices *c)
{
    window w = {0};
    for (int axis = 0; axis < 3; axis++) {
        w.strides[axis] = take_number(c) ^ 1;
        w.kernel[axis] = take_number(c) ^ 1;
        w.dilations[axis] = take_number(c);
        w.before[axis] = take_number(c);
        w.after[axis] = take_number(c);
    }
    return w;
}

#define CREATE(kind, ...) \
    dnnl_##kind##_primitive_desc_create(out, cpu_engine(), __VA_ARGS__, s->attr)
#define WINDOW w.strides, w.dilations, w.before, w.after

static dnnl_status_t describe_layer(session *s, const const_dnnl_memory_desc_t *d,
                                    dnnl_prop_kind_t forward, dnnl_primitive_desc_t *out)
{
    const int way = take_below(&s->choices, 11);
    const dnnl_alg_kind_t direct = way < 3 ? dnnl_convolution_direct : dnnl_deconvolution_direct;
    const dnnl_alg_kind_t pooling =
        ((dnnl_alg_kind_t[]){dnnl_pooling_max, dnnl_pooling_avg_include_padding,
                             dnnl_pooling_avg_exclude_padding})[take_below(&s->choices, 3)];
    const window w = take_window(&s->choices);
    switch (way) {
    case 0:
        return CREATE(convolution_forward, forward, direct, d[0], d[1], d[3], d[2], WINDOW);
    case 1:
        return CREATE(convolution_backward_data, direct, d[0], d[1], d[2], WINDOW, s->hint);
    case 2:
        return CREATE(convolution_backward_weights, direct, d[0], d[1], d[3], d[2], WINDOW,
                      s->hint);
    case 3:
        return CREATE(deconvolution_forward, forward, direct, d[0], d[1], d[3], d[2], WINDOW);
    case 4:
        return CREATE(deconvolution_backward_data, direct, d[0], d[1], d[2], WINDOW, s->hint);
    case 5:
        return CREATE(deconvolution_backward_weights, direct, d[0], d[1], d[3], d[2], WINDOW,
                      s->hint);
    case 6:
        return CREATE(pooling_forward, forward, pooling, d[0], d[1], w.strides, w.kernel,
                      w.dilations, w.before, w.after);
    case 7:
        return CREATE(pooling_backward, pooling, d[0], d[1], w.strides, w.kernel, w.dilations,
                      w.before, w.after, s->hint);
    case 8:
        return CREATE(inner_product_forward, forward, d[0], d[1], d[3], d[2]);
    case 9:
        return CREATE(inner_product_backward_data, d[0], d[1], d[2], s->hint);
    default:
        return CREATE(inner_product_backward_weights, d[0], d[1], d[3], d[2], s->hint);
    }
}

static dnnl_status_t describe_primitive(session *s, dnnl_primitive_desc_t *out)
{
    choices *c = &s->choices;
    const_dnnl_memory_desc_t d[7];
    for (int i = 0; i < 7; i++)
        d[i] = s->descs[take_below(c, KEPT)];
    const int way = take_below(c, 36), flags = take_byte(c);
    const dnnl_prop_kind_t forward = flags & 128 ? dnnl_forward_training : dnnl_forward_inference;
    const dnnl_prop_kind_t backward = flags & 128 ? dnnl_backward : dnnl_backward_data;
    const int64_t size = take_number(c);
    const int axis = (int)take_number(c), options = flags & 127;
    const float x = take_real(c), y = take_real(c);
    const dnnl_alg_kind_t softmax = dnnl_softmax_accurate + flags % 2,
                          lrn = dnnl_lrn_across_channels + flags % 2;
    const dnnl_alg_kind_t resampling = dnnl_resampling_nearest + flags % 2;
    switch (way) {
    case 0:
        return dnnl_reorder_primitive_desc_create(out, d[0], cpu_engine(), d[1], cpu_engine(),
                                                  s->attr);
    case 1:
        return CREATE(matmul, d[0], d[1], d[3], d[2]);
    case 2:
        return CREATE(eltwise_forward, forward,
                      take_algorithm(c, dnnl_eltwise_relu, dnnl_eltwise_hardswish), d[0], d[1], x,
                      y);
    case 3:
        return CREATE(eltwise_backward,
                      take_algorithm(c, dnnl_eltwise_relu, dnnl_eltwise_hardswish), d[0], d[1],
                      d[2], x, y, s->hint);
    case 4:
        return dnnl_binary_primitive_desc_create_v2(
            out, cpu_engine(), take_algorithm(c, dnnl_binary_add, dnnl_binary_select), d[0], d[1],
            d[3], d[2], s->attr);
    case 5:
        return CREATE(softmax_forward, forward, softmax, d[0], d[1], axis);
    case 6:
        return CREATE(softmax_backward, softmax, d[0], d[1], d[2], axis, s->hint);
    case 7:
        return CREATE(reduction,
                      take_algorithm(c, dnnl_reduction_max, dnnl_reduction_norm_lp_power_p_sum),
                      d[0], d[1], x, y);
    case 8:
        return CREATE(concat, d[6], flags % 7, axis, d);
    case 9:
        return CREATE(sum, d[6], flags % 7, ((float[6]){x, y}), d);
    case 10:
        return CREATE(shuffle_forward, forward, d[0], d[1], axis, size);
    case 11:
        return CREATE(shuffle_backward, d[0], d[1], axis, size, s->hint);
    case 12:
        return CREATE(prelu_forward, forward, d[0], d[1], d[2]);
    case 13:
        return CREATE(prelu_backward, d[0], d[1], d[2], d[3], d[4], s->hint);
    case 14:
        return CREATE(lrn_forward, forward, lrn, d[0], d[1], size, x, y, 1);
    case 15:
        return CREATE(lrn_backward, lrn, d[0], d[1], d[2], size, x, y, 1, s->hint);
    case 16:
        return CREATE(resampling_forward, forward, resampling,
                      flags & 2 ? (float[]){x, y, x} : NULL, d[0], d[1]);
    case 17:
        return CREATE(resampling_backward, resampling, NULL, d[0], d[1], s->hint);
    case 18:
        return CREATE(batch_normalization_forward, forward, d[0], d[1], x, options);
    case 19:
        return CREATE(batch_normalization_backward, backward, d[0], d[1], d[2], x, options,
                      s->hint);
    case 20:
        return CREATE(layer_normalization_forward, forward, d[0], d[1], d[2], x, options);
    case 21:
        return CREATE(layer_normalization_backward, backward, d[0], d[1], d[2], d[3], x, options,
                      s->hint);
    case 22:
        return CREATE(group_normalization_forward, forward, d[0], d[1], size, x, options);
    case 23:
        return CREATE(group_normalization_backward, backward, d[0], d[1], d[2], size, x, options,
                      s->hint);
    case 24:
        return CREATE(vanilla_rnn_forward, forward, dnnl_eltwise_tanh, axis, d[0], d[1], d[2], d[3],
                      d[4], d[5], d[6], 0, x, y);
    case 25:
        return CREATE(gru_forward, forward, axis, d[0], d[1], d[2], d[3], d[4], d[5], d[6], 0);
    case 26:
        return anydnn_attention_forward_primitive_desc_create(
            out, cpu_engine(), forward, d[0], d[1], d[2], d[4], d[5], d[3], x, size, axis, s->attr);
    case 27:
        return anydnn_attention_backward_primitive_desc_create(out, cpu_engine(), d[0], d[1], d[2],
                                                               d[3], s->hint, s->attr);
    default:
        return describe_layer(s, d, forward, out);
    }
}

static void make_call(session *s)
{
    choices *c = &s->choices;
    const int kind = take_below(c, 4);
    dnnl_primitive_desc_t pd;
    if (kind < 2) {
        dnnl_memory_desc_t made = take_descriptor(c, s->descs[take_below(c, KEPT)]);
        dnnl_memory_desc_t *place = &s->descs[take_below(c, KEPT)];
        dnnl_memory_desc_destroy(*place);
        *place = made;
    } else if (kind == 2) {
        change_attributes(s);
    } else if (describe_primitive(s, &pd) == dnnl_success) {
        dnnl_primitive_desc_destroy(s->hint);
        EXPECT(dnnl_primitive_desc_clone(&s->hint, pd) == dnnl_success);
        run_if_small(c, pd);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    session s = {{data, data + size}};
    dnnl_set_primitive_cache_capacity(0);
    /* Tensors whose axes all have one length suit most primitives. The last two are absent. */
    const int64_t length = take_below(&s.choices, 4) ^ 1;
    const int rank = 1 + take_below(&s.choices, 5);
    for (int i = 0; i < KEPT - 2; i++)
        dnnl_memory_desc_create_with_strides(
            &s.descs[i],
            i < 4    ? rank
            : i == 4 ? 1
                     : rank + 1,
            (dnnl_dims_t){length, length, length, length, length, length}, dnnl_f32, NULL);
    EXPECT(dnnl_primitive_attr_create(&s.attr) == dnnl_success);
    EXPECT(dnnl_post_ops_create(&s.post_ops) == dnnl_success);
    for (int i = 0; i < MOST_CALLS && s.choices.next < s.choices.end; i++)
        make_call(&s);
    for (int i = 0; i < KEPT; i++)
        dnnl_memory_desc_destroy(s.descs[i]);
    dnnl_primitive_desc_destroy(s.hint);
    dnnl_post_ops_destroy(s.post_ops);
    dnnl_primitive_attr_destroy(s.attr);
    return 0;
}
