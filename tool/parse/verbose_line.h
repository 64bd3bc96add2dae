/* Turns the fields of one execution in oneDNN's log into a problem. */
#pragma once

#include "problem.h"

typedef struct {
    const char *engine, *primitive, *propagation, *tensors, *attributes, *settings, *descriptor;
} verbose_line;

bool verbose_line_parse(const verbose_line *line, problem *out);
