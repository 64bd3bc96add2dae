/* BERT's encoder for inference, at any size: MiniLM, BERT-base and their kin.
 *
 * Only plain C types cross this interface, so ctypes can call it in libbert.so. A function that
 * returns false or NULL leaves the cause in bert_last_error(). */
#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BERT_API __attribute__((visibility("default")))

enum { BERT_MAX_BATCH = 4096 };

typedef struct bert bert;

/* Builds the model in `folder` for `batch` sentences of up to `length` tokens, in f32, f16 or bf16.
 * A `seed` other than 0 draws the weights. The engine must outlive the network. */
BERT_API bert *bert_create(dnnl_engine_t engine, const char *folder, int batch, int length,
                           dnnl_data_type_t type, uint64_t seed);

/* Looks up `batch` x `length` tokens, of which each sentence has the first `lengths[i]`, copies
 * their embeddings to the device, and waits. */
BERT_API bool bert_set_input(bert *network, dnnl_stream_t stream, const int32_t *tokens,
                             const int32_t *lengths);

/* Queues one pass. It neither waits nor touches the host, so it can be recorded and replayed. */
BERT_API bool bert_run(const bert *network, dnnl_stream_t stream);

/* Waits, and writes `batch` x `length` x bert_width() values. Those of padding mean nothing. */
BERT_API bool bert_read_states(const bert *network, dnnl_stream_t stream, float *states);

BERT_API int bert_width(const bert *network);
/* The device memory that the network holds: weights, activations and scratchpad. */
BERT_API size_t bert_device_bytes(const bert *network);

/* `network` may be NULL. Wait for the streams that run it first. */
BERT_API void bert_destroy(bert *network);

/* The calling thread's last failure, as a sentence. */
BERT_API const char *bert_last_error(void);
