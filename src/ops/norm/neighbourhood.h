/* Sums over each element's neighbours, whose terms may depend on that element, as those of a window
 * step cannot. A few neighbours are loaded one by one in a map, and more in a reduce step. */
#pragma once

#include "ops/lowering.h"

/* Neighbours lie within `reach` of an element along each axis, and include it. */
typedef struct {
    operand model; /* gives the dimensions and the order of axes in memory */
    int64_t reach[MAX_OPERAND_RANK];
    int chunk_axis;
    int64_t chunks; /* unless 0, the model is one of so many parts along that axis */
} neighbourhood;

/* Makes the model a chunk, if that brings `copies` bordered temporaries into `bytes` of cache. */
void cut_into_chunks(neighbourhood *n, int copies, int64_t bytes);
/* The stages between these two run for each chunk. */
void begin_chunks(stage_list *l, const neighbourhood *n);
void end_chunks(stage_list *l, const neighbourhood *n);
/* There, the current chunk of a whole tensor. */
operand chunk_of(stage_list *l, const neighbourhood *n, operand whole);

/* Scratch memory of the model's shape, inside a border of zeros. */
status reserve_bordered(stage_list *l, const neighbourhood *n, dtype type, operand *out);

void begin_over_neighbours(expression *e, const neighbourhood *n);
/* An operand of the model's shape, for the expression to load or store at the element itself. */
operand at_centre(const expression *e, operand o);
/* `bordered` comes from reserve_bordered(). */
ir_value load_neighbour(expression *e, const neighbourhood *n, operand bordered, int tap);

/* The sum of what `term` gives, which passes `tap` on to load_neighbour(). */
typedef ir_value term_function(expression *e, const neighbourhood *n, int tap, const void *context);
ir_value sum_neighbours(expression *e, const neighbourhood *n, term_function *term,
                        const void *context);
status lower_over_neighbours(stage_list *l, expression *e, const neighbourhood *n);
