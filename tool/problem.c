#include "problem.h"

#include "attributes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const primitive_kind attention_kind, binary_kind, bnorm_kind, concat_kind, conv_kind,
    eltwise_kind, gnorm_kind, ip_kind, lnorm_kind, matmul_kind, pool_kind, reorder_kind,
    softmax_kind, sum_kind;

static const primitive_kind *const kinds[] = {
    &attention_kind, &binary_kind,  &bnorm_kind,   &concat_kind, &conv_kind,
    &eltwise_kind,   &gnorm_kind,   &ip_kind,      &lnorm_kind,  &matmul_kind,
    &pool_kind,      &reorder_kind, &softmax_kind, &sum_kind,    NULL,
};

const char *const option_names[OPTION_COUNT] = {
    [OPTION_DIR] = "dir",
    [OPTION_DT] = "dt",
    [OPTION_SDT] = "sdt",
    [OPTION_DDT] = "ddt",
    [OPTION_BIA_DT] = "bia-dt",
    [OPTION_BIA_MASK] = "bia-mask",
    [OPTION_TAG] = "tag",
    [OPTION_STAG] = "stag",
    [OPTION_WTAG] = "wtag",
    [OPTION_DTAG] = "dtag",
    [OPTION_MB] = "mb",
    [OPTION_ALG] = "alg",
    [OPTION_ALPHA] = "alpha",
    [OPTION_BETA] = "beta",
    [OPTION_AXIS] = "axis",
    [OPTION_FLAGS] = "flags",
    [OPTION_POST_OPS] = "attr-post-ops",
    [OPTION_SCALES] = "attr-scales",
    [OPTION_FPMATH] = "attr-fpmath",
};

const primitive_kind *find_kind(const char *name)
{
    for (int i = 0; kinds[i]; i++)
        if (same_word(name, kinds[i]->name))
            return kinds[i];
    return NULL;
}

static bool parse_direction(const statement *s, problem *p)
{
    static const choice directions[] = {{"FWD_I"},
                                        {"FWD_D"},
                                        {"FWD_B"},
                                        {"BWD_D", dnnl_backward_data},
                                        {"BWD_W", dnnl_backward_weights},
                                        {0}};
    if (!parse_choice(s->option[OPTION_DIR], "direction", directions, &p->backward))
        return false;
    if (p->backward && !p->kind->goes_backward)
        return complain("--%s has no backward direction", p->kind->name);
    if (p->backward && (*s->option[OPTION_POST_OPS] || *s->option[OPTION_SCALES]))
        return complain("a backward direction has no post-ops or scales");
    if (p->backward == dnnl_backward_data && *s->option[OPTION_BIA_DT])
        return complain("BWD_D has no bias");
    return true;
}

static bool check_options(const primitive_kind *kind, const statement *s)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (*s->option[i] && !(kind->options >> i & 1))
            return complain("--%s does not take --%s", kind->name, option_names[i]);
    return true;
}

static char *spell_setup(const primitive_kind *kind, const statement *s)
{
    char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    fputs(kind->name, out);
    for (int i = 0; i < OPTION_COUNT; i++)
        if (*s->option[i])
            fprintf(out, " --%s=%s", option_names[i], s->option[i]);
    fclose(out);
    return allocated(text);
}

bool problem_parse(const primitive_kind *kind, const statement *s, problem *out)
{
    *out = (problem){.kind = kind, .channel_mask = 1 << 1, .weights_channel_mask = 1 << 0};
    if (!check_options(kind, s) || !parse_direction(s, out) || !kind->parse(s, out) ||
        !parse_attributes(s, out)) {
        problem_free(out);
        return complain("%s: %s", s->descriptor, complaint());
    }
    out->setup = spell_setup(kind, s);
    out->descriptor = allocated(strdup(s->descriptor));
    return true;
}

void problem_free(problem *p)
{
    for (int i = 0; i < p->operand_count; i++)
        dnnl_memory_desc_destroy(p->operands[i].layout);
    if (p->attributes)
        dnnl_primitive_attr_destroy(p->attributes);
    free(p->operands);
    free(p->setup);
    free(p->descriptor);
}

const operand *problem_operand(const problem *p, int argument)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].argument == argument)
            return &p->operands[i];
    return NULL;
}

const_dnnl_memory_desc_t problem_layout(const problem *p, int argument)
{
    const operand *found = problem_operand(p, argument);
    return found ? found->layout : NULL;
}

double problem_bytes(const problem *p)
{
    double bytes = 0;
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        bytes += shape_volume(&o->shape) * (double)dnnl_data_type_size(o->type);
    return bytes;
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
        return complain("'%s' names %d types, for %d tensors", text, names.count, count);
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
        return complain("%s needs a data type", role);
    if (problem_operand(p, argument))
        return complain("%s is given twice", role);
    if (!layout_create(&s, type, tag, &added.layout))
        return complain("%s: %s", role, complaint());
    p->operands = allocated(reallocarray(p->operands, p->operand_count + 1, sizeof added));
    p->operands[p->operand_count++] = added;
    return true;
}

bool add_weighted_operands(const statement *s, problem *p, shape source, shape weights, shape bias,
                           shape destination)
{
    dnnl_data_type_t types[3], bias_type = dnnl_data_type_undef;
    if (!parse_types(s->option[OPTION_DT], 3, types))
        return false;
    if (same_word(s->option[OPTION_DIR], "FWD_B"))
        bias_type = dnnl_data_type_size(types[1]) == 2 ? types[1] : dnnl_f32;
    return parse_type(s->option[OPTION_BIA_DT], &bias_type) &&
           add_operand(p, DNNL_ARG_SRC, "src", source, types[0],
                       option_or(s, OPTION_STAG, "any")) &&
           add_operand(p, DNNL_ARG_WEIGHTS, "wei", weights, types[1],
                       option_or(s, OPTION_WTAG, "any")) &&
           add_operand(p, DNNL_ARG_DST, "dst", destination, types[2],
                       option_or(s, OPTION_DTAG, "any")) &&
           (!bias_type || add_operand(p, DNNL_ARG_BIAS, "bia", bias, bias_type, "abx"));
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
        return complain("--stag names %d tags, for %d tensors", tags.count, count);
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
