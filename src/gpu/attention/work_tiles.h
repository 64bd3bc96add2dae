/* What the planners of attention share. Passes and work tiles are explained in
 * kernels/portable/attention/attention.cl. */
#pragma once

#include "gpu/codegen/builder.h"

typedef enum { PASS_FORWARD, PASS_QUERY_GRADIENT, PASS_KEY_GRADIENT } attention_pass;

typedef struct {
    attention_pass pass;
    int tile_m, tile_n;
    bool packs_gqa;
    int splits;        /* forward, of the keys (split-KV); backward, of the head's elements */
    int groups;        /* of a persistent kernel; 0 for one group per work tile */
    bool is_packed;    /* by plan_packed() */
    bool is_projected; /* the kernel computes the operands, and its one tile starts at key 0 */
} work_shape;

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
/* The rows that one head's work tiles cover. */
int64_t count_rows(const attention_step *a, const work_shape *shape);
int64_t count_work_tiles(const attention_step *a, const work_shape *shape);
/* The column tiles of an average work tile, if the sequence has all its keys. */
double count_steps(const attention_step *a, const work_shape *shape);

/* Adds the arguments and the code of attention.cl. */
void add_attention(builder *b, const step *s, const work_shape *shape);
/* Adds recompute_attention.cl. A row has `lanes` items, each with `elements` of the result that lie
 * `apart` elements apart. */
void include_recomputation(builder *b, const work_shape *shape, int lanes, int elements, int apart);

/* Split-KV (split_kv.c). */

/* The floats between one split of a result and the next. They are stored in pairs. */
int64_t split_size(const attention_step *a);
/* The number of splits that fills a device with `resident` groups on each compute unit. */
int choose_splits(const planner *p, const step *s, work_shape shape, int resident);

typedef status attention_planner(planner *p, const step *s, const void *choice);
/* With several splits, `plan_inner` gets a step that writes them to scratch memory, and a second
 * kernel combines them. */
status plan_split_kv(planner *p, const step *s, int splits, attention_planner *plan_inner,
                     const void *choice);

/* Tensor cores (packing.c). */

status check_16_bits(const step *s);
/* Whether the view's lines are contiguous and aligned. */
bool is_packed(const planner *p, const step *s, attention_view which);
/* `plan_inner` gets a step whose views are packed, in scratch where they were not. */
status plan_packed(planner *p, const step *s, attention_planner *plan_inner, const void *choice);
/* Adds attention_rows.cl, for operands of `head` elements and results of `width`. */
void include_rows(builder *b, const step *s, const work_shape *shape, int head, int width);
