#include "parse/operands.h"

static bool parse(const statement *s, problem *p)
{
    shape shapes[MAX_FIELDS];
    int count;
    if (!parse_shape_list(s->descriptor, shapes, &count) || !parse_axis(s, &shapes[0], p))
        return false;
    shape joined = shapes[0];
    for (int i = 1; i < count; i++)
        joined.dims[p->axis] += shapes[i].dims[p->axis];
    return add_joined_operands(s, p, count, shapes, joined);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t sources[MAX_FIELDS];
    const int count = source_layouts(p, sources);
    return dnnl_concat_primitive_desc_create(out, engine, problem_layout(p, DNNL_ARG_DST), count,
                                             p->axis, sources, p->attributes);
}

const primitive_kind concat_kind = {
    .name = "concat",
    .options = TAKES_CONVERSION | TAKES(AXIS),
    .parse = parse,
    .describe = describe,
};
