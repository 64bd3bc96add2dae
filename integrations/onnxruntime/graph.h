/* Reads ONNX Runtime's graphs and values. */
#pragma once

#include "api.h"

#include "anydnn/anydnn_model.h"

typedef struct {
    const OrtNode **items;
    size_t count;
} node_list;

/* In an order in which they can run. The caller frees `items`, after a failure too. */
OrtStatus *list_nodes(const OrtGraph *graph, node_list *out);

typedef enum {
    INPUTS,
    IMPLICIT_INPUTS, /* what the bodies of an If, Loop or Scan read from outside */
    OUTPUTS,
} value_role;

/* Calls `visit` for each, until one fails. An optional value that is left out is null. */
typedef OrtStatus *value_visitor(void *context, const OrtValueInfo *value);
OrtStatus *visit_values(const OrtNode *node, value_role role, value_visitor *visit, void *context);

/* Fails for anything but a tensor of a known type and of a rank that anydnn has. */
OrtStatus *describe_value(const OrtValueInfo *value, const char **name, anydnn_type_t *type);

/* The version of the domain that the model imports, or 0. */
OrtStatus *imported_opset(const OrtGraph *graph, const char *domain, int *opset);

typedef struct {
    anydnn_type_t type;
    int rank;
    const int64_t *dims;
    const void *elements;
} tensor_data;

/* The result points into `value`. */
OrtStatus *read_tensor(const OrtValue *value, tensor_data *out);
