#include "graph/onnx/call.h"

#include <stdio.h>
#include <string.h>

term *term_of_bytes(term_graph *g, element_type type, shape s, const void *bytes, const digest *key)
{
    if (!type_is_packed(type))
        return term_data(g, type, s, bytes, key);
    const shape size = SHAPE(bytes_of(type, shape_count(&s)));
    return term_unpack(term_data(g, anydnn_u8, size, bytes, key), type, s);
}

bool has_attribute(const call *c, const char *name)
{
    return node_attribute(c->node, name);
}

term *tensor_attribute(const call *c, const char *name)
{
    const attribute *a = node_attribute(c->node, name);
    return a ? term_of_bytes(c->graph, a->type, a->shape, a->elements, NULL) : NULL;
}

term *only_element(term *t)
{
    if (term_count(t) != 1)
        refuse(t->graph, "a tensor of %s stands where one number should",
               shape_print(&t->shape).text);
    return term_reshape(t, (shape){0});
}

int64_t only_integer(term *t)
{
    only_element(t);
    return term_integers(t)[0];
}

int64_t integer_attribute(const call *c, const char *name, int64_t otherwise)
{
    term *t = tensor_attribute(c, name);
    return t ? only_integer(t) : otherwise;
}

double real_attribute(const call *c, const char *name, double otherwise)
{
    term *t = tensor_attribute(c, name);
    return t ? term_reals(only_element(t))[0] : otherwise;
}

const char *text_attribute(const call *c, const char *name, const char *otherwise)
{
    const attribute *a = node_attribute(c->node, name);
    if (a && a->type != anydnn_u8)
        refuse(c->graph, "%s is not text", name);
    return a ? a->elements : otherwise;
}

int choice_attribute(const call *c, const char *name, const char *const *choices)
{
    const char *text = text_attribute(c, name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    refuse(c->graph, "%s cannot be %s", name, text);
}

term *attribute_or_input(const call *c, const char *name, int index)
{
    term *t = tensor_attribute(c, name);
    return t || index < 0 ? t : c->in[index];
}

integer_list integers_of(const call *c, const char *name, int index)
{
    term *t = attribute_or_input(c, name, index);
    return t && term_count(t) ? (integer_list){term_count(t), term_integers(t)} : (integer_list){0};
}

shape shape_from(const call *c, integer_list dims)
{
    shape s = {0};
    for (int64_t i = 0; i < dims.count; i++)
        shape_append(c->graph, &s, dims.at[i]);
    return s;
}

term *integer_vector(term_graph *g, const int64_t *values, int64_t count)
{
    int64_t *kept = memcpy(ALLOCATE(g, int64_t, count), values, count * sizeof *values);
    return term_data(g, anydnn_s64, SHAPE(count), kept, NULL);
}

term *real_table(const term *like, shape s, const double *values)
{
    if (like->type == anydnn_f64)
        return term_data(like->graph, anydnn_f64, s, values, NULL);
    float *rounded = ALLOCATE(like->graph, float, shape_count(&s));
    for (int64_t i = 0; i < shape_count(&s); i++)
        rounded[i] = (float)values[i];
    return term_data(like->graph, anydnn_f32, s, rounded, NULL);
}

int axis_attribute(const call *c, int64_t otherwise)
{
    return checked_axis(c->graph, integer_attribute(c, "axis", otherwise), c->in[0]->shape.rank);
}

int mask_of_axes(const call *c, integer_list axes, int rank)
{
    int mask = 0;
    for (int64_t i = 0; i < axes.count; i++)
        mask |= 1 << checked_axis(c->graph, axes.at[i], rank);
    return mask;
}

void require_rank(const term *t, const char *what, int least, int most)
{
    if (t->shape.rank < least || t->shape.rank > most)
        refuse(t->graph, "%s is %s, and must have %s %d axes", what, shape_print(&t->shape).text,
               t->shape.rank < least ? "at least" : "at most",
               t->shape.rank < least ? least : most);
}

term *checked_indices(const call *c, term *indices, int64_t length, bool may_be_negative)
{
    enum { LONGEST_MESSAGE = 448 };
    const int64_t lowest = may_be_negative ? -length : 0;
    char *message = ALLOCATE(c->graph, char, LONGEST_MESSAGE);
    const int subject = indices->is_constant
                            ? 0
                            : snprintf(message, LONGEST_MESSAGE,
                                       "%s node '%.300s': ", c->node->op->name, c->node->name);
    snprintf(message + subject, LONGEST_MESSAGE - subject,
             "an index is not from %" PRId64 " to %" PRId64, lowest, length - 1);
    indices = term_widen(indices);
    term_require_none(
        term_or(term_is(IR_lt, indices, (double)lowest), term_is(IR_ge, indices, (double)length)),
        message);
    if (!may_be_negative)
        return indices;
    return term_select(term_is(IR_lt, indices, 0), term_plus(indices, (double)length), indices);
}

element_type output_type(const call *c, int index)
{
    return wants_output(c, index) ? c->node->outputs[index].type : anydnn_f32;
}

bool wants_output(const call *c, int index)
{
    return node_has_output(c->node, index);
}
