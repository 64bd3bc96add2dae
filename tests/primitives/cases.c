/* Inputs that have broken libraries of this kind, with their right results, on every engine. */
#include "support/unit_examples.h"

#include <math.h>

static void integer_products_do_not_saturate_midway(void **state)
{
    example e = example_of(&matmul_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_u8, LIST(1, 2), LIST(255));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_s8, LIST(2, 1), LIST(127));
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(1, 1), LIST(64770));
    assert_true(holds(state, &e));
}

static void saturation_follows_the_post_ops(void **state)
{
    example e = example_of(&convolution_family, dnnl_convolution_direct);
    set_square_window(&e, 1);
    add(&e, DNNL_ARG_SRC, dnnl_s8, LIST(1, 1, 1, 1), LIST(100));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_s8, LIST(1, 1, 1, 1), LIST(2));
    add(&e, DNNL_ARG_DST, dnnl_s8, LIST(1, 1, 1, 1), LIST(100));
    add_sum(&e, 1, -100);
    assert_true(holds(state, &e));
}

static void conversions_reach_their_bounds(void **state)
{
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(6), LIST(3e9, -3e9, 0x1p31, 2147483520, INFINITY, 2.5));
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(6),
        LIST(INT32_MAX, INT32_MIN, INT32_MAX, 2147483520, INT32_MAX, 2));
    assert_true(holds(state, &e));
}

static void products_saturate_at_the_bounds_of_their_destination(void **state)
{
    const struct {
        dnnl_data_type_t type;
        list results;
    } rows[] = {{dnnl_s32, LIST(INT32_MAX, INT32_MIN)}, {dnnl_u8, LIST(255, 0)}};
    for (int i = 0; i < LENGTH(rows); i++) {
        example e = example_of(&matmul_family, 0);
        add(&e, DNNL_ARG_SRC, dnnl_u8, LIST(33, 64), LIST(255));
        add(&e, DNNL_ARG_WEIGHTS, dnnl_s8, LIST(64, 34), LIST(127, -128));
        add(&e, DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, dnnl_f32, LIST(1), LIST(2048));
        add(&e, DNNL_ARG_DST, rows[i].type, LIST(33, 34), rows[i].results);
        assert_true(holds(state, &e));
    }
}

/* Each sum passes the largest value of its tensors' type on its way. */
static void sums_are_wider_than_their_terms(void **state)
{
    const struct {
        dnnl_data_type_t type;
        double value;
    } rows[] = {{dnnl_u8, 255}, {dnnl_f16, 49152}};
    for (int i = 0; i < LENGTH(rows); i++) {
        const list value = LIST(rows[i].value);
        example pooling = example_of(&pooling_family, dnnl_pooling_avg_include_padding);
        set_square_window(&pooling, 32);
        add(&pooling, DNNL_ARG_SRC, rows[i].type, LIST(1, 16, 32, 32), value)->layout.tag =
            dnnl_nhwc;
        add(&pooling, DNNL_ARG_DST, rows[i].type, LIST(1, 16, 1, 1), value)->layout.tag = dnnl_nhwc;
        assert_true(holds(state, &pooling));

        example mean = example_of(&reduction_family, dnnl_reduction_mean);
        add(&mean, DNNL_ARG_SRC, rows[i].type, LIST(3, 1024), value);
        add(&mean, DNNL_ARG_DST, rows[i].type, LIST(3, 1), value);
        assert_true(holds(state, &mean));
    }
}

/* One sum in f32 would stop growing at 2^24. */
static void pooling_takes_a_whole_large_image(void **state)
{
    example e = example_of(&pooling_family, dnnl_pooling_avg_exclude_padding);
    set_square_window(&e, 4100);
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 1, 4100, 4100), LIST(1));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 1, 1, 1), LIST(1));
    assert_true(holds(state, &e));
}

static void softmax_is_right_at_the_extremes(void **state)
{
    const list inputs = LIST(3e38, -3e38, 3e38, -1e30, -INFINITY, -1e30);
    example e = example_of(&softmax_family, dnnl_softmax_accurate);
    e.problem.axis = 1;
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 3), inputs);
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 3), LIST(0.5, 0, 0.5));
    assert_true(holds(state, &e));

    e = example_of(&softmax_family, dnnl_softmax_log);
    e.problem.axis = 1;
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 3), LIST(1e6, 0, -INFINITY));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 3), LIST(0, -1e6, -INFINITY));
    assert_true(holds(state, &e));
}

static void a_maximum_of_s32_is_exact(void **state)
{
    example e = example_of(&pooling_family, dnnl_pooling_max);
    e.problem.window = (sliding_window){1, {2}, {2}};
    add(&e, DNNL_ARG_SRC, dnnl_s32, LIST(1, 1, 4),
        LIST(16777216, 16777217, INT32_MIN + 1, INT32_MIN));
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(1, 1, 2), LIST(16777217, INT32_MIN + 1));
    assert_true(holds(state, &e));
}

static void s32_is_copied_exactly(void **state)
{
    const list beyond_f32 = LIST(16777217, INT32_MAX - 1, INT32_MIN + 1, -1);
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_s32, LIST(2, 2), beyond_f32);
    add(&e, DNNL_ARG_DST, dnnl_s32, LIST(2, 2), beyond_f32)->layout.tag = dnnl_ba;
    assert_true(holds(state, &e));
}

static void eltwise_is_right_at_the_extremes(void **state)
{
    const list inputs = LIST(100, -100, INFINITY, -INFINITY, NAN);
    const list rectified = LIST(100, 0, INFINITY, 0, NAN);
    const struct {
        post_op function;
        list results;
    } rows[] = {
        {{dnnl_eltwise, dnnl_eltwise_relu}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_soft_relu, 1}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_gelu_erf}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_gelu_tanh}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_swish, 1}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_mish}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_hardswish, 0.25f, 0.5f}, rectified},
        {{dnnl_eltwise, dnnl_eltwise_logistic}, LIST(1, 0, 1, 0, NAN)},
        {{dnnl_eltwise, dnnl_eltwise_clip, -1, 6}, LIST(6, -1, 6, -1, NAN)},
        {{dnnl_eltwise, dnnl_eltwise_exp}, LIST(INFINITY, 0, INFINITY, 0, NAN)},
    };
    int failures = 0;
    for (int i = 0; i < LENGTH(rows); i++) {
        example e = example_of(&eltwise_family, rows[i].function.algorithm);
        e.problem.alpha = rows[i].function.alpha;
        e.problem.beta = rows[i].function.beta;
        e.solution.tolerance = ROUNDED;
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(inputs.count), inputs);
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(inputs.count), rows[i].results);
        failures += !holds(state, &e);
    }
    assert_int_equal(failures, 0);
}

static void binary_max_and_min_keep_nan(void **state)
{
    example e = example_of(&binary_family, dnnl_binary_max);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(4), LIST(NAN, 1, 1, 1));
    add(&e, DNNL_ARG_SRC_1, dnnl_f32, LIST(4), LIST(2, NAN, 2, 2));
    add(&e, post_op_key(0, DNNL_ARG_SRC_1), dnnl_f32, LIST(4), LIST(3, 3, NAN, 3));
    add_post_op(&e, (post_op){dnnl_binary, dnnl_binary_min});
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(4), LIST(NAN, NAN, NAN, 2));
    assert_true(holds(state, &e));
}

static void max_pooling_keeps_nan_and_infinity(void **state)
{
    /* The channels: all NaN, all -inf, and ones with a NaN in the middle. */
    example e = example_of(&pooling_family, dnnl_pooling_max);
    set_square_window(&e, 3);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 3, 3, 3), LIST(1));
    double *src = e.solution.inputs.of[0];
    for (int i = 0; i < 18; i++)
        src[i] = i < 9 ? NAN : -INFINITY;
    src[22] = NAN;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 3, 1, 1), LIST(NAN, -INFINITY, NAN));
    assert_true(holds(state, &e));
}

static void max_of_padding_alone_is_the_lowest_value(void **state)
{
    example e = example_of(&pooling_family, dnnl_pooling_max);
    e.problem.window = (sliding_window){1, {2}, {1}, .pad_before = {2}, .pad_after = {2}};
    add(&e, DNNL_ARG_SRC, dnnl_f16, LIST(1, 1, 2), LIST(-INFINITY, -3));
    add(&e, DNNL_ARG_DST, dnnl_f16, LIST(1, 1, 5), LIST(-65504, -INFINITY, -3, -3, -65504));
    assert_true(holds(state, &e));
}

static void batches_exceed_the_grid_limit(void **state)
{
    const device *d = *state;
    if (d->is_processor && d->engine != d->host)
        skip(); /* it has no such limit, and takes a minute over so many groups */
    const double batch = 65537;
    example product = example_of(&matmul_family, 0);
    add(&product, DNNL_ARG_SRC, dnnl_f32, LIST(batch, 1, 1), LIST(1, 2, 3));
    add(&product, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(batch, 1, 1), LIST(2));
    add(&product, DNNL_ARG_DST, dnnl_f32, LIST(batch, 1, 1), LIST(2, 4, 6));
    assert_true(holds(state, &product));

    example pooling = example_of(&pooling_family, dnnl_pooling_max);
    set_square_window(&pooling, 1);
    add(&pooling, DNNL_ARG_SRC, dnnl_f32, LIST(batch, 1, 1, 1), LIST(1, 2, 3));
    add(&pooling, DNNL_ARG_DST, dnnl_f32, LIST(batch, 1, 1, 1), LIST(1, 2, 3));
    assert_true(holds(state, &pooling));

    example softmax = example_of(&softmax_family, dnnl_softmax_accurate);
    softmax.problem.axis = 1;
    softmax.solution.tolerance = ROUNDED;
    add(&softmax, DNNL_ARG_SRC, dnnl_f32, LIST(batch, 2), LIST(3));
    add(&softmax, DNNL_ARG_DST, dnnl_f32, LIST(batch, 2), LIST(0.5));
    assert_true(holds(state, &softmax));
}

static void empty_reorder_writes_nothing(void **state)
{
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(0, 16, 8, 8), LIST(0));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(0, 16, 8, 8), LIST(0))->layout.tag = dnnl_nhwc;
    assert_true(holds(state, &e));
}

static void empty_sum_is_zero(void **state)
{
    example e = example_of(&matmul_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(6, 0), LIST(0));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(0, 5), LIST(0));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(6, 5), LIST(0));
    assert_true(holds(state, &e));
}

static void an_empty_image_gives_an_empty_image(void **state)
{
    example e = example_of(&pooling_family, dnnl_pooling_max);
    e.problem.window = (sliding_window){1, {1}, {2}};
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 3, 0), LIST(0));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 3, 0), LIST(0));
    assert_true(holds(state, &e));
}

static void zero_window_stride_is_refused(void **state)
{
    example e = example_of(&pooling_family, dnnl_pooling_max);
    set_square_window(&e, 3);
    e.problem.window.strides[1] = 0;
    problem_add(&e.problem, DNNL_ARG_SRC, dnnl_f32, 4, (dnnl_dims_t){1, 1, 3, 3});
    problem_add(&e.problem, DNNL_ARG_DST, dnnl_f32, 4, (dnnl_dims_t){1, 1, 1, 1});
    dnnl_primitive_desc_t pd;
    assert_status(problem_describe(&e.problem, *state, &pd), dnnl_invalid_arguments);
}

/* The runner checks that the parent's other element stays as it was. */
static void reorder_honours_a_view_offset(void **state)
{
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1), LIST(35));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1), LIST(35))->layout.before[0] = 1;
    assert_true(holds(state, &e));
}

/* The runner dirties the padding beforehand, and checks that it is zero afterwards. */
static void reorder_cleans_padding(void **state)
{
    const list shape = LIST(1, 17, 9, 5), values = LIST(1, 2, 3, 4, 5, 6, 7);
    example e = example_of(&reorder_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, shape, values)->layout.tag = dnnl_nChw16c;
    add(&e, DNNL_ARG_DST, dnnl_f32, shape, values)->layout.tag = dnnl_nChw4c;
    assert_true(holds(state, &e));
}

static void zero_tensor_stride_repeats(void **state)
{
    example e = example_of(&binary_family, dnnl_binary_add);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 3), LIST(10, 20, 30));
    add(&e, DNNL_ARG_SRC_1, dnnl_f32, LIST(2, 3), LIST(1, 1, 1, 4, 4, 4))->layout.strides[0] = 3;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 3), LIST(11, 21, 31, 14, 24, 34));
    assert_true(holds(state, &e));
}

static void batch_axes_may_be_permuted(void **state)
{
    example e = example_of(&matmul_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 1, 2, 3), LIST(1));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(3, 1, 3, 3), LIST(0))->layout.tag = dnnl_acbd;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(3, 1, 2, 3), LIST(0));
    for (int batch = 0; batch < 3; batch++) {
        for (int i = 0; i < 9; i++)
            e.solution.inputs.of[1][9 * batch + i] = batch + 1;
        for (int i = 0; i < 6; i++)
            e.solution.outputs.of[2][6 * batch + i] = 3 * (batch + 1);
    }
    assert_true(holds(state, &e));
}

static void post_op_operand_may_be_the_destination(void **state)
{
    example e = example_of(&inner_product_family, 0);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 2), LIST(1));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(2, 2), LIST(1));
    add(&e, post_op_key(0, DNNL_ARG_SRC_1), dnnl_f32, LIST(2, 2), LIST(3))->in_place = true;
    add_post_op(&e, (post_op){dnnl_binary, dnnl_binary_mul});
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 2), LIST(6));
    assert_true(holds(state, &e));
}

static void tile_edges_are_scaled_once(void **state)
{
    example e = example_of(&matmul_family, 0);
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(7, 7), LIST(1));
    add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(7, 7), LIST(1));
    add(&e, DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, dnnl_f32, LIST(1), LIST(3.14f));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(7, 7), LIST(25.12));
    add_sum(&e, 3.14f, 1);
    assert_true(holds(state, &e));
}

static void caches_tell_layouts_apart(void **state)
{
    const dnnl_format_tag_t tags[] = {dnnl_nchw, dnnl_nhwc};
    for (int i = 0; i < LENGTH(tags); i++) {
        example e = example_of(&pooling_family, dnnl_pooling_max);
        set_square_window(&e, 32);
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(4, 32, 32, 32), LIST(0))->layout.tag = tags[i];
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(4, 32, 1, 1), LIST(0))->layout.tag = tags[i];
        for (int plane = 0; plane < 4 * 32; plane++)
            e.solution.inputs.of[0][1024 * plane + 7 * plane] = e.solution.outputs.of[1][plane] =
                plane + 1;
        assert_true(holds(state, &e));
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_products_do_not_saturate_midway),
        cmocka_unit_test(saturation_follows_the_post_ops),
        cmocka_unit_test(conversions_reach_their_bounds),
        cmocka_unit_test(products_saturate_at_the_bounds_of_their_destination),
        cmocka_unit_test(sums_are_wider_than_their_terms),
        cmocka_unit_test(pooling_takes_a_whole_large_image),
        cmocka_unit_test(softmax_is_right_at_the_extremes),
        cmocka_unit_test(a_maximum_of_s32_is_exact),
        cmocka_unit_test(s32_is_copied_exactly),
        cmocka_unit_test(eltwise_is_right_at_the_extremes),
        cmocka_unit_test(binary_max_and_min_keep_nan),
        cmocka_unit_test(max_pooling_keeps_nan_and_infinity),
        cmocka_unit_test(max_of_padding_alone_is_the_lowest_value),
        cmocka_unit_test(batches_exceed_the_grid_limit),
        cmocka_unit_test(empty_reorder_writes_nothing),
        cmocka_unit_test(empty_sum_is_zero),
        cmocka_unit_test(an_empty_image_gives_an_empty_image),
        cmocka_unit_test(zero_window_stride_is_refused),
        cmocka_unit_test(reorder_honours_a_view_offset),
        cmocka_unit_test(reorder_cleans_padding),
        cmocka_unit_test(zero_tensor_stride_repeats),
        cmocka_unit_test(batch_axes_may_be_permuted),
        cmocka_unit_test(post_op_operand_may_be_the_destination),
        cmocka_unit_test(tile_edges_are_scaled_once),
        cmocka_unit_test(caches_tell_layouts_apart),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
