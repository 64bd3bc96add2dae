/* Binds a caller's tensors to a run. */
#include "runtime/model/run.h"

#include "core/heap.h"
#include "core/integers.h"
#include "driver/fork.h"
#include "runtime/recording.h"

#include <stdlib.h>

status run_borrow(run *r, int64_t size, tensor_place *out)
{
    model *m = r->model;
    TRY(stream_check_running(r->stream, "wait for the CPU's memory or for a check of indices"));
    if (r->staged == m->staging_count && !APPEND(m->staging, m->staging_count))
        return out_of_memory();
    allocation **a = &m->staging[r->staged++];
    if (!*a || (int64_t)(*a)->size < size) {
        const int64_t room =
            max64(size, *a ? (int64_t)((*a)->size + (*a)->size / 2) : BUFFER_ALIGNMENT);
        release(*a);
        *a = NULL;
        TRY(allocation_create(a, m->engine->context, room, false));
    }
    *out = (tensor_place){(*a)->buffer};
    return dnnl_success;
}

status run_download(const run *r, void *to, tensor_place from, int64_t size)
{
    return r->model->engine->context->driver->download(&r->stream->queue, to, from.buffer,
                                                       from.offset, size);
}

static status upload(run *r, const void *from, int64_t size, tensor_place *out)
{
    TRY(run_borrow(r, size, out));
    return r->model->engine->context->driver->upload(&r->stream->queue, out->buffer, 0, from, size);
}

status find_place(const memory *m, element_type type, const shape *s, tensor_place *out)
{
    if (!m || !m->engine || !m->buffer.handle)
        return invalid("it has no buffer");
    const int64_t size = bytes_of(type, shape_count(s));
    const int64_t offset = m->tensor.offset * dtype_bits(m->tensor.type) / 8;
    if ((int64_t)m->size - offset < size)
        return invalid("%s of %s needs %" PRId64 " bytes, and its memory has %" PRId64,
                       shape_print(s).text, facts_of(type)->name, size, (int64_t)m->size - offset);
    const bool is_address = m->buffer.is_address || m->engine->kind == dnnl_cpu;
    *out = is_address ? (tensor_place){{(char *)m->buffer.handle + offset, true}}
                      : (tensor_place){m->buffer, offset};
    return dnnl_success;
}

/* A caller's tensor. */
typedef struct {
    tensor_place place;
    int64_t size;
    bool is_staged; /* it is on the host, and the model is not */
} given_tensor;

static status take_memory(run *r, const memory *m, element_type type, const shape *s,
                          given_tensor *out)
{
    *out = (given_tensor){.size = bytes_of(type, shape_count(s))};
    if (out->size == 0)
        return dnnl_success;
    TRY(find_place(m, type, s, &out->place));
    out->is_staged = !engines_agree(m->engine, r->model->engine);
    if (out->is_staged && m->engine->kind != dnnl_cpu)
        return invalid("it is neither on the model's engine nor on the CPU's");
    if (out->is_staged)
        return dnnl_success;
    const uintptr_t start = start_bits(out->place.buffer) + out->place.offset;
    if (!type_is_packed(type) && start % bytes_of(type, 1))
        return invalid("it is not aligned for %s", facts_of(type)->name);
    r->is_aligned &= start % BUFFER_ALIGNMENT == 0;
    return recording_keep_buffer(r->stream, m);
}

static status take_input(run *r, int index, const anydnn_tensor_t *input, given_tensor *given)
{
    const element_type type = r->model->graph.inputs[index]->type;
    shape *s = &r->input_shapes[index];
    TRY(describe_tensor(type, input->rank, input->dims, s));
    digest_add(&r->key, &s->rank, sizeof s->rank);
    digest_add(&r->key, s->dims, s->rank * sizeof *s->dims);
    TRY(take_memory(r, input->memory, type, s, given));
    r->arguments[index] = given->place;
    r->on_host[index] =
        given->size && input->memory->engine->kind == dnnl_cpu ? given->place.buffer.handle : NULL;
    return given->is_staged ? upload(r, r->on_host[index], given->size, &r->arguments[index])
                            : dnnl_success;
}

static status take_inputs(run *r, const anydnn_tensor_t *inputs, given_tensor *given)
{
    const model_graph *g = &r->model->graph;
    for (int i = 0; i < g->input_count; i++)
        TRY(about_value("input", g->inputs[i], take_input(r, i, &inputs[i], &given[i])));
    digest_add(&r->key, &r->is_aligned, sizeof r->is_aligned);
    if (!g->draws_random_numbers)
        return dnnl_success;
    r->model->seed++;
    return upload(r, &r->model->seed, sizeof r->model->seed, &r->arguments[g->input_count]);
}

static int find_alias(const given_tensor *output, const given_tensor *inputs, int count)
{
    int alias = APART;
    for (int i = 0; i < count && !output->is_staged; i++) {
        const tensor_place *a = &output->place, *b = &inputs[i].place;
        if (inputs[i].is_staged || a->buffer.is_address != b->buffer.is_address ||
            (!a->buffer.is_address && a->buffer.handle != b->buffer.handle))
            continue;
        const intptr_t ahead =
            (intptr_t)b->buffer.handle - (intptr_t)a->buffer.handle + b->offset - a->offset;
        if (ahead < output->size && -ahead < inputs[i].size)
            alias = alias == APART && ahead == 0 ? i : OVERLAPS;
    }
    return alias;
}

typedef struct run_outputs {
    anydnn_output_callback_t get;
    void *user_data;
    const given_tensor *inputs;
    given_tensor *given;
    tensor_place *results;
    int *aliases;
} outputs;

static status take_output(run *r, const shape *s, int index)
{
    const outputs *out = r->outputs;
    anydnn_tensor_t output = {s->rank, s->dims};
    const status result = out->get(out->user_data, index, &output);
    if (result != dnnl_success)
        return fail(result, "the callback gave it no memory");
    given_tensor *given = &out->given[index];
    TRY(take_memory(r, output.memory, r->model->graph.outputs[index]->type, s, given));
    out->aliases[index] = find_alias(given, out->inputs, r->model->graph.input_count);
    out->results[index] = given->place;
    return given->is_staged ? run_borrow(r, given->size, &out->results[index]) : dnnl_success;
}

status run_take_outputs(run *r, const shape *shapes)
{
    const model_graph *g = &r->model->graph;
    for (int i = 0; i < g->output_count; i++)
        TRY(about_value("output", g->outputs[i], take_output(r, &shapes[i], i)));
    r->aliases = r->outputs->aliases;
    r->aliases[g->output_count] = APART;
    digest_add(&r->key, r->aliases, g->output_count * sizeof *r->aliases);
    digest_add(&r->key, &r->is_aligned, sizeof r->is_aligned);
    return dnnl_success;
}

static status take_scratch(run *r, size_t size, void *user_data, buffer *out)
{
    memory *m = NULL;
    const status result = r->model->get_scratch(user_data, size, &m);
    if (result != dnnl_success)
        return fail(result, "the callback gave no scratch memory");
    if (!m || !m->engine || !m->buffer.handle || !engines_agree(m->engine, r->model->engine))
        return invalid("the scratch memory has no buffer on the model's engine");
    if (m->size < size || start_bits(m->buffer) % BUFFER_ALIGNMENT)
        return invalid("the scratch memory needs %zu bytes, aligned to %d", size, BUFFER_ALIGNMENT);
    *out = m->buffer;
    return recording_keep_buffer(r->stream, m);
}

static status report_checks(const run *r, const program *p, tensor_place flags)
{
    NEW_ARRAY(uint8_t, failed, p->check_count);
    TRY(run_download(r, failed, flags, p->check_count));
    for (int i = 0; i < p->check_count; i++)
        if (failed[i])
            return invalid("%s", p->check_messages[i]);
    return dnnl_success;
}

static status compute_outputs(run *r, program *p)
{
    const model_graph *g = &r->model->graph;
    const outputs *out = r->outputs;
    if (p->check_count)
        TRY(run_borrow(r, p->check_count, &out->results[g->output_count]));
    buffer arena = {0};
    if (r->model->get_scratch && p->plan.scratch_size)
        TRY(take_scratch(r, p->plan.scratch_size, out->user_data, &arena));
    TRY(program_submit(p, r->model, r->stream, r->arguments, out->results,
                       arena.handle ? &arena : NULL));
    for (int i = 0; i < g->output_count; i++)
        if (out->given[i].is_staged)
            TRY(run_download(r, out->given[i].place.buffer.handle, out->results[i],
                             out->given[i].size));
    return p->check_count ? report_checks(r, p, out->results[g->output_count]) : dnnl_success;
}

static status find_and_run_program(run *r)
{
    program *p;
    TRY(run_to_last_program(r, &p));
    const status result = compute_outputs(r, p);
    release(p);
    return result;
}

static status run_locked(run *r, const anydnn_tensor_t *inputs, outputs out)
{
    const model_graph *g = &r->model->graph;
    r->input_shapes = calloc(g->input_count + 1, sizeof *r->input_shapes);
    r->on_host = calloc(g->input_count + 1, sizeof *r->on_host);
    do
        if (!r->input_shapes || !r->on_host || !APPEND(r->arguments, r->argument_count))
            return out_of_memory();
    while (r->argument_count <= g->input_count);
    NEW_ARRAY(given_tensor, given, g->input_count + g->output_count);
    NEW_ARRAY(tensor_place, results, g->output_count + 1);
    NEW_ARRAY(int, aliases, g->output_count + 1);
    out = (outputs){out.get, out.user_data, given, given + g->input_count, results, aliases};
    TRY(take_inputs(r, inputs, given));
    r->outputs = &out;
    const status result = find_and_run_program(r);
    r->outputs = NULL;
    return result;
}

status model_run(model *m, stream *s, int count, const anydnn_tensor_t *inputs,
                 anydnn_output_callback_t get_output, void *user_data)
{
    if (!engines_agree(s->engine, m->engine))
        return invalid("the stream is on another engine than the model");
    if (m->engine->kind == dnnl_gpu)
        TRY(check_gpus_usable());
    pthread_mutex_lock(&m->lock);
    run r = {m, s, .is_aligned = true};
    m->has_run = true;
    status result = count == m->graph.input_count
                        ? run_locked(&r, inputs, (outputs){get_output, user_data})
                        : invalid("the model has %d inputs, not %d", m->graph.input_count, count);
    /* The next run may take the staging buffers on another stream. */
    const status waited = r.staged ? stream_wait(s) : dnnl_success;
    pthread_mutex_unlock(&m->lock);
    while (r.reading_count)
        free(r.readings[--r.reading_count]);
    free((void *)r.readings);
    free(r.arguments);
    free((void *)r.on_host);
    free(r.input_shapes);
    return result != dnnl_success ? result : waited;
}
