/* The microkernel API, thread-pool interop and profiling, which need only the CPU. */
#include "oneapi/dnnl/dnnl_ukernel.h"

#include "oneapi/dnnl/dnnl_threadpool.h"
#include "support/random.h"
#include "support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { M = 5, N = 19, K = 7, BATCH = 3, LDA = BATCH * K, LDB = 32, LDC = N + 2, LDD = N + 1 };

static uint8_t a[M][LDA];
static int8_t columns[N][BATCH * K], b[BATCH * K][LDB];
static int32_t c[M][LDC], expected[M][LDC];
static const dnnl_dim_t offsets[] = {0, 0, K, K *LDB, 2 * K, 2 * K *LDB};

/* C holds about `start`. */
static dnnl_brgemm_t new_problem(int adds, int32_t start)
{
    rng r = {3};
    for (int k = 0; k < BATCH * K; k++)
        for (int i = 0; i < N; i++) {
            a[i % M][k] = (uint8_t)rng_next(&r);
            columns[i][k] = (int8_t)rng_next(&r);
        }
    dnnl_transform_t t;
    memset(b, 1, sizeof b);
    assert_ok(dnnl_transform_create(&t, BATCH * K, N, dnnl_pack_type_trans, BATCH * K, LDB, dnnl_s8,
                                    dnnl_s8));
    assert_ok(dnnl_transform_generate(t));
    assert_ok(dnnl_transform_execute(t, columns, b));
    assert_ok(dnnl_transform_destroy(t));
    assert_int_equal(b[K][N], 0);
    for (int m = 0; m < M; m++)
        for (int n = 0; n < LDC; n++) {
            c[m][n] = start + m + n;
            expected[m][n] = adds || n >= N ? c[m][n] : 0;
            for (int k = 0; k < BATCH * K && n < N; k++)
                expected[m][n] += a[m][k] * columns[n][k];
        }
    dnnl_brgemm_t kernel;
    assert_ok(
        dnnl_brgemm_create(&kernel, M, N, K, BATCH, LDA, LDB, LDC, dnnl_u8, dnnl_s8, dnnl_s32));
    assert_ok(dnnl_brgemm_set_add_C(kernel, adds));
    return kernel;
}

static void *generate(dnnl_brgemm_t kernel)
{
    size_t size;
    assert_ok(dnnl_brgemm_finalize(kernel));
    assert_ok(dnnl_brgemm_generate(kernel));
    assert_ok(dnnl_brgemm_get_scratchpad_size(kernel, &size));
    return malloc(size);
}

static void sums_of_bytes_are_exact(void **state)
{
    (void)state;
    for (int adds = 0; adds < 2; adds++) {
        dnnl_brgemm_t kernel = new_problem(adds, 1 << 30);
        assert_status(dnnl_brgemm_execute(kernel, a, b, offsets, c, NULL), dnnl_invalid_arguments);
        void *scratchpad = generate(kernel);
        assert_ok(dnnl_brgemm_execute(kernel, a, b, offsets, c, scratchpad));
        assert_memory_equal(c, expected, sizeof c);
        free(scratchpad);
        assert_ok(dnnl_brgemm_destroy(kernel));
    }
}

static void scales_and_post_ops_make_d(void **state)
{
    (void)state;
    dnnl_brgemm_t kernel = new_problem(1, 100);
    dnnl_memory_desc_t row;
    dnnl_post_ops_t chain;
    assert_ok(dnnl_memory_desc_create_with_tag(&row, 2, (dnnl_dims_t){1, N}, dnnl_f32, dnnl_ab));
    assert_ok(dnnl_post_ops_create(&chain));
    assert_ok(dnnl_post_ops_append_eltwise(chain, dnnl_eltwise_relu, 0, 0));
    assert_ok(dnnl_post_ops_append_binary(chain, dnnl_binary_add, row));
    assert_ok(dnnl_brgemm_set_post_ops(kernel, LDD, dnnl_f32, chain));
    assert_ok(dnnl_post_ops_destroy(chain));
    assert_ok(dnnl_memory_desc_destroy(row));
    assert_ok(dnnl_brgemm_set_A_scales(kernel, 0));
    assert_ok(dnnl_brgemm_set_B_scales(kernel, 2));
    assert_status(dnnl_brgemm_set_D_scales(kernel, 2), dnnl_invalid_arguments);
    assert_ok(dnnl_brgemm_set_D_scales(kernel, 0));
    void *scratchpad = generate(kernel);
    float scales[N], d[M][LDD];
    for (int n = 0; n < N; n++)
        scales[n] = (float)n - 4;
    dnnl_ukernel_attr_params_t given;
    assert_ok(dnnl_ukernel_attr_params_create(&given));
    assert_ok(dnnl_ukernel_attr_params_set_A_scales(given, &scales[6]));
    assert_ok(dnnl_ukernel_attr_params_set_B_scales(given, scales));
    assert_ok(dnnl_ukernel_attr_params_set_D_scales(given, &scales[8]));
    assert_status(dnnl_brgemm_execute_postops(kernel, a, b, offsets, c, d, scratchpad, given),
                  dnnl_invalid_arguments);
    const void *operands[] = {scales};
    assert_ok(dnnl_ukernel_attr_params_set_post_ops_args(given, operands));
    assert_ok(dnnl_brgemm_execute_postops(kernel, a, b, offsets, c, d, scratchpad, given));
    for (int m = 0; m < M; m++)
        for (int n = 0; n < N; n++)
            assert_true(d[m][n] ==
                        (fmaxf(2 * scales[n] * (float)expected[m][n], 0) + scales[n]) / 4);
    assert_int_equal(c[0][0], 100);
    free(scratchpad);
    assert_ok(dnnl_ukernel_attr_params_destroy(given));
    assert_ok(dnnl_brgemm_destroy(kernel));
}

static void a_thread_pool_is_remembered(void **state)
{
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    void *pool;
    assert_ok(dnnl_engine_create(&engine, dnnl_cpu, 0));
    assert_ok(dnnl_threadpool_interop_stream_create(&stream, engine, state));
    assert_ok(dnnl_threadpool_interop_stream_get_threadpool(stream, &pool));
    assert_ptr_equal(pool, state);
    int threads;
    assert_status(dnnl_threadpool_interop_set_max_concurrency(0), dnnl_invalid_arguments);
    assert_ok(dnnl_threadpool_interop_set_max_concurrency(1));
    assert_ok(dnnl_threadpool_interop_get_max_concurrency(&threads));
    assert_int_equal(threads, 1);
    const float x[] = {2, 3};
    float y = 0;
    assert_ok(dnnl_threadpool_interop_sgemm('N', 'T', 1, 1, 2, 1, x, 2, x, 2, 0, &y, 1, pool));
    assert_true(y == 13);
    assert_status(dnnl_reset_profiling(stream), dnnl_invalid_arguments);
    assert_ok(dnnl_stream_destroy(stream));
    assert_ok(dnnl_engine_destroy(engine));
}

static void a_profiling_stream_times_each_execution(void **state)
{
    (void)state;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_desc_t md;
    dnnl_memory_t memory;
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t relu;
    float values[64] = {0};
    assert_ok(dnnl_engine_create(&engine, dnnl_cpu, 0));
    assert_ok(dnnl_stream_create(&stream, engine, dnnl_stream_in_order | dnnl_stream_profiling));
    assert_ok(dnnl_memory_desc_create_with_tag(&md, 1, (dnnl_dims_t){64}, dnnl_f32, dnnl_a));
    assert_ok(dnnl_memory_create(&memory, md, engine, values));
    assert_ok(dnnl_eltwise_forward_primitive_desc_create(&pd, engine, dnnl_forward_inference,
                                                         dnnl_eltwise_relu, md, md, 0, 0, NULL));
    assert_ok(dnnl_primitive_create(&relu, pd));
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, memory}, {DNNL_ARG_DST, memory}};
    for (int runs = 3; runs >= 2; runs--) {
        assert_ok(dnnl_reset_profiling(stream));
        for (int i = 0; i < runs; i++)
            assert_ok(dnnl_primitive_execute(relu, stream, 2, args));
        int count;
        uint64_t times[3];
        assert_ok(dnnl_query_profiling_data(stream, dnnl_profiling_data_kind_time, &count, times));
        assert_int_equal(count, runs);
        assert_in_range(times[0] + times[1], 1, 60 * UINT64_C(1000000000));
    }
    assert_ok(dnnl_primitive_destroy(relu));
    assert_ok(dnnl_primitive_desc_destroy(pd));
    assert_ok(dnnl_memory_destroy(memory));
    assert_ok(dnnl_memory_desc_destroy(md));
    assert_ok(dnnl_stream_destroy(stream));
    assert_ok(dnnl_engine_destroy(engine));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_bytes_are_exact),
        cmocka_unit_test(scales_and_post_ops_make_d),
        cmocka_unit_test(a_thread_pool_is_remembered),
        cmocka_unit_test(a_profiling_stream_times_each_execution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
