#include "common/device.h"

#include "common/failure.h"

#ifdef WITH_ANYDNN
#include "anydnn/anydnn.h"
#endif

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHOICES "best, cpu, gpu[:INDEX]"

typedef struct {
    char family[32]; /* the part of the name before the colon, in lower case */
    size_t index;
} request;

#ifdef WITH_ANYDNN

/* By default a card is listed once, under its best driver, so another must be asked for. */
static bool choose_driver(const char *driver)
{
    static const char *const drivers[] = {"cuda", "hip", "opencl", "opencl-cpu"};
    for (int i = 0; i < COUNT(drivers); i++)
        if (strcmp(driver, drivers[i]) == 0)
            return setenv("ANYDNN_DEVICES", driver, 1) == 0 || FAIL("cannot set ANYDNN_DEVICES");
    return FAIL("the device \"%s\" is none of " CHOICES ", cuda, hip, opencl, opencl-cpu", driver);
}

static void explain_absence(const char *family)
{
    const char *driver, *absence;
    for (size_t i = 0; anydnn_driver_describe(i, &driver, &absence) == dnnl_success; i++)
        if (absence && (strcmp(family, "gpu") == 0 || strcmp(family, driver) == 0))
            failure_set("%s\n  %s: %s", failure_message(), driver, absence);
}

static bool describe(device *opened)
{
    const char *name, *driver;
    int64_t matrix_units;
    TRY(OK(anydnn_engine_query(opened->engine, anydnn_query_name_str, &name)) &&
        OK(anydnn_engine_query(opened->engine, anydnn_query_driver_str, &driver)) &&
        OK(anydnn_engine_query(opened->engine, anydnn_query_matrix_units_s64, &matrix_units)));
    snprintf(opened->description, sizeof opened->description, "%s (%s)", name, driver);
    opened->fastest_type = matrix_units ? dnnl_f16 : dnnl_f32;
    return true;
}

#else

static bool choose_driver(const char *driver)
{
    return FAIL("the device \"%s\" is none of " CHOICES, driver);
}

static void explain_absence(const char *family)
{
    (void)family;
}

static bool describe(device *opened)
{
    dnnl_engine_kind_t kind;
    TRY(OK(dnnl_engine_get_kind(opened->engine, &kind)));
    snprintf(opened->description, sizeof opened->description, "oneDNN's %s engine",
             kind == dnnl_gpu ? "GPU" : "CPU");
    opened->fastest_type = dnnl_f32;
    return true;
}

#endif

static bool parse_request(const char *name, request *out)
{
    const size_t length = strcspn(name, ":");
    snprintf(out->family, sizeof out->family, "%.*s", (int)length, name);
    for (char *letter = out->family; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (!name[length])
        return true;

    const char *digits = name + length + 1;
    char *end;
    out->index = strtoul(digits, &end, 10);
    return (isdigit((unsigned char)*digits) && !*end) ||
           FAIL("in the device \"%s\", an index must follow the colon", name);
}

bool device_open(device *out, const char *name)
{
    return device_open_in_turn(out, name, 0);
}

bool device_open_in_turn(device *out, const char *name, int turn)
{
    *out = (device){0};
    request wanted = {0};
    TRY(parse_request(name, &wanted));

    dnnl_engine_kind_t kind = dnnl_gpu;
    if (strcmp(wanted.family, "best") == 0)
        kind = dnnl_engine_get_count(dnnl_gpu) > 0 ? dnnl_gpu : dnnl_cpu;
    else if (strcmp(wanted.family, "cpu") == 0)
        kind = dnnl_cpu;
    else if (strcmp(wanted.family, "gpu") != 0)
        TRY(choose_driver(wanted.family));

    const size_t count = dnnl_engine_get_count(kind);
    if (wanted.index >= count) {
        failure_set("there is no device %s (%zu of that kind found)", name, count);
        explain_absence(wanted.family);
        return false;
    }
    out->choices = strchr(name, ':') ? 1 : (int)count;
    return OK(dnnl_engine_create(&out->engine, kind, wanted.index + turn % out->choices)) &&
           OK(dnnl_stream_create(&out->stream, out->engine, dnnl_stream_in_order)) && describe(out);
}

void device_close(device *opened)
{
    if (opened->stream)
        dnnl_stream_destroy(opened->stream);
    if (opened->engine)
        dnnl_engine_destroy(opened->engine);
    *opened = (device){0};
}
