#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_eltwise_algorithm(option_or(s, OPTION_ALG, "relu"));
    if (!p->algorithm)
        return complain("unknown eltwise algorithm '%s'", s->option[OPTION_ALG]);
    shape data;
    dnnl_data_type_t type;
    return parse_shapes(s->descriptor, 1, &data) && parse_types(s->option[OPTION_DT], 1, &type) &&
           parse_real(s->option[OPTION_ALPHA], &p->alpha) &&
           parse_real(s->option[OPTION_BETA], &p->beta) &&
           add_operand(p, DNNL_ARG_SRC, "src", data, type, option_or(s, OPTION_TAG, "abx")) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, type, "any");
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_eltwise_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), p->alpha, p->beta, p->attributes);
}

const primitive_kind eltwise_kind = {
    .name = "eltwise",
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(ALG) | TAKES(ALPHA) | TAKES(BETA) |
               TAKES_ATTRIBUTES,
    .parse = parse,
    .describe = describe,
};
