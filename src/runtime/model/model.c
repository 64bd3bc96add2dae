#include "runtime/model/model.h"

#include <stdlib.h>
#include <sys/random.h>

enum { MOST_PROGRAMS = 2 * 64 }; /* each set of shapes takes two */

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

status about_value(const char *role, const model_value *v, status result)
{
    if (result != dnnl_success)
        error_set("%s '%.300s': %s", role, v->name, error_message());
    return result;
}

void model_destroy(model *m)
{
    cache_set_capacity(&m->programs, 0, 0);
    model_drop_constants(m);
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
