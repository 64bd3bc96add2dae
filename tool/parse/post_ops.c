#include "parse/post_ops.h"

#include "parse/operands.h"
#include "parse/quantization.h"

/* In a post-op, per_oc is dimension 1 of every primitive, and one past the last counts for nothing.
 */
static bool parse_broadcast(const char *text, const problem *p, int *mask)
{
    const int ndims = problem_operand(p, DNNL_ARG_DST)->shape.ndims;
    const bool ok = parse_policy(text, ndims, 1 << 1, 1 << 0 | 1 << 1, mask);
    *mask &= (1 << ndims) - 1;
    return ok;
}

/* sum[:SCALE[:ZERO_POINT[:TYPE]]] */
static bool append_sum(const fields *f, dnnl_post_ops_t post_ops)
{
    float scale = 1;
    int64_t zero_point = 0;
    dnnl_data_type_t type = dnnl_data_type_undef;
    return parse_real(f->at[1], &scale) &&
           parse_integer(f->at[2], INT32_MIN, INT32_MAX, &zero_point) &&
           parse_type(f->at[3], &type) &&
           succeeded(dnnl_post_ops_append_sum(post_ops, scale, (int32_t)zero_point, type));
}

/* ALGORITHM[:ALPHA[:BETA[:SCALE]]] */
static bool append_eltwise(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t post_ops)
{
    float alpha = 0, beta = 0, scale = 1;
    return parse_extended_real(f->at[1], &alpha) && parse_extended_real(f->at[2], &beta) &&
           parse_real(f->at[3], &scale) &&
           (scale == 1 || refuse_with("the API has no scale for the post-op %s", f->at[0])) &&
           succeeded(dnnl_post_ops_append_eltwise(post_ops, algorithm, alpha, beta));
}

static int next_argument(const_dnnl_post_ops_t post_ops, int argument)
{
    return DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(post_ops)) | argument;
}

static bool parse_input_shape(const char *policy, const problem *p, shape *out)
{
    const shape *destination = &problem_operand(p, DNNL_ARG_DST)->shape;
    int mask = 0;
    const bool ok = parse_broadcast(policy, p, &mask);
    *out = masked_shape(*destination, mask);
    return ok;
}

static bool add_input(problem *p, int argument, const char *type_name, const char *policy,
                      const char *tag)
{
    dnnl_data_type_t type = dnnl_f32;
    shape s;
    return parse_type(type_name, &type) && parse_input_shape(policy, p, &s) &&
           add_operand(p, argument, "post-op", s, type, *tag ? tag : "any");
}

/* ALGORITHM:TYPE[:POLICY[:TAG[:STRIDES]]] */
static bool append_binary(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t post_ops,
                          problem *p)
{
    const int argument = next_argument(post_ops, DNNL_ARG_SRC_1);
    return add_input(p, argument, f->at[1], f->at[2], f->at[*f->at[4] ? 4 : 3]) &&
           succeeded(dnnl_post_ops_append_binary(post_ops, algorithm, problem_layout(p, argument)));
}

/* select:TYPE[.POLICY[.TAG]][:POLICY[.TAG]], where the second half describes the condition. */
static bool append_select(const fields *f, dnnl_post_ops_t post_ops, problem *p)
{
    const int argument = next_argument(post_ops, DNNL_ARG_SRC_1);
    const int condition = next_argument(post_ops, DNNL_ARG_SRC_2);
    fields value, test;
    shape tested;
    return split(f->at[1], '.', 3, &value) && split(f->at[2], '.', 2, &test) &&
           add_input(p, argument, value.at[0], value.at[1], value.at[2]) &&
           parse_input_shape(*test.at[0] ? test.at[0] : "per_tensor", p, &tested) &&
           add_condition(p, condition, tested, dnnl_s8, *test.at[1] ? test.at[1] : "abx") &&
           succeeded(dnnl_post_ops_append_binary_v2(post_ops, dnnl_binary_select,
                                                    problem_layout(p, argument),
                                                    problem_layout(p, condition)));
}

/* prelu[:POLICY] */
static bool append_prelu(const fields *f, dnnl_post_ops_t post_ops, problem *p)
{
    const int argument = next_argument(post_ops, DNNL_ARG_WEIGHTS);
    const shape destination = problem_operand(p, DNNL_ARG_DST)->shape;
    int mask = 0;
    return parse_broadcast(f->at[1], p, &mask) &&
           add_operand(p, argument, "slopes", masked_shape(destination, mask), dnnl_f32, "axb") &&
           succeeded(dnnl_post_ops_append_prelu(post_ops, mask));
}

static bool parse_depthwise_window(const char *word, int64_t out[3])
{
    static const char *const keys[] = {"k", "s", "p"};
    char text[MAX_WORD];
    without_name(word, text);
    for (int i = 0; i < COUNT(keys); i++) {
        const double value = take_entry(text, keys[i], -1);
        if (value < (i < 2) || value > INT16_MAX || value != (int16_t)value)
            return fail_with("dw needs a kernel, a stride and a padding such as k3s1p1, not '%s'",
                             word);
        out[i] = (int16_t)value;
    }
    return !*text || fail_with("dw has no entry '%s'", text);
}

/* dw:kKsSpP[:TYPE]. Its result becomes the problem's destination. */
static bool append_depthwise(const char *window_text, const char *type_name,
                             dnnl_post_ops_t post_ops, problem *p)
{
    enum { KERNEL, STRIDE, PADDING };
    int64_t sizes[3];
    dnnl_data_type_t type = dnnl_f32;
    operand *dst = problem_operand(p, DNNL_ARG_DST);
    if (p->kind->kind != dnnl_convolution || dst->shape.ndims != 4 || p->before_depthwise)
        return refuse_with("dw follows a 2D convolution, and only once");
    if (!parse_depthwise_window(window_text, sizes) || !parse_type(type_name, &type))
        return false;
    p->before_depthwise = dst->layout;
    dst->layout = NULL;
    dst->type = type;
    for (int d = 2; d < 4; d++)
        dst->shape.dims[d] = (dst->shape.dims[d] + sizes[STRIDE] - 1) / sizes[STRIDE];
    p->flops += 2 * shape_volume(&dst->shape) * (double)(sizes[KERNEL] * sizes[KERNEL]);

    const shape bias = {1, {dst->shape.dims[1]}};
    const shape weights = {5, {bias.dims[0], 1, 1, sizes[KERNEL], sizes[KERNEL]}};
    const dnnl_data_type_t weights_type = problem_operand(p, DNNL_ARG_WEIGHTS)->type;
    return layout_create(&dst->shape, type, "any", &dst->layout) &&
           add_operand(p, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS, "dw-wei", weights,
                       weights_type, "any") &&
           add_operand(p, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS, "dw-bia", bias, dnnl_f32,
                       "any") &&
           succeeded(dnnl_post_ops_append_dw(post_ops, weights_type, dnnl_f32, type, sizes[KERNEL],
                                             sizes[STRIDE], sizes[PADDING]));
}

static bool has_at_most(const fields *f, int arguments)
{
    return f->count <= 1 + arguments || fail_with("the post-op %s takes up to %d values, not %d",
                                                  f->at[0], arguments, f->count - 1);
}

static bool append_post_op(const char *text, dnnl_post_ops_t post_ops, problem *p)
{
    fields f;
    if (!split(text, ':', MAX_FIELDS, &f))
        return false;
    const dnnl_alg_kind_t eltwise = find_eltwise_algorithm(f.at[0]);
    const dnnl_alg_kind_t binary = find_binary_algorithm(f.at[0]);
    const char *joined_window = after_prefix(f.at[0], "dw_");
    if (eltwise)
        return has_at_most(&f, 3) && append_eltwise(&f, eltwise, post_ops);
    if (binary == dnnl_binary_select)
        return has_at_most(&f, 2) && append_select(&f, post_ops, p);
    if (binary)
        return has_at_most(&f, 4) && append_binary(&f, binary, post_ops, p);
    if (same_word(f.at[0], "dw"))
        return has_at_most(&f, 2) && append_depthwise(f.at[1], f.at[2], post_ops, p);
    if (joined_window)
        return has_at_most(&f, 1) && append_depthwise(joined_window, f.at[1], post_ops, p);
    if (same_word(f.at[0], "prelu"))
        return has_at_most(&f, 1) && append_prelu(&f, post_ops, p);
    return same_word(f.at[0], "sum") ? has_at_most(&f, 3) && append_sum(&f, post_ops)
                                     : fail_with("unknown post-op '%s'", f.at[0]);
}

bool parse_post_ops(const char *text, problem *p)
{
    fields entries;
    dnnl_post_ops_t post_ops;
    if (p->backward)
        return refuse_with("a backward direction has no post-ops");
    if (!split(text, '+', MAX_FIELDS, &entries) || !succeeded(dnnl_post_ops_create(&post_ops)))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < entries.count; i++)
        ok = append_post_op(entries.at[i], post_ops, p);
    ok = ok && succeeded(dnnl_primitive_attr_set_post_ops(p->attributes, post_ops));
    dnnl_post_ops_destroy(post_ops);
    return ok;
}
