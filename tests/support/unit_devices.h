/* cmocka groups that run once on each of anydnn's engines. */
#pragma once

#include "support/device.h"
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Returns the number of failures. */
typedef int device_group(device *tested, const device *cpu, const void *data);

static inline void gpu_engines(void **state)
{
    (void)state;
    print_message("There is no GPU engine. ANYDNN_DEVICES=opencl-cpu lets PoCL serve as one.\n");
    skip();
}

static inline bool open_device(device *d, int index)
{
    if (device_open(d, library_anydnn(), index) == dnnl_success)
        return true;
    print_error("Device %d does not open: %s\n", index, anydnn_last_error());
    return false;
}

static inline int test_gpus(device_group *group, const device *cpu, const void *data)
{
    const struct CMUnitTest absent[] = {cmocka_unit_test(gpu_engines)};
    const int count = device_count(cpu->lib);
    int failures = count > 1 ? 0 : cmocka_run_group_tests(absent, NULL, NULL);
    for (int i = 1; i < count; i++) {
        device gpu;
        failures += open_device(&gpu, i) ? group(&gpu, cpu, data) : 1;
        device_close(&gpu);
    }
    return failures;
}

/* Returns the program's exit status. ANYDNN_TEST_ENGINES=cpu or gpu leaves out the other kind. */
static inline int test_every_device(device_group *group, const void *data)
{
    const char *only = getenv("ANYDNN_TEST_ENGINES");
    const bool on_cpu = !only || !*only || !strcasecmp(only, "cpu");
    const bool on_gpus = !only || !*only || !strcasecmp(only, "gpu");
    if (!on_cpu && !on_gpus) {
        print_error("ANYDNN_TEST_ENGINES is \"%s\", not cpu or gpu\n", only);
        return EXIT_FAILURE;
    }
    /* A crash must not take the last lines with it. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    device cpu;
    if (!open_device(&cpu, 0))
        return EXIT_FAILURE;
    int failures = on_cpu ? group(&cpu, &cpu, data) : 0;
    failures += on_gpus ? test_gpus(group, &cpu, data) : 0;
    device_close(&cpu);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Gives each test the device as its state. */
#define run_tests_on(tested, tests) run_with_state(tested, tests, sizeof(tests) / sizeof *(tests))

static inline int run_with_state(device *tested, struct CMUnitTest *tests, size_t count)
{
    print_message("On %s\n", tested->name);
    for (size_t i = 0; i < count; i++)
        tests[i].initial_state = tested;
    return _cmocka_run_group_tests(tested->name, tests, count, NULL, NULL);
}
