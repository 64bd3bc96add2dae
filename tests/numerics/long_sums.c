/* Sums that one accumulator of 32 bits would get wrong, in products, windows and their gradients.
 * They have up to a million terms, or with ANYDNN_TEST_HUGE=1 a hundred million. */
#include "support/elements.h"
#include "support/unit_objects.h"
#include "support/unit_walk.h"

static const double PROMISED = 1e-3;
static const int POINTS = DNNL_ARG_ATTR_ZERO_POINTS;

/* The square root of the number of terms. */
static double side(void **state)
{
    return getenv("ANYDNN_TEST_HUGE") ? 10000 : is_slow(*state) ? 500 : 1000;
}

/* A problem whose tensors each hold one value, but for the first element of an input. */
typedef struct {
    problem problem;
    double values[MAX_OPERANDS], firsts[MAX_OPERANDS];
} uniform;

static uniform uniform_of(const family *f, dnnl_alg_kind_t algorithm, dnnl_prop_kind_t propagation)
{
    return (uniform){{f, .propagation = propagation, .algorithm = algorithm}};
}

/* The result comes last, with its right value. */
static operand *put(uniform *u, int key, dnnl_data_type_t type, list shape, double value)
{
    dnnl_dims_t dims;
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = (int64_t)shape.at[axis];
    u->values[u->problem.operand_count] = u->firsts[u->problem.operand_count] = value;
    return problem_add(&u->problem, key, type, shape.count, dims);
}

static dnnl_memory_t new_memory(const device *d, const operand *o, double first, double value)
{
    dnnl_memory_desc_t desc;
    dnnl_memory_t memory;
    uint8_t *bytes;
    assert_ok(operand_describe(o, d->lib, &desc));
    assert_ok(dnnl_memory_create(&memory, desc, d->engine, ALLOCATE));
    const size_t size = dnnl_memory_desc_get_size(desc);
    dnnl_memory_desc_destroy(desc);
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    element_store(o->type, bytes, element_round(o->type, value));
    for (size_t done = element_size(o->type); done < size; done *= 2)
        memcpy(bytes + done, bytes, done < size - done ? done : size - done);
    element_store(o->type, bytes, element_round(o->type, first));
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
    return memory;
}

/* The first element that is wrong, or else the right value. */
static double find_wrong(dnnl_memory_t memory, const operand *o, double right, double relative)
{
    uint8_t *bytes;
    double got = right;
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    for (int64_t i = operand_elements(o) - 1; i >= 0 && is_within(got, right, relative); i--)
        got = element_load(o->type, bytes + i * element_size(o->type));
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
    return got;
}

static bool sums_hold(void **state, const uniform *u, double relative)
{
    const device *d = *state;
    const problem *p = &u->problem;
    const int last = p->operand_count - 1;
    const operand *result = &p->operands[last];
    const double right = element_round(result->type, u->values[last]);
    dnnl_exec_arg_t args[MAX_OPERANDS];
    for (int i = 0; i < last; i++)
        args[i] = (dnnl_exec_arg_t){p->operands[i].key,
                                    new_memory(d, &p->operands[i], u->firsts[i], u->values[i])};
    bool is_right = true;
    dnnl_primitive_desc_t pd;
    assert_ok(problem_describe(p, d, &pd));
    do {
        dnnl_primitive_t primitive;
        args[last] = (dnnl_exec_arg_t){result->key, new_memory(d, result, 0, 0)};
        assert_ok(dnnl_primitive_create(&primitive, pd));
        assert_ok(dnnl_primitive_execute(primitive, d->stream, p->operand_count, args));
        assert_ok(dnnl_stream_wait(d->stream));
        const double got = find_wrong(args[last].memory, result, right, relative);
        if (!is_within(got, right, relative)) {
            problem_print(p, stdout);
            print_error("%s gives %.12g, not %.12g\n", implementation_name(pd).text, got, right);
            is_right = false;
        }
        dnnl_primitive_destroy(primitive);
        dnnl_memory_destroy(args[last].memory);
    } while (next_kernel(pd));
    dnnl_primitive_desc_destroy(pd);
    for (int i = 0; i < last; i++)
        dnnl_memory_destroy(args[i].memory);
    return is_right;
}

static uniform product_of(dnnl_data_type_t type, double m, double k, double n, double a, double b)
{
    uniform u = uniform_of(&matmul_family, 0, dnnl_forward_inference);
    put(&u, DNNL_ARG_SRC, type, LIST(m, k), a);
    put(&u, DNNL_ARG_WEIGHTS, type, LIST(k, n), b)->layout.tag = dnnl_ba;
    put(&u, DNNL_ARG_DST, dnnl_f32, LIST(m, n),
        k * element_round(type, a) * element_round(type, b));
    return u;
}

static void dot_products(void **state)
{
    const dnnl_data_type_t types[] = {dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_f8_e4m3, dnnl_f8_e5m2};
    for (int i = 0; i < (is_slow(*state) ? 2 : LENGTH(types)); i++) {
        const uniform u = product_of(types[i], 1, side(state) * side(state), 1, 0.1, 1.75);
        assert_true(sums_hold(state, &u, PROMISED));
    }
}

/* Around the length at which a GPU starts to split a sum. Products with many low bits lose most. */
static void the_longest_whole_sums(void **state)
{
    if (((device *)*state)->is_processor)
        skip();
    const double lengths[] = {32768, 32776, 65536};
    for (int i = 0; i < LENGTH(lengths); i++) {
        const uniform u = product_of(dnnl_f16, 1536, lengths[i], 2048, 1.248046875, 1.0390625);
        assert_true(sums_hold(state, &u, PROMISED));
    }
}

/* A slice that is left out, or counted twice, shows in the first term. */
static void sums_whose_slices_take_several_passes(void **state)
{
    if (((device *)*state)->is_processor)
        skip();
    uniform u = product_of(dnnl_bf16, 2560, 140000, 2560, 0.125, 0.75);
    u.problem.operands[0].layout = (layout){.strides = {0, 1}};
    u.firsts[0] = 8192;
    u.values[2] += (8192 - 0.125) * 0.75;
    assert_true(sums_hold(state, &u, PROMISED));

    dnnl_primitive_desc_t pd;
    const_dnnl_memory_desc_t scratch;
    u = product_of(dnnl_bf16, 4096, 0x1p20, 4096, 1, 1);
    u.problem.user_scratchpad = true;
    assert_ok(problem_describe(&u.problem, *state, &pd));
    scratch = dnnl_primitive_desc_query_md(pd, dnnl_query_scratchpad_md, 0);
    assert_in_range(dnnl_memory_desc_get_size(scratch), 0, 2 * sizeof(float) * 4096 * 4096);
    dnnl_primitive_desc_destroy(pd);
}

/* The CPU has a way of its own for few rows, and packs weights that have zero strides. */
static void products_of_other_shapes(void **state)
{
    const double k = side(state) * side(state), shapes[][2] = {{1, 64}, {9, 2}};
    for (int i = 0; i < LENGTH(shapes); i++) {
        const bool is_wide = shapes[i][1] == 64;
        uniform u = product_of(dnnl_f32, shapes[i][0], k, shapes[i][1], 0.1, 1);
        u.problem.operands[0].layout = (layout){.strides = {0, 1}};
        u.problem.operands[1].layout = (layout){.strides = {!is_wide, is_wide}};
        u.firsts[0] = k / 8;
        u.values[2] += k / 8;
        assert_true(sums_hold(state, &u, PROMISED));
    }
}

static void layers(void **state)
{
    const double n = side(state), sum = n * n * 0.1f;
    uniform u = uniform_of(&inner_product_family, 0, dnnl_forward_inference);
    put(&u, DNNL_ARG_SRC, dnnl_f32, LIST(1, n, n), 0.1);
    put(&u, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(1, n, n), 1);
    put(&u, DNNL_ARG_BIAS, dnnl_f32, LIST(1), sum);
    put(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, 1), 2 * sum);
    assert_true(sums_hold(state, &u, PROMISED));

    for (int i = 0; i < 2; i++) {
        u = uniform_of(i ? &deconvolution_family : &convolution_family,
                       i ? dnnl_deconvolution_direct : dnnl_convolution_direct,
                       dnnl_forward_inference);
        const int64_t cropped = i ? (int64_t)n - 1 : 0;
        u.problem.window = (sliding_window){1, {(int64_t)n}, {1}, {0}, {cropped}, {cropped}};
        put(&u, DNNL_ARG_SRC, dnnl_f32, LIST(1, n, n + 1), 0.1);
        put(&u, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(1, n, n), 1);
        put(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, 1, 2), sum);
        assert_true(sums_hold(state, &u, PROMISED));
    }
}

static void gradients_of_weights(void **state)
{
    const double n = side(state);
    const struct {
        dnnl_data_type_t type;
        double groups, images, height, kernel;
    } rows[] = {{dnnl_f32, 1, 1, n, 2}, {dnnl_bf16, 1, 10, n / 10, 1}, {dnnl_f32, 2, 1, n, 1}};
    for (int i = 0; i < LENGTH(rows); i++) {
        const double g = rows[i].groups, h = rows[i].height, kernel = rows[i].kernel;
        const dnnl_data_type_t type = rows[i].type;
        uniform u = uniform_of(&convolution_backward_family, dnnl_convolution_direct,
                               dnnl_backward_weights);
        u.problem.window = (sliding_window){2, {(int64_t)kernel, (int64_t)kernel}, {1, 1}};
        put(&u, DNNL_ARG_SRC, type, LIST(rows[i].images, g, h + kernel - 1, n + kernel - 1), 0.1);
        put(&u, DNNL_ARG_DIFF_DST, type, LIST(rows[i].images, g, h, n), 1);
        put(&u, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(g, 1, 1, kernel, kernel),
            n * n * element_round(type, 0.1));
        assert_true(sums_hold(state, &u, PROMISED));
    }

    uniform u = uniform_of(&inner_product_backward_family, 0, dnnl_backward_weights);
    put(&u, DNNL_ARG_SRC, dnnl_f32, LIST(n * n, 1), 0.1);
    put(&u, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(n * n, 1), 1);
    put(&u, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(1, 1), n * n * 0.1f);
    assert_true(sums_hold(state, &u, PROMISED));
}

/* Hopper has a way of its own for these. */
static void gradients_of_weights_with_channels_last(void **state)
{
    if (((device *)*state)->is_processor)
        skip();
    uniform u =
        uniform_of(&convolution_backward_family, dnnl_convolution_direct, dnnl_backward_weights);
    u.problem.window = (sliding_window){2, {3, 3}, {1, 1}};
    put(&u, DNNL_ARG_SRC, dnnl_f16, LIST(100, 512, 52, 52), 0.1)->layout.tag = dnnl_nhwc;
    put(&u, DNNL_ARG_DIFF_DST, dnnl_f16, LIST(100, 512, 50, 50), 1)->layout.tag = dnnl_nhwc;
    put(&u, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(512, 512, 3, 3),
        250000 * element_round(dnnl_f16, 0.1))
        ->layout.tag = dnnl_ohwi;
    assert_true(sums_hold(state, &u, PROMISED));
}

/* The window has two places, and so is no reduction. */
static uniform mean_of(dnnl_alg_kind_t algorithm, dnnl_data_type_t type, double n, double value)
{
    uniform u = uniform_of(&pooling_family, algorithm, dnnl_forward_inference);
    u.problem.window = (sliding_window){2, {(int64_t)n, (int64_t)n}, {1, 1}};
    put(&u, DNNL_ARG_SRC, type, LIST(1, 1, n, n + 1), value);
    put(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, 1, 1, 2), value);
    return u;
}

static uniform depthwise_of(dnnl_data_type_t type, double n, double x, dnnl_data_type_t weights,
                            double w)
{
    uniform u = uniform_of(&convolution_family, dnnl_convolution_direct, dnnl_forward_inference);
    u.problem.window = (sliding_window){2, {(int64_t)n, (int64_t)n}, {1, 1}};
    put(&u, DNNL_ARG_SRC, type, LIST(1, 2, n, n), x);
    put(&u, DNNL_ARG_WEIGHTS, weights, LIST(2, 1, 1, n, n), w);
    put(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, 2, 1, 1), n * n * x * w);
    return u;
}

static void windows(void **state)
{
    uniform u = mean_of(dnnl_pooling_avg_include_padding, dnnl_f32, side(state), 0.1);
    assert_true(sums_hold(state, &u, PROMISED));
    u = mean_of(dnnl_pooling_avg_exclude_padding, dnnl_f32, side(state), 0.1);
    assert_true(sums_hold(state, &u, PROMISED));
    u.firsts[0] = u.values[0] = u.values[1] = INFINITY;
    assert_true(sums_hold(state, &u, 0));
    u = depthwise_of(dnnl_f32, side(state), 0.1, dnnl_f32, 1);
    assert_true(sums_hold(state, &u, PROMISED));
}

static void gradients_of_windows(void **state)
{
    const double n = side(state);
    const int64_t taps = (int64_t)n;
    const sliding_window everywhere = {2,   {taps, taps},         {1, 1},
                                       {0}, {taps - 1, taps - 1}, {taps - 1, taps - 1}};
    uniform u =
        uniform_of(&pooling_backward_family, dnnl_pooling_avg_include_padding, dnnl_backward_data);
    u.problem.window = everywhere;
    put(&u, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 1, n, n), 0.1);
    put(&u, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 1, 1, 1), 0.1);
    assert_true(sums_hold(state, &u, PROMISED));

    u = uniform_of(&convolution_backward_family, dnnl_convolution_direct, dnnl_backward_data);
    u.problem.window = everywhere;
    put(&u, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 2, n, n), 0.1);
    put(&u, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(2, 1, 1, n, n), 1);
    put(&u, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 2, 1, 1), n * n * 0.1);
    assert_true(sums_hold(state, &u, PROMISED));
}

static uniform gathered_image(dnnl_alg_kind_t algorithm, dnnl_data_type_t type, double n, double x)
{
    uniform u = uniform_of(&resampling_family, algorithm, dnnl_backward_data);
    put(&u, DNNL_ARG_DIFF_DST, type, LIST(1, 1, n, n), x);
    put(&u, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 1, 1, 1), n * n * x);
    return u;
}

static void gradients_of_resampling(void **state)
{
    uniform u = gathered_image(dnnl_resampling_nearest, dnnl_f32, side(state), 0.1);
    assert_true(sums_hold(state, &u, PROMISED));
    u = gathered_image(dnnl_resampling_linear, dnnl_f32, side(state), 0.1);
    assert_true(sums_hold(state, &u, PROMISED));
}

static void sparse_products(void **state)
{
    const int64_t k = 1000000;
    for (int i = 0; i < 2; i++) {
        invocation c = {dnnl_matmul};
        array *factors[] = {filled(ADD(&c, DNNL_ARG_SRC, dnnl_f32, 2, k), LIST(0.1f)),
                            filled(ADD(&c, DNNL_ARG_WEIGHTS, dnnl_f32, k, 2), LIST(1, 2))};
        factors[i]->encoding = i ? dnnl_coo : dnnl_csr;
        filled(ADD(&c, DNNL_ARG_DST, dnnl_f32, 2, 2), LIST(k * 0.1, k * 0.2));
        assert_true(call_holds(state, &c, PROMISED));
    }
}

static void quantized_weights(void **state)
{
    const int64_t k = is_slow(*state) ? 1 << 18 : 1 << 20;
    invocation c = {dnnl_matmul, .fpmath = dnnl_fpmath_mode_f16};
    const double x = array_round(dnnl_f16, 0.1);
    filled(ADD(&c, DNNL_ARG_SRC, dnnl_f16, 1, k), LIST(x));
    filled(ADD(&c, DNNL_ARG_WEIGHTS, dnnl_u4, k, 2), LIST(10))->is_transposed = true;
    call_add_scalar(&c, POINTS | DNNL_ARG_WEIGHTS, dnnl_s8, 3, false);
    filled(ADD(&c, DNNL_ARG_DST, dnnl_f32, 1, 2), LIST(k * x * 7));
    assert_true(call_holds(state, &c, PROMISED));
}

static void integer_products_do_not_wrap(void **state)
{
    const struct {
        dnnl_data_type_t a_type, b_type, type;
        double k, a, b;
    } rows[] = {{dnnl_u8, dnnl_s8, dnnl_f32, 70000, 255, 127},
                {dnnl_u8, dnnl_s8, dnnl_s32, 70000, 255, 127},
                {dnnl_u8, dnnl_s8, dnnl_s32, 70000, 255, -128},
                {dnnl_u8, dnnl_s8, dnnl_s32, 70001, 255, 119}, /* which fits, and is odd */
                {dnnl_s32, dnnl_s32, dnnl_f32, 16, 0x1p30, 0x1p30},
                {dnnl_u8, dnnl_u8, dnnl_f32, 33056, 255, 255},
                {dnnl_s8, dnnl_s8, dnnl_f32, 131072, -128, -128},
                {dnnl_s32, dnnl_s8, dnnl_f32, 16, 0x1p30, 100}};
    for (int i = 0; i < (is_slow(*state) ? 5 : LENGTH(rows)); i++) {
        uniform u = uniform_of(&matmul_family, 0, dnnl_forward_inference);
        put(&u, DNNL_ARG_SRC, rows[i].a_type, LIST(2, rows[i].k), rows[i].a);
        put(&u, DNNL_ARG_WEIGHTS, rows[i].b_type, LIST(rows[i].k, 3), rows[i].b);
        put(&u, DNNL_ARG_DST, rows[i].type, LIST(2, 3), rows[i].k * rows[i].a * rows[i].b);
        assert_true(sums_hold(state, &u, 0));
    }
}

static void bytes_in_windows_stay_exact(void **state)
{
    uniform u = depthwise_of(dnnl_u8, 31, 255, dnnl_s8, 127);
    assert_true(sums_hold(state, &u, 0));
    u = depthwise_of(dnnl_u8, 300, 255, dnnl_s8, 127);
    assert_true(sums_hold(state, &u, 0));
    u = gathered_image(dnnl_resampling_nearest, dnnl_u8, 1001, 255);
    assert_true(sums_hold(state, &u, 0));
    u = mean_of(dnnl_pooling_avg_exclude_padding, dnnl_u8, 1024, 255);
    assert_true(sums_hold(state, &u, 0));
    u.problem.operands[0].dims[3] = 1024;
    u.problem.operands[1].dims[3] = 1;
    assert_true(sums_hold(state, &u, 0));
}

static void zero_points_do_not_wrap(void **state)
{
    const struct {
        dnnl_primitive_kind_t kind;
        dnnl_data_type_t type;
        int64_t k;
        double src_point, weights_point;
    } rows[] = {
        {dnnl_matmul, dnnl_f32, 40000, 0, -128},     {dnnl_matmul, dnnl_s32, 40000, 0, -128},
        {dnnl_matmul, dnnl_f32, 1001, -100001, 0},   {dnnl_matmul, dnnl_s32, 1001, -100001, 126},
        {dnnl_matmul, dnnl_f32, 70000, 1, -128},     {dnnl_convolution, dnnl_f32, 60000, -255, 0},
        {dnnl_convolution, dnnl_f32, 40000, 1, -128}};
    for (int i = 0; i < LENGTH(rows); i++) {
        const int64_t k = rows[i].k;
        const bool is_matmul = rows[i].kind == dnnl_matmul;
        invocation c = {rows[i].kind, .stride = 1};
        filled(ADD(&c, DNNL_ARG_SRC, dnnl_u8, 1, is_matmul ? 1 : k, is_matmul ? k : 1), LIST(255));
        filled(ADD(&c, DNNL_ARG_WEIGHTS, dnnl_s8, 1, k, 1), LIST(127));
        if (rows[i].src_point != 0)
            call_add_scalar(&c, POINTS | DNNL_ARG_SRC, dnnl_s32, rows[i].src_point, false);
        if (rows[i].weights_point != 0)
            call_add_scalar(&c, POINTS | DNNL_ARG_WEIGHTS, dnnl_s32, rows[i].weights_point, false);
        const double sum = k * (255 - rows[i].src_point) * (127 - rows[i].weights_point);
        filled(ADD(&c, DNNL_ARG_DST, rows[i].type, 1, 1, 1), LIST(array_round(rows[i].type, sum)));
        assert_true(call_holds(state, &c, 0));
    }
}

static void gemm_functions(void **state)
{
    const device *d = *state;
    if (d->engine != d->host)
        skip();
    const int64_t k = (int64_t)(side(state) * side(state)), bytes = 9000000;
    float *tenths = allocate(k, sizeof *tenths), sum = NAN;
    for (int64_t i = 0; i < k; i++)
        tenths[i] = 0.1f;
    assert_ok(dnnl_sgemm('N', 'N', 1, 1, k, 1, tenths, k, tenths, 1, 0, &sum, 1));
    assert_true(is_within(sum, k * 0.01, PROMISED));
    free(tenths);

    /* Both the bare product and the sum that corrects it for B's offset pass 32 bits. */
    uint8_t *a = memset(allocate(bytes, 1), 255, bytes);
    int8_t *b = memset(allocate(bytes, 1), 127, bytes);
    int32_t c = 0;
    assert_ok(dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 1, bytes, 0.5f, a, bytes, 0, b, 1, 126, 0, &c, 1,
                                &(int32_t){0}));
    assert_int_equal(c, bytes * 255 / 2);
    free(a);
    free(b);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(dot_products),
        cmocka_unit_test(the_longest_whole_sums),
        cmocka_unit_test(sums_whose_slices_take_several_passes),
        cmocka_unit_test(products_of_other_shapes),
        cmocka_unit_test(layers),
        cmocka_unit_test(gradients_of_weights),
        cmocka_unit_test(gradients_of_weights_with_channels_last),
        cmocka_unit_test(windows),
        cmocka_unit_test(gradients_of_windows),
        cmocka_unit_test(gradients_of_resampling),
        cmocka_unit_test(sparse_products),
        cmocka_unit_test(quantized_weights),
        cmocka_unit_test(integer_products_do_not_wrap),
        cmocka_unit_test(bytes_in_windows_stay_exact),
        cmocka_unit_test(zero_points_do_not_wrap),
        cmocka_unit_test(gemm_functions),
    };
    return run_tests_on(tested, tests);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return test_every_device(test_device, NULL);
}
