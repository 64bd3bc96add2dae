#include "parse/operands.h"

#include <string.h>

static const choice algorithms[] = {
    {"softmax", dnnl_softmax_accurate},
    {"logsoftmax", dnnl_softmax_log},
    {"softmax_accurate", dnnl_softmax_accurate},
    {"softmax_log", dnnl_softmax_log},
    {0},
};

static bool parse(const statement *s, problem *p)
{
    if (strcasestr(s->option[OPTION_ALG], "inf_as_zero"))
        return refuse_with("%s is not an algorithm of the API", s->option[OPTION_ALG]);
    /* A backward pass reads the destination, so that cannot be left to it. */
    statement given = *s;
    if (p->backward && same_word(option_or(s, OPTION_DTAG, "any"), "any"))
        given.option[OPTION_DTAG] = option_or(s, OPTION_STAG, "abx");
    const bool ok = parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &p->algorithm) &&
                    add_converted_operands(&given, p, "any") &&
                    parse_axis(s, &problem_operand(p, DNNL_ARG_SRC)->shape, p) &&
                    add_gradient(p, DNNL_ARG_DST);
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
    .options =
        TAKES(DIR) | TAKES_CONVERSION | TAKES(ALG) | TAKES(AXIS) | TAKES(MB) | TAKES(INPLACE),
    .default_direction = "FWD_D",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
