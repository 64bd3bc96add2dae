/* Devices that run out of memory, and kernels that fail after they were queued. */
#include "safety/engines.h"
#include "support/unit_examples.h"
#include "support/unit_objects.h"

static void a_full_device_is_out_of_memory(void **state)
{
    const device *d = device_or_skip(state);
    dnnl_memory_desc_t desc = vector_desc(INT64_C(1) << 46);
    dnnl_memory_t memory = NULL;
    assert_status(dnnl_memory_create(&memory, desc, d->engine, ALLOCATE), dnnl_out_of_memory);
    assert_error_mentions("281474976710656 bytes");
    assert_null(memory);
    dnnl_memory_desc_destroy(desc);
}

static void an_execution_without_scratch_memory_can_be_repeated(void **state)
{
    const device *d = *state;
    problem p = example_of(&softmax_family, dnnl_softmax_accurate).problem;
    p.axis = 1;
    problem_add(&p, DNNL_ARG_SRC, dnnl_f32, 3, (dnnl_dims_t){1, 16, 4})->layout.tag = dnnl_aBc8b;
    problem_add(&p, DNNL_ARG_DST, dnnl_f32, 3, (dnnl_dims_t){1, 16, 4});
    dnnl_primitive_desc_t pd;
    assert_ok(problem_describe(&p, d, &pd));
    dnnl_primitive_t softmax = primitive_from(pd);
    dnnl_memory_t x = vector_memory(d->engine, 64, ALLOCATE),
                  y = vector_memory(d->engine, 64, ALLOCATE);

    const size_t free_bytes = atomic_exchange(&mock_opencl.free_bytes, 0);
    const dnnl_status_t starved = apply(softmax, d->stream, x, y);
    mock_opencl.free_bytes = free_bytes;
    assert_status(starved, dnnl_out_of_memory);
    assert_error_mentions("scratch memory");
    assert_ok(apply(softmax, d->stream, x, y));
    dnnl_primitive_destroy(softmax);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
}

static void set_device_error(bool has_failed)
{
    enum { CUDA_ERROR_ILLEGAL_ADDRESS = 700 };
    mock_device_error = has_failed ? CUDA_ERROR_ILLEGAL_ADDRESS : 0;
    mock_opencl.device_error = has_failed ? CL_OUT_OF_RESOURCES : 0;
}

static void a_kernels_error_surfaces_at_the_next_wait(void **state)
{
    const device *d = device_or_skip(state);
    dnnl_primitive_t add = new_adder(d->engine, 1), download = new_copier(d->engine, d->host);
    dnnl_memory_t x = new_vector(d->engine, 0), host = new_vector(d->host, 0);
    void *mapped;
    assert_ok(apply(add, d->stream, x, x));
    set_device_error(true);
    assert_status(dnnl_stream_wait(d->stream), dnnl_runtime_error);
    assert_error_mentions(d == &mock_device ? "(700)" : "CL_OUT_OF_RESOURCES");
    assert_status(dnnl_memory_map_data(x, &mapped), dnnl_runtime_error);
    assert_status(apply(download, d->stream, x, host), dnnl_runtime_error);
    assert_ok(dnnl_primitive_destroy(add));
    assert_ok(dnnl_primitive_destroy(download));
    assert_ok(dnnl_memory_destroy(x));
    assert_ok(dnnl_memory_destroy(host));
    set_device_error(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(cpu, a_full_device_is_out_of_memory),
        ON(mock, a_full_device_is_out_of_memory),
        ON(opencl, a_full_device_is_out_of_memory),
        ON(opencl, an_execution_without_scratch_memory_can_be_repeated),
        ON(mock, a_kernels_error_surfaces_at_the_next_wait),
        ON(opencl, a_kernels_error_surfaces_at_the_next_wait),
    };
    return cmocka_run_group_tests(tests, open_engines, close_engines);
}
