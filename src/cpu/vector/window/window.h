/* Pooling and depthwise convolution, in both directions. A tile is a stretch of a line, or several
 * short lines or small images, by channels. */
#pragma once

#include "cpu/vector/vector.h"

typedef struct {
    vector_task base;
    window_step window;
    bool has_second_input, may_shrink, only_stores;
    bool compares_integers, converts_maxima; /* of s32, as bits; then to floats */
    bool has_one_channel;                    /* then the lanes hold neighbouring windows */
    /* Along each axis, from one tap that counts to the next. */
    struct {
        int64_t tap, position;
    } steps[MAX_SPATIAL_RANK];
    int64_t taps;
    int64_t band_taps; /* unless 0, so many along the first axis are taken at a time */
    extent tile;       /* of one line */
    int lines, images; /* in a tile, which has several images only if it has all their lines */
    int64_t counts[MAX_RANK];
} window_task;

/* Computes one tile. */
void window_piece(const void *self, const bindings *buffers, int64_t piece);
