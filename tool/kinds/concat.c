#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    shape shapes[MAX_FIELDS];
    int count;
    int64_t axis = 1;
    dnnl_data_type_t type;
    if (!parse_shape_list(s->descriptor, shapes, &count) ||
        !parse_integer(s->option[OPTION_AXIS], 0, shapes[0].ndims - 1, &axis) ||
        !parse_types(s->option[OPTION_DDT], 1, &type))
        return false;
    p->axis = (int)axis;
    shape joined = shapes[0];
    for (int i = 1; i < count; i++)
        joined.dims[axis] += shapes[i].dims[axis];
    return add_sources(s, p, count, shapes) &&
           add_operand(p, DNNL_ARG_DST, "dst", joined, type, option_or(s, OPTION_DTAG, "any"));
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
