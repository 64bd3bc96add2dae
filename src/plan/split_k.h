/* Split-K: a product's sum in slices, which many cores can share. */
#pragma once

#include "plan/planner.h"

/* Adds a first batch axis along which everything is broadcast. */
void insert_batch_axis(step *s, int64_t extent);

/* Of the sums of all slices. */
double partial_bytes(product_shape shape, int slices);

/* Runs `original`, with its input replaced by the sum of `partial` over a new last axis. */
status plan_sum_of_slices(planner *p, const epilogue *original, view partial, int slices);

/* Whether a reduce step over the rows of the product could add its slices too. If it is then the
 * planner's follower, plan_split_k() may have it do so, and clears that. */
bool may_take_sum(const step *product, const step *follower);

typedef status contract_kernel(planner *p, const step *s, const void *choice);
/* Calls `plan_product`. With split-K, the kernel gets a step with the slices as its first batch
 * axis and an epilogue that only stores; a reduce step then adds them in a fixed order. Slices that
 * would take much memory go in several such passes. */
status plan_split_k(planner *p, const step *s, int slices, contract_kernel *plan_product,
                    const void *choice);
