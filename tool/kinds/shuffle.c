#include "parse/operands.h"

static bool parse(const statement *s, problem *p)
{
    shape data;
    return parse_shapes(s->descriptor, 1, &data) &&
           parse_integer(option_or(s, OPTION_GROUP, "1"), 1, INT32_MAX, &p->groups) &&
           add_ends(s, p, data, data) && parse_axis(s, &data, p);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_shuffle_forward_primitive_desc_create(
        out, engine, p->forward, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_DST),
        p->axis, p->groups, p->attributes);
}

static dnnl_status_t describe_backward(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint, dnnl_primitive_desc_t *out)
{
    return dnnl_shuffle_backward_primitive_desc_create(
        out, engine, problem_layout(p, DNNL_ARG_DIFF_SRC), problem_layout(p, DNNL_ARG_DIFF_DST),
        p->axis, p->groups, hint, p->attributes);
}

const primitive_kind shuffle_kind = {
    .name = "shuffle",
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(AXIS) | TAKES(GROUP),
    .default_direction = "FWD_D",
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
