/* The library accepts its own layouts and oneDNN's defaults, and refuses values with no meaning. */
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <math.h>

#define DIMS(...) ((dnnl_dims_t){__VA_ARGS__})

/* Descriptors last until the test ends. */
static dnnl_memory_desc_t descs[512];
static int desc_count;

static dnnl_memory_desc_t *new_desc(void)
{
    assert_in_range(desc_count, 0, 511);
    descs[desc_count] = NULL;
    return &descs[desc_count++];
}

static int destroy_descs(void **state)
{
    (void)state;
    while (desc_count)
        dnnl_memory_desc_destroy(descs[--desc_count]);
    return 0;
}

static dnnl_memory_desc_t tagged(dnnl_data_type_t type, dnnl_format_tag_t tag, int rank,
                                 const int64_t *dims)
{
    dnnl_memory_desc_t *desc = new_desc();
    assert_ok(dnnl_memory_desc_create_with_tag(desc, rank, dims, type, tag));
    return *desc;
}

#define RANK(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define TAGGED(type, tag, ...) tagged(type, tag, RANK(__VA_ARGS__), DIMS(__VA_ARGS__))
#define ANY(type, ...) TAGGED(type, dnnl_format_tag_any, __VA_ARGS__)

static void assert_blob_opens(const_dnnl_memory_desc_t desc)
{
    uint8_t blob[1024];
    size_t size = sizeof blob;
    dnnl_memory_desc_t *again = new_desc();
    assert_ok(dnnl_memory_desc_get_blob(blob, &size, desc));
    assert_ok(dnnl_memory_desc_create_with_blob(again, blob));
    assert_true(dnnl_memory_desc_equal(*again, desc));
}

static void assert_accepted_again(const device *d, const_dnnl_memory_desc_t desc)
{
    int rank, blocks;
    const int64_t *dims, *strides;
    dnnl_data_type_t type;
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_ndims_s32, &rank));
    if (rank == 0)
        return;
    assert_blob_opens(desc);
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_dims, &dims));
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_strides, &strides));
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_data_type, &type));
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_inner_nblks_s32, &blocks));
    if (blocks == 0) {
        dnnl_memory_desc_t *again = new_desc();
        assert_ok(dnnl_memory_desc_create_with_strides(again, rank, dims, type, strides));
        assert_true(dnnl_memory_desc_equal(*again, desc));
    }
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_eltwise_forward_primitive_desc_create(
        &pd, d->engine, dnnl_forward_inference, dnnl_eltwise_relu, desc, desc, 0, 0, NULL));
    dnnl_primitive_desc_destroy(pd);
}

/* Consumes `pd`. */
static void check_layouts(const device *d, dnnl_primitive_desc_t pd)
{
    static const int keys[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_BIAS,
                               DNNL_ARG_DST};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        assert_accepted_again(d, dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, keys[i]));
    dnnl_primitive_desc_destroy(pd);
}

static dnnl_status_t create_gru(dnnl_primitive_desc_t *pd, const device *d, dnnl_data_type_t type,
                                const_dnnl_primitive_attr_t attr)
{
    dnnl_memory_desc_t data = ANY(type, 2, 2, 3);
    dnnl_memory_desc_t weights = ANY(type == dnnl_u8 ? dnnl_s8 : type, 1, 1, 3, 3, 3);
    return dnnl_gru_forward_primitive_desc_create(pd, d->engine, dnnl_forward_inference,
                                                  dnnl_unidirectional_left2right, data, NULL,
                                                  weights, weights, NULL, data, NULL, 0, attr);
}

static void chosen_layouts_are_accepted_again(void **state)
{
    const device *d = *state;
    static const dnnl_data_type_t types[] = {dnnl_u4, dnnl_s4, dnnl_f4_e2m1, dnnl_s8, dnnl_f32};
    dnnl_primitive_desc_t pd;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const dnnl_data_type_t t = types[i];
        assert_ok(dnnl_matmul_primitive_desc_create(
            &pd, d->engine, ANY(dnnl_bf16, 1, 3), ANY(t, 3, 2), NULL, ANY(dnnl_bf16, 1, 2), NULL));
        check_layouts(d, pd);
        assert_ok(dnnl_matmul_primitive_desc_create(
            &pd, d->engine, ANY(t, 3, 5, 7), ANY(t, 3, 7, 63), NULL, ANY(t, 3, 5, 63), NULL));
        check_layouts(d, pd);
        assert_ok(dnnl_convolution_forward_primitive_desc_create(
            &pd, d->engine, dnnl_forward_inference, dnnl_convolution_direct, ANY(t, 2, 3, 5, 5),
            ANY(t, 5, 3, 3, 3), ANY(t, 5), ANY(t, 2, 5, 3, 3), DIMS(1, 1), NULL, DIMS(0, 0), NULL,
            NULL));
        check_layouts(d, pd);
        assert_ok(dnnl_eltwise_forward_primitive_desc_create(
            &pd, d->engine, dnnl_forward_inference, dnnl_eltwise_relu,
            TAGGED(dnnl_f32, dnnl_acb, 3, 5, 1), ANY(t, 3, 5, 1), 0, 0, NULL));
        check_layouts(d, pd);
    }
    assert_ok(create_gru(&pd, d, dnnl_u8, NULL));
    check_layouts(d, pd);

    dnnl_memory_desc_t *odd_rows = new_desc();
    assert_ok(dnnl_memory_desc_reshape(odd_rows, TAGGED(dnnl_u4, dnnl_a, 6), 2, DIMS(2, 3)));
    assert_blob_opens(*odd_rows);
}

static void odd_rows_of_nibbles_multiply(void **state)
{
    const device *d = *state;
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(
        &pd, d->engine, ANY(dnnl_f32, 1, 3), ANY(dnnl_u4, 3, 2), NULL, ANY(dnnl_f32, 1, 2), NULL));
    const_dnnl_memory_desc_t chosen = dnnl_primitive_desc_query_md(pd, dnnl_query_weights_md, 0);
    dnnl_memory_t x = new_vector(d->engine, 1), y = new_vector(d->engine, 0), given, weights;
    assert_ok(dnnl_memory_create(&given, TAGGED(dnnl_u4, dnnl_ab, 3, 2), d->host,
                                 (uint8_t[]){0x21, 0x43, 0x65}));
    assert_ok(dnnl_memory_create(&weights, chosen, d->engine, ALLOCATE));
    assert_ok(device_copy(d, weights, given));
    dnnl_primitive_t matmul = primitive_from(pd);
    const dnnl_exec_arg_t args[] = {
        {DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, y}};
    assert_ok(dnnl_primitive_execute(matmul, d->stream, 3, args));
    assert_ok(dnnl_stream_wait(d->stream));
    float *found;
    assert_ok(dnnl_memory_map_data(y, (void **)&found));
    assert_true(found[0] == 1 + 2 * 3 + 3 * 5 && found[1] == 2 + 2 * 4 + 3 * 6);
    for (int i = 0; i < 3; i++)
        dnnl_memory_destroy(args[i].memory);
    dnnl_memory_destroy(given);
    dnnl_primitive_destroy(matmul);
}

static dnnl_primitive_attr_t new_attributes(void)
{
    dnnl_primitive_attr_t attr;
    assert_ok(dnnl_primitive_attr_create(&attr));
    return attr;
}

static void defaults_may_be_set(void **state)
{
    const device *d = *state;
    dnnl_primitive_attr_t attr = new_attributes();
    assert_ok(dnnl_primitive_attr_set_rnn_data_qparams(attr, 1, 0));
    assert_ok(dnnl_primitive_attr_set_rnn_weights_qparams(attr, 1, 0, &(float){1}));
    assert_ok(
        dnnl_primitive_attr_set_rnn_weights_projection_qparams(attr, 3, 8, (float[]){1, 1, 1}));
    assert_ok(dnnl_primitive_attr_set_rounding(attr, DNNL_ARG_SRC, dnnl_rounding_mode_environment));
    assert_ok(dnnl_primitive_attr_set_fpmath_mode(attr, dnnl_fpmath_mode_strict));
    assert_ok(dnnl_primitive_attr_set_accumulation_mode(attr, dnnl_accumulation_mode_strict));
    dnnl_memory_desc_t square = TAGGED(dnnl_f32, dnnl_ab, 2, 2);
    dnnl_primitive_desc_t pds[5];
    assert_ok(create_gru(&pds[0], d, dnnl_f32, attr));
    assert_ok(create_gru(&pds[1], d, dnnl_u8, attr));
    assert_ok(
        dnnl_reorder_primitive_desc_create(&pds[2], square, d->host, square, d->engine, attr));
    assert_ok(
        dnnl_matmul_primitive_desc_create(&pds[3], d->engine, square, square, NULL, square, attr));
    assert_ok(dnnl_eltwise_backward_primitive_desc_create(
        &pds[4], d->engine, dnnl_eltwise_relu, square, square, square, 0, 0, NULL, attr));
    for (int i = 0; i < 5; i++)
        dnnl_primitive_desc_destroy(pds[i]);

    assert_ok(dnnl_primitive_attr_set_rnn_weights_qparams(attr, 1, 0, &(float){2}));
    assert_status(create_gru(pds, d, dnnl_f32, attr), dnnl_unimplemented);
    dnnl_primitive_attr_destroy(attr);
}

#define assert_refused(call, words)                  \
    do {                                             \
        assert_status(call, dnnl_invalid_arguments); \
        assert_error_mentions(words);                \
    } while (0)

static void meaningless_rnn_scales_are_refused(void **state)
{
    const float bad[] = {DNNL_RUNTIME_F32_VAL, NAN, INFINITY, 0};
    dnnl_primitive_desc_t pd;
    for (int i = 0; i < 4; i++) {
        dnnl_primitive_attr_t attr[] = {new_attributes(), new_attributes(), new_attributes(),
                                        new_attributes()};
        const float scales[] = {1, 2, 3, 4, 5, 6, 7, 8, bad[i]};
        assert_ok(dnnl_primitive_attr_set_rnn_data_qparams(attr[0], bad[i], 0));
        assert_ok(dnnl_primitive_attr_set_rnn_weights_qparams(attr[1], 9, 24, scales));
        assert_ok(dnnl_primitive_attr_set_rnn_weights_projection_qparams(attr[2], 1, 0, &bad[i]));
        assert_ok(dnnl_primitive_attr_set_rnn_data_qparams(attr[3], 1, bad[i % 3]));
        for (int j = 0; j < 4; j++) {
            assert_refused(create_gru(&pd, *state, dnnl_u8, attr[j]), j < 3 ? "scale" : "shift");
            dnnl_primitive_attr_destroy(attr[j]);
        }
    }
}

static void run_time_parameters_are_refused(void **state)
{
    const device *d = *state;
    const float unknown = DNNL_RUNTIME_F32_VAL;
    const_dnnl_memory_desc_t x = TAGGED(dnnl_f32, dnnl_abcd, 1, 2, 2, 2);
    dnnl_primitive_desc_t pd;
    assert_refused(
        dnnl_eltwise_forward_primitive_desc_create(&pd, d->engine, dnnl_forward_inference,
                                                   dnnl_eltwise_relu, x, x, unknown, 0, NULL),
        "DNNL_RUNTIME_F32_VAL");
    assert_refused(dnnl_sum_primitive_desc_create(&pd, d->engine, x, 1, &unknown, &x, NULL),
                   "DNNL_RUNTIME_F32_VAL");
    assert_refused(dnnl_layer_normalization_forward_primitive_desc_create(
                       &pd, d->engine, dnnl_forward_inference, x, x, NULL, unknown, 0, NULL),
                   "epsilon");

    dnnl_primitive_attr_t attr = new_attributes();
    dnnl_post_ops_t post_ops;
    assert_ok(dnnl_post_ops_create(&post_ops));
    assert_refused(dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_linear, 1, unknown),
                   "DNNL_RUNTIME_F32_VAL");
    assert_ok(dnnl_post_ops_append_sum(post_ops, 1, DNNL_RUNTIME_S32_VAL, dnnl_data_type_undef));
    assert_ok(dnnl_primitive_attr_set_post_ops(attr, post_ops));
    assert_refused(dnnl_reorder_primitive_desc_create(&pd, x, d->engine, x, d->engine, attr),
                   "zero point");
    dnnl_post_ops_destroy(post_ops);
    dnnl_primitive_attr_destroy(attr);
}

static void a_plain_projection_gets_its_scale(void **state)
{
    const device *d = *state;
    dnnl_primitive_attr_t attr = new_attributes();
    assert_ok(dnnl_primitive_attr_set_rnn_weights_projection_qparams(attr, 1, 0, &(float){3}));
    dnnl_memory_desc_t bytes = TAGGED(dnnl_s8, dnnl_ldio, 1, 1, 2, 4);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, TAGGED(dnnl_f32, dnnl_ldio, 1, 1, 2, 4),
                                                 d->engine, bytes, d->host, attr));
    dnnl_primitive_t reorder = primitive_from(pd);
    int8_t found[VECTOR_LENGTH];
    dnnl_memory_t src = new_vector(d->engine, 1), dst;
    assert_ok(dnnl_memory_create(&dst, bytes, d->host, found));
    assert_ok(apply(reorder, d->stream, src, dst));
    for (int i = 0; i < VECTOR_LENGTH; i++)
        assert_int_equal(found[i], 3 * (1 + i));
    dnnl_memory_destroy(src);
    dnnl_memory_destroy(dst);
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_attr_destroy(attr);
}

static void a_host_scalar_is_mapped(void **state)
{
    (void)state;
    dnnl_memory_desc_t *desc = new_desc();
    dnnl_memory_t scalar;
    float value = 2.5F, *mapped;
    assert_ok(dnnl_memory_desc_create_host_scalar(desc, dnnl_f32));
    assert_ok(dnnl_memory_create_host_scalar(&scalar, *desc, &value));
    assert_refused(dnnl_memory_map_data_v2(scalar, (void **)&mapped, 1), "no buffer 1");
    assert_ok(dnnl_memory_map_data(scalar, (void **)&mapped));
    assert_true(*mapped == 2.5F);
    *mapped = -7;
    assert_ok(dnnl_memory_unmap_data(scalar, mapped));
    assert_ok(dnnl_memory_get_host_scalar_value(scalar, &value));
    assert_true(value == -7);
    dnnl_memory_destroy(scalar);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(chosen_layouts_are_accepted_again, destroy_descs),
        cmocka_unit_test_teardown(odd_rows_of_nibbles_multiply, destroy_descs),
        cmocka_unit_test_teardown(defaults_may_be_set, destroy_descs),
        cmocka_unit_test_teardown(meaningless_rnn_scales_are_refused, destroy_descs),
        cmocka_unit_test_teardown(run_time_parameters_are_refused, destroy_descs),
        cmocka_unit_test_teardown(a_plain_projection_gets_its_scale, destroy_descs),
        cmocka_unit_test_teardown(a_host_scalar_is_mapped, destroy_descs),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
