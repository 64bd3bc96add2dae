/* Zeros for what lies between an output's dimensions and its padded ones. */
#pragma once

#include "ops/lowering.h"

/* Where the last stage is a map over the one block that is not full, it takes whole blocks instead.
 * It then moves whole vectors, and the memory is passed through once. */
status lower_output_padding(const operation *op, stage_list *l, const argument *output);
