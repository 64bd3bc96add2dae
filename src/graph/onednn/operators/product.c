/* Matrix products and reductions. */
#include "graph/onednn/call.h"

static term *matrix_of(const op_call *c, int index)
{
    term *x = c->in[index];
    expect_rank(x, "an operand", 1, MAX_AXES);
    if (x->shape.rank == 1)
        return term_along(x, 2, !index);
    const bool is_transposed =
        attr_flag(c->op, index ? ATTR(transpose_b) : ATTR(transpose_a), false);
    return is_transposed ? term_move_axis(x, x->shape.rank - 1, x->shape.rank - 2) : x;
}

static void matmul(op_call *c)
{
    term *y = term_product(matrix_of(c, 0), matrix_of(c, 1));
    const int rows = y->shape.rank - 2;
    if (c->in[1]->shape.rank == 1)
        y = term_regroup(y, rows + 1, rows + 2, (shape){0});
    if (c->in[0]->shape.rank == 1)
        y = term_regroup(y, rows, rows + 1, (shape){0});
    y = term_retype(y, element_type_of(c->op->outputs[0].data_type));
    if (c->in[2] && term_count(c->in[2]) == 1)
        c->in[2] = term_reshape(c->in[2], (shape){0});
    c->out[0] = c->in[2] ? term_add(y, term_broadcast(c->in[2], y->shape)) : y;
}

enum { REDUCE_L1 = REDUCTIONS, REDUCE_L2 };

static void reduce(op_call *c)
{
    term *x = term_widen(c->in[0]);
    const shape listed = attr_list(c, ATTR(axes));
    int axes = 0;
    for (int i = 0; i < listed.rank; i++)
        axes |= 1 << checked_axis(c->graph, listed.dims[i], x->shape.rank);
    x = c->variant < REDUCE_L1
            ? term_reduce(c->variant, x, axes)
            : term_reduce_with(REDUCE_NORM, x, axes, c->variant == REDUCE_L1 ? 1 : 2);
    shape s = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (!(axes >> axis & 1) || attr_flag(c->op, ATTR(keep_dims), false))
            s.dims[s.rank++] = dim(x, axis);
    c->out[0] = term_reshape(x, s);
}

static void bias_add_backward(op_call *c)
{
    term *dy = c->in[0];
    const int axes = axes_from(dy, 0) & ~(1 << axis_of_channels(c, dy));
    c->out[0] = term_along(term_reduce(REDUCE_SUM, dy, axes), 1, 0);
}

const op_schema product_schemas[] = {
    {OP(matmul), "TTf", "F", "", matmul},
    {OP(reduce_l1), "Ts", "T", "", reduce, REDUCE_L1},
    {OP(reduce_l2), "Ts", "T", "", reduce, REDUCE_L2},
    {OP(reduce_max), "Ts", "T", "", reduce, REDUCE_MAX},
    {OP(reduce_mean), "Ts", "T", "", reduce, REDUCE_MEAN},
    {OP(reduce_min), "Ts", "T", "", reduce, REDUCE_MIN},
    {OP(reduce_prod), "Ts", "T", "", reduce, REDUCE_PRODUCT},
    {OP(reduce_sum), "Ts", "T", "", reduce, REDUCE_SUM},
    {OP(bias_add_backward), "T", "T", "", bias_add_backward},
    {0},
};
