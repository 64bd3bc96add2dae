/* Which engines there are, and how ANYDNN_DEVICES chooses them. The library reads the variable
 * once, so each value gets a child process, and the parent never calls the library. */
#include "support/library.h"
#include "support/unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    size_t cpus, gpus, drivers, absent_drivers;
    dnnl_status_t cpu, second_cpu, past_last_gpu, any_kind;
    char past_last_gpu_error[512];
    char first_driver[32];
} discovery;

static dnnl_status_t try_engine(dnnl_engine_kind_t kind, size_t index, discovery *s)
{
    dnnl_engine_t engine;
    const dnnl_status_t status = dnnl_engine_create(&engine, kind, index);
    if (status != dnnl_success)
        return status;
    const char *driver;
    if (kind == dnnl_gpu && !anydnn_engine_query(engine, anydnn_query_driver_str, &driver))
        snprintf(s->first_driver, sizeof s->first_driver, "%s", driver);
    return dnnl_engine_destroy(engine);
}

static void list_engines(discovery *s)
{
    s->cpus = dnnl_engine_get_count(dnnl_cpu);
    s->gpus = dnnl_engine_get_count(dnnl_gpu);
    s->cpu = try_engine(dnnl_cpu, 0, s);
    s->second_cpu = try_engine(dnnl_cpu, 1, s);
    s->any_kind = try_engine(dnnl_any_engine, 0, s);
    try_engine(dnnl_gpu, 0, s);
    s->past_last_gpu = try_engine(dnnl_gpu, s->gpus, s);
    snprintf(s->past_last_gpu_error, sizeof s->past_last_gpu_error, "%s", anydnn_last_error());
    const char *name, *absence;
    for (; anydnn_driver_describe(s->drivers, &name, &absence) == dnnl_success; s->drivers++)
        s->absent_drivers += absence && *absence;
}

static discovery discover_with(const char *devices)
{
    discovery *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_int_not_equal((intptr_t)shared, -1);
    const pid_t child = fork();
    if (child == 0) {
        /* cmocka's handler would go on with the remaining tests in the child. */
        signal(SIGSEGV, SIG_DFL);
        setenv("ANYDNN_DEVICES", devices, 1);
        list_engines(shared);
        _exit(EXIT_SUCCESS);
    }
    int how = -1;
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_int_equal(how, 0);
    const discovery result = *shared;
    munmap(shared, sizeof *shared);

    assert_int_equal(result.cpus, 1);
    assert_ok(result.cpu);
    assert_status(result.second_cpu, dnnl_invalid_arguments);
    assert_status(result.any_kind, dnnl_invalid_arguments);
    assert_status(result.past_last_gpu, dnnl_invalid_arguments);
    return result;
}

static void none_leaves_only_the_cpu(void **state)
{
    (void)state;
    const discovery s = discover_with("none");
    assert_int_equal(s.gpus, 0);
    assert_true(s.drivers >= 2);
    assert_int_equal(s.absent_drivers, s.drivers);
}

static void missing_devices_give_no_engine(void **state)
{
    (void)state;
    assert_int_equal(discover_with("cuda:999,opencl:999,opencl-cpu:999").gpus, 0);
}

static void bad_values_are_named(void **state)
{
    (void)state;
    const char *values[] = {"vulkan", "opencl-cpu:first", "opencl-cpu:-1"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        const discovery s = discover_with(values[i]);
        assert_int_equal(s.gpus, 0);
        if (!strstr(s.past_last_gpu_error, values[i]))
            fail_msg("\"%s\" lacks \"%s\"", s.past_last_gpu_error, values[i]);
    }
}

static void processors_serve_as_gpus_when_named(void **state)
{
    (void)state;
    const discovery s = discover_with("opencl-cpu");
    if (s.gpus == 0)
        skip();
    assert_string_equal(s.first_driver, "opencl-cpu");
    assert_int_equal(discover_with("opencl-cpu:0").gpus, 1);
    assert_int_equal(discover_with(" OpenCL-CPU \r\n").gpus, s.gpus);
    assert_int_equal(discover_with("opencl-cpu,opencl-cpu:0").gpus, s.gpus);
    assert_string_equal(discover_with("opencl-cpu,cuda,opencl").first_driver, "opencl-cpu");
    assert_string_not_equal(discover_with("opencl").first_driver, "opencl-cpu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(none_leaves_only_the_cpu),
        cmocka_unit_test(missing_devices_give_no_engine),
        cmocka_unit_test(bad_values_are_named),
        cmocka_unit_test(processors_serve_as_gpus_when_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
