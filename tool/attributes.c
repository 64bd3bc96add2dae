#include "attributes.h"

#include <ctype.h>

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
           complain("'%s' names a dimension past the tensor's %d", text, s->ndims);
}

/* sum[:SCALE[:ZERO_POINT[:TYPE]]] */
static bool append_sum(const fields *f, dnnl_post_ops_t chain)
{
    float scale = 1;
    int64_t zero_point = 0;
    dnnl_data_type_t type = dnnl_data_type_undef;
    return parse_real(f->at[1], &scale) &&
           parse_integer(f->at[2], INT32_MIN, INT32_MAX, &zero_point) &&
           parse_type(f->at[3], &type) &&
           succeeded(dnnl_post_ops_append_sum(chain, scale, (int32_t)zero_point, type));
}

/* ALGORITHM[:ALPHA[:BETA]] */
static bool append_eltwise(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t chain)
{
    float alpha = 0, beta = 0;
    if (f->count > 3)
        return complain("the post-op %s takes only alpha and beta", f->at[0]);
    return parse_real(f->at[1], &alpha) && parse_real(f->at[2], &beta) &&
           succeeded(dnnl_post_ops_append_eltwise(chain, algorithm, alpha, beta));
}

/* ALGORITHM:TYPE[:POLICY[:TAG]] */
static bool append_binary(const fields *f, dnnl_alg_kind_t algorithm, dnnl_post_ops_t chain,
                          problem *p)
{
    const int argument = DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(chain)) | DNNL_ARG_SRC_1;
    const shape destination = problem_operand(p, DNNL_ARG_DST)->shape;
    dnnl_data_type_t type = dnnl_f32;
    int mask;
    return parse_type(f->at[1], &type) &&
           parse_mask(f->at[2], &destination, p->channel_mask, &mask) &&
           add_operand(p, argument, "post-op", masked_shape(destination, mask), type,
                       *f->at[3] ? f->at[3] : "any") &&
           succeeded(dnnl_post_ops_append_binary(chain, algorithm, problem_layout(p, argument)));
}

/* prelu[:POLICY] */
static bool append_prelu(const fields *f, dnnl_post_ops_t chain, problem *p)
{
    const int argument =
        DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(chain)) | DNNL_ARG_WEIGHTS;
    const shape destination = problem_operand(p, DNNL_ARG_DST)->shape;
    int mask;
    return parse_mask(f->at[1], &destination, p->channel_mask, &mask) &&
           add_operand(p, argument, "slopes", masked_shape(destination, mask), dnnl_f32, "axb") &&
           succeeded(dnnl_post_ops_append_prelu(chain, mask));
}

static bool append_post_op(const char *text, dnnl_post_ops_t chain, problem *p)
{
    fields f;
    if (!split(text, ':', 4, &f))
        return false;
    const dnnl_alg_kind_t eltwise = find_eltwise_algorithm(f.at[0]);
    const dnnl_alg_kind_t binary = find_binary_algorithm(f.at[0]);
    if (eltwise)
        return append_eltwise(&f, eltwise, chain);
    if (binary)
        return append_binary(&f, binary, chain, p);
    if (same_word(f.at[0], "prelu"))
        return append_prelu(&f, chain, p);
    return same_word(f.at[0], "sum") ? append_sum(&f, chain)
                                     : complain("unknown post-op '%s'", f.at[0]);
}

static bool parse_post_ops(const char *text, problem *p)
{
    fields entries;
    dnnl_post_ops_t chain;
    if (!split(text, '+', MAX_FIELDS, &entries) || !succeeded(dnnl_post_ops_create(&chain)))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < entries.count; i++)
        ok = append_post_op(entries.at[i], chain, p);
    ok = ok && succeeded(dnnl_primitive_attr_set_post_ops(p->attributes, chain));
    dnnl_post_ops_destroy(chain);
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
            return complain("the groups do not fit the tensor");
        varying.dims[d] = (varying.dims[d] + groups->dims[i] - 1) / groups->dims[i];
    }
    *out = (shape){1, {(dnnl_dim_t)shape_volume(&varying)}};
    return true;
}

/* TENSOR:POLICY[:VALUE][:TYPE[:GROUPS]] */
static bool parse_quantization(const char *text, const quantization *q, problem *p)
{
    static const choice tensors[] = {{"src", 0}, {"src0", 0}, {"src1", 1},
                                     {"wei", 2}, {"dst", 3},  {0}};
    static const int arguments[] = {DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    fields f;
    int tensor, mask;
    if (!split(text, ':', 5, &f) || !parse_choice(f.at[0], "quantised tensor", tensors, &tensor))
        return false;
    const int argument = arguments[tensor];
    const operand *target = problem_operand(p, argument);
    if (!target)
        return complain("--%s has no %s to quantise", p->kind->name, f.at[0]);

    const int channel_mask =
        argument == DNNL_ARG_WEIGHTS ? p->weights_channel_mask : p->channel_mask;
    const bool has_value = !isalpha((unsigned char)*f.at[2]);
    const char *group_sizes = f.at[3 + has_value];
    float value = q == &scales && !*group_sizes;
    dnnl_data_type_t type = q->usual_type;
    shape groups = {0}, flat;
    if (!parse_mask(f.at[1], &target->shape, channel_mask, &mask) ||
        (has_value && !parse_real(f.at[2], &value)) || !parse_type(f.at[2 + has_value], &type) ||
        (*group_sizes && !parse_shapes(group_sizes, 1, &groups)) ||
        !count_values(masked_shape(target->shape, mask), &groups, &flat) ||
        !add_operand(p, q->argument | argument, q->roles[tensor], flat, type, "a"))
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
    static const choice truths[] = {{"false", 0}, {"true", 1}, {0}};
    fields f;
    int mode, integers;
    return split(text, ':', 2, &f) && parse_choice(f.at[0], "fpmath mode", modes, &mode) &&
           parse_choice(f.at[1], "truth value", truths, &integers) &&
           succeeded(dnnl_primitive_attr_set_fpmath_mode_v2(p->attributes, mode, integers));
}

bool parse_attributes(const statement *s, problem *p)
{
    const char *post_ops = s->option[OPTION_POST_OPS], *fpmath = s->option[OPTION_FPMATH];
    return succeeded(dnnl_primitive_attr_create(&p->attributes)) &&
           (!*post_ops || parse_post_ops(post_ops, p)) &&
           parse_quantizations(s->option[OPTION_SCALES], &scales, p) &&
           parse_quantizations(s->option[OPTION_ZERO_POINTS], &zero_points, p) &&
           (!*fpmath || parse_fpmath(fpmath, p));
}
