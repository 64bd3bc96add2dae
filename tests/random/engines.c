/* Random problems on every engine, against the plainest CPU implementation. The variables that
 * steer it are in support/sweep.h. */
#include "support/unit_devices.h"
#include "support/unit_sweep.h"

#include <stdlib.h>

/* Between them, these reach the kernels that the other families lower to. */
static bool is_basic(const family *f)
{
    return f == &reorder_family || f == &eltwise_family || f == &binary_family ||
           f == &softmax_family || f == &pooling_family || f == &matmul_family ||
           f == &convolution_family;
}

/* A form costs a GPU engine two or three compiles, which is nearly all of its time. */
static double count_forms(const settings *s, const family *f, const device *d)
{
    if (f->needs_matrix_units)
        return s->only_family == f ? 32 : d->has_matrix_units ? 5 : d->engine == d->host ? 2 : 0;
    if (d->engine == d->host)
        return 56;
    if (d->is_processor)
        return is_basic(f) ? 1 : ONE_PROBLEM;
    return s->only_family == f ? 28 : is_basic(f) ? 4 : 1;
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    const settings *s = context;
    sweep_test sweeps[FAMILY_COUNT];
    struct CMUnitTest tests[FAMILY_COUNT];
    int count = 0;
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const sweep c = {s,           families[i], tested, cpu, count_forms(s, families[i], tested),
                         check_values};
        if (sweep_has_cases(&c))
            tests[count++] = sweep_as_test(&sweeps[i], tested->name, c);
    }
    return _cmocka_run_group_tests(tested->name, tests, count, NULL, NULL);
}

int main(void)
{
    settings s;
    if (!settings_from_environment(&s))
        return EXIT_FAILURE;
    return test_every_device(test_device, &s);
}
