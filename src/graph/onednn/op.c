#include "graph/onednn/op.h"

#include "core/heap.h"

#include <stdlib.h>
#include <string.h>

static void destroy_op(void *self)
{
    graph_op *op = self;
    for (int i = 0; i < op->attribute_count; i++)
        free(op->attributes[i].values);
    free(op->attributes);
    free(op->inputs);
    free(op->outputs);
    free(op);
}

status op_create(graph_op **out, size_t id, dnnl_graph_op_kind_t kind, const char *name)
{
    graph_op *op = calloc(1, sizeof *op);
    if (!op)
        return out_of_memory();
    shared_init(&op->counted, destroy_op);
    op->id = id;
    op->kind = kind;
    /* A long name is cut between characters. */
    size_t length = strnlen(name, sizeof op->name - 1);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(op->name, name, length);
    *out = op;
    return dnnl_success;
}

static status copy_contents(graph_op *copy, const graph_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        TRY(op_add_port(copy, false, &op->inputs[i]));
    for (int i = 0; i < op->output_count; i++)
        TRY(op_add_port(copy, true, &op->outputs[i]));
    for (int i = 0; i < op->attribute_count; i++) {
        const op_attribute *a = &op->attributes[i];
        TRY(op_set_attribute(copy, a->name, a->type, a->values, a->count));
    }
    return dnnl_success;
}

status op_copy(graph_op **out, const graph_op *op)
{
    graph_op *copy;
    TRY(op_create(&copy, op->id, op->kind, op->name));
    const status result = copy_contents(copy, op);
    if (result == dnnl_success)
        *out = copy;
    else
        release(copy);
    return result;
}

status op_add_port(graph_op *op, bool is_output, const logical_tensor *t)
{
    TRY(logical_check(t));
    logical_tensor *added =
        is_output ? APPEND(op->outputs, op->output_count) : APPEND(op->inputs, op->input_count);
    if (!added)
        return out_of_memory();
    *added = *t;
    return dnnl_success;
}

const op_attribute *op_find_attribute(const graph_op *op, dnnl_graph_op_attr_t name)
{
    for (int i = 0; i < op->attribute_count; i++)
        if (op->attributes[i].name == name)
            return &op->attributes[i];
    return NULL;
}

status op_set_attribute(graph_op *op, dnnl_graph_op_attr_t name, attribute_type type,
                        const void *values, size_t count)
{
    static const size_t sizes[] = {sizeof(float), sizeof(int64_t), 1, 1};
    if (count > INT32_MAX)
        return invalid("an attribute cannot have %zu values", count);
    void *copy = calloc(count + 1, sizes[type]);
    op_attribute *a = (op_attribute *)op_find_attribute(op, name);
    if (!copy || (!a && !(a = APPEND(op->attributes, op->attribute_count)))) {
        free(copy);
        return out_of_memory();
    }
    if (count)
        memcpy(copy, values, count * sizes[type]);
    free(a->values);
    *a = (op_attribute){name, type, (int)count, copy};
    return dnnl_success;
}

double attr_real(const graph_op *op, dnnl_graph_op_attr_t name, double otherwise)
{
    const op_attribute *a = op_find_attribute(op, name);
    return a ? *(const float *)a->values : otherwise;
}

int64_t attr_integer(const graph_op *op, dnnl_graph_op_attr_t name, int64_t otherwise)
{
    const op_attribute *a = op_find_attribute(op, name);
    return a ? *(const int64_t *)a->values : otherwise;
}

bool attr_flag(const graph_op *op, dnnl_graph_op_attr_t name, bool otherwise)
{
    const op_attribute *a = op_find_attribute(op, name);
    return a ? *(const uint8_t *)a->values != 0 : otherwise;
}

bool attr_is(const graph_op *op, dnnl_graph_op_attr_t name, const char *word)
{
    const op_attribute *a = op_find_attribute(op, name);
    return a && strcmp(a->values, word) == 0;
}
