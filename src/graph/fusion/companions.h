/* Groups that share a step, so that it reads their inputs once, or hands on a result in registers:
 * a norm and its statistics, sums over the same rows, and the maps that follow or go beside them.
 */
#pragma once

#include "graph/fusion/groups.h"
#include "graph/fusion/row_anchors.h"

enum { MOST_COMPANIONS = MOST_ROW_ANCHORS };

/* The step runs over `count` positions, in the order of the first group's anchor, or else of its
 * root. A reduction's are those of its operand. */
typedef struct {
    group *groups[MOST_COMPANIONS];
    int size;
    int64_t count;
} company;

/* The group whose root is at `position` in the schedule, and later ones that can share its step. */
company find_company(const schedule *s, int position);

/* The position of a later product or convolution of the same source as the one at `position`, all
 * of whose inputs are there; or 0. Side by side they share the cache, and may run at once. */
int find_sibling(const schedule *s, int position);

/* From the anchor's positions, or else the root's own, to the root's. */
index_map map_to_root(const group *g);
/* Whether it is a small map of the inputs, as a mask is. Later on, it would stand between steps
 * that could join, and wait behind their loads. */
bool should_go_first(const schedule *s, int position);
