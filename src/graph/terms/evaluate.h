/* The values of terms, on the host. */
#pragma once

#include "graph/terms/term.h"

/* These last as long as the graph, and `t` is a constant from then on. If it was none, the model
 * runs as far as `t`, and all that is traced later holds for these values only. */
const void *term_elements(term *t);
const int64_t *term_integers(term *t);
const double *term_reals(term *t);

/* Refuses if any element of `failed` is not zero: now if it is constant, and else after each run.
 */
void term_require_none(term *failed, const char *message);
