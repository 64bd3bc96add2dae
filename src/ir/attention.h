/* The attention step. Its epilogue has no program and no axes: it only holds the views. */
#pragma once

#include "ir/epilogue.h"

/* Positions and their sums stay within 32 bits. */
enum { MAX_HEAD_SIZE = 256, MAX_SEQUENCE_LENGTH = 1 << 28 };

/* The views. Each has the axes [batch, head, position, element]; an absent one has no type. */
typedef enum {
    ATTENTION_QUERIES,
    ATTENTION_KEYS,
    ATTENTION_VALUES,
    ATTENTION_RESULT, /* going backward, its gradient */
    ATTENTION_QUERY_GRADIENT,
    ATTENTION_KEY_GRADIENT,
    ATTENTION_VALUE_GRADIENT,
    ATTENTION_MASK,      /* its elements are the keys */
    ATTENTION_LENGTHS,   /* varies by batch alone */
    ATTENTION_WORKSPACE, /* f32; ir/logsumexp.h describes its elements */
    /* Going backward, two floats for each query: a copy of its logsumexp, and delta, the product of
     * its result and that one's gradient. Each head's are dense and start on 16 bytes. */
    ATTENTION_STATISTICS,
    /* One float of any value, which multiplies or divides the step's scale. */
    ATTENTION_SCALE,
    /* Dropout: a byte for each probability, which counts `kept_scale` times if that is 1, and not
     * at all if it is 0. */
    ATTENTION_KEPT,
    ATTENTION_VIEWS
} attention_view;

enum { ATTENTION_RANK = 4, WORKSPACE_PER_QUERY = 4 };

typedef struct {
    int64_t batches, heads, key_heads, queries, keys, key_size, value_size;
    /* Query i sees key j if -before <= j - (length - queries + i) <= after. They are at most `keys`
     * and `queries`, which limit nothing. */
    int64_t before, after;
    float scale;
    bool is_backward;
    bool divides;          /* by ATTENTION_SCALE */
    bool rounds_logsumexp; /* the workspace has it as one f32, also for a recomputed row */
    float kept_scale;
} attention_step;

void attention_dims(const attention_step *a, attention_view which, int64_t dims[ATTENTION_RANK]);
bool attention_writes(const attention_step *a, attention_view which);
