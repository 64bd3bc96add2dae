/* The HIP driver on the fake of its runtime and the mock of CUDA, with whichever hiprtc the build
 * gives it. No kernel runs. The engine is on device 1, and device 0 is current. */
#include "anydnn/anydnn_hip.h"
#include "anydnn/anydnn_kernel.h"
#include "hip/child.h"
#include "hip/faults.h"
#include "support/runner.h"
#include "support/sweep.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

enum { HIP_DRIVER = 1, OUR_DEVICE = 1, STRICT_CAPTURE = 0 };

static bool has_graphs(void)
{
    int version;
    return hipRuntimeGetVersion(&version) == hipSuccess && version >= 60000000;
}

static hip_stream new_hip_stream(int on_device)
{
    hip_stream stream;
    hipSetDevice(on_device);
    assert_int_equal(hipStreamCreateWithFlags(&stream, 0), hipSuccess);
    hipSetDevice(0);
    return stream;
}

static int left_no_trace(void **state)
{
    (void)state;
    return fake_device() != 0 || hipGetLastError() != hipSuccess || fake_refusals > 0;
}

static void the_facts_are_the_chips(void **state)
{
    const device *d = *state;
    const char *text;
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_driver_str, &text));
    assert_string_equal(text, "hip");
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_architecture_str, &text));
    assert_string_equal(text, "gfx1030");
}

static void devices_and_contexts_are_adopted(void **state)
{
    const device *d = *state;
    hip_context_handle context, primary;
    dnnl_engine_t engines[2];
    assert_ok(anydnn_hip_engine_get_context(d->engine, &context));
    hipDevicePrimaryCtxRetain(&primary, OUR_DEVICE);
    assert_ptr_equal(context, primary);
    assert_ok(anydnn_hip_engine_create(&engines[0], OUR_DEVICE));
    assert_ok(anydnn_hip_engine_create_from_context(&engines[1], context));
    dnnl_memory_t x = new_vector(d->engine, 0);
    for (int i = 0; i < 2; i++) {
        int number = -1;
        int64_t index = -1;
        assert_ok(anydnn_hip_engine_get_device(engines[i], &number));
        assert_ok(anydnn_engine_query(engines[i], anydnn_query_index_s64, &index));
        assert_int_equal(number, OUR_DEVICE);
        assert_int_equal(index, OUR_DEVICE);
        dnnl_primitive_t add = new_adder(engines[i], 1);
        assert_ok(apply(add, d->stream, x, x));
        dnnl_primitive_destroy(add);
        dnnl_engine_destroy(engines[i]);
    }
    dnnl_memory_destroy(x);
}

static void what_is_not_ours_is_refused(void **state)
{
    const device *d = *state;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    int number;
    assert_status(anydnn_hip_engine_create(&engine, 2), dnnl_invalid_arguments);
    assert_error_mentions("none has the number 2");
    assert_status(anydnn_hip_engine_create(&engine, -1), dnnl_invalid_arguments);
    assert_status(anydnn_hip_engine_create_from_context(&engine, (void *)&number),
                  dnnl_invalid_arguments);
    assert_status(anydnn_hip_engine_get_device(d->host, &number), dnnl_invalid_arguments);
    assert_error_mentions("not hip");
    hip_stream foreign = new_hip_stream(0);
    assert_status(anydnn_hip_stream_create(&stream, d->engine, foreign), dnnl_invalid_arguments);
    assert_error_mentions("belongs to device 0");
    hipStreamDestroy(foreign);
    assert_status(anydnn_hip_stream_create(&stream, d->engine, foreign), dnnl_invalid_arguments);
    assert_error_mentions("no HIP stream");

    dnnl_memory_desc_t huge = vector_desc((int64_t)1 << 39);
    dnnl_memory_t memory;
    assert_status(dnnl_memory_create(&memory, huge, d->engine, ALLOCATE), dnnl_out_of_memory);
    dnnl_memory_desc_destroy(huge);
}

/* docs/interop.md quotes this. */
static void a_callers_stream_and_pointer_serve(void **state)
{
    (void)state;
    hip_stream own_stream = new_hip_stream(OUR_DEVICE), given;
    void *device_pointer;
    hipMalloc(&device_pointer, VECTOR_LENGTH * sizeof(float));
    dnnl_memory_desc_t desc = vector_desc(VECTOR_LENGTH);
    const int hip_device = OUR_DEVICE;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_t memory;

    anydnn_hip_engine_create(&engine, hip_device);
    anydnn_hip_stream_create(&stream, engine, own_stream);
    dnnl_memory_create(&memory, desc, engine, device_pointer);

    assert_ok(anydnn_hip_stream_get(stream, &given));
    assert_ptr_equal(given, own_stream);
    fill_vector(memory, 5);
    assert_float_equal(((float *)device_pointer)[2], 7, 0);
    assert_vector(memory, 5);
    dnnl_stream_destroy(stream);
    assert_ok(anydnn_hip_stream_create(&stream, engine, NULL));
    assert_ok(dnnl_stream_wait(stream));
    dnnl_stream_destroy(stream);
    dnnl_memory_destroy(memory);
    dnnl_memory_desc_destroy(desc);
    dnnl_engine_destroy(engine);
    hipFree(device_pointer);
    assert_int_equal(hipStreamDestroy(own_stream), hipSuccess);
}

/* The strictest kind of capture, in which nothing may allocate, load or wait. */
static void a_callers_capture_survives(void **state)
{
    const device *d = *state;
    if (!has_graphs())
        skip();
    hip_stream own = new_hip_stream(OUR_DEVICE);
    hipSetDevice(OUR_DEVICE);
    assert_int_equal(hipStreamBeginCapture(own, STRICT_CAPTURE), hipSuccess);
    hipSetDevice(0);
    dnnl_stream_t stream;
    assert_ok(anydnn_hip_stream_create(&stream, d->engine, own));
    dnnl_memory_t x = new_vector(d->engine, 0);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    assert_ok(apply(add, stream, x, x));
    assert_status(dnnl_stream_wait(stream), dnnl_invalid_arguments);
    assert_error_mentions("captured");
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
    hip_graph graph;
    assert_int_equal(hipStreamEndCapture(own, &graph), hipSuccess);
    hipGraphDestroy(graph);
    dnnl_stream_destroy(stream);
    hipStreamDestroy(own);
}

static void recordings_are_graphs_from_rocm_6_on(void **state)
{
    const device *d = *state;
    dnnl_memory_t x = new_vector(d->engine, 0);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    anydnn_recording_t recording;
    const long before = fake_launches;
    assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(apply(add, d->stream, x, x));
    assert_ok(apply(add, d->stream, x, x));
    assert_ok(anydnn_stream_end_recording(d->stream, &recording));
    for (int i = 0; i < 3; i++)
        assert_ok(anydnn_stream_replay(d->stream, recording));
    assert_int_equal(fake_launches - before, has_graphs() ? 2 : 6);
    anydnn_recording_destroy(recording);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
}

static dnnl_status_t compile(anydnn_kernel_t *kernel, const device *d, const char *code,
                             const char *name)
{
    anydnn_source_t source;
    assert_ok(anydnn_source_create(&source, anydnn_language_hip, code));
    const dnnl_status_t status = anydnn_kernel_create(kernel, d->engine, source, name);
    anydnn_source_destroy(source);
    return status;
}

static struct {
    unsigned groups[3], size[3];
    void *pointer;
    short number;
} seen;

static void see_launch(const unsigned groups[3], const unsigned size[3], void **arguments)
{
    memcpy(seen.groups, groups, sizeof seen.groups);
    memcpy(seen.size, size, sizeof seen.size);
    seen.pointer = *(void **)arguments[0];
    seen.number = *(short *)arguments[1];
}

/* Reading gridDim gives a real code object hidden parameters. */
static const char two_kernels[] =
    "extern \"C\" __global__ void first() {}\n"
    "extern \"C\" __global__ void f(float *x, short n) { x[threadIdx.x] = n + gridDim.x; }";

static void launches_arrive_as_given_or_are_refused(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel;
    assert_ok(compile(&kernel, d, two_kernels, "f"));
    const short number = -1234;
    anydnn_kernel_arg_t args[] = {{new_vector(d->engine, 0)}, {NULL, &number, sizeof number}};
    const int64_t groups[] = {5, 6, 7}, too_many[] = {1 << 30, 1, 1};
    const int size[] = {4, 3, 2};
    fake_on_launch = see_launch;
    assert_ok(anydnn_kernel_launch(kernel, d->stream, groups, size, 2, args));
    fake_on_launch = NULL;
    void *pointer;
    assert_ok(dnnl_memory_get_data_handle(args[0].memory, &pointer));
    assert_ptr_equal(seen.pointer, pointer);
    assert_int_equal(seen.number, number);
    for (int axis = 0; axis < 3; axis++) {
        assert_int_equal(seen.groups[axis], groups[axis]);
        assert_int_equal(seen.size[axis], size[axis]);
    }

    assert_status(anydnn_kernel_launch(kernel, d->stream, too_many, size, 2, args),
                  dnnl_invalid_arguments);
    assert_error_mentions("too many work-items");
    assert_status(anydnn_kernel_launch(kernel, d->stream, groups, size, 1, args),
                  dnnl_invalid_arguments);
    assert_error_mentions("takes 2 arguments, not 1");
    args[1].size = 1;
    assert_status(anydnn_kernel_launch(kernel, d->stream, groups, size, 2, args),
                  dnnl_invalid_arguments);
    assert_error_mentions("argument 1 has 1 bytes, and the kernel takes 2");
    dnnl_memory_destroy(args[0].memory);
    anydnn_kernel_destroy(kernel);
}

static void bad_code_is_explained(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel;
    assert_status(compile(&kernel, d, two_kernels, "absent"), dnnl_invalid_arguments);
    assert_error_mentions("no kernel named \"absent\"");
    assert_status(compile(&kernel, d, "__global__ void f() { no_such_name; }", "f"),
                  dnnl_runtime_error);
    assert_error_mentions("no_such_name");
    assert_status(anydnn_kernel_create_from_binary(&kernel, d->engine, "f", 16,
                                                   (const uint8_t *)"this is no code."),
                  dnnl_invalid_arguments);
}

/* HIP is not told a binary's size, and would read as far as its header says. */
static void a_cut_binary_is_refused(void **state)
{
    const device *d = *state;
    static uint8_t bytes[1 << 20];
    size_t size = sizeof bytes;
    anydnn_kernel_t kernel;
    assert_ok(compile(&kernel, d, two_kernels, "f"));
    assert_ok(anydnn_kernel_get_binary(kernel, &size, bytes));
    anydnn_kernel_destroy(kernel);
    for (size_t cut = 1; cut < size; cut += 1 + cut / 4)
        assert_status(anydnn_kernel_create_from_binary(&kernel, d->engine, "f", cut, bytes),
                      dnnl_invalid_arguments);
    assert_ok(anydnn_kernel_create_from_binary(&kernel, d->engine, "f", size, bytes));
    anydnn_kernel_destroy(kernel);
}

static int check_launches(const sweep *c, problem *p, findings *found)
{
    contents inputs = problem_inputs(p);
    outcome result;
    run_problem(p, &inputs, c->tested, 0, &result);
    if (result.status != dnnl_success && result.status != dnnl_unimplemented)
        findings_add(found, "    %s: %s\n", result.implementation, result.found.text);
    contents_free(&result.outputs);
    contents_free(&inputs);
    return result.status == dnnl_success;
}

/* ANYDNN_TEST_SCALE brings in every family. */
static void random_problems_compile_and_launch(void **state)
{
    settings s;
    assert_true(settings_from_environment(&s));
    const long before = fake_launches;
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const family *f = families[i];
        const bool is_tried = s.only_family || getenv("ANYDNN_TEST_SCALE") ||
                              f == &softmax_family || f == &pooling_family;
        sweep c = {&s, f, *state, *state, is_tried ? ONE_PROBLEM : 0, check_launches};
        sweep_run(&c);
        assert_int_equal(c.failures, 0);
    }
    assert_true(fake_launches > before);
}

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_desc_t desc;
    dnnl_memory_t x;
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    anydnn_recording_t recording;
} objects;

static dnnl_status_t make_and_use(objects *o)
{
    const short number = 1;
    void *mapped;
    RETURN_UNLESS_OK(anydnn_hip_engine_create(&o->engine, OUR_DEVICE));
    RETURN_UNLESS_OK(dnnl_stream_create(&o->stream, o->engine, dnnl_stream_default_flags));
    RETURN_UNLESS_OK(dnnl_memory_create(&o->x, o->desc, o->engine, ALLOCATE));
    RETURN_UNLESS_OK(anydnn_kernel_create(&o->kernel, o->engine, o->source, "f"));
    RETURN_UNLESS_OK(anydnn_stream_begin_recording(o->stream));
    RETURN_UNLESS_OK(anydnn_kernel_launch(o->kernel, o->stream, (int64_t[]){1, 1, 1},
                                          (int[]){1, 1, 1}, 2,
                                          (anydnn_kernel_arg_t[]){{o->x}, {NULL, &number, 2}}));
    RETURN_UNLESS_OK(anydnn_stream_end_recording(o->stream, &o->recording));
    RETURN_UNLESS_OK(anydnn_stream_replay(o->stream, o->recording));
    RETURN_UNLESS_OK(dnnl_stream_wait(o->stream));
    RETURN_UNLESS_OK(dnnl_memory_map_data(o->x, &mapped));
    return dnnl_memory_unmap_data(o->x, mapped);
}

static void destroy_objects(objects *o)
{
    dnnl_engine_destroy(o->engine);
    dnnl_stream_destroy(o->stream);
    dnnl_memory_desc_destroy(o->desc);
    dnnl_memory_destroy(o->x);
    anydnn_source_destroy(o->source);
    anydnn_kernel_destroy(o->kernel);
    anydnn_recording_destroy(o->recording);
}

static objects begin_objects(void)
{
    objects o = {.desc = vector_desc(VECTOR_LENGTH)};
    assert_ok(anydnn_source_create(&o.source, anydnn_language_hip, two_kernels));
    return o;
}

/* No cache holds an adopted device's programs past its engine, so each run compiles anew. */
static dnnl_status_t whole_life(const void *context)
{
    (void)context;
    objects o = begin_objects();
    const dnnl_status_t status = make_and_use(&o);
    destroy_objects(&o);
    return status;
}

static void each_call_may_fail(void **state)
{
    (void)state;
#ifdef REAL_HIPRTC /* it would compile for most of a minute, and show nothing new */
    skip();
#endif
    fail_each_call(whole_life, NULL, 50);
}

typedef struct {
    dnnl_status_t replayed, waited, adopted;
    long freed;
} afterlife;

static void use_after_fork(const void *context, void *result)
{
    objects o = *(const objects *)context;
    dnnl_engine_t engine;
    const long held = fake_objects;
    afterlife *a = result;
    *a = (afterlife){anydnn_stream_replay(o.stream, o.recording), dnnl_stream_wait(o.stream),
                     anydnn_hip_engine_create(&engine, 0)};
    destroy_objects(&o);
    a->freed = held - fake_objects;
}

static void a_forked_child_leaves_hip_alone(void **state)
{
    (void)state;
    objects o = begin_objects();
    assert_ok(make_and_use(&o));
    afterlife a;
    in_child(use_after_fork, &o, &a, sizeof a);
    assert_status(a.replayed, dnnl_runtime_error);
    assert_status(a.waited, dnnl_runtime_error);
    assert_status(a.adopted, dnnl_runtime_error);
    assert_int_equal(a.freed, 0);
    assert_ok(dnnl_stream_wait(o.stream));
    destroy_objects(&o);
}

static void nothing_is_installed(void **state)
{
    (void)state;
    skip();
}

static bool lacks_compiler(void)
{
    const char *absence = NULL;
    anydnn_driver_describe(HIP_DRIVER, NULL, &absence);
    if (absence && strstr(absence, "libhiprtc")) {
        print_message("%s\n", absence);
        return true;
    }
    return fake_lacks_nvrtc;
}

#define TEST(name) cmocka_unit_test_teardown(name, left_no_trace)

int main(void)
{
    setenv("ANYDNN_DEVICES", "hip", 1);
    setenv("ANYDNN_MOCK_CHIPS", "gfx1032,gfx1030", 1);
    setenv("ANYDNN_CACHE_DIR", "", 1);
    const struct CMUnitTest absent[] = {cmocka_unit_test(nothing_is_installed)};
    if (lacks_compiler())
        return cmocka_run_group_tests(absent, NULL, NULL);
    device tested;
    if (!open_device(&tested, 1 + OUR_DEVICE))
        return EXIT_FAILURE;
    struct CMUnitTest tests[] = {
        TEST(the_facts_are_the_chips),
        TEST(devices_and_contexts_are_adopted),
        TEST(what_is_not_ours_is_refused),
        TEST(a_callers_stream_and_pointer_serve),
        TEST(a_callers_capture_survives),
        TEST(recordings_are_graphs_from_rocm_6_on),
        TEST(launches_arrive_as_given_or_are_refused),
        TEST(bad_code_is_explained),
        TEST(a_cut_binary_is_refused),
        TEST(random_problems_compile_and_launch),
        TEST(a_forked_child_leaves_hip_alone),
        cmocka_unit_test(each_call_may_fail),
    };
    const int failures = run_tests_on(&tested, tests);
    device_close(&tested);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
