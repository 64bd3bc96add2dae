/* ResNet-50 v1.5 for inference, on oneDNN's C API.
 *
 * Only plain C types cross this interface, so ctypes can call it in libresnet50.so. A function that
 * returns false or NULL leaves the cause in resnet50_last_error(). */
#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RESNET50_API __attribute__((visibility("default")))

enum {
    RESNET50_SIDE = 224,
    RESNET50_IMAGE_VALUES = 3 * RESNET50_SIDE * RESNET50_SIDE,
    RESNET50_CLASSES = 1000,
    RESNET50_MAX_BATCH = 4096,
};

typedef struct resnet50 resnet50;

/* Builds the network for `batch` images in `type`: dnnl_f32, dnnl_f16 or dnnl_bf16. `weights_path`
 * names the safetensors file of microsoft/resnet-50; if it is NULL, the weights are drawn from
 * `seed`. The engine must outlive the network. */
RESNET50_API resnet50 *resnet50_create(dnnl_engine_t engine, int batch, dnnl_data_type_t type,
                                       const char *weights_path, uint64_t seed);

/* Copies `batch` x 3 x 224 x 224 normalised values to the device, and waits. The input stays until
 * it is set again. */
RESNET50_API bool resnet50_set_input(resnet50 *network, dnnl_stream_t stream, const float *images);

/* Queues one pass on `stream`. It neither waits nor copies to or from the host, so it can be
 * recorded and replayed. */
RESNET50_API bool resnet50_run(const resnet50 *network, dnnl_stream_t stream);

/* These wait for `stream`, and write `batch` x 1000 values. */
RESNET50_API bool resnet50_read_logits(const resnet50 *network, dnnl_stream_t stream,
                                       float *logits);
RESNET50_API bool resnet50_read_probabilities(const resnet50 *network, dnnl_stream_t stream,
                                              float *probabilities);

/* The device memory that the network holds: weights, input, activations and scratchpad. */
RESNET50_API size_t resnet50_device_bytes(const resnet50 *network);

/* `network` may be NULL. Wait for the streams that run it first. */
RESNET50_API void resnet50_destroy(resnet50 *network);

/* The calling thread's last failure, as a sentence. */
RESNET50_API const char *resnet50_last_error(void);
