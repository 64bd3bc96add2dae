/* A child computes on several threads, though the program's own OpenMP team stayed behind. */
#include "oneapi/dnnl/dnnl.h"
#include "support/unit.h"

#include <omp.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

static bool multiplies(void)
{
    enum { N = 160 };
    static float ones[N * N], product[N * N];
    for (int i = 0; i < N * N; i++)
        ones[i] = 1, product[i] = 0;
    bool is_right =
        dnnl_sgemm('N', 'N', N, N, N, 1, ones, N, ones, N, 0, product, N) == dnnl_success;
    for (int i = 0; i < N * N; i++)
        is_right &= product[i] == N;
    return is_right;
}

static void the_programs_team_does_not_stall_a_child(void **state)
{
    (void)state;
    int threads = 0, how;
    omp_set_num_threads(2);
#pragma omp parallel reduction(+ : threads)
    threads++;
    assert_int_equal(threads, 2);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool is_right = true;
        for (int i = 0; i < 3; i++)
            is_right &= multiplies();
        _exit(!is_right);
    }
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_int_equal(how, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_programs_team_does_not_stall_a_child)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
