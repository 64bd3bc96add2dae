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

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_prelu_forward_primitive_desc_create(
        out, engine, p->forward, problem_layout(p, DNNL_ARG_SRC),
        problem_layout(p, DNNL_ARG_WEIGHTS), problem_layout(p, DNNL_ARG_DST), p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_prelu_backward_primitive_desc_create(
        out, engine, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_WEIGHTS),
        problem_layout(p, DNNL_ARG_DIFF_SRC), problem_layout(p, DNNL_ARG_DIFF_WEIGHTS),
        problem_layout(p, DNNL_ARG_DIFF_DST), hint, p->attributes);
}

const primitive_kind prelu_kind = {
    .name = "prelu",
    .options = TAKES(DIR) | TAKES(SDT) | TAKES(STAG),
    .default_direction = "FWD_D",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_BOTH,
    .describe_backward = describe_backward,
};
