/* What the planners of contract steps share: tiling the output, and split-K. */
#pragma once

#include "gpu/codegen/print_epilogue.h"
#include "plan/split_k.h"

/* Tiles are visited in raster groups of this many columns, for locality in the L2 cache. */
enum { RASTER_GROUP_COLUMNS = 2048 };

typedef struct {
    int m, n, k; /* of a tile */
    int slices;  /* of split-K; 1 if K is not split */
} tiling;

/* Integers are summed exactly, as integers. */
bool sums_integers(const step *s);

/* Declines integers whose sums may not fit in 32 bits. */
status check_narrow_sums(const step *s);

/* The fewest split-K slices that keep each sum short enough for f32, when K has `steps`
 * K-blocks. */
int min_slices(const step *s, int64_t steps);
/* Whether K can be split into so many slices. It always can into min_slices(). */
bool can_split(const step *s, int64_t steps, int slices);
/* The cycles of the kernel that adds the slices. */
double split_k_cycles(product_shape shape, const device_info *device, int slices);

/* Gives kernels/portable/contract/tiles.cl what it needs, and returns the number of tiles. */
int64_t pass_tiles(builder *b, const step *s, tiling tile, int64_t steps);
void pass_window(builder *b, const contract_step *c);
/* Gives im2col.cl what it needs. Each tap's K is padded to a multiple of `k_grain`. */
void pass_gathered_operands(builder *b, const step *s, const view *weights, int a_width,
                            int b_width, int k_grain);
int64_t count_gathered_steps(const step *s, int tile_k, int k_grain);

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
    int config, slices;
} ranked_tile;

/* Picks the cheapest split-K for the tile configuration with the index `config`. */
ranked_tile rank_tile(const step *s, const device_info *device, int config, tile_speed speed,
                      int k_grain);
/* What the portable kernel of multiply-adds would take. */
double fma_cycles(const step *s, const device_info *device);
/* For qsort() on structs that start with their cost as a double. */
int compare_costs(const void *x, const void *y);
