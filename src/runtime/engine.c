#include "runtime/engine.h"

#include "core/names.h"
#include "core/thread_state.h"
#include "driver/discovery.h"
#include "gpu/cache/compile_pool.h"
#include "gpu/cache/program_cache.h"
#include "runtime/executable.h"

#include <stdlib.h>

static bool was_reset(const context *c)
{
    return c->driver->was_reset && c->driver->was_reset(c);
}

static void forget(const context *c)
{
    executable_cache_forget(c);
    program_cache_forget(c);
}

static void destroy_engine(void *self)
{
    engine *e = self;
    e->context->driver->destroy_queue(&e->service);
    const bool is_last = --e->context->engines == 0;
    if (is_last && e->kind == dnnl_gpu)
        compile_pool_drain();
    if (is_last && e->context->driver->rest)
        e->context->driver->rest(e->context);
    const bool is_uncached = is_last && e->kind == dnnl_gpu && executable_cache_capacity() == 0;
    if (e->is_adopted || is_uncached || was_reset(e->context))
        forget(e->context);
    const int index = e->kind == dnnl_gpu && !e->is_adopted ? gpu_index(e->context) : -1;
    release(e->context);
    free(e);
    close_gpu_if_unused(index);
}

static status engine_create(engine **out, context *c, bool is_adopted)
{
    engine *e = calloc(1, sizeof *e);
    const status result = e ? c->driver->create_queue(c, &e->service) : out_of_memory();
    if (result != dnnl_success) {
        release(c);
        free(e);
        return result;
    }
    shared_init(&e->counted, destroy_engine);
    e->kind = c->driver == &host_driver ? dnnl_cpu : dnnl_gpu;
    e->context = c;
    c->engines++;
    e->is_adopted = is_adopted;
    *out = e;
    return dnnl_success;
}

status engine_open(engine **out, dnnl_engine_kind_t kind, size_t index)
{
    IN_DEFAULT_THREAD_STATE;
    if (kind != dnnl_cpu && kind != dnnl_gpu)
        return invalid("an engine is of kind cpu or gpu, not %s", engine_kind_name(kind));
    if (kind == dnnl_cpu && index > 0)
        return invalid("there is one CPU engine, so none has the index %zu", index);
    context *c;
    TRY(kind == dnnl_cpu ? open_cpu(&c) : open_gpu(index, &c));
    if (was_reset(c)) {
        unlist_context(c);
        forget(c);
        release(c);
        TRY(open_gpu(index, &c));
    }
    return engine_create(out, c, false);
}

void release_idle_gpus(void)
{
    IN_DEFAULT_THREAD_STATE;
    for (int index = 0; index < MAX_DEVICES; index++) {
        context *c = gpu_if_open(index);
        if (c && c->engines == 0)
            forget(c);
        release(c);
        if (c)
            close_gpu_if_unused(index);
    }
}

status engine_adopt(engine **out, context *c)
{
    IN_DEFAULT_THREAD_STATE;
    return engine_create(out, c, true);
}
