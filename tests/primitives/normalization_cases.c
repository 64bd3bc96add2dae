/* Hand-worked cases of the normalisations, and of the primitives that fold or move elements, on
 * every engine. */
#include "support/unit_examples.h"
#include "support/unit_objects.h"

#include <math.h>

static void add_result(example *e, int key, list shape, list values)
{
    const int index = e->problem.operand_count;
    add(e, key, dnnl_f32, shape, values)->is_output = true;
    e->solution.outputs.of[index] = e->solution.inputs.of[index];
    e->solution.inputs.of[index] = NULL;
}

static void a_constant_is_normalised_to_zero(void **state)
{
    const struct {
        const family *family;
        list shape;
    } rows[] = {{&batch_norm_family, LIST(64, 512)},
                {&layer_norm_family, LIST(3, 777)},
                {&group_norm_family, LIST(2, 6, 77777)}};
    for (int i = 0; i < LENGTH(rows); i++) {
        example e = example_of(rows[i].family, 0);
        e.problem.epsilon = 1e-5f;
        e.problem.size = 2;
        add(&e, DNNL_ARG_SRC, dnnl_f32, rows[i].shape, LIST(1234.567f));
        add(&e, DNNL_ARG_DST, dnnl_f32, rows[i].shape, LIST(0));
        assert_true(holds(state, &e));
    }
}

/* A large batch is measured about the mean of its first sixteenth, which here is all outliers. */
static void the_first_images_may_be_unlike_the_rest(void **state)
{
    static const float levels[][2] = {{1000.1F, 0.3F}, {3e38F, -3e38F}, {1234.567F, 1234.567F}};
    const list shape = LIST(16, 8, 128, 257);
    for (int i = 0; i < (is_slow(*state) ? 1 : 2 * LENGTH(levels)); i++) {
        const float first = levels[i / 2][0], rest = levels[i / 2][1];
        const double outlier = first == rest ? 0 : sqrt(15);
        example e = example_of(&batch_norm_family, 0);
        e.problem.epsilon = 1e-5F;
        e.solution.tolerance = (accuracy){.relative = 2e-4};
        operand *x = add(&e, DNNL_ARG_SRC, dnnl_f32, shape, LIST(rest));
        operand *y = add(&e, DNNL_ARG_DST, dnnl_f32, shape, LIST(-outlier / 15));
        x->layout.tag = y->layout.tag = i % 2 ? dnnl_nchw : dnnl_nhwc;
        for (int64_t at = 0; at < operand_elements(x) / 16; at++) {
            e.solution.inputs.of[0][at] = first;
            e.solution.outputs.of[1][at] = outlier;
        }
        assert_true(holds(state, &e));
    }
}

static void groups_have_their_own_statistics(void **state)
{
    example e = example_of(&group_norm_family, 0);
    e.problem.propagation = dnnl_forward_training;
    e.problem.size = 2;
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 4, 2), LIST(1, 1, 3, 3, 10, 2, 2, 10))->layout.tag =
        dnnl_nwc;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 4, 2), LIST(-1, -1, 1, 1, 1, -1, -1, 1));
    add_result(&e, DNNL_ARG_MEAN, LIST(1, 2), LIST(2, 6));
    add_result(&e, DNNL_ARG_VARIANCE, LIST(1, 2), LIST(1, 16));
    assert_true(holds(state, &e));
}

static void batch_norm_exceeds_the_grid_limit(void **state)
{
    example e = example_of(&batch_norm_family, 0);
    e.problem.flags = dnnl_use_global_stats;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(65536, 1, 1, 1), LIST(3));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(65536, 1, 1, 1), LIST(1));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(1), LIST(1));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(1), LIST(4));
    assert_true(holds(state, &e));
}

/* oneDNN's CPU engine has no such fusion to compare with. */
static void the_addition_precedes_the_relu(void **state)
{
    example e = example_of(&batch_norm_family, 0);
    e.problem.flags = dnnl_use_global_stats | dnnl_fuse_norm_add_relu;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(3, 1), LIST(3, 3, -3));
    add(&e, DNNL_ARG_SRC_1, dnnl_f32, LIST(3, 1), LIST(1, -2, 5));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(3, 1), LIST(2, 0, 3));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(1), LIST(1));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(1), LIST(4));
    assert_true(holds(state, &e));
}

static void both_terms_get_the_gradient_that_passed_the_relu(void **state)
{
    example e = example_of(&batch_norm_backward_family, 0);
    e.problem.propagation = dnnl_backward_data;
    e.problem.flags = dnnl_use_global_stats | dnnl_fuse_norm_add_relu;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(3, 1), LIST(3, -3, 2));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(3, 1), LIST(4, 6, -8));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(3, 1), LIST(2, 0, -4));
    add_result(&e, DNNL_ARG_DIFF_SRC_1, LIST(3, 1), LIST(4, 0, -8));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(1), LIST(1));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(1), LIST(4));
    assert_true(holds(state, &e));
}

/* The derivatives of x / sqrt((x^2 + y^2) / 2) at (1, 7). */
static void the_rms_gradient_has_no_mean(void **state)
{
    example e = example_of(&layer_norm_backward_family, 0);
    e.problem.propagation = dnnl_backward_data;
    e.problem.flags = dnnl_rms_norm;
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 2), LIST(1, 7));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 2), LIST(1, 0));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 2), LIST(0.196, -0.028));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(1), LIST(25));
    assert_true(holds(state, &e));
}

static void an_empty_batch_has_statistics_of_zero(void **state)
{
    example e = example_of(&batch_norm_family, 0);
    e.problem.propagation = dnnl_forward_training;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(0, 2), LIST(0));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(0, 2), LIST(0));
    add_result(&e, DNNL_ARG_MEAN, LIST(2), LIST(0));
    add_result(&e, DNNL_ARG_VARIANCE, LIST(2), LIST(0));
    assert_true(holds(state, &e));
}

static example blocked_concat(int axis)
{
    example e = example_of(&concat_family, 0);
    e.problem.axis = axis;
    add(&e, DNNL_ARG_MULTIPLE_SRC, dnnl_f32, LIST(1, 1, 1, 1), LIST(1));
    add(&e, DNNL_ARG_MULTIPLE_SRC + 1, dnnl_f32, LIST(1, 1, 2, 1), LIST(2, 3));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 1, 3, 1), LIST(1, 2, 3));
    for (int i = 0; i < e.problem.operand_count; i++)
        e.problem.operands[i].layout.tag = dnnl_nChw8c;
    return e;
}

static void concat_joins_blocked_layouts(void **state)
{
    example e = blocked_concat(2);
    assert_true(holds(state, &e));
}

static void concat_refuses_a_negative_axis(void **state)
{
    example e = blocked_concat(-1);
    dnnl_primitive_desc_t pd;
    assert_int_equal(problem_describe(&e.problem, *state, &pd), dnnl_invalid_arguments);
    assert_error_mentions("no axis -1");
    solution_free(&e.solution);
}

static void a_maximum_keeps_nan_and_infinity(void **state)
{
    example e = example_of(&reduction_family, dnnl_reduction_max);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 2), LIST(NAN, 1, -INFINITY, -INFINITY));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2, 1), LIST(NAN, -INFINITY));
    assert_true(holds(state, &e));
}

static void taps_without_weight_are_not_read(void **state)
{
    example e = example_of(&resampling_family, dnnl_resampling_linear);
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 1, 2), LIST(1, INFINITY));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 1, 4), LIST(1, INFINITY, INFINITY, INFINITY));
    assert_true(holds(state, &e));
}

/* The second of two new elements lies halfway between old elements 44 and 45 of 60. */
static void a_tie_sends_the_gradient_to_the_element_that_was_read(void **state)
{
    example e = example_of(&resampling_family, dnnl_resampling_nearest);
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 1, 2), LIST(1, 2));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 1, 60), LIST(0));
    e.solution.outputs.of[1][15] = 1;
    e.solution.outputs.of[1][45] = 2;
    assert_true(holds(state, &e));
}

/* Of the destination. Consumes `pd`. */
static int64_t last_length(dnnl_primitive_desc_t pd)
{
    const dnnl_dims_t *dims;
    assert_ok(dnnl_memory_desc_query(dnnl_primitive_desc_query_md(pd, dnnl_query_dst_md, 0),
                                     dnnl_query_dims, &dims));
    const int64_t length = (*dims)[2];
    assert_ok(dnnl_primitive_desc_destroy(pd));
    return length;
}

static void a_missing_destination_is_worked_out(void **state)
{
    dnnl_engine_t engine = ((const device *)*state)->engine;
    dnnl_memory_desc_t src;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&src, 3, (dnnl_dims_t){1, 2, 5}, dnnl_f32, dnnl_abc));
    const_dnnl_memory_desc_t twice[] = {src, src};
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_concat_primitive_desc_create(&pd, engine, NULL, 2, 2, twice, NULL));
    assert_int_equal(last_length(pd), 10);
    assert_ok(dnnl_sum_primitive_desc_create(&pd, engine, NULL, 2, (float[]){1, 1}, twice, NULL));
    assert_int_equal(last_length(pd), 5);

    assert_ok(dnnl_resampling_forward_primitive_desc_create(&pd, engine, dnnl_forward_inference,
                                                            dnnl_resampling_nearest,
                                                            (float[]){1.5f}, src, NULL, NULL));
    const float *factors;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_factors, 0, &factors));
    assert_float_equal(factors[0], 1.4f, 0);
    assert_int_equal(last_length(pd), 7);
    assert_int_equal(dnnl_resampling_forward_primitive_desc_create(
                         &pd, engine, dnnl_forward_inference, dnnl_resampling_nearest,
                         (float[]){NAN}, src, NULL, NULL),
                     dnnl_invalid_arguments);
    assert_ok(dnnl_memory_desc_destroy(src));
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_is_normalised_to_zero),
        cmocka_unit_test(the_first_images_may_be_unlike_the_rest),
        cmocka_unit_test(groups_have_their_own_statistics),
        cmocka_unit_test(batch_norm_exceeds_the_grid_limit),
        cmocka_unit_test(the_addition_precedes_the_relu),
        cmocka_unit_test(both_terms_get_the_gradient_that_passed_the_relu),
        cmocka_unit_test(the_rms_gradient_has_no_mean),
        cmocka_unit_test(an_empty_batch_has_statistics_of_zero),
        cmocka_unit_test(concat_joins_blocked_layouts),
        cmocka_unit_test(concat_refuses_a_negative_axis),
        cmocka_unit_test(a_maximum_keeps_nan_and_infinity),
        cmocka_unit_test(taps_without_weight_are_not_read),
        cmocka_unit_test(a_tie_sends_the_gradient_to_the_element_that_was_read),
        cmocka_unit_test(a_missing_destination_is_worked_out),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
