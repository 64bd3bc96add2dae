#include "gpu/cache/program_cache.h"

#include "core/cache.h"
#include "driver/fork.h"
#include "gpu/cache/disk_cache.h"
#include "gpu/cache/dump.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRAMS_KEPT = 4096 };

typedef struct named_kernel {
    struct named_kernel *next;
    kernel *kernel;
    char entry[];
} named_kernel;

struct program {
    shared counted;
    context *context;
    digest key;           /* the same in every process */
    pthread_mutex_t lock; /* held while it compiles */
    binary code;          /* fixed once a kernel has loaded from it */
    named_kernel *kernels;
};

static cache programs = {.capacity = PROGRAMS_KEPT};
static _Thread_local program_list *collector;

static void destroy_program(void *self)
{
    program *p = self;
    while (p->kernels) {
        named_kernel *named = p->kernels;
        p->kernels = named->next;
        release(named->kernel);
        free(named);
    }
    pthread_mutex_destroy(&p->lock);
    release(p->context);
    free(p->code.bytes);
    free(p);
}

/* Gives the one program with this key, locked. It has no code if it is new. */
static status claim(context *c, digest key, program **out)
{
    TRY(check_gpus_usable());
    program *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    *fresh = (program){.context = retain(c), key, PTHREAD_MUTEX_INITIALIZER};
    shared_init(&fresh->counted, destroy_program);
    digest_add(&key, &c, sizeof(context *));
    *out = cache_add(&programs, key, fresh);
    release(fresh);
    pthread_mutex_lock(&(*out)->lock);
    return dnnl_success;
}

/* Ends a claim. A failure, or a null `out`, drops the reference. */
static status hand_over(program *p, status result, program **out)
{
    pthread_mutex_unlock(&p->lock);
    if (result == dnnl_success && out)
        *out = p;
    else
        release(p);
    return result;
}

/* `out` may be null. */
static status load(program *p, const char *entry, kernel **out)
{
    named_kernel *named = p->kernels;
    while (named && strcmp(named->entry, entry) != 0)
        named = named->next;
    if (!named) {
        const size_t size = strlen(entry) + 1;
        named = malloc(sizeof *named + size);
        if (!named)
            return out_of_memory();
        const status result = p->context->driver->load(p->context, p->code, entry, &named->kernel);
        if (result != dnnl_success) {
            free(named);
            return result;
        }
        memcpy(named->entry, entry, size);
        named->next = p->kernels;
        p->kernels = named;
    }
    if (out)
        *out = retain(named->kernel);
    return dnnl_success;
}

static status build_and_load(program *p, const char *source, const char *options, const char *entry)
{
    const bool is_read = !p->code.bytes && disk_cache_read(p->key, &p->code);
    if (p->code.bytes) {
        const status result = load(p, entry, NULL);
        if (collector)
            collector->read_from_disk += is_read;
        if (result != dnnl_runtime_error || p->kernels)
            return result;
        /* The driver refuses code that it once made. */
        free(p->code.bytes);
        p->code = (binary){0};
    }
    TRY(p->context->driver->compile(p->context, source, options, &p->code));
    disk_cache_write(p->key, p->code);
    if (collector)
        collector->compiled++;
    return load(p, entry, NULL);
}

static status collect(program_list *list, program *p)
{
    for (int i = 0; i < list->count; i++)
        if (list->programs[i] == p)
            return dnnl_success;
    program **grown = realloc(list->programs, (list->count + 1) * sizeof(program *));
    if (!grown)
        return out_of_memory();
    list->programs = grown;
    grown[list->count++] = retain(p);
    return dnnl_success;
}

status program_from_source(context *c, const char *source, const char *options, const char *entry,
                           program **out)
{
    digest key = device_digest(&c->device);
    digest_add_text(&key, source);
    digest_add_text(&key, options);
    program *p;
    TRY(claim(c, key, &p));
    const bool is_new = !p->kernels;
    status result = collector ? collect(collector, p) : dnnl_success;
    if (result == dnnl_success)
        result = build_and_load(p, source, options, entry);
    if (is_new)
        dump_program(&c->device, key, entry, source, p->code);
    return hand_over(p, result, out);
}

status kernel_from_source(context *c, const char *source, const char *options, const char *entry,
                          kernel **out)
{
    program *p;
    TRY(program_from_source(c, source, options, entry, &p));
    const status result = program_kernel(p, entry, out);
    release(p);
    return result;
}

static status supply_code(program *p, const void *code, size_t size)
{
    if (p->code.bytes)
        return dnnl_success;
    /* Code that is text, as PTX is, must end in a zero. */
    p->code = (binary){calloc(size + 1, 1), size};
    if (!p->code.bytes)
        return out_of_memory();
    memcpy(p->code.bytes, code, size);
    return dnnl_success;
}

status program_from_binary(context *c, const void *code, size_t size, const char *entry,
                           program **out)
{
    digest key = {0};
    digest_add(&key, code, size);
    program *p;
    TRY(claim(c, key, &p));
    const status result = supply_code(p, code, size);
    return hand_over(p, result == dnnl_success ? load(p, entry, NULL) : result, out);
}

status program_kernel(program *p, const char *entry, kernel **out)
{
    TRY(check_gpus_usable());
    pthread_mutex_lock(&p->lock);
    const status result = load(p, entry, out);
    pthread_mutex_unlock(&p->lock);
    return result;
}

binary program_code(const program *p)
{
    return p->code;
}

void program_list_collect(program_list *list)
{
    collector = list;
}

void program_list_free(program_list *list)
{
    for (int i = 0; i < list->count; i++)
        release(list->programs[i]);
    free(list->programs);
    *list = (program_list){0};
}

/* Comes before each program's code. */
typedef struct {
    digest key;
    uint64_t size;
} record;

size_t program_list_write(const program_list *list, uint8_t *out)
{
    size_t size = 0;
    for (int i = 0; i < list->count; i++) {
        const program *p = list->programs[i];
        if (out) {
            memcpy(out + size, &(record){p->key, p->code.size}, sizeof(record));
            memcpy(out + size + sizeof(record), p->code.bytes, p->code.size);
        }
        size += sizeof(record) + p->code.size;
    }
    return size;
}

status program_list_read(context *c, const uint8_t *bytes, size_t size)
{
    for (const uint8_t *end = bytes + size; bytes < end;) {
        record r = {0};
        const size_t left = end - bytes;
        memcpy(&r, bytes, left < sizeof r ? left : sizeof r);
        if (left < sizeof r || r.size > left - sizeof r)
            return invalid("the blob is damaged: a program runs past its end");
        bytes += sizeof r;
        program *p;
        TRY(claim(c, r.key, &p));
        TRY(hand_over(p, supply_code(p, bytes, r.size), NULL));
        bytes += r.size;
    }
    return dnnl_success;
}

static bool is_on(const void *p, const void *c)
{
    return ((const program *)p)->context == c;
}

void program_cache_forget(const context *c)
{
    cache_drop(&programs, is_on, c);
}
