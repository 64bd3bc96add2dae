/* Primitives' cache blobs and their ids. */
#include "support/unit_devices.h"
#include "support/unit_objects.h"

typedef struct {
    uint8_t *bytes;
    size_t size;
} blob;

static blob blob_of(dnnl_primitive_t primitive)
{
    blob b;
    assert_ok(dnnl_primitive_get_cache_blob(primitive, &b.size, NULL));
    b.bytes = calloc(b.size + 1, 1);
    assert_status(dnnl_primitive_get_cache_blob(primitive, &(size_t){b.size - 1}, b.bytes),
                  dnnl_invalid_arguments);
    assert_ok(dnnl_primitive_get_cache_blob(primitive, &b.size, b.bytes));
    return b;
}

static blob id_of(const_dnnl_primitive_desc_t pd)
{
    int64_t size;
    uint8_t *bytes;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_cache_blob_id_size_s64, 0, &size));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_cache_blob_id, 0, &bytes));
    return (blob){bytes, size};
}

static void ids_follow_the_problem(void **state)
{
    const device *d = *state;
    dnnl_primitive_desc_t first = adder_desc(d->engine, 1), other = adder_desc(d->engine, 2);
    int capacity;
    assert_ok(dnnl_get_primitive_cache_capacity(&capacity));
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    dnnl_primitive_desc_t again = adder_desc(d->engine, 1);
    assert_ok(dnnl_set_primitive_cache_capacity(capacity));

    const blob id = id_of(first);
    assert_int_equal(id.size == 0, d->engine == d->host);
    assert_int_equal(id_of(again).size, id.size);
    if (id.size) {
        assert_memory_equal(id_of(again).bytes, id.bytes, id.size);
        assert_memory_not_equal(id_of(other).bytes, id.bytes, id.size);
    }
    dnnl_primitive_desc_destroy(first);
    dnnl_primitive_desc_destroy(other);
    dnnl_primitive_desc_destroy(again);
}

static void expect_refusal(const_dnnl_primitive_desc_t pd, blob b, size_t size, const char *reason)
{
    dnnl_primitive_t primitive;
    assert_status(dnnl_primitive_create_from_cache_blob(&primitive, pd, size, b.bytes),
                  dnnl_invalid_arguments);
    assert_error_mentions(reason);
}

static void only_a_sound_blob_makes_a_primitive(void **state)
{
    const device *d = *state;
    dnnl_primitive_t original = new_adder(d->engine, 1), restored;
    if (d->engine == d->host) {
        assert_status(dnnl_primitive_get_cache_blob(original, &(size_t){0}, NULL),
                      dnnl_unimplemented);
        dnnl_primitive_destroy(original);
        return;
    }
    const blob b = blob_of(original);
    dnnl_primitive_desc_t pd = adder_desc(d->engine, 1), other = adder_desc(d->engine, 2);
    expect_refusal(other, b, b.size, "another primitive");
    expect_refusal(pd, b, 0, "truncated");
    expect_refusal(pd, b, b.size - 1, "truncated");
    expect_refusal(pd, b, b.size + 1, "too long");
    const struct {
        size_t at;
        const char *reason;
    } damages[] = {
        {0, "not made by anydnn"}, {8, "format"}, {30, "damaged"}, {b.size / 2, "damaged"}};
    for (size_t i = 0; i < sizeof damages / sizeof *damages; i++) {
        b.bytes[damages[i].at] ^= 4;
        expect_refusal(pd, b, b.size, damages[i].reason);
        b.bytes[damages[i].at] ^= 4;
    }

    assert_ok(dnnl_primitive_create_from_cache_blob(&restored, pd, b.size, b.bytes));
    free(b.bytes);
    dnnl_memory_t x = new_vector(d->engine, 4);
    assert_ok(apply(restored, d->stream, x, x));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(x, 5);
    dnnl_memory_destroy(x);
    dnnl_primitive_destroy(original);
    dnnl_primitive_destroy(restored);
    dnnl_primitive_desc_destroy(pd);
    dnnl_primitive_desc_destroy(other);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_follow_the_problem),
        cmocka_unit_test(only_a_sound_blob_makes_a_primitive),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
