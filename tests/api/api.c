/* Engines, streams, memory and primitives as objects: their making, queries, misuse and end. */
#include "support/family.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <pthread.h>

static void engine_describes_itself(void **state)
{
    const device *d = *state;
    dnnl_engine_kind_t kind;
    assert_ok(dnnl_engine_get_kind(d->engine, &kind));
    assert_int_equal(kind, d->engine == d->host ? dnnl_cpu : dnnl_gpu);

    const char *name = NULL, *driver = NULL;
    int64_t units = 0, memory = 0;
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_name_str, &name));
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_driver_str, &driver));
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_compute_units_s64, &units));
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_memory_s64, &memory));
    assert_true(strlen(name) > 0);
    assert_int_equal(strcmp(driver, "cpu") == 0, kind == dnnl_cpu);
    assert_true(units > 0);
    assert_true(memory > 1 << 20);
    assert_int_not_equal(anydnn_engine_query(d->engine, anydnn_query_max, &units), dnnl_success);
    assert_status(anydnn_engine_query(d->engine, anydnn_query_name_str, NULL),
                  dnnl_invalid_arguments);
}

static void stream_knows_its_engine(void **state)
{
    const device *d = *state;
    dnnl_engine_t engine;
    assert_ok(dnnl_stream_get_engine(d->stream, &engine));
    assert_ptr_equal(engine, d->engine);
    assert_ok(dnnl_stream_wait(d->stream));
}

static void memory_keeps_its_data_and_descriptor(void **state)
{
    const device *d = *state;
    dnnl_memory_t memory = new_vector(d->engine, 3);
    assert_vector(memory, 3);

    dnnl_engine_t engine;
    const_dnnl_memory_desc_t kept;
    dnnl_memory_desc_t expected = vector_desc(VECTOR_LENGTH);
    assert_ok(dnnl_memory_get_engine(memory, &engine));
    assert_ok(dnnl_memory_get_memory_desc(memory, &kept));
    assert_ptr_equal(engine, d->engine);
    assert_true(dnnl_memory_desc_equal(kept, expected));
    dnnl_memory_desc_destroy(expected);
    dnnl_memory_destroy(memory);
}

static void memory_wraps_and_changes_handles(void **state)
{
    const device *d = *state;
    dnnl_memory_t first = new_vector(d->engine, 10), second = new_vector(d->engine, 20);
    void *first_handle, *second_handle, *handle;
    assert_ok(dnnl_memory_get_data_handle(first, &first_handle));
    assert_ok(dnnl_memory_get_data_handle(second, &second_handle));

    dnnl_memory_t view = vector_memory(d->engine, VECTOR_LENGTH, first_handle);
    assert_vector(view, 10);
    assert_ok(dnnl_memory_set_data_handle(view, second_handle));
    assert_ok(dnnl_memory_get_data_handle(view, &handle));
    assert_ptr_equal(handle, second_handle);
    fill_vector(view, 30);

    /* The view owned neither buffer. */
    assert_ok(dnnl_memory_destroy(view));
    assert_vector(first, 10);
    assert_vector(second, 30);
    dnnl_memory_destroy(first);
    dnnl_memory_destroy(second);
}

static void memory_may_have_no_buffer(void **state)
{
    const device *d = *state;
    dnnl_memory_t memories[2] = {vector_memory(d->engine, VECTOR_LENGTH, DNNL_MEMORY_NONE),
                                 vector_memory(d->engine, 0, ALLOCATE)};
    for (int i = 0; i < 2; i++) {
        void *handle = &handle, *mapped = &mapped;
        assert_ok(dnnl_memory_get_data_handle(memories[i], &handle));
        assert_null(handle);
        assert_ok(dnnl_memory_map_data(memories[i], &mapped));
        assert_null(mapped);
        assert_ok(dnnl_memory_unmap_data(memories[i], mapped));
        dnnl_memory_destroy(memories[i]);
    }
}

static void impossible_memory_is_refused(void **state)
{
    const device *d = *state;
    dnnl_memory_t memory;
    dnnl_memory_desc_t open, huge = vector_desc((int64_t)1 << 58);
    assert_ok(dnnl_memory_desc_create_with_tag(&open, 1, (dnnl_dims_t){4}, dnnl_f32,
                                               dnnl_format_tag_any));
    assert_status(dnnl_memory_create(&memory, open, d->engine, ALLOCATE), dnnl_invalid_arguments);
    assert_status(dnnl_memory_create(&memory, huge, d->engine, ALLOCATE), dnnl_out_of_memory);
    dnnl_memory_desc_destroy(open);
    dnnl_memory_desc_destroy(huge);
}

static void executions_run_in_order(void **state)
{
    const device *d = *state;
    dnnl_memory_t host = new_vector(d->host, 0), x = new_vector(d->engine, -1);
    dnnl_primitive_t upload = new_copier(d->host, d->engine), add = new_adder(d->engine, 1);
    dnnl_primitive_t download = new_copier(d->engine, d->host);
    assert_ok(apply(upload, d->stream, host, x));
    for (int i = 0; i < 100; i++)
        assert_ok(apply(add, d->stream, x, x));
    assert_ok(apply(download, d->stream, x, host));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(host, 100);
    dnnl_primitive_destroy(upload);
    dnnl_primitive_destroy(add);
    dnnl_primitive_destroy(download);
    dnnl_memory_destroy(host);
    dnnl_memory_destroy(x);
}

typedef struct {
    dnnl_primitive_t add;
    dnnl_stream_t stream;
    dnnl_memory_t x;
    int failures;
} worker;

static void *add_many_times(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < 200; i++)
        w->failures += apply(w->add, w->stream, w->x, w->x) != dnnl_success;
    w->failures += dnnl_stream_wait(w->stream) != dnnl_success;
    return NULL;
}

static void threads_share_a_primitive(void **state)
{
    const device *d = *state;
    dnnl_primitive_t add = new_adder(d->engine, 1);
    worker workers[4];
    pthread_t threads[LENGTH(workers)];
    for (int i = 0; i < LENGTH(workers); i++) {
        workers[i] = (worker){add, .x = new_vector(d->engine, 1000.0f * i)};
        assert_ok(dnnl_stream_create(&workers[i].stream, d->engine, dnnl_stream_default_flags));
    }
    for (int i = 0; i < LENGTH(workers); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_many_times, &workers[i]), 0);
    for (int i = 0; i < LENGTH(workers); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < LENGTH(workers); i++) {
        assert_int_equal(workers[i].failures, 0);
        assert_vector(workers[i].x, 1000.0f * i + 200);
        dnnl_stream_destroy(workers[i].stream);
        dnnl_memory_destroy(workers[i].x);
    }
    dnnl_primitive_destroy(add);
}

static const char *implementation_name(const_dnnl_primitive_desc_t pd)
{
    const char *name;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name));
    assert_true(strlen(name) > 0);
    return name;
}

static void implementations_are_listed_and_cloned(void **state)
{
    problem p = {&matmul_family};
    const int keys[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    for (int i = 0; i < LENGTH(keys); i++)
        problem_add(&p, keys[i], dnnl_f32, 2, (dnnl_dims_t){128, 128});
    dnnl_primitive_desc_t pd, clone;
    assert_ok(problem_describe(&p, *state, &pd));

    dnnl_status_t status = dnnl_success;
    for (int count = 0; status == dnnl_success; count++) {
        assert_true(count < 1000);
        assert_ok(dnnl_primitive_desc_clone(&clone, pd));
        assert_string_equal(implementation_name(clone), implementation_name(pd));
        status = dnnl_primitive_desc_next_impl(pd);
        if (status == dnnl_last_impl_reached)
            assert_string_equal(implementation_name(clone), implementation_name(pd));
        assert_ok(dnnl_primitive_desc_destroy(clone));
    }
    assert_status(status, dnnl_last_impl_reached);
    assert_status(dnnl_primitive_desc_next_impl(pd), dnnl_last_impl_reached);
    dnnl_primitive_desc_destroy(pd);
}

static void primitive_keeps_a_descriptor(void **state)
{
    const device *d = *state;
    dnnl_primitive_desc_t original = adder_desc(d->engine, 5), clone;
    assert_ok(dnnl_primitive_desc_clone(&clone, original));
    assert_ok(dnnl_primitive_desc_destroy(original));
    dnnl_primitive_t add = primitive_from(clone);

    const_dnnl_primitive_desc_t pd;
    const_dnnl_primitive_attr_t attr;
    dnnl_scratchpad_mode_t mode;
    dnnl_engine_t engine;
    float beta;
    assert_ok(dnnl_primitive_get_primitive_desc(add, &pd));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_beta_f32, 0, &beta));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_engine, 0, &engine));
    assert_ok(dnnl_primitive_desc_get_attr(pd, &attr));
    assert_ok(dnnl_primitive_attr_get_scratchpad_mode(attr, &mode));
    assert_float_equal(beta, 5, 0);
    assert_ptr_equal(engine, d->engine);
    assert_int_equal(mode, dnnl_scratchpad_mode_library);
    assert_int_equal(dnnl_primitive_desc_query_s32(pd, dnnl_query_num_of_inputs_s32, 0), 1);
    dnnl_primitive_destroy(add);
}

static void primitives_outlive_the_cache(void **state)
{
    const device *d = *state;
    int original, capacity;
    assert_ok(dnnl_get_primitive_cache_capacity(&original));
    assert_status(dnnl_set_primitive_cache_capacity(-1), dnnl_invalid_arguments);
    for (int wanted = 2; wanted >= 0; wanted--) {
        assert_ok(dnnl_set_primitive_cache_capacity(wanted));
        assert_ok(dnnl_get_primitive_cache_capacity(&capacity));
        assert_int_equal(capacity, wanted);

        const float amounts[] = {1, 10, 1, 100, 1000, 10};
        dnnl_primitive_t adders[LENGTH(amounts)];
        dnnl_memory_t x = new_vector(d->engine, 0);
        for (int i = 0; i < LENGTH(amounts); i++)
            adders[i] = new_adder(d->engine, amounts[i]);
        for (int i = 0; i < LENGTH(amounts); i++) {
            assert_ok(apply(adders[i], d->stream, x, x));
            assert_ok(dnnl_primitive_destroy(adders[i]));
        }
        assert_ok(dnnl_stream_wait(d->stream));
        assert_vector(x, 1122);
        dnnl_memory_destroy(x);
    }
    assert_ok(dnnl_set_primitive_cache_capacity(original));
}

/* Garbage collectors destroy objects in no particular order. */
static void objects_die_in_any_order(void **state)
{
    const device *shared = *state;
    enum { ENGINE, STREAM, MEMORY, DESCRIPTOR, PRIMITIVE, OBJECTS };
    for (int order = 0; order < OBJECTS * (OBJECTS - 1); order++) {
        device d;
        assert_ok(device_open(&d, shared->lib, shared->index));
        dnnl_memory_t x = new_vector(d.engine, 0);
        dnnl_primitive_desc_t pd = adder_desc(d.engine, 1);
        dnnl_primitive_t add;
        assert_ok(dnnl_primitive_create(&add, pd));
        assert_ok(apply(add, d.stream, x, x));
        assert_ok(dnnl_stream_wait(d.stream));
        if (d.host != d.engine)
            assert_ok(dnnl_engine_destroy(d.host));

        /* OBJECTS is prime, so every start and step visits them all. */
        for (int i = 0; i < OBJECTS; i++) {
            const int object = (order + i * (1 + order / OBJECTS)) % OBJECTS;
            if (object == MEMORY)
                assert_vector(x, 1);
            assert_ok(object == ENGINE       ? dnnl_engine_destroy(d.engine)
                      : object == STREAM     ? dnnl_stream_destroy(d.stream)
                      : object == MEMORY     ? dnnl_memory_destroy(x)
                      : object == DESCRIPTOR ? dnnl_primitive_desc_destroy(pd)
                                             : dnnl_primitive_destroy(add));
        }
    }
}

/* Queues many additions of 1, and destroys their primitive and one of their two vectors. */
static dnnl_memory_t start_work(device *d, int executions)
{
    int capacity;
    assert_ok(dnnl_get_primitive_cache_capacity(&capacity));
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    dnnl_memory_t x = new_vector(d->engine, 0), y = new_vector(d->engine, 0);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    for (int i = 0; i < executions; i++)
        assert_ok(i % 2 ? apply(add, d->stream, x, y) : apply(add, d->stream, y, x));
    assert_ok(dnnl_primitive_destroy(add));
    assert_ok(dnnl_memory_destroy(x));
    assert_ok(dnnl_set_primitive_cache_capacity(capacity));
    return y;
}

static void objects_die_with_work_in_flight(void **state)
{
    enum { EXECUTIONS = 2000 };
    const device *shared = *state;
    for (int waits = 0; waits < 2; waits++) {
        device d;
        assert_ok(device_open(&d, shared->lib, shared->index));
        dnnl_memory_t sums = start_work(&d, EXECUTIONS);
        dnnl_stream_t stream = waits ? d.stream : NULL;
        d.stream = waits ? NULL : d.stream;
        device_close(&d);
        if (waits) {
            assert_ok(dnnl_stream_wait(stream));
            assert_vector(sums, EXECUTIONS);
        }
        assert_ok(dnnl_memory_destroy(sums));
        assert_ok(dnnl_stream_destroy(stream));
    }
}

static void wrong_arguments_are_refused(void **state)
{
    const device *d = *state;
    dnnl_primitive_t add = new_adder(d->engine, 1);
    dnnl_memory_t x = new_vector(d->engine, 0), y = new_vector(d->engine, 50);
    dnnl_memory_t small = vector_memory(d->engine, VECTOR_LENGTH - 1, ALLOCATE);
    dnnl_memory_t hollow = vector_memory(d->engine, VECTOR_LENGTH, DNNL_MEMORY_NONE);

    const dnnl_exec_arg_t only_dst = {DNNL_ARG_DST, y};
    assert_status(dnnl_primitive_execute(add, d->stream, 1, &only_dst), dnnl_invalid_arguments);
    assert_error_mentions("eltwise");
    assert_status(dnnl_primitive_execute(add, d->stream, 2, NULL), dnnl_invalid_arguments);
    const dnnl_exec_arg_t twice[] = {{DNNL_ARG_SRC, x}, only_dst, {DNNL_ARG_DST, x}};
    assert_status(dnnl_primitive_execute(add, d->stream, 3, twice), dnnl_invalid_arguments);
    assert_error_mentions("twice");
    assert_status(dnnl_primitive_execute(add, d->stream, -1, twice), dnnl_invalid_arguments);
    assert_status(apply(add, NULL, x, y), dnnl_invalid_arguments);
    assert_status(apply(add, d->stream, NULL, y), dnnl_invalid_arguments);
    assert_status(apply(add, d->stream, x, NULL), dnnl_invalid_arguments);
    assert_status(apply(add, d->stream, hollow, y), dnnl_invalid_arguments);
    assert_status(apply(add, d->stream, small, y), dnnl_invalid_arguments);
    assert_status(apply(add, d->stream, x, small), dnnl_invalid_arguments);
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(y, 50);

    /* An argument that the primitive has no use for is harmless, as in oneDNN. */
    const dnnl_exec_arg_t surplus[] = {{DNNL_ARG_BIAS, small}, only_dst, {DNNL_ARG_SRC, x}};
    assert_ok(dnnl_primitive_execute(add, d->stream, LENGTH(surplus), surplus));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(y, 1);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
    dnnl_memory_destroy(small);
    dnnl_memory_destroy(hollow);
}

static void another_engine_is_refused(void **state)
{
    const device *d = *state;
    if (d->engine == d->host)
        skip();
    dnnl_primitive_t add = new_adder(d->engine, 1);
    dnnl_memory_t x = new_vector(d->engine, 0), host = new_vector(d->host, 0);
    dnnl_stream_t host_stream;
    assert_ok(dnnl_stream_create(&host_stream, d->host, dnnl_stream_default_flags));
    assert_status(apply(add, d->stream, host, x), dnnl_invalid_arguments);
    assert_status(apply(add, host_stream, x, x), dnnl_invalid_arguments);
    assert_vector(x, 0);
    dnnl_stream_destroy(host_stream);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(host);
}

static void *note_whether_error_is_empty(void *is_empty)
{
    *(bool *)is_empty = anydnn_last_error()[0] == '\0';
    return NULL;
}

static void last_error_names_the_cause(void **state)
{
    problem p = {&convolution_family, .propagation = dnnl_forward_inference,
                 .algorithm = dnnl_convolution_direct, .window = {2, {3, 3}, {1, 1}}};
    problem_add(&p, DNNL_ARG_SRC, dnnl_f32, 4, (dnnl_dims_t){1, 5, 9, 9});
    problem_add(&p, DNNL_ARG_WEIGHTS, dnnl_f32, 4, (dnnl_dims_t){8, 4, 3, 3});
    problem_add(&p, DNNL_ARG_DST, dnnl_f32, 4, (dnnl_dims_t){1, 8, 7, 7});
    dnnl_primitive_desc_t pd;
    assert_status(problem_describe(&p, *state, &pd), dnnl_invalid_arguments);
    assert_string_equal(anydnn_last_error(),
                        "convolution: the source has 5 channels, the weights expect 4");

    pthread_t other;
    bool is_empty = false;
    assert_int_equal(pthread_create(&other, NULL, note_whether_error_is_empty, &is_empty), 0);
    pthread_join(other, NULL);
    assert_true(is_empty);

    p = (problem){&matmul_family};
    problem_add(&p, DNNL_ARG_SRC, dnnl_f32, 2, (dnnl_dims_t){2, 37});
    problem_add(&p, DNNL_ARG_WEIGHTS, dnnl_f32, 2, (dnnl_dims_t){41, 3});
    problem_add(&p, DNNL_ARG_DST, dnnl_f32, 2, (dnnl_dims_t){2, 3});
    assert_status(problem_describe(&p, *state, &pd), dnnl_invalid_arguments);
    assert_error_mentions("matmul");
    assert_error_mentions("37");
    assert_error_mentions("41");
}

static void null_handles_are_refused(void **state)
{
    const device *d = *state;
    dnnl_engine_kind_t kind;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_primitive_desc_t pd;
    void *mapped;
    assert_status(dnnl_engine_get_kind(NULL, &kind), dnnl_invalid_arguments);
    assert_status(dnnl_stream_create(&stream, NULL, dnnl_stream_in_order), dnnl_invalid_arguments);
    assert_status(dnnl_stream_create(NULL, d->engine, dnnl_stream_in_order),
                  dnnl_invalid_arguments);
    assert_status(dnnl_stream_wait(NULL), dnnl_invalid_arguments);
    assert_status(dnnl_memory_map_data(NULL, &mapped), dnnl_invalid_arguments);
    assert_status(dnnl_primitive_create(&primitive, NULL), dnnl_invalid_arguments);
    assert_status(dnnl_primitive_desc_clone(&pd, NULL), dnnl_invalid_arguments);
    assert_status(dnnl_primitive_desc_next_impl(NULL), dnnl_invalid_arguments);
    assert_status(dnnl_primitive_execute(NULL, d->stream, 0, NULL), dnnl_invalid_arguments);
    assert_null(dnnl_primitive_desc_query_md(NULL, dnnl_query_src_md, 0));

    assert_ok(dnnl_primitive_destroy(NULL));
    assert_ok(dnnl_primitive_desc_destroy(NULL));
    assert_ok(dnnl_memory_destroy(NULL));
    assert_ok(dnnl_stream_destroy(NULL));
    assert_ok(dnnl_engine_destroy(NULL));
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(engine_describes_itself),
        cmocka_unit_test(stream_knows_its_engine),
        cmocka_unit_test(memory_keeps_its_data_and_descriptor),
        cmocka_unit_test(memory_wraps_and_changes_handles),
        cmocka_unit_test(memory_may_have_no_buffer),
        cmocka_unit_test(impossible_memory_is_refused),
        cmocka_unit_test(executions_run_in_order),
        cmocka_unit_test(threads_share_a_primitive),
        cmocka_unit_test(implementations_are_listed_and_cloned),
        cmocka_unit_test(primitive_keeps_a_descriptor),
        cmocka_unit_test(primitives_outlive_the_cache),
        cmocka_unit_test(objects_die_in_any_order),
        cmocka_unit_test(objects_die_with_work_in_flight),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(another_engine_is_refused),
        cmocka_unit_test(last_error_names_the_cause),
        cmocka_unit_test(null_handles_are_refused),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
