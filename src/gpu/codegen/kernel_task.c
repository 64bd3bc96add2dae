#include "gpu/codegen/kernel_task.h"

#include "gpu/cache/program_cache.h"

#include <stdlib.h>
#include <string.h>

/* A long plan is an unrolled loop, whose kernels all appear among its first tasks. */
enum { TASKS_SEARCHED = 64 };

typedef struct kernel_task {
    task base;
    kernel_call call;
    text source;                    /* until it is compiled */
    const struct kernel_task *twin; /* an earlier task of the plan, which has the source instead */
    kernel *kernel;
    tensor_map maps[MAX_CALL_MAPS];
} kernel_task;

static status prepare(task *self, context *c)
{
    kernel_task *t = (kernel_task *)self;
    if (t->kernel)
        return dnnl_success;
    for (int i = 0; i < t->call.map_count; i++)
        TRY(c->driver->describe_tensor(c, &t->call.maps[i].shape, &t->maps[i]));
    if (t->twin)
        t->kernel = retain(t->twin->kernel);
    else
        TRY(kernel_from_source(c, t->source.chars, t->call.options, t->call.entry, &t->kernel));
    text_free(&t->source);
    return dnnl_success;
}

static status run(const task *self, const queue *q, const buffer *buffers)
{
    const kernel_task *t = (const kernel_task *)self;
    const kernel_call *call = &t->call;
    const driver *d = q->context->driver;
    kernel_argument arguments[MAX_KERNEL_ARGUMENTS], *next = arguments;
    tensor_map maps[MAX_CALL_MAPS];
    for (int i = 0; i < call->map_count; i++) {
        maps[i] = t->maps[i];
        TRY(d->aim_tensor(q->context, &maps[i], buffers[call->maps[i].slot], call->maps[i].offset));
        *next++ = (kernel_argument){.bytes = &maps[i], .size = sizeof *maps};
    }
    for (int i = 0; i < call->buffer_count; i++) {
        const buffer *b = &buffers[call->slots[i]];
        *next++ = call->is_host_scalar[i] ? (kernel_argument){.bytes = (const void *)&b->handle,
                                                              .size = sizeof b->handle}
                                          : (kernel_argument){.buffer = b};
    }
    *next++ = (kernel_argument){.bytes = call->words, .size = call->word_count * sizeof(uint32_t)};
    return d->launch(q, t->kernel, &call->shape, arguments, (int)(next - arguments));
}

static void destroy(task *self)
{
    kernel_task *t = (kernel_task *)self;
    release(t->kernel);
    text_free(&t->source);
    free(t);
}

static const task_methods methods = {prepare, run, destroy};

static const kernel_task *find_twin(const plan *p, const text *source)
{
    const task *next = p->tasks;
    for (int i = 0; next && i < TASKS_SEARCHED; i++, next = next->next) {
        const kernel_task *t = (const kernel_task *)next;
        if (next->methods == &methods && t->source.length == source->length &&
            memcmp(t->source.chars, source->chars, source->length) == 0)
            return t;
    }
    return NULL;
}

status plan_kernel(planner *p, const kernel_call *call, text *source)
{
    kernel_task *t = source->failed ? NULL : aligned_alloc(_Alignof(kernel_task), sizeof *t);
    if (!t) {
        text_free(source);
        return out_of_memory();
    }
    *t = (kernel_task){.base.methods = &methods, .call = *call, .source = *source};
    t->twin = find_twin(p->plan, source);
    if (t->twin)
        text_free(&t->source);
    plan_add_task(p, &t->base);
    return dnnl_success;
}
