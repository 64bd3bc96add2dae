/* The struct behind dnnl_graph_graph_t. */
#pragma once

#include "graph/onednn/partition.h"

typedef struct {
    graph_op *op;
    int *producers; /* for each input, the node that gives it, or -1 */
    int *uses;      /* for each output, where it is read; in the allocation of `producers` */

    /* Nodes are gathered in clusters. A cluster's number is that of its first node. */
    int cluster, next_in_cluster; /* -1 ends the list */
} op_node;

typedef struct dnnl_graph_graph {
    dnnl_engine_kind_t engine_kind;
    dnnl_fpmath_mode_t fpmath_mode;
    bool applies_to_integers;
    bool is_finalized; /* then producers come before their consumers */
    int node_count, partition_count;
    op_node *nodes;
    void *ops_by_id; /* a tree for tsearch() */
    partition **partitions;
} op_graph;

status op_graph_add(op_graph *g, const graph_op *op);
status op_graph_finalize(op_graph *g);
/* Replaces its partitions. */
status op_graph_partition(op_graph *g, dnnl_graph_partition_policy_t policy);
void op_graph_drop_partitions(op_graph *g);
/* Frees what it holds. */
void op_graph_free(op_graph *g);

/* Makes each node a cluster of its own. */
void separate_clusters(op_graph *g);
/* Lists the clusters, each after those that it reads from. Fails if they form a cycle. */
status sort_clusters(const op_graph *g, int *order, int *count);
