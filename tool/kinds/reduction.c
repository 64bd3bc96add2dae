#include "parse/operands.h"

/* The shapes are those of the source and the destination. */
static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_algorithm(option_or(s, OPTION_ALG, "sum"), dnnl_reduction_max,
                                  dnnl_reduction_norm_lp_power_p_sum);
    if (!p->algorithm)
        return fail_with("unknown reduction '%s'", s->option[OPTION_ALG]);
    shape shapes[2];
    dnnl_data_type_t from, to;
    return parse_shapes(s->descriptor, 2, shapes) &&
           parse_real(option_or(s, OPTION_P, "1"), &p->alpha) &&
           parse_real(s->option[OPTION_EPS], &p->epsilon) &&
           parse_types(s->option[OPTION_SDT], 1, &from) &&
           parse_types(s->option[OPTION_DDT], 1, &to) &&
           add_operand(p, DNNL_ARG_SRC, "src", shapes[0], from, option_or(s, OPTION_STAG, "abx")) &&
           add_operand(p, DNNL_ARG_DST, "dst", shapes[1], to, option_or(s, OPTION_DTAG, "any"));
}

const primitive_kind reduction_kind = {
    .name = "reduction",
    .kind = dnnl_reduction,
    .options = TAKES_CONVERSION | TAKES(ALG) | TAKES(P) | TAKES(EPS),
    .parse = parse,
};
