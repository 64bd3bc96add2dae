/* The parts from which families draw their problems. */
#pragma once

#include "support/problem.h"

typedef enum { ROW_MAJOR, CHANNELS_LAST, PERMUTED, STRIDED, SUB_MEMORY, BLOCKED } layout_kind;

/* Whatever a kernel may be specialised on comes from `form`, and everything else from `size`. No
 * draw from `form` may depend on one from `size`. */
typedef struct {
    rng form, size;
    uint64_t turn; /* counts forms, to go through a list of algorithms without gaps */
    layout_kind usual_layout;
    int unusual_percent;
} generator;

/* Shapes and layouts. */

/* From 1 to `limit`: often small, and often next to a power of two. */
int64_t draw_length(generator *d, int64_t limit);
/* At most about `elements` in all, and now and then none. */
void draw_dims(generator *d, int rank, int64_t elements, int64_t *dims);
/* The dims of `like` on the axes in `mask`, and 1 on the others. */
void masked_dims(const operand *like, int mask, int64_t *dims);
/* Which axes of a tensor are not broadcast. */
int draw_broadcast_mask(generator *d, int rank);
void lay_out(generator *d, operand *o, layout_kind kind);
void draw_layout(generator *d, operand *o);
void draw_layout_or_any(generator *d, operand *o);
/* Draws the window's kernel, strides, dilations and padding, and lengths that suit them. */
void draw_window(generator *d, sliding_window *w, int64_t *src_lengths, int64_t *dst_lengths);
int64_t window_positions(const sliding_window *w, int axis, int64_t src_length);

/* Operands. */

dnnl_data_type_t draw_float_type(generator *d);
/* Adds an operand with values of about unit size, and a row-major layout. */
operand *add_operand(problem *p, int key, dnnl_data_type_t type, int rank, const int64_t *dims);
/* Adds a destination with the dims of `src`. It mostly has the same type and layout, and is
 * sometimes `src` itself. */
void draw_dst_like(problem *p, generator *d, operand *src);
/* Adds the gradients of the destination and of the source, mostly laid out as `like` is. */
void draw_gradients_like(problem *p, generator *d, const operand *like);
/* Adds the second operand of a binary `algorithm`, and the condition of a select. `post_op_arg` is
 * 0 for the primitive, or that of a post-op. */
void draw_binary_operands(problem *p, generator *d, dnnl_alg_kind_t algorithm, int post_op_arg,
                          const operand *like);
void add_scales(problem *p, int key, int mask, double typical);

/* Products: matmul, inner product and convolution. */

typedef struct {
    dnnl_data_type_t src, weights, bias, dst; /* the bias is undefined if there is none */
} product_types;

/* Also draws the fpmath mode. */
product_types draw_product_types(problem *p, generator *d, dnnl_data_type_t src);
dnnl_data_type_t draw_product_src_type(generator *d);
dnnl_data_type_t draw_matrix_unit_type(generator *d);
/* Gives 8-bit products their values and scales. `channel_mask` names the weights' output axes. */
void draw_quantization(problem *p, generator *d, int channel_mask);
/* Makes a layer's forward problem its backward data or backward weights. */
void draw_layer_gradient(problem *p, generator *d);

/* Post-ops. */

/* Algorithm number `turn`, modulo their count, with parameters that suit it. */
post_op draw_eltwise_function(generator *d, uint64_t turn);
/* Every primitive with post-ops takes binary ones, and each of these adds a kind. */
typedef enum { UP_TO_BINARY, UP_TO_ELTWISE, UP_TO_SUM, UP_TO_PRELU } post_op_kinds;
/* Up to three post-ops. */
void draw_post_ops(problem *p, generator *d, post_op_kinds kinds);
/* What follows a product in a network: relu, gelu, a sum, a residual. */
void draw_network_post_ops(problem *p, generator *d);
