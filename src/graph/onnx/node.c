#include "graph/onnx/node.h"

#include "core/heap.h"
#include "core/integers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void destroy_node(void *self)
{
    node *n = self;
    for (int i = 0; i < n->input_count; i++)
        free(n->inputs[i].name);
    for (int i = 0; i < n->output_count; i++)
        free(n->outputs[i].name);
    for (int i = 0; i < n->attribute_count; i++) {
        free(n->attributes[i].name);
        free(n->attributes[i].elements);
    }
    free(n->inputs);
    free(n->outputs);
    free(n->attributes);
    free(n->name);
    free(n);
}

static status find_operator(const char *domain, const char *name, int opset,
                            const onnx_operator **out)
{
    const operator_family *family;
    domain = strcmp(domain, "ai.onnx") == 0 ? "" : domain;
    for (size_t i = 0; (*out = operator_at(i, &family)); i++) {
        if (strcmp((*out)->name, name) != 0 || strcmp(family->domain, domain) != 0)
            continue;
        if (opset < (*out)->first_opset || opset > family->last_opset)
            return decline("anydnn has %s at opsets %d to %d, not at %d", name, (*out)->first_opset,
                           family->last_opset, opset);
        return dnnl_success;
    }
    return decline("anydnn has no operator %s%s%s", domain, *domain ? "." : "", name);
}

status node_create(node **out, const char *name, const char *domain, const char *op_type, int opset)
{
    const onnx_operator *op;
    TRY(find_operator(domain, op_type, opset, &op));
    node *n = malloc(sizeof *n);
    if (!n)
        return out_of_memory();
    *n = (node){.name = strdup(name), op, opset};
    shared_init(&n->counted, destroy_node);
    if (!n->name) {
        release(n);
        return out_of_memory();
    }
    *out = n;
    return dnnl_success;
}

status about_node(const node *n, status result)
{
    if (result != dnnl_success)
        error_set("%s node '%.300s': %s", n->op->name, n->name, error_message());
    return result;
}

static status check_open(const node *n)
{
    return n->is_in_model ? about_node(n, invalid("it is in a model, and cannot be changed"))
                          : dnnl_success;
}

static status check_type(element_type type)
{
    return facts_of(type) ? dnnl_success
                          : decline("anydnn lacks ONNX's element type %d", (int)type);
}

status node_add_port(node *n, bool is_output, const char *name, element_type type)
{
    TRY(check_open(n));
    if (*name)
        TRY(about_node(n, check_type(type)));
    char *copy = strdup(name);
    port *added = !copy       ? NULL
                  : is_output ? APPEND(n->outputs, n->output_count)
                              : APPEND(n->inputs, n->input_count);
    if (!added) {
        free(copy);
        return out_of_memory();
    }
    *added = (port){copy, type};
    return dnnl_success;
}

status describe_tensor(element_type type, int rank, const int64_t *dims, shape *out)
{
    TRY(check_type(type));
    if (rank < 0 || (rank && !dims))
        return invalid("a tensor of rank %d has no dimensions", rank);
    if (rank > MAX_AXES)
        return decline("a tensor has %d axes, and the limit is %d", rank, MAX_AXES);
    *out = (shape){rank};
    for (int axis = 0; axis < rank; axis++)
        out->dims[axis] = dims[axis];
    return shape_check(out);
}

status copy_elements(element_type type, const shape *s, const void *elements, void **out)
{
    const int64_t size = bytes_of(type, shape_count(s));
    if (size && !elements)
        return invalid("a tensor of %s has no elements", shape_print(s).text);
    if (!(*out = calloc(size + 1, 1)))
        return out_of_memory();
    if (size)
        memcpy(*out, elements, size);
    return dnnl_success;
}

status node_set_attribute(node *n, const char *name, element_type type, int rank,
                          const int64_t *dims, const void *elements)
{
    TRY(check_open(n));
    attribute fresh = {.type = type};
    TRY(about_node(n, describe_tensor(type, rank, dims, &fresh.shape)));
    TRY(about_node(n, copy_elements(type, &fresh.shape, elements, &fresh.elements)));
    attribute *slot = (attribute *)node_attribute(n, name);
    if (!(fresh.name = strdup(name)) ||
        (!slot && !(slot = APPEND(n->attributes, n->attribute_count)))) {
        free(fresh.name);
        free(fresh.elements);
        return out_of_memory();
    }
    free(slot->name);
    free(slot->elements);
    *slot = fresh;
    return dnnl_success;
}

const attribute *node_attribute(const node *n, const char *name)
{
    for (int i = 0; i < n->attribute_count; i++)
        if (strcmp(n->attributes[i].name, name) == 0)
            return &n->attributes[i];
    return NULL;
}

bool node_has_input(const node *n, int index)
{
    return index < n->input_count && *n->inputs[index].name;
}

bool node_has_output(const node *n, int index)
{
    return index < n->output_count && *n->outputs[index].name;
}

static bool is_of_class(element_type type, int letter)
{
    const int bits = facts_of(type)->bits;
    const bool is_real = !type_is_whole(type), is_integer = !is_real && type != anydnn_bool;
    switch (letter) {
    case 'N':
        return is_real ? bits >= 16 : is_integer && bits >= 8;
    case 'F':
        return is_real && bits >= 16;
    case 'H':
        return is_real && bits >= 16 && bits < 64;
    case 'W':
        return is_integer;
    case 'I':
        return type == anydnn_s32 || type == anydnn_s64;
    case 'B':
        return type == anydnn_bool;
    case 'Q':
        return is_real ? bits == 8 : is_integer && bits < 64;
    case 'Y':
        return is_integer && bits == 8;
    default:
        return letter == 'T';
    }
}

static status check_inputs(const node *n)
{
    const char *letters = n->op->inputs;
    const int listed = (int)strcspn(letters, "*");
    for (int i = 0; i < max64(listed, n->input_count); i++) {
        const int letter = i < listed ? letters[i] : letters[listed] ? letters[listed - 1] : 'x';
        if (!node_has_input(n, i) && isupper(letter))
            return invalid("input %d is missing", i);
        if (node_has_input(n, i) && letter == 'x')
            return decline("input %d is not supported", i);
        if (node_has_input(n, i) && !is_of_class(n->inputs[i].type, toupper(letter)))
            return decline("input %d cannot be %s", i, facts_of(n->inputs[i].type)->name);
    }
    return dnnl_success;
}

/* What follows `word` in a list of words that end with one of `ends`, or null. */
static const char *find_word(const char *list, const char *word, char separator, const char *ends)
{
    for (const size_t length = strlen(word); *list; list++) {
        if (strncmp(list, word, length) == 0 && strchr(ends, list[length]))
            return list + length;
        list += strcspn(list, (const char[]){separator, ' ', 0});
        if (*list != separator)
            break;
    }
    return NULL;
}

static status check_attribute(const node *n, const attribute *a)
{
    const char *rest = find_word(n->op->attributes, a->name, ' ', " =");
    if (!rest)
        return decline("the attribute %s is not supported", a->name);
    if (*rest != '=')
        return dnnl_success;
    char number[32] = "a tensor";
    if (shape_count(&a->shape) == 1 && !type_is_packed(a->type))
        snprintf(number, sizeof number, "%g", stored_value(a->type, a->elements, 0));
    const char *value = a->type == anydnn_u8 ? a->elements : number;
    return find_word(rest + 1, value, '|', " |") ? dnnl_success
                                                 : decline("%s cannot be %s", a->name, value);
}

static status check(const node *n)
{
    TRY(check_inputs(n));
    for (int i = n->op->most_outputs; i < n->output_count; i++)
        if (node_has_output(n, i))
            return decline("output %d is not supported", i);
    for (int i = 0; i < n->attribute_count; i++)
        TRY(check_attribute(n, &n->attributes[i]));
    return n->op->check ? n->op->check(n) : dnnl_success;
}

status node_check(const node *n)
{
    return about_node(n, check(n));
}
