/* A model's constants, as its device holds them. */
#include "core/heap.h"
#include "core/integers.h"
#include "graph/terms/evaluate.h"
#include "graph/terms/views.h"
#include "runtime/constant_folding.h"
#include "runtime/model/model.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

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

static void drop_block(model *m)
{
    release(m->block);
    m->block = NULL;
    m->block_used = 0;
}

void model_trim(model *m)
{
    drop_block(m);
    for (device_constant **link = &m->constants; *link;)
        if ((*link)->allocation->counted.references == 1)
            drop_constant(m, link);
        else
            link = &(*link)->next;
}

void model_drop_constants(model *m)
{
    drop_block(m);
    while (m->constants)
        drop_constant(m, &m->constants);
}

typedef struct {
    term *term;
    void *elements;
} evaluation;

static void evaluate(void *self)
{
    const evaluation *e = self;
    fold_constant(e->term, e->elements);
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

static size_t size_of(const term *t)
{
    return term_count(t) * dtype_size(stored_type(t->type));
}

static const model_value *resident_value(term *t)
{
    const term *whole = term_unshaped(t);
    return whole->kind == TERM_DATA ? whole->p.origin : NULL;
}

/* A GPU's driver rounds each larger allocation up to pages of 2 MiB. So constants of a few pages
 * share a block. This gives the room that one takes there, or 0. */
static size_t room_in_block(size_t size)
{
    enum { SMALLEST = 1 << 20, LARGEST = 16 << 20, ALIGNMENT = 1024 };
    return size > SMALLEST && size < LARGEST ? round_up((int64_t)size, ALIGNMENT) : 0;
}

void model_reserve_constants(model *m, const term_source *sources)
{
    enum { LARGEST_BLOCK = 512 << 20 };
    context *c = m->engine->context;
    drop_block(m);
    if (m->engine->kind == dnnl_cpu || c->device.language == LANGUAGE_OPENCL)
        return;
    size_t total = 0;
    for (const term_source *s = sources; s && total < LARGEST_BLOCK; s = s->next)
        if (s->term->is_constant && !resident_value(s->term) &&
            !tfind(&s->term->key, &m->constant_tree, by_key))
            total += room_in_block(size_of(s->term));
    if (total)
        must(sources->term->graph,
             error_about("the constants", allocation_create(&m->block, c, total, true)));
}

static status allocate_constant(model *m, size_t size, allocation **out)
{
    const size_t room = room_in_block(size);
    if (!m->block || !room || m->block_used + room > m->block->size)
        return allocation_create(out, m->engine->context, size, false);
    m->block_used += room;
    return allocation_part(out, m->block, m->block_used - room, size);
}

static allocation *copy_of(model *m, term *t)
{
    device_constant *const *found = tfind(&t->key, &m->constant_tree, by_key);
    if (found)
        return retain((*found)->allocation);
    allocation *a;
    must(t->graph, error_about("a constant", allocate_constant(m, size_of(t), &a)));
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

buffer model_constant(model *m, term *t, allocation **holder)
{
    const model_value *v = resident_value(t);
    *holder = !v ? copy_of(m, t) : v->holder ? retain(v->holder) : NULL;
    return v ? v->resident : (*holder)->buffer;
}

static bool may_be_resident(element_type type, const shape *s)
{
    return shape_count(s) > 1 && !type_is_packed(type);
}

/* The CPU's steps read the model's own copy. */
status model_copy_constant(model *m, const char *name, element_type type, int rank,
                           const int64_t *dims, const void *elements)
{
    shape s;
    TRY(describe_tensor(type, rank, dims, &s));
    if (m->engine->kind != dnnl_cpu || !may_be_resident(type, &s) || !elements)
        return model_add_constant(&m->graph, name, type, rank, dims, elements);
    allocation *a;
    TRY(allocation_create(&a, m->engine->context, bytes_of(type, shape_count(&s)), false));
    memcpy(a->buffer.handle, elements, a->size);
    return model_add_resident(&m->graph, name, type, s, a->buffer, a, true);
}

static status download_constant(model *m, const char *name, element_type type, shape s,
                                const engine *e, tensor_place at)
{
    const int64_t size = bytes_of(type, shape_count(&s));
    NEW_ARRAY(uint8_t, elements, size);
    TRY(e->context->driver->download(&e->service, elements, at.buffer, at.offset, size));
    return model_copy_constant(m, name, type, s.rank, s.dims, elements);
}

status model_share_constant(model *m, const char *name, element_type type, const anydnn_tensor_t *t)
{
    shape s;
    TRY(describe_tensor(type, t->rank, t->dims, &s));
    if (shape_count(&s) == 0)
        return model_copy_constant(m, name, type, s.rank, s.dims, NULL);
    tensor_place at;
    TRY(find_place(t->memory, type, &s, &at));
    if (!may_be_resident(type, &s) || !engines_agree(t->memory->engine, m->engine) || at.offset ||
        start_bits(at.buffer) % BUFFER_ALIGNMENT)
        return download_constant(m, name, type, s, t->memory->engine, at);
    allocation *holder;
    TRY(allocation_holding(&holder, m->engine->context, at.buffer));
    return model_add_resident(&m->graph, name, type, s, at.buffer, holder,
                              m->engine->kind == dnnl_cpu);
}
