#include "graph/primitive.h"

#include "ops/conv/depthwise_post_op.h"

/* Argument i becomes value i. */
static status add_arguments(graph *g, const operation *op)
{
    g->argument_count = op->argument_count;
    for (int i = 0, index; i < op->argument_count; i++)
        TRY(graph_add_value(g, (graph_value){&op->arguments[i]->tensor, op->arguments[i]->slot},
                            &index));
    return dnnl_success;
}

static status add_whole(graph *g, const operation *op)
{
    int *values;
    TRY(graph_add_node(g, op, &values));
    for (int i = 0; i < op->argument_count; i++)
        values[i] = i;
    return dnnl_success;
}

static status add_halves(graph *g, const operation *op, const tensor *middle, operation halves[2])
{
    int between;
    TRY(graph_add_value(g, (graph_value){middle, NO_SLOT}, &between));
    for (int is_second = 0; is_second < 2; is_second++) {
        operation *half = &halves[is_second];
        int *values;
        TRY(create_half(op, is_second, middle, half));
        TRY(graph_add_node(g, half, &values));
        for (int i = 0; i < half->argument_count; i++) {
            const argument *outer =
                operation_argument(op, outer_key(op, is_second, half->arguments[i]->key));
            values[i] = outer ? outer->slot - 1 : between;
        }
    }
    return dnnl_success;
}

status plan_primitive(const operation *op, plan_target target, plan *out)
{
    const bool has_halves = op->type == &convolution_with_depthwise;
    const tensor middle = has_halves ? depthwise_source(op) : no_tensor;
    typedef operation pair[2];
    NEW(pair, parts);
    operation *const halves = *parts;
    graph g = {0};
    status result = add_arguments(&g, op);
    if (result == dnnl_success)
        result = has_halves ? add_halves(&g, op, &middle, halves) : add_whole(&g, op);
    if (result == dnnl_success)
        result = graph_plan(&g, target, out);
    graph_free(&g);
    operation_free(&halves[0]);
    operation_free(&halves[1]);
    return error_about(op->type->name, result);
}
