/* The few forms in which several operators add up to another algorithm. Constructors look for
 * them, and each of these gives null if it finds none. The pieces stay valid, and are computed if
 * something else uses them. */
#pragma once

#include "graph/terms/anchors.h"
#include "graph/terms/attention.h"

/* Layer and RMS normalisation, and GELU. The result may have any shape. */
term *recognize_formula(term *t);
/* softmax(scaled and masked scores) times values. */
term *recognize_attention(term *probabilities, term *values, shape result);
/* Replaces the gradients of queries, keys and values, in any order, by the outputs of one step, if
 * they are those of attention and recover its probabilities from their logsumexp. */
void recognize_attention_gradients(term *gradients[3]);

/* Between two operands that are each (integers - zero point) * scale. */
term *recognize_integer_product(term *a, term *b);
term *recognize_integer_convolution(term *images, term *weights, int64_t groups,
                                    const window_axis *window);

/* QuantizeLinear to bytes, by one constant scale and zero point. The latter may be null. */
term *recognize_quantization(term *x, term *scale, term *zero_point, element_type type);

/* The same product, if its weights are constants that were dequantised in groups along K. */
term *recognize_packed_weights(term *product);
/* `bytes` has the product's weights [N, K] in u4 or u8. The other two are [N, groups]. */
term *term_with_packed_weights(term *product, term *bytes, term *scales, term *zero_points);

/* What those match. The scale and the zero point broadcast to the integers. */
term *term_dequantize(term *integers, term *scale, term *zero_point);
/* Exact, in s32. Zero points broadcast to their operands, and do not vary along a sum. */
term *term_integer_product(term *a, term *a_zero, term *b, term *b_zero);
term *term_integer_convolution(term *images, term *image_zero, term *weights, term *weight_zero,
                               int64_t groups, const window_axis *window);
/* `t` without a positive factor that it may have, which then multiplies `scale`. */
term *unscaled_under_views(term *t, double *scale);
