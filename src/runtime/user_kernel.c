#include "runtime/user_kernel.h"

#include "core/blob.h"
#include "core/thread_state.h"

#include <stdlib.h>
#include <string.h>

static void destroy_kernel(void *self)
{
    user_kernel *k = self;
    release(k->kernel);
    release(k->program);
    release(k->engine);
    free(k);
}

static status new_kernel(user_kernel **out, engine *e, program *p, const char *name)
{
    const size_t size = strlen(name) + 1;
    user_kernel *k = malloc(sizeof *k + size);
    if (!k)
        return out_of_memory();
    *k = (user_kernel){.engine = retain(e), retain(p)};
    shared_init(&k->counted, destroy_kernel);
    memcpy(k->name, name, size);
    const status result = program_kernel(p, name, &k->kernel);
    if (result == dnnl_success)
        *out = k;
    else
        release(k);
    return result;
}

status user_kernels_from_source(user_kernel **out, engine *e, const user_source *source,
                                const char *const *names, int count)
{
    IN_DEFAULT_THREAD_STATE;
    text whole = {0};
    program *p;
    status result = user_source_print(source, &e->context->device, &whole);
    if (result == dnnl_success)
        result = program_from_source(e->context, whole.chars, source->options.chars, names[0], &p);
    text_free(&whole);
    TRY(result);
    int made = 0;
    while (made < count && (result = new_kernel(&out[made], e, p, names[made])) == dnnl_success)
        made++;
    while (result != dnnl_success && made > 0) {
        release(out[--made]);
        out[made] = NULL;
    }
    release(p);
    return result;
}

status user_kernel_from_binary(user_kernel **out, engine *e, const char *name, const uint8_t *code,
                               size_t size)
{
    IN_DEFAULT_THREAD_STATE;
    if (e->kind == dnnl_cpu)
        return decline("the CPU engine loads no binary");
    program *p;
    status result = program_from_binary(e->context, code, size, name, &p);
    if (result == dnnl_runtime_error)
        return invalid("the driver refuses the binary: %s", error_message());
    TRY(result);
    result = new_kernel(out, e, p, name);
    release(p);
    return result;
}

/* A blob holds the name, a zero and the code. */
status user_kernel_from_blob(user_kernel **out, engine *e, const uint8_t *blob, size_t size)
{
    TRY(blob_check(blob, size, BLOB_KERNEL, device_digest(&e->context->device)));
    const uint8_t *name = blob + BLOB_HEADER_SIZE, *end = blob + size;
    const uint8_t *zero = memchr(name, 0, end - name);
    if (!zero)
        return invalid("the blob is damaged: it has no name");
    return user_kernel_from_binary(out, e, (const char *)name, zero + 1, end - zero - 1);
}

status user_kernel_get_blob(const user_kernel *k, size_t *size, uint8_t *blob)
{
    const binary code = program_code(k->program);
    const size_t name_size = strlen(k->name) + 1;
    TRY(blob_make_room(blob, size, BLOB_HEADER_SIZE + name_size + code.size));
    if (!blob)
        return dnnl_success;
    memcpy(mempcpy(blob + BLOB_HEADER_SIZE, k->name, name_size), code.bytes, code.size);
    blob_seal(blob, *size, BLOB_KERNEL, device_digest(&k->engine->context->device));
    return dnnl_success;
}
