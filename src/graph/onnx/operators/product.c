#include "graph/onnx/operators/product.h"

term *as_matrix(term *x, bool is_second)
{
    require_rank(x, "an operand", 1, MAX_AXES);
    return x->shape.rank == 1 ? term_along(x, 2, !is_second) : x;
}

term *without_added_axes(term *product, const term *a, const term *b)
{
    const int rows = product->shape.rank - 2;
    if (b->shape.rank == 1)
        product = term_regroup(product, rows + 1, rows + 2, (shape){0});
    return a->shape.rank == 1 ? term_regroup(product, rows, rows + 1, (shape){0}) : product;
}

static void matmul(call *c)
{
    term *product = term_product(as_matrix(c->in[0], false), as_matrix(c->in[1], true));
    c->out[0] = without_added_axes(product, c->in[0], c->in[1]);
}

static void fused_matmul(call *c)
{
    term *x[2];
    for (int i = 0; i < 2; i++) {
        x[i] = as_matrix(c->in[i], i);
        const int last = x[i]->shape.rank - 1;
        if (integer_attribute(c, i ? "transBatchB" : "transBatchA", 0))
            x[i] = term_move_axis(x[i], 0, last - 1);
        if (integer_attribute(c, i ? "transB" : "transA", 0) && c->in[i]->shape.rank > 1)
            x[i] = term_move_axis(x[i], last - 1, last);
    }
    term *product = term_times(term_product(x[0], x[1]), real_attribute(c, "alpha", 1));
    c->out[0] = without_added_axes(product, c->in[0], c->in[1]);
}

static void gemm(call *c)
{
    term *x[2];
    for (int i = 0; i < 2; i++) {
        require_rank(c->in[i], "an operand", 2, 2);
        x[i] = term_move_axis(c->in[i], 0, integer_attribute(c, i ? "transB" : "transA", 0) != 0);
    }
    term *y = term_times(term_product(x[0], x[1]), real_attribute(c, "alpha", 1));
    const double beta = real_attribute(c, "beta", 1);
    c->out[0] = c->in[2] && beta != 0
                    ? term_add(y, term_times(term_broadcast(c->in[2], y->shape), beta))
                    : y;
}

const onnx_operator product_operators[] = {
    {"MatMul", 1, "FF", 1, "", matmul},
    {"Gemm", 7, "FFf", 1, "alpha beta transA transB", gemm},
    {"Einsum", 12, "F*", 1, "equation", einsum},
    {0},
};

const onnx_operator microsoft_product_operators[] = {
    {"FusedMatMul", 1, "FF", 1, "alpha transA transB transBatchA transBatchB", fused_matmul},
    {0},
};
