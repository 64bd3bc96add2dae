/* Operations and the values that pass between them. Every front end makes one of these. */
#pragma once

#include "ops/operation.h"
#include "plan/planner.h"

typedef struct {
    const tensor *tensor;
    int slot; /* of the argument that supplies it; NO_SLOT if it lives only inside the graph */
} graph_value;

typedef struct {
    const operation *op;
    int *values; /* one for each of the operation's arguments */
} graph_node;

/* It borrows its operations and tensors. The nodes are in the order in which they run. */
typedef struct {
    int argument_count, value_count, node_count;
    graph_value *values;
    graph_node *nodes;
} graph;

status graph_add_value(graph *g, graph_value value, int *index);
/* The caller fills in `*values`. */
status graph_add_node(graph *g, const operation *op, int **values);
void graph_free(graph *g);

/* Lowers the nodes, and plans their stages as plan_stages() does. */
status graph_plan(const graph *g, plan_target target, plan *out);
