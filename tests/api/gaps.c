/* What lies between a tensor's elements belongs to others: writes leave it, and mappings show it.
 */
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define DIMS(...) ((dnnl_dims_t){__VA_ARGS__})

static dnnl_memory_desc_t strided(dnnl_data_type_t type, int rank, const int64_t *dims,
                                  const int64_t *strides)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_with_strides(&desc, rank, dims, type, strides));
    return desc;
}

static dnnl_memory_desc_t part_of(dnnl_memory_desc_t whole, const int64_t *dims,
                                  const int64_t *origin)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_submemory(&desc, whole, dims, origin));
    return desc;
}

static dnnl_memory_t new_memory(dnnl_engine_t engine, dnnl_memory_desc_t desc, void *handle)
{
    dnnl_memory_t memory;
    assert_ok(dnnl_memory_create(&memory, desc, engine, handle));
    return memory;
}

static dnnl_memory_t view_of(dnnl_engine_t engine, dnnl_memory_desc_t desc, dnnl_memory_t owner)
{
    void *handle;
    assert_ok(dnnl_memory_get_data_handle(owner, &handle));
    return new_memory(engine, desc, handle);
}

static uint8_t *map(dnnl_memory_t memory)
{
    void *mapped = NULL;
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    return mapped;
}

static void fill(dnnl_memory_t memory, int value, size_t size)
{
    uint8_t *bytes = map(memory);
    memset(bytes, value, size);
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
}

/* Dense u8 with the dimensions of `model`, and each element equal to `value`. */
static dnnl_memory_t bytes_like(dnnl_engine_t engine, dnnl_memory_desc_t model, int value)
{
    int rank;
    const int64_t *dims;
    assert_ok(dnnl_memory_desc_query(model, dnnl_query_ndims_s32, &rank));
    assert_ok(dnnl_memory_desc_query(model, dnnl_query_dims, &dims));
    dnnl_memory_desc_t desc = strided(dnnl_u8, rank, dims, NULL);
    dnnl_memory_t memory = new_memory(engine, desc, ALLOCATE);
    fill(memory, value, dnnl_memory_desc_get_size(desc));
    dnnl_memory_desc_destroy(desc);
    return memory;
}

static dnnl_primitive_t reorder_between(dnnl_memory_t src, dnnl_memory_t dst,
                                        dnnl_primitive_attr_t attr)
{
    const_dnnl_memory_desc_t from, to;
    dnnl_engine_t from_engine, to_engine;
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_memory_get_memory_desc(src, &from));
    assert_ok(dnnl_memory_get_memory_desc(dst, &to));
    assert_ok(dnnl_memory_get_engine(src, &from_engine));
    assert_ok(dnnl_memory_get_engine(dst, &to_engine));
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, from, from_engine, to, to_engine, attr));
    return primitive_from(pd);
}

static void reorder(const device *d, dnnl_memory_t src, dnnl_memory_t dst,
                    dnnl_primitive_attr_t attr)
{
    dnnl_primitive_t primitive = reorder_between(src, dst, attr);
    assert_ok(apply(primitive, d->stream, src, dst));
    assert_ok(dnnl_stream_wait(d->stream));
    dnnl_primitive_destroy(primitive);
}

/* Two rows on the host, with a page between them that cannot be written. */
static void check_read_only_gap(const device *d, dnnl_data_type_t type, bool adds)
{
    const int64_t page = sysconf(_SC_PAGESIZE), per_byte = type == dnnl_u4 ? 2 : 1;
    uint8_t *pages =
        mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, type == dnnl_u4 ? 0x22 : 2, 4 * page);
    assert_int_equal(mprotect(pages + page, page, PROT_READ), 0);
    dnnl_memory_desc_t desc = strided(type, 2, DIMS(2, 6 * per_byte), DIMS(2 * page * per_byte, 1));
    dnnl_memory_t src = bytes_like(d->engine, desc, 5), dst = new_memory(d->host, desc, pages);
    dnnl_primitive_attr_t attr;
    dnnl_post_ops_t post_ops;
    assert_ok(dnnl_primitive_attr_create(&attr));
    assert_ok(dnnl_post_ops_create(&post_ops));
    assert_ok(dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef));
    assert_ok(dnnl_primitive_attr_set_post_ops(attr, post_ops));
    reorder(d, src, dst, adds ? attr : NULL);
    for (int64_t i = 0; i < 4 * page; i++) {
        const int value = i % (2 * page) >= 6 ? 2 : adds ? 7 : 5;
        assert_int_equal(pages[i], type == dnnl_u4 ? 0x11 * value : value);
    }
    dnnl_post_ops_destroy(post_ops);
    dnnl_primitive_attr_destroy(attr);
    dnnl_memory_destroy(src);
    dnnl_memory_destroy(dst);
    dnnl_memory_desc_destroy(desc);
    munmap(pages, 4 * page);
}

static void a_gap_on_the_host_is_never_written(void **state)
{
    check_read_only_gap(*state, dnnl_u8, false);
    check_read_only_gap(*state, dnnl_u8, true);
    check_read_only_gap(*state, dnnl_u4, false);
}

enum { ROWS = 256, HALF = 64, ROUNDS = 50 };

typedef struct {
    dnnl_stream_t stream;
    dnnl_primitive_t reorder;
    dnnl_memory_t src, dst;
    pthread_barrier_t *start;
    dnnl_status_t status;
} writer;

static void *write_half(void *argument)
{
    writer *w = argument;
    pthread_barrier_wait(w->start);
    w->status = apply(w->reorder, w->stream, w->src, w->dst);
    if (w->status == dnnl_success)
        w->status = dnnl_stream_wait(w->stream);
    return NULL;
}

static void check_two_writers(const device *d, dnnl_engine_t target, dnnl_data_type_t type)
{
    const int64_t per_byte = type == dnnl_u4 ? 2 : 1, width = HALF * per_byte;
    dnnl_memory_desc_t whole_desc = strided(type, 2, DIMS(ROWS, 2 * width), NULL);
    dnnl_memory_t whole = new_memory(target, whole_desc, ALLOCATE);
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 2);
    writer writers[2];
    for (int i = 0; i < 2; i++) {
        dnnl_memory_desc_t half = part_of(whole_desc, DIMS(ROWS, width), DIMS(0, i * width));
        writer *w = &writers[i];
        *w = (writer){
            .src = bytes_like(d->engine, half, 1 + i), view_of(target, half, whole), &start};
        w->reorder = reorder_between(w->src, w->dst, NULL);
        assert_ok(dnnl_stream_create(&w->stream, d->engine, dnnl_stream_default_flags));
        dnnl_memory_desc_destroy(half);
    }
    for (int round = 0; round < ROUNDS; round++) {
        const size_t size = dnnl_memory_desc_get_size(whole_desc);
        fill(whole, 0, size);
        pthread_t other;
        assert_int_equal(pthread_create(&other, NULL, write_half, &writers[1]), 0);
        write_half(&writers[0]);
        pthread_join(other, NULL);
        assert_ok(writers[0].status);
        assert_ok(writers[1].status);
        uint8_t *bytes = map(whole);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(bytes[i], (1 + i / HALF % 2) * (type == dnnl_u4 ? 0x11 : 1));
        assert_ok(dnnl_memory_unmap_data(whole, bytes));
    }
    for (int i = 0; i < 2; i++) {
        dnnl_primitive_destroy(writers[i].reorder);
        dnnl_memory_destroy(writers[i].src);
        dnnl_memory_destroy(writers[i].dst);
        dnnl_stream_destroy(writers[i].stream);
    }
    pthread_barrier_destroy(&start);
    dnnl_memory_destroy(whole);
    dnnl_memory_desc_destroy(whole_desc);
}

static void two_threads_fill_the_halves_of_a_matrix(void **state)
{
    const device *d = *state;
    check_two_writers(d, d->host, dnnl_u8);
    check_two_writers(d, d->host, dnnl_u4);
    check_two_writers(d, d->engine, dnnl_u4);
}

/* Writes 9 to a part of a matrix of 15s. Consumes `whole_desc`. */
static void check_part(const device *d, dnnl_memory_desc_t whole_desc, const int64_t *dims,
                       const int64_t *origin)
{
    const int64_t *whole_dims;
    assert_ok(dnnl_memory_desc_query(whole_desc, dnnl_query_dims, &whole_dims));
    dnnl_memory_desc_t desc = part_of(whole_desc, dims, origin);
    dnnl_memory_t src = bytes_like(d->engine, desc, 9), found = bytes_like(d->host, whole_desc, 0);
    for (int on_host = 0; on_host < 2; on_host++) {
        dnnl_engine_t target = on_host ? d->host : d->engine;
        dnnl_memory_t whole = new_memory(target, whole_desc, ALLOCATE);
        fill(whole, 0xff, dnnl_memory_desc_get_size(whole_desc));
        dnnl_memory_t part = view_of(target, desc, whole);
        reorder(d, src, part, NULL);
        dnnl_memory_t copy = new_memory(d->host, whole_desc, map(whole));
        dnnl_stream_t stream;
        assert_ok(dnnl_stream_create(&stream, d->host, dnnl_stream_default_flags));
        reorder(&(device){.stream = stream}, copy, found, NULL);
        for (int64_t i = 0; i < whole_dims[0] * whole_dims[1]; i++) {
            const int64_t row = i / whole_dims[1] - origin[0],
                          column = i % whole_dims[1] - origin[1];
            const bool is_inside = row >= 0 && row < dims[0] && column >= 0 && column < dims[1];
            assert_int_equal(map(found)[i], is_inside ? 9 : 15);
        }
        dnnl_stream_destroy(stream);
        dnnl_memory_destroy(copy);
        dnnl_memory_destroy(part);
        dnnl_memory_destroy(whole);
    }
    dnnl_memory_destroy(src);
    dnnl_memory_destroy(found);
    dnnl_memory_desc_destroy(desc);
    dnnl_memory_desc_destroy(whole_desc);
}

static void parts_of_nibbles_are_written_in_any_layout(void **state)
{
    const device *d = *state;
    check_part(d, strided(dnnl_u4, 2, DIMS(5, 10), NULL), DIMS(3, 4), DIMS(1, 3));
    check_part(d, strided(dnnl_u4, 2, DIMS(5, 10), NULL), DIMS(4, 1), DIMS(1, 5));

    dnnl_memory_desc_t flat = strided(dnnl_u4, 1, DIMS(42), NULL), odd_rows, blocked;
    assert_ok(dnnl_memory_desc_reshape(&odd_rows, flat, 2, DIMS(6, 7)));
    check_part(d, odd_rows, DIMS(5, 4), DIMS(1, 2));
    dnnl_memory_desc_destroy(flat);

    for (int rows = 3; rows <= 11; rows += 8) {
        assert_ok(dnnl_memory_desc_create_with_tag(&blocked, 2, DIMS(19, 3), dnnl_u4, dnnl_Ab8a));
        check_part(d, blocked, DIMS(rows, 2), DIMS(8, 1));
    }
}

static void a_mapping_has_the_objects_size(void **state)
{
    const device *d = *state;
    dnnl_memory_desc_t desc = strided(dnnl_f32, 4, DIMS(2, 2, 3, 2), DIMS(48, 100, 8, 3));
    assert_int_equal(dnnl_memory_desc_get_size(desc), 800);
    dnnl_memory_t owner = new_memory(d->engine, desc, ALLOCATE);
    dnnl_memory_t both[] = {owner, view_of(d->engine, desc, owner)};
    for (int writes = 0; writes < 2; writes++) {
        uint8_t pattern[800];
        for (int i = 0; i < 800; i++)
            pattern[i] = (uint8_t)(7 * i + writes);
        uint8_t *bytes = map(both[writes]);
        memcpy(bytes, pattern, 800);
        assert_ok(dnnl_memory_unmap_data(both[writes], bytes));
        /* Both stay mapped, so that neither can be a freed copy of the other. */
        assert_memory_equal(map(both[0]), pattern, 800);
        assert_memory_equal(map(both[1]), pattern, 800);
    }
    dnnl_memory_destroy(both[1]);
    dnnl_memory_destroy(owner);
    dnnl_memory_desc_destroy(desc);
}

static void two_views_are_mapped_at_once(void **state)
{
    const device *d = *state;
    dnnl_memory_desc_t desc = strided(dnnl_u8, 2, DIMS(3, 4), NULL);
    dnnl_memory_t whole = bytes_like(d->engine, desc, 0), halves[2];
    uint8_t *mapped[2];
    for (int i = 0; i < 2; i++) {
        dnnl_memory_desc_t half = part_of(desc, DIMS(3, 2), DIMS(0, i ? 2 : 0));
        halves[i] = view_of(d->engine, half, whole);
        mapped[i] = map(halves[i]);
        dnnl_memory_desc_destroy(half);
    }
    for (int at = 0; at < 12; at++)
        mapped[at / 2 % 2][at] = (uint8_t)(1 + at);
    for (int i = 0; i < 2; i++) {
        assert_ok(dnnl_memory_unmap_data(halves[i], mapped[i]));
        dnnl_memory_destroy(halves[i]);
    }
    const uint8_t *found = map(whole);
    for (int at = 0; at < 12; at++)
        assert_int_equal(found[at], 1 + at);
    dnnl_memory_destroy(whole);
    dnnl_memory_desc_destroy(desc);
}

static void a_buffer_may_end_with_the_last_element(void **state)
{
    const device *d = *state;
    dnnl_memory_desc_t desc = strided(dnnl_f32, 2, DIMS(2, 2), DIMS(6, 1));
    dnnl_memory_t owner = new_vector(d->engine, 0), view = view_of(d->engine, desc, owner);
    float *values = (float *)map(view);
    assert_true(values[7] == 7);
    values[7] = -1;
    assert_ok(dnnl_memory_unmap_data(view, values));
    assert_true(((float *)map(owner))[7] == -1);
    dnnl_memory_destroy(view);
    dnnl_memory_destroy(owner);
    dnnl_memory_desc_destroy(desc);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_on_the_host_is_never_written),
        cmocka_unit_test(two_threads_fill_the_halves_of_a_matrix),
        cmocka_unit_test(parts_of_nibbles_are_written_in_any_layout),
        cmocka_unit_test(a_mapping_has_the_objects_size),
        cmocka_unit_test(two_views_are_mapped_at_once),
        cmocka_unit_test(a_buffer_may_end_with_the_last_element),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
