#include "node.h"

#include "attributes.h"
#include "errors.h"
#include "graph.h"

#include <string.h>

/* An operator means the same from the opset of its last change, `since`, up to the imported one. So
 * a newer model still runs, unless one of its operators has changed. */
static int choose_opset(const char *domain, const char *op_type, int since, int imported)
{
    const char *our_domain, *our_type;
    int first, last;
    for (size_t i = 0;
         anydnn_operator_describe(i, &our_domain, &our_type, &first, &last) == dnnl_success; i++)
        if (since <= last && first <= imported && strcmp(our_type, op_type) == 0 &&
            strcmp(our_domain, domain) == 0)
            return last < imported ? last : imported;
    return imported;
}

static OrtStatus *add_input(void *node, const OrtValueInfo *value)
{
    const char *name = "";
    anydnn_type_t type = anydnn_f32;
    if (value)
        TRY(describe_value(value, &name, &type));
    return checked(anydnn_node_add_input(node, name, type));
}

static OrtStatus *add_output(void *node, const OrtValueInfo *value)
{
    const char *name = "";
    anydnn_type_t type = anydnn_f32;
    if (value)
        TRY(describe_value(value, &name, &type));
    return checked(anydnn_node_add_output(node, name, type));
}

OrtStatus *translate_node(const OrtGraph *graph, const OrtNode *node, anydnn_node_t *out)
{
    *out = NULL;
    const char *name, *domain, *op_type;
    int since, imported;
    TRY(ort.Node_GetName(node, &name));
    TRY(ort.Node_GetDomain(node, &domain));
    TRY(ort.Node_GetOperatorType(node, &op_type));
    TRY(ort.Node_GetSinceVersion(node, &since));
    TRY(imported_opset(graph, domain, &imported));
    const int opset = choose_opset(domain, op_type, since, imported > since ? imported : since);

    TRY(checked(anydnn_node_create(out, name, domain, op_type, opset)));
    TRY(visit_values(node, INPUTS, add_input, *out));
    TRY(visit_values(node, OUTPUTS, add_output, *out));
    TRY(copy_attributes(*out, node));
    return checked(anydnn_node_check(*out));
}
