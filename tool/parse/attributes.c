#include "parse/attributes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { ALL_DIMENSIONS = (1 << DNNL_MAX_NDIMS) - 1 };

/* A policy or a number: the dimensions of `s` along which values differ. */
static bool parse_mask(const char *text, const shape *s, int channel_mask, int *mask)
{
    const choice policies[] = {
        {"common", 0},
        {"per_oc", channel_mask},
        {"per_ocic", s->ndims < 2 ? 1 : 3 << (s->ndims - 2)},
        {"per_dim_0", 1},
        {"per_dim_1", 2},
        {"per_dim_01", 3},
        {"per_dim_2", 4},
        {"per_dim_3", 8},
        {"per_tensor", (1 << s->ndims) - 1},
        {0},
    };
    if (isdigit((unsigned char)*text)) {
        int64_t number = 0;
        if (!parse_integer(text, 0, ALL_DIMENSIONS, &number))
            return false;
        *mask = (int)number;
    } else if (!parse_choice(text, "policy", policies, mask)) {
        return false;
    }
    return *mask >> s->ndims == 0 ||
           fail_with("'%s' names a dimension past the tensor's %d", text, s->ndims);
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

/* ALGORITHM[:ALPHA[:BETA]] */
static bool append_eltwise(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t post_ops)
{
    float alpha = 0, beta = 0;
    if (f->count > 3)
        return fail_with("the post-op %s takes only alpha and beta", f->at[0]);
    return parse_real(f->at[1], &alpha) && parse_real(f->at[2], &beta) &&
           succeeded(dnnl_post_ops_append_eltwise(post_ops, algorithm, alpha, beta));
}

/* ALGORITHM:TYPE[:POLICY[:TAG]] */
static bool append_binary(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t post_ops,
                          problem *p)
{
    const int post_op_key = DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(post_ops));
    const int argument = post_op_key | DNNL_ARG_SRC_1, condition = post_op_key | DNNL_ARG_SRC_2;
    const shape destination = problem_operand(p, DNNL_ARG_DST)->shape;
    dnnl_data_type_t type = dnnl_f32;
    int mask;
    return parse_type(f->at[1], &type) &&
           parse_mask(f->at[2], &destination, p->channel_mask, &mask) &&
           add_operand(p, argument, "post-op", masked_shape(destination, mask), type,
                       *f->at[3] ? f->at[3] : "any") &&
           (algorithm != dnnl_binary_select ||
            add_condition(p, condition, destination, dnnl_s8, "abx")) &&
           succeeded(dnnl_post_ops_append_binary_v2(
               post_ops, algorithm, problem_layout(p, argument), problem_layout(p, condition)));
}

/* prelu[:POLICY] */
static bool append_prelu(const fields *f, dnnl_post_ops_t post_ops, problem *p)
{
    const int argument =
        DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(post_ops)) | DNNL_ARG_WEIGHTS;
    const shape destination = problem_operand(p, DNNL_ARG_DST)->shape;
    int mask;
    return parse_mask(f->at[1], &destination, p->channel_mask, &mask) &&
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
static bool append_depthwise(const fields *f, dnnl_post_ops_t post_ops, problem *p)
{
    enum { KERNEL, STRIDE, PADDING };
    int64_t sizes[3];
    dnnl_data_type_t type = dnnl_f32;
    operand *dst = &p->operands[problem_operand(p, DNNL_ARG_DST) - p->operands];
    if (strcmp(p->kind->name, "conv") != 0 || dst->shape.ndims != 4 || p->before_depthwise)
        return fail_with("dw follows a 2D convolution, and only once");
    if (!parse_depthwise_window(f->at[1], sizes) || !parse_type(f->at[2], &type))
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

static bool append_post_op(const char *text, dnnl_post_ops_t post_ops, problem *p)
{
    fields f;
    if (!split(text, ':', 4, &f))
        return false;
    const dnnl_alg_kind_t eltwise = find_eltwise_algorithm(f.at[0]);
    const dnnl_alg_kind_t binary = find_binary_algorithm(f.at[0]);
    if (eltwise)
        return append_eltwise(&f, eltwise, post_ops);
    if (binary)
        return append_binary(&f, binary, post_ops, p);
    if (same_word(f.at[0], "dw"))
        return append_depthwise(&f, post_ops, p);
    if (same_word(f.at[0], "prelu"))
        return append_prelu(&f, post_ops, p);
    return same_word(f.at[0], "sum") ? append_sum(&f, post_ops)
                                     : fail_with("unknown post-op '%s'", f.at[0]);
}

static bool parse_post_ops(const char *text, problem *p)
{
    fields entries;
    dnnl_post_ops_t post_ops;
    if (!split(text, '+', MAX_FIELDS, &entries) || !succeeded(dnnl_post_ops_create(&post_ops)))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < entries.count; i++)
        ok = append_post_op(entries.at[i], post_ops, p);
    ok = ok && succeeded(dnnl_primitive_attr_set_post_ops(p->attributes, post_ops));
    dnnl_post_ops_destroy(post_ops);
    return ok;
}

typedef struct {
    int argument; /* DNNL_ARG_ATTR_* */
    dnnl_data_type_t usual_type;
    dnnl_status_t (*set)(dnnl_primitive_attr_t attributes, int argument, int mask, int group_ndims,
                         const dnnl_dims_t groups, dnnl_data_type_t type);
    const char *roles[4]; /* for the source, the second source, the weights and the destination */
} quantization;

static const quantization scales = {DNNL_ARG_ATTR_SCALES,
                                    dnnl_f32,
                                    dnnl_primitive_attr_set_scales,
                                    {"src-scale", "src1-scale", "wei-scale", "dst-scale"}};
static const quantization zero_points = {DNNL_ARG_ATTR_ZERO_POINTS,
                                         dnnl_s32,
                                         dnnl_primitive_attr_set_zero_points,
                                         {"src-zero", "src1-zero", "wei-zero", "dst-zero"}};

/* One value for each group. The groups lie along the last dimensions. */
static bool count_values(shape varying, const shape *groups, shape *out)
{
    for (int i = 0; i < groups->ndims; i++) {
        const int d = varying.ndims - groups->ndims + i;
        if (d < 0 || !groups->dims[i])
            return fail_with("the groups do not fit the tensor");
        varying.dims[d] = (varying.dims[d] + groups->dims[i] - 1) / groups->dims[i];
    }
    *out = (shape){1, {(dnnl_dim_t)shape_volume(&varying)}};
    return true;
}

/* msrcN is a source of a concatenation. Without N, it is the first that has no values yet. */
static bool parse_tensor(const char *name, const quantization *q, const problem *p, int *argument,
                         const char **role)
{
    static const choice tensors[] = {{"src", 0}, {"src0", 0}, {"src1", 1},
                                     {"wei", 2}, {"dst", 3},  {0}};
    static const int arguments[] = {DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    static const char depthwise[] = "attr_post_op_dw_";
    const int owner =
        strncasecmp(name, depthwise, strlen(depthwise)) ? 0 : DNNL_ARG_ATTR_POST_OP_DW;
    name += owner ? strlen(depthwise) : 0;
    int tensor = 0;
    if (!strncasecmp(name, "msrc", strlen("msrc"))) {
        int64_t index = 0;
        while (problem_operand(p, q->argument | (DNNL_ARG_MULTIPLE_SRC + (int)index)))
            index++;
        if (!parse_integer(name + strlen("msrc"), 0, MAX_FIELDS - 1, &index))
            return false;
        *argument = DNNL_ARG_MULTIPLE_SRC + (int)index;
    } else if (parse_choice(name, "quantised tensor", tensors, &tensor)) {
        *argument = arguments[tensor];
    } else {
        return false;
    }
    *argument |= owner;
    *role = q->roles[tensor];
    return true;
}

/* TENSOR:POLICY[:VALUE][:TYPE[:GROUPS]] */
static bool parse_quantization(const char *text, const quantization *q, problem *p)
{
    fields f;
    int argument, mask;
    const char *role;
    if (!split(text, ':', 5, &f) || !parse_tensor(f.at[0], q, p, &argument, &role))
        return false;
    /* Of its tensors, the depthwise post-op has only its weights as an operand. */
    const int tensor = argument & ~DNNL_ARG_ATTR_POST_OP_DW;
    const operand *target = problem_operand(p, tensor == DNNL_ARG_WEIGHTS ? argument : tensor);
    if (!target)
        return fail_with("--%s has no %s to quantise", p->kind->name, f.at[0]);

    const int channel_mask = tensor == DNNL_ARG_WEIGHTS ? p->weights_channel_mask : p->channel_mask;
    const bool has_value = !isalpha((unsigned char)*f.at[2]);
    const char *group_sizes = f.at[3 + has_value];
    float value = q == &scales && !*group_sizes;
    dnnl_data_type_t type = q->usual_type;
    shape groups = {0}, flat;
    if (!parse_mask(f.at[1], &target->shape, channel_mask, &mask) ||
        (has_value && !parse_real(f.at[2], &value)) || !parse_type(f.at[2 + has_value], &type) ||
        (*group_sizes && !parse_shapes(group_sizes, 1, &groups)) ||
        !count_values(masked_shape(target->shape, mask), &groups, &flat) ||
        !add_operand(p, q->argument | argument, role, flat, type, "a"))
        return false;
    p->operands[p->operand_count - 1].constant = value;
    return succeeded(q->set(p->attributes, argument, mask, groups.ndims, groups.dims, type));
}

static bool parse_quantizations(const char *text, const quantization *q, problem *p)
{
    fields entries;
    bool ok = split(text, '+', MAX_FIELDS, &entries);
    for (int i = 0; ok && *text && i < entries.count; i++)
        ok = parse_quantization(entries.at[i], q, p);
    return ok;
}

/* MODE[:APPLY_TO_INTEGERS] */
static bool parse_fpmath(const char *text, problem *p)
{
    static const choice modes[] = {
        {"strict", dnnl_fpmath_mode_strict}, {"tf32", dnnl_fpmath_mode_tf32},
        {"bf16", dnnl_fpmath_mode_bf16},     {"f16", dnnl_fpmath_mode_f16},
        {"any", dnnl_fpmath_mode_any},       {0},
    };
    fields f;
    int mode, integers;
    return split(text, ':', 2, &f) && parse_choice(f.at[0], "fpmath mode", modes, &mode) &&
           parse_truth(f.at[1], &integers) &&
           succeeded(dnnl_primitive_attr_set_fpmath_mode_v2(p->attributes, mode, integers));
}

static bool parse_accumulation(const char *text, problem *p)
{
    static const choice modes[] = {
        {"strict", dnnl_accumulation_mode_strict},
        {"relaxed", dnnl_accumulation_mode_relaxed},
        {"any", dnnl_accumulation_mode_any},
        {"f32", dnnl_accumulation_mode_f32},
        {"s32", dnnl_accumulation_mode_s32},
        {"f16", dnnl_accumulation_mode_f16},
        {0},
    };
    int mode;
    return !*text || (parse_choice(text, "accumulation mode", modes, &mode) &&
                      succeeded(dnnl_primitive_attr_set_accumulation_mode(p->attributes, mode)));
}

/* A value of 0 makes it random. */
static bool add_scalar(problem *p, int argument, const char *role, dnnl_data_type_t type,
                       float value)
{
    if (!add_operand(p, argument, role, (shape){1, {1}}, type, "a"))
        return false;
    p->operands[p->operand_count - 1].constant = value;
    return true;
}

enum { MAX_SEED = 1 << 24 }; /* an operand's constant is a float */

/* PROBABILITY[:SEED[:TAG]]. The tag undef means that no mask is kept. */
static bool parse_dropout(const char *text, problem *p)
{
    fields f;
    float probability = 0;
    int64_t seed = 0;
    if (!split(text, ':', 3, &f) || !parse_real(f.at[0], &probability) ||
        !parse_integer(f.at[1], 0, MAX_SEED, &seed))
        return false;
    if (!(probability > 0 && probability <= 1))
        return fail_with("dropout's probability must be above 0 and at most 1, not '%s'", f.at[0]);
    const operand *dst = problem_operand(p, DNNL_ARG_DST);
    if (p->backward || !dst)
        return fail_with("a backward direction has no dropout");
    const bool keeps_mask = !same_word(f.at[2], "undef");
    dnnl_memory_desc_t no_mask = NULL;
    const bool ok =
        (keeps_mask ? add_operand(p, DNNL_ARG_ATTR_DROPOUT_MASK, "mask", dst->shape, dnnl_u8,
                                  *f.at[2] ? f.at[2] : "any")
                    : succeeded(dnnl_memory_desc_create_with_tag(
                          &no_mask, 0, NULL, dnnl_data_type_undef, dnnl_format_tag_undef))) &&
        add_scalar(p, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, "probability", dnnl_f32, probability) &&
        add_scalar(p, DNNL_ARG_ATTR_DROPOUT_SEED, "dropout-seed", dnnl_s32, (float)seed) &&
        succeeded(dnnl_primitive_attr_set_dropout_v2(
            p->attributes, keeps_mask ? problem_layout(p, DNNL_ARG_ATTR_DROPOUT_MASK) : no_mask,
            dnnl_s32, false, false));
    dnnl_memory_desc_destroy(no_mask);
    return ok;
}

/* TENSOR:MODE[:SEED], with + between them */
static bool parse_rounding(const char *text, problem *p)
{
    static const choice tensors[] = {{"dst", DNNL_ARG_DST},
                                     {"diff_src", DNNL_ARG_DIFF_SRC},
                                     {"diff_weights", DNNL_ARG_DIFF_WEIGHTS},
                                     {"diff_wei", DNNL_ARG_DIFF_WEIGHTS},
                                     {0}};
    static const choice modes[] = {{"environment", dnnl_rounding_mode_environment},
                                   {"stochastic", dnnl_rounding_mode_stochastic},
                                   {0}};
    fields entries, f;
    int64_t seed = 0;
    bool needs_seed = false;
    if (!split(text, '+', MAX_FIELDS, &entries))
        return false;
    for (int i = 0; i < entries.count; i++) {
        int argument, mode;
        if (!split(entries.at[i], ':', 3, &f) ||
            !parse_choice(f.at[0], "rounded tensor", tensors, &argument) ||
            !parse_choice(f.at[1], "rounding mode", modes, &mode) ||
            !parse_integer(f.at[2], 0, MAX_SEED, &seed) ||
            !succeeded(dnnl_primitive_attr_set_rounding(p->attributes, argument, mode)))
            return false;
        needs_seed |= mode == dnnl_rounding_mode_stochastic;
    }
    return !needs_seed ||
           add_scalar(p, DNNL_ARG_ATTR_ROUNDING_SEED, "rounding-seed", dnnl_s32, (float)seed);
}

bool parse_attributes(const statement *s, problem *p)
{
    const char *post_ops = s->option[OPTION_POST_OPS], *fpmath = s->option[OPTION_FPMATH];
    const char *dropout = s->option[OPTION_DROPOUT], *rounding = s->option[OPTION_ROUNDING];
    return (!*post_ops || parse_post_ops(post_ops, p)) &&
           parse_quantizations(s->option[OPTION_SCALES], &scales, p) &&
           parse_quantizations(s->option[OPTION_ZERO_POINTS], &zero_points, p) &&
           (!*fpmath || parse_fpmath(fpmath, p)) && (!*dropout || parse_dropout(dropout, p)) &&
           parse_accumulation(s->option[OPTION_ACCUMULATION], p) &&
           (!*rounding || parse_rounding(rounding, p));
}
