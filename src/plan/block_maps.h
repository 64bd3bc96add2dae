/* Maps of a product's result, of which each element reads one block of columns in one row: a rotary
 * embedding, and the store into a KV cache. A tile of whole blocks has all that they need of it. */
#pragma once

#include "plan/planner.h"

enum { WIDEST_BLOCK = 256 };

/* One write of such a map. Its first `outer_rank` axes go from block to block, and the others stay
 * within one. */
typedef struct {
    step step;
    int outer_rank, width;
    /* In the result, counted in row-major order: the first block, and the steps to others. */
    int64_t start, spacings[MAX_RANK];
    int64_t first_column, end_column; /* all its blocks lie between these */
    /* The views that load the result. Their offsets count from the start of the block. */
    bool is_in_block[MAX_VIEWS];
} block_map;

/* Of the write that is node `write` of the map. `source` is the product, whose result is dense. */
bool find_block_map(const step *source, const step *map, int write, block_map *out);
/* Whether it does what no epilogue can: it scatters, or combines columns. */
bool moves_elements(const block_map *m);
