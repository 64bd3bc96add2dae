#include "parse/operands.h"

/* A selection may leave out its condition's type, shape and tag. */
static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_binary_algorithm(option_or(s, OPTION_ALG, "add"));
    if (!p->algorithm)
        return fail_with("unknown binary algorithm '%s'", s->option[OPTION_ALG]);
    const bool selects = p->algorithm == dnnl_binary_select;
    shape inputs[MAX_FIELDS];
    int count;
    dnnl_data_type_t types[3] = {[2] = dnnl_s8}, result;
    fields names, tags;
    if (!parse_shape_list(s->descriptor, inputs, &count) ||
        !parse_shapes(s->descriptor, selects && count > 2 ? 3 : 2, inputs) ||
        !split(s->option[OPTION_SDT], ':', MAX_FIELDS, &names) ||
        !parse_types(s->option[OPTION_SDT], names.count > 2 ? 3 : 2, types) ||
        !parse_types(s->option[OPTION_DDT], 1, &result) ||
        !split(option_or(s, OPTION_STAG, "abx:any"), ':', 3, &tags))
        return false;
    /* The second shape may leave out trailing dimensions of size 1. */
    inputs[1] = extended_shape(inputs[1], inputs[0].ndims);
    shape destination = inputs[0];
    for (int d = 0; d < destination.ndims; d++)
        if (destination.dims[d] == 1)
            destination.dims[d] = inputs[1].dims[d];
    return add_operand(p, DNNL_ARG_SRC_0, "src", inputs[0], types[0], tags.at[0]) &&
           add_operand(p, DNNL_ARG_SRC_1, "src1", inputs[1], types[1], tags.at[tags.count > 1]) &&
           (!selects || add_condition(p, DNNL_ARG_SRC_2, inputs[count > 2 ? 2 : 0], types[2],
                                      tags.count > 2 ? tags.at[2] : "abx")) &&
           add_operand(p, DNNL_ARG_DST, "dst", destination, result,
                       option_or(s, OPTION_DTAG, "any"));
}

const primitive_kind binary_kind = {
    .name = "binary",
    .kind = dnnl_binary,
    .options = TAKES_CONVERSION | TAKES(STRIDES) | TAKES(INPLACE) | TAKES(ALG),
    .parse = parse,
};
