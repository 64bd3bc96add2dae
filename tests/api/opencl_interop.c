/* An OpenCL program that hands its own context, queues, buffers and events to the library. */
#define CL_TARGET_OPENCL_VERSION 120
#include "oneapi/dnnl/dnnl_graph_ocl.h"
#include "oneapi/dnnl/dnnl_ocl.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define assert_cl(call) assert_int_equal(call, CL_SUCCESS)

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer; /* holds 0, 1, 2... */
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_t x;
} program;

static cl_device_id device_of(void **state)
{
    cl_device_id id;
    assert_ok(dnnl_ocl_interop_get_device(((const device *)*state)->engine, &id));
    return id;
}

static dnnl_status_t new_memory(dnnl_memory_t *memory, dnnl_engine_t engine, int64_t length,
                                dnnl_ocl_interop_memory_kind_t kind, void *handle)
{
    dnnl_memory_desc_t desc = vector_desc(length);
    const dnnl_status_t status =
        dnnl_ocl_interop_memory_create_v2(memory, desc, engine, kind, 1, &handle);
    dnnl_memory_desc_destroy(desc);
    return status;
}

static program start(cl_device_id id, cl_command_queue_properties properties)
{
    float values[VECTOR_LENGTH];
    for (int i = 0; i < VECTOR_LENGTH; i++)
        values[i] = i;
    program p = {id, clCreateContext(NULL, 1, &id, NULL, NULL, NULL)};
    p.queue = clCreateCommandQueue(p.context, id, properties, NULL);
    p.buffer = clCreateBuffer(p.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    assert_ok(dnnl_ocl_interop_engine_create(&p.engine, id, p.context));
    assert_ok(dnnl_ocl_interop_stream_create(&p.stream, p.engine, p.queue));
    assert_ok(new_memory(&p.x, p.engine, VECTOR_LENGTH, dnnl_ocl_interop_buffer, p.buffer));
    return p;
}

static void release_ours(const program *p)
{
    dnnl_engine_destroy(p->engine);
    dnnl_stream_destroy(p->stream);
    dnnl_memory_destroy(p->x);
}

static void release_theirs(const program *p)
{
    assert_cl(clReleaseMemObject(p->buffer));
    assert_cl(clReleaseCommandQueue(p->queue));
    assert_cl(clReleaseContext(p->context));
}

static void finish(const program *p)
{
    release_ours(p);
    release_theirs(p);
}

static void add_and_wait(const program *p, dnnl_memory_t from, dnnl_memory_t to, float amount)
{
    dnnl_primitive_t add = new_adder(p->engine, amount);
    assert_ok(apply(add, p->stream, from, to));
    assert_ok(dnnl_stream_wait(p->stream));
    dnnl_primitive_destroy(add);
}

static void objects_come_back_and_are_held(void **state)
{
    const program p = start(device_of(state), CL_QUEUE_PROFILING_ENABLE);
    program back;
    dnnl_ocl_interop_memory_kind_t kind;
    assert_ok(dnnl_ocl_interop_get_device(p.engine, &back.device));
    assert_ok(dnnl_ocl_interop_engine_get_context(p.engine, &back.context));
    assert_ok(dnnl_ocl_interop_stream_get_command_queue(p.stream, &back.queue));
    assert_ok(dnnl_ocl_interop_memory_get_mem_object(p.x, &back.buffer));
    assert_ok(dnnl_ocl_interop_memory_get_memory_kind(p.x, &kind));
    assert_memory_equal(&back, &p, offsetof(program, engine));
    assert_int_equal(kind, dnnl_ocl_interop_buffer);

    release_theirs(&p);
    add_and_wait(&p, p.x, p.x, 2);
    assert_vector(p.x, 2);
    release_ours(&p);
}

static void nothing_stays_retained(void **state)
{
    const program p = start(device_of(state), 0);
    assert_ok(dnnl_ocl_interop_memory_set_mem_object(p.x, p.buffer));
    add_and_wait(&p, p.x, p.x, 2);
    assert_cl(clRetainContext(p.context));
    finish(&p);
    /* A runtime's own threads may hold the last command a little longer. */
    cl_uint references = 0;
    for (int tries = 0; references != 1 && tries < 200; tries++) {
        usleep(tries ? 10000 : 0);
        clGetContextInfo(p.context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references,
                         NULL);
    }
    assert_int_equal(references, 1);
    assert_cl(clReleaseContext(p.context));
}

static void events_order_the_work(void **state)
{
    cl_command_queue_properties offered;
    clGetDeviceInfo(device_of(state), CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered, NULL);
    for (int out_of_order = 0; out_of_order <= (int)(offered & 1); out_of_order++) {
        const program p = start(device_of(state), out_of_order);
        dnnl_primitive_t add = new_adder(p.engine, 1);
        const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, p.x}, {DNNL_ARG_DST, p.x}};
        cl_event gate = clCreateUserEvent(p.context, NULL), done = gate;
        assert_ok(dnnl_ocl_interop_primitive_execute(add, p.stream, 2, args, &gate, 1, NULL));
        for (int i = 0; i < 20; i++)
            assert_ok(apply(add, p.stream, p.x, p.x));
        assert_ok(dnnl_ocl_interop_primitive_execute(add, p.stream, 2, args, NULL, 0, &done));
        assert_int_equal(done != NULL, out_of_order);
        assert_cl(clFlush(p.queue));
        usleep(20000);
        cl_int progress = CL_QUEUED;
        if (done)
            clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress,
                           NULL);
        assert_int_not_equal(progress, CL_COMPLETE);

        assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_cl(done ? clWaitForEvents(1, &done) : clFinish(p.queue));
        assert_vector(p.x, 22);
        if (done)
            assert_cl(clReleaseEvent(done));
        assert_cl(clReleaseEvent(gate));
        dnnl_primitive_destroy(add);
        finish(&p);
    }
}

static void unified_memory_mixes_with_buffers(void **state)
{
    const device *d = *state;
    const char *extensions;
    dnnl_memory_t unified, host;
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_extensions_str, &extensions));
    if (!strstr(extensions, "cl_intel_unified_shared_memory")) {
        assert_status(new_memory(&unified, d->engine, 1, dnnl_ocl_interop_usm, ALLOCATE),
                      dnnl_unimplemented);
        skip();
    }
    const program p = start(device_of(state), 0);
    assert_ok(new_memory(&unified, p.engine, VECTOR_LENGTH, dnnl_ocl_interop_usm, ALLOCATE));
    assert_status(dnnl_ocl_interop_memory_set_mem_object(unified, p.buffer),
                  dnnl_invalid_arguments);
    float *start;
    assert_ok(dnnl_memory_get_data_handle(unified, (void **)&start));
    assert_status(dnnl_memory_set_data_handle(unified, start + 1), dnnl_invalid_arguments);
    fill_vector(unified, 10);
    add_and_wait(&p, unified, p.x, 1);
    add_and_wait(&p, p.x, unified, 1);
    assert_vector(unified, 12);

    host = new_vector(d->host, 0);
    dnnl_primitive_t download = new_copier(p.engine, d->host);
    assert_ok(apply(download, p.stream, unified, host));
    assert_vector(host, 12);
    dnnl_primitive_destroy(download);
    dnnl_memory_destroy(host);
    dnnl_memory_destroy(unified);
    finish(&p);
}

static int64_t fact(dnnl_engine_t engine, anydnn_query_t what)
{
    int64_t value = -2;
    assert_ok(anydnn_engine_query(engine, what, &value));
    return value;
}

static void a_sub_device_has_its_roots_index(void **state)
{
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part;
    if (clCreateSubDevices(device_of(state), one_unit, 1, &part, NULL) != CL_SUCCESS)
        skip();
    const program p = start(part, 0);
    assert_int_equal(fact(p.engine, anydnn_query_index_s64), ((const device *)*state)->index - 1);
    assert_int_equal(fact(p.engine, anydnn_query_compute_units_s64), 1);
    add_and_wait(&p, p.x, p.x, 3);
    assert_vector(p.x, 3);
    finish(&p);
}

static void strangers_are_refused(void **state)
{
    const device *d = *state;
    const program p = start(device_of(state), 0);
    dnnl_stream_t stream;
    dnnl_memory_t memory;
    cl_context context;
    assert_status(dnnl_ocl_interop_stream_create(&stream, d->engine, p.queue),
                  dnnl_invalid_arguments);
    assert_error_mentions("another context");
    assert_status(new_memory(&memory, d->engine, 1, dnnl_ocl_interop_buffer, p.buffer),
                  dnnl_invalid_arguments);
    assert_error_mentions("another context");
    assert_status(new_memory(&memory, p.engine, 9, dnnl_ocl_interop_buffer, p.buffer),
                  dnnl_invalid_arguments);
    assert_error_mentions("has 32 bytes, and the tensor needs 36");
    assert_status(dnnl_ocl_interop_engine_get_context(d->host, &context), dnnl_invalid_arguments);
    assert_error_mentions("not OpenCL");
    finish(&p);
}

/* Two contexts stand in for two cards. */
static void a_reorder_converts_between_gpus(void **state)
{
    const device *d = *state;
    const program p = start(device_of(state), 0);
    dnnl_memory_t copied = new_vector(d->engine, 50), bytes;
    dnnl_primitive_t copy = new_copier(p.engine, d->engine);
    assert_ok(apply(copy, p.stream, p.x, copied));
    assert_vector(copied, 0);

    dnnl_memory_desc_t f32 = vector_desc(VECTOR_LENGTH), u8;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&u8, 1, (dnnl_dims_t){VECTOR_LENGTH}, dnnl_u8, dnnl_a));
    assert_ok(dnnl_memory_create(&bytes, u8, d->engine, ALLOCATE));
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, f32, p.engine, u8, d->engine, NULL));
    dnnl_primitive_t convert = primitive_from(pd);
    assert_ok(apply(convert, p.stream, p.x, bytes));
    void *mapped;
    assert_ok(dnnl_memory_map_data(bytes, &mapped));
    assert_memory_equal(mapped, "\0\1\2\3\4\5\6\7", VECTOR_LENGTH);

    dnnl_memory_desc_destroy(f32);
    dnnl_memory_desc_destroy(u8);
    dnnl_primitive_destroy(copy);
    dnnl_primitive_destroy(convert);
    dnnl_memory_destroy(copied);
    dnnl_memory_destroy(bytes);
    finish(&p);
}

static void blobs_restore_an_engine_and_a_primitive(void **state)
{
    const device *d = *state;
    static uint8_t blob[1 << 20];
    size_t size = sizeof blob, id_size = 0;
    program p = start(device_of(state), 0);
    assert_ok(dnnl_ocl_interop_engine_get_cache_blob_id(p.device, &id_size, NULL));
    assert_true(id_size > 0);
    assert_ok(dnnl_ocl_interop_engine_get_cache_blob(p.engine, &size, blob));
    dnnl_engine_destroy(p.engine);
    assert_status(dnnl_ocl_interop_engine_create_from_cache_blob(&p.engine, p.device, p.context,
                                                                 size - 1, blob),
                  dnnl_invalid_arguments);
    assert_error_mentions("truncated");
    assert_ok(
        dnnl_ocl_interop_engine_create_from_cache_blob(&p.engine, p.device, p.context, size, blob));
    assert_int_equal(fact(p.engine, anydnn_query_local_memory_s64),
                     fact(d->engine, anydnn_query_local_memory_s64));

    dnnl_primitive_t original = new_adder(d->engine, 6), restored;
    dnnl_primitive_desc_t pd = adder_desc(p.engine, 6);
    assert_status(dnnl_primitive_create_from_cache_blob(&restored, pd, size, blob),
                  dnnl_invalid_arguments);
    assert_error_mentions("holds no primitive");
    size = sizeof blob;
    assert_ok(dnnl_primitive_get_cache_blob(original, &size, blob));
    assert_ok(dnnl_primitive_create_from_cache_blob(&restored, pd, size, blob));
    assert_ok(apply(restored, p.stream, p.x, p.x));
    assert_ok(dnnl_stream_wait(p.stream));
    assert_vector(p.x, 6);
    dnnl_primitive_desc_destroy(pd);
    dnnl_primitive_destroy(original);
    dnnl_primitive_destroy(restored);
    finish(&p);
}

enum { REFUSED_RIGHTLY, REFUSED_WRONGLY, LACKS_TWO_PROCESSORS };

static int try_processors(void)
{
    setenv("ANYDNN_DEVICES", "opencl", 1);
    setenv("POCL_DEVICES", "pthread pthread", 1);
    cl_platform_id platforms[8];
    cl_device_id pair[2];
    cl_uint platform_count = 0, count = 0;
    clGetPlatformIDs(8, platforms, &platform_count);
    for (cl_uint i = 0; i < platform_count && i < 8 && count < 2; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 2, pair, &count);
    if (count < 2)
        return LACKS_TWO_PROCESSORS;
    cl_context context = clCreateContext(NULL, 1, pair, NULL, NULL, NULL);
    const char *const reasons[] = {"has opencl-cpu", "not in the context"};
    for (int i = 0; i < 2; i++) {
        dnnl_engine_t engine;
        if (dnnl_ocl_interop_engine_create(&engine, pair[i], context) != dnnl_invalid_arguments ||
            !strstr(anydnn_last_error(), reasons[i]))
            return REFUSED_WRONGLY;
    }
    return REFUSED_RIGHTLY;
}

/* In a child, before this process has read its own list of devices. */
static void processors_and_outsiders_are_refused(void **state)
{
    (void)state;
    if (fork() == 0)
        _exit(try_processors());
    int how = -1;
    wait(&how);
    if (WIFEXITED(how) && WEXITSTATUS(how) == LACKS_TWO_PROCESSORS)
        skip();
    assert_int_equal(how, REFUSED_RIGHTLY);
}

static void a_buffer_may_lie_over_any_element(void **state)
{
    program p = start(device_of(state), 0);
    _Alignas(64) float values[1 + VECTOR_LENGTH] = {0};
    cl_mem buffer = clCreateBuffer(p.context, CL_MEM_USE_HOST_PTR, sizeof values - sizeof *values,
                                   values + 1, NULL);
    dnnl_memory_t y;
    assert_ok(new_memory(&y, p.engine, VECTOR_LENGTH, dnnl_ocl_interop_buffer, buffer));
    dnnl_primitive_t adder = new_adder(p.engine, 5);
    assert_ok(apply(adder, p.stream, p.x, y));
    assert_ok(dnnl_stream_wait(p.stream));
    assert_vector(y, 5);
    dnnl_primitive_destroy(adder);
    dnnl_memory_destroy(y);
    clReleaseMemObject(buffer);
    release_ours(&p);
    release_theirs(&p);
}

static void two_devices_of_one_context_are_two_engines(void **state)
{
    cl_device_id parts[64];
    cl_uint count = 0;
    const cl_device_partition_property singly[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    if (clCreateSubDevices(device_of(state), singly, 64, parts, &count) != CL_SUCCESS || count < 2)
        skip();
    cl_context context = clCreateContext(NULL, 2, parts, NULL, NULL, NULL);
    dnnl_engine_t engines[2];
    dnnl_memory_t x[2];
    dnnl_stream_t stream;
    for (int i = 0; i < 2; i++) {
        assert_ok(dnnl_ocl_interop_engine_create(&engines[i], parts[i], context));
        x[i] = new_vector(engines[i], (float)i);
    }
    assert_ok(dnnl_stream_create(&stream, engines[1], dnnl_stream_in_order));
    dnnl_primitive_t adder = new_adder(engines[0], 1), copier = new_copier(engines[0], engines[1]);
    assert_status(apply(adder, stream, x[0], x[0]), dnnl_invalid_arguments);
    assert_ok(apply(copier, stream, x[0], x[1]));
    assert_vector(x[1], 0);
    dnnl_primitive_destroy(adder);
    dnnl_primitive_destroy(copier);
    dnnl_stream_destroy(stream);
    for (int i = 0; i < 2; i++) {
        dnnl_memory_destroy(x[i]);
        dnnl_engine_destroy(engines[i]);
    }
    clReleaseContext(context);
    while (count)
        clReleaseDevice(parts[--count]);
}

/* A ReLU from the first port to the second. */
static dnnl_graph_compiled_partition_t compile_relu(dnnl_engine_t engine,
                                                    dnnl_graph_logical_tensor_t ports[2])
{
    dnnl_graph_op_t op;
    assert_ok(dnnl_graph_op_create(&op, 0, dnnl_graph_op_relu, "relu"));
    for (int i = 0; i < 2; i++) {
        assert_ok(dnnl_graph_logical_tensor_init_with_dims(
            &ports[i], i, dnnl_f32, 1, (dnnl_dims_t){VECTOR_LENGTH}, dnnl_graph_layout_type_strided,
            dnnl_graph_tensor_property_undef));
        assert_ok((i ? dnnl_graph_op_add_output : dnnl_graph_op_add_input)(op, &ports[i]));
    }
    dnnl_graph_partition_t partition;
    dnnl_graph_compiled_partition_t compiled;
    const dnnl_graph_logical_tensor_t *described[] = {&ports[0], &ports[1]};
    assert_ok(dnnl_graph_partition_create_with_op(&partition, op, dnnl_gpu));
    assert_ok(dnnl_graph_compiled_partition_create(&compiled, partition));
    assert_ok(
        dnnl_graph_partition_compile(partition, compiled, 1, described, 1, described + 1, engine));
    dnnl_graph_op_destroy(op);
    dnnl_graph_partition_destroy(partition);
    return compiled;
}

static void a_partitions_buffer_may_lie_over_any_element(void **state)
{
    char extensions[8192] = "";
    clGetDeviceInfo(device_of(state), CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
    if (strstr(extensions, "cl_intel_unified_shared_memory"))
        skip(); /* its tensors take pointers */
    const program p = start(device_of(state), 0);
    _Alignas(64) float values[1 + VECTOR_LENGTH] = {0};
    cl_mem buffers[] = {p.buffer, clCreateBuffer(p.context, CL_MEM_USE_HOST_PTR,
                                                 sizeof values - sizeof *values, values + 1, NULL)};
    dnnl_graph_logical_tensor_t ports[2];
    dnnl_graph_tensor_t tensors[2];
    dnnl_graph_compiled_partition_t compiled = compile_relu(p.engine, ports);
    for (int i = 0; i < 2; i++)
        assert_ok(dnnl_graph_tensor_create(&tensors[i], &ports[i], p.engine, buffers[i]));
    const_dnnl_graph_tensor_t given[] = {tensors[0], tensors[1]};
    assert_ok(dnnl_graph_compiled_partition_execute(compiled, p.stream, 1, given, 1, given + 1));
    assert_ok(dnnl_stream_wait(p.stream));
    dnnl_memory_t y;
    assert_ok(new_memory(&y, p.engine, VECTOR_LENGTH, dnnl_ocl_interop_buffer, buffers[1]));
    assert_vector(y, 0);
    dnnl_memory_destroy(y);
    dnnl_graph_compiled_partition_destroy(compiled);
    dnnl_graph_tensor_destroy(tensors[0]);
    dnnl_graph_tensor_destroy(tensors[1]);
    clReleaseMemObject(buffers[1]);
    finish(&p);
}

static void a_partition_waits_for_events(void **state)
{
    const program p = start(device_of(state), 0);
    dnnl_graph_allocator_t allocator;
    dnnl_engine_t engine;
    assert_ok(dnnl_graph_ocl_interop_allocator_create(&allocator, NULL, NULL));
    assert_ok(
        dnnl_graph_ocl_interop_make_engine_with_allocator(&engine, p.device, p.context, allocator));
    dnnl_graph_logical_tensor_t ports[2];
    dnnl_graph_tensor_t tensors[2];
    dnnl_graph_compiled_partition_t compiled = compile_relu(engine, ports);
    for (int i = 0; i < 2; i++)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        assert_ok(dnnl_graph_tensor_create(&tensors[i], &ports[i], engine, ALLOCATE));

    cl_event gate = clCreateUserEvent(p.context, NULL), after;
    const_dnnl_graph_tensor_t given[] = {tensors[0], tensors[1]};
    assert_ok(dnnl_graph_ocl_interop_compiled_partition_execute(compiled, p.stream, 1, given, 1,
                                                                given + 1, &gate, 1, NULL));
    assert_cl(clEnqueueMarkerWithWaitList(p.queue, 0, NULL, &after));
    assert_cl(clFlush(p.queue));
    usleep(20000);
    cl_int progress;
    assert_cl(
        clGetEventInfo(after, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL));
    assert_int_not_equal(progress, CL_COMPLETE);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_cl(clWaitForEvents(1, &after));

    assert_cl(clReleaseEvent(gate));
    assert_cl(clReleaseEvent(after));
    dnnl_engine_destroy(engine);
    dnnl_graph_allocator_destroy(allocator);
    dnnl_graph_compiled_partition_destroy(compiled);
    dnnl_graph_tensor_destroy(tensors[0]);
    dnnl_graph_tensor_destroy(tensors[1]);
    finish(&p);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_may_lie_over_any_element),
        cmocka_unit_test(two_devices_of_one_context_are_two_engines),
        cmocka_unit_test(objects_come_back_and_are_held),
        cmocka_unit_test(nothing_stays_retained),
        cmocka_unit_test(events_order_the_work),
        cmocka_unit_test(a_partitions_buffer_may_lie_over_any_element),
        cmocka_unit_test(a_partition_waits_for_events),
        cmocka_unit_test(unified_memory_mixes_with_buffers),
        cmocka_unit_test(a_sub_device_has_its_roots_index),
        cmocka_unit_test(strangers_are_refused),
        cmocka_unit_test(a_reorder_converts_between_gpus),
        cmocka_unit_test(blobs_restore_an_engine_and_a_primitive),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    const struct CMUnitTest first[] = {cmocka_unit_test(processors_and_outsiders_are_refused)};
    if (cmocka_run_group_tests(first, NULL, NULL))
        return EXIT_FAILURE;
    setenv("ANYDNN_DEVICES", "opencl,opencl-cpu", 1);
    return test_gpus(test_device, &(device){library_anydnn()}, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
