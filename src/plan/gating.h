/* A gated MLP combines two products of the same rows, element by element. Those come as two steps,
 * the second of which reads the result of the first; or as the halves of one product, which a map
 * combines. */
#pragma once

#include "plan/planner.h"

typedef struct {
    step step;            /* its input 1 is the sum with the other weights */
    contract_step second; /* has those, and their scales and zero points */
    int spared_slot;      /* what the first step stored */
} gated_product;

/* For a fuser. Declines unless the step at `position` and the next are either form. */
status join_gated(const planner *p, const step *const *steps, int position, gated_product *out);
