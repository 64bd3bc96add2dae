/* What the library holds of a card, and how it shares that with the program. On the mock. */
#include "anydnn/anydnn_cuda.h"
#include "mock/mock.h"
#include "support/unit_objects.h"

#include <stdlib.h>

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_t x;
    dnnl_primitive_t add;
} session;

static session start(void)
{
    if (dnnl_engine_get_count(dnnl_gpu) == 0)
        skip();
    session s;
    assert_ok(dnnl_engine_create(&s.engine, dnnl_gpu, 0));
    assert_ok(dnnl_stream_create(&s.stream, s.engine, dnnl_stream_default_flags));
    s.x = vector_memory(s.engine, VECTOR_LENGTH, ALLOCATE);
    s.add = new_adder(s.engine, 1);
    assert_ok(apply(s.add, s.stream, s.x, s.x));
    return s;
}

static void finish(session s)
{
    assert_ok(dnnl_primitive_destroy(s.add));
    assert_ok(dnnl_memory_destroy(s.x));
    assert_ok(dnnl_stream_destroy(s.stream));
    assert_ok(dnnl_engine_destroy(s.engine));
}

static void an_idle_engine_leaves_no_context(void **state)
{
    (void)state;
    if (dnnl_engine_get_count(dnnl_gpu) == 0)
        skip();
    dnnl_engine_t engine;
    assert_ok(dnnl_engine_create(&engine, dnnl_gpu, 0));
    assert_int_equal(mock_context_references, 1);
    assert_ok(dnnl_engine_destroy(engine));
    assert_int_equal(mock_context_references, 0);
}

static void an_empty_cache_holds_nothing_of_an_idle_card(void **state)
{
    (void)state;
    finish(start());
    assert_int_equal(mock_context_references, 1);
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    assert_int_equal(mock_context_references + mock_objects, 0);
    finish(start());
    assert_int_equal(mock_context_references + mock_objects, 0);
    assert_ok(dnnl_set_primitive_cache_capacity(1024));
}

static void streams_follow_the_default_one_and_record_beside_it(void **state)
{
    (void)state;
    const session s = start();
    cuda_stream handle;
    anydnn_recording_t recording;
    assert_ok(anydnn_cuda_stream_get(s.stream, &handle));
    assert_true(mock_is_blocking(handle));
    assert_ok(anydnn_stream_begin_recording(s.stream));
    assert_true(mock_default_stream_is_usable());
    assert_ok(anydnn_stream_end_recording(s.stream, &recording));
    assert_ok(anydnn_recording_destroy(recording));
    finish(s);
}

static void kernels_are_loaded_again_after_a_reset(void **state)
{
    (void)state;
    finish(start());
    mock_resets++;
    const session old = start();
    mock_resets++;
    finish(start());
    assert_status(apply(old.add, old.stream, old.x, old.x), dnnl_runtime_error);
    assert_error_mentions("reset");
    finish(old);
    finish(start());
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "cuda", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_engine_leaves_no_context),
        cmocka_unit_test(an_empty_cache_holds_nothing_of_an_idle_card),
        cmocka_unit_test(streams_follow_the_default_one_and_record_beside_it),
        cmocka_unit_test(kernels_are_loaded_again_after_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
