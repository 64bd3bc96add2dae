/* The caller's floating-point environment and locale change no result or log, and are kept. */
#include "anydnn/anydnn_kernel.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <fenv.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <omp.h>
#include <unistd.h>

enum { THREADS = 2, LONG = 1 << 20 };

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_TO_ZERO = 0x8040 }; /* FTZ and DAZ */
#define control_register _mm_getcsr
#define set_control_register _mm_setcsr
#else
#include <fpu_control.h>

enum { FLUSH_TO_ZERO = 1 << 24 };

static unsigned control_register(void)
{
    fpu_control_t bits;
    _FPU_GETCW(bits);
    return bits;
}

static void set_control_register(fpu_control_t bits)
{
    _FPU_SETCW(bits);
}
#endif

typedef struct {
    int rounding;
    unsigned flushing;
    int traps;
} float_modes;

static const float_modes unusual[] = {{FE_TONEAREST, FLUSH_TO_ZERO},
                                      {FE_UPWARD},
                                      {FE_DOWNWARD, FLUSH_TO_ZERO},
                                      {FE_TOWARDZERO},
                                      {FE_TONEAREST, 0, FE_ALL_EXCEPT}};
enum { UNUSUAL = sizeof unusual / sizeof *unusual };

static _Thread_local unsigned expected_register;

/* On every thread of the team. Until leave(), the test itself computes nothing. */
static void enter(const float_modes *m)
{
#pragma omp parallel num_threads(THREADS)
    {
        feclearexcept(FE_ALL_EXCEPT);
        fesetround(m->rounding);
        set_control_register(control_register() | m->flushing);
        feenableexcept(m->traps);
        expected_register = control_register();
    }
}

static void leave(const float_modes *m)
{
    int changed = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : changed)
    {
        changed += control_register() != expected_register || fegetround() != m->rounding ||
                   fetestexcept(FE_ALL_EXCEPT);
        fesetenv(FE_DFL_ENV);
    }
    assert_int_equal(changed, 0);
}

static dnnl_memory_t filled(const device *d, int64_t length, float value)
{
    dnnl_memory_t memory = vector_memory(d->engine, length, ALLOCATE);
    float *values;
    assert_ok(dnnl_memory_map_data(memory, (void **)&values));
    for (int64_t i = 0; i < length; i++)
        values[i] = value;
    assert_ok(dnnl_memory_unmap_data(memory, values));
    return memory;
}

/* Destroys the memory. */
static void assert_all(dnnl_memory_t memory, int64_t length, float expected)
{
    float *values;
    int64_t wrong = 0;
    assert_ok(dnnl_memory_map_data(memory, (void **)&values));
    for (int64_t i = 0; i < length; i++)
        wrong += values[i] != expected;
    assert_int_equal(wrong, 0);
    dnnl_memory_destroy(memory);
}

/* Consumes `pd`. With `replays`, it runs as a recording. */
static void run(const device *d, dnnl_primitive_desc_t pd, bool replays, int count,
                const dnnl_exec_arg_t *args)
{
    dnnl_primitive_t primitive = primitive_from(pd);
    anydnn_recording_t recording = NULL;
    if (replays)
        assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(dnnl_primitive_execute(primitive, d->stream, count, args));
    if (replays) {
        assert_ok(anydnn_stream_end_recording(d->stream, &recording));
        assert_ok(anydnn_stream_replay(d->stream, recording));
    }
    assert_ok(dnnl_stream_wait(d->stream));
    anydnn_recording_destroy(recording);
    dnnl_primitive_destroy(primitive);
}

static void check_sum(const device *d, float a, float b)
{
    const volatile float expected = a + b;
    dnnl_memory_desc_t desc = vector_desc(LONG);
    dnnl_memory_t x = filled(d, LONG, a), y = filled(d, LONG, b);
    for (const float_modes *m = unusual; m < unusual + UNUSUAL; m++) {
        /* The CPU's second implementation is the plain one. */
        for (int way = 0; way < 2; way++) {
            dnnl_memory_t sum = filled(d, LONG, NAN);
            dnnl_primitive_desc_t pd;
            enter(m);
            assert_ok(dnnl_binary_primitive_desc_create(&pd, d->engine, dnnl_binary_add, desc, desc,
                                                        desc, NULL));
            if (way && d->engine == d->host)
                assert_ok(dnnl_primitive_desc_next_impl(pd));
            run(d, pd, way, 3,
                (dnnl_exec_arg_t[]){{DNNL_ARG_SRC_0, x}, {DNNL_ARG_SRC_1, y}, {DNNL_ARG_DST, sum}});
            leave(m);
            assert_all(sum, LONG, expected);
        }
    }
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
    dnnl_memory_desc_destroy(desc);
}

static void sums_keep_subnormals_and_round_to_nearest(void **state)
{
    check_sum(*state, 1e-40F, 1e-40F);
    check_sum(*state, 1, 0x1p-25F);
    check_sum(*state, 1, 0x3p-25F);
}

static float mean_of_ones(const device *d, int64_t length, const float_modes *m)
{
    dnnl_memory_desc_t src = vector_desc(length), dst = vector_desc(1);
    dnnl_memory_t x = filled(d, length, 1), y = filled(d, 1, NAN);
    dnnl_primitive_desc_t pd;
    enter(m);
    assert_ok(dnnl_reduction_primitive_desc_create(&pd, d->engine, dnnl_reduction_mean, src, dst, 0,
                                                   0, NULL));
    run(d, pd, false, 2, (dnnl_exec_arg_t[]){{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
    leave(m);
    float *mapped;
    assert_ok(dnnl_memory_map_data(y, (void **)&mapped));
    const float mean = *mapped;
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
    dnnl_memory_desc_destroy(src);
    dnnl_memory_desc_destroy(dst);
    return mean;
}

/* A mean's 1 / n is worked out while it is planned, and the cache is off. */
static void planning_rounds_to_nearest(void **state)
{
    for (int64_t length = 6; length <= 7; length++) {
        const float usual = mean_of_ones(*state, length, &(float_modes){FE_TONEAREST});
        assert_float_equal(usual, 1, 1e-6);
        for (const float_modes *m = unusual; m < unusual + UNUSUAL; m++) {
            assert_true(mean_of_ones(*state, length, m) == usual);
        }
    }
}

static void gemm_keeps_subnormals(void **state)
{
    (void)state;
    for (const float_modes *m = unusual; m < unusual + UNUSUAL; m++) {
        const float a[] = {0x1p-140F, 1}, b = 0.5F;
        float c[] = {0, 0x1p-26F};
        enter(m);
        assert_ok(dnnl_sgemm('N', 'N', 2, 1, 1, 1, a, 1, &b, 1, 1, c, 1));
        leave(m);
        assert_true(c[0] == 0x1p-141F && c[1] == 0.5F);
    }
}

static void messages_round_to_nearest(void **state)
{
    (void)state;
    dnnl_post_ops_t post_ops;
    assert_ok(dnnl_post_ops_create(&post_ops));
    for (const float_modes *m = unusual; m < unusual + UNUSUAL; m++) {
        enter(m);
        assert_status(dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_clip, 0.1F, -0.7F),
                      dnnl_invalid_arguments);
        assert_error_mentions("0.1 and -0.7");
        assert_status(dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_clip, 0x1p-140F, 0),
                      dnnl_invalid_arguments);
        leave(m);
    }
    dnnl_post_ops_destroy(post_ops);
}

/* The build puts the locale beside this program. */
static void use_decimal_comma(void)
{
    char path[PATH_MAX] = "";
    assert_true(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    setenv("LOCPATH", dirname(path), 1);
    if (!setlocale(LC_ALL, "de_DE"))
        skip();
}

static void assert_decimal_comma(void)
{
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_string_equal(setlocale(LC_ALL, NULL), "de_DE");
}

static int restore_defaults(void **state)
{
    (void)state;
    unsetenv("ANYDNN_CACHE_SIZE");
    return !setlocale(LC_ALL, "C") || dnnl_set_verbose(0) != dnnl_success;
}

static void the_log_has_decimal_points(void **state)
{
    const device *d = *state;
    use_decimal_comma();
    dnnl_memory_t x = new_vector(d->engine, 0);
    FILE *log = tmpfile();
    const int output = dup(STDOUT_FILENO);
    assert_ok(dnnl_set_verbose(2));
    dup2(fileno(log), STDOUT_FILENO);
    run(d, adder_desc(d->engine, 0.25F), false, 2,
        (dnnl_exec_arg_t[]){{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}});
    dup2(output, STDOUT_FILENO);
    close(output);
    assert_decimal_comma();
    assert_vector(x, 0.25F);

    int timed_lines = 0;
    rewind(log);
    for (char line[1024]; fgets(line, sizeof line, log);) {
        const char *rest = strstr(line, "alpha:1 beta:0.25,8,");
        timed_lines += rest && !strchr(rest + strlen("alpha:1 beta:0.25,8,"), ',');
    }
    assert_int_equal(timed_lines, 2);
    fclose(log);
    dnnl_memory_destroy(x);
}

static void settings_and_messages_have_decimal_points(void **state)
{
    const device *d = *state;
    use_decimal_comma();
    size_t limit;
    setenv("ANYDNN_CACHE_SIZE", "512.5", 1);
    assert_ok(anydnn_disk_cache_describe(NULL, NULL, NULL, &limit));
    assert_int_equal(limit, 1025 << 19);

    dnnl_memory_desc_t src = vector_desc(2), dst = vector_desc(1);
    dnnl_primitive_desc_t pd;
    assert_status(dnnl_reduction_primitive_desc_create(&pd, d->engine, dnnl_reduction_norm_lp_sum,
                                                       src, dst, 0.5F, 0, NULL),
                  dnnl_invalid_arguments);
    assert_error_mentions("0.5");
    assert_decimal_comma();
    dnnl_memory_desc_destroy(src);
    dnnl_memory_desc_destroy(dst);
}

static void compilers_read_constants_as_written(void **state)
{
    const device *d = *state;
    if (d->engine == d->host)
        skip();
    use_decimal_comma();
    static const char code[] = "ENTRY constants(GLOBAL float *x) { x[0] = 0.7f; x[1] = TINY; }";
    const float_modes *m = &(float_modes){FE_UPWARD, FLUSH_TO_ZERO};
    dnnl_memory_t x = filled(d, 2, NAN);
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    enter(m);
    assert_ok(anydnn_source_create(&source, anydnn_language_portable, code));
    assert_ok(anydnn_source_define_float(source, "TINY", 1e-40F));
    assert_ok(anydnn_source_define_int(source, "IN_NO_CACHE", getpid()));
    assert_ok(anydnn_kernel_create(&kernel, d->engine, source, "constants"));
    assert_ok(anydnn_kernel_launch(kernel, d->stream, (int64_t[]){1, 1, 1}, NULL, 1,
                                   &(anydnn_kernel_arg_t){x}));
    assert_ok(dnnl_stream_wait(d->stream));
    leave(m);
    assert_decimal_comma();
    float *values;
    assert_ok(dnnl_memory_map_data(x, (void **)&values));
    assert_true(values[0] == 0.7F && values[1] == 1e-40F);
    anydnn_kernel_destroy(kernel);
    anydnn_source_destroy(source);
    dnnl_memory_destroy(x);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_keep_subnormals_and_round_to_nearest),
        cmocka_unit_test(planning_rounds_to_nearest),
        cmocka_unit_test(gemm_keeps_subnormals),
        cmocka_unit_test(messages_round_to_nearest),
        cmocka_unit_test_teardown(the_log_has_decimal_points, restore_defaults),
        cmocka_unit_test_teardown(settings_and_messages_have_decimal_points, restore_defaults),
        cmocka_unit_test_teardown(compilers_read_constants_as_written, restore_defaults),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    omp_set_num_threads(THREADS);
    dnnl_set_primitive_cache_capacity(0);
    return test_every_device(test_device, NULL);
}
