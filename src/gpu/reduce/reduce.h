#pragma once

#include "gpu/codegen/builder.h"

/* Whether neighbours in memory belong to different rows. */
bool reduces_across(const step *s);

/* Whether each group of another kernel could do all of a step that has a few rows and one store.
 * `group_size` is a power of two. */
bool fits_prologue(const planner *p, const step *s, int group_size);
/* Adds prologue::run_into() to a builder that has nothing yet. */
void add_prologue(builder *b, const step *s, int group_size);
