#include "graph/onnx/model_graph.h"

#include "core/heap.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(((const model_value *)a)->name, ((const model_value *)b)->name);
}

static model_value *find(const model_graph *m, const char *name)
{
    model_value **found = tfind(&(model_value){(char *)name}, &m->names, by_name);
    return found ? *found : NULL;
}

static void remove_last_value(model_graph *m)
{
    model_value *v = m->values[--m->value_count];
    tdelete(v, &m->names, by_name);
    release(v->holder);
    if (!v->resident.handle)
        free(v->elements);
    free(v);
}

static status add_value(model_graph *m, const char *name, element_type type, model_value **out)
{
    if (!*name || find(m, name))
        return invalid(*name ? "the model has a value '%s' already" : "a value has no name%s",
                       name);
    const size_t size = strlen(name) + 1;
    model_value *v = malloc(sizeof *v + size),
                **listed = v ? APPEND(m->values, m->value_count) : NULL;
    if (!listed) {
        free(v);
        return out_of_memory();
    }
    *v = (model_value){memcpy(v + 1, name, size), m->value_count - 1, type};
    *out = *listed = v;
    if (tsearch(v, &m->names, by_name))
        return dnnl_success;
    remove_last_value(m);
    return out_of_memory();
}

status model_add_input(model_graph *m, const char *name, element_type type)
{
    model_value *v;
    TRY(describe_tensor(type, 0, NULL, &(shape){0}));
    TRY(add_value(m, name, type, &v));
    model_value **listed = APPEND(m->inputs, m->input_count);
    if (!listed) {
        remove_last_value(m);
        return out_of_memory();
    }
    *listed = v;
    return dnnl_success;
}

status model_add_constant(model_graph *m, const char *name, element_type type, int rank,
                          const int64_t *dims, const void *elements)
{
    shape s;
    model_value *v;
    TRY(describe_tensor(type, rank, dims, &s));
    TRY(add_value(m, name, type, &v));
    v->shape = s;
    const status result = copy_elements(type, &s, elements, &v->elements);
    if (result != dnnl_success)
        remove_last_value(m);
    return result;
}

status model_add_resident(model_graph *m, const char *name, element_type type, shape s, buffer at,
                          void *holder, bool is_on_host)
{
    model_value *v;
    const status result = add_value(m, name, type, &v);
    if (result != dnnl_success) {
        release(holder);
        return result;
    }
    v->shape = s;
    v->resident = at;
    v->holder = holder;
    v->elements = is_on_host ? at.handle : NULL;
    return dnnl_success;
}

static status connect(model_graph *m, const node *n, model_value **values)
{
    for (int i = 0; i < n->input_count; i++) {
        const port *in = &n->inputs[i];
        if (!*in->name)
            continue;
        if (!(values[i] = find(m, in->name)))
            return invalid("the model has no value '%s' yet", in->name);
        if (values[i]->type != in->type)
            return invalid("'%s' is %s, not %s", in->name, facts_of(values[i]->type)->name,
                           facts_of(in->type)->name);
    }
    for (int i = 0; i < n->output_count; i++)
        if (*n->outputs[i].name)
            TRY(add_value(m, n->outputs[i].name, n->outputs[i].type, &values[n->input_count + i]));
    return APPEND(m->nodes, m->node_count) ? dnnl_success : out_of_memory();
}

status model_add_node(model_graph *m, node *n)
{
    TRY(node_check(n));
    const int old_count = m->value_count;
    model_value **values = calloc(n->input_count + n->output_count + 1, sizeof(model_value *));
    const status result = values ? about_node(n, connect(m, n, values)) : out_of_memory();
    if (result != dnnl_success) {
        while (m->value_count > old_count)
            remove_last_value(m);
        free((void *)values);
        return result;
    }
    n->is_in_model = true;
    m->nodes[m->node_count - 1] = (model_node){retain(n), values};
    m->draws_random_numbers |= node_draws_random_numbers(n);
    for (int i = 0; i < n->input_count; i++)
        if (values[i]) {
            values[i]->users++;
            values[i]->last_user = values[i]->last_user == INT_MAX ? INT_MAX : m->node_count - 1;
        }
    return dnnl_success;
}

status model_add_output(model_graph *m, const char *name)
{
    model_value *v = find(m, name);
    if (!v)
        return invalid("the model has no value '%s' yet", name);
    model_value **listed = APPEND(m->outputs, m->output_count);
    if (!listed)
        return out_of_memory();
    *listed = v;
    v->users++;
    v->last_user = INT_MAX;
    return dnnl_success;
}

void model_free(model_graph *m)
{
    for (int i = 0; i < m->node_count; i++) {
        release(m->nodes[i].node);
        free((void *)m->nodes[i].values);
    }
    while (m->value_count)
        remove_last_value(m);
    free(m->nodes);
    free((void *)m->values);
    free((void *)m->inputs);
    free((void *)m->outputs);
}
