/* Ops that compute nothing. */
#include "graph/onednn/call.h"

static void reorder(op_call *c)
{
    c->out[0] = c->in[0];
}

/* After a dequantisation it only changes that one's type, so that a product still finds the bytes.
 */
static void type_cast(op_call *c)
{
    term *x = c->in[0];
    const element_type type = element_type_of(c->op->outputs[0].data_type);
    const term *scaled = term_as(x, IR_mul);
    const term *difference = scaled ? term_as(scaled->operands[0], IR_sub) : NULL;
    if (difference && type_is_whole(difference->operands[0]->type))
        c->out[0] = term_formula(IR_mul, type, term_reshape(scaled->operands[0], x->shape),
                                 term_reshape(scaled->operands[1], x->shape), NULL);
    else
        c->out[0] = term_cast(x, type);
}

static status check_type_cast(const graph_op *op)
{
    return (op->inputs[0].data_type == dnnl_f32) == (op->outputs[0].data_type == dnnl_f32)
               ? malformed("it must go from f32 to a narrower type, or back")
               : dnnl_success;
}

static void concat(op_call *c)
{
    const int axis =
        checked_axis(c->graph, attr_integer(c->op, ATTR(axis), 0), c->in[0]->shape.rank);
    c->out[0] = term_concat(c->in, c->op->input_count, axis);
}

static void reshape(op_call *c)
{
    term *x = c->in[0];
    shape s = attr_list(c, ATTR(shape));
    int open = -1;
    for (int axis = 0; axis < s.rank; axis++)
        if (s.dims[axis] == 0 && attr_flag(c->op, ATTR(special_zero), false)) {
            s.dims[axis] = dim(x, checked_axis(c->graph, axis, x->shape.rank));
        } else if (s.dims[axis] == -1 && open < 0) {
            open = axis;
            s.dims[axis] = 1;
        }
    must(c->graph, shape_check(&s));
    if (open >= 0 && shape_count(&s))
        s.dims[open] = term_count(x) / shape_count(&s);
    c->out[0] = term_reshape(x, s);
}

static void transpose(op_call *c)
{
    const shape given = attr_list(c, ATTR(order));
    const int rank = c->in[0]->shape.rank;
    int order[MAX_AXES] = {0}, seen = 0;
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = given.rank ? checked_axis(c->graph, given.dims[axis], rank) : rank - 1 - axis;
        seen |= 1 << order[axis];
    }
    if ((given.rank && given.rank != rank) || seen != axes_from(c->in[0], 0))
        refuse(c->graph, "order does not name each of %d axes once", rank);
    c->out[0] = term_transpose(c->in[0], order);
}

static void gen_index(op_call *c)
{
    const shape *s = &c->in[0]->shape;
    const int axis = checked_axis(c->graph, attr_integer(c->op, ATTR(axis), 0), s->rank);
    c->out[0] = term_broadcast(term_indices(c->graph, s, axis), *s);
}

const op_schema movement_schemas[] = {
    {OP(reorder), "T", "T", "", reorder},
    {OP(type_cast), "F", "F", "", type_cast, .check = check_type_cast},
    {OP(concat), "T*", "T", "axis", concat},
    {OP(static_reshape), "T", "T", "shape special_zero", reshape},
    {OP(static_transpose), "T", "T", "order", transpose},
    {OP(gen_index), "F", "I", "axis", gen_index},
    {OP(end), "A", "", ""},
    {OP(wildcard), "a*", "a*", ""},
    {0},
};
