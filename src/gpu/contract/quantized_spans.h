/* What the planners of few rows by quantised weights share; see kernels/nvidia/quantized_spans.cl.
 */
#pragma once

#include "gpu/codegen/builder.h"

status check_spans(const planner *p, const step *s);
/* The longest run of K that four lanes can load and that lies in one group, or else 0. */
int choose_span(const contract_step *c);

/* These two take weights that are not quantised too. */
bool has_constant_weights(const planner *p, const contract_step *c);
/* Whether both have such, and those lie alike. */
bool are_constant_twins(const planner *p, const contract_step *c, const contract_step *second);

/* Passes the operands, and the weights of `second` unless that is null. It needs the epilogue. */
void include_spans(builder *b, const contract_step *c, const contract_step *second);
