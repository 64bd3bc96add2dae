/* The struct behind dnnl_graph_op_t. Counted, and a graph's copy never changes. */
#pragma once

#include "core/shared.h"
#include "graph/onednn/logical_tensor.h"

#define KIND(name) dnnl_graph_op_##name
#define ATTR(name) dnnl_graph_op_attr_##name

typedef enum { OF_REALS, OF_INTEGERS, OF_FLAGS, OF_TEXT } attribute_type;

typedef struct {
    dnnl_graph_op_attr_t name;
    attribute_type type;
    int count; /* of text, with its null character */
    void *values;
} op_attribute;

typedef struct dnnl_graph_op {
    shared counted;
    size_t id;
    dnnl_graph_op_kind_t kind;
    char name[64];
    int input_count, output_count, attribute_count;
    logical_tensor *inputs, *outputs;
    op_attribute *attributes;
} graph_op;

status op_create(graph_op **out, size_t id, dnnl_graph_op_kind_t kind, const char *name);
status op_copy(graph_op **out, const graph_op *op);
status op_add_port(graph_op *op, bool is_output, const logical_tensor *t);
status op_set_attribute(graph_op *op, dnnl_graph_op_attr_t name, attribute_type type,
                        const void *values, size_t count);
/* Null if it is not set. */
const op_attribute *op_find_attribute(const graph_op *op, dnnl_graph_op_attr_t name);

/* These read an op that has passed op_check(). */
double attr_real(const graph_op *op, dnnl_graph_op_attr_t name, double otherwise);
int64_t attr_integer(const graph_op *op, dnnl_graph_op_attr_t name, int64_t otherwise);
bool attr_flag(const graph_op *op, dnnl_graph_op_attr_t name, bool otherwise);
/* False if it is not set. */
bool attr_is(const graph_op *op, dnnl_graph_op_attr_t name, const char *word);
