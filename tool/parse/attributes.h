#pragma once

#include "problem.h"

/* Reads the --attr-* options into the problem's attributes, and adds the operands they need. */
bool parse_attributes(const statement *s, problem *p);
