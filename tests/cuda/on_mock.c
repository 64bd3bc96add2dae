/* The CUDA driver, planners and kernels, with real NVRTC and the mock of libcuda. No kernel runs,
 * so this shows that they compile and that each launch is legal, and nothing about their results.
 */
#include "anydnn/anydnn_cuda.h"
#include "anydnn/anydnn_kernel.h"
#include "mock/mock.h"
#include "support/runner.h"
#include "support/sweep.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

static int check_launches(const sweep *c, problem *p, findings *found)
{
    /* Each first choice, and for one size of each form also another. */
    const int ways = problem_implementations(p, c->tested);
    const bool tries_more = c->settings->every_implementation || p->number % SIZES_PER_FORM == 0;
    contents inputs = problem_inputs(p);
    int checks = 0;
    for (int way = 0; way < ways; way++) {
        if (way > 0 && !c->settings->every_implementation &&
            !(tries_more && way == 1 + p->number / SIZES_PER_FORM % (ways - 1)))
            continue;
        outcome result;
        run_problem(p, &inputs, c->tested, way, &result);
        if (result.status != dnnl_success)
            findings_add(found, "    %s: %s\n", result.implementation, result.found.text);
        contents_free(&result.outputs);
        checks++;
    }
    contents_free(&inputs);
    return checks;
}

/* Only steps have kernels, so a few families reach them. A larger scale takes in the rest. */
static double count_forms(const settings *s, const family *f)
{
    if (f == &tiled_matmul_family || f == &tiled_convolution_family)
        return 2;
    if (f == &tiled_attention_family || f == &tiled_attention_backward_family)
        return s->only_family || s->scale > 1 ? 1 : ONE_PROBLEM;
    const bool is_basic = f == &reorder_family || f == &softmax_family || f == &pooling_family ||
                          f == &convolution_family;
    return (is_basic && mock_card()->architecture >= 90) || s->only_family || s->scale > 1;
}

static void random_problems_compile_and_launch(void **state)
{
    settings s;
    assert_true(settings_from_environment(&s));
    const long before = mock_launch_count();
    for (int i = 0; i < FAMILY_COUNT; i++) {
        sweep c = {&s, families[i], *state, *state, count_forms(&s, families[i]), check_launches};
        sweep_run(&c);
        assert_int_equal(c.failures, 0);
    }
    assert_true(mock_launch_count() > before);
}

static cuda_context_handle context_of(const device *d)
{
    cuda_context_handle context;
    assert_ok(anydnn_cuda_engine_get_context(d->engine, &context));
    return context;
}

/* The strictest kind of capture, in which nothing may allocate, load or wait. */
static void a_callers_capture_survives(void **state)
{
    const device *d = *state;
    cuda_context_handle context = context_of(d);
    cuda_stream own;
    cuCtxPushCurrent_v2(context);
    cuStreamCreate(&own, 0);
    cuCtxPopCurrent_v2(&context);
    dnnl_stream_t stream;
    assert_ok(anydnn_cuda_stream_create(&stream, d->engine, own));

    const long before = mock_launch_count();
    cuStreamBeginCapture_v2(own, 0);
    dnnl_memory_t x = new_vector(d->engine, 0), host = new_vector(d->host, 0);
    dnnl_primitive_t add = new_adder(d->engine, 1), upload = new_copier(d->host, d->engine);
    assert_ok(apply(add, stream, x, x));
    assert_status(dnnl_stream_wait(stream), dnnl_invalid_arguments);
    assert_status(apply(upload, stream, host, x), dnnl_invalid_arguments);
    assert_error_mentions("captured");
    cuda_graph graph;
    cuStreamEndCapture(own, &graph);
    assert_int_equal(mock_launch_count(), before);
    cuGraphLaunch((cuda_runnable_graph)graph, own);
    assert_int_equal(mock_launch_count(), before + 1);
    assert_false(mock_has_context());

    cuGraphDestroy(graph);
    dnnl_primitive_destroy(add);
    dnnl_primitive_destroy(upload);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(host);
    dnnl_stream_destroy(stream);
    assert_int_equal(cuStreamDestroy_v2(own), CUDA_SUCCESS);
}

/* docs/interop.md quotes this. */
static void a_callers_stream_and_pointer_serve(void **state)
{
    const device *d = *state;
    cuda_context_handle context = context_of(d);
    cuda_stream own_stream;
    cuCtxPushCurrent_v2(context);
    cuStreamCreate(&own_stream, 0);
    cuCtxPopCurrent_v2(&context);
    dnnl_memory_t owner = new_vector(d->engine, 0), memory;
    void *device_pointer;
    assert_ok(dnnl_memory_get_data_handle(owner, &device_pointer));
    dnnl_memory_desc_t desc = vector_desc(VECTOR_LENGTH);
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    const long before = mock_launch_count();

    dnnl_engine_create(&engine, dnnl_gpu, 0); /* or anydnn_cuda_engine_create(&engine, context) */
    anydnn_cuda_stream_create(&stream, engine, own_stream);
    dnnl_memory_create(&memory, desc, engine, device_pointer);

    dnnl_primitive_t add = new_adder(engine, 1);
    assert_ok(apply(add, stream, memory, memory));
    assert_ok(dnnl_stream_wait(stream));
    assert_int_equal(mock_launch_count(), before + 1);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(memory);
    dnnl_memory_destroy(owner);
    dnnl_memory_desc_destroy(desc);
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    assert_int_equal(cuStreamDestroy_v2(own_stream), CUDA_SUCCESS);
}

static void an_adopted_context_records_graphs(void **state)
{
    const device *d = *state;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    int64_t index = -1;
    assert_ok(anydnn_cuda_engine_create(&engine, context_of(d)));
    assert_ok(anydnn_engine_query(engine, anydnn_query_index_s64, &index));
    assert_int_equal(index, 0);
    assert_ok(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    assert_status(anydnn_cuda_stream_create(&stream, d->host, NULL), dnnl_invalid_arguments);

    dnnl_memory_t x = new_vector(d->engine, 0);
    dnnl_primitive_t add = new_adder(engine, 1);
    anydnn_recording_t recording;
    const long before = mock_launch_count();
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(add, stream, x, x));
    assert_ok(apply(add, stream, x, x));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    assert_int_equal(mock_launch_count(), before);
    assert_ok(anydnn_stream_replay(stream, recording));
    assert_int_equal(mock_launch_count(), before + 2);

    dnnl_engine_destroy(engine);
    dnnl_stream_destroy(stream);
    dnnl_primitive_destroy(add);
    anydnn_recording_destroy(recording);
    dnnl_memory_destroy(x);
}

static void torn_elements_are_refused(void **state)
{
    const device *d = *state;
    dnnl_memory_t whole = vector_memory(d->engine, 2 * VECTOR_LENGTH, ALLOCATE);
    void *start;
    assert_ok(dnnl_memory_get_data_handle(whole, &start));
    dnnl_memory_t torn = vector_memory(d->engine, VECTOR_LENGTH, (char *)start + 1);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    assert_status(apply(add, d->stream, torn, torn), dnnl_invalid_arguments);
    assert_error_mentions("not aligned for f32");
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(torn);
    dnnl_memory_destroy(whole);
}

static void the_dialect_serves_users(void **state)
{
    const device *d = *state;
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    assert_ok(
        anydnn_source_create(&source, anydnn_language_portable,
                             "ENTRY f(dispatch_range r, GLOBAL T *x) { FOR_EACH_ELEMENT(i, r) "
                             "x[element_offset(r, i)] = encode_T(A * element_index(r, i, 0)); }"));
    assert_ok(anydnn_source_define_type(source, "T", dnnl_f16));
    assert_ok(anydnn_source_define_float(source, "A", 0.1f));
    assert_ok(anydnn_kernel_create(&kernel, d->engine, source, "f"));
    dnnl_memory_desc_t huge = vector_desc((int64_t)1 << 40);
    const anydnn_kernel_arg_t x = {new_vector(d->engine, 0)};
    const long before = mock_launch_count();
    assert_ok(anydnn_kernel_dispatch(kernel, d->stream, huge, 1, &x));
    assert_status(anydnn_kernel_dispatch(kernel, d->stream, huge, 0, NULL), dnnl_invalid_arguments);
    assert_int_equal(mock_launch_count(), before + 1);
    dnnl_memory_destroy(x.memory);
    dnnl_memory_desc_destroy(huge);
    anydnn_kernel_destroy(kernel);
    anydnn_source_destroy(source);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(random_problems_compile_and_launch),
        cmocka_unit_test(a_callers_capture_survives),
        cmocka_unit_test(a_callers_stream_and_pointer_serve),
        cmocka_unit_test(an_adopted_context_records_graphs),
        cmocka_unit_test(the_dialect_serves_users),
        cmocka_unit_test(torn_elements_are_refused),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "cuda", 1);
    const char *absence = NULL;
    anydnn_driver_describe(0, NULL, &absence);
    if (absence && !strstr(absence, "NVRTC")) {
        print_error("The mock gives no engine: %s\n", absence);
        return EXIT_FAILURE;
    }
    return test_gpus(test_device, &(device){library_anydnn()}, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
