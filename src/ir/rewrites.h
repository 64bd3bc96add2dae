/* Liveness, and the rewrites of a program that rest on it. */
#pragma once

#include "ir/program.h"

enum { IR_NO_PHASE = -2, IR_EVERY_PHASE = -3 };

/* Marks all that the marked nodes need. Reductions count as known, except for those of `phase`. */
void ir_mark_operands(const ir_program *p, int phase, bool needed[IR_MAX_NODES]);
/* Marks the nodes that pass `phase` evaluates. */
void ir_mark_phase(const ir_program *p, int phase, bool needed[IR_MAX_NODES]);

/* These three leave every node its number. */

/* Turns each node that does `op` with `index` into a leaf that does `new_op` with `new_index`. */
void ir_replace(ir_program *p, ir_op op, int index, ir_op new_op, int new_index);
void ir_drop(ir_program *p, int node);
/* Drops the nodes that no store needs. */
void ir_prune(ir_program *p);

/* Merges common subexpressions and removes dead code. Equal scalars stay apart, so that a kernel
 * does not depend on their values. */
void ir_simplify(ir_program *p);
/* The same, after dropping all writes but this node. */
void ir_keep_only_write(ir_program *p, int node);
/* Appends `from`. Only one of the two may have reductions. Its views are numbered from `first_view`
 * on, and its inputs are these values of `p`. */
void ir_inline(ir_program *p, const ir_program *from, int first_view, const ir_value *inputs);
