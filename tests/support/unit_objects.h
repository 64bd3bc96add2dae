/* Small f32 vectors and primitives on them, for tests that call anydnn directly. */
#pragma once

#include "support/device.h"
#include "support/unit.h"

#include <string.h>

enum { VECTOR_LENGTH = 8 };

// NOLINTNEXTLINE(performance-no-int-to-ptr): the API's macro casts -1
static void *const ALLOCATE = DNNL_MEMORY_ALLOCATE;

static inline dnnl_memory_desc_t vector_desc(int64_t length)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 1, (dnnl_dims_t){length}, dnnl_f32, dnnl_a));
    return desc;
}

static inline dnnl_memory_t vector_memory(dnnl_engine_t engine, int64_t length, void *handle)
{
    dnnl_memory_desc_t desc = vector_desc(length);
    dnnl_memory_t memory;
    assert_ok(dnnl_memory_create(&memory, desc, engine, handle));
    assert_ok(dnnl_memory_desc_destroy(desc));
    return memory;
}

/* Element i becomes first + i. */
static inline void fill_vector(dnnl_memory_t memory, float first)
{
    void *mapped;
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    for (int i = 0; i < VECTOR_LENGTH; i++)
        ((float *)mapped)[i] = first + i;
    assert_ok(dnnl_memory_unmap_data(memory, mapped));
}

static inline dnnl_memory_t new_vector(dnnl_engine_t engine, float first)
{
    dnnl_memory_t memory = vector_memory(engine, VECTOR_LENGTH, ALLOCATE);
    fill_vector(memory, first);
    return memory;
}

#define assert_vector(memory, first) check_vector(memory, first, __FILE__, __LINE__)

static inline void check_vector(dnnl_memory_t memory, float first, const char *file, int line)
{
    float values[VECTOR_LENGTH];
    void *mapped;
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    memcpy(values, mapped, sizeof values);
    assert_ok(dnnl_memory_unmap_data(memory, mapped));
    for (int i = 0; i < VECTOR_LENGTH; i++)
        _assert_float_equal(values[i], first + i, 0, file, line);
}

/* Of the primitive that adds `amount` to each element of a vector. */
static inline dnnl_primitive_desc_t adder_desc(dnnl_engine_t engine, float amount)
{
    dnnl_memory_desc_t desc = vector_desc(VECTOR_LENGTH);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_eltwise_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, dnnl_eltwise_linear, desc, desc, 1, amount, NULL));
    assert_ok(dnnl_memory_desc_destroy(desc));
    return pd;
}

/* Consumes `pd`. */
static inline dnnl_primitive_t primitive_from(dnnl_primitive_desc_t pd)
{
    dnnl_primitive_t primitive;
    assert_ok(dnnl_primitive_create(&primitive, pd));
    assert_ok(dnnl_primitive_desc_destroy(pd));
    return primitive;
}

static inline dnnl_primitive_t new_adder(dnnl_engine_t engine, float amount)
{
    return primitive_from(adder_desc(engine, amount));
}

static inline dnnl_primitive_t new_copier(dnnl_engine_t from, dnnl_engine_t to)
{
    dnnl_memory_desc_t desc = vector_desc(VECTOR_LENGTH);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, desc, from, desc, to, NULL));
    assert_ok(dnnl_memory_desc_destroy(desc));
    return primitive_from(pd);
}

static inline dnnl_status_t apply(dnnl_primitive_t primitive, dnnl_stream_t stream,
                                  dnnl_memory_t src, dnnl_memory_t dst)
{
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}};
    return dnnl_primitive_execute(primitive, stream, 2, args);
}

#define assert_error_mentions(words) check_error(words, __FILE__, __LINE__)

static inline void check_error(const char *words, const char *file, int line)
{
    if (strstr(anydnn_last_error(), words))
        return;
    print_error("\"%s\" lacks \"%s\"\n", anydnn_last_error(), words);
    _fail(file, line);
}

/* A softmax over 16 equal values, which goes through scratch memory since its layout is blocked. */
typedef struct {
    dnnl_primitive_t primitive;
    dnnl_memory_t x;
} blocked_softmax;

static inline blocked_softmax new_softmax(const device *d, int64_t images)
{
    dnnl_memory_desc_t desc;
    dnnl_primitive_desc_t pd;
    int64_t scratch;
    blocked_softmax made;
    void *mapped;
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 3, (dnnl_dims_t){images, 16, 8}, dnnl_f32,
                                               dnnl_aBc8b));
    assert_ok(dnnl_softmax_forward_primitive_desc_create(
        &pd, d->engine, dnnl_forward_inference, dnnl_softmax_accurate, desc, desc, 1, NULL));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_memory_consumption_s64, 0, &scratch));
    assert_true(scratch >= images * 16 * 8);
    made.primitive = primitive_from(pd);
    assert_ok(dnnl_memory_create(&made.x, desc, d->engine, ALLOCATE));
    assert_ok(dnnl_memory_map_data(made.x, &mapped));
    memset(mapped, 0, dnnl_memory_desc_get_size(desc));
    assert_ok(dnnl_memory_unmap_data(made.x, mapped));
    dnnl_memory_desc_destroy(desc);
    return made;
}
