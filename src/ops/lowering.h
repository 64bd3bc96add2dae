/* What an operation's lower() uses: the lowering helpers, and its arguments as operands. */
#pragma once

#include "lower/lowering.h"
#include "ops/operation.h"

/* The operation must have this argument. */
operand operand_of(const operation *op, int key);
/* Over the dimensions of an argument. */
void expression_begin_over(expression *e, const operation *op, int key);
/* The type for values on their way between steps: f32, unless the operation has f64. */
dtype working_type(const operation *op);
