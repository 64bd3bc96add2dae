#include "support/sketches.h"

#include <math.h>

#define OP(s, kind, ...) sketch_op(s, KIND(kind), dnnl_f32, LIST(__VA_ARGS__))
#define BETWEEN(s, low, high) rng_between(&(s)->random, low, high)

static int reals(sketch *s, numbers dims)
{
    return sketch_input(s, dnnl_f32, dims, -2, 2);
}

static int positives(sketch *s, numbers dims)
{
    return sketch_input(s, dnnl_f32, dims, 0.25F, 2);
}

static numbers some_dims(sketch *s, int least, int most)
{
    numbers dims = {(int)BETWEEN(s, least, most)};
    for (int i = 0; i < dims.count; i++)
        dims.at[i] = BETWEEN(s, 2, 5);
    return dims;
}

static numbers broadcasting(sketch *s, numbers dims)
{
    for (int i = 0; i < dims.count; i++)
        dims.at[i] = BETWEEN(s, 0, 2) ? dims.at[i] : 1;
    return dims;
}

static const dnnl_graph_op_kind_t activations[] = {KIND(abs),
                                                   KIND(clamp),
                                                   KIND(elu),
                                                   KIND(exp),
                                                   KIND(gelu),
                                                   KIND(hard_sigmoid),
                                                   KIND(hard_swish),
                                                   KIND(leaky_relu),
                                                   KIND(mish),
                                                   KIND(relu),
                                                   KIND(round),
                                                   KIND(sigmoid),
                                                   KIND(softplus),
                                                   KIND(square),
                                                   KIND(tanh),
                                                   KIND(log),
                                                   KIND(sqrt),
                                                   KIND(pow),
                                                   KIND(reciprocal),
                                                   KIND(sqrt_backward),
                                                   KIND(abs_backward),
                                                   KIND(clamp_backward),
                                                   KIND(elu_backward),
                                                   KIND(gelu_backward),
                                                   KIND(hard_sigmoid_backward),
                                                   KIND(hard_swish_backward),
                                                   KIND(mish_backward),
                                                   KIND(relu_backward),
                                                   KIND(sigmoid_backward),
                                                   KIND(softplus_backward),
                                                   KIND(tanh_backward)};
enum { FIRST_POSITIVE = 15, FIRST_GRADIENT = 19 };

static void activation(sketch *s, int number)
{
    const int which = number % LENGTH(activations);
    const dnnl_graph_op_kind_t kind = activations[which];
    const numbers dims = some_dims(s, 1, 4);
    const int x =
        which >= FIRST_POSITIVE && which <= FIRST_GRADIENT ? positives(s, dims) : reals(s, dims);
    sketch_op(s, kind, dnnl_f32, which < FIRST_GRADIENT ? LIST(x) : LIST(x, reals(s, dims)));
    if (kind == KIND(clamp) || kind == KIND(clamp_backward)) {
        sketch_real(s, ATTR(min), -0.5F);
        sketch_real(s, ATTR(max), 1);
    }
    if (kind == KIND(elu) || kind == KIND(elu_backward) || kind == KIND(leaky_relu) ||
        kind == KIND(hard_sigmoid) || kind == KIND(hard_sigmoid_backward))
        sketch_real(s, ATTR(alpha), 0.3F);
    if (kind == KIND(pow) || kind == KIND(softplus) || kind == KIND(softplus_backward) ||
        kind == KIND(hard_sigmoid) || kind == KIND(hard_sigmoid_backward))
        sketch_real(s, ATTR(beta), 0.7F);
    if ((kind == KIND(gelu) || kind == KIND(gelu_backward)) && BETWEEN(s, 0, 1))
        sketch_word(s, ATTR(mode), "gelu_tanh");
    if ((kind == KIND(sqrt_backward) || kind == KIND(elu_backward) ||
         kind == KIND(sigmoid_backward) || kind == KIND(tanh_backward)) &&
        BETWEEN(s, 0, 1))
        sketch_flag(s, ATTR(use_dst), false);
}

/* Each op reads any of the tensors before it. */
static void arithmetic(sketch *s, int number)
{
    static const dnnl_graph_op_kind_t kinds[] = {KIND(add),      KIND(subtract),
                                                 KIND(multiply), KIND(maximum),
                                                 KIND(minimum),  KIND(squared_difference)};
    const numbers dims = some_dims(s, 1, 4);
    int x = reals(s, dims);
    x = OP(s, divide, x, positives(s, broadcasting(s, dims)));
    for (int i = 0; i < 3; i++) {
        const int other =
            BETWEEN(s, 0, 1) ? (int)BETWEEN(s, 0, x - 1) : reals(s, broadcasting(s, dims));
        x = sketch_op(s, kinds[(number + i) % LENGTH(kinds)], dnnl_f32, LIST(x, other));
    }
    const int first = reals(s, dims), second = reals(s, broadcasting(s, dims));
    const int condition = sketch_op(s, KIND(greater_equal), dnnl_boolean, LIST(first, second));
    OP(s, select, condition, x, first);
}

static void movement(sketch *s, int number)
{
    const numbers dims = some_dims(s, 3, 3);
    const int x = reals(s, dims);
    switch (number % 6) {
    case 0:
        OP(s, concat, x, reals(s, dims), x);
        sketch_integers(s, ATTR(axis), LIST(BETWEEN(s, -3, 2)));
        break;
    case 1:
        OP(s, static_reshape, x);
        sketch_integers(s, ATTR(shape), LIST(0, -1));
        sketch_flag(s, ATTR(special_zero), true);
        break;
    case 2:
        OP(s, static_transpose, x);
        sketch_integers(s, ATTR(order), LIST(1, -1, 0));
        break;
    case 3:
        OP(s, reorder, x);
        break;
    case 4:
        sketch_op(s, KIND(type_cast), dnnl_bf16, LIST(x));
        break;
    default:
        sketch_op(s, KIND(gen_index), dnnl_s32, LIST(x));
        sketch_integers(s, ATTR(axis), LIST(BETWEEN(s, -3, 2)));
    }
}

static void reduction(sketch *s, int number)
{
    const int x = reals(s, some_dims(s, 3, 4));
    sketch_op(s, KIND(reduce_l1) + number % 7, dnnl_f32, LIST(x));
    sketch_integers(s, ATTR(axes), BETWEEN(s, 0, 1) ? LIST(BETWEEN(s, -3, 2)) : LIST(0, -1));
    sketch_flag(s, ATTR(keep_dims), BETWEEN(s, 0, 1));
}

static void softmax(sketch *s, int number)
{
    static const dnnl_graph_op_kind_t kinds[] = {
        KIND(softmax), KIND(log_softmax), KIND(softmax_backward), KIND(log_softmax_backward)};
    const numbers dims = some_dims(s, 3, 4);
    const int x = reals(s, dims);
    sketch_op(s, kinds[number % 4], dnnl_f32, number % 4 < 2 ? LIST(x) : LIST(x, reals(s, dims)));
    if (BETWEEN(s, 0, 2))
        sketch_integers(s, ATTR(axis), LIST(BETWEEN(s, -3, 2)));
}

static numbers image_dims(bool channels_lead, int64_t channels, numbers spatial)
{
    numbers dims = {spatial.count + 2, {2}};
    dims.at[channels_lead ? 1 : spatial.count + 1] = channels;
    for (int i = 0; i < spatial.count; i++)
        dims.at[1 + channels_lead + i] = spatial.at[i];
    return dims;
}

static void set_format(sketch *s, bool channels_lead)
{
    if (channels_lead)
        sketch_word(s, ATTR(data_format), "NCX");
}

static void add_outputs(sketch *s, int count)
{
    while (count--)
        sketch_output(s, dnnl_f32);
}

static void per_channel(sketch *s, int number)
{
    const bool leads = BETWEEN(s, 0, 1);
    const numbers dims = image_dims(leads, 6, some_dims(s, 2, 2));
    const int x = reals(s, dims), dy = reals(s, dims), a = reals(s, LIST(6)), b = reals(s, LIST(6));
    const int mean = reals(s, LIST(6)), variance = positives(s, LIST(6));
    switch (number % 9) {
    case 0:
        OP(s, batch_norm_inference, x, a, b, mean, variance);
        break;
    case 1:
        OP(s, batch_norm_forward_training, x, mean, variance, a, b);
        add_outputs(s, 4);
        sketch_real(s, ATTR(momentum), 0.8F);
        break;
    case 2:
        OP(s, batch_norm_backward, x, dy, mean, variance, a);
        add_outputs(s, 2);
        break;
    case 3:
    case 4:
        OP(s, group_norm, x, a, b);
        add_outputs(s, number % 9 == 3 ? 2 : 0);
        sketch_flag(s, ATTR(keep_stats), number % 9 == 3);
        sketch_integers(s, ATTR(groups), LIST(BETWEEN(s, 1, 3)));
        break;
    case 5:
        OP(s, bias_add, x, a);
        break;
    case 6:
        OP(s, bias_add_backward, dy);
        break;
    case 7:
        OP(s, prelu, x, a);
        break;
    default:
        OP(s, prelu_backward, x, a, dy);
        add_outputs(s, 1);
    }
    if (number % 9 < 5)
        sketch_real(s, ATTR(epsilon), 0.01F);
    set_format(s, leads);
}

static void layer_norm(sketch *s, int number)
{
    const numbers dims = some_dims(s, 2, 4), row = LIST(dims.at[dims.count - 1]);
    numbers rows = dims;
    rows.count--;
    const int x = reals(s, dims), scale = reals(s, row), shift = reals(s, row);
    const int dy = reals(s, dims), mean = reals(s, rows), variance = positives(s, rows);
    if (number % 3 == 0)
        OP(s, layer_norm, x, scale, shift);
    else if (number % 3 == 1)
        OP(s, layer_norm_backward, x, dy, mean, variance, scale, shift);
    else
        OP(s, rms_norm, x, scale);
    add_outputs(s, number % 3 < 2 ? 2 : 0);
}

typedef struct {
    bool channels_lead;
    numbers kernel, strides, dilations, before, after, inputs, outputs;
    const char *padding;
} window;

static window draw_window(sketch *s, bool dilates)
{
    static const char *const paddings[] = {NULL, NULL, NULL, "SAME_UPPER", "SAME_LOWER", "VALID"};
    const numbers none = {(int)BETWEEN(s, 1, 3)};
    window w = {BETWEEN(s, 0, 1),          none, none, none, none, none, none, none,
                paddings[BETWEEN(s, 0, 5)]};
    for (int i = 0; i < none.count; i++) {
        const int64_t stride = w.strides.at[i] = BETWEEN(s, 1, 2);
        w.kernel.at[i] = BETWEEN(s, 2, 3);
        w.dilations.at[i] = dilates ? BETWEEN(s, 1, 2) : 1;
        w.before.at[i] = w.padding ? 0 : BETWEEN(s, 0, 1);
        w.after.at[i] = w.padding ? 0 : BETWEEN(s, 0, 1);
        w.outputs.at[i] = BETWEEN(s, 3, 4);
        const int64_t span =
            w.padding && *w.padding == 'S' ? stride : (w.kernel.at[i] - 1) * w.dilations.at[i] + 1;
        w.inputs.at[i] = (w.outputs.at[i] - 1) * stride + span - w.before.at[i] - w.after.at[i];
    }
    return w;
}

static void set_window(sketch *s, const window *w)
{
    sketch_integers(s, ATTR(strides), w->strides);
    sketch_integers(s, ATTR(pads_begin), w->before);
    sketch_integers(s, ATTR(pads_end), w->after);
    if (w->padding)
        sketch_word(s, ATTR(auto_pad), w->padding);
    set_format(s, w->channels_lead);
}

static void convolution(sketch *s, int number)
{
    const int which = number % 6;
    /* oneDNN throws at a dilated gradient of a transposed one. */
    const window w = draw_window(s, which < 4);
    const int64_t groups = BETWEEN(s, 1, 2);
    const bool taps_lead = BETWEEN(s, 0, 1);
    numbers filter = {w.kernel.count + 2};
    for (int i = 0; i < w.kernel.count; i++)
        filter.at[taps_lead ? i : 2 + i] = w.kernel.at[i];
    filter.at[taps_lead ? filter.count - 1 : 0] = 3 * groups;
    filter.at[taps_lead ? filter.count - 2 : 1] = 5;
    const numbers images = image_dims(w.channels_lead, 5 * groups, w.inputs);
    const int x = reals(s, images), weights = reals(s, filter);
    const int y = reals(s, image_dims(w.channels_lead, 3 * groups, w.outputs));
    const int bias = reals(s, LIST((which ? 5 : 3) * groups));
    const numbers inputs[] = {LIST(x, weights, bias), LIST(y, weights), LIST(x, y),
                              LIST(y, weights, bias), LIST(x, weights), LIST(y, x)};
    if (which == 1) {
        sketch_op(s, KIND(convolution_backward_data), dnnl_data_type_undef, inputs[which]);
        sketch_shaped_output(s, images);
    } else {
        sketch_op(s, KIND(convolution) + which, dnnl_f32, inputs[which]);
    }
    set_window(s, &w);
    sketch_integers(s, ATTR(dilations), w.dilations);
    sketch_integers(s, ATTR(groups), LIST(groups));
    if (!taps_lead)
        sketch_word(s, ATTR(weights_format), which < 3 ? "OIX" : "IOX");
    if (which % 3 == 2)
        sketch_integers(s, ATTR(weights_shape), filter);
}

static void pooling(sketch *s, int number)
{
    static const dnnl_graph_op_kind_t kinds[] = {KIND(max_pool), KIND(avg_pool),
                                                 KIND(max_pool_backward), KIND(avg_pool_backward)};
    const int which = number % 4;
    window w = draw_window(s, false);
    w.inputs.at[0] += which < 2;
    const numbers images = image_dims(w.channels_lead, 3, w.inputs);
    const int x = reals(s, images), dy = reals(s, image_dims(w.channels_lead, 3, w.outputs));
    sketch_op(s, kinds[which], dnnl_f32, which < 2 ? LIST(x) : which == 2 ? LIST(x, dy) : LIST(dy));
    set_window(s, &w);
    sketch_integers(s, ATTR(kernel), w.kernel);
    if (which % 2)
        sketch_flag(s, ATTR(exclude_pad), BETWEEN(s, 0, 1));
    if (which < 2 && !w.padding && !w.after.at[0] && BETWEEN(s, 0, 1))
        sketch_word(s, ATTR(rounding_type), "ceil");
    if (which % 2 == 0)
        sketch_integers(s, ATTR(dilations), w.dilations);
    if (which == 3)
        sketch_integers(s, ATTR(src_shape), images);
}

static void interpolation(sketch *s, int number)
{
    const bool leads = BETWEEN(s, 0, 1);
    const numbers from = some_dims(s, 2, 2), to = LIST(from.at[0] * 3 / 2, from.at[1] * 2);
    const int x = reals(s, image_dims(leads, 3, from));
    if (number % 2)
        OP(s, interpolate_backward, x, reals(s, image_dims(leads, 3, to)));
    else
        OP(s, interpolate, x);
    sketch_word(s, ATTR(mode), number % 4 < 2 ? "nearest" : "bilinear");
    if (BETWEEN(s, 0, 1))
        sketch_integers(s, ATTR(sizes), to);
    else
        sketch_reals(s, ATTR(scales), (const float[]){1.5F, 2}, 2);
    set_format(s, leads);
}

static void matmul(sketch *s, int number)
{
    const bool flips_a = number & 1, flips_b = number & 2;
    const int64_t m = BETWEEN(s, 1, 9), n = BETWEEN(s, 2, 40), k = BETWEEN(s, 1, 9);
    const int a = reals(s, flips_a ? LIST(2, k, m) : LIST(2, m, k));
    const int b = reals(s, flips_b ? LIST(n, k) : LIST(k, n));
    const int y = OP(s, matmul, a, b, reals(s, LIST(n)));
    sketch_flag(s, ATTR(transpose_a), flips_a);
    sketch_flag(s, ATTR(transpose_b), flips_b);
    const int activated = OP(s, gelu, y);
    OP(s, add, activated, reals(s, broadcasting(s, LIST(2, m, n))));
}

static void gated_mlp(sketch *s, int number)
{
    const int x = reals(s, LIST(BETWEEN(s, 1, 5), 8));
    const int gate = OP(s, matmul, x, reals(s, LIST(8, 24))),
              up = OP(s, matmul, x, reals(s, LIST(8, 24)));
    const int swish = number % 2 ? OP(s, multiply, gate, OP(s, sigmoid, gate)) : OP(s, relu, gate);
    const int hidden = OP(s, multiply, swish, up);
    OP(s, matmul, hidden, reals(s, LIST(24, 8)));
}

static void set_quantization(sketch *s, int axis, int64_t zero_point)
{
    const float scales[] = {0.25F, 0.125F, 0.0625F, 0.5F};
    sketch_reals(s, ATTR(scales), scales, axis < 0 ? 1 : 4);
    sketch_integers(s, ATTR(zps), axis < 0 ? LIST(zero_point) : LIST(0, 0, 0, 0));
    if (axis >= 0) {
        sketch_word(s, ATTR(qtype), "per_channel");
        sketch_integers(s, ATTR(axis), LIST(axis));
    }
}

/* Small integers, whose products no processor saturates. */
static void quantized_layer(sketch *s, int number)
{
    const bool convolves = number % 2;
    const int x = OP(s, dequantize,
                     sketch_input(s, dnnl_u8, convolves ? LIST(2, 5, 5, 8) : LIST(3, 8), 0, 20));
    set_quantization(s, -1, BETWEEN(s, 0, 9));
    const int weights = OP(
        s, dequantize, sketch_input(s, dnnl_s8, convolves ? LIST(3, 3, 8, 4) : LIST(8, 4), -9, 9));
    set_quantization(s, BETWEEN(s, 0, 1) ? -1 : convolves ? 3 : 1, 0);
    const dnnl_data_type_t type = number % 4 < 2 ? dnnl_f32 : dnnl_bf16;
    numbers inputs = LIST(x, weights, sketch_input(s, type, LIST(4), -2, 2));
    for (int i = 0; i < 2 && type == dnnl_bf16; i++)
        inputs.at[i] = sketch_op(s, KIND(type_cast), type, LIST(inputs.at[i]));
    int y = sketch_op(s, convolves ? KIND(convolution) : KIND(matmul), type, inputs);
    if (convolves) {
        set_window(s, &(window){.strides = LIST(1, 1), .before = LIST(1, 1), .after = LIST(1, 1)});
        sketch_integers(s, ATTR(dilations), LIST(1, 1));
    }
    y = sketch_op(s, KIND(relu), type, LIST(y));
    sketch_op(s, KIND(quantize), dnnl_u8, LIST(type == dnnl_f32 ? y : OP(s, type_cast, y)));
    set_quantization(s, -1, 3);
}

static void dynamic_quantization(sketch *s, int number)
{
    const int which = number % 4 < 2 ? number % 4 : 2;
    const dnnl_data_type_t types[] = {dnnl_f32, dnnl_s8, dnnl_u4, dnnl_s4};
    const numbers dims = LIST(4, 64), each = which == 2 ? LIST(4, 2) : LIST(4);
    const int x = sketch_input(s, types[number % 4], dims, -8, 15);
    const int scales = positives(s, each);
    sketch_op(s, which ? KIND(dynamic_dequantize) : KIND(dynamic_quantize),
              which ? dnnl_f32 : dnnl_s8, LIST(x, scales));
    sketch_word(s, ATTR(qtype), which == 2 ? "per_group" : "per_channel");
    if (which == 2)
        sketch_integers(s, ATTR(group_shape), LIST(1, 32));
    else
        sketch_integers(s, ATTR(axis), LIST(0));
}

static int causal_condition(sketch *s, int scores, int64_t queries, int64_t keys)
{
    int row = sketch_op(s, KIND(gen_index), dnnl_s32, LIST(scores));
    sketch_integers(s, ATTR(axis), LIST(-2));
    row = sketch_op(s, KIND(add), dnnl_s32, LIST(row, sketch_host_scalar(s, dnnl_s32, keys)));
    row =
        sketch_op(s, KIND(subtract), dnnl_s32, LIST(row, sketch_host_scalar(s, dnnl_s32, queries)));
    const int column = sketch_op(s, KIND(gen_index), dnnl_s32, LIST(scores));
    sketch_integers(s, ATTR(axis), LIST(-1));
    return sketch_op(s, KIND(greater_equal), dnnl_boolean, LIST(row, column));
}

typedef struct {
    numbers heads, rows; /* the shapes of the keys and of the queries */
    int queries, keys, scale, scores;
    numbers dropout; /* its seed, offset and rate, if there is any */
} sketched_scores;

static sketched_scores masked_scores(sketch *s, dnnl_data_type_t type, mask_kind mask,
                                     bool is_grouped, int64_t length)
{
    const int64_t queries = length - 2;
    sketched_scores a = {is_grouped ? LIST(2, 2, 1, length, 16) : LIST(2, 4, length, 16),
                         is_grouped ? LIST(2, 2, 2, queries, 16) : LIST(2, 4, queries, 16)};
    const numbers keys = is_grouped ? LIST(2, 1, 1, 1, length) : LIST(2, 1, 1, length);
    a.queries = sketch_input(s, type, a.rows, -1, 1);
    a.keys = sketch_input(s, type, a.heads, -1, 1);
    a.scores = OP(s, matmul, a.queries, a.keys);
    sketch_flag(s, ATTR(transpose_b), true);
    a.scale = BETWEEN(s, 0, 1) ? sketch_host_scalar(s, dnnl_f32, 3)
                               : sketch_input(s, type, LIST(1), 3, 3);
    a.scores = OP(s, divide, a.scores, a.scale);
    if (mask == ADDED_MASK) {
        a.scores = OP(s, add, a.scores, sketch_input(s, type, keys, -3, 0));
    } else if (mask != NO_MASK) {
        const int sees = mask == CAUSAL_MASK ? causal_condition(s, a.scores, queries, length)
                                             : sketch_input(s, dnnl_boolean, keys, 0.3F, 1.4F);
        a.scores = OP(s, select, sees, a.scores, sketch_host_scalar(s, dnnl_f32, -INFINITY));
    }
    return a;
}

static void transposed_product(sketch *s, dnnl_data_type_t type, int x, int y, bool is_grouped)
{
    const int product = sketch_op(s, KIND(matmul), type, LIST(x, y));
    sketch_flag(s, ATTR(transpose_a), true);
    if (!is_grouped)
        return;
    sketch_op(s, KIND(reduce_sum), type, LIST(product));
    sketch_integers(s, ATTR(axes), LIST(2));
    sketch_flag(s, ATTR(keep_dims), true);
}

static int narrowed(sketch *s, dnnl_data_type_t type, int x)
{
    return type == dnnl_f32 ? x : sketch_op(s, KIND(type_cast), type, LIST(x));
}

static int dropped(sketch *s, dnnl_data_type_t type, const sketched_scores *a, int x)
{
    const int64_t *given = a->dropout.at;
    return a->dropout.count
               ? sketch_op(s, KIND(dropout), type, LIST(x, given[0], given[1], given[2]))
               : x;
}

static void differentiate(sketch *s, dnnl_data_type_t type, const sketched_scores *a,
                          bool is_grouped)
{
    numbers each_query = a->rows;
    each_query.at[each_query.count - 1] = 1;
    const int shifted = OP(s, subtract, a->scores, sketch_input(s, dnnl_f32, each_query, 1, 3));
    const int p = OP(s, exp, shifted), dy = sketch_input(s, type, a->rows, -1, 1);
    transposed_product(s, type, narrowed(s, type, dropped(s, dnnl_f32, a, p)), dy, is_grouped);
    const int dp = OP(s, matmul, dy, sketch_input(s, type, a->heads, -1, 1));
    sketch_flag(s, ATTR(transpose_b), true);
    const int kept = dropped(s, dnnl_f32, a, dp);
    const int products = OP(s, multiply, sketch_input(s, type, a->rows, -1, 1), dy);
    const int delta = OP(s, reduce_sum, products);
    sketch_integers(s, ATTR(axes), LIST(-1));
    sketch_flag(s, ATTR(keep_dims), true);
    const int centred = OP(s, subtract, kept, delta), unscaled = OP(s, multiply, p, centred);
    const int ds = narrowed(s, type, OP(s, divide, unscaled, a->scale));
    sketch_op(s, KIND(matmul), type, LIST(ds, a->keys));
    transposed_product(s, type, ds, a->queries, is_grouped);
}

void sketch_attention(sketch *s, dnnl_data_type_t type, int kind, int64_t length, float dropout)
{
    enum { INFERENCE, TRAINING, BACKWARD };
    const bool is_grouped = kind / MASK_KINDS % 2;
    const int pass = kind % ATTENTION_KINDS / MASK_KINDS / 2;
    sketched_scores a = masked_scores(s, type, kind % MASK_KINDS, is_grouped, length);
    for (; dropout > 0 && a.dropout.count < 3; a.dropout.count++)
        a.dropout.at[a.dropout.count] = a.dropout.count < 2
                                            ? sketch_host_scalar(s, dnnl_s64, 5)
                                            : sketch_host_scalar(s, dnnl_f32, dropout);
    if (pass == BACKWARD) {
        differentiate(s, type, &a, is_grouped);
        return;
    }
    const int probabilities = sketch_op(s, KIND(softmax), type, LIST(a.scores));
    add_outputs(s, pass == TRAINING);
    sketch_integers(s, ATTR(axis), LIST(-1));
    sketch_word(s, ATTR(mode), "inf_as_zero");
    const int kept = dropped(s, type, &a, probabilities);
    sketch_op(s, KIND(matmul), type, LIST(kept, sketch_input(s, type, a.heads, -1, 1)));
}

static void attention(sketch *s, int number)
{
    sketch_attention(s, dnnl_f32, number, BETWEEN(s, 4, 20), 0);
}

const sketch_family sketch_families[] = {
    {"activation", activation, LENGTH(activations), true, 1e-5},
    {"arithmetic", arithmetic, 6, false, 1e-5},
    {"movement", movement, 6, true, 0},
    {"reduction", reduction, 7, true, 1e-5},
    {"softmax", softmax, 4, true, 1e-5},
    {"per channel", per_channel, 9, true, 1e-4},
    {"layer norm", layer_norm, 3, true, 1e-4},
    {"convolution", convolution, 6, true, 1e-5},
    {"pooling", pooling, 4, true, 1e-5},
    {"interpolation", interpolation, 4, true, 1e-5},
    {"matmul", matmul, 4, true, 1e-5},
    {"gated MLP", gated_mlp, 2, true, 1e-5},
    {"quantised layer", quantized_layer, 4, true, 1e-5},
    {"dynamic quantisation", dynamic_quantization, 4, true, 1e-5},
    {"attention", attention, ATTENTION_KINDS, true, 1e-5},
    {0},
};
