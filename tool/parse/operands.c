/* What the kinds' parse functions share. */

#include "problem.h"

#include <stdlib.h>

static const struct {
    int argument, gradient;
    const char *role;
} gradients[] = {
    {DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, "diff_src"},
    {DNNL_ARG_SRC_1, DNNL_ARG_DIFF_SRC_1, "diff_src1"},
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

const_dnnl_memory_desc_t problem_layout(const problem *p, int argument)
{
    const operand *found = problem_operand(p, argument);
    if (!found)
        found = problem_operand(p, gradient_of((operand){argument}).argument);
    return found ? found->layout : NULL;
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

void add_workspace(problem *p)
{
    if (p->forward == dnnl_forward_training)
        append(p, (operand){DNNL_ARG_WORKSPACE, "workspace"});
}

const char *option_or(const statement *s, option which, const char *fallback)
{
    return *s->option[which] ? s->option[which] : fallback;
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
    if (!parse_types(s->option[OPTION_DT], 3, types))
        return false;
    if (same_word(s->option[OPTION_DIR], "FWD_B") || same_word(s->option[OPTION_DIR], "BWD_WB"))
        bias_type = dnnl_data_type_size(types[1]) == 2 ? types[1] : dnnl_f32;
    const bool ok =
        parse_type(s->option[OPTION_BIA_DT], &bias_type) &&
        add_operand(p, DNNL_ARG_SRC, "src", source, types[0], option_or(s, OPTION_STAG, "any")) &&
        add_operand(p, DNNL_ARG_WEIGHTS, "wei", weights, types[1],
                    option_or(s, OPTION_WTAG, "any")) &&
        add_operand(p, DNNL_ARG_DST, "dst", destination, types[2],
                    option_or(s, OPTION_DTAG, "any")) &&
        (!bias_type || add_operand(p, DNNL_ARG_BIAS, "bia", bias, bias_type, "abx"));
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
        parse_types(s->option[OPTION_DT], 2, types) &&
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
    return parse_shapes(s->descriptor, 1, &data) && parse_types(s->option[OPTION_SDT], 1, &from) &&
           parse_types(s->option[OPTION_DDT], 1, &to) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, from, option_or(s, OPTION_STAG, "abx")) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, to, option_or(s, OPTION_DTAG, default_dtag));
}

bool add_sources(const statement *s, problem *p, int count, const shape *shapes)
{
    dnnl_data_type_t types[MAX_FIELDS];
    fields tags;
    if (!parse_types(s->option[OPTION_SDT], count, types) ||
        !split(option_or(s, OPTION_STAG, "abx"), ':', MAX_FIELDS, &tags))
        return false;
    if (tags.count != 1 && tags.count != count)
        return fail_with("--stag names %d tags, for %d tensors", tags.count, count);
    for (int i = 0; i < count; i++)
        if (!add_operand(p, DNNL_ARG_MULTIPLE_SRC + i, "src", shapes[i], types[i],
                         tags.at[i % tags.count]))
            return false;
    return true;
}

int source_layouts(const problem *p, const_dnnl_memory_desc_t out[MAX_FIELDS])
{
    int count = 0;
    for (; count < MAX_FIELDS && problem_operand(p, DNNL_ARG_MULTIPLE_SRC + count); count++)
        out[count] = problem_layout(p, DNNL_ARG_MULTIPLE_SRC + count);
    return count;
}

shape masked_shape(shape s, int64_t mask)
{
    for (int d = 0; d < s.ndims; d++)
        if (!(mask >> d & 1))
            s.dims[d] = 1;
    return s;
}
