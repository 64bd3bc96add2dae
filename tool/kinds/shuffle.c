#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    shape data;
    int64_t axis = 1;
    if (!parse_shapes(s->descriptor, 1, &data) ||
        !parse_integer(s->option[OPTION_AXIS], 0, data.ndims - 1, &axis) ||
        !parse_integer(option_or(s, OPTION_GROUP, "1"), 1, INT32_MAX, &p->groups))
        return false;
    p->axis = (int)axis;
    return add_ends(s, p, data, data);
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
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
    .describe_backward = describe_backward,
};
