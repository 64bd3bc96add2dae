#include "problem.h"

/* [BATCHx]MxK:[BATCHx]KxN */
static bool parse(const statement *s, problem *p)
{
    shape inputs[2];
    if (!parse_shapes(s->descriptor, 2, inputs))
        return false;
    const shape source = inputs[0], weights = inputs[1];
    if (source.ndims < 2 || source.ndims != weights.ndims)
        return fail_with("the shapes have %d and %d dimensions, and need as many, at least 2",
                         source.ndims, weights.ndims);
    const int last = source.ndims - 1;
    shape destination = source;
    for (int d = 0; d < last - 1; d++)
        if (source.dims[d] == 1)
            destination.dims[d] = weights.dims[d];
    destination.dims[last] = weights.dims[last];

    p->flops = 2 * shape_volume(&destination) * (double)source.dims[last];
    p->channel_mask = p->weights_channel_mask = 1 << last;
    int64_t bias_mask = p->channel_mask;
    return parse_integer(s->option[OPTION_BIA_MASK], 0, (2 << last) - 1, &bias_mask) &&
           add_weighted_operands(s, p, source, weights, masked_shape(destination, bias_mask),
                                 destination);
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_matmul_primitive_desc_create(
        out, engine, problem_layout(p, DNNL_ARG_SRC), problem_layout(p, DNNL_ARG_WEIGHTS),
        problem_layout(p, DNNL_ARG_BIAS), problem_layout(p, DNNL_ARG_DST), p->attributes);
}

const primitive_kind matmul_kind = {
    .name = "matmul",
    .options = TAKES_WEIGHTS | TAKES(BIA_MASK),
    .parse = parse,
    .describe = describe,
};
