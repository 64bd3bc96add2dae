#include "graph.h"

#include "errors.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 12 };

OrtStatus *list_nodes(const OrtGraph *graph, node_list *out)
{
    *out = (node_list){0};
    TRY(ort.Graph_GetNumNodes(graph, &out->count));
    out->items = calloc(out->count + 1, sizeof(const OrtNode *));
    return out->items ? ort.Graph_GetNodes(graph, out->items, out->count) : out_of_memory();
}

OrtStatus *visit_values(const OrtNode *node, value_role role, value_visitor *visit, void *context)
{
    size_t count;
    TRY((role == INPUTS    ? ort.Node_GetNumInputs
         : role == OUTPUTS ? ort.Node_GetNumOutputs
                           : ort.Node_GetNumImplicitInputs)(node, &count));
    if (count == 0)
        return NULL;
    const OrtValueInfo **values = calloc(count, sizeof(const OrtValueInfo *));
    if (!values)
        return out_of_memory();
    OrtStatus *status = (role == INPUTS    ? ort.Node_GetInputs
                         : role == OUTPUTS ? ort.Node_GetOutputs
                                           : ort.Node_GetImplicitInputs)(node, values, count);
    for (size_t i = 0; i < count && !status; i++)
        status = visit(context, values[i]);
    free(values);
    return status;
}

OrtStatus *describe_value(const OrtValueInfo *value, const char **name, anydnn_type_t *type)
{
    const OrtTypeInfo *info;
    unsigned kind = 0;
    TRY(ort.GetValueInfoName(value, name));
    TRY(ort.GetValueInfoTypeInfo(value, &info));
    if (info)
        TRY(ort.GetOnnxTypeFromTypeInfo(info, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return fail(ORT_NOT_IMPLEMENTED, "\"%s\" is not known to be a dense tensor", *name);

    const OrtTensorTypeAndShapeInfo *tensor;
    unsigned element;
    size_t rank;
    TRY(ort.CastTypeInfoToTensorInfo(info, &tensor));
    TRY(ort.GetTensorElementType(tensor, &element));
    TRY(ort.GetDimensionsCount(tensor, &rank));
    if (rank > MAX_RANK)
        return fail(ORT_NOT_IMPLEMENTED, "\"%s\" has %zu axes, and the limit is %d", *name, rank,
                    MAX_RANK);
    *type = (anydnn_type_t)element;
    return NULL;
}

OrtStatus *imported_opset(const OrtGraph *graph, const char *domain, int *opset)
{
    size_t count;
    TRY(ort.Graph_GetNumOperatorSets(graph, &count));
    const char **domains = calloc(count + 1, sizeof *domains);
    int64_t *versions = calloc(count + 1, sizeof *versions);
    const bool has_room = domains && versions;
    OrtStatus *status =
        has_room ? ort.Graph_GetOperatorSets(graph, domains, versions, count) : out_of_memory();
    *opset = 0;
    for (size_t i = 0; i < count && has_room && !status; i++)
        if (strcmp(domains[i], domain) == 0)
            *opset = (int)versions[i];
    free(domains);
    free(versions);
    return status;
}

OrtStatus *read_tensor(const OrtValue *value, tensor_data *out)
{
    unsigned element;
    size_t rank;
    TRY(ort.GetTensorElementTypeAndShapeDataReference(value, &element, &out->dims, &rank));
    out->type = (anydnn_type_t)element;
    out->rank = (int)rank;
    return ort.GetTensorData(value, &out->elements);
}
