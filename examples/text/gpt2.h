/* GPT-2 as a decoder: it takes one token at a time, and keeps the keys and values on the device. */
#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct gpt2 gpt2;

/* Builds the model in `folder`, with a cache for `capacity` tokens, in f32, f16 or bf16. A `seed`
 * other than 0 draws the weights. The engine must outlive the network. */
gpt2 *gpt2_create(dnnl_engine_t engine, const char *folder, int capacity, dnnl_data_type_t type,
                  uint64_t seed);

/* Appends `token` to the text, and finds the likeliest one to follow. It waits for `stream`. */
bool gpt2_step(gpt2 *network, dnnl_stream_t stream, int32_t token, int32_t *likeliest);

/* `network` may be NULL. */
void gpt2_destroy(gpt2 *network);
