/* What the planners of contract steps share: cutting the product into tiles, and its sum into
 * parts. */
#pragma once

#include "gpu/codegen/print_epilogue.h"

/* Tiles go down a band of this many columns before they start on the next. */
enum { BAND_COLUMNS = 2048 };

typedef struct {
    int m, n, k; /* of a tile */
    int parts;   /* into which the sum is split; 1 if it is not */
} tiling;

/* Integers are summed exactly, as integers. */
bool sums_integers(const step *s);

/* Adds a first batch axis along which everything is broadcast. */
void insert_batch_axis(step *s, int64_t extent);

/* Declines integers whose sums may not fit in 32 bits. */
status check_narrow_sums(const step *s);

/* The fewest parts that keep each one's sum short enough for f32, when the whole has `steps` tiles
 * along k. */
int fewest_parts(const step *s, int64_t steps);
/* Whether the sum can be split like this. The fewest parts always can. */
bool can_split(const step *s, int64_t steps, int parts);
/* The cycles that adding the parts takes. */
double cost_of_parts(const step *s, const device_info *device, int parts);

typedef status contract_kernel(planner *p, const step *s, const void *choice);
/* Calls `plan_product`. If the sum is split, the kernel gets a step with the parts as its first
 * batch axis and an epilogue that only stores; a reduce step then adds them in a fixed order. Parts
 * that would take much memory go in several such passes. */
status plan_in_parts(planner *p, const step *s, int parts, contract_kernel *plan_product,
                     const void *choice);

/* Gives kernels/portable/tiles.cl what it needs, and returns the number of tiles. */
int64_t pass_tiles(builder *b, const step *s, tiling tile, int64_t steps);
void pass_window(builder *b, const contract_step *c);
/* Gives im2col.cl what it needs. Each tap's depth is padded to a multiple of `depth_grain`. */
void pass_gathered_operands(builder *b, const step *s, int a_width, int b_width, int depth_grain);
int64_t count_gathered_steps(const step *s, int tile_k, int depth_grain);

/* A kernel with one work-group to a tile, as the cost model sees it. */
typedef struct {
    tiling tile;
    double products_per_cycle; /* on a busy compute unit */
    double step_latency;       /* in cycles, for a group on its own */
    int resident_groups;
} tile_speed;

/* One way to run a step. */
typedef struct {
    double cycles;
    int variant, parts;
} ranked_tile;

/* Picks the cheapest split for one variant. */
ranked_tile rank_tile(const step *s, const device_info *device, int variant, tile_speed speed,
                      int depth_grain);
/* For qsort() on structs that start with their cost as a double. */
int compare_costs(const void *x, const void *y);
