/* Cuts a graph into partitions. Terms decide what is fused, so a partition is simply as large as it
 * can be. It has one convolution, though, since callers count on getting those layer by layer. */
#include "core/heap.h"
#include "graph/onednn/op_graph.h"
#include "graph/onednn/schema.h"

#include <string.h>

typedef struct {
    bool is_supported;
    /* The others are those of a cluster. */
    int size, products, exponentials, convolutions;
    int convolution; /* the node of one */
    int exits;       /* no fewer than the edges that leave it */
    int visit, next_to_visit, first;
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
    if (p->facts[from].exits == 1) /* the edge to `to` */
        return false;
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

/* The larger cluster keeps its number, so a node is renumbered at most log2(nodes) times. */
static void join(partitioner *p, int a, int b)
{
    op_node *nodes = p->graph->nodes;
    const int larger = p->facts[a].size < p->facts[b].size ? b : a, smaller = a + b - larger;
    node_facts *kept = &p->facts[larger];
    const node_facts *other = &p->facts[smaller];
    kept->convolution = kept->convolutions ? kept->convolution : other->convolution;
    kept->size += other->size;
    kept->exits += other->exits;
    kept->products += other->products;
    kept->exponentials += other->exponentials;
    kept->convolutions += other->convolutions;
    int last = smaller;
    for (int i = smaller; i >= 0; i = nodes[i].next_in_cluster)
        nodes[last = i].cluster = larger;
    nodes[last].next_in_cluster = nodes[larger].next_in_cluster;
    nodes[larger].next_in_cluster = smaller;
}

/* Puts each list in the order of the nodes, and gives the cluster the number of its first. */
static void renumber_clusters(partitioner *p)
{
    op_node *nodes = p->graph->nodes;
    for (int i = p->graph->node_count - 1; i >= 0; i--) {
        node_facts *cluster = &p->facts[nodes[i].cluster];
        nodes[i].next_in_cluster = cluster->first;
        cluster->first = i;
    }
    for (int i = 0; i < p->graph->node_count; i++)
        nodes[i].cluster = p->facts[nodes[i].cluster].first;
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
            if (nodes[producer].cluster == nodes[i].cluster)
                p->facts[nodes[i].cluster].exits--;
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
        const node_facts *cluster = &p->facts[nodes[producer].cluster];
        if (cluster->products >= PRODUCTS_OF_GRADIENTS && cluster->exponentials)
            join(p, nodes[producer].cluster, i);
    }
}

static status form_clusters(op_graph *g)
{
    NEW_ARRAY(node_facts, facts, g->node_count);
    for (int i = 0; i < g->node_count; i++) {
        const graph_op *op = g->nodes[i].op;
        facts[i] = (node_facts){
            op_is_supported(op),
            .size = 1,
            .products = op->kind == KIND(matmul),
            .exponentials = op->kind == KIND(exp),
            .convolutions = op->kind == KIND(convolution) || op->kind == KIND(conv_transpose),
            .convolution = i,
            .first = -1,
        };
        for (int k = 0; k < op->input_count; k++)
            if (g->nodes[i].producers[k] >= 0)
                facts[g->nodes[i].producers[k]].exits++;
    }
    /* A dequantisation belongs first with what reads it, which can then take the integers. */
    partitioner p = {g, facts};
    join_along_edges(&p, false);
    join_along_edges(&p, true);
    join_ends(&p);
    renumber_clusters(&p);
    return dnnl_success;
}

/* An output is a port unless it is read in its own cluster, and nowhere else. */
enum { READ_INSIDE = 1, READ_OUTSIDE = 2 };

static void find_uses(op_graph *g)
{
    for (const op_node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        memset(n->uses, 0, n->op->output_count * sizeof *n->uses);
        for (int k = 0; k < n->op->input_count; k++) {
            if (n->producers[k] < 0)
                continue;
            const op_node *from = &g->nodes[n->producers[k]];
            const int output =
                logical_find(from->op->outputs, from->op->output_count, n->op->inputs[k].id);
            const bool is_inside = from->cluster == n->cluster && n->op->kind != KIND(end);
            from->uses[output] |= is_inside ? READ_INSIDE : READ_OUTSIDE;
        }
    }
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
            if (n->uses[k] != READ_INSIDE)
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
    find_uses(g);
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
