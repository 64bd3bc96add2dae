#include "gpu/cache/program_cache.h"

#include "core/brief_lock.h"
#include "core/cache.h"
#include "driver/fork.h"
#include "gpu/cache/compile_pool.h"
#include "gpu/cache/disk_cache.h"
#include "gpu/cache/dump.h"
#include "gpu/codegen/embedded.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRAMS_KEPT = 4096 };

struct entry_point {
    compile_job job;
    entry_point *next;
    /* Until the job has run. Without a source, the program has its code already. */
    compiled_program *program;
    text source, options;
    /* From then on. */
    status result;
    char *failure;
    kernel *kernel;
    kernel_origin origin;
    char name[];
};

struct compiled_program {
    shared counted;
    context *context;
    digest key;           /* the same in every process */
    pthread_mutex_t lock; /* held while it compiles or loads */
    binary code;
    bool is_sound;        /* a kernel has loaded from the code, which is then fixed */
    entry_point *entries; /* that have not failed; under the brief lock */
};

static cache programs = {.capacity = PROGRAMS_KEPT};

static void destroy_entry(void *self)
{
    entry_point *e = self;
    release(e->kernel);
    text_free(&e->source);
    text_free(&e->options);
    free(e->failure);
    free(e);
}

static void destroy_program(void *self)
{
    compiled_program *p = self;
    while (p->entries) {
        entry_point *e = p->entries;
        p->entries = e->next;
        release(e);
    }
    pthread_mutex_destroy(&p->lock);
    release(p->context);
    free(p->code.bytes);
    free(p);
}

/* Gives a reference to the one program with this key. It has no code if it is new. */
static status find_program(context *c, digest key, compiled_program **out)
{
    TRY(check_gpus_usable());
    compiled_program *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    *fresh = (compiled_program){.context = retain(c), key, PTHREAD_MUTEX_INITIALIZER};
    shared_init(&fresh->counted, destroy_program);
    digest_add(&key, &c, sizeof(context *));
    *out = cache_add(&programs, key, fresh, 0);
    release(fresh);
    return dnnl_success;
}

static status compile_and_load(compiled_program *p, entry_point *e)
{
    context *c = p->context;
    if (!p->code.bytes && disk_cache_read(p->key, &p->code))
        e->origin = FROM_DISK;
    if (p->code.bytes) {
        const status result = c->driver->load(c, p->code, e->name, &e->kernel);
        if (result != dnnl_runtime_error || p->is_sound || !e->source.chars)
            return result;
        /* The driver refuses code that it once made. */
        free(p->code.bytes);
        p->code = (binary){0};
    }
    e->origin = FROM_COMPILER;
    TRY(c->driver->compile(c, e->source.chars, e->options.chars ? e->options.chars : "", &p->code));
    disk_cache_write(p->key, p->code);
    return c->driver->load(c, p->code, e->name, &e->kernel);
}

/* The brief lock is held. */
static entry_point **link_to(compiled_program *p, const char *name)
{
    entry_point **link = &p->entries;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

static void build(compile_job *job)
{
    entry_point *e = (entry_point *)job;
    compiled_program *p = e->program;
    pthread_mutex_lock(&p->lock);
    e->result = compile_and_load(p, e);
    if (e->result != dnnl_success)
        e->failure = strdup(error_message());
    if (!p->is_sound && e->source.chars)
        dump_program(&p->context->device, p->key, e->name, e->source.chars, p->code);
    p->is_sound |= e->result == dnnl_success;
    pthread_mutex_unlock(&p->lock);
    if (e->result != dnnl_success) {
        brief_lock();
        *link_to(p, e->name) = e->next;
        brief_unlock();
        release(e);
    }
    text_free(&e->source);
    text_free(&e->options);
    release(p);
}

static status new_entry(const program_source *source, const char *name, entry_point **out)
{
    const size_t size = strlen(name) + 1;
    entry_point *e = *out = calloc(1, sizeof *e + size);
    if (!e)
        return out_of_memory();
    shared_init(&e->job.counted, destroy_entry);
    e->job.run = build;
    memcpy(e->name, name, size);
    if (source) {
        (source->is_generated ? expand_embedded : text_append)(&e->source, source->text);
        text_append(&e->options, source->options);
    }
    return e->source.failed || e->options.failed ? out_of_memory() : dnnl_success;
}

/* Takes over the reference to `p`. The source is put together only if the kernel is not known. */
static status ask_for(compiled_program *p, const program_source *source, const char *name,
                      kernel_request *out)
{
    *out = (kernel_request){p};
    brief_lock();
    out->entry = *link_to(p, name) ? retain(*link_to(p, name)) : NULL;
    brief_unlock();
    if (out->entry)
        return dnnl_success;

    entry_point *fresh;
    const status result = new_entry(source, name, &fresh);
    if (result == dnnl_success) {
        brief_lock();
        entry_point **link = link_to(p, name);
        out->is_first = !*link;
        out->entry = retain(*link ? *link : (*link = retain(fresh)));
        brief_unlock();
    }
    if (out->is_first) {
        fresh->program = retain(p);
        compile_pool_submit(&fresh->job);
    }
    release(fresh);
    if (result != dnnl_success)
        request_clear(out);
    return result;
}

status request_from_source(context *c, const program_source *source, const char *entry,
                           kernel_request *out)
{
    digest key = device_digest(&c->device);
    digest_add_text(&key, source->text);
    digest_add_text(&key, source->options);
    if (source->is_generated)
        digest_add_embedded(&key);
    compiled_program *p;
    TRY(find_program(c, key, &p));
    return ask_for(p, source, entry, out);
}

/* Gives a reference to the program, which keeps any code that it has. */
static status supply_code(context *c, digest key, const void *code, size_t size,
                          compiled_program **out)
{
    TRY(find_program(c, key, out));
    compiled_program *p = *out;
    pthread_mutex_lock(&p->lock);
    /* Code that is text, as PTX is, must end in a zero. */
    void *copy = p->code.bytes ? NULL : calloc(size + 1, 1);
    if (copy)
        p->code = (binary){memcpy(copy, code, size), size};
    const bool has_code = p->code.bytes;
    pthread_mutex_unlock(&p->lock);
    if (has_code)
        return dnnl_success;
    release(p);
    return out_of_memory();
}

status request_from_binary(context *c, const void *code, size_t size, const char *entry,
                           kernel_request *out)
{
    digest key = {0};
    digest_add(&key, code, size);
    compiled_program *p;
    TRY(supply_code(c, key, code, size, &p));
    return ask_for(p, NULL, entry, out);
}

status request_from_program(compiled_program *p, const char *entry, kernel_request *out)
{
    TRY(check_gpus_usable());
    return ask_for(retain(p), NULL, entry, out);
}

status request_wait(const kernel_request *r, kernel **out)
{
    TRY(check_gpus_usable());
    const entry_point *e = r->entry;
    compile_pool_wait(&r->entry->job);
    *out = e->kernel;
    if (e->result == dnnl_success)
        return dnnl_success;
    return e->failure ? fail(e->result, "%s", e->failure) : out_of_memory();
}

void request_clear(kernel_request *r)
{
    release(r->entry);
    release(r->program);
    *r = (kernel_request){0};
}

kernel_origin request_origin(const kernel_request *r)
{
    return r->is_first ? r->entry->origin : FROM_MEMORY;
}

binary program_code(const compiled_program *p)
{
    return p->code;
}

/* Comes before each program's code. */
typedef struct {
    digest key;
    uint64_t size;
} record;

size_t program_write(const compiled_program *p, uint8_t *out)
{
    if (out)
        memcpy(mempcpy(out, &(record){p->key, p->code.size}, sizeof(record)), p->code.bytes,
               p->code.size);
    return sizeof(record) + p->code.size;
}

status programs_read(context *c, const uint8_t *bytes, size_t size)
{
    for (const uint8_t *end = bytes + size; bytes < end;) {
        record r = {0};
        const size_t left = end - bytes;
        memcpy(&r, bytes, left < sizeof r ? left : sizeof r);
        if (left < sizeof r || r.size > left - sizeof r)
            return invalid("the blob is damaged: a program runs past its end");
        compiled_program *p;
        TRY(supply_code(c, r.key, bytes + sizeof r, r.size, &p));
        release(p);
        bytes += sizeof r + r.size;
    }
    return dnnl_success;
}

static bool is_on(const void *p, const void *c)
{
    return ((const compiled_program *)p)->context == c;
}

void program_cache_forget(const context *c)
{
    compile_pool_drain();
    cache_drop(&programs, is_on, c);
}
