/* Binds a caller's tensors to a compiled partition, and runs the program that suits them. */
#include "core/heap.h"
#include "core/log.h"
#include "driver/fork.h"
#include "runtime/partition/constant_cache.h"
#include "runtime/recording.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    compiled_partition *compiled;
    stream *stream;
    const graph_tensor *const *inputs;
    tensor_place *arguments, *results;
    int64_t *values; /* of the known inputs */
    partition_variant variant;
} execution;

static status bind_buffer(execution *x, const logical_tensor *lt, const graph_tensor *t,
                          tensor_place *out)
{
    const memory *m = t->memory;
    const int64_t reach = port_reach(lt);
    if (reach == 0)
        return dnnl_success;
    if (!m || !m->buffer.handle)
        return invalid("tensor %zu has no buffer", lt->id);
    if (!engines_agree(m->engine, x->stream->engine))
        return invalid("tensor %zu is on another engine than the stream", lt->id);
    if (m->size && (int64_t)m->size < reach)
        return invalid("tensor %zu was compiled for %" PRId64 " bytes, and has %zu", lt->id, reach,
                       m->size);
    const uintptr_t start = start_bits(m->buffer);
    if (start % dtype_size(lt->data_type))
        return invalid("tensor %zu is not aligned for %s", lt->id, dtype_name(lt->data_type));
    x->variant.is_aligned &= start % BUFFER_ALIGNMENT == 0;
    out->buffer = m->buffer;
    return recording_keep_buffer(x->stream, m);
}

static status read_input(const execution *x, int index, void *to)
{
    TRY(stream_check_running(x->stream, "read a constant, or a scalar of attention's mask"));
    return x->stream->engine->context->driver->download(
        &x->stream->queue, to, x->arguments[index].buffer, 0,
        port_reach(&x->compiled->ports->inputs[index]));
}

static status bind_input(execution *x, int index)
{
    const logical_tensor *lt = &x->compiled->ports->inputs[index];
    const graph_tensor *t = x->inputs[index];
    const bool is_known = x->compiled->roles[index] == INPUT_KNOWN;
    x->values[index] = t->scalar;
    x->variant.elements[index] = is_known ? &x->values[index] : NULL;
    if (lt->property != dnnl_graph_tensor_property_host_scalar) {
        TRY(bind_buffer(x, lt, t, &x->arguments[index]));
        return is_known ? read_input(x, index, &x->values[index]) : dnnl_success;
    }
    if (t->memory || t->description.data_type != lt->data_type)
        return invalid("tensor %zu must be a host scalar of %s", lt->id, dtype_name(lt->data_type));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a parameter's bits are its handle.
    x->arguments[index] = (tensor_place){{is_known ? NULL : (void *)(intptr_t)t->scalar}};
    return dnnl_success;
}

static bool overlaps_input(const execution *x, int output)
{
    const graph_op *ports = x->compiled->ports;
    const buffer *a = &x->results[output].buffer;
    for (int i = 0; i < ports->input_count && a->handle; i++) {
        const buffer *b = &x->arguments[i].buffer;
        const intptr_t ahead = (intptr_t)b->handle - (intptr_t)a->handle;
        if (x->inputs[i]->memory && (a->is_address ? ahead < port_reach(&ports->outputs[output]) &&
                                                         -ahead < port_reach(&ports->inputs[i])
                                                   : ahead == 0))
            return true;
    }
    return false;
}

/* That of the usual variant is zeros. */
static digest key_of(const execution *x)
{
    const compiled_partition *c = x->compiled;
    digest key = {!x->variant.is_aligned, c->cache_generation};
    for (int i = 0; i < c->ports->input_count; i++)
        if (c->roles[i] == INPUT_KNOWN)
            digest_add(&key, &x->values[i], sizeof *x->values);
        else if (c->roles[i] == INPUT_CONSTANT && c->cache_generation)
            digest_add(&key, (const void *)&x->arguments[i].buffer.handle, sizeof(void *));
    if (x->variant.aliases)
        digest_add(&key, x->variant.aliases, c->ports->output_count * sizeof(int));
    return key;
}

static status read_constants(execution *x)
{
    const compiled_partition *c = x->compiled;
    for (int i = 0; i < c->ports->input_count && c->cache_generation; i++) {
        if (c->roles[i] != INPUT_CONSTANT)
            continue;
        void *copy = malloc(port_reach(&c->ports->inputs[i]));
        if (!(x->variant.elements[i] = copy))
            return out_of_memory();
        TRY(read_input(x, i, copy));
    }
    return dnnl_success;
}

static status find_program(execution *x, program **out)
{
    compiled_partition *c = x->compiled;
    if (c->constant_size)
        constant_cache_reserve(c);
    const digest key = key_of(x);
    if ((*out = cache_find(&c->model->programs, key)))
        return dnnl_success;
    status result = read_constants(x);
    if (result == dnnl_success)
        result = partition_program(c, &x->variant, key, out);
    for (int i = 0; i < c->ports->input_count; i++)
        if (c->roles[i] == INPUT_CONSTANT)
            free((void *)x->variant.elements[i]);
    return result;
}

/* Scratch memory is the caller's, or else the allocator's, or else the stream's. */
static status submit(const execution *x, program *p, const memory *scratchpad)
{
    enum { SCRATCH_ALIGNMENT = 64 };
    const engine *e = x->compiled->model->engine;
    const size_t size = p->plan.scratch_size;
    buffer arena = {NULL, true};
    void *allocated = NULL;
    if (scratchpad && scratchpad->size >= size &&
        start_bits(scratchpad->buffer) % BUFFER_ALIGNMENT == 0) {
        TRY(recording_keep_buffer(x->stream, scratchpad));
        arena = scratchpad->buffer;
    } else if (size && e->allocator.allocate && stream_is_running(x->stream)) {
        if (!(arena.handle = allocated = e->allocator.allocate(size, SCRATCH_ALIGNMENT)))
            return fail(dnnl_out_of_memory, "the engine's allocator did not give %zu bytes", size);
    }
    /* Only the CPU has an allocator, and its work is done when this returns. */
    const status result = program_submit(p, x->compiled->model, x->stream, x->arguments, x->results,
                                         arena.handle ? &arena : NULL);
    if (allocated)
        e->allocator.free(allocated);
    return result;
}

static status submit_timed(const execution *x, program *p, const memory *scratchpad)
{
    TRY(stream_wait(x->stream));
    const double start = milliseconds_now();
    TRY(submit(x, p, scratchpad));
    TRY(stream_wait(x->stream));
    const double taken = milliseconds_now() - start;
    if (log_is_on(LOG_EXECUTE) && log_admits("graph"))
        log_partition(x->compiled, taken);
    return stream_add_timing(x->stream, taken);
}

static status run_program(execution *x, const memory *scratchpad)
{
    stream *s = x->stream;
    pthread_mutex_t *lock = &x->compiled->model->lock;
    const bool is_timed = (s->is_profiling || log_is_on(LOG_EXECUTE)) && stream_is_running(s);
    /* A run changes its program only where it may be replayed. Elsewhere threads run it at once. */
    const bool may_replay = s->engine->context->driver->begin_capture;
    program *p = NULL;
    pthread_mutex_lock(lock);
    status result = find_program(x, &p);
    if (!may_replay)
        pthread_mutex_unlock(lock);
    if (result == dnnl_success)
        result = is_timed ? submit_timed(x, p, scratchpad) : submit(x, p, scratchpad);
    if (may_replay)
        pthread_mutex_unlock(lock);
    release(p);
    return result;
}

static status check_scratchpad(const compiled_partition *c, const memory *m)
{
    if (m && !engines_agree(m->engine, c->model->engine))
        return invalid("the scratchpad is on another engine than the partition");
    if (m && m->buffer.handle && m->size < c->scratch_size)
        return invalid("the scratchpad has %zu bytes, and needs %zu", m->size, c->scratch_size);
    return dnnl_success;
}

status partition_execute(compiled_partition *c, stream *s, const graph_tensor *const *inputs,
                         const graph_tensor *const *outputs, const graph_tensor *scratchpad)
{
    const graph_op *ports = c->ports;
    if (!engines_agree(s->engine, c->model->engine))
        return invalid("the stream is on another engine than the partition");
    if (s->engine->kind == dnnl_gpu)
        TRY(check_gpus_usable());
    const memory *arena = scratchpad ? scratchpad->memory : NULL;
    TRY(check_scratchpad(c, arena));
    NEW_ARRAY(tensor_place, places, ports->input_count + ports->output_count);
    NEW_ARRAY(int64_t, values, ports->input_count);
    NEW_ARRAY(const void *, elements, ports->input_count);
    NEW_ARRAY(int, aliases, ports->output_count);
    memset(places, 0, (ports->input_count + ports->output_count) * sizeof *places);
    execution x = {
        c, s, inputs, places, places + ports->input_count, values, {elements, NULL, true}};
    for (int i = 0; i < ports->input_count; i++)
        TRY(bind_input(&x, i));
    for (int i = 0; i < ports->output_count; i++) {
        TRY(bind_buffer(&x, &ports->outputs[i], outputs[i], &x.results[i]));
        aliases[i] = overlaps_input(&x, i) ? OVERLAPS : APART;
        x.variant.aliases = aliases[i] == APART ? x.variant.aliases : aliases;
    }
    return run_program(&x, arena);
}
