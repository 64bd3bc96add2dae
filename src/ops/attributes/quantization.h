/* Scales and zero points: real = scale * (stored - zero point). */
#pragma once

#include "ops/lowering.h"

#define SCALES_OF(key) (DNNL_ARG_ATTR_SCALES | (key))
#define ZERO_POINTS_OF(key) (DNNL_ARG_ATTR_ZERO_POINTS | (key))

/* For resolve(): each takes what argument `key` has, if anything, provided that it varies only
 * along the axes in `mask`. Scales and zero points that no call took are declined. */
status accept_scales(operation *op, int key, int mask);
status accept_zero_points(operation *op, int key, int mask);
/* For a factor of a layer, which then reaches lower() without them. See layer_zero_points.h. */
status accept_subtracted_zero_points(operation *op, int key, int mask);
/* They would spare a pass over the source. They are taken, and not read. */
status accept_precomputed_reductions(operation *op);

/* Whether the primitive computes the destination's scales. */
bool has_dynamic_scales(const operation *op);
/* Stores those that fit `values`, which is row-major and has the destination's dimensions. */
status lower_dynamic_scales(const operation *op, stage_list *l, operand values);

/* Argument `key`, such as SCALES_OF(DNNL_ARG_SRC), over the first `rank` axes of its tensor. */
operand parameters_of(const operation *op, int key, int rank);

/* How many neighbours along `axis` share each of them, if they vary along it. */
int64_t parameter_group(const operation *op, int key, int axis);

/* Below, the expression has the axes of argument `key`. Each does nothing if there is nothing. */
ir_value fuse_scales(expression *e, const operation *op, int key, ir_value value);
ir_value fuse_zero_points(expression *e, const operation *op, int key, ir_value value);
/* Loads an argument's real values. */
ir_value fuse_load(expression *e, const operation *op, int key);
/* From real values to those that the destination stores. */
ir_value fuse_quantization(expression *e, const operation *op, ir_value value);
