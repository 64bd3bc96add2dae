/* A family draws random problems of one primitive, and says how accurate the answer must be.
 * Each is one file in families/. */
#pragma once

#include "support/accuracy.h"
#include "support/draw.h"
#include "support/request.h"

typedef struct family {
    const char *name;
    void (*draw)(problem *p, generator *d);
    dnnl_primitive_kind_t kind;
    /* Of the primitive itself, before scales, bias and post-ops. */
    accuracy (*accuracy)(const problem *p);
    bool needs_matrix_units; /* it aims at their kernels, and is too large for other devices */
    /* Of a backward pass: the problem that gives its hint, and runs first to fill its workspace.
     * That one's inputs are this one's operands of the same keys. May be null. */
    problem (*forward)(const problem *p);
    bool is_addition; /* oneDNN lacks the primitive */
    /* Null if the request's recipe says it all. */
    dnnl_status_t (*create)(const request *r, dnnl_primitive_desc_t *pd);
} family;

extern const family reorder_family, eltwise_family, binary_family, softmax_family, pooling_family,
    matmul_family, inner_product_family, convolution_family, tiled_matmul_family,
    tiled_convolution_family, depthwise_family;
extern const family convolution_backward_family, tiled_convolution_backward_family,
    depthwise_backward_family, deconvolution_family, deconvolution_backward_family,
    inner_product_backward_family, pooling_backward_family, eltwise_backward_family,
    softmax_backward_family, prelu_family, separable_family;
extern const family sum_family, concat_family, batch_norm_family, layer_norm_family,
    group_norm_family, batch_norm_backward_family, layer_norm_backward_family,
    group_norm_backward_family, reduction_family, shuffle_family, lrn_family, resampling_family;
extern const family rnn_family, rnn_backward_family;
extern const family attention_family, attention_backward_family, tiled_attention_family,
    tiled_attention_backward_family;

bool family_has_axis(const family *f);

/* Consecutive problems come in groups of this many that differ in sizes only, and so mostly share
 * their kernels. */
enum { SIZES_PER_FORM = 4 };
#define ONE_PROBLEM (1.0 / SIZES_PER_FORM)

problem family_problem(const family *f, uint64_t seed, int number);
/* Draws a problem of another family, to make one's own from. */
void draw_as(const family *other, problem *p, generator *d);

enum { FAMILY_COUNT = 40 };
extern const family *const families[FAMILY_COUNT];
