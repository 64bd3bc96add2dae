/* Pooling and depthwise convolution, in both directions. A tile is a stretch of a line, or several
 * short lines or small images, by channels. */
#pragma once

#include "cpu/vector/vector.h"

enum { WINDOW_COLUMNS = 256 }; /* the most of a tile */

/* Along an axis, from one tap that counts to the next. */
typedef struct {
    int64_t tap, position;
} tap_step;

/* Along one axis, an output's taps that are not padding. `repeats` outputs, starting with this one,
 * have the same taps: neighbours, or in a transposed window, those a stride apart. */
typedef struct {
    int64_t first_tap, position, count, repeats;
} reach;

tap_step find_tap_step(const window_step *w, int axis);
reach find_reach(const window_step *w, int axis, tap_step next, int64_t output);

typedef struct {
    vector_task base;
    window_step window;
    bool has_second_input, may_shrink, only_stores;
    bool compares_integers, converts_maxima; /* of s32, as bits; then to floats */
    bool has_one_channel;                    /* then the lanes hold neighbouring windows */
    tap_step steps[MAX_SPATIAL_RANK];
    int64_t taps;
    extent tile;       /* of one line */
    int lines, images; /* in a tile, which has several images only if it has all their lines */
    int64_t counts[MAX_RANK];
} window_task;

/* Declines what neither kernel for sliding windows can do. */
status check_sliding(const step *s);
/* Offers the implementation, and gives `w` operands with contiguous channels. Unless the kernel
 * `converts_all`, it converts only a source, and that only without argmax. */
status plan_window_operands(planner *p, const step *s, window_step *w, bool converts_all);

/* Computes one tile. */
void window_piece(const void *self, const bindings *buffers, int64_t piece);
