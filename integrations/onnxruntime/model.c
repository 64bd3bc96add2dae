#include "model.h"

#include "errors.h"
#include "graph.h"
#include "node.h"
#include "region.h"

#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef enum { INPUT, KEPT_INITIALIZER, INITIALIZER, NODE, OUTPUT } part_kind;

struct model_part {
    model_part *next;
    part_kind kind;
    anydnn_node_t node;
    anydnn_type_t type;
    size_t port;
    const OrtValue *value; /* of an initializer, until the model is built */
    const void *elements;  /* where they were then */
    char name[];
};

typedef struct {
    partition_model *model;
    model_part **end;
    size_t port;
    void *names;  /* a tree of those that are defined so far */
    void *inputs; /* and one of the names in the parts that are inputs */
} reader;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_name(void *name)
{
    (void)name; /* it is the graph's, or a part's */
}

static OrtStatus *define(void *context, const OrtValueInfo *value)
{
    reader *r = context;
    const char *name = "";
    if (value)
        TRY(ort.GetValueInfoName(value, &name));
    return tsearch(name, &r->names, compare_names) ? NULL : out_of_memory();
}

/* Null if there is no memory for it. */
static model_part *append(reader *r, part_kind kind, const char *name)
{
    const size_t size = strlen(name) + 1;
    model_part *part = *r->end = calloc(1, sizeof *part + size);
    if (part) {
        part->kind = kind;
        memcpy(part->name, name, size);
        r->end = &part->next;
    }
    return part;
}

static OrtStatus *read_input(void *context, const OrtValueInfo *value)
{
    reader *r = context;
    const char *name;
    anydnn_type_t type;
    TRY(describe_value(value, &name, &type));
    model_part *part = append(r, INPUT, name);
    if (!part || !tsearch(part->name, &r->inputs, compare_names))
        return out_of_memory();
    part->type = type;
    part->port = r->port++;
    return define(r, value);
}

/* Only the partition's own nodes know which inputs of its node are initializers. */
static OrtStatus *find_kept_initializer(reader *r, const char *name, const OrtValueInfo *value)
{
    char *const *found = tfind(name, &r->inputs, compare_names);
    bool is_constant;
    TRY(ort.ValueInfo_IsConstantInitializer(value, &is_constant));
    if (!found || !is_constant)
        return NULL;
    model_part *part = (model_part *)(*found - offsetof(model_part, name));
    TRY(ort.ValueInfo_GetInitializerValue(value, &part->value));
    part->kind = part->value ? KEPT_INITIALIZER : INPUT;
    return NULL;
}

/* What is read before it is defined is an initializer, maybe of an outer graph or in a file. */
static OrtStatus *read_if_initializer(void *context, const OrtValueInfo *value)
{
    reader *r = context;
    if (!value)
        return NULL;
    const char *name;
    TRY(ort.GetValueInfoName(value, &name));
    if (tfind(name, &r->names, compare_names))
        return r->model->owner->keeps_initializers ? find_kept_initializer(r, name, value) : NULL;
    const OrtValue *initializer;
    TRY(ort.ValueInfo_GetInitializerValue(value, &initializer));
    if (!initializer || r->model->owner->keeps_initializers)
        return fail(ORT_FAIL, "\"%s\" is neither an input of its partition nor a constant", name);
    model_part *part = append(r, INITIALIZER, name);
    if (!part)
        return out_of_memory();
    part->value = initializer;
    return define(r, value);
}

static OrtStatus *read_node(reader *r, const OrtGraph *graph, const OrtNode *node)
{
    TRY(visit_values(node, INPUTS, read_if_initializer, r));
    TRY(visit_values(node, OUTPUTS, define, r));
    model_part *part = append(r, NODE, "");
    return part ? translate_node(graph, node, &part->node) : out_of_memory();
}

static OrtStatus *read_output(void *context, const OrtValueInfo *value)
{
    reader *r = context;
    const char *name;
    TRY(ort.GetValueInfoName(value, &name));
    r->model->output_count++;
    return append(r, OUTPUT, name) ? NULL : out_of_memory();
}

static OrtStatus *read_parts(reader *r, const OrtGraph *graph, const OrtNode *fused,
                             node_list *nodes)
{
    size_t ports;
    TRY(ort.Node_GetNumInputs(fused, &ports));
    r->model->ports = calloc(ports + 1, sizeof *r->model->ports);
    if (!r->model->ports)
        return out_of_memory();
    TRY(visit_values(fused, INPUTS, read_input, r));
    TRY(list_nodes(graph, nodes));
    for (size_t i = 0; i < nodes->count; i++)
        TRY(read_node(r, graph, nodes->items[i]));
    for (const model_part *part = r->model->parts; part; part = part->next)
        if (part->kind == INPUT)
            r->model->ports[r->model->input_count++] = part->port;
    return visit_values(fused, OUTPUTS, read_output, r);
}

static OrtStatus *add_initializer(const partition_model *m, model_part *part)
{
    tensor_data t;
    TRY(read_tensor(part->value, &t));
    part->elements = t.elements;
    if (part->kind == INITIALIZER)
        return checked(
            anydnn_model_add_constant(m->model, part->name, t.type, t.rank, t.dims, t.elements));
    region place;
    OrtStatus *status = region_of_tensor(&place, m->owner->devices, part->value);
    if (!status)
        status = checked(anydnn_model_share_constant(
            m->model, part->name, t.type, &(anydnn_tensor_t){t.rank, t.dims, place.memory}));
    region_release(&place);
    return status;
}

static OrtStatus *add_part(const partition_model *m, model_part *part)
{
    switch (part->kind) {
    case INPUT:
        return checked(anydnn_model_add_input(m->model, part->name, part->type));
    case NODE:
        return checked(anydnn_model_add_node(m->model, part->node));
    case OUTPUT:
        return checked(anydnn_model_add_output(m->model, part->name));
    default:
        return add_initializer(m, part);
    }
}

static OrtStatus *build(partition_model *m)
{
    anydnn_model_destroy(m->model);
    m->model = NULL;
    OrtStatus *status =
        checked(anydnn_model_create(&m->model, m->owner->engine, m->owner->options.precision));
    for (model_part *part = m->parts; part && !status; part = part->next)
        status = add_part(m, part);
    if (status) {
        anydnn_model_destroy(m->model);
        m->model = NULL;
    }
    return status;
}

static void free_parts(partition_model *m)
{
    while (m->parts) {
        model_part *part = m->parts;
        m->parts = part->next;
        anydnn_node_destroy(part->node);
        free(part);
    }
}

OrtStatus *partition_model_create(partition_model *out, provider *owner, const OrtGraph *graph,
                                  const OrtNode *fused)
{
    *out = (partition_model){owner};
    reader r = {out, &out->parts};
    node_list nodes = {0};
    OrtStatus *status = read_parts(&r, graph, fused, &nodes);
    free(nodes.items);
    tdestroy(r.names, keep_name);
    tdestroy(r.inputs, keep_name);
    if (!status)
        status = build(out);
    if (!owner->keeps_initializers)
        free_parts(out);
    return status;
}

OrtStatus *follow_initializers(partition_model *m, const OrtKernelContext *context)
{
    bool is_stale = !m->model;
    for (model_part *part = m->parts; part; part = part->next) {
        if (part->kind != KEPT_INITIALIZER)
            continue;
        const void *elements;
        TRY(ort.KernelContext_GetInput(context, part->port, &part->value));
        TRY(ort.GetTensorData(part->value, &elements));
        is_stale |= elements != part->elements;
    }
    return is_stale ? build(m) : NULL;
}

void partition_model_release(partition_model *m)
{
    anydnn_model_destroy(m->model);
    free_parts(m);
    free(m->ports);
}
