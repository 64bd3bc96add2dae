#include "driver/hip/handles.h"

#include "driver/fork.h"
#include "driver/symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

status check_vendor_libraries_wanted(const context *c)
{
    if (!c || c->driver != &hip_driver)
        return decline("it serves only HIP devices");
    const char *value = getenv("ANYDNN_VENDOR_LIBS");
    char word[4] = "0", more;
    if ((value && sscanf(value, "%3s %c", word, &more) == 2) ||
        (strcmp(word, "0") != 0 && strcmp(word, "1") != 0))
        return invalid("ANYDNN_VENDOR_LIBS is \"%s\", not 0 or 1", value);
    return *word == '1' ? check_gpus_usable() : decline("ANYDNN_VENDOR_LIBS is not 1");
}

status load_vendor_library(const library_file *file, const char *const *symbols, void *table)
{
    void *library;
    if (load_symbols(file->path, symbols, table, &library) != dnnl_success)
        return dnnl_unimplemented;
    if (dlsym(library, "hipMalloc") != (void *)hip.hipMalloc)
        return decline("%s belongs to another ROCm than %s", file->path, hip.file.path);
    return dnnl_success;
}

typedef struct kept_handle {
    struct kept_handle *next;
    const handle_kind *kind;
    context *context;
    const void *thread; /* null once it has ended */
    void *handle;
    hip_stream stream;
    bool is_in_graph;
} kept_handle;

enum { KINDS = 2 };

static kept_handle *kept;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The kinds whose freeing this thread has arranged. Its address names the thread. */
static _Thread_local const handle_kind *watched[KINDS];

/* The libraries may wait for the device while they free, so that happens outside the lock. */
static void free_handles(bool (*is_due)(kept_handle *h, const void *subject), const void *subject)
{
    if (gpus_are_abandoned())
        return;
    kept_handle *due = NULL;
    pthread_mutex_lock(&lock);
    for (kept_handle **link = &kept, *h; (h = *link);) {
        if (!is_due(h, subject)) {
            link = &h->next;
            continue;
        }
        *link = h->next;
        h->next = due;
        due = h;
    }
    pthread_mutex_unlock(&lock);
    for (kept_handle *h; (h = due); free(h)) {
        due = h->next;
        WHILE_FREEING(h->context);
        h->kind->destroy(h->handle);
        release(h->context);
    }
}

static bool ends_with_thread(kept_handle *h, const void *thread)
{
    if (h->thread != thread)
        return false;
    h->thread = NULL;
    return !h->is_in_graph;
}

static bool has_no_engine(kept_handle *h, const void *c)
{
    return h->context == c && h->context->engines == 0;
}

void hip_rest(context *c)
{
    free_handles(has_no_engine, c);
}

static void end_thread(void *thread)
{
    free_handles(ends_with_thread, thread);
}

/* ROCm's own thread-local objects must still be there when a handle is freed. They are C++'s, which
 * go before a pthread key's destructor runs, and in reverse order among themselves. */
// NOLINTBEGIN(bugprone-reserved-identifier): the C library's names
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;
// NOLINTEND(bugprone-reserved-identifier)

static void watch_thread(const handle_kind *kind)
{
    for (int i = 0; i < KINDS && watched[i] != kind; i++)
        if (!watched[i]) {
            watched[i] = kind;
            __cxa_thread_atexit_impl(end_thread, watched, &__dso_handle);
            break;
        }
}

static status find_or_create(const handle_kind *kind, context *c, kept_handle **out)
{
    pthread_mutex_lock(&lock);
    kept_handle *h = kept;
    while (h && (h->thread != watched || h->kind != kind || h->context != c))
        h = h->next;
    pthread_mutex_unlock(&lock);
    *out = h;
    if (h)
        return dnnl_success;

    h = calloc(1, sizeof *h);
    const status result = h ? kind->create(&h->handle) : out_of_memory();
    if (result != dnnl_success) {
        free(h);
        return result;
    }
    watch_thread(kind);
    pthread_mutex_lock(&lock);
    *h = (kept_handle){kept, kind, retain(c), watched, h->handle};
    *out = kept = h;
    pthread_mutex_unlock(&lock);
    return dnnl_success;
}

status thread_handle(const handle_kind *kind, context *c, void **out)
{
    kept_handle *h;
    TRY(find_or_create(kind, c, &h));
    /* The stream that it last served may be gone. */
    if (h->stream)
        TRY(kind->bind(h->handle, NULL));
    h->stream = NULL;
    *out = h->handle;
    return dnnl_success;
}

status thread_handle_on(const handle_kind *kind, const queue *q, void **out)
{
    kept_handle *h;
    TRY(find_or_create(kind, q->context, &h));
    if (h->stream != q->handle)
        TRY(kind->bind(h->handle, q->handle));
    h->stream = q->handle;
    h->is_in_graph |= kind->owns_kernels && hip_driver.is_capturing(q);
    *out = h->handle;
    return dnnl_success;
}
