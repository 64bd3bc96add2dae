/* Turns the line of one primitive's execution, or of a GEMM call, into a problem. */
#pragma once

#include "problem.h"

/* The fields between "exec" and the time. */
enum {
    PRIMITIVE_ENGINE,
    PRIMITIVE_KIND,
    PRIMITIVE_IMPLEMENTATION,
    PRIMITIVE_PROPAGATION,
    PRIMITIVE_TENSORS,
    PRIMITIVE_ATTRIBUTES,
    PRIMITIVE_SETTINGS,
    PRIMITIVE_DESCRIPTOR,
    PRIMITIVE_FIELDS
};

bool primitive_line_parse(char *const field[PRIMITIVE_FIELDS], problem *out);
