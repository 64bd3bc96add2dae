/* A model as its caller described it: named values, and nodes in an order in which they can run. */
#pragma once

#include "core/buffer.h"
#include "graph/onnx/node.h"
#include "graph/terms/term.h"

typedef struct {
    char *name;
    int index;
    element_type type;
    shape shape;     /* of a constant */
    void *elements;  /* of a constant, unless only a device has them */
    buffer resident; /* where steps read a constant, unless they need a copy on their device */
    void *holder;    /* counted, and keeps that alive; may be null */
    int users;       /* nodes' inputs, and outputs of the model */
    int last_user;   /* the position of a node, or INT_MAX for an output */
} model_value;

typedef struct {
    node *node;
    model_value **values; /* its inputs and then its outputs; null where one is left out */
} model_node;

/* It starts as zeros. */
typedef struct {
    void *names; /* a tree of the values */
    int value_count, node_count, input_count, output_count;
    model_value **values, **inputs, **outputs;
    model_node *nodes;
    bool draws_random_numbers;
} model_graph;

/* A failure leaves the model as it was. */
status model_add_input(model_graph *m, const char *name, element_type type);
status model_add_constant(model_graph *m, const char *name, element_type type, int rank,
                          const int64_t *dims, const void *elements);
/* Of several elements that are not packed. It takes the reference to `holder` over. */
status model_add_resident(model_graph *m, const char *name, element_type type, shape s, buffer at,
                          void *holder, bool is_on_host);
status model_add_node(model_graph *m, node *n);
status model_add_output(model_graph *m, const char *name);
void model_free(model_graph *m);

/* One pass through a model, for one set of shapes. */
typedef struct {
    term_graph graph;
    const model_graph *model;
    term **values; /* by index; null until it is needed or made */
    int position;  /* of the node that is being traced */
} tracer;

/* Gives the terms of the outputs, as a caller's memory holds them, and their shapes. Input i is
 * argument i, and the seed of random numbers comes after the last. */
void trace_model(tracer *t, const shape *inputs, term **outputs, shape *output_shapes);
/* Lists the terms on the way to `wanted` that the rest of the model still needs. */
term **find_carried(tracer *t, term *wanted, int *count);
