#include "graph/onnx/call.h"

static void likelihood_loss(call *c)
{
    term *scores = c->in[0];
    require_rank(scores, "the input", 2, MAX_AXES);
    if (c->variant)
        c->out[1] = scores = term_normalize(LOG_SOFTMAX, scores, 1 << 1, 0);
    shape s = scores->shape;
    s.dims[1] = 1;
    term *labels = term_reshape(c->in[1], s), *counts = term_fill(c->graph, anydnn_bool, s, 1);
    if (has_attribute(c, "ignore_index"))
        counts = term_compare(IR_ne, labels, only_element(tensor_attribute(c, "ignore_index")));
    labels = checked_indices(c, term_select(counts, labels, term_number(labels, 0)), dim(scores, 1),
                             false);

    term *picked = term_widen(term_take_along(scores, 1, labels)), *zero = term_number(picked, 0);
    term *weights =
        c->in[2] ? term_widen(term_take(term_reshape(c->in[2], SHAPE(dim(scores, 1))), 0, labels))
                 : term_number(picked, 1);
    term *losses = term_select(counts, term_times(term_mul(picked, weights), -1), zero);
    enum { MEAN, SUM, NONE } const kind = CHOICE(c, "reduction", "mean", "sum", "none");
    if (kind == NONE) {
        c->out[0] = term_reshape(losses, c->in[1]->shape);
        return;
    }
    const int all = axes_from(losses, 0);
    term *total = term_reduce(REDUCE_SUM, losses, all);
    if (kind == MEAN)
        total = term_div(total, term_reduce(REDUCE_SUM, term_select(counts, weights, zero), all));
    c->out[0] = only_element(total);
}

const onnx_operator loss_operators[] = {
    {"NegativeLogLikelihoodLoss", 12, "FIf", 1, "ignore_index reduction=mean|sum|none",
     likelihood_loss},
    {"SoftmaxCrossEntropyLoss", 12, "FIf", 2, "ignore_index reduction=mean|sum|none",
     likelihood_loss, true},
    {0},
};
