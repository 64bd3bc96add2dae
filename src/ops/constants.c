/* The values go to the device once, and each execution copies them from there to its scratch. */
#include "ops/constants.h"

#include "driver/driver.h"
#include "lower/lowering.h"

#include <stdlib.h>

/* The copy sees two buffers: the scratch memory, and this one. */
enum { VALUES_SLOT = SCRATCH_SLOT + 1 };

typedef struct {
    task base;
    const float *values;
    size_t size;
    plan copy;
    context *context;
    buffer on_device;
} constants_task;

static status prepare(task *self, context *c)
{
    constants_task *t = (constants_task *)self;
    t->context = c;
    TRY(c->driver->allocate(c, t->size, &t->on_device));
    queue q;
    TRY(c->driver->create_queue(c, &q));
    status result = c->driver->upload(&q, t->on_device, 0, t->values, t->size);
    if (result == dnnl_success)
        result = c->driver->wait(&q);
    c->driver->destroy_queue(&q);
    TRY(result);
    return plan_prepare(&t->copy, c);
}

static status run(const task *self, const queue *q, const buffer *buffers)
{
    const constants_task *t = (const constants_task *)self;
    return plan_run(&t->copy, q, (const buffer[]){buffers[SCRATCH_SLOT], t->on_device});
}

static void destroy(task *self)
{
    constants_task *t = (constants_task *)self;
    if (t->on_device.handle)
        t->context->driver->free(t->context, t->on_device);
    plan_free(&t->copy);
    free(t);
}

status lower_constants(planner *p, const float *values, int64_t count, operand *out)
{
    static const task_methods methods = {prepare, run, destroy};
    constants_task *t = malloc(sizeof *t);
    if (!t)
        return out_of_memory();
    *t = (constants_task){{&methods}, values, count * sizeof *values};
    plan_add_task(p, &t->base);
    *out = operand_scratch(p, dnnl_f32, 1, &count);
    planner inner;
    planner_init(&inner, &t->copy, &p->target);
    return lower_copy(&inner, *out, operand_spread((operand){VALUES_SLOT, dnnl_f32}, 1, &count, 1));
}
