/* Scales, zero points and precomputed reductions. */
#pragma once

#include "problem.h"

/* Reads a policy or a number: the dimensions along which values differ. What per_oc and per_ocic
 * mean depends on the tensor. */
bool parse_policy(const char *text, int ndims, int per_oc, int per_ocic, int *mask);

/* Each reads entries between '+' into the problem's attributes, and adds their operands. */
bool parse_scales(const char *text, problem *p);
bool parse_zero_points(const char *text, problem *p);
bool parse_precomputed_reductions(const char *text, problem *p);
