/* The arithmetic of reductions and normalisations, of which one step may have several. */
#pragma once

#include "graph/terms/term.h"
#include "lower/expression.h"

enum { MOST_ROW_ANCHORS = 8 };

typedef struct {
    int count;
    const term *terms[MOST_ROW_ANCHORS];
    ir_value values[MOST_ROW_ANCHORS]; /* of their operands, and afterwards their own */
    dtype range;                       /* a type whose range all those operands are within */
} row_anchors;

/* A program has one range check, which they all must be able to share. */
bool may_share_step(const row_anchors *all, const term *another);
void evaluate_row_anchors(expression *e, row_anchors *all);
