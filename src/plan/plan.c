#include "plan/plan.h"

#include <stdlib.h>

status plan_start(plan *self, context *c)
{
    for (task *t = self->tasks; t; t = t->next)
        if (t->methods->start)
            TRY(t->methods->start(t, c));
    return dnnl_success;
}

static status run_loop(const task **head, const queue *q, bindings b)
{
    const task *const first = *head;
    for (; b.iteration < first->repeats; b.iteration++) {
        *head = first;
        for (int i = 0; i < first->loop_length; i++, *head = (*head)->next)
            TRY((*head)->methods->run(*head, q, &b));
    }
    return dnnl_success;
}

static status run_tasks(const plan *self, const queue *q, const buffer *given, bool is_setup)
{
    const bindings b = {self->placements, given, self->constants};
    for (const task *t = self->tasks; t;) {
        if (t->runs_once != is_setup) {
            t = t->next;
        } else if (t->repeats) {
            TRY(run_loop(&t, q, b));
        } else {
            TRY(t->methods->run(t, q, &b));
            t = t->next;
        }
    }
    return dnnl_success;
}

status plan_run(const plan *self, const queue *q, const buffer *given)
{
    return run_tasks(self, q, given, false);
}

static status run_setup(const plan *self, const queue *q, buffer scratch)
{
    const driver *d = q->context->driver;
    const bindings b = {self->placements, &scratch, self->constants};
    for (int i = 0; i < self->upload_count; i++) {
        const constant_upload *u = &self->uploads[i];
        TRY(d->upload(q, *root_of(&b, u->slot), offset_in_root(&b, u->slot), u->values, u->size));
    }
    TRY(run_tasks(self, q, &scratch, true));
    return d->wait(q);
}

static status make_constants(plan *self, context *c)
{
    const driver *d = c->driver;
    self->context = c;
    if (self->constants_size && !self->constants.handle)
        TRY(d->allocate(c, self->constants_size, &self->constants));
    queue q;
    TRY(d->create_queue(c, &q));
    buffer scratch = {0};
    status result = self->setup_size ? d->allocate(c, self->setup_size, &scratch) : dnnl_success;
    if (result == dnnl_success)
        result = run_setup(self, &q, scratch);
    if (scratch.handle)
        d->free(c, scratch);
    d->destroy_queue(&q);
    return result;
}

status plan_prepare(plan *self, context *c)
{
    TRY(plan_start(self, c));
    /* All are waited for, so that the next call finds no failure left over. */
    status result = dnnl_success;
    for (task *t = self->tasks; t; t = t->next) {
        const status own = t->methods->finish ? t->methods->finish(t, c) : dnnl_success;
        t->has_failed = own == dnnl_runtime_error;
        result = own == dnnl_success ? result : own;
    }
    TRY(result);
    return self->upload_count ? make_constants(self, c) : dnnl_success;
}

size_t plan_footprint(const plan *self)
{
    size_t bytes = self->slot_count * sizeof *self->placements + self->constants_size;
    for (const task *t = self->tasks; t; t = t->next)
        bytes += t->size;
    return bytes;
}

void destroy_tasks(task **first)
{
    while (*first) {
        task *t = *first;
        *first = t->next;
        t->methods->destroy(t);
    }
}

void plan_free(plan *self)
{
    destroy_tasks(&self->tasks);
    if (self->constants.handle)
        self->context->driver->free(self->context, self->constants);
    free(self->placements);
    free(self->uploads);
    *self = (plan){0};
}
