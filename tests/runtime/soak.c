/* Many executions over changing shapes. Once the caches are full, memory must not grow. With
 * ANYDNN_TEST_SOAK=1 there are a million, over ten thousand shapes. A mock's device memory is the
 * host's, and so counts too. */
#include "support/unit_examples.h"
#include "support/unit_objects.h"

#include <malloc.h>
#include <unistd.h>

/* The C library keeps some freed blocks at hand, and counts them as used. */
enum { LEEWAY_BYTES = 128 << 10, LEEWAY_PERCENT = 10 };

typedef struct {
    long heap, resident;
} usage;

static usage measure(void)
{
    const struct mallinfo2 heap = mallinfo2();
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return (usage){(long)(heap.uordblks + heap.hblkhd), pages * sysconf(_SC_PAGESIZE)};
}

/* No two numbers give one shape. The blocked source of the softmax needs scratch memory. */
static problem numbered_problem(int number)
{
    static const family *const kinds[] = {&eltwise_family, &softmax_family, &matmul_family,
                                          &pooling_family};
    static const dnnl_alg_kind_t algorithms[] = {dnnl_eltwise_relu, dnnl_softmax_accurate, 0,
                                                 dnnl_pooling_max};
    problem p = example_of(kinds[number % 4], algorithms[number % 4]).problem;
    const int64_t rows = 9 + number % 100, columns = 2 + number / 100;
    const dnnl_dims_t dims = {1, rows, columns};
    p.axis = 1;
    p.window = (sliding_window){1, {2}, {1}, .pad_before = {1}};
    operand *src = problem_add(&p, DNNL_ARG_SRC, dnnl_f32, 3, dims);
    src->layout.tag = p.family == &softmax_family ? dnnl_aBc8b : dnnl_abc;
    if (p.family == &matmul_family)
        problem_add(&p, DNNL_ARG_WEIGHTS, dnnl_f32, 3, (dnnl_dims_t){1, columns, columns});
    problem_add(&p, DNNL_ARG_DST, dnnl_f32, 3, dims);
    return p;
}

static void make_run_and_destroy(const device *d, int number, int executions)
{
    const problem p = numbered_problem(number);
    dnnl_primitive_desc_t pd;
    dnnl_exec_arg_t args[3];
    assert_ok(problem_describe(&p, d, &pd));
    for (int i = 0; i < p.operand_count; i++) {
        const_dnnl_memory_desc_t desc =
            dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, p.operands[i].key);
        void *mapped;
        args[i].arg = p.operands[i].key;
        assert_ok(dnnl_memory_create(&args[i].memory, desc, d->engine, ALLOCATE));
        assert_ok(dnnl_memory_map_data(args[i].memory, &mapped));
        memset(mapped, 0, dnnl_memory_desc_get_size(desc));
        assert_ok(dnnl_memory_unmap_data(args[i].memory, mapped));
    }
    dnnl_primitive_t primitive = primitive_from(pd);
    for (int i = 0; i < executions; i++)
        assert_ok(dnnl_primitive_execute(primitive, d->stream, p.operand_count, args));
    dnnl_primitive_destroy(primitive);
    for (int i = 0; i < p.operand_count; i++)
        dnnl_memory_destroy(args[i].memory);
    assert_ok(dnnl_stream_wait(d->stream));
}

static void memory_stays_flat(void **state)
{
    const device *d = *state;
    const bool is_whole = getenv("ANYDNN_TEST_SOAK");
    /* A sanitizer has a heap of its own, and a real device would compile for long. */
    if (measure().heap == 0 || (!is_whole && d->index > 0 && !strstr(d->name, "Mock")))
        skip();
    const int shapes = is_whole ? 10000 : 2000, rounds = is_whole ? 5 : 3,
              executions = is_whole ? 20 : 4;
    usage full = {0};
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < shapes; i++)
            make_run_and_destroy(d, i * 7919 % shapes, executions);
        const usage now = measure();
        print_message("After %d executions: %ld KiB on the heap, %ld KiB resident\n",
                      (round + 1) * shapes * executions, now.heap >> 10, now.resident >> 10);
        full = round == 0 ? now : full;
        assert_in_range(now.heap, 0, full.heap + LEEWAY_BYTES);
        assert_in_range(now.resident, 0, full.resident + full.resident * LEEWAY_PERCENT / 100);
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {cmocka_unit_test(memory_stays_flat)};
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
