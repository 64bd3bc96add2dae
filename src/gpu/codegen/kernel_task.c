#include "gpu/codegen/kernel_task.h"

#include <stdlib.h>

typedef struct {
    task base;
    kernel_call call;
    text source; /* until it is compiled */
    kernel_request request;
    kernel *kernel;
    tensor_map maps[MAX_CALL_MAPS];
} kernel_task;

static status start(task *self, context *c)
{
    kernel_task *t = (kernel_task *)self;
    if (t->request.program)
        return dnnl_success;
    for (int i = 0; i < t->call.map_count; i++)
        TRY(c->driver->describe_tensor(c, &t->call.maps[i].shape, &t->maps[i]));
    return request_from_source(c, &(program_source){t->source.chars, t->call.options, true},
                               t->call.entry, &t->request);
}

static status finish(task *self, context *c)
{
    (void)c;
    kernel_task *t = (kernel_task *)self;
    const status result = request_wait(&t->request, &t->kernel);
    if (result == dnnl_success)
        text_free(&t->source);
    else
        request_clear(&t->request);
    return result;
}

static status run(const task *self, const queue *q, const bindings *buffers)
{
    const kernel_task *t = (const kernel_task *)self;
    const kernel_call *call = &t->call;
    const driver *d = q->context->driver;
    kernel_argument arguments[MAX_KERNEL_ARGUMENTS], *next = arguments;
    tensor_map maps[MAX_CALL_MAPS];
    for (int i = 0; i < call->map_count; i++) {
        const int slot = call->maps[i].slot;
        maps[i] = t->maps[i];
        TRY(d->aim_tensor(q->context, &maps[i], *root_of(buffers, slot),
                          offset_in_root(buffers, slot) + call->maps[i].offset));
        *next++ = (kernel_argument){.bytes = &maps[i], .size = sizeof *maps};
    }
    buffer bound[MAX_CALL_BUFFERS];
    int64_t offsets[MAX_CALL_BUFFERS];
    size_t offset_count = 0;
    for (int i = 0; i < call->buffer_count; i++) {
        const int slot = call->slots[i];
        bound[i] = *root_of(buffers, slot);
        if (call->passing[i] == PASS_WITH_OFFSET)
            offsets[offset_count++] = offset_in_root(buffers, slot);
        else if (offset_in_root(buffers, slot))
            bound[i].handle = address_of(buffers, slot);
        *next++ = call->passing[i] == PASS_BY_VALUE
                      ? (kernel_argument){.bytes = (const void *)&bound[i].handle,
                                          .size = sizeof bound[i].handle}
                      : (kernel_argument){.buffer = &bound[i]};
    }
    if (offset_count)
        *next++ = (kernel_argument){.bytes = offsets, .size = offset_count * sizeof *offsets};
    *next++ = (kernel_argument){.bytes = call->words, .size = call->word_count * sizeof(uint32_t)};
    return d->launch(q, t->kernel, &call->shape, arguments, (int)(next - arguments));
}

static void destroy(task *self)
{
    kernel_task *t = (kernel_task *)self;
    request_clear(&t->request);
    text_free(&t->source);
    free(t);
}

static const task_methods methods = {run, destroy, start, finish};

status plan_kernel(planner *p, const kernel_call *call, text *source)
{
    kernel_task *t = source->failed ? NULL : aligned_alloc(_Alignof(kernel_task), sizeof *t);
    if (!t) {
        text_free(source);
        return out_of_memory();
    }
    *t = (kernel_task){.base.methods = &methods, .call = *call, .source = *source};
    plan_add_task(p, &t->base, sizeof *t + source->capacity);
    return dnnl_success;
}

/* Null for a task of another kind. */
static const kernel_request *request_of(const task *t)
{
    return t->methods == &methods ? &((const kernel_task *)t)->request : NULL;
}

kernel_origin plan_origin(const plan *p)
{
    kernel_origin farthest = FROM_MEMORY;
    bool has_kernels = false;
    for (const task *t = p->tasks; t; t = t->next)
        if (request_of(t)) {
            has_kernels = true;
            farthest =
                request_origin(request_of(t)) > farthest ? request_origin(request_of(t)) : farthest;
        }
    return has_kernels ? farthest : FROM_COMPILER;
}

static bool is_first_with_its_program(const plan *p, const task *own)
{
    const task *t = p->tasks;
    while (!request_of(t) || request_of(t)->program != request_of(own)->program)
        t = t->next;
    return t == own;
}

size_t plan_write_programs(const plan *p, uint8_t *out)
{
    size_t size = 0;
    for (const task *t = p->tasks; t; t = t->next)
        if (request_of(t) && is_first_with_its_program(p, t))
            size += program_write(request_of(t)->program, out ? out + size : NULL);
    return size;
}
