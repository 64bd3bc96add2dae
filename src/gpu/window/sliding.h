/* Sliding axes as the parallel arrays that kernels take. */
#pragma once

#include "ir/step.h"

typedef struct {
    int64_t extents[MAX_SPATIAL_RANK], taps[MAX_SPATIAL_RANK], strides[MAX_SPATIAL_RANK],
        dilations[MAX_SPATIAL_RANK], paddings[MAX_SPATIAL_RANK];
} sliding_columns;

static inline sliding_columns sliding_by_column(const sliding_axis *axes, int rank)
{
    sliding_columns columns = {0};
    for (int i = 0; i < rank; i++) {
        columns.extents[i] = axes[i].extent;
        columns.taps[i] = axes[i].taps;
        columns.strides[i] = axes[i].stride;
        columns.dilations[i] = axes[i].dilation;
        columns.paddings[i] = axes[i].padding;
    }
    return columns;
}
