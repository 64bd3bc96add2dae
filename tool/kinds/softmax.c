#include "problem.h"

static const choice algorithms[] = {
    {"softmax", dnnl_softmax_accurate},
    {"logsoftmax", dnnl_softmax_log},
    {"softmax_accurate", dnnl_softmax_accurate},
    {"softmax_log", dnnl_softmax_log},
    {0},
};

static bool parse(const statement *s, problem *p)
{
    int64_t axis = 1;
    if (!parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &p->algorithm) ||
        !parse_integer(s->option[OPTION_AXIS], 0, DNNL_MAX_NDIMS - 1, &axis))
        return false;
    p->axis = (int)axis;
    const char *dtag = p->backward ? option_or(s, OPTION_STAG, "abx") : "any";
    const bool ok = add_converted_operands(s, p, dtag) && add_gradient(p, DNNL_ARG_DST);
    turn_into_gradient(p, DNNL_ARG_SRC);
    return ok;
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_softmax_forward_primitive_desc_create(
        out, engine, p->forward, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), p->axis, p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_softmax_backward_primitive_desc_create(
        out, engine, p->algorithm, problem_layout(p, DNNL_ARG_DIFF_SRC),
        problem_layout(p, DNNL_ARG_DIFF_DST), problem_layout(p, DNNL_ARG_DST), p->axis, hint,
        p->attributes);
}

const primitive_kind softmax_kind = {
    .name = "softmax",
    .options = TAKES(DIR) | TAKES_CONVERSION | TAKES(ALG) | TAKES(AXIS),
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
