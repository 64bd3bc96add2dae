/* A partition of the graph, which ONNX Runtime sees as one node and anydnn as a model. */
#pragma once

#include "provider.h"

OrtStatus *partition_create(OrtNodeComputeInfo **out, provider *owner, const OrtGraph *graph,
                            const OrtNode *fused);

void partition_destroy(OrtNodeComputeInfo *self);
