#include "parse/operands.h"

/* [BATCHx]MxK:[BATCHx]KxN[:[BATCHx]MxN] */
static bool parse(const statement *s, problem *p)
{
    shape shapes[MAX_FIELDS];
    int count;
    if (!parse_shape_list(s->descriptor, shapes, &count) ||
        !parse_shapes(s->descriptor, count > 2 ? 3 : 2, shapes))
        return false;
    if (*s->option[OPTION_GROUPED])
        return refuse_with("--grouped is not supported: the library has no grouped encoding");
    const shape source = shapes[0], weights = shapes[1];
    if (source.ndims < 2 || source.ndims != weights.ndims)
        return refuse_with("the shapes have %d and %d dimensions, and need as many, at least 2",
                           source.ndims, weights.ndims);
    const int last = source.ndims - 1;
    shape destination = source;
    for (int d = 0; d < last - 1; d++)
        if (source.dims[d] == 1)
            destination.dims[d] = weights.dims[d];
    destination.dims[last] = weights.dims[last];
    if (count > 2)
        destination = shapes[2];

    p->flops = 2 * shape_volume(&destination) * (double)source.dims[last];
    int bias_mask = 1 << 1;
    return parse_mask(s->option[OPTION_BIA_MASK], &bias_mask) &&
           add_weighted_operands(s, p, source, weights, masked_shape(destination, bias_mask),
                                 destination);
}

const primitive_kind matmul_kind = {
    .name = "matmul",
    .kind = dnnl_matmul,
    .options = TAKES_WEIGHTS | TAKES(BIA_MASK) | TAKES(STRIDES) | TAKES(RUNTIME_MASKS) |
               TAKES(ENCODING) | TAKES(GROUPED),
    .parse = parse,
};
