/* Every call works on a thread with a stack of 64 KB. ctest gives OpenMP's threads the same. */
#include "support/runner.h"
#include "support/small_thread.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"
#include "support/unit_sweep.h"

#include <dlfcn.h>
#include <unistd.h>

/* What the CPU engine may use, which leaves the rest to the caller. */
enum { STACK_BUDGET = 52 << 10 };
enum { LONGEST_POST_OPS = 32, MOST_SOURCES = 1024, SIDE = 96 };

static bool is_mock(const device *d)
{
    return strstr(d->name, "Mock");
}

static void assert_within_budget(const device *d)
{
    print_message("%zu bytes of stack so far\n", small_thread_peak());
    /* A vendor's driver has frames of its own. */
    if (d->index == 0)
        assert_in_range(small_thread_peak(), 0, STACK_BUDGET);
}

/* Runs every implementation on the CPU, and the first elsewhere. `engines` checks the values. */
static int check_runs(const sweep *c, problem *p, findings *found)
{
    contents inputs = problem_inputs(p);
    problem moved = *p;
    moved.family = family_on_small_thread(p->family);
    const int implementations = problem_implementations(&moved, c->tested);
    int runs = 0;
    for (; runs < implementations && (runs == 0 || c->tested->index == 0); runs++) {
        outcome result;
        run_problem(&moved, &inputs, c->tested, runs, &result);
        if (result.status != dnnl_success)
            findings_add(found, "%s", result.found.text);
        contents_free(&result.outputs);
    }
    contents_free(&inputs);
    return runs;
}

/* Tensors of ones, and what one primitive makes of them. */
typedef struct {
    const device *device;
    dnnl_memory_desc_t desc;
    dnnl_memory_t ones, result;
    dnnl_primitive_desc_t pd;
    dnnl_exec_arg_t args[MOST_SOURCES + 1];
    int count;
} job;

static job *job_create(const device *d, dnnl_format_tag_t tag)
{
    job *j = allocate(1, sizeof *j);
    void *mapped;
    j->device = d;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&j->desc, 2, (dnnl_dims_t){SIDE, SIDE}, dnnl_f32, tag));
    assert_ok(dnnl_memory_create(&j->ones, j->desc, d->engine, ALLOCATE));
    assert_ok(dnnl_memory_map_data(j->ones, &mapped));
    for (int i = 0; i < SIDE * SIDE; i++)
        ((float *)mapped)[i] = 1;
    assert_ok(dnnl_memory_unmap_data(j->ones, mapped));
    return j;
}

static void job_read(job *j, int key)
{
    j->args[j->count++] = (dnnl_exec_arg_t){key, j->ones};
}

/* Checks that every element of the result is `expected`, and frees the job. */
static void job_run(job *j, dnnl_status_t (*describe)(void *), float expected)
{
    const device *d = j->device;
    dnnl_primitive_t primitive;
    void *mapped;
    assert_ok(small_thread_call(describe, j));
    const_dnnl_memory_desc_t desc = dnnl_primitive_desc_query_md(j->pd, dnnl_query_dst_md, 0);
    assert_ok(dnnl_memory_create(&j->result, desc, d->engine, ALLOCATE));
    j->args[j->count] = (dnnl_exec_arg_t){DNNL_ARG_DST, j->result};
    assert_ok(d->lib->primitive_create(&primitive, j->pd));
    assert_ok(d->lib->primitive_execute(primitive, d->stream, j->count + 1, j->args));
    assert_ok(d->lib->stream_wait(d->stream));
    assert_ok(dnnl_memory_map_data(j->result, &mapped));
    for (size_t i = 0; i < dnnl_memory_desc_get_size(desc) / sizeof(float) && !is_mock(d); i++)
        assert_true(((float *)mapped)[i] == expected);
    assert_ok(dnnl_memory_unmap_data(j->result, mapped));
    d->lib->primitive_destroy(primitive);
    d->lib->primitive_desc_destroy(j->pd);
    dnnl_memory_destroy(j->ones);
    dnnl_memory_destroy(j->result);
    dnnl_memory_desc_destroy(j->desc);
    free(j);
}

static dnnl_status_t describe_matmul(void *self)
{
    job *j = self;
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
    RETURN_UNLESS_OK(dnnl_post_ops_create(&post_ops));
    RETURN_UNLESS_OK(dnnl_primitive_attr_create(&attributes));
    for (int i = 0; i < LONGEST_POST_OPS; i++) {
        RETURN_UNLESS_OK(dnnl_post_ops_append_binary(post_ops, dnnl_binary_add, j->desc));
        job_read(j, DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1);
    }
    RETURN_UNLESS_OK(dnnl_primitive_attr_set_post_ops(attributes, post_ops));
    job_read(j, DNNL_ARG_SRC);
    job_read(j, DNNL_ARG_WEIGHTS);
    const dnnl_status_t status = dnnl_matmul_primitive_desc_create(
        &j->pd, j->device->engine, j->desc, j->desc, NULL, j->desc, attributes);
    dnnl_primitive_attr_destroy(attributes);
    dnnl_post_ops_destroy(post_ops);
    return status;
}

static const const_dnnl_memory_desc_t *read_sources(job *j)
{
    static const_dnnl_memory_desc_t descs[MOST_SOURCES];
    for (int i = 0; i < MOST_SOURCES; i++) {
        descs[i] = j->desc;
        job_read(j, DNNL_ARG_MULTIPLE_SRC + i);
    }
    return descs;
}

static dnnl_status_t describe_sum(void *self)
{
    static float scales[MOST_SOURCES];
    job *j = self;
    for (int i = 0; i < MOST_SOURCES; i++)
        scales[i] = 1;
    return dnnl_sum_primitive_desc_create(&j->pd, j->device->engine, j->desc, MOST_SOURCES, scales,
                                          read_sources(j), NULL);
}

static dnnl_status_t describe_concat(void *self)
{
    job *j = self;
    return dnnl_concat_primitive_desc_create(&j->pd, j->device->engine, NULL, MOST_SOURCES, 0,
                                             read_sources(j), NULL);
}

static void the_longest_post_ops(void **state)
{
    job_run(job_create(*state, dnnl_ab), describe_matmul, SIDE + LONGEST_POST_OPS);
    job_run(job_create(*state, dnnl_AB16b16a), describe_matmul, SIDE + LONGEST_POST_OPS);
    assert_within_budget(*state);
}

static void the_most_sources(void **state)
{
    job_run(job_create(*state, dnnl_ab), describe_sum, MOST_SOURCES);
    job_run(job_create(*state, dnnl_ab), describe_concat, 1);
    assert_within_budget(*state);
}

static void the_verbose_log(void **state)
{
    FILE *log = tmpfile();
    assert_non_null(log);
    job *matmul = job_create(*state, dnnl_ba), *sum = job_create(*state, dnnl_ba);
    const int terminal = dup(STDOUT_FILENO);
    dup2(fileno(log), STDOUT_FILENO);
    dnnl_set_verbose(2);
    job_run(matmul, describe_matmul, SIDE + LONGEST_POST_OPS);
    job_run(sum, describe_sum, MOST_SOURCES);
    dnnl_set_verbose(0);
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);
    assert_true(lseek(fileno(log), 0, SEEK_END) > MOST_SOURCES);
    fclose(log);
    assert_within_budget(*state);
}

typedef struct {
    float floats[SIDE * SIDE], product[SIDE * SIDE];
    int8_t bytes[SIDE * SIDE];
    int32_t sums[2][SIDE * SIDE];
} matrices;

static dnnl_status_t call_gemms(void *self)
{
    matrices *m = self;
    const int32_t offset = 5;
    RETURN_UNLESS_OK(dnnl_sgemm('T', 'N', SIDE, SIDE, SIDE, 2, m->floats, SIDE, m->floats, SIDE, 0,
                                m->product, SIDE));
    RETURN_UNLESS_OK(dnnl_gemm_u8s8s32('N', 'T', 'F', SIDE, SIDE, SIDE, 1, (uint8_t *)m->bytes,
                                       SIDE, 1, m->bytes, SIDE, 2, 0, m->sums[0], SIDE, &offset));
    return dnnl_gemm_s8s8s32('N', 'N', 'F', SIDE, SIDE, SIDE, 1, m->bytes, SIDE, 0, m->bytes, SIDE,
                             0, 0, m->sums[1], SIDE, &offset);
}

static void the_gemm_functions(void **state)
{
    static matrices m;
    for (int i = 0; i < SIDE * SIDE; i++)
        m.floats[i] = m.bytes[i] = 3;
    assert_ok(small_thread_call(call_gemms, &m));
    for (int i = 0; i < SIDE * SIDE; i++) {
        assert_true(m.product[i] == 18 * SIDE);
        assert_int_equal(m.sums[0][i], 2 * SIDE + 5);
        assert_int_equal(m.sums[1][i], 9 * SIDE + 5);
    }
    assert_within_budget(*state);
}

static void the_families_stayed_within_budget(void **state)
{
    assert_within_budget(*state);
}

/* A GPU engine spends its time compiling. PoCL gets two families unless a scale is set. */
static double count_forms(const family *f, const device *d)
{
    if (f->needs_matrix_units)
        return d->has_matrix_units || d->index == 0 ? ONE_PROBLEM : 0;
    if (is_slow(d))
        return f == &softmax_family || f == &convolution_family ? ONE_PROBLEM : 0;
    return d->index == 0 ? 8 : ONE_PROBLEM;
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    device moved;
    if (device_open(&moved, library_on_small_thread(), tested->index) != dnnl_success)
        return 1;
    static sweep_test sweeps[FAMILY_COUNT];
    struct CMUnitTest tests[FAMILY_COUNT + 5];
    int count = 0;
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const sweep c = {context,   families[i], &moved, cpu, count_forms(families[i], tested),
                         check_runs};
        if (sweep_has_cases(&c))
            tests[count++] = sweep_as_test(&sweeps[i], tested->name, c);
    }
#define ADD_TEST(name) tests[count++] = (struct CMUnitTest)cmocka_unit_test_prestate(name, &moved)
    ADD_TEST(the_families_stayed_within_budget);
    ADD_TEST(the_longest_post_ops);
    if (!is_slow(tested)) {
        ADD_TEST(the_most_sources);
        ADD_TEST(the_verbose_log);
    }
    if (tested->index == 0)
        ADD_TEST(the_gemm_functions);
    const int failures = _cmocka_run_group_tests(tested->name, tests, count, NULL, NULL);
    device_close(&moved);
    return failures;
}

static void a_small_thread_starts(void **state)
{
    (void)state;
    print_message("Sanitizers need more stack, and so do threads on some systems.\n");
    skip();
}

int main(void)
{
    const struct CMUnitTest absent[] = {cmocka_unit_test(a_small_thread_starts)};
    if (has_address_sanitizer() || dlsym(RTLD_DEFAULT, "__tsan_init") || !small_thread_start())
        return cmocka_run_group_tests(absent, NULL, NULL);
    settings s;
    if (!settings_from_environment(&s))
        return EXIT_FAILURE;
    return test_every_device(test_device, &s);
}
