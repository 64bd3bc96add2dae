/* One op on its way to terms, and what the operators share. */
#pragma once

#include "graph/onednn/schema.h"
#include "graph/terms/anchors.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

enum { MOST_FIXED_PORTS = 6 };

struct op_call {
    term_graph *graph;
    const graph_op *op;
    int variant;
    term **in;                    /* an absent one is null */
    term *out[MOST_FIXED_PORTS];  /* they get their declared types afterwards */
    const logical_tensor *result; /* the first output, as it was last described */
};

void expect_rank(const term *x, const char *role, int least, int most);
void expect_shape(const term *x, const char *role, const shape *s);
/* A list of integers, which has no entries if it is not set. */
shape attr_list(const op_call *c, dnnl_graph_op_attr_t name);
/* That list, or else the shape that the first output was described with. */
shape shape_wanted(const op_call *c, dnnl_graph_op_attr_t name);

/* Terms have the channels of images at axis 1. These follow the attribute data_format. */
int axis_of_channels(const op_call *c, const term *x);
term *to_channels_first(const op_call *c, term *x);
term *from_channels_first(const op_call *c, term *x);
shape shape_channels_first(const op_call *c, shape s);

/* The strides, dilations and pads for these lengths of a kernel, over images of this shape. */
void read_sliding(const op_call *c, const shape *images, const int64_t *kernel, window_axis *out);
