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
    return add_converted_operands(s, p, "any");
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_softmax_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, p->algorithm, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_DST), p->axis, p->attributes);
}

const primitive_kind softmax_kind = {
    .name = "softmax",
    .options = TAKES(DIR) | TAKES_CONVERSION | TAKES(ALG) | TAKES(AXIS),
    .parse = parse,
    .describe = describe,
};
