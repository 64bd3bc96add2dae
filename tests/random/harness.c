/* The harness does not report a pass for a run that checked little or nothing. */
#include "support/unit_sweep.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PASSED = 0, FAILED = 1, SKIPPED = 77 };

static const char *program;

static void passes(void **state)
{
    assert_null(*state);
}

static void skips(void **state)
{
    (void)state;
    skip();
}

static int checks_the_first(const sweep *c, problem *p, findings *found)
{
    (void)p, (void)found;
    return c->cases == 0;
}

/* Each letter is a test: p passes, s skips, and a digit is a sweep of so many problems. */
static int run_as_spelt(const char *letters)
{
    static const settings s = {.seed = 1, .scale = 1, .only_number = -1, .shard_count = 1};
    static const device d = {.name = "nothing"};
    sweep_test sweeps[8];
    struct CMUnitTest tests[8];
    int count = 0;
    for (; letters[count] && count < LENGTH(tests); count++) {
        const char letter = letters[count];
        const sweep c = {
            &s, &eltwise_family, &d, &d, (letter - '0') * ONE_PROBLEM, checks_the_first};
        tests[count] = letter == 'p'   ? (struct CMUnitTest)cmocka_unit_test(passes)
                       : letter == 's' ? (struct CMUnitTest)cmocka_unit_test(skips)
                                       : sweep_as_test(&sweeps[count], d.name, c);
    }
    return _cmocka_run_group_tests(letters, tests, count, NULL, NULL);
}

static int verdict_on(const char *letters)
{
    const char *words[] = {"sh",    "-c", "\"$@\" >/dev/null", "sh", getenv("VERDICT"), program,
                           letters, NULL};
    pid_t child;
    int how;
    if (!words[4])
        skip();
    assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, (char **)words, environ), 0);
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_true(WIFEXITED(how));
    return WEXITSTATUS(how);
}

static void most_tests_must_run(void **state)
{
    (void)state;
    assert_int_equal(verdict_on("p"), PASSED);
    assert_int_equal(verdict_on("pspsp"), PASSED);
    assert_int_equal(verdict_on("ps"), SKIPPED);
    assert_int_equal(verdict_on("sssp"), SKIPPED);
    assert_int_equal(verdict_on("s"), SKIPPED);
    assert_int_equal(verdict_on(""), SKIPPED);
}

static void most_problems_must_be_checked(void **state)
{
    (void)state;
    assert_int_equal(verdict_on("1"), PASSED);
    assert_int_equal(verdict_on("pp3"), FAILED);
    assert_int_equal(verdict_on("0"), SKIPPED);
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(most_tests_must_run),
                                       cmocka_unit_test(most_problems_must_be_checked)};
    program = words[0];
    return count > 1 ? run_as_spelt(words[1]) : cmocka_run_group_tests(tests, NULL, NULL);
}
