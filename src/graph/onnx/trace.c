#include "core/integers.h"
#include "graph/onnx/call.h"
#include "graph/onnx/model_graph.h"

static term *term_of_constant(term_graph *g, const model_value *v)
{
    const digest key = {v->index, 1};
    if (!v->resident.handle)
        return term_of_bytes(g, v->type, v->shape, v->elements, &key);
    return term_intern(
        g, &(term){TERM_DATA, v->type, v->shape, .p = {.data = v->elements, v}, .key = key});
}

static term *term_of(tracer *t, const model_value *v)
{
    if (v && !t->values[v->index])
        t->values[v->index] = term_of_constant(&t->graph, v);
    return v ? t->values[v->index] : NULL;
}

static void trace_node(void *self)
{
    tracer *t = self;
    term_graph *g = &t->graph;
    const model_node *used = &t->model->nodes[t->position];
    const node *n = used->node;
    call c = {g,
              n,
              n->op->variant,
              n->opset,
              n->input_count,
              ALLOCATE(g, term *, max64(n->input_count, MOST_NAMED_PORTS)),
              ALLOCATE(g, term *, max64(n->output_count, MOST_NAMED_PORTS)),
              .is_only_user = node_has_input(n, 0) && used->values[0]->users == 1,
              .position = t->position};
    for (int i = 0; i < n->input_count; i++)
        c.in[i] = term_of(t, used->values[i]);
    if (node_draws_random_numbers(n))
        c.seed = term_argument(g, t->model->input_count, anydnn_s64, (shape){0});
    n->op->trace(&c);
    for (int i = 0; i < n->output_count; i++) {
        const model_value *v = used->values[n->input_count + i];
        if (v && !c.out[i])
            refuse(g, "with these inputs there is no output %d", i);
        if (v)
            t->values[v->index] = term_cast(c.out[i], v->type);
    }
}

static term *term_of_input(term_graph *g, int index, element_type type, shape s)
{
    if (!type_is_packed(type))
        return term_argument(g, index, type, s);
    const shape size = SHAPE(bytes_of(type, shape_count(&s)));
    return term_unpack(term_argument(g, index, anydnn_u8, size), type, s);
}

void trace_model(tracer *t, const shape *inputs, term **outputs, shape *output_shapes)
{
    const model_graph *m = t->model;
    term_graph *g = &t->graph;
    t->values = ALLOCATE(g, term *, m->value_count);
    for (int i = 0; i < m->input_count; i++)
        t->values[m->inputs[i]->index] = term_of_input(g, i, m->inputs[i]->type, inputs[i]);
    for (t->position = 0; t->position < m->node_count; t->position++)
        must(g, about_node(m->nodes[t->position].node, terms_try(g, trace_node, t)));
    for (int i = 0; i < m->output_count; i++) {
        term *output = term_of(t, m->outputs[i]);
        output_shapes[i] = output->shape;
        outputs[i] = type_is_packed(output->type) ? term_pack(output) : output;
    }
}

static bool varies(const term *t)
{
    return !t->is_constant;
}

static bool lies_after_carried(const term *t)
{
    return !t->is_constant && !t->is_marked;
}

term **find_carried(tracer *t, term *wanted, int *count)
{
    term_graph *g = &t->graph;
    int live_count = 0, before_count, after_count;
    for (const term_check *check = g->checks; check; check = check->next)
        live_count++;
    term **live = ALLOCATE(g, term *, live_count + t->model->value_count);
    live_count = 0;
    for (const term_check *check = g->checks; check; check = check->next)
        live[live_count++] = check->failed;
    for (int i = 0; i < t->model->value_count; i++)
        if (t->values[i] && t->model->values[i]->last_user >= t->position)
            live[live_count++] = t->values[i];

    term **before = terms_needed(g, &wanted, 1, varies, 0, &before_count);
    for (int i = 0; i < before_count; i++)
        before[i]->is_marked = varies(before[i]) && before[i]->kind > TERM_VIEW;
    term **after = terms_needed(g, live, live_count, lies_after_carried, 0, &after_count);
    *count = 0;
    for (int i = 0; i < after_count; i++)
        if (after[i]->is_marked && after[i] != wanted)
            after[(*count)++] = after[i];
    for (int i = 0; i < before_count; i++)
        before[i]->is_marked = false;
    return after;
}
