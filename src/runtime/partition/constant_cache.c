#include "runtime/partition/constant_cache.h"

#include "core/brief_lock.h"
#include "core/environment.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int generation;        /* 0 until the environment has been read */
    size_t capacity, used; /* in MiB, and in bytes */
} budget;

/* The caller holds the brief lock. */
static budget *budget_of(dnnl_engine_kind_t kind)
{
    static budget budgets[2];
    budget *b = &budgets[kind == dnnl_gpu];
    if (!b->generation) {
        const char *setting = onednn_setting("GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY");
        const char *entry = setting ? strstr(setting, kind == dnnl_gpu ? "gpu:" : "cpu:") : NULL;
        *b = (budget){1, entry ? strtoull(entry + strlen("cpu:"), NULL, 10) : 0};
    }
    return b;
}

size_t constant_cache_capacity(dnnl_engine_kind_t kind)
{
    brief_lock();
    const size_t capacity = budget_of(kind)->capacity;
    brief_unlock();
    return capacity;
}

void constant_cache_set_capacity(dnnl_engine_kind_t kind, size_t capacity)
{
    brief_lock();
    budget *b = budget_of(kind);
    *b = (budget){b->generation % INT32_MAX + 1,
                  capacity < SIZE_MAX >> 20 ? capacity : SIZE_MAX >> 20};
    brief_unlock();
}

void constant_cache_reserve(compiled_partition *c)
{
    brief_lock();
    budget *b = budget_of(c->model->engine->kind);
    if (c->cache_generation != b->generation) {
        const bool fits = (b->used + c->constant_size - 1) >> 20 < b->capacity;
        b->used += fits ? c->constant_size : 0;
        c->cache_generation = fits ? b->generation : 0;
    }
    brief_unlock();
}

void constant_cache_leave(const compiled_partition *c)
{
    brief_lock();
    budget *b = budget_of(c->model->engine->kind);
    b->used -= c->cache_generation == b->generation ? c->constant_size : 0;
    brief_unlock();
}
