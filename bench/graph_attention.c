/* Times attention through the Graph API beside the attention primitive, on the first GPU engine or
 * else the CPU. The graph is that of oneDNN's example: f16, with a scale and a mask in memory. Both
 * run on the same buffers, and take turns. */
#include "anydnn/anydnn.h"
#include "anydnn/anydnn_attention.h"
#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 32, HEADS = 16, LENGTH = 384, HEAD_SIZE = 64, CALLS = 20, ROUNDS = 15 };
enum { QUERIES, KEYS, SCALE, MASK, VALUES, RESULT, SCORES, SCALED, MASKED, PROBABILITIES, TENSORS };
enum { F16_EIGHT = 0x4800 };

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_graph_logical_tensor_t described[TENSORS];
static dnnl_memory_desc_t layouts[RESULT + 1];
static dnnl_memory_t memories[RESULT + 1];
static dnnl_graph_tensor_t tensors[RESULT + 1];
static dnnl_graph_compiled_partition_t compiled;
static dnnl_primitive_t primitive;

static void must(dnnl_status_t status)
{
    if (status != dnnl_success) {
        fprintf(stderr, "%s\n", anydnn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void make_tensor(int id)
{
    const int rank = id == SCALE ? 1 : 4;
    const dnnl_dims_t dims = {id == SCALE ? 1 : BATCH, id == MASK ? 1 : HEADS, LENGTH,
                              id == MASK || id > RESULT ? LENGTH : HEAD_SIZE};
    must(dnnl_graph_logical_tensor_init_with_dims(
        &described[id], id, id > RESULT && id != PROBABILITIES ? dnnl_f32 : dnnl_f16, rank, dims,
        dnnl_graph_layout_type_strided, dnnl_graph_tensor_property_undef));
    if (id > RESULT)
        return;
    uint16_t *values;
    void *handle;
    must(dnnl_memory_desc_create_with_strides(&layouts[id], rank, dims, dnnl_f16, NULL));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    must(dnnl_memory_create(&memories[id], layouts[id], engine, DNNL_MEMORY_ALLOCATE));
    must(dnnl_memory_map_data(memories[id], (void **)&values));
    /* Either sign, and from 1/4 to 1. */
    for (size_t i = 0; i < dnnl_memory_desc_get_size(layouts[id]) / sizeof *values; i++)
        values[i] = id == SCALE ? F16_EIGHT : 0x3400 + (random() & 0x87ff);
    must(dnnl_memory_unmap_data(memories[id], values));
    must(dnnl_memory_get_data_handle(memories[id], &handle));
    must(dnnl_graph_tensor_create(&tensors[id], &described[id], engine, handle));
}

static void add_op(dnnl_graph_graph_t graph, dnnl_graph_op_kind_t kind, int x, int y, int result)
{
    dnnl_graph_op_t op;
    must(dnnl_graph_op_create(&op, result, kind, ""));
    must(dnnl_graph_op_add_input(op, &described[x]));
    if (kind == dnnl_graph_op_softmax)
        must(dnnl_graph_op_set_attr_s64(op, dnnl_graph_op_attr_axis, &(int64_t){-1}, 0));
    else
        must(dnnl_graph_op_add_input(op, &described[y]));
    if (y == KEYS)
        must(dnnl_graph_op_set_attr_bool(op, dnnl_graph_op_attr_transpose_b, &(uint8_t){1}, 0));
    must(dnnl_graph_op_add_output(op, &described[result]));
    must(dnnl_graph_add_op(graph, op));
    must(dnnl_graph_op_destroy(op));
}

static void compile_graph(dnnl_engine_kind_t kind)
{
    dnnl_graph_graph_t graph;
    dnnl_graph_partition_t partition;
    const dnnl_graph_logical_tensor_t *ports[RESULT + 1];
    for (int id = 0; id <= RESULT; id++)
        ports[id] = &described[id];
    must(dnnl_graph_graph_create(&graph, kind));
    add_op(graph, dnnl_graph_op_matmul, QUERIES, KEYS, SCORES);
    add_op(graph, dnnl_graph_op_divide, SCORES, SCALE, SCALED);
    add_op(graph, dnnl_graph_op_add, SCALED, MASK, MASKED);
    add_op(graph, dnnl_graph_op_softmax, MASKED, MASKED, PROBABILITIES);
    add_op(graph, dnnl_graph_op_matmul, PROBABILITIES, VALUES, RESULT);
    must(dnnl_graph_graph_finalize(graph));
    must(dnnl_graph_graph_filter(graph, dnnl_graph_partition_policy_fusion));
    must(dnnl_graph_graph_get_partitions(graph, 1, &partition));
    must(dnnl_graph_compiled_partition_create(&compiled, partition));
    must(dnnl_graph_partition_compile(partition, compiled, RESULT, ports, 1, ports + RESULT,
                                      engine));
}

static void create_primitive(void)
{
    dnnl_primitive_desc_t description;
    must(anydnn_attention_forward_primitive_desc_create(
        &description, engine, dnnl_forward_inference, layouts[QUERIES], layouts[KEYS],
        layouts[VALUES], layouts[MASK], NULL, layouts[RESULT], 1.0F / 8, ANYDNN_ALL_KEYS,
        ANYDNN_ALL_KEYS, NULL));
    must(dnnl_primitive_create(&primitive, description));
}

static double microseconds_per_call(int uses_graph)
{
    const dnnl_exec_arg_t arguments[] = {{ANYDNN_ARG_QUERIES, memories[QUERIES]},
                                         {ANYDNN_ARG_KEYS, memories[KEYS]},
                                         {ANYDNN_ARG_VALUES, memories[VALUES]},
                                         {ANYDNN_ARG_MASK, memories[MASK]},
                                         {DNNL_ARG_DST, memories[RESULT]}};
    const_dnnl_graph_tensor_t *ports = (const_dnnl_graph_tensor_t *)tensors;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < CALLS; call++)
        must(uses_graph ? dnnl_graph_compiled_partition_execute(compiled, stream, RESULT, ports, 1,
                                                                ports + RESULT)
                        : dnnl_primitive_execute(primitive, stream, 5, arguments));
    must(dnnl_stream_wait(stream));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (1e6 * (double)(end.tv_sec - start.tv_sec) +
            1e-3 * (double)(end.tv_nsec - start.tv_nsec)) /
           CALLS;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    const dnnl_engine_kind_t kind = dnnl_engine_get_count(dnnl_gpu) ? dnnl_gpu : dnnl_cpu;
    must(dnnl_engine_create(&engine, kind, 0));
    must(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    for (int id = 0; id < TENSORS; id++)
        make_tensor(id);
    compile_graph(kind);
    create_primitive();
    double times[2][ROUNDS];
    for (int turn = 0; turn < 2 * ROUNDS; turn++)
        times[turn % 2][turn / 2] = microseconds_per_call(turn % 2);
    for (int side = 0; side < 2; side++)
        qsort(times[side], ROUNDS, sizeof **times, ascending);
    printf("primitive %.1f us, graph %.1f us\n", times[0][ROUNDS / 2], times[1][ROUNDS / 2]);
    return EXIT_SUCCESS;
}
