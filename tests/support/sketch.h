/* A graph of the Graph API, built and run on a device of either library. Tensors are numbered. */
#pragma once

#include "support/device.h"
#include "support/random.h"

enum { MOST_TENSORS = 48 };

#define KIND(name) dnnl_graph_op_##name
#define ATTR(name) dnnl_graph_op_attr_##name

typedef struct {
    int count;
    int64_t at[DNNL_MAX_NDIMS];
} numbers;

#define LIST(...) ((numbers){LENGTH(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

typedef struct {
    dnnl_graph_logical_tensor_t description;
    float low, high; /* of an input's values */
    dnnl_memory_t memory;
    dnnl_graph_tensor_t tensor;
    float *values; /* of a port of a partition that has run, row-major */
    int64_t count;
} sketched_tensor;

typedef struct {
    const device *device;
    rng random;
    bool shuffles_layouts;
    dnnl_data_type_t narrow_type; /* takes the place of f32, if it is given */
    dnnl_status_t status;         /* the first failure */
    dnnl_graph_graph_t graph;
    dnnl_graph_op_t op; /* the latest, until the next begins */
    int op_count, tensor_count, partition_count, unsupported_count;
    sketched_tensor tensors[MOST_TENSORS];
} sketch;

void sketch_begin(sketch *s, const device *d, int seed);
void sketch_free(sketch *s);

/* Its values are drawn from `low` to `high`. */
int sketch_input(sketch *s, dnnl_data_type_t type, numbers dims, float low, float high);
int sketch_host_scalar(sketch *s, dnnl_data_type_t type, float value);
/* Begins an op, and returns its first output, whose shape is left open. With no `type`, it
 * has none yet. */
int sketch_op(sketch *s, dnnl_graph_op_kind_t kind, dnnl_data_type_t type, numbers inputs);

/* These add to the latest op. */
int sketch_output(sketch *s, dnnl_data_type_t type);
int sketch_shaped_output(sketch *s, numbers dims);
void sketch_reals(sketch *s, dnnl_graph_op_attr_t name, const float *values, int count);
void sketch_real(sketch *s, dnnl_graph_op_attr_t name, float value);
void sketch_integers(sketch *s, dnnl_graph_op_attr_t name, numbers values);
void sketch_flag(sketch *s, dnnl_graph_op_attr_t name, bool value);
void sketch_word(sketch *s, dnnl_graph_op_attr_t name, const char *word);

/* Adds the last op, and cuts the graph. */
void sketch_finish(sketch *s, dnnl_graph_partition_policy_t policy);
/* Does that, and runs the partitions unless one is not supported. */
void sketch_run(sketch *s, dnnl_graph_partition_policy_t policy);
/* Whether all ports that both have agree in shape and, within `tolerance`, in value. There must be
 * an output among them. It prints a difference. */
bool sketches_agree(const sketch *a, const sketch *b, double tolerance);
