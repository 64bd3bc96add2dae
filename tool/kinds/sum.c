#include "problem.h"

/* There is a source for each type in --sdt, and two if it names only one. */
static bool parse(const statement *s, problem *p)
{
    fields types;
    shape shapes[MAX_FIELDS];
    dnnl_data_type_t type;
    int listed;
    if (!split(s->option[OPTION_SDT], ':', MAX_FIELDS, &types) ||
        !parse_shape_list(s->descriptor, shapes, &listed) ||
        !parse_types(s->option[OPTION_DDT], 1, &type))
        return false;
    const int count = types.count > 1 ? types.count : 2;
    for (int i = listed; i < count; i++)
        shapes[i] = shapes[0];
    return add_sources(s, p, count, shapes) &&
           add_operand(p, DNNL_ARG_DST, "dst", shapes[0], type, option_or(s, OPTION_DTAG, "any"));
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t sources[MAX_FIELDS];
    float scales[MAX_FIELDS];
    const int count = source_layouts(p, sources);
    for (int i = 0; i < count; i++)
        scales[i] = 1;
    return dnnl_sum_primitive_desc_create(out, engine, problem_layout(p, DNNL_ARG_DST), count,
                                          scales, sources, p->attributes);
}

const primitive_kind sum_kind = {
    .name = "sum",
    .options = TAKES_CONVERSION,
    .parse = parse,
    .describe = describe,
};
