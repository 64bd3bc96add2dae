#pragma once

#include "api.h"

#include "anydnn/anydnn_model.h"

/* Translates a node of `graph`, and fails with the reason if anydnn cannot run it. The caller
 * destroys `*out`, after a failure too. */
OrtStatus *translate_node(const OrtGraph *graph, const OrtNode *node, anydnn_node_t *out);
