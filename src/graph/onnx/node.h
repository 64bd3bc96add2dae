/* The struct behind anydnn_node_t, and the registry of operators. */
#pragma once

#include "core/shared.h"
#include "graph/terms/element_type.h"
#include "graph/terms/index_map.h"

typedef struct call call;
typedef struct anydnn_node node;

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): the tables read in this order
    const char *name;
    int first_opset;
    /* A letter for each input's types, in lower case if it is optional; `*` repeats the last.
     *   T any   N numbers   F f16 to f64   H f16 to f32   W integers   I s32 or s64   B bool
     *   Q what can be quantised   Y bytes   X none, since the input is not supported */
    const char *inputs;
    int most_outputs;
    /* All that it knows, with spaces between. "mode=linear|cubic" takes only those values. */
    const char *attributes;
    void (*trace)(call *c);
    int variant;                    /* for a function that serves several operators */
    status (*check)(const node *n); /* may be null */
} onnx_operator;

/* Each list ends with a null name. */
typedef struct {
    const char *domain;
    int last_opset;
    const onnx_operator *operators;
} operator_family;

/* Null past the last. */
const onnx_operator *operator_at(size_t index, const operator_family **family);

typedef struct {
    char *name; /* "" if it is left out */
    element_type type;
} port;

typedef struct {
    char *name;
    element_type type;
    shape shape;
    void *elements; /* as the caller gave them, and then a zero */
} attribute;

struct anydnn_node {
    shared counted;
    char *name;
    const onnx_operator *op;
    int opset;
    int input_count, output_count, attribute_count;
    port *inputs, *outputs;
    attribute *attributes;
    atomic_bool is_in_model;
};

status node_create(node **out, const char *name, const char *domain, const char *op_type,
                   int opset);
status node_add_port(node *n, bool is_output, const char *name, element_type type);
status node_set_attribute(node *n, const char *name, element_type type, int rank,
                          const int64_t *dims, const void *elements);
status node_check(const node *n);

/* Null if there is none. */
const attribute *node_attribute(const node *n, const char *name);
bool node_has_input(const node *n, int index);
bool node_has_output(const node *n, int index);
bool node_draws_random_numbers(const node *n);
/* Puts the node's operator and name before the message of a failure. */
status about_node(const node *n, status result);

/* Checks a caller's description of a tensor, and copies its elements, with a zero after them. */
status describe_tensor(element_type type, int rank, const int64_t *dims, shape *out);
status copy_elements(element_type type, const shape *s, const void *elements, void **out);
