/* A cheap group that several others read is often better computed again in each of them, as a
 * widening cast is, or a tensor less its mean. It is then never stored. */
#pragma once

#include "graph/fusion/groups.h"

/* Marks such groups, where that moves fewer bytes. */
void choose_recomputed(const schedule *s, term *const *results, int count);

/* Whether `t` is part of one, or a view that reads through to one. */
bool is_recomputed(const schedule *s, const term *t);
