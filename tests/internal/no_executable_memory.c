/* A system that forbids generated code, as SELinux or systemd may, still gets its results. */
#include "describe.h"

#include <errno.h>

/* This takes the C library's place. */
int mprotect(void *start, size_t size, int protection);
int mprotect(void *start, size_t size, int protection)
{
    (void)start, (void)size, (void)protection;
    errno = EACCES;
    return -1;
}

static void the_portable_kernels_stand_in(void **state)
{
    (void)state;
    enum { M = 9, K = 20, N = 70 };
    static float a[M * K], b[K * N], c[M * N];
    for (int i = 0; i < K * N; i++)
        a[i % (M * K)] = 2, b[i] = (float)(i % N);
    assert_ok(dnnl_sgemm('N', 'N', M, N, K, 1, a, K, b, N, 0, c, N));
    for (int i = 0; i < M * N; i++)
        assert_true(c[i] == (float)(2 * K * (i % N)));

    dnnl_engine_t engine;
    dnnl_primitive_desc_t pd;
    const char *name;
    assert_ok(dnnl_engine_create(&engine, dnnl_cpu, 0));
    assert_ok(dnnl_matmul_primitive_desc_create(
        &pd, engine, DESC(f32, ab, M, K), DESC(f32, ab, K, N), NULL, DESC(f32, ab, M, N), NULL));
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name));
    assert_string_equal(name, "vector_contract:portable");
    dnnl_primitive_desc_destroy(pd);
    dnnl_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_portable_kernels_stand_in)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
