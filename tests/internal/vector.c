/* What the random problems of engines.c do not show of the CPU's vector implementations: that they
 * are chosen, how accurate their functions are, and that threads change no bit. */
#include "cpu/implementations.h"
#include "describe.h"
#include "support/random.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

static dnnl_engine_t engine;
static dnnl_stream_t stream;

/* A primitive with memory for its source, its weights if it has any, and its destination. */
enum { SRC, WEIGHTS, DST };
typedef struct {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t args[3];
    void *data[3];
    size_t sizes[3];
} job;

/* Consumes `pd`. */
static job job_from(dnnl_primitive_desc_t pd, const char *expected)
{
    const char *name;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name));
    assert_non_null(strstr(name, expected));
    job j = {.args = {{DNNL_ARG_SRC}, {DNNL_ARG_WEIGHTS}, {DNNL_ARG_DST}}};
    for (int i = SRC; i <= DST; i++) {
        const_dnnl_memory_desc_t desc =
            dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, j.args[i].arg);
        j.sizes[i] = dnnl_memory_desc_get_size(desc);
        assert_ok(dnnl_memory_create(&j.args[i].memory, desc, engine, ALLOCATE));
        assert_ok(dnnl_memory_get_data_handle(j.args[i].memory, &j.data[i]));
    }
    j.primitive = primitive_from(pd);
    return j;
}

static dnnl_status_t job_run(const job *j)
{
    return dnnl_primitive_execute(j->primitive, stream, LENGTH(j->args), j->args);
}

static void job_free(job *j)
{
    for (int i = SRC; i <= DST; i++)
        dnnl_memory_destroy(j->args[i].memory);
    dnnl_primitive_destroy(j->primitive);
}

static double gelu(double x)
{
    return x / 2 * erfc(-x / sqrt(2));
}

/* The bounds are those of docs/cpu.md. The inputs are spread evenly over all floats' bits. */
static void functions_are_as_accurate_as_stated(void **state)
{
    (void)state;
    enum { SAMPLES = 1 << 20 };
    static const struct {
        dnnl_alg_kind_t algorithm;
        double (*exact)(double);
        double relative, absolute;
    } functions[] = {
        {dnnl_eltwise_exp, exp, 1.2e-7, 2e-38},
        {dnnl_eltwise_tanh, tanh, 2.4e-7, 2e-38},
        {dnnl_eltwise_log, log, 2.4e-7, 0},
        {dnnl_eltwise_gelu_erf, gelu, 1.2e-7, 3e-7},
    };
    for (int f = 0; f < LENGTH(functions); f++) {
        dnnl_memory_desc_t desc = DESC(f32, a, SAMPLES);
        dnnl_primitive_desc_t pd;
        assert_ok(dnnl_eltwise_forward_primitive_desc_create(
            &pd, engine, dnnl_forward_inference, functions[f].algorithm, desc, desc, 0, 0, NULL));
        job j = job_from(pd, "vector_map");
        for (uint32_t i = 0; i < SAMPLES; i++)
            ((uint32_t *)j.data[SRC])[i] = i * (UINT32_MAX / SAMPLES);
        assert_ok(job_run(&j));
        for (int i = 0; i < SAMPLES; i++) {
            const float x = ((float *)j.data[SRC])[i], got = ((float *)j.data[DST])[i];
            const double exact = functions[f].exact(x);
            const double bound = functions[f].relative * fabs(exact) + functions[f].absolute;
            if (isnan(exact) ? !isnan(got) : got != (float)exact && !(fabs(got - exact) <= bound))
                fail_msg("function %d of %.9g is %.9g, not %.9g", f, x, got, exact);
        }
        job_free(&j);
    }
}

static job convolution(void)
{
    const dnnl_dims_t ones = {1, 1}, none = {0};
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_convolution_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, dnnl_convolution_direct,
        DESC(f32, nhwc, 1, 70, 13, 11), DESC(f32, format_tag_any, 128, 70, 3, 3), NULL,
        DESC(f32, nhwc, 1, 128, 13, 11), ones, none, ones, ones, NULL));
    return job_from(pd, "vector_contract");
}

static job softmax(void)
{
    dnnl_memory_desc_t desc = DESC(f32, ab, 37, 2500);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_softmax_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, dnnl_softmax_accurate, desc, desc, 1, NULL));
    return job_from(pd, "vector_reduce");
}

static job batch_statistics(void)
{
    dnnl_memory_desc_t desc = DESC(f32, nhwc, 5, 24, 41, 43);
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reduction_primitive_desc_create(&pd, engine, dnnl_reduction_mean, desc,
                                                   DESC(f32, nhwc, 1, 24, 1, 1), 0, 0, NULL));
    return job_from(pd, "vector_split_reduce");
}

/* The thread count moves the edges of its blocks, and so the heights and widths of its tiles. */
static job thin_product(void)
{
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
    assert_ok(dnnl_post_ops_create(&post_ops));
    assert_ok(dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_linear, 0.3F, 0.7F));
    assert_ok(dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef));
    assert_ok(dnnl_primitive_attr_create(&attributes));
    assert_ok(dnnl_primitive_attr_set_post_ops(attributes, post_ops));
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, engine, DESC(f32, ab, 19, 333),
                                                DESC(f32, ab, 333, 1101), NULL,
                                                DESC(f32, ab, 19, 1101), attributes));
    dnnl_primitive_attr_destroy(attributes);
    dnnl_post_ops_destroy(post_ops);
    return job_from(pd, "vector_contract");
}

/* Plans and runs with so many threads. The caller frees the job. */
static job run_on_random_data(job (*make)(void), int threads, bool is_nested)
{
    omp_set_num_threads(threads);
    job j = make();
    rng r = {1};
    for (int i = SRC; i <= DST; i++)
        for (size_t n = 0; n < j.sizes[i] / sizeof(float); n++)
            ((float *)j.data[i])[n] = (float)(rng_fraction(&r) - 0.5);
    dnnl_status_t result = dnnl_runtime_error;
#pragma omp parallel if (is_nested)
#pragma omp single
    result = job_run(&j);
    assert_ok(result);
    return j;
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    job (*const makers[])(void) = {convolution, softmax, batch_statistics, thin_product};
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    for (int m = 0; m < LENGTH(makers); m++) {
        job alone = run_on_random_data(makers[m], 1, false);
        for (int threads = 2; threads <= 7; threads++) {
            job team = run_on_random_data(makers[m], threads, threads == 2);
            assert_int_equal(memcmp(team.data[DST], alone.data[DST], alone.sizes[DST]), 0);
            job_free(&team);
        }
        job_free(&alone);
    }
}

/* The sums are above 2^24, K is odd, and the weights lie in panels. */
static void integer_products_are_exact(void **state)
{
    (void)state;
    enum { M = 11, K = 1301, N = 190 };
    const int panel = cpu_backend.preferred_layouts().weight_panel;
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, engine, DESC(u8, ab, M, K),
                                                DESC(s8, format_tag_any, K, N), NULL,
                                                DESC(s32, ab, M, N), NULL));
    job j = job_from(pd, "vector_contract");
    uint8_t(*a)[K] = j.data[SRC];
    int8_t(*b)[K][panel] = j.data[WEIGHTS];
    rng r = {2};
    for (int k = 0; k < K; k++) {
        for (int m = 0; m < M; m++)
            a[m][k] = rng_between(&r, 240, 255);
        for (int n = 0; n < N; n++)
            b[n / panel][k][n % panel] = rng_between(&r, 120, 127) - n % 2 * 248;
    }
    assert_ok(job_run(&j));
    for (int i = 0; i < M * N; i++) {
        int32_t sum = 0;
        for (int k = 0; k < K; k++)
            sum += a[i / N][k] * b[i % N / panel][k][i % N % panel];
        assert_int_equal(((int32_t *)j.data[DST])[i], sum);
    }
    job_free(&j);
}

/* Small whole numbers make every order of summing exact. */
static void few_rows_meet_weights_stored_by_columns(void **state)
{
    (void)state;
    enum { M = 3, K = 203, N = 71 };
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(
        &pd, engine, DESC(f32, ab, M, K), DESC(f32, ba, K, N), NULL, DESC(f32, ab, M, N), NULL));
    job j = job_from(pd, "vector_contract");
    float *a = j.data[SRC], *b = j.data[WEIGHTS];
    rng r = {3};
    for (int i = 0; i < N * K; i++)
        a[i % (M * K)] = (b[i] = (float)rng_between(&r, -9, 9)) + 1;
    assert_ok(job_run(&j));
    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += a[i / N * K + k] * b[i % N * K + k];
        assert_true(((float *)j.data[DST])[i] == sum);
    }
    job_free(&j);
}

/* f32 would round both the sums and what they are added to. Half of the results saturate. */
static void integer_epilogues_are_exact(void **state)
{
    (void)state;
    enum { M = 7, K = 1025, N = 141 };
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
    assert_ok(dnnl_post_ops_create(&post_ops));
    assert_ok(dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef));
    assert_ok(dnnl_primitive_attr_create(&attributes));
    assert_ok(dnnl_primitive_attr_set_post_ops(attributes, post_ops));
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, engine, DESC(u8, ab, M, K), DESC(s8, ab, K, N),
                                                NULL, DESC(s32, ab, M, N), attributes));
    dnnl_primitive_attr_destroy(attributes);
    dnnl_post_ops_destroy(post_ops);
    job j = job_from(pd, "vector_contract");
    memset(j.data[SRC], 255, j.sizes[SRC]);
    memset(j.data[WEIGHTS], 127, j.sizes[WEIGHTS]);
    const int64_t sum = 255 * 127 * K, first = INT32_MAX - sum - M * N / 2;
    int32_t *result = j.data[DST];
    for (int i = 0; i < M * N; i++)
        result[i] = (int32_t)(first + i);
    assert_ok(job_run(&j));
    for (int i = 0; i < M * N; i++)
        assert_int_equal(result[i], first + i + sum < INT32_MAX ? first + i + sum : INT32_MAX);
    job_free(&j);
}

/* K takes two blocks, and the middle sum has the bits of a signalling NaN. */
static void negative_integer_sums_are_not_taken_for_nan(void **state)
{
    (void)state;
    enum { CHANNELS = 128, OUTPUTS = 64, SIDE = 3, WEIGHT = -20 };
    const dnnl_dims_t ones = {1, 1}, none = {0};
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_convolution_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, dnnl_convolution_direct,
        DESC(u8, nhwc, 1, CHANNELS, SIDE, SIDE), DESC(s8, hwio, OUTPUTS, CHANNELS, 3, 3), NULL,
        DESC(s32, nhwc, 1, OUTPUTS, SIDE, SIDE), ones, none, ones, ones, NULL));
    job j = job_from(pd, "vector_contract");
    memset(j.data[SRC], 255, j.sizes[SRC]);
    memset(j.data[WEIGHTS], WEIGHT, j.sizes[WEIGHTS]);
    assert_ok(job_run(&j));
    for (int i = 0; i < SIDE * SIDE * OUTPUTS; i++) {
        const int taps = (2 + (i / OUTPUTS / SIDE == 1)) * (2 + (i / OUTPUTS % SIDE == 1));
        assert_int_equal(((int32_t *)j.data[DST])[i], taps * CHANNELS * 255 * WEIGHT);
    }
    job_free(&j);
}

static void s32_elements_are_exact(void **state)
{
    (void)state;
    enum { ROWS = 19, COLUMNS = 301, FIRST = 1700000001 };
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, DESC(s32, ab, ROWS, COLUMNS), engine,
                                                 DESC(s32, ba, ROWS, COLUMNS), engine, NULL));
    job j = job_from(pd, "vector_map");
    for (int i = 0; i < ROWS * COLUMNS; i++)
        ((int32_t *)j.data[SRC])[i] = FIRST + i;
    assert_ok(job_run(&j));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal(((int32_t *)j.data[DST])[i % COLUMNS * ROWS + i / COLUMNS], FIRST + i);
    job_free(&j);
}

int main(void)
{
    if (dnnl_engine_create(&engine, dnnl_cpu, 0) ||
        dnnl_stream_create(&stream, engine, dnnl_stream_default_flags))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_as_accurate_as_stated),
        cmocka_unit_test(integer_products_are_exact),
        cmocka_unit_test(integer_epilogues_are_exact),
        cmocka_unit_test(s32_elements_are_exact),
        cmocka_unit_test(negative_integer_sums_are_not_taken_for_nan),
        cmocka_unit_test(few_rows_meet_weights_stored_by_columns),
        cmocka_unit_test(threads_change_no_bit),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    return failures;
}
