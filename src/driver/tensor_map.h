/* Descriptors for Hopper's Tensor Memory Accelerator (TMA), which copies boxes of tensors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_TENSOR_MAP_RANK = 5 };

/* Axes are listed innermost first. Reads outside the tensor give zeros; such writes are dropped. */
typedef struct {
    int element_size; /* 1, 2 or 4 bytes */
    bool rounds_to_tf32;
    int rank;
    int64_t dims[MAX_TENSOR_MAP_RANK];
    int64_t strides[MAX_TENSOR_MAP_RANK]; /* in bytes; the first is not used */
    int steps[MAX_TENSOR_MAP_RANK];       /* between the elements taken, 1 to 8 */
    int swizzle_bytes;                    /* 0, 32, 64 or 128 */
    int box[MAX_TENSOR_MAP_RANK];         /* for im2col: channels, then pixels */
    bool is_im2col;
    int lower_corner[3], upper_corner[3]; /* for im2col, by spatial axis */
} tensor_map_request;

typedef struct {
    _Alignas(64) uint64_t opaque[16];
} tensor_map;
