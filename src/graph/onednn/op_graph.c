#include "graph/onednn/op_graph.h"

#include "core/heap.h"
#include "graph/onednn/schema.h"

#include <search.h>
#include <stdlib.h>

static int by_op_id(const void *a, const void *b)
{
    const graph_op *x = a, *y = b;
    return (x->id > y->id) - (x->id < y->id);
}

status op_graph_add(op_graph *g, const graph_op *op)
{
    if (g->is_finalized)
        return fail(dnnl_invalid_graph, "the graph is finalized, and takes no more ops");
    if (tfind(op, &g->ops_by_id, by_op_id))
        return dnnl_success;
    TRY(op_check(op));
    graph_op *copy;
    TRY(op_copy(&copy, op));
    int *producers = calloc(op->input_count + op->output_count + 1, sizeof *producers);
    const bool is_listed = producers && tsearch(copy, &g->ops_by_id, by_op_id);
    op_node *added = is_listed ? APPEND(g->nodes, g->node_count) : NULL;
    if (!added) {
        tdelete(copy, &g->ops_by_id, by_op_id);
        free(producers);
        release(copy);
        return out_of_memory();
    }
    *added = (op_node){copy, producers, producers + op->input_count};
    return dnnl_success;
}

/* One mention of a logical tensor. */
typedef struct {
    const logical_tensor *tensor;
    int node, input; /* -1 for an output */
} mention;

/* Outputs come first. */
static int by_id(const void *a, const void *b)
{
    const mention *x = a, *y = b;
    return x->tensor->id == y->tensor->id  ? x->input - y->input
           : x->tensor->id < y->tensor->id ? -1
                                           : 1;
}

static bool describe_the_same(const logical_tensor *a, const logical_tensor *b)
{
    if (a->data_type != b->data_type || !logical_has_shape(a))
        return a->data_type == b->data_type;
    const shape s = logical_shape(a);
    return logical_admits(b, &s);
}

static status connect_nodes(op_graph *g)
{
    int count = 0;
    for (int i = 0; i < g->node_count; i++)
        count += g->nodes[i].op->input_count + g->nodes[i].op->output_count;
    NEW_ARRAY(mention, all, count);
    count = 0;
    for (int i = 0; i < g->node_count; i++) {
        const graph_op *op = g->nodes[i].op;
        for (int k = 0; k < op->input_count; k++)
            all[count++] = (mention){&op->inputs[k], i, k};
        for (int k = 0; k < op->output_count; k++)
            all[count++] = (mention){&op->outputs[k], i, -1};
    }
    qsort(all, count, sizeof *all, by_id);
    for (const mention *m = all, *first = all; m < all + count; m++) {
        const size_t id = m->tensor->id;
        first = first->tensor->id == id ? first : m;
        if (!describe_the_same(first->tensor, m->tensor))
            return fail(dnnl_invalid_graph, "logical tensor %zu has two types or shapes", id);
        if (m->input >= 0)
            g->nodes[m->node].producers[m->input] = first->input < 0 ? first->node : -1;
        else if (m != first)
            return fail(dnnl_invalid_graph, "logical tensor %zu is an output twice", id);
    }
    return dnnl_success;
}

void separate_clusters(op_graph *g)
{
    for (int i = 0; i < g->node_count; i++) {
        g->nodes[i].cluster = i;
        g->nodes[i].next_in_cluster = -1;
    }
}

/* How far a depth-first walk has come in one cluster. */
typedef struct {
    enum { UNSEEN, OPEN, LISTED } state;
    int caller, node, input;
} walk_frame;

status sort_clusters(const op_graph *g, int *order, int *count)
{
    NEW_ARRAY(walk_frame, frames, g->node_count);
    for (int i = 0; i < g->node_count; i++)
        frames[i] = (walk_frame){UNSEEN};
    *count = 0;
    for (int start = 0; start < g->node_count; start++) {
        if (g->nodes[start].cluster != start || frames[start].state != UNSEEN)
            continue;
        frames[start] = (walk_frame){OPEN, -1, start};
        for (int at = start; at >= 0;) {
            walk_frame *f = &frames[at];
            if (f->node < 0) {
                f->state = LISTED;
                order[(*count)++] = at;
                at = f->caller;
                continue;
            }
            const op_node *n = &g->nodes[f->node];
            if (f->input == n->op->input_count) {
                *f = (walk_frame){OPEN, f->caller, n->next_in_cluster};
                continue;
            }
            const int producer = n->producers[f->input++];
            const int from = producer < 0 ? -1 : g->nodes[producer].cluster;
            if (from < 0 || frames[from].state == LISTED || (from == at && producer != f->node))
                continue;
            if (frames[from].state == OPEN)
                return about_op(n->op, fail(dnnl_invalid_graph, "it depends on its own output"));
            frames[from] = (walk_frame){OPEN, at, from};
            at = from;
        }
    }
    return dnnl_success;
}

status op_graph_finalize(op_graph *g)
{
    if (g->is_finalized)
        return dnnl_success;
    TRY(connect_nodes(g));
    separate_clusters(g);
    NEW_ARRAY(int, order, g->node_count);
    NEW_ARRAY(op_node, sorted, g->node_count);
    int count;
    TRY(sort_clusters(g, order, &count));
    for (int i = 0; i < count; i++)
        sorted[i] = g->nodes[order[i]];
    for (int i = 0; i < count; i++)
        g->nodes[i] = sorted[i];
    TRY(connect_nodes(g));
    g->is_finalized = true;
    return dnnl_success;
}

void op_graph_drop_partitions(op_graph *g)
{
    while (g->partition_count)
        release(g->partitions[--g->partition_count]);
}

void op_graph_free(op_graph *g)
{
    op_graph_drop_partitions(g);
    free((void *)g->partitions);
    for (int i = 0; i < g->node_count; i++) {
        tdelete(g->nodes[i].op, &g->ops_by_id, by_op_id);
        release(g->nodes[i].op);
        free(g->nodes[i].producers);
    }
    free(g->nodes);
}
