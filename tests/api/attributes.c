/* Dynamic scales, dropout, stochastic rounding, f64, host scalars and run-time dimensions, on every
 * engine. */
#include "support/call_memory.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <math.h>

enum { SCALES = DNNL_ARG_ATTR_SCALES, ZERO_POINTS = DNNL_ARG_ATTR_ZERO_POINTS };
enum { SRC = DNNL_ARG_SRC, WEIGHTS = DNNL_ARG_WEIGHTS, DST = DNNL_ARG_DST };

#define assert_exactly(got, expected)                                                    \
    do {                                                                                 \
        if ((got) != (expected))                                                         \
            fail_msg("%s is %.17g, not %.17g", #got, (double)(got), (double)(expected)); \
    } while (0)

static array *fill(array *a, double value)
{
    for (int64_t i = 0; i < array_elements(a); i++)
        a->values[i] = value;
    return a;
}

/* Of factors that are all ones. */
static invocation matmul_of(dnnl_data_type_t factors, dnnl_data_type_t result, int64_t m, int64_t k,
                            int64_t n)
{
    invocation c = {dnnl_matmul};
    fill(ADD(&c, SRC, factors, m, k), 1);
    fill(ADD(&c, WEIGHTS, factors, k, n), 1);
    ADD(&c, DST, result, m, n);
    return c;
}

static double *values(const invocation *c, int key)
{
    return call_array(c, key)->values;
}

static void check_dynamic_scales(const device *d, dnnl_data_type_t type, int group,
                                 const double rows[4][3])
{
    invocation c = matmul_of(dnnl_f32, dnnl_f8_e4m3, 4, 1, 2 * group);
    array *scales = call_add_parameters(&c, SCALES, DST, type, 3, (int64_t[]){1, group});
    scales->is_output = true;
    scales->mode =
        type == dnnl_e8m0 ? dnnl_quantization_mode_dynamic_mx : dnnl_quantization_mode_dynamic_fp;
    for (int row = 0; row < 4; row++)
        values(&c, SRC)[row] = rows[row][0];
    values(&c, WEIGHTS)[group + 3] = -4;
    assert_ok(call_run(&c, d));
    for (int64_t row = 0; row < 4; row++) {
        assert_exactly(*array_at(scales, (int64_t[]){row, 0}), rows[row][1]);
        assert_exactly(*array_at(call_array(&c, DST), (int64_t[]){row, 5}), rows[row][2]);
    }
    assert_exactly(*array_at(scales, (int64_t[]){1, group}), 4 * rows[1][1]);
    assert_exactly(*array_at(call_array(&c, DST), (int64_t[]){1, group}), rows[1][2] / 4);
    assert_exactly(*array_at(call_array(&c, DST), (int64_t[]){1, group + 3}), -rows[1][2]);
    call_free(&c);
}

/* Each row has a value, its scale and what is stored. */
static void dynamic_scales_fit_each_group(void **state)
{
    static const double mx[][3] = {
        {0, 0x1p-127, 0}, {1, 0x1p-8, 256}, {1.99F, 0x1p-8, 448}, {-0x1.8p30, 0x1p22, -384}};
    static const double fp[][3] = {
        {0, 1, 0}, {896, 2, 448}, {0x1p-12, 0x1p-9, 0.125}, {1e9, 448, 448}};
    check_dynamic_scales(*state, dnnl_e8m0, 32, mx);
    if (!is_slow(*state))
        check_dynamic_scales(*state, dnnl_f8_e4m3, 16, fp);
}

enum { SIDE = 64, AREA = SIDE * SIDE };

static invocation with_dropout(double chance, double seed, double offset)
{
    invocation c = matmul_of(dnnl_f16, dnnl_f32, SIDE, 48, SIDE);
    ADD(&c, DNNL_ARG_ATTR_DROPOUT_MASK, dnnl_u8, SIDE, SIDE)->is_output = true;
    call_add_scalar(&c, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, dnnl_f32, chance, true);
    call_add_scalar(&c, DNNL_ARG_ATTR_DROPOUT_SEED, dnnl_s64, seed, true);
    call_add_scalar(&c, DNNL_ARG_ATTR_DROPOUT_OFFSET, dnnl_s64, offset, true);
    fill(call_array(&c, DST), 10);
    c.sum.scale = 1;
    return c;
}

/* Returns the share that was kept. */
static double run_dropout(invocation *c, const device *d)
{
    const double chance = values(c, DNNL_ARG_ATTR_DROPOUT_PROBABILITY)[0];
    const double *mask = values(c, DNNL_ARG_ATTR_DROPOUT_MASK);
    double kept = 0;
    assert_ok(call_run(c, d));
    for (int i = 0; i < AREA; kept += mask[i++])
        assert_exactly(values(c, DST)[i], mask[i] == 1 ? 10 + 48 / (1 - chance) : 10);
    return kept / AREA;
}

static void dropout_keeps_its_share_and_precedes_the_post_ops(void **state)
{
    for (int quarters = 0; quarters <= 4; quarters++) {
        invocation c = with_dropout(quarters / 4.0, 7, 0);
        assert_float_equal(run_dropout(&c, *state), (1 - quarters / 4.0),
                           (quarters % 4 ? 0.03 : 0));
        call_free(&c);
    }
}

static double agreement(const invocation *a, const invocation *b, int shift)
{
    double same = 0;
    for (int i = shift; i < AREA; i++)
        same += values(a, DNNL_ARG_ATTR_DROPOUT_MASK)[i] ==
                values(b, DNNL_ARG_ATTR_DROPOUT_MASK)[i - shift];
    return same / (AREA - shift);
}

static void dropout_follows_the_seed_and_the_offset(void **state)
{
    invocation c[] = {with_dropout(0.5, 7, 0x1p32 - 50), with_dropout(0.5, 7, 0x1p32 + 50),
                      with_dropout(0.5, 7 + 0x1p32, 0x1p32 - 50)};
    call_array(&c[1], DST)->is_transposed = !is_slow(*state);
    for (int i = 0; i < LENGTH(c); i++)
        run_dropout(&c[i], *state);
    assert_exactly(agreement(&c[0], &c[1], 100), 1);
    assert_float_equal(agreement(&c[0], &c[1], 0), 0.5, 0.03);
    assert_float_equal(agreement(&c[0], &c[2], 0), 0.5, 0.03);
    for (int i = 0; i < LENGTH(c); i++)
        call_free(&c[i]);
}

static void dropout_takes_its_scalars_from_memory_too(void **state)
{
    if (is_slow(*state))
        skip();
    invocation model = with_dropout(0.5, 7, 0), c = {dnnl_softmax};
    ADD(&c, SRC, dnnl_f32, SIDE, SIDE);
    ADD(&c, DST, dnnl_f32, SIDE, SIDE);
    call_add_scalar(&c, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, dnnl_f32, 0.5, false);
    call_add_scalar(&c, DNNL_ARG_ATTR_DROPOUT_SEED, dnnl_s32, 7, false);
    run_dropout(&model, *state);
    assert_ok(call_run(&c, *state));
    for (int i = 0; i < AREA; i++)
        assert_float_equal(values(&c, DST)[i],
                           (values(&model, DNNL_ARG_ATTR_DROPOUT_MASK)[i] * 2 / SIDE), 1e-7);
    call_free(&model);
    call_free(&c);
}

/* With a counter and a key of zeros, the first word of Philox4x32-10 is 0x6627e8d5. */
static void dropout_draws_from_philox(void **state)
{
    for (int above = 0; above < 2; above++) {
        invocation c = with_dropout(ldexp(0x6627e8 + above, -24), 0, 0);
        assert_ok(call_run(&c, *state));
        assert_exactly(values(&c, DNNL_ARG_ATTR_DROPOUT_MASK)[0], !above);
        call_free(&c);
    }
}

static void check_rounding(invocation *c, const device *d, double below, double above)
{
    const double exact = below + (above - below) / 4;
    fill(call_array(c, WEIGHTS), exact)->values[0] = below;
    call_add_scalar(c, DNNL_ARG_ATTR_ROUNDING_SEED, dnnl_s32, 5, false);
    assert_ok(call_run(c, d));
    double ups = 0;
    for (int i = 0; i < AREA; i++) {
        const double got = values(c, c->rounded_key)[i];
        ups += got != below;
        assert_exactly(got, got == below || i % SIDE == 0 ? below : above);
    }
    assert_float_equal((ups / (AREA - SIDE)), 0.25, 0.025);
    call_free(c);
}

static void stochastic_rounding_has_no_bias(void **state)
{
    static const struct {
        dnnl_data_type_t type;
        double below, above;
    } cases[] = {{dnnl_bf16, -256, -258}, {dnnl_f16, 2047, 2048}, {dnnl_f16, 0, 0x1p-24},
                 {dnnl_f8_e5m2, 8, 10},   {dnnl_f8_e4m3, 8, 9},   {dnnl_f4_e2m1, 4, 6},
                 {dnnl_s8, -3, -2}};
    for (int i = 0; i < (is_slow(*state) ? 1 : LENGTH(cases)); i++) {
        invocation c = matmul_of(dnnl_f32, cases[i].type, SIDE, 1, SIDE);
        c.rounded_key = DST;
        check_rounding(&c, *state, cases[i].below, cases[i].above);
    }
    if (is_slow(*state))
        return;
    invocation backward = {dnnl_inner_product, .rounded_key = DNNL_ARG_DIFF_SRC};
    ADD(&backward, DNNL_ARG_DIFF_SRC, dnnl_bf16, SIDE, SIDE)->is_output = true;
    ADD(&backward, WEIGHTS, dnnl_f32, 1, SIDE);
    fill(ADD(&backward, DNNL_ARG_DIFF_DST, dnnl_f32, SIDE, 1), 1);
    check_rounding(&backward, *state, 1, 1 + 0x1p-7);
}

/* Frees the call. */
static void check_f64(invocation *c, const device *d, double first, double rest)
{
    const dnnl_status_t status = call_run(c, d);
    if (status == dnnl_unimplemented && strstr(anydnn_last_error(), "has no f64")) {
        call_free(c);
        skip();
    }
    assert_ok(status);
    for (int64_t i = 0; i < array_elements(call_array(c, DST)); i++)
        assert_true(fabs(values(c, DST)[i] / (i ? rest : first) - 1) < 1e-12);
    call_free(c);
}

static void f64_keeps_its_precision(void **state)
{
    const double x = 1 + 0x1p-30;
    invocation c = matmul_of(dnnl_f64, dnnl_f64, 7, 7, 7);
    fill(call_array(&c, SRC), x);
    fill(call_array(&c, DST), 1);
    call_add_parameters(&c, SCALES, SRC, dnnl_f32, 0, NULL)->values[0] = c.sum.scale = 3.14F;
    check_f64(&c, *state, 3.14F * (7 * x + 1), 3.14F * (7 * x + 1));
    if (is_slow(*state))
        return;

    c = (invocation){dnnl_reorder};
    fill(ADD(&c, SRC, dnnl_f64, 70, 40), x)->is_transposed = true;
    ADD(&c, DST, dnnl_f64, 70, 40);
    check_f64(&c, *state, x, x);

    for (int64_t inputs = 1; inputs <= 300; inputs += 299) {
        c = (invocation){dnnl_convolution, .stride = 1};
        fill(ADD(&c, SRC, dnnl_f64, 2, 4 * inputs, 9), x);
        fill(ADD(&c, WEIGHTS, dnnl_f64, 4, 1, inputs, 3), 1);
        ADD(&c, DST, dnnl_f64, 2, 4, 7);
        check_f64(&c, *state, 3 * x * (double)inputs, 3 * x * (double)inputs);
    }
    /* Rows in registers, in local memory, and in parts. */
    for (int i = 0; i < 3; i++) {
        const int64_t length = (int64_t[]){300, 12000, 50000}[i];
        const double total = (double)length - 1 + exp(1e-9);
        c = (invocation){dnnl_softmax};
        ADD(&c, SRC, dnnl_f64, 1, length)->values[0] = 1e-9;
        ADD(&c, DST, dnnl_f64, 1, length);
        check_f64(&c, *state, exp(1e-9) / total, 1 / total);
    }
}

/* Each term is far beyond what f32 holds exactly, and they nearly cancel. */
static void zero_points_are_exact_in_long_sums(void **state)
{
    if (is_slow(*state))
        skip();
    for (int64_t k = 30001; k < 80000; k += 40000) {
        invocation c = matmul_of(dnnl_u8, dnnl_s32, 1, k, 1);
        fill(call_array(&c, SRC), 201)->values[7] = 202;
        fill(call_array(&c, WEIGHTS), 255);
        call_add_parameters(&c, ZERO_POINTS, SRC, dnnl_s32, 0, NULL)->values[0] = 201;
        assert_ok(call_run(&c, *state));
        assert_exactly(values(&c, DST)[0], 255);
        call_free(&c);
    }
}

static invocation open_matmul(int64_t m, int64_t k, int64_t n)
{
    invocation c = matmul_of(dnnl_f32, dnnl_f32, m, k, n);
    for (int i = 0; i < c.array_count; i++)
        c.arrays[i].run_time_axes = 3;
    return c;
}

static void one_primitive_serves_every_size(void **state)
{
    static const int64_t sizes[][3] = {{3, 5, 7}, {5, 3, 7}, {3, 5, 7}, {0, 5, 7}, {3, 0, 7}};
    if (is_slow(*state))
        skip();
    invocation c = open_matmul(1, 1, 1);
    dnnl_primitive_desc_t pd;
    assert_ok(call_describe(&c, *state, &pd));
    dnnl_primitive_t matmul = primitive_from(pd);
    for (int i = 0; i < LENGTH(sizes); i++) {
        call_free(&c);
        c = open_matmul(sizes[i][0], sizes[i][1], sizes[i][2]);
        const array *dst = fill(call_array(&c, DST), -1);
        assert_ok(call_execute(&c, *state, matmul));
        for (int64_t j = 0; j < array_elements(dst); j++)
            assert_exactly(dst->values[j], sizes[i][1]);
    }
    call_array(&c, DST)->dims[1] = 6;
    assert_status(call_execute(&c, *state, matmul), dnnl_invalid_arguments);
    assert_error_mentions("is 3x6, and should be 3x7");
    call_array(&c, SRC)->type = dnnl_f16;
    assert_status(call_execute(&c, *state, matmul), dnnl_invalid_arguments);
    assert_error_mentions("described as *x* of f32, and its memory is 3x0 of f16");
    call_free(&c);
    assert_ok(dnnl_primitive_destroy(matmul));
}

static void a_host_scalar_is_read_when_it_is_submitted(void **state)
{
    const device *d = *state;
    invocation c = {dnnl_reorder};
    ADD(&c, SRC, dnnl_f32, VECTOR_LENGTH);
    ADD(&c, DST, dnnl_f32, VECTOR_LENGTH);
    array *point = call_add_parameters(&c, ZERO_POINTS, DST, dnnl_s32, 0, NULL);
    point->on_host = true;
    dnnl_primitive_desc_t pd;
    assert_ok(call_describe(&c, d, &pd));
    dnnl_primitive_t adder = primitive_from(pd);
    dnnl_exec_arg_t args[] = {
        {SRC, new_vector(d->engine, 0)}, {DST, new_vector(d->engine, 0)}, {point->key}};
    assert_ok(array_upload(point, d, &args[2].memory));

    anydnn_recording_t recording;
    int32_t value = 5;
    assert_ok(dnnl_memory_set_host_scalar_value(args[2].memory, &value));
    assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(dnnl_primitive_execute(adder, d->stream, 3, args));
    assert_ok(anydnn_stream_end_recording(d->stream, &recording));
    assert_ok(dnnl_memory_set_host_scalar_value(args[2].memory, &(int32_t){9}));
    assert_ok(anydnn_stream_replay(d->stream, recording));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(args[1].memory, 5);
    assert_ok(dnnl_memory_get_host_scalar_value(args[2].memory, &value));
    assert_int_equal(value, 9);

    assert_status(dnnl_memory_get_host_scalar_value(args[0].memory, &value),
                  dnnl_invalid_arguments);
    assert_status(dnnl_memory_set_data_handle(args[2].memory, &value), dnnl_invalid_arguments);
    for (int wrong = 0; wrong <= 2; wrong += 2) {
        dnnl_exec_arg_t mixed[] = {args[0], args[1], args[2]};
        mixed[wrong].memory = args[2 - wrong].memory;
        assert_status(dnnl_primitive_execute(adder, d->stream, 3, mixed), dnnl_invalid_arguments);
        assert_error_mentions("host scalar");
    }
    assert_ok(anydnn_recording_destroy(recording));
    for (int i = 0; i < LENGTH(args); i++)
        assert_ok(dnnl_memory_destroy(args[i].memory));
    assert_ok(dnnl_primitive_destroy(adder));
    call_free(&c);
}

/* Elements 1 to 8 of 11 begin and end in the middle of a byte. */
static void a_part_of_nibbles_leaves_its_neighbours(void **state)
{
    const device *d = *state;
    if (is_slow(d))
        skip();
    invocation c = {0};
    array *whole = fill(ADD(&c, DST, dnnl_u4, 11), 15);
    dnnl_memory_desc_t from = vector_desc(VECTOR_LENGTH), whole_desc, to;
    assert_ok(array_describe(whole, d->lib, false, &whole_desc));
    assert_ok(dnnl_memory_desc_create_submemory(&to, whole_desc, (dnnl_dims_t){VECTOR_LENGTH},
                                                (dnnl_dims_t){1}));
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, from, d->host, to, d->engine, NULL));
    dnnl_primitive_t reorder = primitive_from(pd);
    dnnl_memory_t src = new_vector(d->host, 1), dst;
    assert_ok(array_upload(whole, d, &dst));
    assert_ok(apply(reorder, d->stream, src, dst));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_ok(array_download(whole, d->lib, dst));
    for (int i = 0; i < 11; i++)
        assert_exactly(whole->values[i], i >= 1 && i <= VECTOR_LENGTH ? i : 15);
    dnnl_memory_destroy(src);
    dnnl_memory_destroy(dst);
    dnnl_primitive_destroy(reorder);
    dnnl_memory_desc_destroy(from);
    dnnl_memory_desc_destroy(to);
    dnnl_memory_desc_destroy(whole_desc);
    call_free(&c);
}

static void overwrite(dnnl_memory_t memory, int buffer, int at, int32_t value)
{
    void *mapped;
    assert_ok(dnnl_memory_map_data_v2(memory, &mapped, buffer));
    ((int32_t *)mapped)[at] = value;
    assert_ok(dnnl_memory_unmap_data_v2(memory, mapped, buffer));
}

static void entries_outside_a_sparse_matrix_count_for_nothing(void **state)
{
    const device *d = *state;
    if (is_slow(d))
        skip();
    invocation c = matmul_of(dnnl_f32, dnnl_f32, 2, 3, 2);
    call_array(&c, SRC)->encoding = dnnl_csr;
    dnnl_primitive_desc_t pd;
    assert_ok(call_describe(&c, d, &pd));
    dnnl_primitive_t matmul = primitive_from(pd);
    dnnl_exec_arg_t args[] = {{SRC}, {WEIGHTS}, {DST}};
    for (int i = 0; i < LENGTH(args); i++)
        assert_ok(array_upload(&c.arrays[i], d, &args[i].memory));
    overwrite(args[0].memory, 1, 0, -1);
    overwrite(args[0].memory, 1, 1, 3);
    overwrite(args[0].memory, 2, 2, INT32_MAX);
    assert_ok(dnnl_primitive_execute(matmul, d->stream, 3, args));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_ok(array_download(call_array(&c, DST), d->lib, args[2].memory));
    assert_memory_equal(values(&c, DST), ((double[]){1, 1, 3, 3}), 4 * sizeof(double));

    values(&c, SRC)[0] = 0;
    assert_status(call_execute(&c, d, matmul), dnnl_invalid_arguments);
    assert_error_mentions("the source should be the sparse tensor");
    for (int i = 0; i < LENGTH(args); i++)
        assert_ok(dnnl_memory_destroy(args[i].memory));
    assert_ok(dnnl_primitive_destroy(matmul));
    call_free(&c);
}

static void assert_declined(invocation *c, const device *d, const char *words)
{
    assert_status(call_run(c, d), dnnl_unimplemented);
    assert_error_mentions(words);
    call_free(c);
}

static void what_is_not_served_is_declined_with_its_cause(void **state)
{
    invocation c = matmul_of(dnnl_s8, dnnl_f32, 2, 40, 2);
    call_add_parameters(&c, SCALES, WEIGHTS, dnnl_f32, 3, (int64_t[]){32, 1});
    assert_declined(&c, *state, "groups of 32, which do not divide axis 0 of 40x2");

    c = matmul_of(dnnl_f32, dnnl_f32, 2, 2, 32);
    call_add_parameters(&c, SCALES, DST, dnnl_e8m0, 3, (int64_t[]){1, 32})->mode =
        dnnl_quantization_mode_dynamic_mx;
    assert_declined(&c, *state, "not e8m0 of f32");

    c = matmul_of(dnnl_s8, dnnl_s32, 2, 32, 2);
    call_add_parameters(&c, DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS, SRC, dnnl_s32, 3,
                        (int64_t[]){1, 32});
    assert_declined(&c, *state, "precomputed reduction");

    c = matmul_of(dnnl_f32, dnnl_f32, 2, 2, 2);
    call_array(&c, SRC)->encoding = call_array(&c, WEIGHTS)->encoding = dnnl_coo;
    assert_declined(&c, *state, "both factors are sparse");

    c = open_matmul(2, 2, 2);
    c.kind = dnnl_softmax;
    assert_declined(&c, *state, "run-time dimensions");
}

static int run_on(device *tested, const device *cpu, const void *context)
{
    (void)cpu;
    (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(dynamic_scales_fit_each_group),
        cmocka_unit_test(dropout_keeps_its_share_and_precedes_the_post_ops),
        cmocka_unit_test(dropout_follows_the_seed_and_the_offset),
        cmocka_unit_test(dropout_takes_its_scalars_from_memory_too),
        cmocka_unit_test(dropout_draws_from_philox),
        cmocka_unit_test(stochastic_rounding_has_no_bias),
        cmocka_unit_test(f64_keeps_its_precision),
        cmocka_unit_test(zero_points_are_exact_in_long_sums),
        cmocka_unit_test(one_primitive_serves_every_size),
        cmocka_unit_test(a_host_scalar_is_read_when_it_is_submitted),
        cmocka_unit_test(a_part_of_nibbles_leaves_its_neighbours),
        cmocka_unit_test(entries_outside_a_sparse_matrix_count_for_nothing),
        cmocka_unit_test(what_is_not_served_is_declined_with_its_cause),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(run_on, NULL);
}
