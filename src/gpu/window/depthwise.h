/* What the planners of depthwise convolutions share; see kernels/portable/window/depthwise_tile.cl.
 */
#pragma once

#include "gpu/codegen/print_epilogue.h"

/* The axes of a step with two spatial axes. */
enum { IMAGE_AXIS, CHANNEL_AXIS = 3, DEPTHWISE_RANK };
enum { DEPTHWISE_GROUP_SIZE = 128 };

/* One axis of the convolution, with the positions that tiles cover. */
typedef struct {
    sliding_axis window;
    int64_t positions;
} depthwise_axis;

typedef struct {
    double cycles;
    int tile[2], channels; /* of a work-item */
    int packs, slices;     /* only of a gradient of the weights */
} depthwise_config;

typedef struct {
    depthwise_axis axes[2];
    bool is_gradient; /* of the weights */
    step step;
} depthwise;

/* Declines what the kernels do not take, and gives a step with one spatial axis a second. */
status describe_depthwise(const planner *p, const step *s, bool is_gradient, depthwise *out);
/* In one image. */
int64_t count_depthwise_tiles(const depthwise *d, const depthwise_config *c);
/* The elements of the source that so many positions reach along an axis. */
int64_t count_reach(const depthwise *d, int axis, int positions);
/* Those of a work-item, for one tile. */
double count_tile_instructions(const depthwise *d, const depthwise_config *c);

/* Fills in `cycles`, which are infinite if the configuration does not fit. */
typedef void depthwise_model(const depthwise *d, const device_info *device, depthwise_config *c);
enum { DEPTHWISE_CHOICES = 12 };
/* Writes the best configurations in order, and returns how many. */
int rank_depthwise(const depthwise *d, const device_info *device, depthwise_model *predict,
                   depthwise_config best[DEPTHWISE_CHOICES]);

/* Includes depthwise_tile.cl, which needs the epilogue before it. */
void pass_depthwise(builder *b, const depthwise *d, const depthwise_config *c);

/* These are for depthwise.cl. */

depthwise_model predict_depthwise;
/* All those of a work-item. */
double count_depthwise_instructions(const depthwise *d, const depthwise_config *c);
int count_resident_groups(const depthwise *d);
/* With its epilogue. */
void include_depthwise(builder *b, const depthwise *d, const depthwise_config *c);
