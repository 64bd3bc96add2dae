/* A partition as a model of anydnn's. It copies the initializers, unless ONNX Runtime keeps them
 * for it. They are then inputs of the partition's node, and the model reads them where they lie. */
#pragma once

#include "provider.h"

#include "anydnn/anydnn_model.h"

typedef struct model_part model_part;

typedef struct {
    provider *owner;
    anydnn_model_t model; /* null after a failure to build it again */
    size_t input_count, output_count;
    size_t *ports;     /* which input of the node each of the model's is */
    model_part *parts; /* from which to build it again, if ONNX Runtime keeps the initializers */
} partition_model;

/* Release `out` even if this fails. */
OrtStatus *partition_model_create(partition_model *out, provider *owner, const OrtGraph *graph,
                                  const OrtNode *fused);
/* Builds the model again if an initializer has moved, as it may before the first run. */
OrtStatus *follow_initializers(partition_model *m, const OrtKernelContext *context);
void partition_model_release(partition_model *m);
