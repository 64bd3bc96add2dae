/* The engines that these tests use: the CPU, and CUDA and OpenCL on their mocks. */
#pragma once

#include "mock/mock.h"
#include "mock/opencl.h"
#include "support/unit_devices.h"

#include <string.h>
#include <unistd.h>

/* Without NVRTC, the second has no engine. */
static device cpu_device, mock_device, opencl_device;
static char cache_folder[] = "/tmp/anydnn-test-XXXXXX";

static inline int open_engines(void **state)
{
    (void)state;
    if (!mkdtemp(cache_folder))
        return -1;
    setenv("ANYDNN_CACHE_DIR", cache_folder, 1);
    setenv("ANYDNN_DEVICES", "opencl,cuda", 1);
    const char *absence = NULL;
    anydnn_driver_describe(0, NULL, &absence);
    const bool lacks_nvrtc = absence && strstr(absence, "NVRTC");
    return open_device(&cpu_device, 0) && open_device(&opencl_device, 1) &&
                   (lacks_nvrtc || open_device(&mock_device, 2))
               ? 0
               : -1;
}

static inline int close_engines(void **state)
{
    (void)state;
    device_close(&opencl_device);
    device_close(&mock_device);
    device_close(&cpu_device);
    anydnn_disk_cache_clear();
    return rmdir(cache_folder);
}

/* The state of a test that is registered with ON(). */
static inline const device *device_or_skip(void **state)
{
    const device *d = *state;
    if (!d->engine)
        skip();
    return d;
}

#define ON(which, test)                                             \
    {                                                               \
#test " on " #which, test, .initial_state = &which##_device \
    }
