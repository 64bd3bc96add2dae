/* A primitive as a graph: one node, or two for a convolution with a depthwise post-op. */
#pragma once

#include "graph/graph.h"

/* As graph_plan(). */
status plan_primitive(const operation *op, plan_target target, plan *out);
