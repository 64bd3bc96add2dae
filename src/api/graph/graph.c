#include "api/primitive/optional.h"
#include "graph/onednn/op_graph.h"
#include "oneapi/dnnl/dnnl_graph.h"

#include <stdlib.h>

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t *graph,
                                                       dnnl_engine_kind_t engine_kind,
                                                       dnnl_fpmath_mode_t mode)
{
    REQUIRE(graph);
    if ((unsigned)engine_kind > dnnl_gpu)
        return invalid("%d is no kind of engine", (int)engine_kind);
    op_graph empty = {engine_kind};
    TRY(dnnl_graph_graph_set_fpmath_mode(&empty, mode, 0));
    op_graph *g = malloc(sizeof *g);
    if (!g)
        return out_of_memory();
    *g = empty;
    *graph = g;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t *graph, dnnl_engine_kind_t engine_kind)
{
    dnnl_fpmath_mode_t mode;
    TRY(dnnl_get_default_fpmath_mode(&mode));
    return dnnl_graph_graph_create_with_fpmath_mode(graph, engine_kind, mode);
}

dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph)
{
    if (graph)
        op_graph_free(graph);
    free(graph);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode,
                                               int apply_to_int)
{
    REQUIRE(graph);
    if (graph->is_finalized)
        return fail(dnnl_invalid_graph, "the graph is finalized, and its mode cannot change");
    if ((unsigned)mode > dnnl_fpmath_mode_tf32)
        return invalid("%d is no floating-point mode", (int)mode);
    graph->fpmath_mode = mode;
    graph->applies_to_integers = apply_to_int;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t *mode,
                                               int *apply_to_int)
{
    REQUIRE(graph);
    GIVE(mode, graph->fpmath_mode);
    GIVE(apply_to_int, graph->applies_to_integers);
    return dnnl_success;
}

dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op)
{
    REQUIRE(graph);
    REQUIRE(op);
    return op_graph_add(graph, op);
}

dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph)
{
    REQUIRE(graph);
    return op_graph_finalize(graph);
}

dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t *finalized)
{
    REQUIRE(graph);
    REQUIRE(finalized);
    *finalized = graph->is_finalized;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                      dnnl_graph_partition_policy_t policy)
{
    REQUIRE(graph);
    return op_graph_partition(graph, policy);
}

dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph, size_t *num)
{
    REQUIRE(graph);
    REQUIRE(num);
    *num = graph->partition_count;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t num,
                                              dnnl_graph_partition_t *partitions)
{
    REQUIRE(graph);
    if (num == 0)
        return fail(dnnl_invalid_graph, "no partition is asked for");
    REQUIRE(partitions);
    if (num != (size_t)graph->partition_count)
        return invalid("the graph has %d partitions, not %zu", graph->partition_count, num);
    for (size_t i = 0; i < num; i++)
        partitions[i] = retain(graph->partitions[i]);
    return dnnl_success;
}

static status partition_one(op_graph *g, const graph_op *op, partition **out)
{
    TRY(op_graph_add(g, op));
    TRY(op_graph_finalize(g));
    TRY(op_graph_partition(g, dnnl_graph_partition_policy_debug));
    return dnnl_graph_graph_get_partitions(g, 1, out);
}

dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t *partition,
                                                  const_dnnl_graph_op_t op,
                                                  dnnl_engine_kind_t ekind)
{
    REQUIRE(partition);
    REQUIRE(op);
    op_graph *g;
    TRY(dnnl_graph_graph_create(&g, ekind));
    const status result = partition_one(g, op, partition);
    dnnl_graph_graph_destroy(g);
    return result;
}
