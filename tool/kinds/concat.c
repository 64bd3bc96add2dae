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

const primitive_kind concat_kind = {
    .name = "concat",
    .kind = dnnl_concat,
    .options = TAKES_CONVERSION | TAKES(AXIS),
    .parse = parse,
};
