/* What primitives share that slide a window over N x C x spatial axes. */
#pragma once

#include "ops/lowering.h"

enum { FIRST_SPATIAL_AXIS = 2 };

#define ANSWERS_WINDOW \
    (ANSWERS(strides) | ANSWERS(dilations) | ANSWERS(padding_l) | ANSWERS(padding_r))

/* Checks the settings, and that a window of `kernel` has as many positions on each spatial axis of
 * argument `input` as argument `output` has. Both have 3 to 5 axes. */
status check_window(const operation *op, int input, int output, const int64_t *kernel);
/* Fills in an axis for each spatial one of `input`, and returns how many. */
int window_axes(const operation *op, int input, const int64_t *kernel,
                sliding_axis spatial[MAX_SPATIAL_RANK]);
/* [group, image, spatial..., channel] for a contract step; with no groups, a window step's axes. */
arrangement arrange_images(const tensor *t, int64_t groups);
enum { NO_GROUPS = 0 };
