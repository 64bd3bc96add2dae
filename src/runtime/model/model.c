#include "runtime/model/model.h"

#include "core/heap.h"
#include "graph/terms/evaluate.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { MOST_PROGRAMS = 64 };

status model_create(model **out, engine *e, anydnn_precision_t precision)
{
    if ((unsigned)precision > anydnn_precision_bf16)
        return invalid("%d is no precision", (int)precision);
    uint32_t entropy;
    if (getrandom(&entropy, sizeof entropy, 0) != sizeof entropy)
        return fail(dnnl_runtime_error, "the system gives no random seed");
    model *m = calloc(1, sizeof *m);
    if (!m)
        return out_of_memory();
    m->engine = retain(e);
    m->precision = precision;
    m->seed = (uint64_t)entropy << 32;
    m->programs.capacity = MOST_PROGRAMS;
    pthread_mutex_init(&m->lock, NULL);
    *out = m;
    return dnnl_success;
}

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(digest));
}

static void drop_constant(model *m, device_constant **link)
{
    device_constant *c = *link;
    *link = c->next;
    tdelete(c, &m->constant_tree, by_key);
    release(c->allocation);
    free(c);
}

void model_trim(model *m)
{
    for (device_constant **link = &m->constants; *link;)
        if ((*link)->allocation->counted.references == 1)
            drop_constant(m, link);
        else
            link = &(*link)->next;
}

void model_destroy(model *m)
{
    cache_set_capacity(&m->programs, 0, 0);
    while (m->constants)
        drop_constant(m, &m->constants);
    for (int i = 0; i < m->staging_count; i++)
        release(m->staging[i]);
    free((void *)m->staging);
    if (m->capture_queue.context)
        m->capture_queue.context->driver->destroy_queue(&m->capture_queue);
    model_free(&m->graph);
    pthread_mutex_destroy(&m->lock);
    release(m->engine);
    free(m);
}

typedef struct {
    term *term;
    void *elements;
} evaluation;

static void evaluate(void *self)
{
    const evaluation *e = self;
    term_evaluate(e->term, e->elements);
}

static status fill_constant(const model *m, term *t, const allocation *a)
{
    const queue *q = &m->engine->service;
    if (t->kind == TERM_DATA)
        return a->context->driver->upload(q, a->buffer, 0, t->p.data, a->size);
    if (m->engine->kind == dnnl_cpu)
        return terms_try(t->graph, evaluate, &(evaluation){t, a->buffer.handle});
    __attribute__((cleanup(heap_release))) void *const elements = malloc(a->size);
    if (!elements)
        return out_of_memory();
    TRY(terms_try(t->graph, evaluate, &(evaluation){t, elements}));
    return a->context->driver->upload(q, a->buffer, 0, elements, a->size);
}

allocation *model_constant(model *m, term *t)
{
    device_constant *const *found = tfind(&t->key, &m->constant_tree, by_key);
    if (found)
        return retain((*found)->allocation);
    allocation *a;
    const size_t size = term_count(t) * dtype_size(stored_type(t->type));
    must(t->graph,
         error_about("a constant", allocation_create(&a, m->engine->context, size, false)));
    device_constant *c = malloc(sizeof *c);
    if (c)
        *c = (device_constant){t->key, a, m->constants};
    status result = c ? fill_constant(m, t, a) : out_of_memory();
    if (result == dnnl_success && !tsearch(c, &m->constant_tree, by_key))
        result = out_of_memory();
    if (result != dnnl_success) {
        release(a);
        free(c);
        terms_fail(t->graph, result);
    }
    m->constants = c;
    return retain(a);
}
