/* The CPU engine's driver. Its work is done by the time that it is queued, and it has no kernels.
 */
#include "driver/driver.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CACHE_LINE = 64 };

static void read_names(device_info *device)
{
    strcpy(device->name, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file) && line[0] != '\n') {
        sscanf(line, "vendor_id : %63[^\n]", device->vendor);
        sscanf(line, "model name : %127[^\n]", device->name);
    }
    fclose(file);
}

/* What one core reaches, or 0. sysconf() adds up the caches of all of a processor's dies. */
static size_t read_cache_size(void)
{
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/cache/index3/size", "re");
    if (!file)
        return 0;
    char kibibytes[32];
    const size_t size = fgets(kibibytes, sizeof kibibytes, file) ? strtoul(kibibytes, NULL, 10) : 0;
    fclose(file);
    return size << 10;
}

static status host_find(found_devices *out)
{
    *out = (found_devices){1, {{.is_cpu = true}}};
    return dnnl_success;
}

static status host_open(void *device, context **out)
{
    (void)device;
    context *c = calloc(1, sizeof *c);
    if (!c)
        return out_of_memory();
    shared_init(&c->counted, free);
    c->driver = &host_driver;
    device_info *d = &c->device;
    read_names(d);
    snprintf(d->driver_version, sizeof d->driver_version, "OpenMP %d", _OPENMP);
    d->compute_units = omp_get_num_procs();
    d->memory = d->largest_allocation = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    d->last_level_cache = read_cache_size();
    d->is_cpu = d->reaches_system_memory = true;
    *out = c;
    return dnnl_success;
}

static status host_allocate(context *c, size_t size, buffer *out)
{
    (void)c;
    void *address;
    if (posix_memalign(&address, CACHE_LINE, size) != 0)
        return fail(dnnl_out_of_memory, "the host has no room for %zu bytes", size);
    *out = (buffer){address, true};
    return dnnl_success;
}

static void host_free(context *c, buffer b)
{
    (void)c;
    free(b.handle);
}

static status host_upload(const queue *q, buffer to, size_t offset, const void *from, size_t size)
{
    (void)q;
    memmove((char *)to.handle + offset, from, size);
    return dnnl_success;
}

static status host_download(const queue *q, void *to, buffer from, size_t offset, size_t size)
{
    (void)q;
    memmove(to, (char *)from.handle + offset, size);
    return dnnl_success;
}

static status host_create_queue(context *c, queue *out)
{
    *out = (queue){c};
    return dnnl_success;
}

static void host_destroy_queue(queue *q)
{
    (void)q;
}

static status host_wait(const queue *q)
{
    (void)q;
    return dnnl_success;
}

const driver host_driver = {
    .name = "cpu",
    .find = host_find,
    .open = host_open,
    .allocate = host_allocate,
    .free = host_free,
    .upload = host_upload,
    .download = host_download,
    .create_queue = host_create_queue,
    .destroy_queue = host_destroy_queue,
    .wait = host_wait,
};
