/* Terms that combine many elements. */
#pragma once

#include "graph/terms/term.h"

/* Over the axes in the mask, which stay, with length 1. */
term *term_reduce(reduction op, term *x, int axes);
term *term_reduce_with(reduction op, term *x, int axes, float parameter);
term *term_normalize(row_normalization op, term *x, int axes, float epsilon);
static inline int axes_from(const term *x, int first)
{
    return (1 << x->shape.rank) - (1 << first);
}

/* [..., M, K] by [..., K, N], whose batch axes broadcast. Bytes give s32. */
term *term_product(term *a, term *b);

typedef struct {
    int64_t kernel, stride, dilation, before, after;
} window_axis;

/* From its first tap to past its last. */
static inline int64_t window_span(const window_axis *w)
{
    return (w->kernel - 1) * w->dilation + 1;
}

/* SAME padding: one position for each stride in `length`. An odd pad goes last, or else first. */
void window_pad_same(window_axis *w, int64_t length, bool odd_goes_first);
/* How often the window fits. */
int64_t window_positions(term_graph *g, const window_axis *w, int64_t length);
/* The weights are [outputs, inputs / groups, tap...]. */
term *term_convolution(term *images, term *weights, int64_t groups, const window_axis *window);
term *term_pool(pooling op, term *images, const window_axis *window);
/* [N, C, position..., tap...], with zeros for the padding. */
term *term_unfold(term *images, const window_axis *window);
/* Between the centres of elements. */
term *term_resample(term *images, shape result);
