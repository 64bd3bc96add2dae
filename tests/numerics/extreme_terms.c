/* Products and windows whose terms are infinite, far apart in size, or all padding. */
#include "support/elements.h"
#include "support/unit_walk.h"

#include <float.h>

static void the_maximum_of_padding_is_the_destinations_lowest_value(void **state)
{
    const dnnl_data_type_t types[] = {dnnl_u8,  dnnl_s8,   dnnl_f32,     dnnl_f16,
                                      dnnl_s32, dnnl_bf16, dnnl_f8_e5m2, dnnl_f8_e4m3};
    const int count = ((device *)*state)->engine == ((device *)*state)->host ? LENGTH(types)
                      : is_slow(*state)                                      ? 2
                                                                             : 4;
    for (int i = 0; i < count * count; i++) {
        const dnnl_data_type_t to = types[i % count];
        example e = example_of(&pooling_family, dnnl_pooling_max);
        e.problem.window = (sliding_window){1, {2}, {2}, {0}, {2}};
        add(&e, DNNL_ARG_SRC, types[i / count], LIST(1, 2, 2), LIST(3, 5));
        add(&e, DNNL_ARG_DST, to, LIST(1, 2, 2),
            LIST(element_is_integer(to) ? element_round(to, -FLT_MAX) : -element_limit(to), 5));
        assert_true(holds(state, &e));
    }
}

/* The second channel's tiny values must not suffer from the first's. */
static void assert_mean_is_finite(void **state, dnnl_alg_kind_t algorithm, dnnl_data_type_t type,
                                  dnnl_format_tag_t tag, double huge)
{
    const int64_t padding = algorithm == dnnl_pooling_avg_exclude_padding;
    const int64_t side = 18 + 2 * padding;
    example e = example_of(&pooling_family, algorithm);
    e.problem.window =
        (sliding_window){2, {3, 3}, {1, 1}, {0}, {padding, padding}, {padding, padding}};
    e.solution.tolerance = (accuracy){.relative = 1e-6};
    add(&e, DNNL_ARG_SRC, type, LIST(1, 2, 20, 20), LIST(0x1p-120))->layout.tag = tag;
    add(&e, DNNL_ARG_DST, type, LIST(1, 2, side, side), LIST(0x1p-120))->layout.tag = tag;
    for (int i = 0; i < 20 * 20; i++)
        e.solution.inputs.of[0][i] = huge;
    for (int i = 0; i < side * side; i++)
        e.solution.outputs.of[1][i] = huge;
    assert_true(holds(state, &e));
}

static void a_mean_of_huge_values_is_finite(void **state)
{
    assert_mean_is_finite(state, dnnl_pooling_avg_include_padding, dnnl_f32, dnnl_nchw, FLT_MAX);
    assert_mean_is_finite(state, dnnl_pooling_avg_exclude_padding, dnnl_bf16, dnnl_nhwc,
                          -0x1.8p127);
    if (has_f64(*state))
        assert_mean_is_finite(state, dnnl_pooling_avg_include_padding, dnnl_f64, dnnl_nhwc, 1e308);
}

static void a_bias_gradient_survives_huge_partial_sums(void **state)
{
    example e = example_of(&inner_product_backward_family, 0);
    e.problem.propagation = dnnl_backward_weights;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(5, 1), LIST(0));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(5, 1),
        LIST(0x1p127, 0x1p127, 0x1p127, -0x1p127, -0x1p127));
    add(&e, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(1, 1), LIST(0));
    add(&e, DNNL_ARG_DIFF_BIAS, dnnl_f32, LIST(1), LIST(0x1p127));
    assert_true(holds(state, &e));
}

typedef struct {
    dnnl_data_type_t type;
    double groups, channels, size, padding; /* each group has so many channels, in and out */
} padded_layer;

/* One weight of the last channel is infinite. Where it meets padding, the result is NaN. */
static bool padding_is_multiplied(void **state, padded_layer l, int tap)
{
    const double all = l.groups * l.channels;
    const int64_t padding = (int64_t)l.padding, size = (int64_t)l.size;
    const int64_t side = size + 2 * padding - 2;
    example e = example_of(&convolution_family, dnnl_convolution_direct);
    e.problem.window =
        (sliding_window){2, {3, 3}, {1, 1}, {0}, {padding, padding}, {padding, padding}};
    add(&e, DNNL_ARG_SRC, l.type, LIST(1, all, size, size), LIST(1))->layout.tag = dnnl_nhwc;
    const operand *weights =
        add(&e, DNNL_ARG_WEIGHTS, l.type, LIST(l.groups, l.channels, l.channels, 3, 3), LIST(0));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, all, side, side), LIST(0))->layout.tag = dnnl_nhwc;
    add_post_op(&e, (post_op){dnnl_eltwise, dnnl_eltwise_relu});
    e.solution.inputs.of[1][operand_elements(weights) - 9 + tap] = -INFINITY;
    double *last = e.solution.outputs.of[2] + ((int64_t)all - 1) * side * side;
    for (int64_t i = 0; i < side * side; i++) {
        const int64_t y = i / side + tap / 3 - padding, x = i % side + tap % 3 - padding;
        last[i] = y < 0 || y >= size || x < 0 || x >= size ? NAN : 0;
    }
    return holds_in_each_kernel(state, &e);
}

static void padding_is_zeros_that_are_multiplied(void **state)
{
    const padded_layer layers[] = {{dnnl_f32, 1, 16, 5, 1}, {dnnl_f32, 16, 1, 5, 1},
                                   {dnnl_f32, 1, 80, 2, 1}, {dnnl_f32, 1, 80, 19, 3},
                                   {dnnl_f16, 19, 1, 2, 3}, {dnnl_bf16, 1, 64, 9, 1},
                                   {dnnl_f16, 1, 3, 9, 1}};
    const device *d = *state;
    for (int i = 0; i < (is_slow(d) ? 2 : LENGTH(layers)); i++)
        for (int tap = 0; tap < 9; tap += 8)
            assert_true(padding_is_multiplied(state, layers[i], tap));
}

static void infinite_sources_meet_quantized_weights(void **state)
{
    const struct {
        dnnl_data_type_t source, weights;
        double point, huge;
    } rows[] = {{dnnl_bf16, dnnl_u4, 3, 0x1p126},
                {dnnl_f16, dnnl_s4, 0, 0x1p15},
                {dnnl_bf16, dnnl_u8, 200, 0x1p126}};
    for (int i = 0; i < (is_slow(*state) ? 1 : LENGTH(rows)); i++) {
        const double point = rows[i].point, huge = rows[i].huge;
        invocation c = {dnnl_matmul};
        array *src = ADD(&c, DNNL_ARG_SRC, rows[i].source, 3, 256);
        src->values[1] = INFINITY;
        src->values[256 + 255] = huge;
        src->values[512 + 130] = 1;
        filled(ADD(&c, DNNL_ARG_WEIGHTS, rows[i].weights, 256, 3),
               LIST(point + 4, point - 2, point))
            ->is_transposed = true;
        if (point != 0)
            filled(call_add_parameters(&c, DNNL_ARG_ATTR_ZERO_POINTS, DNNL_ARG_WEIGHTS,
                                       rows[i].weights, 3, (int64_t[]){128, 1}),
                   LIST(point));
        filled(call_add_parameters(&c, DNNL_ARG_ATTR_SCALES, DNNL_ARG_WEIGHTS, dnnl_f32, 3,
                                   (int64_t[]){128, 1}),
               LIST(1, 1, 1, 0.25, 0.5, 1));
        filled(ADD(&c, DNNL_ARG_DST, dnnl_f32, 3, 3),
               LIST(INFINITY, -INFINITY, NAN, huge, -huge, 0, 1, -1, 0));
        assert_true(call_holds(state, &c, 0));
    }
}

/* Each small product is 2^-16 of the first. Hopper treats thin products in another way. */
static void sums_of_f8_products_have_the_bits_of_f32(void **state)
{
    const int64_t sizes[] = {8, 136};
    for (int i = 0; i < (is_slow(*state) ? 1 : 2 * LENGTH(sizes)); i++) {
        const int64_t size = sizes[i / 2];
        invocation c = {dnnl_matmul};
        array *a = filled(ADD(&c, DNNL_ARG_SRC, dnnl_f8_e4m3, size, 128), LIST(1));
        array *b = filled(ADD(&c, DNNL_ARG_WEIGHTS, i % 2 ? dnnl_f8_e5m2 : dnnl_f8_e4m3, 128, size),
                          LIST(1));
        b->is_transposed = true;
        for (int64_t j = 0; j < size; j++)
            a->values[j * 128] = b->values[j] = 256;
        filled(ADD(&c, DNNL_ARG_DST, dnnl_f32, size, size), LIST(65536 + 127));
        assert_true(call_holds(state, &c, 0));
    }
}

static void a_relaxed_accumulation_keeps_fourteen_bits(void **state)
{
    if (is_slow(*state))
        skip();
    invocation c = {dnnl_matmul, .accumulation = dnnl_accumulation_mode_relaxed};
    filled(ADD(&c, DNNL_ARG_SRC, dnnl_f8_e4m3, 70, 4096), LIST(1.5, -0.5));
    filled(ADD(&c, DNNL_ARG_WEIGHTS, dnnl_f8_e5m2, 4096, 2), LIST(1.25, 3, 1, 2))->is_transposed =
        true;
    filled(ADD(&c, DNNL_ARG_DST, dnnl_f32, 70, 2), LIST(2048 * 1.375, 2048 * 3.5));
    assert_true(call_holds(state, &c, 0));
}

/* Three channels that are all neighbours of the middle one, and whose squares overflow f32. */
static void lrn_of_huge_values_is_finite(void **state)
{
    const double magnitudes[] = {0x1p40, 0x1p63, 0x1p70, 0x1p126};
    for (int i = 0; i < LENGTH(magnitudes); i++) {
        const double m = magnitudes[i], x[] = {m, -2 * m, 2 * m};
        const double w[] = {1 + 5 * m * m, 1 + 9 * m * m, 1 + 8 * m * m};
        example e = example_of(&lrn_family, dnnl_lrn_across_channels);
        e.problem.size = 3;
        e.problem.alpha = 3;
        e.problem.beta = 0.5f;
        e.problem.epsilon = 1;
        e.solution.tolerance = (accuracy){.relative = 1e-5};
        example backward = e;
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 3), LIST(x[0], x[1], x[2]));
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 3),
            LIST(x[0] / sqrt(w[0]), x[1] / sqrt(w[1]), x[2] / sqrt(w[2])));
        assert_true(holds(state, &e));

        const double dy = 0x1p16, share = dy * x[1] * pow(w[1], -1.5);
        backward.problem.propagation = dnnl_backward_data;
        add(&backward, DNNL_ARG_SRC, dnnl_f32, LIST(1, 3), LIST(x[0], x[1], x[2]));
        add(&backward, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 3), LIST(0, dy, 0));
        add(&backward, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 3),
            LIST(-x[0] * share, dy / sqrt(w[1]) - x[1] * share, -x[2] * share));
        assert_true(holds(state, &backward));
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(the_maximum_of_padding_is_the_destinations_lowest_value),
        cmocka_unit_test(a_mean_of_huge_values_is_finite),
        cmocka_unit_test(a_bias_gradient_survives_huge_partial_sums),
        cmocka_unit_test(padding_is_zeros_that_are_multiplied),
        cmocka_unit_test(infinite_sources_meet_quantized_weights),
        cmocka_unit_test(sums_of_f8_products_have_the_bits_of_f32),
        cmocka_unit_test(lrn_of_huge_values_is_finite),
        cmocka_unit_test(a_relaxed_accumulation_keeps_fourteen_bits),
    };
    return run_tests_on(tested, tests);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return test_every_device(test_device, NULL);
}
