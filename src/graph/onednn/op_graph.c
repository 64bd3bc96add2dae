#include "graph/onednn/op_graph.h"

#include "core/heap.h"
#include "graph/onednn/schema.h"

#include <stdlib.h>

status op_graph_add(op_graph *g, const graph_op *op)
{
    if (g->is_finalized)
        return fail(dnnl_invalid_graph, "the graph is finalized, and takes no more ops");
    for (int i = 0; i < g->node_count; i++)
        if (g->nodes[i].op->id == op->id)
            return dnnl_success;
    TRY(op_check(op));
    graph_op *copy;
    TRY(op_copy(&copy, op));
    int *producers = calloc(op->input_count + 1, sizeof *producers);
    op_node *added = producers ? APPEND(g->nodes, g->node_count) : NULL;
    if (!added) {
        free(producers);
        release(copy);
        return out_of_memory();
    }
    *added = (op_node){copy, producers};
    return dnnl_success;
}

typedef struct {
    size_t id;
    const logical_tensor *tensor;
    int node;
} produced;

static int by_id(const void *a, const void *b)
{
    const size_t x = ((const produced *)a)->id, y = ((const produced *)b)->id;
    return (x > y) - (x < y);
}

static status check_edge(const logical_tensor *from, const logical_tensor *to)
{
    bool agree = from->data_type == to->data_type;
    if (agree && logical_has_shape(from)) {
        const shape s = logical_shape(from);
        agree = logical_admits(to, &s);
    }
    return agree
               ? dnnl_success
               : fail(dnnl_invalid_graph,
                      "logical tensor %zu is given with another type or shape than it is read with",
                      to->id);
}

static status connect_nodes(op_graph *g)
{
    int count = 0;
    for (int i = 0; i < g->node_count; i++)
        count += g->nodes[i].op->output_count;
    NEW_ARRAY(produced, all, count);
    for (int i = 0, next = 0; i < g->node_count; i++)
        for (int k = 0; k < g->nodes[i].op->output_count; k++) {
            const logical_tensor *t = &g->nodes[i].op->outputs[k];
            all[next++] = (produced){t->id, t, i};
        }
    qsort(all, count, sizeof *all, by_id);
    for (int i = 1; i < count; i++)
        if (by_id(&all[i - 1], &all[i]) == 0)
            return fail(dnnl_invalid_graph, "logical tensor %zu is an output twice", all[i].id);
    for (int i = 0; i < g->node_count; i++)
        for (int k = 0; k < g->nodes[i].op->input_count; k++) {
            const logical_tensor *t = &g->nodes[i].op->inputs[k];
            const produced *from = bsearch(&(produced){t->id}, all, count, sizeof *all, by_id);
            g->nodes[i].producers[k] = from ? from->node : -1;
            if (from)
                TRY(check_edge(from->tensor, t));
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
    __attribute__((cleanup(heap_release))) walk_frame *const frames =
        calloc(g->node_count + 1, sizeof *frames);
    if (!frames)
        return out_of_memory();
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
        release(g->nodes[i].op);
        free(g->nodes[i].producers);
    }
    free(g->nodes);
}
