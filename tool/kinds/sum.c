#include "parse/operands.h"

#include <stdlib.h>

static bool parse_factors(const char *text, int count, problem *p)
{
    fields f;
    if (!split(text, ':', MAX_FIELDS, &f))
        return false;
    if (f.count != 1 && f.count != count)
        return refuse_with("--scales has %d values, for %d sources", f.count, count);
    p->factors = allocated(calloc(count, sizeof *p->factors));
    for (int i = 0; i < count; i++)
        if (!parse_real(*text ? f.at[i % f.count] : "1", &p->factors[i]))
            return false;
    return true;
}

/* There is a source for each type in --sdt. The library's own log has a shape for each. */
static bool parse(const statement *s, problem *p)
{
    fields types;
    shape shapes[MAX_FIELDS];
    int listed;
    if (!split(option_or(s, OPTION_SDT, "f32:f32"), ':', MAX_FIELDS, &types) ||
        !parse_shape_list(s->descriptor, shapes, &listed))
        return false;
    for (int i = listed; i < types.count; i++)
        shapes[i] = shapes[0];
    return parse_factors(s->option[OPTION_SUM_SCALES], types.count, p) &&
           add_joined_operands(s, p, types.count, shapes, shapes[0]);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t sources[MAX_FIELDS];
    const int count = source_layouts(p, sources);
    return dnnl_sum_primitive_desc_create(out, engine, problem_layout(p, DNNL_ARG_DST), count,
                                          p->factors, sources, p->attributes);
}

const primitive_kind sum_kind = {
    .name = "sum",
    .options = TAKES_CONVERSION | TAKES(SUM_SCALES) | TAKES(INPLACE),
    .parse = parse,
    .describe = describe,
};
