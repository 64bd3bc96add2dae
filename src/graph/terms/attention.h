/* Attention as one term, and in pieces for what the step does not take. */
#pragma once

#include "graph/terms/term.h"

/* Those of TERM_ATTENTION. The last three are only for the gradients. */
typedef enum {
    OF_QUERIES,
    OF_KEYS,
    OF_VALUES,
    OF_MASK,
    OF_LENGTHS,
    OF_FACTOR,
    OF_KEPT,
    OF_RESULT_GRADIENT,
    OF_WORKSPACE,
    OF_DELTA,
    ATTENTION_OPERANDS
} attention_operand;

typedef struct {
    term *queries, *keys, *values; /* [batch, head, position, element] */
    term *mask;                    /* is added to the scores, or null */
    term *lengths;                 /* s32 [batch], or null */
    double scale;
    int64_t before, after; /* as in ir/attention.h; negative for no limit */
    term *factor;          /* one float that each run supplies for the scale, or null */
    bool divides;          /* by that */
    term *kept;            /* bool for each probability, which dropout keeps; null for none */
    double kept_scale;     /* of those; only fused attention takes dropout */
} attention_inputs;

/* Whether an attention step takes these types and sizes. */
bool attention_is_fused(const attention_inputs *a);
term *term_attention(attention_inputs a);
/* The same in pieces, [batch, head, query, key]: the scaled scores; those with all that hides keys;
 * and the result from probabilities. */
term *attention_scores(const attention_inputs *a);
term *attention_masked(const attention_inputs *a, term *scores);
term *attention_softmax(term *masked);
term *attention_result(const attention_inputs *a, term *probabilities);

/* How many neighbouring heads are copies of one, and the first of each such run. */
int64_t count_repeated_heads(const term *heads);
term *one_head_in(term *heads, int64_t repeats);

/* Another output of the step that computes a TERM_ATTENTION. */
term *attention_output(const term *t, attention_view which);
/* Of each query of a TERM_ATTENTION, [batch, head, query, 1]; `if_empty` where it sees no key. */
term *attention_logsumexp(const term *t, double if_empty);
/* One of the three. The probabilities are exp(score - logsumexp), and `delta`
 * is each query's product of the result and its gradient. */
term *attention_gradient(attention_inputs a, attention_view which, term *result_gradient,
                         term *logsumexp, term *delta);
