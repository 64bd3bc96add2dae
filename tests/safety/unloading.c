/* A host that loads the library as a plug-in, and closes it while its threads still exist. */
#include "oneapi/dnnl/dnnl.h"
#include "support/unit.h"

#include <dlfcn.h>

static void the_library_outlasts_dlclose(void **state)
{
    (void)state;
    enum { N = 160 };
    static float a[N * N] = {3}, c[N * N];
    assert_null(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
    for (int round = 1; round <= 3; round++) {
        void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
        assert_non_null(library);
        __typeof__(dnnl_sgemm) *sgemm = dlsym(library, "dnnl_sgemm");
        assert_int_equal(sgemm('N', 'N', N, N, N, 1, a, N, a, N, 1, c, N), dnnl_success);
        assert_float_equal(c[0], 9 * round, 0);
        assert_int_equal(dlclose(library), 0);
    }
    /* Unmapping it would pull the code from under OpenMP's and the drivers' threads. */
    assert_non_null(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_library_outlasts_dlclose)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
