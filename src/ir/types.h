/* Type inference. A program is written without types, as mathematics is.
 *
 * Its nodes are real: f64 if the step touches f64, and else f32. But where integers lead to an
 * integer result, or to a comparison or a sum, through formulas that keep them whole, the result
 * must be exact. If the real type might round on the way, all those nodes are i32 or i64, whichever
 * holds their bounds. Offsets, and the operands of formulas on integers alone, are always integers.
 *
 * Evaluators convert each operand to ir_operand_type(). A real number becomes an integer as it does
 * in a store. */
#pragma once

#include "ir/step.h"

void infer_types(step *s);

/* A bound on the magnitude of each node, or a negative number if it is not always whole. */
void find_integer_bounds(const step *s, double bounds[IR_MAX_NODES]);

static inline bool ir_is_integer(ir_type type)
{
    return type >= IR_BOOL;
}

ir_type ir_result_type(const ir_node *node);
/* For the value that is stored or cast, this is the value's own type. */
ir_type ir_operand_type(const ir_program *p, const ir_node *node, int operand);
/* The first reduction that is done in integers, or null. A program with one has no other. */
const ir_node *find_integer_reduction(const ir_program *p);
