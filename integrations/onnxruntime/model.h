#pragma once

#include "api.h"

#include "anydnn/anydnn_model.h"

/* Adds a partition's nodes and initializers to `model`, with the inputs and outputs of the node
 * that stands for it, in their order. */
OrtStatus *build_model(anydnn_model_t model, const OrtGraph *graph, const OrtNode *fused);
