/* Finds or makes the programs of a run. */
#include "core/heap.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"
#include "runtime/constant_folding.h"
#include "runtime/model/run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static status read_value(run *r, program *probe, void *value)
{
    const int argument = probe->probed_argument;
    const int64_t size = probe->result_sizes[0];
    if (argument >= 0 && argument < r->model->graph.input_count && r->on_host[argument]) {
        memcpy(value, r->on_host[argument], size);
        return dnnl_success;
    }
    TRY(stream_check_running(r->stream, "read a value that a shape depends on"));
    if (argument >= 0)
        return run_download(r, value, r->arguments[argument], size);
    NEW_ARRAY(tensor_place, results, probe->result_count);
    TRY(run_borrow(r, size, &results[0]));
    for (int i = 1; i < probe->result_count; i++)
        TRY(run_borrow(r, probe->result_sizes[i], &results[i]));
    TRY(program_submit(probe, r->model, r->stream, r->arguments, results, NULL));
    for (int i = 1; i < probe->result_count; i++) {
        tensor_place *carried = APPEND(r->arguments, r->argument_count);
        if (!carried)
            return out_of_memory();
        *carried = results[i];
    }
    return run_download(r, value, results[0], size);
}

static status run_probe(run *r, program *probe)
{
    void **reading = APPEND(r->readings, r->reading_count);
    if (!reading || !(*reading = malloc(probe->result_sizes[0])))
        return out_of_memory();
    TRY(read_value(r, probe, *reading));
    if (probe->least > 0 && *(int32_t *)*reading < probe->least)
        *(int32_t *)*reading = probe->least;
    digest_add(&r->key, *reading, probe->result_sizes[0]);
    return dnnl_success;
}

typedef struct {
    tracer tracer;
    run *run;
    int reads, arguments; /* that the trace has come to */
    program *program;     /* the latest */
} specializer;

static void *zeroed(term_graph *g, size_t count, size_t size)
{
    void *bytes = calloc(count + 1, size);
    if (!bytes)
        terms_fail(g, out_of_memory());
    return bytes;
}

static program *begin_program(specializer *s)
{
    release(s->program);
    s->program = NULL;
    return s->program = program_create(&s->tracer.graph, s->run->model->engine->context);
}

static void size_results(program *p, term_graph *g, term *const *results, int count)
{
    p->result_sizes = zeroed(g, count, sizeof *p->result_sizes);
    p->result_count = count;
    for (int i = 0; i < count; i++)
        p->result_sizes[i] = term_count(results[i]) * dtype_size(stored_type(results[i]->type));
}

static void keep_program(const specializer *s)
{
    release(cache_add(&s->run->model->programs, s->run->key, s->program, 0));
}

static void add_probe(specializer *s, term *wanted, term *const *carried, int count)
{
    term_graph *g = &s->tracer.graph;
    term **results = ALLOCATE(g, term *, 1 + count);
    results[0] = wanted;
    memcpy((void *)(results + 1), carried, count * sizeof(term *));
    program *p = begin_program(s);
    size_results(p, g, results, 1 + count);
    p->is_probe = true;
    const term *whole = term_unshaped(wanted);
    const term *larger = term_count(wanted) == 1 ? term_as(wanted, IR_max) : NULL;
    if (larger && larger->type == anydnn_s32 && count == 0 &&
        larger->operands[0]->kind == TERM_ARGUMENT && term_count(larger->operands[0]) == 1 &&
        larger->operands[1]->kind == TERM_FILL && larger->operands[1]->p.fill > 0) {
        p->least = (int32_t)fmin(larger->operands[1]->p.fill, INT32_MAX);
        whole = larger->operands[0];
    }
    if (whole->kind == TERM_ARGUMENT)
        p->probed_argument = (int)whole->p.argument;
    else
        program_compile(p, s->run->model, g, (term_request){1 + count, results},
                        s->run->is_aligned);
    keep_program(s);
    must(g, run_probe(s->run, p));
}

static const void *read_term(void *reader, term *wanted)
{
    specializer *s = reader;
    int count;
    term **carried = find_carried(&s->tracer, wanted, &count);
    if (s->reads == s->run->reading_count)
        add_probe(s, wanted, carried, count);
    for (int i = 0; i < count; i++)
        term_replace(carried[i], term_argument(wanted->graph, s->arguments++, carried[i]->type,
                                               carried[i]->shape));
    return s->run->readings[s->reads++];
}

static void fetch_constant(void *reader, const term *t, void *elements)
{
    const specializer *s = reader;
    const model_value *v = t->p.origin;
    must(t->graph, run_download(s->run, elements, (tensor_place){v->resident},
                                bytes_of(v->type, shape_count(&v->shape))));
}

static void add_output_shapes(specializer *s, const shape *shapes, int count)
{
    term_graph *g = &s->tracer.graph;
    program *p = begin_program(s);
    p->output_shapes = memcpy(zeroed(g, count, sizeof *shapes), shapes, count * sizeof *shapes);
    keep_program(s);
    must(g, run_take_outputs(s->run, shapes));
}

static void specialize(void *self)
{
    specializer *s = self;
    term_graph *g = &s->tracer.graph;
    const run *r = s->run;
    const int outputs = r->model->graph.output_count;
    term **results = ALLOCATE(g, term *, outputs + 1);
    shape *shapes = ALLOCATE(g, shape, outputs);
    trace_model(&s->tracer, r->input_shapes, results, shapes);
    if (!r->aliases)
        add_output_shapes(s, shapes, outputs);

    program *p = begin_program(s);
    results[outputs] = program_take_checks(p, g);
    size_results(p, g, results, outputs + !!results[outputs]);
    program_compile(p, r->model, g, (term_request){p->result_count, results, r->aliases},
                    r->is_aligned);
    keep_program(s);
}

status run_to_last_program(run *r, program **out)
{
    while ((*out = cache_find(&r->model->programs, r->key))) {
        const shape *shapes = (*out)->output_shapes;
        if (!(*out)->is_probe && !shapes)
            return dnnl_success;
        const status result = shapes ? run_take_outputs(r, shapes) : run_probe(r, *out);
        release(*out);
        TRY(result);
    }
    specializer s = {{.model = &r->model->graph}, r, .arguments = r->model->graph.input_count + 1};
    s.tracer.graph = (term_graph){
        .evaluate = fold_constant, .read = read_term, .fetch = fetch_constant, .reader = &s};
    const status result = terms_try(&s.tracer.graph, specialize, &s);
    terms_free(&s.tracer.graph);
    if (result == dnnl_success)
        *out = s.program;
    else
        release(s.program);
    model_trim(r->model);
    return result;
}
