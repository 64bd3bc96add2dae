#include "model.h"

#include "errors.h"
#include "graph.h"
#include "node.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    anydnn_model_t model;
    void *names; /* a tree of those that are defined so far */
} builder;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_name(void *name)
{
    (void)name; /* it is the graph's */
}

static OrtStatus *define(void *context, const OrtValueInfo *value)
{
    builder *b = context;
    const char *name = "";
    if (value)
        TRY(ort.GetValueInfoName(value, &name));
    return tsearch(name, &b->names, compare_names) ? NULL : out_of_memory();
}

static OrtStatus *add_input(void *context, const OrtValueInfo *value)
{
    builder *b = context;
    const char *name;
    anydnn_type_t type;
    TRY(describe_value(value, &name, &type));
    TRY(checked(anydnn_model_add_input(b->model, name, type)));
    return define(b, value);
}

/* What is read before it is defined is an initializer, maybe of an outer graph or in a file. */
static OrtStatus *add_if_constant(void *context, const OrtValueInfo *value)
{
    builder *b = context;
    if (!value)
        return NULL;
    const char *name;
    TRY(ort.GetValueInfoName(value, &name));
    if (tfind(name, &b->names, compare_names))
        return NULL;
    const OrtValue *initializer;
    TRY(ort.ValueInfo_GetInitializerValue(value, &initializer));
    if (!initializer)
        return fail(ORT_FAIL, "\"%s\" is neither an input of its partition nor a constant", name);
    tensor_data t;
    TRY(read_tensor(initializer, &t));
    TRY(checked(anydnn_model_add_constant(b->model, name, t.type, t.rank, t.dims, t.elements)));
    return define(b, value);
}

static OrtStatus *add_node(builder *b, const OrtGraph *graph, const OrtNode *node)
{
    TRY(visit_values(node, INPUTS, add_if_constant, b));
    TRY(visit_values(node, OUTPUTS, define, b));
    anydnn_node_t translated;
    OrtStatus *status = translate_node(graph, node, &translated);
    if (!status)
        status = checked(anydnn_model_add_node(b->model, translated));
    anydnn_node_destroy(translated);
    return status;
}

static OrtStatus *add_output(void *context, const OrtValueInfo *value)
{
    const builder *b = context;
    const char *name;
    TRY(ort.GetValueInfoName(value, &name));
    return checked(anydnn_model_add_output(b->model, name));
}

static OrtStatus *add_all(builder *b, const OrtGraph *graph, const OrtNode *fused, node_list *nodes)
{
    TRY(visit_values(fused, INPUTS, add_input, b));
    TRY(list_nodes(graph, nodes));
    for (size_t i = 0; i < nodes->count; i++)
        TRY(add_node(b, graph, nodes->items[i]));
    return visit_values(fused, OUTPUTS, add_output, b);
}

OrtStatus *build_model(anydnn_model_t model, const OrtGraph *graph, const OrtNode *fused)
{
    builder b = {model};
    node_list nodes = {0};
    OrtStatus *status = add_all(&b, graph, fused, &nodes);
    free(nodes.items);
    tdestroy(b.names, keep_name);
    return status;
}
