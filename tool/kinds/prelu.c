#include "parse/operands.h"

/* The shapes, --sdt and --stag are those of the source and the slopes. */
static bool parse(const statement *s, problem *p)
{
    shape shapes[2];
    dnnl_data_type_t types[2];
    fields tags;
    const bool ok =
        parse_shapes(s->descriptor, 2, shapes) && parse_types(s->option[OPTION_SDT], 2, types) &&
        split(option_or(s, OPTION_STAG, "abx:any"), ':', 2, &tags) &&
        add_operand(p, DNNL_ARG_SRC, "src", shapes[0], types[0], tags.at[0]) &&
        add_operand(p, DNNL_ARG_WEIGHTS, "wei", extended_shape(shapes[1], shapes[0].ndims),
                    types[1], tags.at[tags.count - 1]) &&
        add_operand(p, DNNL_ARG_DST, "dst", shapes[0], types[0], tags.at[0]) &&
        add_gradient(p, DNNL_ARG_SRC) && add_gradient(p, DNNL_ARG_WEIGHTS);
    turn_into_gradient(p, DNNL_ARG_DST);
    return ok;
}

const primitive_kind prelu_kind = {
    .name = "prelu",
    .kind = dnnl_prelu,
    .options = TAKES(DIR) | TAKES(SDT) | TAKES(STAG),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_BOTH,
};
