/* A reduce step's way round overflow and underflow, which costs ordinary rows one comparison.
 *
 * The program reduces a row in the plain way, and checks the range of one value. The reductions
 * that it adds after the check are its fallback, which does the same work on rescaled terms. Their
 * results are used only through ir_if_out_of_range(), so an implementation skips their phases for
 * the rows that pass. A result of that function must not feed the fallback, since it may be the
 * plain value until the fallback has run. A map step may have a check too, whose rows are single
 * elements. */
#pragma once

#include "ir/rewrites.h"

/* A row fails if |value| is under `least`, over the largest f32, or NaN. `value` is the same all
 * along the row. A program has at most one check. */
void ir_check_range(ir_program *p, ir_value value, float least);
ir_value ir_if_out_of_range(ir_program *p, ir_value fallback, ir_value otherwise);

/* The phases that every row goes through. */
int ir_common_phase_count(const ir_program *p);
/* Whether a row that passes is not read at all. */
bool ir_reduces_only_in_fallback(const ir_program *p);
/* Marks the check and what it needs. Reductions count as known. */
void ir_mark_range_check(const ir_program *p, bool needed[IR_MAX_NODES]);
/* Leaves what a row that passes computes, and the check. The nodes keep their numbers. */
void ir_drop_fallback(ir_program *p);
