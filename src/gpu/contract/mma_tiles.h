/* The tiles of the contraction by mma.sync, and their cost model. */
#pragma once

#include "gpu/contract/mma.h"

enum { MOST_MMA_TILES = 32 };

typedef struct {
    int m, n, warp_m, warp_n;
    int row_bytes; /* along K, in one stage */
    int stages;
    int resident; /* the groups that a multiprocessor has registers for */
    int use;
} mma_tile;

typedef struct {
    double cycles;
    const mma_tile *tile;
    int slices;
    int resident; /* the groups that each multiprocessor gets */
} mma_choice;

static inline int mma_tile_warps(const mma_tile *tile)
{
    return tile->m / tile->warp_m * (tile->n / tile->warp_n);
}

static inline int mma_tile_bytes(const mma_tile *tile)
{
    return tile->stages * (tile->m + tile->n) * tile->row_bytes;
}

/* Fastest first. Returns how many fit the device. */
int rank_mma_tiles(const step *s, const device_info *device, mma_choice ranking[MOST_MMA_TILES]);
