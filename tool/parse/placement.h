/* The options that change how a problem's tensors lie in memory, whatever its primitive. */
#pragma once

#include "problem.h"

/* Reads --strides, --encoding, the run-time dimensions and --inplace. */
bool parse_placement(const statement *s, problem *p);
