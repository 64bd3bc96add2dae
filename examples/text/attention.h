/* A program links one of two forms of attention. attention_composed.c keeps to oneDNN's API. */
#pragma once

#include "text/layers.h"

bool create_key_limits(transformer *t);
/* Each sequence's queries see its first `lengths` keys. It waits. */
bool set_key_limits(const transformer *t, dnnl_stream_t stream, const float *lengths);

/* Projects `source` three ways, and leaves the result in the rows in ATTENDED. */
bool add_self_attention(transformer *t, dnnl_memory_t source, dense projections);

/* Only attention_fused.c has these. */

/* The queries, keys or values inside the rows in PROJECTED. */
dnnl_memory_t projected_heads(transformer *t, int part);
/* Takes the queries in PROJECTED. */
bool add_attention(transformer *t, dnnl_memory_t keys, dnnl_memory_t values);
