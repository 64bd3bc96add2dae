#pragma once

#include "graph/fusion/companions.h"
#include "graph/fusion/locations.h"

/* Records the step of these groups, and any copies that it needs. */
void lower_groups(term_lowering *l, const company *c);

/* Row-major, unless it varies and lies in strides already. The map is over its own axes. */
location locate_rows(term_lowering *l, term *t, int repeating);

/* These record the step of an anchor, with the lowering's expression as its epilogue. That has the
 * anchor's axes, though a product's may be split before the last. */
void lower_product_term(term_lowering *l, term *t, const shape *box);
void lower_convolution_term(term_lowering *l, term *t);
void lower_pooling_term(term_lowering *l, term *t);
/* These have no epilogue. */
void lower_attention_term(term_lowering *l, term *t);
void lower_rnn_term(term_lowering *l, term *t);
void lower_primitive_term(term_lowering *l, term *t);
