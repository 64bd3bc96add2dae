/* Maps that finish a product's result, of which each element needs one column and its partner: a
 * rotary embedding, and the store into a KV cache. They become part of the product's epilogue.
 *
 * Columns pair up within blocks of twice `partner_distance`. Each write of a map is a tail. It has
 * axes of its own, along which its elements lie in distinct elements of the product. */
#pragma once

#include "plan/planner.h"

enum { MOST_TAILS = 6, TAIL_RANK = 4 };
/* The joined epilogue's. Input 1 is the partner's sum. */
enum { TAILED_ROW, TAILED_COLUMN, TAILED_PARTNER, FIRST_TAIL_AXIS };

typedef struct {
    step step;
    int64_t partner_distance;
    int count;
    /* Tail t has the axes from first_axes[t] to before the next one's. Its first element lies in
     * the product's element starts[t], counted in row-major order, and others spacings[] on. */
    int64_t first_axes[MOST_TAILS + 1], starts[MOST_TAILS], spacings[MAX_RANK];
    uint8_t tail_of_view[MAX_VIEWS]; /* counted from 1, for those that a tail writes */
} tailed_product;

/* Joins as many of the `count` steps after `product` as it can, and leaves their number there.
 * Distances must be multiples of `grain`. */
status join_tails(const planner *p, const step *product, const step *const *next, int *count,
                  int grain, tailed_product *out);

/* Whether neither step writes what the other touches. */
bool are_independent(const planner *p, const step *a, const step *b);
/* Whether next[index] is a map that can run in the product's kernel, beside those before it. */
bool may_join_product(const planner *p, const step *product, const step *const *next, int index);
