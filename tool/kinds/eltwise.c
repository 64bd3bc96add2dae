#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_eltwise_algorithm(option_or(s, OPTION_ALG, "relu"));
    if (!p->algorithm)
        return fail_with("unknown eltwise algorithm '%s'", s->option[OPTION_ALG]);
    shape data;
    dnnl_data_type_t type;
    const char *tag = option_or(s, OPTION_TAG, "abx");
    return parse_shapes(s->descriptor, 1, &data) && parse_types(s->option[OPTION_DT], 1, &type) &&
           parse_real(s->option[OPTION_ALPHA], &p->alpha) &&
           parse_real(s->option[OPTION_BETA], &p->beta) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, type, tag) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, type, p->backward ? tag : "any") &&
           add_gradient(p, DNNL_ARG_SRC) && add_gradient(p, DNNL_ARG_DST);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_eltwise_forward_primitive_desc_create(
        out, engine, p->forward, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), p->alpha, p->beta, p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_eltwise_backward_primitive_desc_create(
        out, engine, p->algorithm, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), problem_layout(p, DNNL_ARG_SRC), p->alpha, p->beta,
        hint, p->attributes);
}

const primitive_kind eltwise_kind = {
    .name = "eltwise",
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(ALG) | TAKES(ALPHA) | TAKES(BETA) |
               TAKES_ATTRIBUTES,
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
