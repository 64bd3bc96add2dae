#include "runtime/transfer.h"

#include "core/integers.h"
#include "runtime/execution.h"
#include "runtime/immediate.h"

#include <stdlib.h>

extern const operation_type reorder_operation;

/* The bytes of a buffer from a tensor's first element to its last. */
typedef struct {
    size_t offset, size;
} span;

static span span_of(const tensor *t)
{
    const size_t offset = t->offset * dtype_bits(t->type) / 8, reach = tensor_reach(t);
    return reach ? (span){offset, reach - offset} : (span){0};
}

/* `dims` are its own, or its padded ones. */
static bool fills_its_span(const tensor *t, const int64_t *dims)
{
    for (int axis = 0; axis < t->rank; axis++)
        if (t->strides[axis] == 0 && t->dims[axis] > 1)
            return false;
    return span_of(t).size * 8 == (size_t)product(dims, t->rank) * dtype_bits(t->type);
}

bool is_plain_copy(const operation *op)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC),
                 *dst = operation_tensor(op, DNNL_ARG_DST);
    return op->argument_count == 2 && op->attributes.post_ops.count == 0 &&
           tensor_equal(src, dst) && src->offset == dst->offset && fills_its_span(src, src->dims);
}

typedef struct {
    const queue *queue;
    buffer buffer;
} place;

/* Going through the stream's queue keeps a copy behind the work before it. */
static place place_of(const memory *m, const stream *s)
{
    return (place){engines_agree(m->engine, s->engine) ? &s->queue : &m->engine->service,
                   m->buffer};
}

static status copy(place to, place from, span bytes)
{
    const driver *target = to.queue->context->driver, *source = from.queue->context->driver;
    if (bytes.size == 0)
        return dnnl_success;
    if (source == &host_driver)
        return target->upload(to.queue, to.buffer, bytes.offset,
                              (char *)from.buffer.handle + bytes.offset, bytes.size);
    if (target == &host_driver)
        return source->download(from.queue, (char *)to.buffer.handle + bytes.offset, from.buffer,
                                bytes.offset, bytes.size);
    void *on_host = malloc(bytes.size);
    if (!on_host)
        return out_of_memory();
    status result = source->download(from.queue, on_host, from.buffer, bytes.offset, bytes.size);
    if (result == dnnl_success)
        result = target->upload(to.queue, to.buffer, bytes.offset, on_host, bytes.size);
    free(on_host);
    return result;
}

static bool is_foreign(const memory *m, const stream *s)
{
    return m && m->engine && !engines_agree(m->engine, s->engine);
}

/* Results go to another engine only if that is the host. The gaps of `t` may be other threads' to
 * write, so its span lands in a buffer of ours, and the CPU copies the elements from there. */
static status scatter_to_host(void *to, place from, const tensor *t)
{
    const span bytes = span_of(t);
    if (bytes.size == 0)
        return dnnl_success;
    void *landed = malloc(bytes.size);
    if (!landed)
        return out_of_memory();
    tensor moved = *t;
    moved.offset = dtype_bits(t->type) == 4 ? t->offset % 2 : 0;
    const requested_argument arguments[] = {{DNNL_ARG_SRC, ARGUMENT_INPUT, &moved},
                                            {DNNL_ARG_DST, ARGUMENT_OUTPUT, t}};
    const request r = {&reorder_operation, .arguments = arguments, COUNT(arguments)};
    status result = from.queue->context->driver->download(from.queue, landed, from.buffer,
                                                          bytes.offset, bytes.size);
    if (result == dnnl_success)
        result = run_immediately(&r, (const void *[]){landed, to});
    free(landed);
    return result;
}

static status stage_and_run(executable *exe, stream *s, const memory *const *memories,
                            buffer *buffers)
{
    const operation *op = exe->op;
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (!is_foreign(memories[i], s)) {
            buffers[a->slot] = memories[i] ? memories[i]->buffer : (buffer){0};
            continue;
        }
        TRY(exe->context->driver->allocate(exe->context, exe->reaches[i], &buffers[a->slot]));
        /* Nibbles are written by reading whole bytes first. */
        const bool is_overwritten = a->flags & ARGUMENT_OUTPUT && dtype_bits(a->tensor.type) > 4 &&
                                    op->attributes.post_ops.count == 0;
        if (!is_overwritten)
            TRY(copy((place){&s->queue, buffers[a->slot]}, place_of(memories[i], s),
                     span_of(&a->tensor)));
    }
    TRY(run_executable(exe, s, buffers));
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (!is_foreign(memories[i], s) || !(a->flags & ARGUMENT_OUTPUT))
            continue;
        const place staged = {&s->queue, buffers[a->slot]};
        TRY(fills_its_span(&a->tensor, a->tensor.padded_dims)
                ? copy(place_of(memories[i], s), staged, span_of(&a->tensor))
                : scatter_to_host(memories[i]->buffer.handle, staged, &a->tensor));
    }
    return stream_wait(s);
}

/* `s` is on the executable's device. */
static status run_staged(executable *exe, stream *s, const memory *const *memories)
{
    const int count = exe->op->argument_count;
    buffer *buffers = calloc(1 + count, sizeof *buffers);
    if (!buffers)
        return out_of_memory();
    const status result = stage_and_run(exe, s, memories, buffers);
    for (int i = 0; i < count; i++)
        if (is_foreign(memories[i], s) && buffers[1 + i].handle)
            exe->context->driver->free(exe->context, buffers[1 + i]);
    free(buffers);
    return result;
}

status execute_between_engines(const primitive_desc *pd, stream *s, const dnnl_exec_arg_t *args,
                               int count)
{
    executable *exe = pd->executable;
    const memory *memories[exe->op->argument_count];
    for (int i = 0; i < exe->op->argument_count; i++)
        TRY(find_argument(pd, i, args, count, &memories[i]));
    TRY(stream_check_running(s, "copy between engines"));
    if (!engines_agree(s->engine, pd->engine))
        TRY(stream_wait(s));

    if (exe->is_plain_copy) {
        const argument *src = operation_argument(exe->op, DNNL_ARG_SRC);
        const memory *from = memories[src->slot - 1];
        const memory *to = memories[operation_argument(exe->op, DNNL_ARG_DST)->slot - 1];
        return from ? copy(place_of(to, s), place_of(from, s), span_of(&src->tensor))
                    : dnnl_success;
    }
    if (engines_agree(s->engine, pd->engine))
        return run_staged(exe, s, memories);
    stream *own;
    TRY(stream_create(&own, pd->engine));
    const status result = run_staged(exe, own, memories);
    stream_destroy(own);
    return result;
}
