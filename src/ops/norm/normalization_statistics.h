/* The statistics of the normalisation primitives: measured, given, or saved for the gradients. */
#pragma once

#include "ops/norm/moments.h"
#include "ops/norm/normalization.h"

/* A normalizer in scratch memory, so that no element needs a square root or a division. */
typedef struct {
    float fixed_unit;
    operand unit, mean, factor;
} stored_normalizer;

/* Reduces the rows of `x`, and stores their statistics if the primitive has those as outputs. */
normalizer measure_rows(expression *e, const operation *op, ir_value x);
/* From the statistics that are inputs, for one row at each index. */
normalizer take_statistics(expression *e, const operation *op);
/* From those that the forward pass saved. A row whose statistics f32 could not hold is measured
 * again. */
normalizer recover_statistics(expression *e, const operation *op, ir_value x);

ir_value normalize(expression *e, const operation *op, const normalizer *n, ir_value x);

normalizer load_normalizer(expression *e, const operation *op, const stored_normalizer *stored);

/* Plans a step over the rows of the source, which keeps what `find` gives. */
typedef normalizer row_function(expression *e, const operation *op, ir_value x);
status lower_row_normalizers(const operation *op, stage_list *l, row_function *find, bool is_helper,
                             stored_normalizer *out);
/* Plans a map that repeats `rows` for each channel of a group, or if that is null, the statistics
 * that are inputs. With `scaled`, the factor is times the scale. */
status lower_channel_normalizers(const operation *op, stage_list *l, const stored_normalizer *rows,
                                 bool scaled, stored_normalizer *out);
/* As lower_row_normalizers() with measure_rows(), but a large source is read only once. If rows are
 * channels, the factors may be `scaled`. */
status lower_measured_normalizers(const operation *op, stage_list *l, bool scaled,
                                  stored_normalizer *out);
