/* Reals times quantised weights, which are read as they are stored and never expanded whole. */
#pragma once

#include "cpu/vector/contract/contract.h"
#include "cpu/vector/tile/tile_product.h"

enum {
    FEW_QUANTIZED_ROWS = 8,
    SHORTEST_GROUP = 8, /* so that the values of a K-block's groups can be held */
    QUANTIZED_SUMS = FEW_QUANTIZED_ROWS * TILE_SIZE,
    MOST_GROUP_VALUES = 8192, /* of scales, and of zero points, that are held as floats */
};

typedef struct {
    vector_task base;
    contract_step product;
    extent size, block;
    int group;
    bool lies_by_columns;
    tile_products products; /* unless the rows are few */
} quantized_task;

/* Computes one block of the output. */
void quantized_block_run(const void *self, const bindings *buffers, int64_t piece);
