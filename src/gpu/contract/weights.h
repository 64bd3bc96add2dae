/* The operands of the portable products, whose weights may be quantised. */
#pragma once

#include "gpu/contract/tiling.h"

/* Declines a quantised step that no kernel unpacks. */
status check_quantized_step(const planner *p, const step *s);

/* As pass_gathered_operands(), and includes weights.cl. Quantised weights have a width of 1. */
void pass_portable_operands(builder *b, const step *s, int a_width, int b_width);
/* Includes weight_groups.cl, for a quantised step. */
void pass_weight_groups(builder *b, const contract_step *c);
