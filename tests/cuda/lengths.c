/* Lengths that change at every execution, on the mock of libcuda. After a warm-up, a thousand new
 * ones must load no kernel, and so compile none, and must take no more memory. All lengths of a
 * transformer's products must share a few kernels. */
#include "anydnn/anydnn_attention.h"
#include "anydnn/anydnn_model.h"
#include "mock/mock.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <malloc.h>

enum { WIDTH = 768, HEADS = 12, HEAD_SIZE = 64, OPERANDS = 4 };
enum { LONGEST = 1072, WARM_UP_STEP = 16, MOST_KERNELS = 16 };
/* The slack is less than the smallest block that each length could leak. */
enum { PLANS_KEPT = 16, ALLOCATOR_SLACK = 24000 };

typedef struct {
    const device *d;
    dnnl_primitive_t primitive;       /* if one serves every length */
    dnnl_memory_t operands[OPERANDS]; /* buffers that are large enough for any */
} workload;

typedef void execution(const workload *w, int64_t length);

static dnnl_memory_desc_t matrix(int64_t rows, int64_t columns, dnnl_format_tag_t layout)
{
    dnnl_memory_desc_t desc;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&desc, 2, (dnnl_dims_t){rows, columns}, dnnl_f16, layout));
    return desc;
}

static dnnl_memory_desc_t heads(int64_t length)
{
    dnnl_memory_desc_t desc;
    const dnnl_dims_t dims = {1, HEADS, length, HEAD_SIZE};
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 4, dims, dnnl_f16, dnnl_acbd));
    return desc;
}

/* Runs the primitive on the workload's buffers, seen as `descs`, which it consumes. */
static void execute(const workload *w, dnnl_primitive_t primitive, int count, const int *keys,
                    dnnl_memory_desc_t *descs)
{
    dnnl_exec_arg_t args[OPERANDS];
    for (int i = 0; i < count; i++) {
        void *handle;
        args[i].arg = keys[i];
        assert_ok(dnnl_memory_get_data_handle(w->operands[i], &handle));
        assert_ok(dnnl_memory_create(&args[i].memory, descs[i], w->d->engine, handle));
    }
    assert_ok(dnnl_primitive_execute(primitive, w->d->stream, count, args));
    for (int i = 0; i < count; i++) {
        dnnl_memory_destroy(args[i].memory);
        dnnl_memory_desc_destroy(descs[i]);
    }
}

static void multiply(const workload *w, int64_t rows)
{
    execute(w, w->primitive, 3, (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
            (dnnl_memory_desc_t[]){matrix(rows, WIDTH, dnnl_ab), matrix(WIDTH, WIDTH, dnnl_ba),
                                   matrix(rows, WIDTH, dnnl_ab)});
}

/* The hard way: the length is in the descriptors, and each has a primitive of its own. */
static void attend(const workload *w, int64_t keys)
{
    dnnl_memory_desc_t descs[] = {heads(1), heads(keys), heads(keys), heads(1)};
    dnnl_primitive_desc_t pd;
    assert_ok(anydnn_attention_forward_primitive_desc_create(
        &pd, w->d->engine, dnnl_forward_inference, descs[0], descs[1], descs[2], NULL, NULL,
        descs[3], 0.125f, ANYDNN_ALL_KEYS, 0, NULL));
    dnnl_primitive_t primitive = primitive_from(pd);
    execute(w, primitive, 4,
            (int[]){ANYDNN_ARG_QUERIES, ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES, DNNL_ARG_DST}, descs);
    dnnl_primitive_destroy(primitive);
}

static bool is_in_warm_up(int length)
{
    return length <= 2 || length % WARM_UP_STEP == 0;
}

static void assert_steady(workload *w, execution *run)
{
    for (int i = 0; i < OPERANDS; i++)
        w->operands[i] = vector_memory(w->d->engine, LONGEST * WIDTH, ALLOCATE);
    const long cold_modules = mock_module_count();
    for (int length = 1; length <= LONGEST; length++)
        if (is_in_warm_up(length))
            run(w, length);
    const long modules = mock_module_count(), launches = mock_launch_count();
    const size_t device_bytes = mock_allocated_bytes(), host_bytes = mallinfo2().uordblks;
    assert_in_range(modules - cold_modules, 1, MOST_KERNELS);

    for (int length = 1; length <= LONGEST; length++)
        if (!is_in_warm_up(length))
            run(w, length);
    assert_true(mock_launch_count() >= launches + 1000);
    assert_int_equal(mock_module_count(), modules);
    assert_int_equal(mock_allocated_bytes(), device_bytes);
    assert_in_range(mallinfo2().uordblks, 0, host_bytes + ALLOCATOR_SLACK);
    for (int i = 0; i < OPERANDS; i++)
        dnnl_memory_destroy(w->operands[i]);
}

static void rows_of_a_matmul(void **state)
{
    workload w = {*state};
    dnnl_memory_desc_t open = matrix(DNNL_RUNTIME_DIM_VAL, WIDTH, dnnl_ab),
                       weights = matrix(WIDTH, WIDTH, dnnl_ba);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, w.d->engine, open, weights, NULL, open, NULL));
    w.primitive = primitive_from(pd);
    assert_steady(&w, multiply);
    dnnl_primitive_destroy(w.primitive);
    dnnl_memory_desc_destroy(open);
    dnnl_memory_desc_destroy(weights);
}

static void multiply_once(const workload *w, int64_t m, int64_t k, int64_t n)
{
    dnnl_memory_desc_t descs[] = {matrix(m, k, dnnl_ab), matrix(k, n, dnnl_ba),
                                  matrix(m, n, dnnl_ab)};
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, w->d->engine, descs[0], descs[1], NULL,
                                                descs[2], NULL));
    dnnl_primitive_t primitive = primitive_from(pd);
    execute(w, primitive, 3, (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}, descs);
    dnnl_primitive_destroy(primitive);
}

/* BERT-base's four products. The count includes the kernels that the test above has loaded, since
 * it has one of the same products. */
static void products_of_an_encoder(void **state)
{
    enum { MOST_TOKENS = 4096, QKV = 3 * WIDTH, HIDDEN = 4 * WIDTH };
    workload w = {*state};
    for (int i = 0; i < OPERANDS; i++)
        w.operands[i] = vector_memory(w.d->engine, MOST_TOKENS * HIDDEN, ALLOCATE);
    for (int tokens = 1; tokens <= MOST_TOKENS; tokens++) {
        multiply_once(&w, tokens, WIDTH, QKV);
        multiply_once(&w, tokens, WIDTH, WIDTH);
        multiply_once(&w, tokens, WIDTH, HIDDEN);
        multiply_once(&w, tokens, HIDDEN, WIDTH);
    }
    assert_in_range(mock_module_count(), 1, MOST_KERNELS);
    for (int i = 0; i < OPERANDS; i++)
        dnnl_memory_destroy(w.operands[i]);
}

static void rows_of_a_softmax(void **state)
{
    enum { ROWS = 96, LONGEST_ROW = 4096 };
    workload w = {*state};
    w.operands[0] = w.operands[1] = vector_memory(w.d->engine, ROWS * LONGEST_ROW, ALLOCATE);
    const long before = mock_module_count();
    for (int length = 2; length <= LONGEST_ROW; length++) {
        dnnl_memory_desc_t descs[] = {matrix(ROWS, length, dnnl_ab), matrix(ROWS, length, dnnl_ab)};
        dnnl_primitive_desc_t pd;
        assert_ok(dnnl_softmax_forward_primitive_desc_create(
            &pd, w.d->engine, dnnl_forward_inference, dnnl_softmax_accurate, descs[0], descs[1], 1,
            NULL));
        dnnl_primitive_t primitive = primitive_from(pd);
        execute(&w, primitive, 2, (int[]){DNNL_ARG_SRC, DNNL_ARG_DST}, descs);
        dnnl_primitive_destroy(primitive);
    }
    assert_in_range(mock_module_count() - before, 1, 4);
    dnnl_memory_destroy(w.operands[0]);
}

static void keys_of_an_attention(void **state)
{
    assert_steady(&(workload){*state}, attend);
}

static dnnl_status_t give_output(void *memory, int index, anydnn_tensor_t *output)
{
    (void)index;
    output->memory = memory;
    return dnnl_success;
}

static void a_precompiled_length_loads_no_kernel(void **state)
{
    const device *d = *state;
    anydnn_model_t model;
    anydnn_node_t node;
    assert_ok(anydnn_model_create(&model, d->engine, anydnn_precision_model));
    assert_ok(anydnn_model_add_input(model, "x", anydnn_f32));
    assert_ok(anydnn_node_create(&node, "", "", "Sin", 21));
    assert_ok(anydnn_node_add_input(node, "x", anydnn_f32));
    assert_ok(anydnn_node_add_output(node, "y", anydnn_f32));
    assert_ok(anydnn_model_add_node(model, node));
    assert_ok(anydnn_model_add_output(model, "y"));

    const long cold = mock_module_count();
    anydnn_tensor_t x = {1, (int64_t[]){WIDTH}};
    assert_ok(anydnn_model_precompile(model, 1, &x));
    assert_ok(anydnn_disk_cache_describe(NULL, NULL, NULL, NULL)); /* it waits for compiles */
    assert_int_equal(mock_module_count(), cold + 1);
    dnnl_memory_t y = vector_memory(d->engine, WIDTH, ALLOCATE);
    x.memory = vector_memory(d->engine, WIDTH, ALLOCATE);
    assert_ok(anydnn_model_run(model, d->stream, 1, &x, give_output, y));
    assert_int_equal(mock_module_count(), cold + 1);
    dnnl_memory_destroy(x.memory);
    dnnl_memory_destroy(y);
    anydnn_node_destroy(node);
    anydnn_model_destroy(model);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_a_matmul),
        cmocka_unit_test(products_of_an_encoder),
        cmocka_unit_test(rows_of_a_softmax),
        cmocka_unit_test(keys_of_an_attention),
        cmocka_unit_test(a_precompiled_length_loads_no_kernel),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "cuda", 1);
    dnnl_set_primitive_cache_capacity(PLANS_KEPT); /* so that the warm-up fills it */
    return test_gpus(test_device, &(device){library_anydnn()}, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
