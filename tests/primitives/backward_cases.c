/* Gradients whose right values are known, on every engine. */
#include "support/unit_examples.h"

#include <math.h>

/* The two layouts must not share a cached primitive. Each channel's maximum is in its own place. */
static void pooling_is_right_in_one_layout_after_another(void **state)
{
    enum { SIDE = 32, PLANES = 4 * 32 };
    const dnnl_format_tag_t tags[] = {dnnl_nchw, dnnl_nhwc};
    for (int i = 0; i < LENGTH(tags); i++) {
        example e = example_of(&pooling_backward_family, dnnl_pooling_max);
        e.problem.window = (sliding_window){2, {SIDE, SIDE}, {SIDE, SIDE}};
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(4, 32, SIDE, SIDE), LIST(-1));
        add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(4, 32, 1, 1), LIST(1, 2, 3))->layout.tag =
            tags[i];
        add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(4, 32, SIDE, SIDE), LIST(0))->layout.tag =
            tags[i];
        for (int plane = 0; plane < PLANES; plane++) {
            const int argmax = plane * SIDE * SIDE + plane * 7;
            e.solution.inputs.of[0][argmax] = 5;
            e.solution.outputs.of[2][argmax] = 1 + plane % 3;
        }
        assert_true(holds(state, &e));
    }
}

static void gated_derivatives_are_right_at_the_extremes(void **state)
{
    const dnnl_alg_kind_t algorithms[] = {dnnl_eltwise_gelu_erf, dnnl_eltwise_gelu_tanh,
                                          dnnl_eltwise_swish, dnnl_eltwise_mish};
    for (int i = 0; i < LENGTH(algorithms); i++) {
        example e = example_of(&eltwise_backward_family, algorithms[i]);
        e.problem.alpha = 1;
        e.solution.tolerance = ROUNDED;
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(7),
            LIST(100, -100, 1e30, -1e30, INFINITY, -INFINITY, NAN));
        add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(7), LIST(3));
        add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(7), LIST(3, 0, 3, 0, 3, 0, NAN));
        assert_true(holds(state, &e));
    }
}

static void an_empty_batch_gives_zero_gradients(void **state)
{
    example e = example_of(&convolution_backward_family, dnnl_convolution_direct);
    e.problem.propagation = dnnl_backward_weights;
    set_square_window(&e, 2);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(0, 2, 3, 3), LIST(1));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(0, 5, 2, 2), LIST(1));
    add(&e, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(5, 2, 2, 2), LIST(0));
    add(&e, DNNL_ARG_DIFF_BIAS, dnnl_f32, LIST(5), LIST(0));
    assert_true(holds(state, &e));
}

/* The one window hangs over the end of the image. */
static void an_empty_image_gives_zero_gradients(void **state)
{
    example e = example_of(&convolution_backward_family, dnnl_convolution_direct);
    e.problem.propagation = dnnl_backward_weights;
    e.problem.window = (sliding_window){1, {1}, {3}};
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(2, 2, 0), LIST(1));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(2, 5, 1), LIST(1));
    add(&e, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(5, 2, 1), LIST(0));
    assert_true(holds(state, &e));
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(pooling_is_right_in_one_layout_after_another),
        cmocka_unit_test(gated_derivatives_are_right_at_the_extremes),
        cmocka_unit_test(an_empty_batch_gives_zero_gradients),
        cmocka_unit_test(an_empty_image_gives_zero_gradients),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
