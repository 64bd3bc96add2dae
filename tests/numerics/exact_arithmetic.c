/* Results that a pass through f32 would spoil: large integers, f64, and conversions that must round
 * only once. No tolerance is allowed. */
#include "support/unit_examples.h"

static void assert_binary(void **state, dnnl_alg_kind_t algorithm, list x, list y, list result)
{
    example e = example_of(&binary_family, algorithm);
    add(&e, DNNL_ARG_SRC_0, dnnl_s32, LIST(70), x);
    add(&e, DNNL_ARG_SRC_1, dnnl_s32, LIST(70), y);
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(70), result);
    assert_true(holds(state, &e));
}

static void s32_arithmetic_is_exact_and_saturates(void **state)
{
    assert_binary(state, dnnl_binary_sub, LIST(1700000001, INT32_MIN), LIST(1700000000, 1),
                  LIST(1, INT32_MIN));
    assert_binary(state, dnnl_binary_add, LIST(16777216, INT32_MAX), LIST(1, 5),
                  LIST(16777217, INT32_MAX));
    assert_binary(state, dnnl_binary_mul, LIST(46339, 65536, -65536), LIST(46339, 65536, 65537),
                  LIST(2147302921, INT32_MAX, INT32_MIN));
    assert_binary(state, dnnl_binary_max, LIST(16777217), LIST(16777216), LIST(16777217));
}

static void s32_quotients_round_to_even(void **state)
{
    assert_binary(state, dnnl_binary_div, LIST(2000000001, 2000000003, -2000000003, INT32_MIN, 7),
                  LIST(2, 2, 2, -1, 0),
                  LIST(1000000000, 1000000002, -1000000002, INT32_MAX, INT32_MAX));
}

static void s32_comparisons_see_every_bit(void **state)
{
    assert_binary(state, dnnl_binary_eq, LIST(16777217, 16777216), LIST(16777216), LIST(0, 1));
    assert_binary(state, dnnl_binary_lt, LIST(INT32_MAX - 1, INT32_MAX), LIST(INT32_MAX),
                  LIST(1, 0));
}

static void an_s32_bias_joins_an_integer_product_exactly(void **state)
{
    example e = example_of(&matmul_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_u8, LIST(3, 1025), LIST(255));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_s8, LIST(1025, 5), LIST(127));
    add(&e, DNNL_ARG_BIAS, dnnl_s32, LIST(1, 5), LIST(2));
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(3, 5), LIST(33194627));
    assert_true(holds(state, &e));
}

static void a_sum_of_many_s32_sources_is_exact(void **state)
{
    example e = example_of(&sum_family, 0);
    e.problem.alpha = 1;
    for (int i = 0; i < 13; i++)
        add(&e, DNNL_ARG_MULTIPLE_SRC + i, dnnl_s32, LIST(9), LIST(i == 0 ? 16777217 : 0));
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(9), LIST(16777217));
    assert_true(holds(state, &e));
}

static void s32_reductions_are_exact(void **state)
{
    const struct {
        dnnl_alg_kind_t algorithm;
        double length;
        list terms;
        double result;
    } cases[] = {
        {dnnl_reduction_sum, 3000, LIST(2000000001, -2000000000), 1500},
        {dnnl_reduction_sum, 600000, LIST(2000000001, -2000000000), 300000},
        {dnnl_reduction_mean, 3000, LIST(2000000001, 2000000003, 2000000005), 2000000003},
        {dnnl_reduction_max, 3000, LIST(16777216, 16777217, 5), 16777217},
        {dnnl_reduction_min, 3000, LIST(-16777216, -16777217, 5), -16777217},
        {dnnl_reduction_mul, 19, LIST(3), 1162261467},
        {dnnl_reduction_mul, 3001, LIST(-3), INT32_MIN},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        example e = example_of(&reduction_family, cases[i].algorithm);
        add(&e, DNNL_ARG_SRC, dnnl_s32, LIST(2, cases[i].length), cases[i].terms);
        add(&e, DNNL_ARG_DST, dnnl_s32, LIST(2, 1), LIST(cases[i].result));
        assert_true(holds(state, &e));
    }
}

static void f64_has_f64_constants(void **state)
{
    if (!has_f64(*state))
        skip();
    example e = example_of(&layer_norm_family, 0);
    e.problem.flags = dnnl_rms_norm;
    add(&e, DNNL_ARG_SRC, dnnl_f64, LIST(2, 3), LIST(1));
    add(&e, DNNL_ARG_DST, dnnl_f64, LIST(2, 3), LIST(1));
    assert_true(holds(state, &e));
}

static void the_variance_of_small_integers_is_exact(void **state)
{
    example e = example_of(&layer_norm_family, 0);
    e.problem.propagation = dnnl_forward_training;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 10), LIST(1, 9));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 10), LIST(-1, 1));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(2), LIST(5));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(2), LIST(16));
    assert_true(holds(state, &e));
}

static void assert_converts(void **state, dnnl_data_type_t from, double value, dnnl_data_type_t to,
                            double result)
{
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, from, LIST(40), LIST(value, -value));
    add(&e, DNNL_ARG_DST, to, LIST(40), LIST(result, -result));
    assert_true(holds(state, &e));
}

/* Each value is just above a tie of the narrow type, and on it once it is rounded to f32. */
static void conversions_round_once(void **state)
{
    assert_converts(state, dnnl_s32, 0x1p30 + 0x1p22 + 1, dnnl_bf16, 0x1p30 + 0x1p23);
    if (!has_f64(*state))
        skip();
    assert_converts(state, dnnl_f64, 1 + 0x1p-11 + 0x1p-40, dnnl_f16, 1 + 0x1p-10);
    assert_converts(state, dnnl_f64, 1 + 0x1p-8 + 0x1p-40, dnnl_bf16, 1 + 0x1p-7);
    assert_converts(state, dnnl_f64, 1 + 0x1p-4 + 0x1p-40, dnnl_f8_e4m3, 1 + 0x1p-3);
    assert_converts(state, dnnl_f64, 1 + 0x1p-3 + 0x1p-40, dnnl_f8_e5m2, 1 + 0x1p-2);
}

/* The processor's own conversion takes subnormals for zero. */
static void bf16_takes_ties_to_even_and_keeps_subnormals(void **state)
{
    const list ties = LIST(1 + 0x1p-8, 1 + 0x3p-8, -1 - 0x1p-8 - 0x1p-23),
               rounded_ties = LIST(1, 1 + 0x1p-6, -1 - 0x1p-7);
    const list tiny = LIST(0x1p-130, 1 + 0x3p-8, -0x3p-134, 0x1p-126 - 0x1p-149),
               rounded_tiny = LIST(0x1p-130, 1 + 0x1p-6, -0x1p-132, 0x1p-126);
    for (int has_subnormals = 0; has_subnormals < 2; has_subnormals++) {
        example e = example_of(&reorder_family, 0);
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(301), has_subnormals ? tiny : ties);
        add(&e, DNNL_ARG_DST, dnnl_bf16, LIST(301), has_subnormals ? rounded_tiny : rounded_ties);
        assert_true(holds(state, &e));
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(s32_arithmetic_is_exact_and_saturates),
        cmocka_unit_test(s32_quotients_round_to_even),
        cmocka_unit_test(s32_comparisons_see_every_bit),
        cmocka_unit_test(an_s32_bias_joins_an_integer_product_exactly),
        cmocka_unit_test(a_sum_of_many_s32_sources_is_exact),
        cmocka_unit_test(s32_reductions_are_exact),
        cmocka_unit_test(f64_has_f64_constants),
        cmocka_unit_test(the_variance_of_small_integers_is_exact),
        cmocka_unit_test(conversions_round_once),
        cmocka_unit_test(bf16_takes_ties_to_even_and_keeps_subnormals),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
