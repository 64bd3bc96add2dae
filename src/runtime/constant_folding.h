#pragma once

#include "graph/terms/term.h"

/* Computes a constant term with the CPU's back end. It is every term_graph's `evaluate`. */
void fold_constant(term *t, void *elements);
