/* From expressions to planned steps. All of these take any layout, and skip empty work. */
#pragma once

#include "lower/expression.h"

status lower_map(planner *p, const expression *e);
/* Helper maps, over the dimensions of `to`. */
status lower_copy(planner *p, operand to, operand from);
status lower_fill(planner *p, operand to, float value);
/* Zeroes what lies between an argument's dimensions and its padded ones. */
status lower_padding(planner *p, const argument *a);

/* The functions below change `e`, which cannot be lowered again. */

/* The reductions of `e` run over the axes in `mask`. Its first load should be the source. An
 * operand of length 1 on all those axes is stored once for each row. */
status lower_reduce(planner *p, expression *e, int mask);
/* The same, with the first `kept_rank` walks kept and the rest reduced. */
status lower_reduce_arranged(planner *p, expression *e, const arrangement *axes, int kept_rank);
/* `axes` gives the axes that ir/step.h lists for the step. */
status lower_window(planner *p, expression *e, const arrangement *axes, const window_step *w);
status lower_contract(planner *p, expression *e, const arrangement *axes, const contract_step *c);

/* Replaces an operand that is read by a plain copy in scratch, unless it is plain already. */
status make_plain(planner *p, operand *o);
/* A view for a window or contract step to read. */
status plain_view(planner *p, operand o, const arrangement *axes, view *out);

/* Steps other than maps write a blocked output through scratch, and copy the whole of it back.
 * Several steps that each write a part of one output go between these two calls, and write
 * `staged->plain`. With `keep`, it starts with the output's old values. */
typedef struct {
    operand output, plain;
} staged_output;
status stage_output(planner *p, operand output, bool keep, staged_output *staged);
status unstage_output(planner *p, const staged_output *staged);

/* Plans a step as the main one, or as a helper if `e` is one. */
status plan_expression_step(planner *p, const expression *e, const step *s);
