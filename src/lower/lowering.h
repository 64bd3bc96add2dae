/* From expressions to stages. All of these take any layout, and skip empty work. */
#pragma once

#include "lower/expression.h"

status lower_map(stage_list *l, const expression *e);
/* Helper maps, over the dimensions of `to`. */
status lower_copy(stage_list *l, operand to, operand from);
status lower_fill(stage_list *l, operand to, double value);
/* Zeroes what lies between a tensor's dimensions and its padded ones. */
status lower_padding(stage_list *l, int slot, const tensor *t);

/* The functions below change `e`, which cannot be lowered again. */

/* The reductions of `e` run over the axes in `mask`. An operand of length 1 on all those axes is
 * stored once for each row. */
status lower_reduce(stage_list *l, expression *e, int mask);
/* The same, with the first `kept_rank` walks kept and the rest reduced. */
status lower_reduce_arranged(stage_list *l, expression *e, const arrangement *axes, int kept_rank);
/* `axes` gives the axes that ir/step.h lists for the step. */
status lower_window(stage_list *l, expression *e, const arrangement *axes, const window_step *w);
status lower_contract(stage_list *l, expression *e, const arrangement *axes,
                      const contract_step *c);

/* Replaces an operand that is read by a plain copy in scratch, unless it is plain already. */
status make_plain(stage_list *l, operand *o);
/* A view for a window or contract step to read. */
status plain_view(stage_list *l, operand o, const arrangement *axes, view *out);

/* Steps other than maps write a blocked output through scratch, and copy the whole of it back.
 * Several steps that each write a part of one output go between these two calls, and write
 * `staged->plain`. With `keep`, it starts with the output's old values. */
typedef struct {
    operand output, plain;
} staged_output;
status stage_output(stage_list *l, operand output, bool keep, staged_output *staged);
status unstage_output(stage_list *l, const staged_output *staged);

/* The same for each operand of an expression that does not fit `axes`, or if that is null, that is
 * not plain. The expression then has the plain ones. finish_staging() follows even a failure, which
 * it passes on. */
typedef struct {
    int count;
    staged_output *stored;
} staged_operands;
status stage_operands(stage_list *l, expression *e, const arrangement *axes, staged_operands *out);
status finish_staging(stage_list *l, staged_operands *staged, status so_far);
