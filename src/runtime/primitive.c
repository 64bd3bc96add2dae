#include "runtime/primitive.h"

#include "core/blob.h"
#include "core/thread_state.h"
#include "gpu/cache/dump.h"
#include "gpu/codegen/kernel_task.h"
#include "runtime/executable.h"
#include "runtime/verbose.h"

#include <stdlib.h>

static status check_has_blob(const primitive_desc *pd)
{
    if (pd->engine->kind == dnnl_cpu)
        return decline("the CPU engine compiles nothing, so it has no cache blobs");
    return dnnl_success;
}

static status read_blob(const primitive_desc *pd, const uint8_t *blob, size_t size)
{
    TRY(check_has_blob(pd));
    TRY(blob_check(blob, size, BLOB_PRIMITIVE, pd->executable->id));
    return programs_read(pd->executable->context, blob + BLOB_HEADER_SIZE, size - BLOB_HEADER_SIZE);
}

/* In oneDNN's words. */
static const char *origin_of(const plan *ready, bool was_started, bool has_blob)
{
    const kernel_origin origin = plan_origin(ready);
    if (was_started)
        return "create:cache_hit";
    if (origin == FROM_COMPILER)
        return "create:cache_miss";
    return has_blob || origin == FROM_DISK ? "create:persistent_cache_hit"
                                           : "create:kernel_cache_hit";
}

static status prepare(const primitive_desc *pd, const uint8_t *blob, size_t size)
{
    executable *exe = pd->executable;
    const double start = milliseconds_now();
    const bool was_started = exe->aligned.is_started, is_timed = verbose_wants(LOG_CREATE, exe);
    if (blob)
        TRY(read_blob(pd, blob, size));
    if (!blob && !is_timed && !dump_is_enabled())
        return executable_start(exe);
    const plan *ready;
    TRY(executable_ready(exe, true, &ready));
    if (is_timed)
        verbose_timing(origin_of(ready, was_started, blob), pd, milliseconds_now() - start);
    return dnnl_success;
}

status primitive_create(primitive **out, const primitive_desc *pd, const uint8_t *blob, size_t size)
{
    IN_DEFAULT_THREAD_STATE;
    const operation_type *type = pd->executable->op->type;
    TRY(verbose_failure("create", type, error_about(type->name, prepare(pd, blob, size))));
    primitive *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    p->desc = primitive_desc_copy(pd);
    *out = p;
    return dnnl_success;
}

void primitive_destroy(primitive *p)
{
    primitive_desc_clear(&p->desc);
    free(p);
}

status primitive_get_blob(const primitive *p, size_t *size, uint8_t *blob)
{
    TRY(check_has_blob(&p->desc));
    IN_DEFAULT_THREAD_STATE;
    executable *exe = p->desc.executable;
    const plan *ready;
    TRY(error_about(exe->op->type->name, executable_ready(exe, true, &ready)));
    const size_t needed = BLOB_HEADER_SIZE + plan_write_programs(ready, NULL);
    TRY(blob_make_room(blob, size, needed));
    if (blob) {
        plan_write_programs(ready, blob + BLOB_HEADER_SIZE);
        blob_seal(blob, needed, BLOB_PRIMITIVE, exe->id);
    }
    return dnnl_success;
}
