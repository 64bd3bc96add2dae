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

const primitive_kind softmax_kind = {
    .name = "softmax",
    .kind = dnnl_softmax,
    .options =
        TAKES(DIR) | TAKES_CONVERSION | TAKES(ALG) | TAKES(AXIS) | TAKES(MB) | TAKES(INPLACE),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
