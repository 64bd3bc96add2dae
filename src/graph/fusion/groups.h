/* Fusion: which terms share a step, and which are stored.
 *
 * A group is a root, which is stored, and the views, formulas and gathers that only lead to it.
 * It may have one anchor. What lies between the anchor and the root is the step's epilogue. A
 * reduction or a scatter also takes in what leads to it, as its prologue. */
#pragma once

#include "graph/terms/term.h"

typedef struct {
    term *root;
    term *anchor;       /* or null */
    term *first_member; /* operands first, and the root last */
    int nodes, loads;   /* about how many its program has */

    /* For recomputing. */
    int readers, bytes_read;
    bool must_store, is_recomputed;
} group;

/* Where a term's elements lie. With no slot they are not in memory, and each is its own offset. */
typedef struct {
    int slot;
    dtype type;
    index_map map;
} location;

typedef struct projection_set projection_set;
typedef struct folded_norm folded_norm;

typedef struct {
    /* Null for a source, a concatenation, or a view that its users read through. */
    group *group;
    /* To its positions from those of the root, or in a prologue, of the anchor's operand. */
    index_map access;
    term *next_member;
    bool is_in_prologue;

    int users;
    term *anchor;          /* in whose epilogue it would best lie */
    int depth;             /* the most anchors on a way to it */
    int multiplying_users; /* these would round it to a narrow precision anyway */
    bool is_result, must_store;
    bool is_shared; /* among groups, or among two accesses of one */
    bool is_narrow; /* it is stored in place of its dequantised values */

    /* If either is given, it is written straight to a result or to its part of a concatenation. */
    int result_slot;
    term *whole;
    int64_t start;
    int nesting; /* of concatenations round it */

    bool is_in_place; /* a scatter whose base already lies in its result */
    bool keeps_f32;
    bool is_channels_last, feeds_window;

    /* For joining projections, and folding norms. */
    projection_set *projections; /* the latest of those that have it as their rows */
    projection_set *part_of;
    folded_norm *folded; /* which it is the result of */
    int folding_users;
    term *replacement;

    /* For lowering. */
    bool is_lowered;
    location at;   /* has no type until it is placed */
    location copy; /* the last that a step needed in another type or layout */
    ir_value value;
} term_use;

static inline term_use *use_of(const term *t)
{
    return t->state;
}

typedef struct {
    bool (*is_computed)(const term *t); /* else it is a source, which each run is given */
    term **terms;                       /* operands first */
    int count;
} schedule;

/* Whether `t` is a view that has no step, so that its users read through it. */
bool is_read_through(const schedule *s, const term *t);
/* What lies under such views, or else `t`. */
const term *under_views(const schedule *s, const term *t);
/* For so many more nodes and loads. */
bool has_room(const group *g, int nodes, int loads);

/* `slots` has one for each result, which is NO_SLOT if it must not be written there at once. */
schedule schedule_terms(term_graph *g, term *const *results, const int *slots, int count,
                        bool (*is_computed)(const term *t));
