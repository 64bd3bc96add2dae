/* From a tensor to a launch with a work-item for each of its elements. */
#pragma once

#include "core/tensor/tensor.h"

/* As kernels/portable/dispatch.cl reads it. */
typedef struct {
    int64_t count, step, offset;
    int32_t rank, is_dense;
    struct {
        int64_t extent, stride;
        uint32_t multiplier, shift;
        int32_t axis, unused;
    } axes[DNNL_MAX_NDIMS];
} dispatch_range;

/* Neighbouring work-items get neighbours in memory. The launch has `step / group_size` groups. */
status dispatch_over(const tensor *t, int group_size, dispatch_range *out);
