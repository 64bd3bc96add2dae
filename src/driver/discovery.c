#include "driver/discovery.h"

#include "core/brief_lock.h"
#include "core/thread_state.h"
#include "driver/fork.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_DEVICES "cuda,hip,opencl"
#define SPACE " \t\r\n"

/* What one name in ANYDNN_DEVICES stands for. */
typedef struct {
    const char *name;
    const driver *driver;
    bool wants_cpus;
    bool is_selected, gives_devices;
    char absence[320];
} source;

static source sources[] = {
    {"cuda", &cuda_driver},
    {"hip", &hip_driver},
    {"opencl", &opencl_driver},
    {"opencl-cpu", &opencl_driver, true},
};

typedef struct {
    const driver *driver;
    found_device device;
    context *context;
    pthread_mutex_t opening;
} listed_device;

static listed_device cpu = {&host_driver};
static listed_device gpus[MAX_DEVICES];
static atomic_size_t listed;
static char selection_error[320]; /* about ANYDNN_DEVICES */
static pthread_once_t discovered = PTHREAD_ONCE_INIT;

enum { EVERY_INDEX = -1 };

typedef struct {
    source *source; /* null for "none" */
    long index;
} selection;

static bool is_word(const char *start, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(start, word, length) == 0;
}

/* Reads "name" or "name:index", and moves past the comma after it. */
static bool read_selection(const char **cursor, selection *out)
{
    const char *at = *cursor + strspn(*cursor, SPACE);
    const size_t length = strcspn(at, ":," SPACE);
    *out = (selection){NULL, EVERY_INDEX};
    for (int i = 0; i < COUNT(sources); i++)
        if (is_word(at, length, sources[i].name))
            out->source = &sources[i];
    if (!out->source && length > 0 && !is_word(at, length, "none"))
        return false;
    at += length + strspn(at + length, SPACE);
    if (*at == ':' && out->source) {
        at += 1 + strspn(at + 1, SPACE);
        if (!isdigit((unsigned char)*at))
            return false;
        char *end;
        out->index = strtol(at, &end, 10);
        at = end + strspn(end, SPACE);
    }
    *cursor = at + (*at == ',');
    return *at == ',' || *at == '\0';
}

/* Two devices of one driver may share a card, as its partitions do. */
static bool is_same(const listed_device *a, const driver *d, const found_device *b)
{
    static const uint8_t unknown[sizeof b->uuid];
    if (a->driver == d)
        return a->device.handle == b->handle;
    return memcmp(b->uuid, unknown, sizeof unknown) != 0 &&
           memcmp(b->uuid, a->device.uuid, sizeof unknown) == 0;
}

/* AMD's OpenCL does not always heed the variable that hides cards from HIP. */
static bool is_hidden_from_hip(const driver *d, const found_device *device)
{
    const char *visible = getenv("HIP_VISIBLE_DEVICES");
    if (d != &opencl_driver || !is_amd_card(device) || !visible)
        return false;
    bool has_hip = false;
    for (size_t i = 0; i < listed; i++)
        has_hip |= gpus[i].driver == &hip_driver;
    return has_hip || strcmp(visible, "-1") == 0;
}

static status list_device(const driver *d, const found_device *device)
{
    for (size_t i = 0; i < listed; i++)
        if (is_same(&gpus[i], d, device))
            return decline("its devices are listed through %s", gpus[i].driver->name);
    if (is_hidden_from_hip(d, device))
        return decline("HIP_VISIBLE_DEVICES hides its devices");
    if (listed == MAX_DEVICES)
        return decline("%d devices are listed already", MAX_DEVICES);
    gpus[listed] = (listed_device){d, *device, .opening = PTHREAD_MUTEX_INITIALIZER};
    listed++;
    return dnnl_success;
}

/* Succeeds if the selection adds a device. */
static status list_selection(selection wanted)
{
    const driver *d = wanted.source->driver;
    found_devices found = {0};
    TRY(check_gpus_usable());
    TRY(d->find(&found));
    const size_t before = listed;
    long index = 0;
    for (int i = 0; i < found.count; i++) {
        if (found.devices[i].is_cpu != wanted.source->wants_cpus)
            continue;
        if (wanted.index == EVERY_INDEX || wanted.index == index)
            list_device(d, &found.devices[i]);
        index++;
    }
    if (index == 0)
        return decline("it finds no %s", wanted.source->wants_cpus ? "processor" : "GPU");
    if (wanted.index >= index)
        return decline("it finds %ld devices, so none has the index %ld", index, wanted.index);
    return listed > before ? dnnl_success : dnnl_unimplemented;
}

static void discover_devices(void)
{
    IN_DEFAULT_THREAD_STATE;
    const char *value = getenv("ANYDNN_DEVICES");
    if (!value || !value[strspn(value, SPACE)])
        value = DEFAULT_DEVICES;
    selection wanted;
    for (const char *cursor = value; *cursor;) {
        if (read_selection(&cursor, &wanted))
            continue;
        snprintf(selection_error, sizeof selection_error,
                 "ANYDNN_DEVICES is \"%.160s\", not \"none\" or a comma list of cuda, hip, opencl "
                 "and opencl-cpu, each with an optional :index",
                 value);
        return;
    }
    for (const char *cursor = value; *cursor && read_selection(&cursor, &wanted);) {
        source *s = wanted.source;
        if (!s)
            continue;
        s->is_selected = true;
        if (list_selection(wanted) == dnnl_success)
            s->gives_devices = true;
        else
            snprintf(s->absence, sizeof s->absence, "%.319s", error_message());
    }
}

/* The caller holds a lock. */
static status open_listed(listed_device *d, context **out)
{
    if (!d->context)
        TRY(d->driver->open(d->device.handle, &d->context));
    *out = retain(d->context);
    return dnnl_success;
}

status open_cpu(context **out)
{
    brief_lock();
    const status result = open_listed(&cpu, out);
    brief_unlock();
    return result;
}

size_t gpu_count(void)
{
    pthread_once(&discovered, discover_devices);
    return listed;
}

status open_gpu(size_t index, context **out)
{
    TRY(check_gpus_usable());
    if (index < gpu_count()) {
        pthread_mutex_lock(&gpus[index].opening);
        const status result = open_listed(&gpus[index], out);
        pthread_mutex_unlock(&gpus[index].opening);
        return result;
    }
    if (selection_error[0])
        return invalid("%s", selection_error);
    error_set("there are %zu GPU engines, so none has the index %zu", gpu_count(), index);
    for (int i = 0; i < COUNT(sources); i++)
        if (sources[i].is_selected && !sources[i].gives_devices)
            error_set("%s; %s: %s", error_message(), sources[i].name, sources[i].absence);
    return dnnl_invalid_arguments;
}

void close_gpu_if_unused(int index)
{
    if (index < 0 || gpus_are_abandoned())
        return;
    listed_device *d = &gpus[index];
    pthread_mutex_lock(&d->opening);
    if (d->context && d->context->counted.references == 1) {
        release(d->context);
        d->context = NULL;
    }
    pthread_mutex_unlock(&d->opening);
}

context *gpu_if_open(int index)
{
    if (index >= (int)listed || gpus_are_abandoned())
        return NULL;
    pthread_mutex_lock(&gpus[index].opening);
    context *c = gpus[index].context ? retain(gpus[index].context) : NULL;
    pthread_mutex_unlock(&gpus[index].opening);
    return c;
}

void unlist_context(context *c)
{
    listed_device *d = &gpus[gpu_index(c)];
    pthread_mutex_lock(&d->opening);
    if (d->context == c) {
        release(c);
        d->context = NULL;
    }
    pthread_mutex_unlock(&d->opening);
}

int gpu_index(const context *c)
{
    for (size_t i = 0; i < gpu_count(); i++)
        if (gpus[i].driver == c->driver && gpus[i].device.handle == c->found_as)
            return (int)i;
    return -1;
}

status describe_driver(size_t index, const char **name, const char **absence)
{
    if (index >= (size_t)COUNT(sources))
        return invalid("there are %d drivers, so none has the index %zu", COUNT(sources), index);
    pthread_once(&discovered, discover_devices);
    const source *s = &sources[index];
    *name = s->name;
    *absence = s->gives_devices     ? NULL
               : s->is_selected     ? s->absence
               : selection_error[0] ? selection_error
                                    : "ANYDNN_DEVICES does not name it";
    return dnnl_success;
}

const char *driver_name_of(const context *c)
{
    for (int i = 0; i < COUNT(sources); i++)
        if (sources[i].driver == c->driver && sources[i].wants_cpus == c->device.is_cpu)
            return sources[i].name;
    return c->driver->name;
}

bool driver_is_selected(const char *name)
{
    pthread_once(&discovered, discover_devices);
    for (int i = 0; i < COUNT(sources); i++)
        if (strcmp(sources[i].name, name) == 0)
            return sources[i].is_selected;
    return false;
}
