#include "parse/operands.h"

/* What is wrong with the parameters, or NULL. */
static const char *misfit(dnnl_alg_kind_t algorithm, float alpha, float beta)
{
    switch (algorithm) {
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
        return alpha > beta ? "needs an alpha of at most beta" : NULL;
    case dnnl_eltwise_hardsigmoid:
    case dnnl_eltwise_hardswish:
    case dnnl_eltwise_linear:
    case dnnl_eltwise_pow:
        return NULL;
    case dnnl_eltwise_relu_use_dst_for_bwd:
    case dnnl_eltwise_elu_use_dst_for_bwd:
        return beta != 0 ? "has no beta" : alpha < 0 ? "needs an alpha of at least 0" : NULL;
    case dnnl_eltwise_soft_relu:
        return beta != 0 ? "has no beta" : alpha == 0 ? "needs an alpha other than 0" : NULL;
    case dnnl_eltwise_elu:
    case dnnl_eltwise_relu:
    case dnnl_eltwise_swish:
        return beta != 0 ? "has no beta" : NULL;
    default:
        return alpha != 0 || beta != 0 ? "has no alpha or beta" : NULL;
    }
}

static bool is_left_out(const statement *s)
{
    const dnnl_alg_kind_t algorithm = find_eltwise_algorithm(option_or(s, OPTION_ALG, "relu"));
    float alpha = 0, beta = 0;
    return algorithm && parse_extended_real(s->option[OPTION_ALPHA], &alpha) &&
           parse_extended_real(s->option[OPTION_BETA], &beta) && misfit(algorithm, alpha, beta);
}

static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_eltwise_algorithm(option_or(s, OPTION_ALG, "relu"));
    if (!p->algorithm)
        return fail_with("unknown eltwise algorithm '%s'", s->option[OPTION_ALG]);
    shape data;
    dnnl_data_type_t type;
    const char *tag = option_or(s, OPTION_TAG, "abx");
    if (!parse_batched_shape(s, &data) || !parse_types(s->option[OPTION_DT], 1, &type) ||
        !parse_extended_real(s->option[OPTION_ALPHA], &p->alpha) ||
        !parse_extended_real(s->option[OPTION_BETA], &p->beta))
        return false;
    const char *fault = misfit(p->algorithm, p->alpha, p->beta);
    if (fault && !s->has_run)
        return skip_with("%s %s", option_or(s, OPTION_ALG, "relu"), fault);
    return add_operand(p, DNNL_ARG_SRC, "src", data, type, tag) &&
           add_operand(p, DNNL_ARG_DST, "dst", data, type, p->backward ? tag : "any") &&
           add_gradient(p, DNNL_ARG_SRC) && add_gradient(p, DNNL_ARG_DST);
}

const primitive_kind eltwise_kind = {
    .name = "eltwise",
    .kind = dnnl_eltwise,
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(ALG) | TAKES(ALPHA) | TAKES(BETA) |
               TAKES(MB) | TAKES(INPLACE),
    .default_direction = "FWD_D",
    .is_left_out = is_left_out,
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
