/* Layer and RMS norms between products. Their gain and their subtraction of the mean move into the
 * weights after them, whose product then reads the raw rows, and scales its own by one factor each.
 * Of the norm only its statistics are left, most of which a back end can take in the product before
 * it. */
#pragma once

#include "graph/fusion/groups.h"

/* Returns whether it folded any; `results` are then new terms, which need a new schedule. */
bool fold_norms(const schedule *s, dtype narrow_type, term **results, int count);
