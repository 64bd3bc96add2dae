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

const primitive_kind sum_kind = {
    .name = "sum",
    .kind = dnnl_sum,
    .options = TAKES_CONVERSION | TAKES(SUM_SCALES) | TAKES(INPLACE),
    .parse = parse,
};
