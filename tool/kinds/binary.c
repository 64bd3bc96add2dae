#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    p->algorithm = find_binary_algorithm(option_or(s, OPTION_ALG, "add"));
    if (!p->algorithm)
        return complain("unknown binary algorithm '%s'", s->option[OPTION_ALG]);
    shape inputs[2];
    dnnl_data_type_t types[3];
    fields tags;
    if (!parse_shapes(s->descriptor, 2, inputs) || !parse_types(s->option[OPTION_SDT], 2, types) ||
        !parse_types(s->option[OPTION_DDT], 1, &types[2]) ||
        !split(option_or(s, OPTION_STAG, "abx"), ':', 2, &tags))
        return false;
    /* The second shape may leave out trailing dimensions of size 1. */
    while (inputs[1].ndims < inputs[0].ndims)
        inputs[1].dims[inputs[1].ndims++] = 1;
    shape destination = inputs[0];
    for (int d = 0; d < destination.ndims; d++)
        if (destination.dims[d] == 1)
            destination.dims[d] = inputs[1].dims[d];
    return add_operand(p, DNNL_ARG_SRC_0, "src", inputs[0], types[0], tags.at[0]) &&
           add_operand(p, DNNL_ARG_SRC_1, "src1", inputs[1], types[1], tags.at[tags.count - 1]) &&
           add_operand(p, DNNL_ARG_DST, "dst", destination, types[2],
                       option_or(s, OPTION_DTAG, "any"));
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_binary_primitive_desc_create(
        out, engine, p->algorithm, problem_layout(p, DNNL_ARG_SRC_0),
        problem_layout(p, DNNL_ARG_SRC_1), problem_layout(p, DNNL_ARG_DST), p->attributes);
}

const primitive_kind binary_kind = {
    .name = "binary",
    .options = TAKES(SDT) | TAKES(DDT) | TAKES(STAG) | TAKES(DTAG) | TAKES(ALG) | TAKES_ATTRIBUTES,
    .parse = parse,
    .describe = describe,
};
