/* The paths through rocBLAS and MIOpen, on their fakes: the values of random problems against the
 * plainest CPU implementation, and the lives of the handles. */
#include "anydnn/anydnn_hip.h"
#include "hip/faults.h"
#include "support/runner.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"
#include "support/unit_sweep.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 6 };

static settings chosen;
static device cpu;

static struct {
    const char *name;
    int problems;
} ways[] = {{"rocblas:gemm"},         {"rocblas:gemm+epilogue"}, {"miopen:nchw"},
            {"miopen:nchw+epilogue"}, {"miopen:nhwc"},           {"miopen:nhwc+epilogue"}};

typedef struct {
    char text[64];
} way_name;

static way_name first_way(const problem *p, const device *d)
{
    way_name name = {""};
    dnnl_primitive_desc_t pd;
    const char *text;
    if (problem_describe(p, d, &pd) != dnnl_success)
        return name;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, (void *)&text));
    snprintf(name.text, sizeof name.text, "%s", text);
    dnnl_primitive_desc_destroy(pd);
    return name;
}

static int check_vendor_ways(const sweep *c, problem *p, findings *found)
{
    const way_name name = first_way(p, c->tested);
    int way = 0;
    while (way < LENGTH(ways) && strcmp(ways[way].name, name.text) != 0)
        way++;
    solution s = {0};
    const bool is_checked = way < LENGTH(ways) && solve(p, &cpu, &s, found) == dnnl_success;
    if (is_checked) {
        check_implementation(p, &s, c->tested, 0, found);
        ways[way].problems++;
    }
    solution_free(&s);
    return is_checked;
}

static void random_problems_give_the_right_values(void **state)
{
    (void)state;
    const family *const with_products[] = {&matmul_family,
                                           &inner_product_family,
                                           &inner_product_backward_family,
                                           &convolution_family,
                                           &convolution_backward_family,
                                           &deconvolution_family,
                                           &deconvolution_backward_family,
                                           &separable_family,
                                           &rnn_family,
                                           &rnn_backward_family,
                                           NULL};
    device gpu;
    assert_true(open_device(&gpu, 1));
    int failures = 0;
    for (int i = 0; with_products[i]; i++) {
        const double forms = with_products[i] == &convolution_family ? 120 : 40;
        sweep c = {&chosen, with_products[i], &gpu, &cpu, forms, check_vendor_ways};
        sweep_run(&c);
        failures += c.failures;
    }
    device_close(&gpu);
    assert_int_equal(failures, 0);
    for (int i = 0; i < LENGTH(ways); i++)
        print_message("%s: %d problems\n", ways[i].name, ways[i].problems);
    for (int i = 0; i < LENGTH(ways) && !chosen.only_family; i++)
        assert_true(ways[i].problems > 0);
}

/* One problem for each library, with its solution. */
static struct {
    problem problem;
    solution solution;
} samples[2];

static int find_samples(void **state)
{
    (void)state;
    const family *const kinds[] = {&matmul_family, &convolution_family};
    const char *const wanted[] = {"rocblas:gemm+epilogue", "miopen:nchw+epilogue"};
    device gpu;
    if (!open_device(&cpu, 0) || !open_device(&gpu, 1))
        return -1;
    int missing = 0;
    for (int i = 0; i < LENGTH(samples); i++) {
        problem *p = &samples[i].problem;
        int number = 0;
        do
            *p = family_problem(kinds[i], 1, number++);
        while (strcmp(first_way(p, &gpu).text, wanted[i]) != 0 && number < 1000);
        missing += number == 1000 || solve(p, &cpu, &samples[i].solution, &(findings){""});
    }
    device_close(&gpu);
    return missing;
}

static int free_samples(void **state)
{
    (void)state;
    for (int i = 0; i < LENGTH(samples); i++)
        solution_free(&samples[i].solution);
    device_close(&cpu);
    return 0;
}

/* Runs both samples, and checks their values and that each went to the stream. */
static void check_samples(const device *d, findings *found)
{
    hip_stream own = NULL;
    anydnn_hip_stream_get(d->stream, &own);
    for (int i = 0; i < LENGTH(samples); i++) {
        fake_last_stream = NULL;
        check_implementation(&samples[i].problem, &samples[i].solution, d, 0, found);
        if (fake_last_stream != own)
            findings_add(found, "sample %d went to another stream\n", i);
    }
}

static device with_own_stream(const device *d)
{
    device copy = *d;
    assert_ok(dnnl_stream_create(&copy.stream, d->engine, dnnl_stream_default_flags));
    return copy;
}

static void handles_are_made_on_first_use_and_follow_the_stream(void **state)
{
    (void)state;
    device gpu;
    findings found = {""};
    assert_true(open_device(&gpu, 1));
    const device other = with_own_stream(&gpu);
    assert_int_equal(fake_handles, 0);
    check_samples(&gpu, &found);
    assert_int_equal(fake_handles, 2);
    const long before = fake_bindings;
    check_samples(&gpu, &found);
    assert_int_equal(fake_bindings, before);
    check_samples(&other, &found);
    assert_int_equal(fake_bindings, before + 2);
    dnnl_stream_destroy(other.stream);
    check_samples(&gpu, &found);
    assert_int_equal(fake_handles, 2);
    device_close(&gpu);
    assert_int_equal(fake_handles, 0);
    assert_string_equal(found.text, "");
}

typedef struct {
    pthread_t thread;
    device streams[2];
    pthread_barrier_t *barrier;
    findings found;
} worker;

static void *work(void *self)
{
    worker *w = self;
    for (int round = 0; round < ROUNDS; round++)
        check_samples(&w->streams[round % 2], &w->found);
    pthread_barrier_wait(w->barrier);
    pthread_barrier_wait(w->barrier);
    return NULL;
}

static void run_threads(bool engine_goes_first)
{
    device gpu;
    static worker workers[THREADS];
    pthread_barrier_t barrier;
    assert_true(open_device(&gpu, 1));
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (worker *w = workers; w < workers + THREADS; w++) {
        *w = (worker){.streams = {with_own_stream(&gpu), with_own_stream(&gpu)}, &barrier};
        assert_int_equal(pthread_create(&w->thread, NULL, work, w), 0);
    }
    pthread_barrier_wait(&barrier);
    const long at_work = fake_handles;
    for (worker *w = workers; w < workers + THREADS; w++) {
        dnnl_stream_destroy(w->streams[0].stream);
        dnnl_stream_destroy(w->streams[1].stream);
    }
    if (engine_goes_first)
        device_close(&gpu);
    const long before_ends = fake_handles;
    pthread_barrier_wait(&barrier);
    for (worker *w = workers; w < workers + THREADS; w++) {
        pthread_join(w->thread, NULL);
        assert_string_equal(w->found.text, "");
    }
    assert_int_equal(at_work, 2 * THREADS);
    assert_int_equal(before_ends, engine_goes_first ? 0 : at_work);
    assert_int_equal(fake_handles, 0);
    if (!engine_goes_first)
        device_close(&gpu);
    pthread_barrier_destroy(&barrier);
}

static void each_threads_handles_end_with_it(void **state)
{
    (void)state;
    run_threads(false);
}

static void all_threads_handles_end_with_the_engine(void **state)
{
    (void)state;
    run_threads(true);
}

/* A padded convolution or a matrix product of f32, in which every extent is 3. */
static dnnl_status_t describe_layer(dnnl_primitive_desc_t *pd, const device *d, bool convolves,
                                    const_dnnl_primitive_attr_t attr)
{
    dnnl_memory_desc_t desc;
    const dnnl_dims_t dims = {3, 3, 3, 3}, ones = {1, 1};
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, convolves ? 4 : 2, dims, dnnl_f32,
                                               convolves ? dnnl_abcd : dnnl_ab));
    const dnnl_status_t status =
        convolves ? dnnl_convolution_forward_primitive_desc_create(
                        pd, d->engine, dnnl_forward_inference, dnnl_convolution_direct, desc, desc,
                        NULL, desc, ones, NULL, ones, ones, attr)
                  : dnnl_matmul_primitive_desc_create(pd, d->engine, desc, desc, NULL, desc, attr);
    dnnl_memory_desc_destroy(desc);
    return status;
}

static bool goes_through(const char *start, const device *d, bool convolves,
                         const_dnnl_primitive_attr_t attr)
{
    dnnl_primitive_desc_t pd;
    const char *name;
    assert_ok(describe_layer(&pd, d, convolves, attr));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, (void *)&name));
    const bool does = strncmp(name, start, strlen(start)) == 0;
    dnnl_primitive_desc_destroy(pd);
    return does;
}

static dnnl_memory_t filled(const device *d, const_dnnl_memory_desc_t desc, float value)
{
    dnnl_memory_t memory;
    float *values;
    assert_ok(dnnl_memory_create(&memory, desc, d->engine, ALLOCATE));
    assert_ok(dnnl_memory_map_data(memory, (void **)&values));
    for (size_t i = 0; i < dnnl_memory_desc_get_size(desc) / sizeof *values; i++)
        values[i] = value;
    assert_ok(dnnl_memory_unmap_data(memory, values));
    return memory;
}

/* The weights are 2, the source is 1 and the old destination is 10. */
typedef struct {
    const device *device;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t args[3];
    dnnl_status_t status;
} execution;

static execution prepare_layer(const device *d, bool convolves, const_dnnl_primitive_attr_t attr)
{
    dnnl_primitive_desc_t pd;
    assert_ok(describe_layer(&pd, d, convolves, attr));
    const_dnnl_memory_desc_t desc = dnnl_primitive_desc_query_md(pd, dnnl_query_dst_md, 0);
    execution e = {d, .args = {{DNNL_ARG_SRC, filled(d, desc, 1)},
                               {DNNL_ARG_WEIGHTS, filled(d, desc, 2)},
                               {DNNL_ARG_DST, filled(d, desc, 10)}}};
    e.primitive = primitive_from(pd);
    return e;
}

static void *execute(void *self)
{
    execution *e = self;
    e->status = dnnl_primitive_execute(e->primitive, e->device->stream, LENGTH(e->args), e->args);
    return NULL;
}

/* Gives the first element of the result. */
static float finish_layer(execution *e)
{
    float *values;
    assert_ok(e->status);
    assert_ok(dnnl_stream_wait(e->device->stream));
    assert_ok(dnnl_memory_map_data(e->args[2].memory, (void **)&values));
    const float first = values[0];
    assert_ok(dnnl_memory_unmap_data(e->args[2].memory, values));
    for (int i = 0; i < LENGTH(e->args); i++)
        dnnl_memory_destroy(e->args[i].memory);
    dnnl_primitive_destroy(e->primitive);
    return first;
}

/* Post-ops 'l' (times 3), 'z' (times 0), 'o' (times 3, plus 1) and 's' (plus half of the old). */
static dnnl_primitive_attr_t with_post_ops(const char *letters)
{
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attr;
    assert_ok(dnnl_post_ops_create(&post_ops));
    for (const char *at = letters; *at; at++)
        assert_ok(*at == 's' ? dnnl_post_ops_append_sum(post_ops, 0.5F, 0, dnnl_data_type_undef)
                             : dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_linear,
                                                            *at == 'z' ? 0 : 3, *at == 'o'));
    assert_ok(dnnl_primitive_attr_create(&attr));
    assert_ok(dnnl_primitive_attr_set_post_ops(attr, post_ops));
    dnnl_post_ops_destroy(post_ops);
    return attr;
}

static void scales_and_sums_become_alpha_and_beta(void **state)
{
    (void)state;
    const struct {
        const char *post_ops;
        float result;
        bool needs_epilogue;
    } cases[] = {{"", 6},     {"l", 18},        {"s", 11},        {"ls", 23},     {"sl", 33},
                 {"lsl", 69}, {"ss", 16, true}, {"os", 24, true}, {"zs", 5, true}};
    device gpu;
    assert_true(open_device(&gpu, 1));
    for (int i = 0; i < LENGTH(cases); i++) {
        dnnl_primitive_attr_t attr = with_post_ops(cases[i].post_ops);
        assert_true(goes_through("rocblas:gemm", &gpu, false, attr));
        assert_int_equal(goes_through("rocblas:gemm+", &gpu, false, attr), cases[i].needs_epilogue);
        execution e = prepare_layer(&gpu, false, attr);
        execute(&e);
        assert_float_equal(finish_layer(&e), cases[i].result, 0);
        dnnl_primitive_attr_destroy(attr);
    }
    device_close(&gpu);
}

/* MIOpen's kernels belong to the handle. */
static void a_recording_outlives_the_thread_that_filled_it(void **state)
{
    (void)state;
    device gpu;
    assert_true(open_device(&gpu, 1));
    assert_true(goes_through("miopen", &gpu, true, NULL));
    execution e = prepare_layer(&gpu, true, NULL);
    const long before = fake_handles;
    pthread_t thread;
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(gpu.stream));
    assert_int_equal(pthread_create(&thread, NULL, execute, &e), 0);
    pthread_join(thread, NULL);
    assert_ok(anydnn_stream_end_recording(gpu.stream, &recording));
    assert_int_equal(fake_handles, before + 1);
    assert_ok(anydnn_stream_replay(gpu.stream, recording));
    assert_float_equal(finish_layer(&e), 24, 0);
    anydnn_recording_destroy(recording);
    device_close(&gpu);
    assert_int_equal(fake_handles, 0);
}

static void the_libraries_serve_only_when_they_may(void **state)
{
    (void)state;
    device gpu;
    dnnl_primitive_attr_t deterministic = with_post_ops("");
    assert_ok(dnnl_primitive_attr_set_deterministic(deterministic, 1));
    assert_true(open_device(&gpu, 1));
    assert_false(goes_through("miopen", &gpu, true, deterministic));
    assert_true(goes_through("rocblas", &gpu, false, deterministic));
    dnnl_primitive_attr_destroy(deterministic);

    assert_ok(dnnl_set_primitive_cache_capacity(0));
    const char *const values[] = {"", "0", " 1\r\n"};
    for (int i = 0; i < LENGTH(values); i++) {
        setenv("ANYDNN_VENDOR_LIBS", values[i], 1);
        assert_int_equal(goes_through("rocblas", &gpu, false, NULL), i == 2);
        assert_int_equal(goes_through("miopen", &gpu, true, NULL), i == 2);
    }
    setenv("ANYDNN_VENDOR_LIBS", "rocblas", 1);
    assert_status(describe_layer(&(dnnl_primitive_desc_t){0}, &gpu, false, NULL),
                  dnnl_invalid_arguments);
    assert_error_mentions("ANYDNN_VENDOR_LIBS is \"rocblas\", not 0 or 1");
    setenv("ANYDNN_VENDOR_LIBS", "1", 1);
    device_close(&gpu);
}

static dnnl_status_t whole_life(const void *context)
{
    (void)context;
    device gpu;
    RETURN_UNLESS_OK(device_open(&gpu, cpu.lib, 1));
    outcome result = {dnnl_success};
    for (int i = 0; i < LENGTH(samples) && result.status == dnnl_success; i++) {
        run_problem(&samples[i].problem, &samples[i].solution.inputs, &gpu, 0, &result);
        contents_free(&result.outputs);
    }
    device_close(&gpu);
    return result.status;
}

static void each_call_may_fail(void **state)
{
    (void)state;
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    fail_each_call(whole_life, NULL, 60);
    assert_int_equal(fake_handles, 0);
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "hip", 1);
    setenv("ANYDNN_VENDOR_LIBS", "1", 1);
    if (!settings_from_environment(&chosen))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_are_made_on_first_use_and_follow_the_stream),
        cmocka_unit_test(each_threads_handles_end_with_it),
        cmocka_unit_test(all_threads_handles_end_with_the_engine),
        cmocka_unit_test(a_recording_outlives_the_thread_that_filled_it),
        cmocka_unit_test(scales_and_sums_become_alpha_and_beta),
        cmocka_unit_test(random_problems_give_the_right_values),
        cmocka_unit_test(the_libraries_serve_only_when_they_may),
        cmocka_unit_test(each_call_may_fail),
    };
    return cmocka_run_group_tests(tests, find_samples, free_samples);
}
