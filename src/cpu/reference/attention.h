/* Single rows of attention in double. The reference is made of them, and the vector implementation
 * uses them to recompute the rows for which f32 was not enough. */
#pragma once

#include "ir/attention.h"
#include "plan/bindings.h"

/* One sequence of a step. Key `shift` is where query 0 stands. */
typedef struct {
    const attention_step *a;
    const view *views;
    const bindings *buffers;
    int64_t batch, length, shift;
    float scale;
} sequence;

sequence attention_sequence(const attention_step *a, const view *views, const bindings *buffers,
                            int64_t batch);
float *workspace_of(const sequence *s, int64_t head, int64_t query);

/* Each of these stores its row's results. */
void attend_query(const sequence *s, int64_t head, int64_t query);
void differentiate_query(const sequence *s, int64_t head, int64_t query);
void differentiate_key(const sequence *s, int64_t key_head, int64_t key);
