/* Matrix products and convolutions on the batch-reduce kernel. */
#pragma once

#include "cpu/vector/vector.h"

enum { MAX_BLOCK_ROWS = 48 * KERNEL_ROWS };

typedef struct {
    vector_task base;
    /* Here `a` holds words, contiguous along the depth, and the depth counts words. Of integers,
     * word i is the pair of elements i and i + depth. */
    contract_step product;
    bool has_pairs;
    bool keeps_integers; /* the epilogue only moves the sums' bits */
    bool takes_dots;  /* it has too few rows to pay for turning b, whose columns are contiguous */
    int64_t elements; /* of depth */
    int64_t row_dims[1 + MAX_SPATIAL_RANK], rows, columns;
    int block_rows;
    /* The pieces: [batches, blocks of rows, batches that lie side by side, panels]. */
    int64_t counts[4];
} contract_task;

/* Computes one block of rows by one panel of columns. */
void contract_block(const vector_task *self, const buffer *buffers, int64_t piece);
