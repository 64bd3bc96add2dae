/* Gathers and scatters for callers that check indices themselves, so that a run on a GPU need not
 * wait. An index outside its tensor reads an unspecified element of it, or writes nothing. */
#include "graph/onnx/call.h"

/* As Gather. */
static void take(call *c)
{
    const int axis = axis_attribute(c, 0);
    if (dim(c->in[0], axis) == 0 && term_count(c->in[1]) > 0)
        refuse(c->graph, "axis %d has no element to take", axis);
    c->out[0] = term_take(c->in[0], axis, term_widen(c->in[1]));
}

/* As GatherElements. */
static void take_along(call *c)
{
    term *x = c->in[0], *indices = c->in[1];
    const int axis = axis_attribute(c, 0);
    require_rank(indices, "indices", x->shape.rank, x->shape.rank);
    for (int i = 0; i < x->shape.rank; i++)
        if (dim(indices, i) > dim(x, i) && (i != axis || dim(x, i) == 0))
            refuse(c->graph, "indices of %s do not lie within %s",
                   shape_print(&indices->shape).text, shape_print(&x->shape).text);
    c->out[0] = term_take_along(x, axis, term_widen(indices));
}

/* Writes updates, which broadcast, at row-major positions. */
static void put(call *c)
{
    term *updates = term_broadcast(term_cast(c->in[2], c->in[0]->type), c->in[1]->shape);
    c->out[0] = term_scatter(c->in[0], updates, term_widen(c->in[1]));
}

const onnx_operator unchecked_operators[] = {
    {"Take", 1, "TI", 1, "axis", take},
    {"TakeAlong", 1, "TI", 1, "axis", take_along},
    {"Put", 1, "TIT", 1, "", put},
    {0},
};
