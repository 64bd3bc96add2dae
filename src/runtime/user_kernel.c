#include "runtime/user_kernel.h"

#include "core/blob.h"
#include "core/thread_state.h"

#include <stdlib.h>
#include <string.h>

static void destroy_kernel(void *self)
{
    user_kernel *k = self;
    request_clear(&k->request);
    release(k->engine);
    free(k);
}

/* Takes the request over. */
static status new_kernel(user_kernel **out, engine *e, kernel_request *asked, const char *name)
{
    kernel *loaded;
    const size_t size = strlen(name) + 1;
    const status result = request_wait(asked, &loaded);
    user_kernel *k = result == dnnl_success ? malloc(sizeof *k + size) : NULL;
    if (!k) {
        request_clear(asked);
        return result == dnnl_success ? out_of_memory() : result;
    }
    *k = (user_kernel){.engine = retain(e), *asked, loaded};
    shared_init(&k->counted, destroy_kernel);
    memcpy(k->name, name, size);
    *out = k;
    return dnnl_success;
}

static status add_sibling(user_kernel **out, const user_kernel *first, const char *name)
{
    kernel_request asked;
    TRY(request_from_program(first->request.program, name, &asked));
    return new_kernel(out, first->engine, &asked, name);
}

status user_kernels_from_source(user_kernel **out, engine *e, const user_source *source,
                                const char *const *names, int count)
{
    IN_DEFAULT_THREAD_STATE;
    text whole = {0};
    kernel_request asked;
    status result = user_source_print(source, &e->context->device, &whole);
    if (result == dnnl_success)
        result = request_from_source(
            e->context, &(program_source){whole.chars, source->options.chars}, names[0], &asked);
    text_free(&whole);
    TRY(result);
    TRY(new_kernel(out, e, &asked, names[0]));
    int made = 1;
    while (made < count && (result = add_sibling(&out[made], out[0], names[made])) == dnnl_success)
        made++;
    while (result != dnnl_success && made > 0) {
        release(out[--made]);
        out[made] = NULL;
    }
    return result;
}

status user_kernel_from_binary(user_kernel **out, engine *e, const char *name, const uint8_t *code,
                               size_t size)
{
    IN_DEFAULT_THREAD_STATE;
    if (e->kind == dnnl_cpu)
        return decline("the CPU engine loads no binary");
    kernel_request asked;
    TRY(request_from_binary(e->context, code, size, name, &asked));
    const status result = new_kernel(out, e, &asked, name);
    return result == dnnl_runtime_error
               ? invalid("the driver refuses the binary: %s", error_message())
               : result;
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
    const binary code = program_code(k->request.program);
    const size_t name_size = strlen(k->name) + 1;
    TRY(blob_make_room(blob, size, BLOB_HEADER_SIZE + name_size + code.size));
    if (!blob)
        return dnnl_success;
    memcpy(mempcpy(blob + BLOB_HEADER_SIZE, k->name, name_size), code.bytes, code.size);
    blob_seal(blob, *size, BLOB_KERNEL, device_digest(&k->engine->context->device));
    return dnnl_success;
}
