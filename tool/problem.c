#include "problem.h"

#include "parse/attributes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const primitive_kind attention_kind, binary_kind, bnorm_kind, concat_kind, conv_kind,
    deconv_kind, eltwise_kind, gnorm_kind, ip_kind, lnorm_kind, lrn_kind, matmul_kind, pool_kind,
    prelu_kind, reduction_kind, reorder_kind, resampling_kind, rnn_kind, shuffle_kind, softmax_kind,
    sum_kind;

static const primitive_kind *const kinds[] = {
    &attention_kind, &binary_kind,  &bnorm_kind,     &concat_kind,  &conv_kind,       &deconv_kind,
    &eltwise_kind,   &gnorm_kind,   &ip_kind,        &lnorm_kind,   &lrn_kind,        &matmul_kind,
    &pool_kind,      &prelu_kind,   &reduction_kind, &reorder_kind, &resampling_kind, &rnn_kind,
    &shuffle_kind,   &softmax_kind, &sum_kind,       NULL,
};

const char *const option_names[OPTION_COUNT] = {
    [OPTION_DIR] = "dir",
    [OPTION_DT] = "dt",
    [OPTION_SDT] = "sdt",
    [OPTION_DDT] = "ddt",
    [OPTION_ITER_DT] = "iter-dt",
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
    [OPTION_GROUP] = "group",
    [OPTION_P] = "p",
    [OPTION_EPS] = "eps",
    [OPTION_DIRECTION] = "direction",
    [OPTION_ACTIVATION] = "activation",
    [OPTION_PEEPHOLE] = "with-peephole",
    [OPTION_PROJECTION] = "with-projection",
    [OPTION_POST_OPS] = "attr-post-ops",
    [OPTION_SCALES] = "attr-scales",
    [OPTION_ZERO_POINTS] = "attr-zero-points",
    [OPTION_FPMATH] = "attr-fpmath",
    [OPTION_ACCUMULATION] = "attr-acc-mode",
    [OPTION_DROPOUT] = "attr-dropout",
    [OPTION_ROUNDING] = "attr-rounding-mode",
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
    static const choice directions[] = {
        {"FWD_I", dnnl_forward_inference}, {"FWD_B", dnnl_forward_inference},
        {"FWD_D", dnnl_forward_training},  {"BWD_D", dnnl_backward_data},
        {"BWD_W", dnnl_backward_weights},  {"BWD_WB", dnnl_backward_weights},
        {"BWD_DW", dnnl_backward},         {0},
    };
    int direction;
    if (!parse_choice(s->option[OPTION_DIR], "direction", directions, &direction))
        return false;
    const unsigned needed = direction == dnnl_backward_data      ? BACKWARD_DATA
                            : direction == dnnl_backward_weights ? BACKWARD_WEIGHTS
                            : direction == dnnl_backward         ? BACKWARD_BOTH
                                                                 : 0;
    if (needed & ~p->kind->goes_backward)
        return fail_with("--%s does not take --dir=%s", p->kind->name, s->option[OPTION_DIR]);
    p->backward = needed ? direction : 0;
    p->forward = needed ? dnnl_forward_training : direction;
    if (p->backward && (*s->option[OPTION_POST_OPS] || *s->option[OPTION_SCALES]))
        return fail_with("a backward direction has no post-ops or scales");
    if (p->backward == dnnl_backward_data && *s->option[OPTION_BIA_DT])
        return fail_with("BWD_D has no bias");
    return true;
}

static bool check_options(const primitive_kind *kind, const statement *s)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (*s->option[i] && !(kind->options >> i & 1))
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

bool problem_parse(const primitive_kind *kind, const statement *s, problem *out)
{
    *out = (problem){.kind = kind, .channel_mask = 1 << 1, .weights_channel_mask = 1 << 0};
    if (!check_options(kind, s) || !parse_direction(s, out) ||
        !succeeded(dnnl_primitive_attr_create(&out->attributes)) || !kind->parse(s, out) ||
        !parse_attributes(s, out)) {
        problem_free(out);
        return fail_with("%s: %s", s->descriptor, last_error());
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
    dnnl_memory_desc_destroy(p->before_depthwise);
    free(p->operands);
    free(p->setup);
    free(p->descriptor);
    free(p->refusal);
}

const operand *problem_operand(const problem *p, int argument)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].argument == argument)
            return &p->operands[i];
    return NULL;
}

double problem_bytes(const problem *p)
{
    double bytes = 0;
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->layout)
            bytes += shape_volume(&o->shape) * (double)dnnl_data_type_size(o->type) /
                     (o->type == dnnl_s4 || o->type == dnnl_u4 || o->type == dnnl_f4_e2m1 ? 2 : 1);
    return bytes;
}

dnnl_status_t problem_describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    if (!p->backward || !p->kind->describe_backward)
        return p->kind->describe(p, engine, out);
    dnnl_primitive_desc_t hint;
    dnnl_status_t status = p->kind->describe(p, engine, &hint);
    if (status != dnnl_success)
        return status;
    status = p->kind->describe_backward(p, engine, hint, out);
    dnnl_primitive_desc_destroy(hint);
    return status;
}
