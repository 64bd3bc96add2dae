/* Tensors past 2^31 elements and 4 GiB, on every engine. It takes minutes and up to 9 GiB, and so
 * needs ANYDNN_TEST_HUGE=1. Each tensor repeats a few values in the order of its memory, with a
 * period that no power of two is a multiple of, so that an index which wraps finds another. */
#include "support/elements.h"
#include "support/unit_examples.h"
#include "support/unit_objects.h"

#include <inttypes.h>

typedef struct {
    problem problem;
    list patterns[MAX_OPERANDS];
} repeating;

/* Multiples of three. With 4096 elements to a row, they make a little over 2^31 and 2^32. */
static const double ROWS_PAST_31 = 3 * 174848, ROWS_PAST_32 = 3 * 349696;

static repeating repeating_of(const family *f, dnnl_alg_kind_t algorithm)
{
    return (repeating){example_of(f, algorithm).problem};
}

static operand *repeat(repeating *r, int key, dnnl_data_type_t type, list shape, list pattern)
{
    dnnl_dims_t dims;
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = (int64_t)shape.at[axis];
    r->patterns[r->problem.operand_count] = pattern;
    return problem_add(&r->problem, key, type, shape.count, dims);
}

/* Returns the bytes that it wrote. */
static size_t write_period(uint8_t *to, dnnl_data_type_t type, list pattern)
{
    for (int i = 0; i < pattern.count; i++)
        element_store(type, to + i * element_size(type), pattern.at[i]);
    return pattern.count * element_size(type);
}

static void fill(dnnl_memory_t memory, const operand *o, list pattern)
{
    const size_t size = operand_elements(o) * element_size(o->type);
    uint8_t *bytes;
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    for (size_t done = write_period(bytes, o->type, pattern); done < size; done *= 2)
        memcpy(bytes + done, bytes, done < size - done ? done : size - done);
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
}

static bool repeats(dnnl_memory_t memory, const operand *o, list pattern)
{
    const size_t size = operand_elements(o) * element_size(o->type);
    uint8_t *bytes, first[sizeof pattern.at];
    const size_t period = write_period(first, o->type, pattern);
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    const bool is_right =
        !memcmp(bytes, first, period) && !memcmp(bytes, bytes + period, size - period);
    for (int64_t i = 0; !is_right && i < operand_elements(o); i++) {
        const double got = element_load(o->type, bytes + i * element_size(o->type));
        if (got != pattern.at[i % pattern.count]) {
            print_error("Element %" PRId64 " is %g, not %g\n", i, got,
                        pattern.at[i % pattern.count]);
            break;
        }
    }
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
    return is_right;
}

static dnnl_memory_t new_memory(const device *d, const operand *o)
{
    dnnl_memory_desc_t desc;
    dnnl_memory_t memory;
    assert_ok(operand_describe(o, d->lib, &desc));
    assert_ok(dnnl_memory_create(&memory, desc, d->engine, ALLOCATE));
    dnnl_memory_desc_destroy(desc);
    return memory;
}

/* The destination is the last operand. */
static void assert_holds(void **state, const repeating *r)
{
    const device *d = *state;
    const problem *p = &r->problem;
    const int last = p->operand_count - 1;
    int64_t largest = 0;
    assert_ok(anydnn_engine_query(d->engine, anydnn_query_largest_allocation_s64, &largest));
    for (const operand *o = p->operands; o <= p->operands + last; o++)
        if (!getenv("ANYDNN_TEST_HUGE") || operand_elements(o) * element_size(o->type) > largest)
            skip();

    dnnl_primitive_desc_t pd;
    const char *name;
    assert_ok(problem_describe(p, d, &pd));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name));
    print_message("%s\n", name);
    dnnl_primitive_t primitive = primitive_from(pd);
    dnnl_exec_arg_t args[MAX_OPERANDS];
    for (int i = last; i >= 0; i--) {
        const operand *o = &p->operands[i];
        args[i] = (dnnl_exec_arg_t){o->key, o->in_place ? args[last].memory : new_memory(d, o)};
        if (i < last || !p->operands[0].in_place)
            fill(args[i].memory, o, i < last ? r->patterns[i] : LIST(99));
    }
    assert_ok(dnnl_primitive_execute(primitive, d->stream, p->operand_count, args));
    assert_ok(dnnl_stream_wait(d->stream));
    const bool is_right = repeats(args[last].memory, &p->operands[last], r->patterns[last]);
    for (int i = 0; i <= last; i++)
        if (!p->operands[i].in_place)
            dnnl_memory_destroy(args[i].memory);
    dnnl_primitive_destroy(primitive);
    assert_true(is_right);
}

static void convolve_ones(void **state, dnnl_data_type_t type, dnnl_format_tag_t tag)
{
    repeating r = repeating_of(&convolution_family, dnnl_convolution_direct);
    r.problem.window = (sliding_window){3, {1, 1, 1}, {1, 1, 1}};
    repeat(&r, DNNL_ARG_SRC, type, LIST(1, 32, 256, 512, 512), LIST(1))->layout.tag = tag;
    repeat(&r, DNNL_ARG_WEIGHTS, type, LIST(1, 32, 1, 1, 1), LIST(1));
    repeat(&r, DNNL_ARG_DST, type, LIST(1, 1, 256, 512, 512), LIST(32))->layout.tag = tag;
    assert_holds(state, &r);
}

static void pointwise_convolution(void **state)
{
    convolve_ones(state, dnnl_f32, dnnl_ncdhw);
}

static void pointwise_convolution_on_matrix_units(void **state)
{
    convolve_ones(state, dnnl_bf16, dnnl_ndhwc);
}

/* The taps of an output are 128 neighbouring elements, which add up to 255, 256 or 257. */
static void convolution_with_taps(void **state)
{
    repeating r = repeating_of(&convolution_family, dnnl_convolution_direct);
    r.problem.window = (sliding_window){2, {1, 2}, {1, 2}};
    repeat(&r, DNNL_ARG_SRC, dnnl_bf16, LIST(ROWS_PAST_31, 64, 8, 8), LIST(1, 2, 3))->layout.tag =
        dnnl_nhwc;
    repeat(&r, DNNL_ARG_WEIGHTS, dnnl_bf16, LIST(1, 64, 1, 2), LIST(1));
    repeat(&r, DNNL_ARG_DST, dnnl_f32, LIST(ROWS_PAST_31, 1, 8, 4), LIST(255, 256, 257))
        ->layout.tag = dnnl_nhwc;
    assert_holds(state, &r);
}

static void product_of_a_huge_factor(void **state)
{
    repeating r = repeating_of(&matmul_family, 0);
    repeat(&r, DNNL_ARG_SRC, dnnl_f16, LIST(ROWS_PAST_31, 4096), LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_WEIGHTS, dnnl_f16, LIST(4096, 2), LIST(1));
    repeat(&r, DNNL_ARG_DST, dnnl_f32, LIST(ROWS_PAST_31, 2),
           LIST(8191, 8191, 8192, 8192, 8193, 8193));
    assert_holds(state, &r);
}

static void product_with_a_huge_result(void **state)
{
    repeating r = repeating_of(&matmul_family, 0);
    repeat(&r, DNNL_ARG_SRC, dnnl_bf16, LIST(ROWS_PAST_31, 16), LIST(1));
    repeat(&r, DNNL_ARG_WEIGHTS, dnnl_bf16, LIST(16, 4104), LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_DST, dnnl_bf16, LIST(ROWS_PAST_31, 4104), LIST(16, 32, 48));
    assert_holds(state, &r);
}

static void eltwise_in_place(void **state)
{
    repeating r = repeating_of(&eltwise_family, dnnl_eltwise_linear);
    r.problem.alpha = 2;
    const list shape = LIST(ROWS_PAST_32 * 4096 + 5);
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, shape, LIST(1, 2, 3))->in_place = true;
    repeat(&r, DNNL_ARG_DST, dnnl_u8, shape, LIST(2, 4, 6));
    assert_holds(state, &r);
}

/* Element (i, j) has the value number 2i + j, and goes to a place of number i + 2j. */
static void transposition(void **state)
{
    repeating r = repeating_of(&reorder_family, 0);
    const list shape = LIST(ROWS_PAST_31 + 2, 4097);
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, shape, LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_DST, dnnl_u8, shape, LIST(1, 3, 2))->layout.tag = dnnl_ba;
    assert_holds(state, &r);
}

static void sums_of_rows(void **state)
{
    repeating r = repeating_of(&reduction_family, dnnl_reduction_sum);
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, LIST(ROWS_PAST_32, 4096), LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_DST, dnnl_f32, LIST(ROWS_PAST_32, 1), LIST(8191, 8192, 8193));
    assert_holds(state, &r);
}

static void maximum_of_one_row(void **state)
{
    repeating r = repeating_of(&reduction_family, dnnl_reduction_max);
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, LIST(ROWS_PAST_31 * 4096), LIST(1, 3, 2));
    repeat(&r, DNNL_ARG_DST, dnnl_f32, LIST(1), LIST(3));
    assert_holds(state, &r);
}

static void softmax_in_place(void **state)
{
    repeating r = repeating_of(&softmax_family, dnnl_softmax_accurate);
    r.problem.axis = 1;
    const list shape = LIST(ROWS_PAST_31 * 3, 1536);
    repeat(&r, DNNL_ARG_SRC, dnnl_bf16, shape, LIST(7, -1000, 7))->in_place = true;
    repeat(&r, DNNL_ARG_DST, dnnl_bf16, shape, LIST(0x1p-10, 0, 0x1p-10));
    assert_holds(state, &r);
}

static void max_pooling(void **state)
{
    repeating r = repeating_of(&pooling_family, dnnl_pooling_max);
    r.problem.window = (sliding_window){1, {2}, {2}};
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, LIST(ROWS_PAST_31, 64, 64), LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_DST, dnnl_u8, LIST(ROWS_PAST_31, 64, 32), LIST(2, 3, 3));
    assert_holds(state, &r);
}

/* On a GPU, each output has a work-item of its own. */
static void pooling_with_2_to_the_32_outputs(void **state)
{
    repeating r = repeating_of(&pooling_family, dnnl_pooling_max);
    r.problem.window = (sliding_window){1, {1}, {1}};
    const list shape = LIST(ROWS_PAST_32 + 1, 64, 64);
    repeat(&r, DNNL_ARG_SRC, dnnl_u8, shape, LIST(1, 2, 3));
    repeat(&r, DNNL_ARG_DST, dnnl_u8, shape, LIST(1, 2, 3));
    assert_holds(state, &r);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(pointwise_convolution),
        cmocka_unit_test(pointwise_convolution_on_matrix_units),
        cmocka_unit_test(convolution_with_taps),
        cmocka_unit_test(product_of_a_huge_factor),
        cmocka_unit_test(product_with_a_huge_result),
        cmocka_unit_test(eltwise_in_place),
        cmocka_unit_test(transposition),
        cmocka_unit_test(sums_of_rows),
        cmocka_unit_test(maximum_of_one_row),
        cmocka_unit_test(softmax_in_place),
        cmocka_unit_test(max_pooling),
        cmocka_unit_test(pooling_with_2_to_the_32_outputs),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
