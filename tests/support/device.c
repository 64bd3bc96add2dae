#include "support/device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int device_count(const library *lib)
{
    return 1 + (int)lib->engine_get_count(dnnl_gpu);
}

dnnl_status_t device_open(device *d, const library *lib, int index)
{
    *d = (device){lib, index};
    dnnl_status_t status = lib->engine_create(&d->host, dnnl_cpu, 0);
    d->engine = index ? NULL : d->host;
    if (status == dnnl_success && index)
        status = lib->engine_create(&d->engine, dnnl_gpu, index - 1);
    if (status == dnnl_success)
        status = lib->stream_create(&d->stream, d->engine, dnnl_stream_default_flags);
    if (status != dnnl_success) {
        device_close(d);
        return status;
    }

    const char *driver = "cpu", *model = lib->name;
    int64_t matrix_units = 0;
    lib->engine_query(d->engine, anydnn_query_driver_str, &driver);
    lib->engine_query(d->engine, anydnn_query_name_str, &model);
    lib->engine_query(d->engine, anydnn_query_matrix_units_s64, &matrix_units);
    snprintf(d->name, sizeof d->name, "%s (%s)", driver, model);
    d->handles_are_addresses = !strstr(driver, "opencl");
    d->is_processor = strstr(driver, "cpu");
    d->has_matrix_units = matrix_units;
    return dnnl_success;
}

void device_close(device *d)
{
    if (d->stream)
        d->lib->stream_destroy(d->stream);
    if (d->engine && d->engine != d->host)
        d->lib->engine_destroy(d->engine);
    if (d->host)
        d->lib->engine_destroy(d->host);
    *d = (device){0};
}

dnnl_status_t device_copy(const device *d, dnnl_memory_t to, dnnl_memory_t from)
{
    const library *lib = d->lib;
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}};
    const_dnnl_memory_desc_t descs[2];
    dnnl_engine_t engines[2];
    for (int i = 0; i < 2; i++) {
        lib->memory_get_memory_desc(args[i].memory, &descs[i]);
        lib->memory_get_engine(args[i].memory, &engines[i]);
    }
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t reorder;
    dnnl_status_t status =
        lib->reorder_primitive_desc_create(&pd, descs[0], engines[0], descs[1], engines[1], NULL);
    if (status != dnnl_success)
        return status;
    status = lib->primitive_create(&reorder, pd);
    lib->primitive_desc_destroy(pd);
    if (status != dnnl_success)
        return status;
    status = lib->primitive_execute(reorder, d->stream, 2, args);
    lib->primitive_destroy(reorder);
    return status;
}

bool is_slow(const device *d)
{
    return d->index > 0 && d->is_processor && !getenv("ANYDNN_TEST_SCALE");
}

bool has_address_sanitizer(void)
{
    return dlsym(RTLD_DEFAULT, "__asan_init");
}
