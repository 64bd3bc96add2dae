#include "attributes.h"

#include "errors.h"
#include "graph.h"

#include <stdlib.h>

typedef struct {
    anydnn_type_t type;
    int rank;
    size_t element_size;
} attribute_form;

static const attribute_form forms[] = {
    [ORT_OP_ATTR_INT] = {anydnn_s64, 0, 8},   [ORT_OP_ATTR_INTS] = {anydnn_s64, 1, 8},
    [ORT_OP_ATTR_FLOAT] = {anydnn_f32, 0, 4}, [ORT_OP_ATTR_FLOATS] = {anydnn_f32, 1, 4},
    [ORT_OP_ATTR_STRING] = {anydnn_u8, 1, 1}, [ORT_OP_ATTR_STRINGS] = {anydnn_u8, 1, 1},
};

static OrtStatus *copy_tensor(anydnn_node_t to, const char *name, const OrtOpAttr *attribute)
{
    OrtValue *value;
    TRY(ort.OpAttr_GetTensorAttributeAsOrtValue(attribute, &value));
    tensor_data t;
    OrtStatus *status = read_tensor(value, &t);
    if (!status)
        status = checked(anydnn_node_set_attribute(to, name, t.type, t.rank, t.dims, t.elements));
    ort.ReleaseValue(value);
    return status;
}

/* Each text ends in a zero byte. Returns the length once they are joined by commas. */
static size_t join_texts(char *texts, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (texts[i] == '\0')
            texts[i] = ',';
    return size ? size - 1 : 0;
}

static OrtStatus *copy_plain(anydnn_node_t to, const char *name, const OrtOpAttr *attribute,
                             unsigned kind)
{
    /* Asking for the size fails, unless the attribute is empty. */
    size_t size = 0;
    ort.ReleaseStatus(ort.ReadOpAttr(attribute, kind, NULL, 0, &size));
    char *bytes = malloc(size + 1);
    if (!bytes)
        return out_of_memory();
    OrtStatus *status = size ? ort.ReadOpAttr(attribute, kind, bytes, size, &size) : NULL;
    if (!status) {
        const attribute_form form = forms[kind];
        const int64_t length =
            kind == ORT_OP_ATTR_STRINGS ? join_texts(bytes, size) : size / form.element_size;
        status = checked(anydnn_node_set_attribute(to, name, form.type, form.rank, &length, bytes));
    }
    free(bytes);
    return status;
}

static OrtStatus *copy_attribute(anydnn_node_t to, const OrtOpAttr *attribute)
{
    const char *name;
    unsigned kind;
    TRY(ort.OpAttr_GetName(attribute, &name));
    TRY(ort.OpAttr_GetType(attribute, &kind));
    if (kind == ORT_OP_ATTR_TENSOR)
        return copy_tensor(to, name, attribute);
    if (kind >= ORT_OP_ATTR_INT && kind <= ORT_OP_ATTR_STRINGS)
        return copy_plain(to, name, attribute, kind);
    return fail(ORT_NOT_IMPLEMENTED, "the attribute %s is not a number, a text or a tensor", name);
}

OrtStatus *copy_attributes(anydnn_node_t to, const OrtNode *from)
{
    size_t count;
    TRY(ort.Node_GetNumAttributes(from, &count));
    if (count == 0)
        return NULL;
    const OrtOpAttr **attributes = calloc(count, sizeof(const OrtOpAttr *));
    if (!attributes)
        return out_of_memory();
    OrtStatus *status = ort.Node_GetAttributes(from, attributes, count);
    for (size_t i = 0; i < count && !status; i++)
        status = copy_attribute(to, attributes[i]);
    free(attributes);
    return status;
}
