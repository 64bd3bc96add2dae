/* A kernel that the driver refuses costs only speed. On the mock of libcuda. */
#include "anydnn/anydnn_model.h"
#include "mock/mock.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

enum { SIDE = 256 };

static dnnl_primitive_t new_product(const device *d, dnnl_data_type_t type)
{
    dnnl_memory_desc_t matrix;
    dnnl_primitive_desc_t pd;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&matrix, 2, (dnnl_dims_t){SIDE, SIDE}, type, dnnl_ab));
    assert_ok(
        dnnl_matmul_primitive_desc_create(&pd, d->engine, matrix, matrix, NULL, matrix, NULL));
    assert_ok(dnnl_memory_desc_destroy(matrix));
    return primitive_from(pd);
}

static dnnl_status_t multiply(const device *d, dnnl_primitive_t product)
{
    dnnl_memory_t x = vector_memory(d->engine, (int64_t)SIDE * SIDE, ALLOCATE);
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, x}, {DNNL_ARG_DST, x}};
    const dnnl_status_t result = dnnl_primitive_execute(product, d->stream, 3, args);
    assert_ok(dnnl_memory_destroy(x));
    return result;
}

static void the_next_implementation_takes_over(void **state)
{
    mock_refused_kernels = "hopper_";
    dnnl_primitive_t product = new_product(*state, dnnl_f16);
    setenv("ANYDNN_KERNEL_FALLBACK", "off", 1);
    assert_status(multiply(*state, product), dnnl_runtime_error);
    unsetenv("ANYDNN_KERNEL_FALLBACK");
    const long before = mock_launch_count();
    assert_ok(multiply(*state, product));
    assert_true(mock_launch_count() > before);
    assert_ok(dnnl_primitive_destroy(product));
}

static dnnl_status_t give_output(void *memory, int index, anydnn_tensor_t *output)
{
    (void)index;
    output->memory = memory;
    return dnnl_success;
}

static void it_takes_over_in_a_model_too(void **state)
{
    const device *d = *state;
    anydnn_model_t model;
    anydnn_node_t node;
    assert_ok(anydnn_model_create(&model, d->engine, anydnn_precision_model));
    assert_ok(anydnn_model_add_input(model, "x", anydnn_f16));
    assert_ok(anydnn_node_create(&node, "square", "", "MatMul", 13));
    assert_ok(anydnn_node_add_input(node, "x", anydnn_f16));
    assert_ok(anydnn_node_add_input(node, "x", anydnn_f16));
    assert_ok(anydnn_node_add_output(node, "y", anydnn_f16));
    assert_ok(anydnn_model_add_node(model, node));
    assert_ok(anydnn_model_add_output(model, "y"));
    dnnl_memory_t x = vector_memory(d->engine, (int64_t)SIDE * SIDE, ALLOCATE),
                  y = vector_memory(d->engine, (int64_t)SIDE * SIDE, ALLOCATE);
    const anydnn_tensor_t input = {2, (int64_t[]){SIDE, SIDE}, x};
    mock_refused_kernels = "hopper_";
    setenv("ANYDNN_KERNEL_FALLBACK", "off", 1);
    assert_status(anydnn_model_run(model, d->stream, 1, &input, give_output, y),
                  dnnl_runtime_error);
    unsetenv("ANYDNN_KERNEL_FALLBACK");
    assert_ok(anydnn_model_run(model, d->stream, 1, &input, give_output, y));
    assert_ok(dnnl_memory_destroy(x));
    assert_ok(dnnl_memory_destroy(y));
    assert_ok(anydnn_node_destroy(node));
    assert_ok(anydnn_model_destroy(model));
}

static void with_none_left_the_first_failure_is_told(void **state)
{
    mock_refused_kernels = "";
    unsetenv("ANYDNN_KERNEL_FALLBACK");
    dnnl_primitive_t product = new_product(*state, dnnl_bf16);
    assert_status(multiply(*state, product), dnnl_runtime_error);
    assert_error_mentions("cuModuleGetFunction");
    mock_refused_kernels = NULL;
    assert_ok(multiply(*state, product));
    assert_ok(dnnl_primitive_destroy(product));
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_implementation_takes_over),
        cmocka_unit_test(it_takes_over_in_a_model_too),
        cmocka_unit_test(with_none_left_the_first_failure_is_told),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "cuda", 1);
    return test_gpus(test_device, &(device){library_anydnn()}, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
