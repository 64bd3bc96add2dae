#include "runtime/immediate.h"

#include "core/thread_state.h"
#include "runtime/execution.h"

static status run_on(stream *s, const request *r, const void *const *addresses)
{
    const attributes defaults = attributes_default();
    executable *found;
    TRY(executable_find(s->engine->context, r, &defaults, false, &found));
    buffer buffers[1 + r->argument_count];
    buffers[SCRATCH_ROOT] = (buffer){0};
    for (int i = 0; i < r->argument_count; i++) {
        const argument *a = operation_argument(found->op, r->arguments[i].key);
        if (a)
            buffers[a->slot] = (buffer){(void *)addresses[i], true};
    }
    const status result = run_executable(found, s, buffers);
    release(found);
    return result;
}

status run_immediately(const request *r, const void *const *addresses)
{
    IN_DEFAULT_THREAD_STATE;
    engine *cpu;
    stream *s;
    TRY(engine_open(&cpu, dnnl_cpu, 0));
    status result = stream_create(&s, cpu);
    release(cpu);
    TRY(result);
    result = run_on(s, r, addresses);
    stream_destroy(s);
    return result;
}
