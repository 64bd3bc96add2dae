/* Where terms lie in memory, and the copies that bring them into the form that a step needs. */
#pragma once

#include "graph/fusion/groups.h"
#include "graph/fusion/lower_terms.h"
#include "lower/lowering.h"

typedef struct {
    term_graph *graph;
    const term_request *request;
    stage_list *stages;
    term_source *sources;
    schedule schedule;
    int visit;
    /* What is too large for the stack. A copy may be recorded while a group is built. */
    expression expression, helper;
    location views[MAX_VIEWS];
    step step;
} term_lowering;

/* That of a stored term, or of a view of one. */
location locate(term_lowering *l, term *t);
/* Gives a constant a row-major buffer of its own, even if it is a view. */
location supply(term_lowering *l, term *t);
/* `at` as seen through `access`. */
location read_through(term_lowering *l, location at, const index_map *access);
/* With a map over the axes of `t` itself, of which only the first `repeating` may be broadcast. If
 * that takes a copy, it has the layout `preferred`. */
location locate_strided(term_lowering *l, term *t, dtype type, int repeating, index_map preferred);

location result_location(const term_lowering *l, int slot, const term *t);
/* Where `t` is to be written: its place in a result or a concatenation, or else a new buffer. */
location destination(term_lowering *l, term *t, index_map preferred);
location temporary(term_lowering *l, dtype type, index_map layout);
void copy_location(term_lowering *l, location to, location from);
void copy_term(term_lowering *l, location to, term *t);
location dense_copy(term_lowering *l, location from);
/* The part of a concatenation at `whole` that starts at `start`. */
location part_of(location whole, const term *concatenation, const term *part, int64_t start);

index_map channels_last(shape s);
/* Channels last among convolutions, and else row-major. */
index_map usual_layout(const term *t);
/* The type in which products take `t`. */
dtype operand_type(const term_lowering *l, const term *t);
/* The map must fit the box. */
operand operand_over(const location *at, const shape *box);
view view_over(const location *at, const shape *box);
