/* From terms to stages. */
#pragma once

#include "graph/terms/term.h"
#include "ir/stages.h"

/* What a result's memory has to do with that of the arguments, unless it is one's very own. */
enum { APART = -1, OVERLAPS = -2 };

typedef struct {
    int count;
    term *const *results; /* result i is written row-major to slot i + 1 */
    const int *aliases;   /* for each: the number of an argument, or as above; null for APART */
    bool computes_constants;
    dtype narrow_type; /* in which activations and weights of f32 are kept, if it is given */
    bool allows_tf32;
    bool packs_weights; /* as for operation_lower() */
    bool folds_norms;   /* its products can take their rows' moments */
    layout_preferences layouts;
    const index_map *result_maps; /* where each result's elements go instead, if it is not null */
    const bool *by_value; /* for each argument, whether it is a run-time parameter; may be null */
} term_request;

/* A slot that must be given the row-major elements of an argument or a constant. */
typedef struct term_source {
    term *term;
    int slot;
    struct term_source *next;
} term_source;

/* Free `l` even if this fails. */
status lower_terms(term_graph *g, const term_request *r, stage_list *l, term_source **sources);
