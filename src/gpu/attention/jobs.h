/* What the planners of attention share. kernels/portable/attention.cl explains passes and jobs. */
#pragma once

#include "gpu/codegen/builder.h"

typedef enum { PASS_FORWARD, PASS_QUERY_GRADIENT, PASS_KEY_GRADIENT } attention_pass;

typedef struct {
    attention_pass pass;
    int tile_m, tile_n;
    bool folds_heads;
    int parts;      /* forward, of the keys; backward, of the results' elements */
    int groups;     /* that are dealt the jobs; 0 if each job is a group of its own */
    bool is_packed; /* by plan_packed() */
} job_shape;

enum { WARP_SIZE = 32, PACKED_WIDTH = 8 /* elements in 16 bytes */ };

typedef struct {
    const char *name;
    attention_view view;
} pass_operand;

/* The operands of the products: row_0, column_0, column_1 and, going backward, row_1. Returns how
 * many there are. */
int pass_operands(attention_pass pass, pass_operand operands[4]);

/* The larger of the two head sizes, rounded up. */
int padded_head(const attention_step *a, int multiple);
/* Of one head's jobs. */
int64_t count_rows(const attention_step *a, const job_shape *shape);
int64_t count_jobs(const attention_step *a, const job_shape *shape);
/* Of an average job, if the sequence has all its keys. */
double count_steps(const attention_step *a, const job_shape *shape);

/* Starts a kernel with the arguments and the code of attention.cl. */
void begin_attention(builder *b, planner *p, const step *s, const job_shape *shape);
/* Adds recompute_attention.cl, for rows of `lanes` items that each have `elements` of the result,
 * so far apart. */
void include_recomputation(builder *b, const job_shape *shape, int lanes, int elements, int apart);

/* Splitting the keys (split.c). */

/* The floats between one part of a result and the next. They are stored in pairs. */
int64_t part_size(const attention_step *a);
/* The parts that fill a device which holds `resident` groups on each unit. */
int choose_parts(const planner *p, const step *s, job_shape shape, int resident);

typedef status attention_planner(planner *p, const step *s, const void *choice);
/* With several parts, `plan_inner` gets a step that writes them to scratch, and another joins them.
 */
status plan_split_keys(planner *p, const step *s, int parts, attention_planner *plan_inner,
                       const void *choice);

/* Tensor cores (packing.c). */

status check_16_bits(const step *s);
/* `plan_inner` gets a step whose lines are contiguous and aligned, in scratch where they were not.
 */
status plan_packed(planner *p, const step *s, attention_planner *plan_inner, const void *choice);
/* Adds attention_rows.cl, for operands of `head` elements and results of `width`. */
void include_rows(builder *b, const step *s, const job_shape *shape, int head, int width);
