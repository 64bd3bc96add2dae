/* Starts a model's compiles ahead of its first run. */
#include "core/heap.h"
#include "driver/fork.h"
#include "runtime/constant_folding.h"
#include "runtime/model/program.h"

typedef struct {
    tracer tracer;
    const model *model;
    const shape *input_shapes;
    program *program;
} precompiler;

static const void *give_up(void *self, term *wanted)
{
    (void)self;
    terms_fail(wanted->graph, dnnl_not_required);
}

static void fetch_constant(void *self, const term *t, void *elements)
{
    const engine *e = ((const precompiler *)self)->model->engine;
    const model_value *v = t->p.origin;
    must(t->graph, e->context->driver->download(&e->service, elements, v->resident, 0,
                                                bytes_of(v->type, shape_count(&v->shape))));
}

static void trace_and_start(void *self)
{
    precompiler *c = self;
    term_graph *g = &c->tracer.graph;
    const int outputs = c->model->graph.output_count;
    term **results = ALLOCATE(g, term *, outputs + 1);
    trace_model(&c->tracer, c->input_shapes, results, ALLOCATE(g, shape, outputs));
    c->program = program_create(g, c->model->engine->context);
    results[outputs] = program_take_checks(c->program, g);
    program_start(c->program, c->model, g, (term_request){outputs + !!results[outputs], results});
}

static status precompile_locked(model *m, int count, const anydnn_tensor_t *inputs)
{
    if (count != m->graph.input_count)
        return invalid("the model has %d inputs, not %d", m->graph.input_count, count);
    NEW_ARRAY(shape, shapes, count + 1);
    for (int i = 0; i < count; i++)
        TRY(about_value(
            "input", m->graph.inputs[i],
            describe_tensor(m->graph.inputs[i]->type, inputs[i].rank, inputs[i].dims, &shapes[i])));
    if (m->engine->kind == dnnl_cpu)
        return dnnl_success;
    TRY(check_gpus_usable());
    precompiler c = {{.model = &m->graph}, m, shapes};
    c.tracer.graph = (term_graph){
        .evaluate = fold_constant, .read = give_up, .fetch = fetch_constant, .reader = &c};
    const status result = terms_try(&c.tracer.graph, trace_and_start, &c);
    terms_free(&c.tracer.graph);
    release(c.program);
    return result == dnnl_not_required ? dnnl_success : result;
}

status model_precompile(model *m, int count, const anydnn_tensor_t *inputs)
{
    pthread_mutex_lock(&m->lock);
    const status result = precompile_locked(m, count, inputs);
    pthread_mutex_unlock(&m->lock);
    return result;
}
