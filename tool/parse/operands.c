#include "parse/operands.h"

#include "oneapi/dnnl/dnnl_debug.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    int argument, gradient;
    const char *role;
} gradients[] = {
    {DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, "diff_src"},
    {DNNL_ARG_SRC_1, DNNL_ARG_DIFF_SRC_1, "diff_src1"},
    {DNNL_ARG_SRC_2, DNNL_ARG_DIFF_SRC_2, "diff_values"},
    {DNNL_ARG_DST, DNNL_ARG_DIFF_DST, "diff_dst"},
    {DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS, "diff_wei"},
    {DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS, "diff_bia"},
    {DNNL_ARG_SCALE, DNNL_ARG_DIFF_SCALE, "diff_scale"},
    {DNNL_ARG_SHIFT, DNNL_ARG_DIFF_SHIFT, "diff_shift"},
};

static void append(problem *p, operand added)
{
    p->operands = allocated(reallocarray(p->operands, p->operand_count + 1, sizeof added));
    p->operands[p->operand_count++] = added;
}

static operand gradient_of(operand o)
{
    for (int i = 0; i < COUNT(gradients); i++)
        if (gradients[i].argument == o.argument)
            return (operand){gradients[i].gradient, gradients[i].role, o.shape, o.type, o.layout};
    return o;
}

operand *problem_tensor(const problem *p, int argument)
{
    operand *found = problem_operand(p, argument);
    return found ? found : problem_operand(p, gradient_of((operand){argument}).argument);
}

const_dnnl_memory_desc_t problem_layout(const problem *p, int argument)
{
    const operand *found = problem_tensor(p, argument);
    return !found ? NULL : found->declared ? found->declared : found->layout;
}

bool add_gradient(problem *p, int argument)
{
    const operand *found = problem_operand(p, argument);
    if (!p->backward || !found)
        return true;
    operand added = gradient_of(*found);
    if (!succeeded(dnnl_memory_desc_clone(&added.layout, found->layout)))
        return false;
    append(p, added);
    return true;
}

void turn_into_gradient(problem *p, int argument)
{
    for (int i = 0; p->backward && i < p->operand_count; i++)
        if (p->operands[i].argument == argument)
            p->operands[i] = gradient_of(p->operands[i]);
}

void add_private_memory(problem *p, int argument, const char *role)
{
    append(p, (operand){argument, role});
}

void add_workspace(problem *p)
{
    if (p->forward == dnnl_forward_training)
        add_private_memory(p, DNNL_ARG_WORKSPACE, "workspace");
}

bool parse_types(const char *text, int count, dnnl_data_type_t *out)
{
    fields names;
    if (!split(text, ':', MAX_FIELDS, &names))
        return false;
    if (names.count != 1 && names.count != count)
        return fail_with("'%s' names %d types, for %d tensors", text, names.count, count);
    for (int i = 0; i < count; i++) {
        out[i] = dnnl_f32;
        if (!parse_type(names.at[i % names.count], &out[i]))
            return false;
    }
    return true;
}

bool parse_joined_types(const char *text, int most, dnnl_data_type_t *out, int *count)
{
    static const dnnl_data_type_t types[] = {dnnl_f32, dnnl_f16,     dnnl_bf16,
                                             dnnl_f64, dnnl_s32,     dnnl_s8,
                                             dnnl_u8,  dnnl_f8_e4m3, dnnl_f8_e5m2};
    *count = 0;
    /* _wino only loosens benchdnn's tolerance. */
    for (const char *rest = text; !*count || (*rest && !same_word(rest, "_wino"));) {
        int i = 0;
        while (i < COUNT(types) && !after_prefix(rest, dnnl_dt2str(types[i])))
            i++;
        if (i == COUNT(types) || *count == most)
            return fail_with("--cfg=%s is not up to %d types in a row, such as u8s8f32", text,
                             most);
        out[(*count)++] = types[i];
        rest += strlen(dnnl_dt2str(types[i]));
    }
    return true;
}

/* --cfg is the earlier spelling of --dt. */
static bool parse_configured_types(const statement *s, int count, dnnl_data_type_t *out)
{
    const char *joined = s->option[OPTION_CFG];
    int found;
    if (!*joined)
        return parse_types(s->option[OPTION_DT], count, out);
    if (*s->option[OPTION_DT])
        return fail_with("--cfg and --dt both give the types");
    if (!parse_joined_types(joined, count, out, &found))
        return false;
    if (found != 1 && found != count)
        return fail_with("--cfg=%s names %d types, for %d tensors", joined, found, count);
    for (int i = found; i < count; i++)
        out[i] = out[0];
    return true;
}

bool parse_batched_shape(const statement *s, shape *out)
{
    int64_t batch = 0;
    if (!parse_shapes(s->descriptor, 1, out) ||
        !parse_integer(s->option[OPTION_MB], 0, INT32_MAX, &batch))
        return false;
    if (batch)
        out->dims[0] = batch;
    return true;
}

bool parse_axis(const statement *s, const shape *of, problem *p)
{
    int64_t axis = 1;
    if (!parse_integer(s->option[OPTION_AXIS], 0, DNNL_MAX_NDIMS - 1, &axis))
        return false;
    p->axis = (int)axis;
    return axis < of->ndims ||
           refuse_with("a tensor of %d dimensions has no axis %d", of->ndims, p->axis);
}

bool add_operand(problem *p, int argument, const char *role, shape s, dnnl_data_type_t type,
                 const char *tag)
{
    operand added = {argument, role, s, type};
    if (type == dnnl_data_type_undef)
        return fail_with("%s needs a data type", role);
    if (problem_operand(p, argument))
        return fail_with("%s is given twice", role);
    if (!layout_create(&s, type, tag, &added.layout))
        return fail_with("%s: %s", role, last_error());
    append(p, added);
    return true;
}

bool add_scalar(problem *p, int argument, const char *role, dnnl_data_type_t type, bool is_on_host)
{
    if (!add_operand(p, argument, role, (shape){1, {1}}, type, "a"))
        return false;
    if (!is_on_host)
        return true;
    operand *added = problem_operand(p, argument);
    dnnl_memory_desc_destroy(added->layout);
    added->layout = NULL;
    return succeeded(dnnl_memory_desc_create_host_scalar(&added->layout, type));
}

bool fill_newest(problem *p, long double value)
{
    p->operands[p->operand_count - 1].is_constant = true;
    p->operands[p->operand_count - 1].constant = value;
    return true;
}

bool add_condition(problem *p, int argument, shape s, dnnl_data_type_t type, const char *tag)
{
    if (!add_operand(p, argument, "condition", s, type, tag))
        return false;
    p->operands[p->operand_count - 1].amplitude = 2;
    return true;
}

bool add_weighted_operands(const statement *s, problem *p, shape source, shape weights, shape bias,
                           shape destination)
{
    dnnl_data_type_t types[3], bias_type = dnnl_data_type_undef;
    if (!parse_configured_types(s, 3, types) || !parse_type(s->option[OPTION_BIA_DT], &bias_type))
        return false;
    if (p->implies_bias && !bias_type)
        bias_type = dnnl_f32;
    const bool has_bias = bias_type && p->backward != dnnl_backward_data;
    const bool ok =
        add_operand(p, DNNL_ARG_SRC, "src", source, types[0], option_or(s, OPTION_STAG, "any")) &&
        add_operand(p, DNNL_ARG_WEIGHTS, "wei", weights, types[1],
                    option_or(s, OPTION_WTAG, "any")) &&
        add_operand(p, DNNL_ARG_DST, "dst", destination, types[2],
                    option_or(s, OPTION_DTAG, "any")) &&
        (!has_bias || add_operand(p, DNNL_ARG_BIAS, "bia", bias, bias_type, "abx"));
    turn_into_gradient(p, DNNL_ARG_DST);
    turn_into_gradient(p, DNNL_ARG_BIAS);
    turn_into_gradient(p, p->backward == dnnl_backward_data ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS);
    return ok;
}

bool add_ends(const statement *s, problem *p, shape source, shape destination)
{
    dnnl_data_type_t types[2];
    const char *tag = option_or(s, OPTION_TAG, "abx");
    const bool ok =
        (kind_takes(p->kind, OPTION_SDT) ? parse_types(s->option[OPTION_SDT], 1, &types[0]) &&
                                               parse_types(s->option[OPTION_DDT], 1, &types[1])
                                         : parse_configured_types(s, 2, types)) &&
        add_operand(p, DNNL_ARG_SRC, "src", source, types[0], tag) &&
        add_operand(p, DNNL_ARG_DST, "dst", destination, types[1], p->backward ? tag : "any");
    turn_into_gradient(p, DNNL_ARG_SRC);
    turn_into_gradient(p, DNNL_ARG_DST);
    return ok;
}

bool add_converted_operands(const statement *s, problem *p, const char *default_dtag)
{
    shape data;
    dnnl_data_type_t from, to;
    return parse_batched_shape(s, &data) && parse_types(s->option[OPTION_SDT], 1, &from) &&
           parse_types(s->option[OPTION_DDT], 1, &to) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, from, option_or(s, OPTION_STAG, "abx")) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, to, option_or(s, OPTION_DTAG, default_dtag));
}

bool add_joined_operands(const statement *s, problem *p, int count, const shape *sources,
                         shape destination)
{
    dnnl_data_type_t types[MAX_FIELDS] = {0}, result;
    fields tags;
    if (!parse_types(s->option[OPTION_SDT], count, types) ||
        !parse_types(s->option[OPTION_DDT], 1, &result) ||
        !split(option_or(s, OPTION_STAG, "abx"), ':', MAX_FIELDS, &tags))
        return false;
    if (tags.count != 1 && tags.count != count)
        return refuse_with("--stag names %d tags, for %d tensors", tags.count, count);
    for (int i = 0; i < count; i++)
        if (!add_operand(p, DNNL_ARG_MULTIPLE_SRC + i, "src", sources[i], types[i],
                         tags.at[i % tags.count]))
            return false;
    /* undef passes no descriptor, so the result has the first source's type whatever --ddt says. */
    const char *tag = option_or(s, OPTION_DTAG, "undef");
    const bool is_deduced = same_word(tag, "undef");
    return add_operand(p, DNNL_ARG_DST, "dst", destination, is_deduced ? types[0] : result,
                       is_deduced ? "any" : tag);
}

shape masked_shape(shape s, int64_t mask)
{
    for (int d = 0; d < s.ndims; d++)
        if (!(mask >> d & 1))
            s.dims[d] = 1;
    return s;
}

shape extended_shape(shape s, int ndims)
{
    while (s.ndims < ndims)
        s.dims[s.ndims++] = 1;
    return s;
}
