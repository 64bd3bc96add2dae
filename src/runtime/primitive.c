#include "runtime/primitive.h"

#include "core/blob.h"
#include "core/thread_state.h"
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
    return program_list_read(pd->executable->context, blob + BLOB_HEADER_SIZE,
                             size - BLOB_HEADER_SIZE);
}

/* In oneDNN's words. */
static const char *origin_of(const executable *r, bool was_ready, bool has_blob)
{
    const program_list *programs = &r->aligned.programs;
    if (was_ready)
        return "create:cache_hit";
    if (programs->compiled || programs->count == 0)
        return "create:cache_miss";
    return has_blob || programs->read_from_disk ? "create:persistent_cache_hit"
                                                : "create:kernel_cache_hit";
}

static status prepare(const primitive_desc *pd, const uint8_t *blob, size_t size)
{
    executable *r = pd->executable;
    const double start = milliseconds_now();
    const bool was_ready = r->aligned.is_ready;
    if (blob)
        TRY(error_about(r->op->type->name, read_blob(pd, blob, size)));
    const plan *ready;
    TRY(error_about(r->op->type->name, executable_ready(r, true, &ready)));
    if (verbose_wants(LOG_CREATE, r))
        verbose_timing(origin_of(r, was_ready, blob), pd, milliseconds_now() - start);
    return dnnl_success;
}

status primitive_create(primitive **out, const primitive_desc *pd, const uint8_t *blob, size_t size)
{
    IN_DEFAULT_THREAD_STATE;
    TRY(verbose_failure("create", pd->executable->op->type, prepare(pd, blob, size)));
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
    const executable *r = p->desc.executable;
    const size_t needed = BLOB_HEADER_SIZE + program_list_write(&r->aligned.programs, NULL);
    TRY(blob_make_room(blob, size, needed));
    if (blob) {
        program_list_write(&r->aligned.programs, blob + BLOB_HEADER_SIZE);
        blob_seal(blob, needed, BLOB_PRIMITIVE, r->id);
    }
    return dnnl_success;
}
