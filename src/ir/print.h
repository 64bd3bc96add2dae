/* Steps as text, for people. */
#pragma once

#include "core/text.h"
#include "ir/step.h"

/* A line for its kind and box, and an indented one for each operand and node. */
void print_step(text *out, const step *s);
