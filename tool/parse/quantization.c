#include "parse/quantization.h"

#include "parse/operands.h"

#include <ctype.h>
#include <string.h>

bool parse_policy(const char *text, int ndims, int per_oc, int per_ocic, int *mask)
{
    const choice policies[] = {
        {"common", 0},
        {"per_oc", per_oc},
        {"per_ocic", per_ocic},
        {"per_dim_0", 1},
        {"per_dim_1", 2},
        {"per_dim_01", 3},
        {"per_dim_2", 4},
        {"per_dim_3", 8},
        {"per_tensor", (1 << ndims) - 1},
        {0},
    };
    return isdigit((unsigned char)*text) ? parse_mask(text, mask)
                                         : parse_choice(text, "policy", policies, mask);
}

typedef struct {
    int argument; /* DNNL_ARG_ATTR_* */
    dnnl_data_type_t usual_type;
    const char *roles[4]; /* for the source, the second source, the weights and the destination */
} quantization;

static const quantization scales = {
    DNNL_ARG_ATTR_SCALES, dnnl_f32, {"src-scale", "src1-scale", "wei-scale", "dst-scale"}};
static const quantization zero_points = {
    DNNL_ARG_ATTR_ZERO_POINTS, dnnl_s32, {"src-zero", "src1-zero", "wei-zero", "dst-zero"}};
static const quantization reductions = {DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS,
                                        dnnl_s32,
                                        {"src-sums", "src1-sums", "wei-sums", "dst-sums"}};

typedef struct {
    int argument;
    const char *role;
    int mask;
    dnnl_data_type_t type;
    shape groups;
    bool is_on_host;
    dnnl_quantization_mode_t mode;
} entry;

/* msrcN is a source of a concatenation. Without N, it is the first that has no values yet. */
static bool parse_tensor(const char *name, const quantization *q, const problem *p, entry *e)
{
    static const choice tensors[] = {{"src", 0}, {"src0", 0}, {"src1", 1},
                                     {"wei", 2}, {"dst", 3},  {0}};
    static const int arguments[] = {DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    const char *of_depthwise = after_prefix(name, "attr_post_op_dw_");
    const char *number = after_prefix(name, "msrc");
    int tensor = 0;
    if (number) {
        int64_t index = 0;
        while (problem_operand(p, q->argument | (DNNL_ARG_MULTIPLE_SRC + (int)index)))
            index++;
        if (!parse_integer(number, 0, MAX_FIELDS - 1, &index))
            return false;
        e->argument = DNNL_ARG_MULTIPLE_SRC + (int)index;
    } else if (parse_choice(of_depthwise ? of_depthwise : name, "quantised tensor", tensors,
                            &tensor)) {
        e->argument = arguments[tensor] | (of_depthwise ? DNNL_ARG_ATTR_POST_OP_DW : 0);
    } else {
        return false;
    }
    e->role = q->roles[tensor];
    return true;
}

/* Three policies also say where the values come from. */
static bool parse_origin_and_mask(const char *text, const problem *p, const operand *target,
                                  entry *e)
{
    const int ndims = target->shape.ndims;
    e->is_on_host = same_word(text, "host_scalar");
    e->mode = same_word(text, "mx")           ? dnnl_quantization_mode_dynamic_mx
              : same_word(text, "dynamic_fp") ? dnnl_quantization_mode_dynamic_fp
                                              : dnnl_quantization_mode_static_sazp;
    if (e->is_on_host)
        text = "common";
    if (e->mode != dnnl_quantization_mode_static_sazp)
        text = "per_tensor";

    const bool is_weights = (e->argument & ~DNNL_ARG_ATTR_POST_OP_DW) == DNNL_ARG_WEIGHTS;
    int per_oc = 1 << 1, per_ocic = 1 << 0 | 1 << 1;
    if (p->kind->kind == dnnl_matmul) {
        per_oc = is_weights ? 1 << (ndims - 1) : per_oc;
        per_ocic <<= ndims - 2;
    } else if (is_weights) {
        const bool has_groups = ndims > problem_tensor(p, DNNL_ARG_SRC)->shape.ndims;
        per_oc = has_groups ? 1 << 0 | 1 << 1 : 1 << 0;
        per_ocic <<= has_groups;
    }
    return parse_policy(text, ndims, per_oc, per_ocic, &e->mask) &&
           (e->mask >> ndims == 0 ||
            refuse_with("'%s' names a dimension past the %d of %s", text, ndims, target->role));
}

/* One value for each group. The groups lie along the last dimensions. */
static bool add_values(problem *p, int argument, const entry *e, shape tensor)
{
    if (e->is_on_host)
        return add_scalar(p, argument, e->role, e->type, true);
    shape varying = masked_shape(tensor, e->mask);
    for (int i = 0; i < e->groups.ndims; i++) {
        const int d = varying.ndims - e->groups.ndims + i;
        if (d < 0 || !e->groups.dims[i])
            return refuse_with("the groups of %s do not fit the tensor", e->role);
        varying.dims[d] = (varying.dims[d] + e->groups.dims[i] - 1) / e->groups.dims[i];
    }
    return add_operand(p, argument, e->role, (shape){1, {(dnnl_dim_t)shape_volume(&varying)}},
                       e->type, "a");
}

static dnnl_status_t set(dnnl_primitive_attr_t attributes, const quantization *q, const entry *e)
{
    const shape *g = &e->groups;
    if (q == &scales)
        return dnnl_primitive_attr_set_scales_v3(attributes, e->argument, e->mask, g->ndims,
                                                 g->dims, e->type, e->is_on_host, e->mode);
    if (q == &zero_points)
        return dnnl_primitive_attr_set_zero_points_v2(attributes, e->argument, e->mask, g->ndims,
                                                      g->dims, e->type, e->is_on_host);
    return dnnl_primitive_attr_set_precomputed_reductions(attributes, e->argument, e->mask,
                                                          g->ndims, g->dims, e->type);
}

/* TENSOR:POLICY[:VALUE][:TYPE[:GROUPS]] */
static bool parse_entry(const char *text, const quantization *q, problem *p)
{
    fields f;
    entry e = {.type = q->usual_type};
    if (!split(text, ':', 5, &f) || !parse_tensor(f.at[0], q, p, &e))
        return false;
    /* Of its tensors, the depthwise post-op has only its weights as an operand. */
    const int tensor = e.argument & ~DNNL_ARG_ATTR_POST_OP_DW;
    const operand *target = problem_operand(p, tensor == DNNL_ARG_WEIGHTS ? e.argument : tensor);
    if (!target)
        return refuse_with("this --%s has no %s to quantise", p->kind->name, f.at[0]);

    const bool has_value = *f.at[2] && !isalpha((unsigned char)*f.at[2]);
    const char *const *rest = f.at + 2 + (has_value || !*f.at[2]);
    float value = 1;
    if (!parse_origin_and_mask(f.at[1], p, target, &e) ||
        (has_value && !parse_real(f.at[2], &value)) || !parse_type(rest[0], &e.type) ||
        (*rest[1] && !parse_shapes(rest[1], 1, &e.groups)))
        return false;
    if (*rest[2])
        return fail_with("'%s' goes on after its groups", text);
    if (e.mode != dnnl_quantization_mode_static_sazp && q != &scales)
        return fail_with("the policy %s is only for scales", f.at[1]);
    if (!add_values(p, q->argument | e.argument, &e, target->shape))
        return false;
    if (has_value || (q == &scales && !e.groups.ndims))
        fill_newest(p, value);
    return succeeded(set(p->attributes, q, &e));
}

static bool parse_entries(const char *text, const quantization *q, problem *p)
{
    fields entries;
    if (p->backward)
        return refuse_with("a backward direction has no scales or zero points");
    bool ok = split(text, '+', MAX_FIELDS, &entries);
    for (int i = 0; ok && i < entries.count; i++)
        ok = parse_entry(entries.at[i], q, p);
    return ok;
}

bool parse_scales(const char *text, problem *p)
{
    return parse_entries(text, &scales, p);
}

bool parse_zero_points(const char *text, problem *p)
{
    return parse_entries(text, &zero_points, p);
}

bool parse_precomputed_reductions(const char *text, problem *p)
{
    return parse_entries(text, &reductions, p);
}
