#include "ops/verbose/format.h"

#include "anydnn/anydnn_attention.h"
#include "core/names.h"
#include "ops/attention/attention.h"
#include "ops/conv/depthwise_post_op.h"
#include "ops/rnn/rnn.h"

#include <string.h>

/* In the order in which they are printed. */
static const named_value abbreviations[] = {
    {DNNL_ARG_SRC, "src"},      {DNNL_ARG_SRC_1, "src"},
    {DNNL_ARG_SRC_2, "src"},    {DNNL_ARG_DIFF_SRC, "diff_src"},
    {DNNL_ARG_WEIGHTS, "wei"},  {DNNL_ARG_DIFF_WEIGHTS, "diff_wei"},
    {DNNL_ARG_BIAS, "bia"},     {DNNL_ARG_DIFF_BIAS, "diff_bia"},
    {DNNL_ARG_DST, "dst"},      {DNNL_ARG_DIFF_DST, "diff_dst"},
    {DNNL_ARG_WORKSPACE, "ws"}, {0},
};

/* Some primitives name their tensors otherwise, or only a few of them. */
static const named_value *roles_of(dnnl_primitive_kind_t kind)
{
    static const named_value lrn[] = {{DNNL_ARG_SRC, "data"}, {DNNL_ARG_DIFF_SRC, "diff"}, {0}};
    static const named_value shuffle[] = {{DNNL_ARG_SRC, "data"}, {DNNL_ARG_DIFF_SRC, "data"}, {0}};
    static const named_value resampling[] = {
        {DNNL_ARG_SRC, "src"},
        {DNNL_ARG_DIFF_SRC, "src"},
        {DNNL_ARG_DST, "dst"},
        {DNNL_ARG_DIFF_DST, "dst"},
        {0},
    };
    static const named_value recurrent[] = {
        {DNNL_ARG_SRC_LAYER, "src_layer"},
        {DNNL_ARG_SRC_ITER, "src_iter"},
        {DNNL_ARG_WEIGHTS_LAYER, "wei_layer"},
        {DNNL_ARG_WEIGHTS_ITER, "wei_iter"},
        {DNNL_ARG_WEIGHTS_PEEPHOLE, "wei_peephole"},
        {DNNL_ARG_WEIGHTS_PROJECTION, "wei_proj"},
        {DNNL_ARG_BIAS, "bias"},
        {DNNL_ARG_DST_LAYER, "dst_layer"},
        {DNNL_ARG_DST_ITER, "dst_iter"},
        {0},
    };
    static const named_value attention[] = {
        {ANYDNN_ARG_QUERIES, "src"},
        {ANYDNN_ARG_KEYS, "keys"},
        {ANYDNN_ARG_VALUES, "values"},
        {ANYDNN_ARG_MASK, "mask"},
        {ANYDNN_ARG_KEY_LENGTHS, "key_lengths"},
        {DNNL_ARG_DST, "dst"},
        {0},
    };
    return kind == dnnl_lrn           ? lrn
           : kind == dnnl_shuffle     ? shuffle
           : kind == dnnl_resampling  ? resampling
           : kind == dnnl_rnn         ? recurrent
           : kind == ANYDNN_ATTENTION ? attention
                                      : abbreviations;
}

void format_layout(text *out, const tensor *t)
{
    bool is_spelt[DNNL_MAX_NDIMS] = {0};
    for (int i = 0; i < t->rank; i++) {
        int outermost = -1;
        for (int axis = 0; axis < t->rank; axis++)
            if (!is_spelt[axis] &&
                (outermost < 0 || t->strides[axis] > t->strides[outermost] ||
                 (t->strides[axis] == t->strides[outermost] &&
                  t->padded_dims[axis] / tensor_axis_block(t, axis) >
                      t->padded_dims[outermost] / tensor_axis_block(t, outermost))))
                outermost = axis;
        is_spelt[outermost] = true;
        text_print(out, "%c", (tensor_axis_block(t, outermost) > 1 ? 'A' : 'a') + outermost);
    }
    for (int i = 0; i < t->block_count; i++)
        text_print(out, "%" PRId64 "%c", t->block_sizes[i], 'a' + (int)t->block_axes[i]);
}

static void format_tensor(text *out, const char *name, const argument *a)
{
    const tensor *t = &a->tensor;
    const bool is_padded = memcmp(t->dims, t->padded_dims, sizeof t->dims) != 0;
    text_print(out, "%s:%s:%s%s%s:blocked:", name, dtype_name(t->type),
               a->flags & ARGUMENT_WAS_ANY ? "a" : "", is_padded ? "p" : "", t->offset ? "0" : "");
    format_layout(out, t);
    text_print(out, ":");
    tensor dense = *t;
    tensor_lay_out_like(&dense, t);
    for (int axis = 0; axis < t->rank && tensor_size(t) != tensor_size(&dense); axis++)
        text_print(out, "%s%" PRId64, axis ? "x" : "", t->strides[axis]);
    text_print(out, ":f0");
}

/* What a depthwise post-op reads. */
static void format_fused_tensors(text *out, const operation *op)
{
    const tensor *described = op->details;
    const argument *bias = operation_argument(op, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS);
    const argument middle = {.flags = described->format == dnnl_blocked ? 0 : ARGUMENT_WAS_ANY,
                             .tensor = described->format == dnnl_blocked ? *described
                                                                         : depthwise_source(op)};
    format_tensor(out, "src_fused", &middle);
    format_tensor(out, " wei_fused",
                  operation_argument(op, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS));
    if (bias)
        format_tensor(out, " bia_fused", bias);
    text_print(out, " ");
}

static void format_tensors(text *out, const operation *op)
{
    const size_t start = out->length;
    const argument *a;
    static const named_value lists[] = {{DNNL_ARG_MULTIPLE_SRC, "src"},
                                        {DNNL_ARG_MULTIPLE_DST, "dst"}};
    for (int i = 0; i < COUNT(lists); i++)
        for (int key = (int)lists[i].value; (a = operation_argument(op, key)); key++) {
            text_separate(out, start, " ");
            format_tensor(out, lists[i].name, a);
        }
    /* oneDNN gives an elementwise function one tensor. */
    const bool is_eltwise = op->type->kind == dnnl_eltwise;
    for (const named_value *role = roles_of(op->type->kind); role->name; role++) {
        a = operation_argument(op, (int)role->value);
        if (!a || (is_eltwise && a->key == DNNL_ARG_DST && a->flags & ARGUMENT_OUTPUT))
            continue;
        text_separate(out, start, " ");
        if (a->key == DNNL_ARG_DST && op->type == &convolution_with_depthwise)
            format_fused_tensors(out, op);
        format_tensor(out, is_eltwise && a->key == DNNL_ARG_SRC ? "data" : role->name, a);
        if (a->key == DNNL_ARG_BIAS && op->type->kind == dnnl_matmul)
            text_print(out, "_mask%d", varying_axes(&a->tensor));
    }
}

static void format_keys_seen(text *out, const attention_parameters *a)
{
    const int64_t before = a->keys_before, after = a->keys_after;
    if (before == ANYDNN_ALL_KEYS && (after == ANYDNN_ALL_KEYS || after == 0))
        text_print(out, "alg:%s", after ? "full" : "causal");
    else
        text_print(out, "window:%" PRId64 ":%" PRId64, before, after);
}

static void format_settings(text *out, const operation *op)
{
    const operation_settings *s = &op->settings;
    const uint64_t answers = op->type->answers;
    const size_t start = out->length;
    if (answers & ANSWERS(alg_kind))
        text_print(out, "alg:%s", algorithm_name(s->algorithm));
    if (op->type->kind == dnnl_eltwise)
        text_print(out, " alpha:%g beta:%g", s->alpha, s->beta);
    if (answers & ANSWERS(axis_s32) || op->type->kind == dnnl_concat) {
        text_separate(out, start, " ");
        text_print(out, "axis:%d", s->axis);
    }
    if (op->type->kind == dnnl_shuffle)
        text_print(out, " group:%" PRId64, s->group_size);
    if (op->type->kind == dnnl_reduction)
        text_print(out, " p:%g eps:%g", s->p, s->epsilon);
    if (op->type->kind == dnnl_rnn)
        text_print(out, "alg:%s direction:%s activation:%s flags:%s", algorithm_name(s->algorithm),
                   rnn_direction_name(s->direction), algorithm_name(s->activation),
                   s->flags & dnnl_rnn_flags_diff_weights_overwrite ? "O" : "");
    if (op->type->kind == ANYDNN_ATTENTION)
        format_keys_seen(out, op->details);
    if (answers & ANSWERS(flags)) {
        static const named_value letters[] = {
            {dnnl_use_global_stats, "G"}, {dnnl_use_scale, "C"},          {dnnl_use_shift, "H"},
            {dnnl_fuse_norm_relu, "R"},   {dnnl_fuse_norm_add_relu, "A"}, {dnnl_rms_norm, "M"}};
        text_separate(out, start, " ");
        text_print(out, "flags:");
        for (int i = 0; i < COUNT(letters); i++)
            text_print(out, "%s", s->flags & letters[i].value ? letters[i].name : "");
    }
}

/* A backward pass has gradients in place of some tensors. */
static const tensor *either(const operation *op, int key, int gradient)
{
    return operation_tensor(op, operation_argument(op, key) ? key : gradient);
}

static char axis_letter(const tensor *image, int axis)
{
    return "whd"[(image->rank - 1 - axis) % 3];
}

static void format_window(text *out, const operation *op, const tensor *src, const tensor *dst,
                          const int64_t *taps)
{
    const operation_settings *s = &op->settings;
    for (int axis = 2; axis < src->rank; axis++) {
        const int64_t values[] = {src->dims[axis],        dst->dims[axis],
                                  taps[axis - 2],         s->strides[axis - 2],
                                  s->dilations[axis - 2], s->padding_l[axis - 2]};
        text_print(out, "_");
        for (int i = 0; i < COUNT(values); i++)
            text_print(out, "%c%c%" PRId64, "ioksdp"[i], axis_letter(src, axis), values[i]);
    }
}

static void format_image(text *out, const tensor *src)
{
    text_print(out, "mb%" PRId64 "ic%" PRId64, src->dims[0], src->dims[1]);
    for (int axis = 2; axis < src->rank; axis++)
        text_print(out, "i%c%" PRId64, axis_letter(src, axis), src->dims[axis]);
}

static void format_resizing(text *out, const tensor *src, const tensor *dst)
{
    text_print(out, "mb%" PRId64 "ic%" PRId64, src->dims[0], src->dims[1]);
    for (int axis = 2; axis < src->rank; axis++)
        text_print(out, "_i%c%" PRId64 "o%c%" PRId64, axis_letter(src, axis), src->dims[axis],
                   axis_letter(src, axis), dst->dims[axis]);
}

static void format_recurrence(text *out, rnn_shape s)
{
    static const char *const keys[] = {"l", "t", "mb", "sic", "slc", "dhc", "dic"};
    const int64_t values[] = {s.layers, s.steps, s.batch, s.initial, s.inputs, s.hidden, s.outputs};
    for (int i = 0; i < COUNT(values); i++)
        text_print(out, "%s%" PRId64, keys[i], values[i]);
}

static void format_problem(text *out, const operation *op)
{
    const tensor *src = either(op, DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC);
    const tensor *dst = op->type == &convolution_with_depthwise
                            ? op->details
                            : either(op, DNNL_ARG_DST, DNNL_ARG_DIFF_DST);
    const tensor *weights = either(op, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS);
    switch (op->type->kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
        if (weights->rank > src->rank)
            text_print(out, "g%" PRId64, weights->dims[0]);
        text_print(out, "mb%" PRId64 "_ic%" PRId64 "oc%" PRId64, src->dims[0], src->dims[1],
                   dst->dims[1]);
        format_window(out, op, src, dst, weights->dims + 2 + weights->rank - src->rank);
        break;
    case dnnl_pooling:
        text_print(out, "mb%" PRId64 "ic%" PRId64, src->dims[0], src->dims[1]);
        format_window(out, op, src, dst, op->settings.kernel);
        break;
    case dnnl_inner_product:
        format_image(out, src);
        text_print(out, "oc%" PRId64, dst->dims[1]);
        break;
    case dnnl_group_normalization:
        text_print(out, "g%" PRId64, op->settings.group_size);
        /* fall through */
    case dnnl_batch_normalization:
        format_image(out, src);
        break;
    case dnnl_lrn:
        format_image(out, src);
        text_print(out, "ls%" PRId64 "beta%g", op->settings.local_size, op->settings.beta);
        break;
    case dnnl_resampling:
        format_resizing(out, src, dst);
        break;
    case dnnl_rnn:
        format_recurrence(out, rnn_shape_of(op));
        break;
    case dnnl_concat:
    case dnnl_undefined_primitive:
        for (int i = 0; (src = operation_tensor(op, DNNL_ARG_MULTIPLE_SRC + i))->rank; i++)
            text_print(out, "%s%s", i ? ":" : "", tensor_shape(src).text);
        break;
    default: {
        const tensor *second = op->type->kind == dnnl_reduction ? dst
                               : weights->rank                  ? weights
                                               : operation_tensor(op, DNNL_ARG_SRC_1);
        text_print(out, "%s", tensor_shape(src->rank ? src : dst).text);
        if (second->rank)
            text_print(out, ":%s", tensor_shape(second).text);
        const tensor *values = operation_tensor(op, ANYDNN_ARG_VALUES);
        if (op->type->kind == ANYDNN_ATTENTION && values->dims[3] != second->dims[3])
            text_print(out, ":%s", tensor_shape(values).text);
    }
    }
}

void format_operation(text *out, const operation *op)
{
    text_print(out, "%s,", prop_kind_name(op->settings.propagation));
    format_tensors(out, op);
    text_print(out, ",");
    format_attributes(out, &op->attributes);
    text_print(out, ",");
    format_settings(out, op);
    text_print(out, ",");
    format_problem(out, op);
}
