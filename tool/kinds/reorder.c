#include "problem.h"

static bool parse(const statement *s, problem *p)
{
    return add_converted_operands(s, p, "abx");
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_reorder_primitive_desc_create(out, problem_layout(p, DNNL_ARG_SRC), engine,
                                              problem_layout(p, DNNL_ARG_DST), engine,
                                              p->attributes);
}

const primitive_kind reorder_kind = {
    .name = "reorder",
    .options = TAKES_CONVERSION,
    .parse = parse,
    .describe = describe,
};
