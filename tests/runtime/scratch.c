/* Scratch memory is given back while its stream lives, and never while something needs it. */
#include "support/heap.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <pthread.h>
#include <stdatomic.h>

enum { IMAGE_BYTES = 16 * 8 * sizeof(float), MANY = 1 << 16, LARGE = MANY * IMAGE_BYTES };
enum { USUAL_CAPACITY = 1024 };

static bool is_mock(const device *d)
{
    return strstr(d->name, "Mock");
}

static bool is_measurable(const device *d)
{
    return (d->is_processor || is_mock(d)) && heap_bytes() > 0;
}

static void empty_cache(void)
{
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    assert_ok(dnnl_set_primitive_cache_capacity(USUAL_CAPACITY));
}

static void run(dnnl_stream_t stream, const blocked_softmax *s)
{
    assert_ok(apply(s->primitive, stream, s->x, s->x));
    assert_ok(dnnl_stream_wait(stream));
}

static void assert_right(const device *d, const blocked_softmax *s)
{
    float *values;
    assert_ok(dnnl_memory_map_data(s->x, (void **)&values));
    for (int i = 0; i < 16 * 8 && !is_mock(d); i++)
        assert_float_equal(values[i], 1.0f / 16, 1e-6);
    assert_ok(dnnl_memory_unmap_data(s->x, values));
}

static void discard(const blocked_softmax *s)
{
    dnnl_primitive_destroy(s->primitive);
    dnnl_memory_destroy(s->x);
}

static void emptying_the_cache_gives_it_back(void **state)
{
    const device *d = *state;
    const blocked_softmax small = new_softmax(d, 2), large = new_softmax(d, MANY);
    const_dnnl_primitive_desc_t pd;
    dnnl_primitive_desc_t clone;
    assert_ok(dnnl_primitive_get_primitive_desc(large.primitive, &pd));
    assert_ok(dnnl_primitive_desc_clone(&clone, pd));
    run(d->stream, &large);
    run(d->stream, &small);
    const int64_t held = heap_bytes();
    dnnl_primitive_destroy(large.primitive);
    empty_cache();
    run(d->stream, &small);
    assert_true(heap_bytes() < held - LARGE / 2);
    assert_right(d, &small);
    discard(&small);
    dnnl_memory_destroy(large.x);
    dnnl_primitive_desc_destroy(clone);
}

static void an_uncached_primitive_takes_it_along_from_every_stream(void **state)
{
    const device *d = *state;
    dnnl_stream_t other;
    assert_ok(dnnl_stream_create(&other, d->engine, dnnl_stream_default_flags));
    const blocked_softmax large = new_softmax(d, MANY);
    empty_cache();
    run(d->stream, &large);
    run(other, &large);
    const int64_t held = heap_bytes();
    dnnl_primitive_destroy(large.primitive);
    assert_true(heap_bytes() < held - INT64_C(3) * LARGE / 2);
    dnnl_memory_destroy(large.x);
    dnnl_stream_destroy(other);
}

static void a_small_arena_goes_when_the_cache_is_off(void **state)
{
    const device *d = *state;
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    const blocked_softmax s = new_softmax(d, MANY / 8);
    run(d->stream, &s);
    const int64_t held = heap_bytes();
    dnnl_primitive_destroy(s.primitive);
    assert_true(heap_bytes() < held - LARGE / 16);
    dnnl_memory_destroy(s.x);
    empty_cache();
}

static anydnn_recording_t record(const device *d, const blocked_softmax *s)
{
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(apply(s->primitive, d->stream, s->x, s->x));
    assert_ok(anydnn_stream_end_recording(d->stream, &recording));
    return recording;
}

static void replay(const device *d, anydnn_recording_t recording)
{
    assert_ok(anydnn_stream_replay(d->stream, recording));
    assert_ok(dnnl_stream_wait(d->stream));
}

static void a_recording_takes_it_along(void **state)
{
    const device *d = *state;
    const blocked_softmax large = new_softmax(d, MANY);
    anydnn_recording_t recording = record(d, &large);
    replay(d, recording);
    const int64_t before = heap_bytes();
    dnnl_primitive_destroy(large.primitive);
    empty_cache();
    replay(d, recording);
    const int64_t held = heap_bytes();
    assert_true(held > before - LARGE / 2);
    anydnn_recording_destroy(recording);
    assert_true(heap_bytes() < held - LARGE / 2);
    dnnl_memory_destroy(large.x);
}

static void a_recording_outlives_the_primitive_that_sized_it(void **state)
{
    const device *d = *state;
    const blocked_softmax small = new_softmax(d, 2), large = new_softmax(d, MANY);
    run(d->stream, &large);
    anydnn_recording_t recording = record(d, &small);
    discard(&large);
    empty_cache();
    replay(d, recording);
    assert_right(d, &small);
    anydnn_recording_destroy(recording);
    discard(&small);
}

static void *keep_emptying(void *is_done)
{
    while (!*(atomic_bool *)is_done)
        dnnl_set_primitive_cache_capacity(0);
    return NULL;
}

static void another_thread_may_empty_the_cache_during_work(void **state)
{
    const device *d = *state;
    const blocked_softmax s = new_softmax(d, 64);
    atomic_bool is_done = false;
    pthread_t thread;
    int failures = 0;
    assert_int_equal(pthread_create(&thread, NULL, keep_emptying, &is_done), 0);
    for (int i = 0; i < 200; i++)
        failures += apply(s.primitive, d->stream, s.x, s.x) != dnnl_success;
    is_done = true;
    pthread_join(thread, NULL);
    assert_int_equal(failures, 0);
    assert_ok(dnnl_stream_wait(d->stream));
    assert_right(d, &s);
    discard(&s);
    empty_cache();
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest measured[] = {
        cmocka_unit_test(emptying_the_cache_gives_it_back),
        cmocka_unit_test(an_uncached_primitive_takes_it_along_from_every_stream),
        cmocka_unit_test(a_small_arena_goes_when_the_cache_is_off),
        cmocka_unit_test(a_recording_takes_it_along),
    };
    struct CMUnitTest others[] = {
        cmocka_unit_test(a_recording_outlives_the_primitive_that_sized_it),
        cmocka_unit_test(another_thread_may_empty_the_cache_during_work),
    };
    return run_tests_on(tested, others) +
           (is_measurable(tested) ? run_tests_on(tested, measured) : 0);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
