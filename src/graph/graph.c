#include "graph/graph.h"

#include <stdlib.h>

status graph_add_value(graph *g, graph_value value, int *index)
{
    graph_value *added = APPEND(g->values, g->value_count);
    if (!added)
        return out_of_memory();
    *added = value;
    *index = g->value_count - 1;
    return dnnl_success;
}

status graph_add_node(graph *g, const operation *op, int **values)
{
    graph_node *added = APPEND(g->nodes, g->node_count);
    if (added)
        *added = (graph_node){op, *values = calloc(op->argument_count, sizeof **values)};
    return added && added->values ? dnnl_success : out_of_memory();
}

void graph_free(graph *g)
{
    for (int i = 0; i < g->node_count; i++)
        free(g->nodes[i].values);
    free(g->nodes);
    free(g->values);
    *g = (graph){0};
}

static status lower_node(const graph_node *node, const int *slots, bool packs_weights,
                         stage_list *l)
{
    operation bound;
    status result = copy_arguments(&bound, node->op);
    for (int i = 0; i < bound.argument_count && result == dnnl_success; i++)
        bound.arguments[i]->slot = slots[node->values[i]];
    if (result == dnnl_success)
        result = operation_lower(&bound, packs_weights, l);
    free_arguments(&bound);
    return result;
}

static status lower_nodes(const graph *g, bool packs_weights, stage_list *l)
{
    TRY(stages_init(l, g->argument_count));
    int *slots = calloc(g->value_count, sizeof *slots);
    if (!slots)
        return out_of_memory();
    for (int i = 0; i < g->value_count; i++) {
        const graph_value *v = &g->values[i];
        slots[i] = v->slot != NO_SLOT
                       ? v->slot
                       : stages_temporary(l, dnnl_u8, (int64_t)tensor_reach(v->tensor)).slot;
    }
    status result = dnnl_success;
    for (int i = 0; i < g->node_count && result == dnnl_success; i++)
        result = lower_node(&g->nodes[i], slots, packs_weights, l);
    free(slots);
    return result;
}

static status lower_and_plan(const graph *g, bool packs_weights, plan_target *target, plan *out)
{
    stage_list l;
    status result = lower_nodes(g, packs_weights, &l);
    if (result == dnnl_success)
        result = plan_stages(&l, target, out);
    stages_free(&l);
    return result;
}

/* Not every device can multiply quantised weights as they are stored. */
status graph_plan(const graph *g, plan_target target, plan *out)
{
    *out = (plan){0};
    bool may_pack = false;
    for (int i = 0; i < g->node_count; i++)
        may_pack |= may_pack_weights(g->nodes[i].op);
    const status packed = may_pack ? lower_and_plan(g, true, &target, out) : dnnl_unimplemented;
    return packed == dnnl_unimplemented ? lower_and_plan(g, false, &target, out) : packed;
}
