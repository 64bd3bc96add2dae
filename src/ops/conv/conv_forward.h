/* The three products of a convolution. A deconvolution is the same three with the sides swapped:
 * its destination is the input, over which the window slides, and its source is the output. */
#pragma once

#include "ops/lowering.h"

typedef struct {
    const operation *op;
    int input_key, weights_key, output_key; /* each of a tensor, or of its gradient */
    const tensor *input, *weights, *output;
    int grouped;                   /* 1 if the weights begin with an axis of groups */
    int inputs_axis, outputs_axis; /* of the weights */
    int64_t groups, inputs, outputs;
    const int64_t *kernel;
} convolution;

convolution convolution_of(const operation *op);
bool is_depthwise(const convolution *c);
/* [group, first_axis, tap..., last_axis] of the weights. */
arrangement arrange_weights(const convolution *c, int first_axis, int last_axis);

/* Each computes one tensor from the other two, as the input of `e`, which has that one's axes. */
status lower_to_output(stage_list *l, const convolution *c, expression *e);
status lower_to_input(stage_list *l, const convolution *c, expression *e);
/* This one stores to the weights itself. */
status lower_to_weights(stage_list *l, const convolution *c);

/* Plans a window step between the two sides of a depthwise convolution. */
status lower_depthwise(stage_list *l, const convolution *c, expression *e, bool to_input);
