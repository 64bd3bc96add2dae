/* A convolution with a depthwise post-op is two convolutions, which graph/primitive.c joins.
 * Its details are the destination as it was described, which is that of the first. */
#include "ops/conv/depthwise_post_op.h"

#include "core/integers.h"
#include "ops/checks.h"
#include "ops/conv/sliding.h"
#include "ops/lowering.h"

extern const operation_type convolution_forward;

enum {
    DEPTHWISE = DNNL_ARG_ATTR_POST_OP_DW,
    QUANTIZATIONS = DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS,
    MIDDLE = -1, /* the key of the tensor between the two, which is no argument */
};

int find_depthwise_post_op(const attributes *attr)
{
    return attr ? post_ops_find(&attr->post_ops, dnnl_convolution) : -1;
}

int outer_key(const operation *op, bool is_second, int key)
{
    if (key == (is_second ? DNNL_ARG_SRC : DNNL_ARG_DST))
        return MIDDLE;
    if (!is_second || key == DNNL_ARG_DST)
        return key;
    if (key >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE)
        return key + DNNL_ARG_ATTR_MULTIPLE_POST_OP(find_depthwise_post_op(&op->attributes));
    return (key & ~QUANTIZATIONS) == DNNL_ARG_SRC ? (key & QUANTIZATIONS) | DNNL_ARG_DST
                                                  : key | DEPTHWISE;
}

/* They borrow the post-ops of `op`, and `room` for their quantisations. */
static attributes attributes_of_half(const operation *op, bool is_second, quantization *room)
{
    const attributes *whole = &op->attributes;
    const int index = find_depthwise_post_op(whole);
    attributes half = *whole;
    half.post_ops = is_second ? (post_ops){whole->post_ops.count - index - 1,
                                           whole->post_ops.entries + index + 1}
                              : (post_ops){index, whole->post_ops.entries};
    half.quantizations = room;
    half.quantization_count = 0;
    static const int kinds[] = {DNNL_ARG_ATTR_SCALES, DNNL_ARG_ATTR_ZERO_POINTS};
    static const int tensors[] = {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_WEIGHTS};
    for (int i = 0; i < COUNT(kinds) * COUNT(tensors); i++) {
        const int key = kinds[i / COUNT(tensors)] | tensors[i % COUNT(tensors)];
        const quantization *q = attributes_quantization(whole, outer_key(op, is_second, key));
        if (q) {
            room[half.quantization_count] = *q;
            room[half.quantization_count++].key = key;
        }
    }
    return half;
}

static operation_settings depthwise_settings(const operation *op)
{
    const post_op *entry =
        &op->attributes.post_ops.entries[find_depthwise_post_op(&op->attributes)];
    const tensor *middle = op->details;
    operation_settings s = {op->settings.propagation, dnnl_convolution_direct};
    for (int i = 0; i < 2; i++) {
        const int64_t length = middle->dims[FIRST_SPATIAL_AXIS + i];
        s.strides[i] = entry->depthwise.stride;
        s.padding_l[i] = entry->depthwise.padding;
        s.padding_r[i] = (ceil_div(length, s.strides[i]) - 1) * s.strides[i] - length +
                         entry->depthwise.kernel - s.padding_l[i];
    }
    return s;
}

status create_half(const operation *op, bool is_second, const tensor *middle, operation *out)
{
    requested_argument arguments[] = {{DNNL_ARG_SRC},
                                      {DNNL_ARG_WEIGHTS},
                                      {DNNL_ARG_BIAS, ARGUMENT_OPTIONAL},
                                      {DNNL_ARG_DST, ARGUMENT_OUTPUT}};
    for (int i = 0; i < COUNT(arguments); i++) {
        const int key = outer_key(op, is_second, arguments[i].key);
        arguments[i].tensor = key == MIDDLE ? middle : operation_tensor(op, key);
    }
    quantization room[6];
    const attributes attr = attributes_of_half(op, is_second, room);
    const request r = {&convolution_forward, is_second ? depthwise_settings(op) : op->settings,
                       arguments, COUNT(arguments)};
    return operation_create(out, &r, &attr, (layout_preferences){0});
}

tensor depthwise_source(const operation *op)
{
    tensor middle = *(const tensor *)op->details;
    int order[DNNL_MAX_NDIMS] = {0};
    for (int i = 1; i < middle.rank; i++)
        order[i] = i == middle.rank - 1 ? 1 : i + 1;
    tensor_lay_out(&middle, order);
    middle.offset = 0;
    return middle;
}

/* Gives the whole the arguments of a half, and the layouts that it chose. */
static status adopt_arguments(operation *op, bool is_second, const operation *half)
{
    const int first_index = is_second ? find_depthwise_post_op(&op->attributes) + 1 : 0;
    for (int i = 0; i < half->attributes.post_ops.count; i++)
        op->attributes.post_ops.entries[first_index + i] = half->attributes.post_ops.entries[i];
    if (!is_second)
        op->settings = half->settings;
    for (int i = 0; i < half->argument_count; i++) {
        const argument *a = half->arguments[i];
        const int key = outer_key(op, is_second, a->key);
        argument *own = operation_argument(op, key);
        if (own)
            own->tensor = a->tensor;
        else if (key != MIDDLE)
            TRY(operation_add(op, key, a->flags & (ARGUMENT_UNCOUNTED | ARGUMENT_FLAT),
                              &a->tensor));
    }
    return dnnl_success;
}

static status resolve_half(operation *op, bool is_second)
{
    const tensor middle = depthwise_source(op);
    operation half;
    TRY(create_half(op, is_second, &middle, &half));
    const status result = adopt_arguments(op, is_second, &half);
    operation_free(&half);
    return result;
}

static status add_open(operation *op, int key, int rank, const int64_t *dims, dtype type)
{
    tensor t;
    TRY(tensor_from_tag(&t, rank, dims, type, dnnl_format_tag_any));
    return operation_add(op, key, ARGUMENT_INPUT | ARGUMENT_WAS_ANY, &t);
}

static status add_depthwise_tensors(operation *op, const post_op *entry)
{
    const tensor *middle = op->details;
    const int64_t channels = middle->dims[1], kernel = entry->depthwise.kernel;
    TRY(add_open(op, DEPTHWISE | DNNL_ARG_WEIGHTS, 5,
                 (const int64_t[]){channels, 1, 1, kernel, kernel}, entry->depthwise.weights_type));
    if (entry->depthwise.bias_type)
        TRY(add_open(op, DEPTHWISE | DNNL_ARG_BIAS, 1, &channels, entry->depthwise.bias_type));

    const int64_t dims[] = {middle->dims[0], channels,
                            ceil_div(middle->dims[2], entry->depthwise.stride),
                            ceil_div(middle->dims[3], entry->depthwise.stride)};
    tensor *dst = &operation_argument(op, DNNL_ARG_DST)->tensor;
    TRY(tensor_from_tag(dst, COUNT(dims), dims, entry->type, dnnl_format_tag_any));
    if (middle->format != dnnl_format_kind_any)
        tensor_lay_out_like(dst, middle);
    return dnnl_success;
}

static status resolve(operation *op)
{
    const attributes *attr = &op->attributes;
    const int index = find_depthwise_post_op(attr);
    TRY(resolve_half(op, false));
    if (operation_tensor(op, DNNL_ARG_DST)->rank != 4)
        return decline("the depthwise post-op needs two spatial axes, and the destination is %s",
                       tensor_shape(op->details).text);
    for (int i = 0; i < index; i++)
        if (attr->post_ops.entries[i].kind == dnnl_sum)
            return decline("post-op %d is a sum, with no destination before the depthwise one", i);
    if (attr->dropout.enabled || attr->modes.dst_rounding)
        return decline("the depthwise post-op goes with neither dropout nor stochastic rounding");
    TRY(add_depthwise_tensors(op, &attr->post_ops.entries[index]));
    TRY(resolve_half(op, true));
    for (int i = 0; i < attr->quantization_count; i++)
        if (!operation_argument(op, attr->quantizations[i].key))
            return decline("%s is not supported", role_of(attr->quantizations[i].key).text);
    return dnnl_success;
}

const operation_type convolution_with_depthwise = {
    .kind = dnnl_convolution,
    .name = "convolution with a depthwise post-op",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS_WINDOW,
    .serves = SERVES_OWN_ATTRIBUTES,
    .resolve = resolve,
};
