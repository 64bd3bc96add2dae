/* The dimensions of a tensor, outermost first. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

typedef struct {
    int rank;
    dnnl_dims_t dims;
} shape;

static inline size_t shape_values(const shape *of)
{
    size_t values = 1;
    for (int axis = 0; axis < of->rank; axis++)
        values *= of->dims[axis];
    return values;
}
