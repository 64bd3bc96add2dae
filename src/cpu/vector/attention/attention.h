/* Attention. A piece owns a block of one head's queries, or going backward, of its keys. The
 * "others" are the opposite side: keys for queries, and queries for keys. The piece goes through
 * them a block at a time, and computes the scores of a few rows at once. */
#pragma once

#include "cpu/reference/attention.h"
#include "cpu/vector/tile/tile_product.h"
#include "cpu/vector/vector.h"

enum {
    SCORE_ROWS = 4 * KERNEL_ROWS,
    MOST_OTHERS = MOST_COLUMNS,
    /* In floats: a block of a piece's own rows, and one of the others. */
    OWN_ROOM = 48 * MAX_HEAD_SIZE,
    OTHERS_ROOM = WIDEST_PANEL * MAX_HEAD_SIZE,
    MOST_OWN_ROWS = OWN_ROOM / WIDEST_PANEL,
};

typedef struct {
    vector_task base;
    kernel_set kernels;
    attention_step attention;
    tile_products products;
    view views[ATTENTION_VIEWS];
    /* The same before heads were taken as rows. */
    attention_step given;
    view given_views[ATTENTION_VIEWS];
    bool rows_are_heads;         /* which share their keys, and have one query each */
    int own_rows, others, pitch; /* of blocks; the pitch has room for either head size */
    int64_t query_blocks, key_blocks;
} attention_task;

/* A piece's rows, and the others that they see. */
typedef struct {
    const attention_task *task;
    sequence sequence; /* of the step as it was given */
    int64_t head, first;
    int rows;
    bool owns_keys;
    /* Row i sees the others in [low + i * row_step, high + i * row_step) that are below `end`. */
    int64_t low, high, row_step, end;
} attention_piece;

typedef struct {
    int64_t first, end;
} span;

attention_piece place_attention_piece(const attention_task *t, const bindings *buffers,
                                      int64_t number);
/* One head as a matrix of positions by head size, from position `first` on. */
patch attention_rows(const attention_piece *p, attention_view which, int64_t head, int64_t first);
void load_own_rows(const attention_piece *p, attention_view which, int columns, float *out);
/* Multiplies by the step's scale. Every pass scales the queries, so that all find the same scores.
 */
void scale_rows(const attention_piece *p, float *rows, int pitch, extent size);
/* As prepare_operand_b(), for a block of the others. In training all products take the same kernel.
 */
operand_b prepare_others(const attention_piece *p, patch source, extent size, float *room);
bool is_finite_row(const float *row, int columns);
/* The others that any of `count` rows from `row` on see, within `limits`. */
span seen_by(const attention_piece *p, int row, int count, span limits);
/* Adds the mask of a query's head to the scores, and hides those that their rows do not see.
 * `spare` is as large as the scores. */
void mask_scores(const attention_piece *p, int64_t head, int row, extent size, int64_t first_other,
                 float *scores, float *spare);
/* Applies any dropout to a tile of probabilities, or of their gradients. */
void drop_out(const attention_piece *p, int64_t head, int row, extent size, int64_t first_other,
              float *values, float *spare);

void attend(const void *self, const bindings *buffers, int64_t number);
void differentiate_attention(const void *self, const bindings *buffers, int64_t number);

/* Replaces x by a formula of x and the operand. */
void update_tile(const kernel_set *k, float *x, int pitch, extent size, int op, tile_ref operand);
