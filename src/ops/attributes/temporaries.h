/* Steps cannot reach every argument: a host scalar, or half a byte. Nor can they store every result
 * at once. Scratch memory then stands in for the argument, in a copy of the operation, and lower()
 * sees only the temporaries. */
#pragma once

#include "ops/lowering.h"

/* Lowers an operation with all that comes before and after its own lower(), padding included. */
status lower_with_temporaries(const operation *op, stage_list *l);

/* Keys that only temporaries have. */
enum { ARG_DROPOUT_UNIFORMS = -1, ARG_WEIGHT_SUMS = -2, ARG_STEP_ZERO_POINT = -3 };

/* Makes argument `key` mean `o`, which has no blocks, and adds the argument if need be. */
status substitute(operation *op, int key, operand o);

/* Whether lower() leaves this output in f32, to be quantised and rounded afterwards. */
bool is_stored_late(const operation *op, int key);
