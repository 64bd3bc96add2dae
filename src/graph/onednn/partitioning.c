/* Cuts a graph into partitions. Terms decide what is fused, so a partition is simply as large as it
 * can be. It has one convolution, though, since callers count on getting those layer by layer. */
#include "core/heap.h"
#include "graph/onednn/op_graph.h"
#include "graph/onednn/schema.h"

typedef struct {
    bool is_supported;
    int convolutions; /* of a cluster, */
    int convolution;  /* and the node of one */
    int visit, next_to_visit;
} node_facts;

typedef struct {
    op_graph *graph;
    node_facts *facts;
    int visits;
} partitioner;

/* Whether cluster `to` reads from `from` by way of a third. Joining them would close a cycle. */
static bool has_detour(partitioner *p, int from, int to)
{
    const op_node *nodes = p->graph->nodes;
    p->facts[to].visit = ++p->visits;
    p->facts[to].next_to_visit = -1;
    for (int at = to; at >= 0; at = p->facts[at].next_to_visit)
        for (int i = at; i >= 0; i = nodes[i].next_in_cluster)
            for (int k = 0; k < nodes[i].op->input_count; k++) {
                const int source =
                    nodes[i].producers[k] < 0 ? at : nodes[nodes[i].producers[k]].cluster;
                if (source == from && at != to)
                    return true;
                if (source == from || p->facts[source].visit == p->visits)
                    continue;
                p->facts[source].visit = p->visits;
                p->facts[source].next_to_visit = p->facts[at].next_to_visit;
                p->facts[at].next_to_visit = source;
            }
    return false;
}

static bool is_pointwise(const graph_op *op)
{
    const logical_tensor *weights = &op->inputs[1];
    const int first_tap = attr_is(op, ATTR(weights_format), "OIX") ? 2 : 0;
    return op->kind == KIND(convolution) && attr_integer(op, ATTR(groups), 1) == 1 &&
           weights->ndims == 4 && weights->dims[first_tap] == 1 &&
           weights->dims[first_tap + 1] == 1;
}

/* A depthwise convolution may follow one of 1 x 1. */
static bool convolutions_fit(const partitioner *p, int from, int to)
{
    const node_facts *a = &p->facts[from], *b = &p->facts[to];
    if (!a->convolutions || !b->convolutions)
        return true;
    const graph_op *second = p->graph->nodes[b->convolution].op;
    const logical_tensor *weights = &second->inputs[1];
    const int inputs = attr_is(second, ATTR(weights_format), "OIX") ? 1 : 2;
    return a->convolutions + b->convolutions == 2 &&
           is_pointwise(p->graph->nodes[a->convolution].op) && second->kind == KIND(convolution) &&
           attr_integer(second, ATTR(groups), 1) > 1 && weights->ndims == 4 &&
           weights->dims[inputs] == 1;
}

/* The lists stay in the order of the nodes. */
static void join(partitioner *p, int a, int b)
{
    op_node *nodes = p->graph->nodes;
    const int first = a < b ? a : b;
    node_facts *kept = &p->facts[first];
    const node_facts *other = &p->facts[a + b - first];
    kept->convolution = kept->convolutions ? kept->convolution : other->convolution;
    kept->convolutions += other->convolutions;
    for (int head, *link = &head; a >= 0 || b >= 0; link = &nodes[*link].next_in_cluster) {
        int *earlier = b < 0 || (a >= 0 && a < b) ? &a : &b;
        *link = *earlier;
        nodes[*link].cluster = first;
        *earlier = nodes[*link].next_in_cluster;
    }
}

/* Joins nodes to their producers: either those that dequantise, or all others. */
static void join_along_edges(partitioner *p, bool dequantizing)
{
    const op_node *nodes = p->graph->nodes;
    for (int i = 0; i < p->graph->node_count; i++) {
        const graph_op *op = nodes[i].op;
        if (!p->facts[i].is_supported ||
            dequantizing != (op->kind == KIND(dequantize) || op->kind == KIND(dynamic_dequantize)))
            continue;
        for (int k = 0; k < op->input_count; k++) {
            const int producer = nodes[i].producers[k];
            if (producer < 0 || !p->facts[producer].is_supported)
                continue;
            const int from = nodes[producer].cluster, to = nodes[i].cluster;
            if (from != to && convolutions_fit(p, from, to) && !has_detour(p, from, to))
                join(p, from, to);
        }
    }
}

/* In the backward pattern of attention, an End op asks for the gradient of the mask. */
static void join_ends(partitioner *p)
{
    enum { PRODUCTS_OF_GRADIENTS = 4 };
    const op_node *nodes = p->graph->nodes;
    for (int i = 0; i < p->graph->node_count; i++) {
        const int producer = nodes[i].op->kind == KIND(end) ? nodes[i].producers[0] : -1;
        if (producer < 0 || nodes[producer].op->kind != KIND(multiply))
            continue;
        int products = 0, exponentials = 0;
        for (int k = nodes[producer].cluster; k >= 0; k = nodes[k].next_in_cluster) {
            products += nodes[k].op->kind == KIND(matmul);
            exponentials += nodes[k].op->kind == KIND(exp);
        }
        if (products >= PRODUCTS_OF_GRADIENTS && exponentials)
            join(p, nodes[producer].cluster, i);
    }
}

static status form_clusters(op_graph *g)
{
    NEW_ARRAY(node_facts, facts, g->node_count);
    for (int i = 0; i < g->node_count; i++) {
        const graph_op *op = g->nodes[i].op;
        facts[i] =
            (node_facts){op_is_supported(op),
                         op->kind == KIND(convolution) || op->kind == KIND(conv_transpose), i};
    }
    /* A dequantisation belongs first with what reads it, which can then take the integers. */
    partitioner p = {g, facts};
    join_along_edges(&p, false);
    join_along_edges(&p, true);
    join_ends(&p);
    return dnnl_success;
}

/* An output is a port unless it is read in its own cluster, and nowhere else. */
static bool is_port(const op_graph *g, int node, size_t id)
{
    bool is_read = false;
    for (int i = node + 1; i < g->node_count; i++)
        for (int k = 0; k < g->nodes[i].op->input_count; k++)
            if (g->nodes[i].producers[k] == node && g->nodes[i].op->inputs[k].id == id) {
                if (g->nodes[i].cluster != g->nodes[node].cluster ||
                    g->nodes[i].op->kind == KIND(end))
                    return true;
                is_read = true;
            }
    return !is_read;
}

static status add_partition(op_graph *g, int cluster)
{
    partition *p;
    TRY(partition_create(&p, g->engine_kind, g->fpmath_mode));
    partition **slot = APPEND(g->partitions, g->partition_count);
    if (!slot) {
        release(p);
        return out_of_memory();
    }
    *slot = p;
    for (int i = cluster; i >= 0; i = g->nodes[i].next_in_cluster) {
        const op_node *n = &g->nodes[i];
        TRY(partition_add_op(p, n->op));
        for (int k = 0; k < n->op->input_count; k++)
            if (n->producers[k] < 0 || g->nodes[n->producers[k]].cluster != cluster)
                TRY(op_add_port(p->ports, false, &n->op->inputs[k]));
        for (int k = 0; k < n->op->output_count; k++)
            if (is_port(g, i, n->op->outputs[k].id))
                TRY(op_add_port(p->ports, true, &n->op->outputs[k]));
    }
    return dnnl_success;
}

status op_graph_partition(op_graph *g, dnnl_graph_partition_policy_t policy)
{
    if (!g->is_finalized)
        return fail(dnnl_invalid_graph, "the graph is not finalized");
    if (policy != dnnl_graph_partition_policy_fusion && policy != dnnl_graph_partition_policy_debug)
        return invalid("%d is no partition policy", (int)policy);
    op_graph_drop_partitions(g);
    separate_clusters(g);
    if (policy == dnnl_graph_partition_policy_fusion)
        TRY(form_clusters(g));
    NEW_ARRAY(int, order, g->node_count);
    int count;
    TRY(sort_clusters(g, order, &count));
    status result = dnnl_success;
    for (int i = 0; i < count && result == dnnl_success; i++)
        result = add_partition(g, order[i]);
    if (result != dnnl_success)
        op_graph_drop_partitions(g);
    return result;
}
