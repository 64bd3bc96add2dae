#include "problem.h"

#include "parse/attributes.h"
#include "parse/placement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const primitive_kind attention_kind, binary_kind, bnorm_kind, concat_kind, conv_kind,
    deconv_kind, eltwise_kind, gnorm_kind, ip_kind, lnorm_kind, lrn_kind, matmul_kind, pool_kind,
    prelu_kind, reduction_kind, reorder_kind, resampling_kind, rnn_kind, sdpa_kind, shuffle_kind,
    softmax_kind, sum_kind;

static const primitive_kind *const kinds[] = {
    &attention_kind, &binary_kind,     &bnorm_kind, &concat_kind, &conv_kind,
    &deconv_kind,    &eltwise_kind,    &gnorm_kind, &ip_kind,     &lnorm_kind,
    &lrn_kind,       &matmul_kind,     &pool_kind,  &prelu_kind,  &reduction_kind,
    &reorder_kind,   &resampling_kind, &rnn_kind,   &sdpa_kind,   &shuffle_kind,
    &softmax_kind,   &sum_kind,        NULL,
};

const primitive_kind *find_kind(const char *name)
{
    for (int i = 0; kinds[i]; i++)
        if (same_word(name, kinds[i]->name))
            return kinds[i];
    return NULL;
}

bool kind_takes(const primitive_kind *kind, option which)
{
    return which >= OPTION_POST_OPS || kind->options >> which & 1;
}

static bool parse_direction(const statement *s, problem *p)
{
    static const choice directions[] = {
        {"FWD_I", dnnl_forward_inference}, {"FWD_B", dnnl_forward_training},
        {"FWD_D", dnnl_forward_training},  {"BWD_D", dnnl_backward_data},
        {"BWD_W", dnnl_backward_weights},  {"BWD_WB", dnnl_backward_weights},
        {"BWD_DW", dnnl_backward},         {0},
    };
    const char *usual = p->kind->default_direction ? p->kind->default_direction : "FWD_I";
    const char *name = option_or(s, OPTION_DIR, option_or(s, OPTION_PROP, usual));
    int direction;
    if (!parse_choice(name, "direction", directions, &direction))
        return false;
    const unsigned needed = direction == dnnl_backward_data      ? BACKWARD_DATA
                            : direction == dnnl_backward_weights ? BACKWARD_WEIGHTS
                            : direction == dnnl_backward         ? BACKWARD_BOTH
                                                                 : 0;
    if (needed & ~p->kind->goes_backward)
        return refuse_with("--%s has no direction %s", p->kind->name, name);
    p->backward = needed ? direction : 0;
    p->forward = needed ? dnnl_forward_training : direction;
    p->implies_bias = same_word(name, "FWD_B") || same_word(name, "BWD_WB");
    return true;
}

static bool check_options(const primitive_kind *kind, const statement *s)
{
    for (option i = 0; i < OPTION_COUNT; i++)
        if (*s->option[i] && !kind_takes(kind, i))
            return fail_with("--%s does not take --%s", kind->name, option_names[i]);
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

problem problem_named(const primitive_kind *kind, const statement *s)
{
    return (problem){kind, spell_setup(kind, s), allocated(strdup(s->descriptor))};
}

bool problem_parse(const primitive_kind *kind, const statement *s, problem *out)
{
    *out = problem_named(kind, s);
    error_set_kind(ERROR_MISTAKE);
    if (check_options(kind, s) && parse_direction(s, out) &&
        succeeded(dnnl_primitive_attr_create(&out->attributes)) && kind->parse(s, out) &&
        parse_placement(s, out) && parse_attributes(s, out))
        return true;
    problem_free(out);
    return false;
}

void problem_free(problem *p)
{
    for (int i = 0; i < p->operand_count; i++) {
        dnnl_memory_desc_destroy(p->operands[i].layout);
        dnnl_memory_desc_destroy(p->operands[i].declared);
    }
    if (p->attributes)
        dnnl_primitive_attr_destroy(p->attributes);
    dnnl_memory_desc_destroy(p->before_depthwise);
    free(p->operands);
    free(p->factors);
    free(p->filter.parts);
    free(p->setup);
    free(p->descriptor);
    free(p->refusal);
}

operand *problem_operand(const problem *p, int argument)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].argument == argument)
            return &p->operands[i];
    return NULL;
}

dnnl_engine_t operand_engine(const operand *o, dnnl_engine_t engine)
{
    static dnnl_engine_t host; /* kept until the process ends */
    dnnl_engine_kind_t kind;
    if (!o->is_on_host || dnnl_engine_get_kind(engine, &kind) != dnnl_success || kind == dnnl_cpu)
        return engine;
    if (!host)
        dnnl_engine_create(&host, dnnl_cpu, 0);
    return host;
}

double problem_bytes(const problem *p)
{
    double bytes = 0;
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        if (layout_is_sparse(o->layout))
            for (int buffer = 0; buffer < SPARSE_BUFFERS; buffer++)
                bytes += (double)dnnl_memory_desc_get_size_v2(o->layout, buffer);
        else if (o->layout)
            bytes += shape_volume(&o->shape) * (double)dnnl_data_type_size(o->type) /
                     (o->type == dnnl_s4 || o->type == dnnl_u4 || o->type == dnnl_f4_e2m1 ? 2 : 1);
    }
    return bytes;
}

double logged_microseconds(const problem *p)
{
    return p->logged_calls ? p->logged_seconds * 1e6 / (double)p->logged_calls : 0;
}
