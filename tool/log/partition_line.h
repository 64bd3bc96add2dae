/* Turns the line of a graph partition's execution into a problem. The log has the names that a
 * program gave its operations, but not their kinds, so only attention can be recognised. */
#pragma once

#include "problem.h"

/* The first fields after "exec". How many follow depends on the release. */
enum {
    PARTITION_ENGINE,
    PARTITION_ID,
    PARTITION_KIND,
    PARTITION_OPERATIONS,
    PARTITION_FORMATS,
    PARTITION_TENSORS,
    PARTITION_FIELDS
};

bool partition_line_parse(char *const field[PARTITION_FIELDS], problem *out);
