#pragma once

#include "problem.h"

/* Reads post-ops between '+' into the problem's attributes, and adds the operands they need. */
bool parse_post_ops(const char *text, problem *p);
