/* Parallel projections: products of the same rows by constant weights, such as those that give
 * attention's queries, keys and values. As one product they fill a device better, in one launch. */
#pragma once

#include "graph/fusion/groups.h"

/* Joins those whose epilogue is at most a bias, so that none is lost. Returns whether there were
 * any; `results` are then new terms, which need a new schedule. */
bool join_projections(const schedule *s, term **results, int count);
