/* Recording a run of executions, and replaying it. */
#include "anydnn/anydnn_kernel.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

/* Each test has its own stream, so that a failure leaves none recording for the next. */
static dnnl_stream_t new_stream(const device *d)
{
    dnnl_stream_t stream;
    assert_ok(dnnl_stream_create(&stream, d->engine, dnnl_stream_default_flags));
    return stream;
}

static void replay(dnnl_stream_t stream, anydnn_recording_t recording, int times)
{
    for (int i = 0; i < times; i++)
        assert_ok(anydnn_stream_replay(stream, recording));
    assert_ok(dnnl_stream_wait(stream));
}

static void executions_run_only_on_replay(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t x = new_vector(d->engine, 0), y = new_vector(d->engine, -5);
    dnnl_primitive_t one = new_adder(d->engine, 1), ten = new_adder(d->engine, 10);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(one, stream, x, y));
    assert_ok(apply(ten, stream, y, x));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    /* The recording keeps them alive. */
    dnnl_primitive_destroy(one);
    dnnl_primitive_destroy(ten);

    replay(stream, recording, 0);
    assert_vector(x, 0);
    assert_vector(y, -5);
    replay(stream, recording, 3);
    assert_vector(x, 33);
    fill_vector(x, 100);
    replay(stream, recording, 1);
    assert_vector(y, 101);
    assert_vector(x, 111);

    assert_ok(anydnn_recording_destroy(recording));
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
    dnnl_stream_destroy(stream);
}

static void recording_keeps_the_buffers_it_saw(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t x = new_vector(d->engine, 0), y = new_vector(d->engine, 50);
    void *x_handle, *y_handle;
    assert_ok(dnnl_memory_get_data_handle(x, &x_handle));
    assert_ok(dnnl_memory_get_data_handle(y, &y_handle));
    dnnl_memory_t view = vector_memory(d->engine, VECTOR_LENGTH, x_handle);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(add, stream, view, view));
    assert_ok(anydnn_stream_end_recording(stream, &recording));

    assert_ok(dnnl_memory_set_data_handle(view, y_handle));
    replay(stream, recording, 1);
    assert_vector(x, 1);
    assert_vector(y, 50);

    /* The stream executes at once again, and may go before its recording. */
    assert_ok(apply(add, stream, view, view));
    assert_ok(dnnl_stream_wait(stream));
    assert_vector(y, 51);
    dnnl_stream_destroy(stream);
    assert_ok(anydnn_recording_destroy(recording));
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(view);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
}

/* New buffers would take the place of any that had been freed. */
static void assert_replay_spares_new_memory(const device *d, dnnl_stream_t stream,
                                            anydnn_recording_t recording)
{
    dnnl_memory_t later[16];
    for (int i = 0; i < 16; i++)
        later[i] = new_vector(d->engine, -100);
    replay(stream, recording, 1);
    for (int i = 0; i < 16; i++) {
        assert_vector(later[i], -100);
        dnnl_memory_destroy(later[i]);
    }
}

static void recording_keeps_the_librarys_buffers_alive(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t x = new_vector(d->engine, 3), y = new_vector(d->engine, 0);
    dnnl_memory_t middle = new_vector(d->engine, 0);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(add, stream, x, middle));
    dnnl_memory_destroy(x);
    assert_ok(apply(add, stream, middle, y));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    dnnl_memory_destroy(middle);
    assert_replay_spares_new_memory(d, stream, recording);
    assert_vector(y, 5);

    dnnl_memory_destroy(y);
    dnnl_primitive_destroy(add);
    dnnl_stream_destroy(stream);
    anydnn_recording_destroy(recording);
}

static void recording_keeps_a_buffer_that_it_saw_through_a_view(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t owner = new_vector(d->engine, 0), y = new_vector(d->engine, 0);
    void *handle;
    assert_ok(dnnl_memory_get_data_handle(owner, &handle));
    dnnl_memory_t view = vector_memory(d->engine, VECTOR_LENGTH, handle);
    dnnl_primitive_t add = new_adder(d->engine, 1);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(add, stream, view, y));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    dnnl_memory_destroy(view);
    dnnl_memory_destroy(owner);
    assert_replay_spares_new_memory(d, stream, recording);
    assert_vector(y, 1);

    anydnn_recording_destroy(recording);
    dnnl_memory_destroy(y);
    dnnl_primitive_destroy(add);
    dnnl_stream_destroy(stream);
}

static void recording_keeps_the_buffers_of_a_users_kernel(void **state)
{
    const device *d = *state;
    if (d->engine == d->host)
        skip();
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t x = new_vector(d->engine, 3), y = new_vector(d->engine, 0);
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    anydnn_recording_t recording;
    assert_ok(anydnn_source_create(&source, anydnn_language_portable,
                                   "ENTRY copy(GLOBAL float *x, GLOBAL float *y)"
                                   "{ if (item_id() < 8) y[item_id()] = x[item_id()]; }"));
    assert_ok(anydnn_kernel_create(&kernel, d->engine, source, "copy"));
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(anydnn_kernel_launch(kernel, stream, (int64_t[]){1, 1, 1}, NULL, 2,
                                   (anydnn_kernel_arg_t[]){{x}, {y}}));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    dnnl_memory_destroy(x);
    assert_replay_spares_new_memory(d, stream, recording);
    assert_vector(y, 3);

    anydnn_recording_destroy(recording);
    anydnn_kernel_destroy(kernel);
    anydnn_source_destroy(source);
    dnnl_memory_destroy(y);
    dnnl_stream_destroy(stream);
}

static void recording_survives_growing_scratch_memory(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    const blocked_softmax both[] = {new_softmax(d, 2), new_softmax(d, 8192)};
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(apply(both[0].primitive, stream, both[0].x, both[0].x));
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    assert_ok(apply(both[1].primitive, stream, both[1].x, both[1].x));
    replay(stream, recording, 1);
    for (int i = 0; i < 2; i++) {
        void *mapped;
        assert_ok(dnnl_memory_map_data(both[i].x, &mapped));
        for (int j = 0; j < 2 * 16 * 8; j++)
            assert_float_equal(((float *)mapped)[j], 1.0f / 16, 1e-6);
        dnnl_memory_destroy(both[i].x);
        dnnl_primitive_destroy(both[i].primitive);
    }
    anydnn_recording_destroy(recording);
    dnnl_stream_destroy(stream);
}

static void misuse_is_refused(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = new_stream(d);
    anydnn_recording_t empty;
    assert_status(anydnn_stream_end_recording(stream, &empty), dnnl_invalid_arguments);
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_status(anydnn_stream_begin_recording(stream), dnnl_invalid_arguments);
    assert_status(dnnl_stream_wait(stream), dnnl_invalid_arguments);
    assert_error_mentions("record");
    assert_ok(anydnn_stream_end_recording(stream, &empty));

    replay(stream, empty, 1);
    assert_status(anydnn_stream_replay(d->stream, empty), dnnl_invalid_arguments);
    assert_status(anydnn_stream_replay(stream, NULL), dnnl_invalid_arguments);
    assert_ok(anydnn_recording_destroy(empty));
    assert_ok(anydnn_recording_destroy(NULL));

    assert_ok(anydnn_stream_begin_recording(stream));
    assert_ok(dnnl_stream_destroy(stream));
}

static void reorder_between_engines_is_not_recorded(void **state)
{
    const device *d = *state;
    if (d->engine == d->host)
        skip();
    dnnl_stream_t stream = new_stream(d);
    dnnl_memory_t host = new_vector(d->host, 7), x = new_vector(d->engine, 0);
    dnnl_primitive_t upload = new_copier(d->host, d->engine);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(stream));
    assert_int_not_equal(apply(upload, stream, host, x), dnnl_success);
    assert_error_mentions("record");
    assert_ok(anydnn_stream_end_recording(stream, &recording));
    replay(stream, recording, 1);
    assert_vector(x, 0);

    anydnn_recording_destroy(recording);
    dnnl_primitive_destroy(upload);
    dnnl_memory_destroy(host);
    dnnl_memory_destroy(x);
    dnnl_stream_destroy(stream);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(executions_run_only_on_replay),
        cmocka_unit_test(recording_keeps_the_buffers_it_saw),
        cmocka_unit_test(recording_keeps_the_librarys_buffers_alive),
        cmocka_unit_test(recording_keeps_a_buffer_that_it_saw_through_a_view),
        cmocka_unit_test(recording_keeps_the_buffers_of_a_users_kernel),
        cmocka_unit_test(recording_survives_growing_scratch_memory),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(reorder_between_engines_is_not_recorded),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
