/* A reduce step as smaller ones. Each phase becomes a reduction of parts of the rows and then one
 * of the parts, and maps do the stores. A fallback is not split. */
#pragma once

#include "plan/planner.h"

typedef enum {
    PARTS_APART,
    /* Each index is a part, whose partial result and whose copy of the total lie beside those of
     * its neighbours. An axis that follows the kept ones in memory then merges with them. */
    PARTS_SIDE_BY_SIDE,
} part_layout;

/* Cuts the first reduced axis into parts of at most `length`. The step must have room for one more
 * axis, and a phase outside its fallback. */
status plan_split_reduce(planner *p, const step *s, int64_t length, part_layout layout);
/* Whether no part needs more than f32, since it is real, or can be made a short sum of integers. */
bool has_exact_f32_parts(const step *s);

/* Whether the stores of elements need no total, and all others one. The pass of the last reductions
 * can then do the first kind. */
bool stores_beside_reductions(const epilogue *e, int kept_rank);
