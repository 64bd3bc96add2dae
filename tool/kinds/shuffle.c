#include "parse/operands.h"

static bool parse(const statement *s, problem *p)
{
    shape data;
    return parse_shapes(s->descriptor, 1, &data) &&
           parse_integer(option_or(s, OPTION_GROUP, "1"), 1, INT32_MAX, &p->groups) &&
           add_ends(s, p, data, data) && parse_axis(s, &data, p);
}

const primitive_kind shuffle_kind = {
    .name = "shuffle",
    .kind = dnnl_shuffle,
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(AXIS) | TAKES(GROUP),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
