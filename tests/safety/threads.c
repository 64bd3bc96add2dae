/* Many threads on shared engines, primitives and caches, and forks in the midst of them. */
#include "safety/engines.h"
#include "support/compare.h"
#include "support/family.h"
#include "support/unit_objects.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

enum { THREADS = 16, ROUNDS = 40, FORKS = 20, PATIENCE_SECONDS = 60 };

/* cmocka's assertions belong to the main thread. A failed one elsewhere ends the program, which
 * fails the test as well. */
typedef struct {
    const device *device;
    dnnl_primitive_t shared;
    int number;
    pthread_t thread;
} worker;

static atomic_bool keeps_working;

static void start(worker *workers, int count, void *(*work)(void *), worker model)
{
    for (int i = 0; i < count; i++) {
        workers[i] = model;
        workers[i].number = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
}

static void join(const worker *workers, int count)
{
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

/* Each round makes objects that others make too, and ends them with their work not waited for. */
static void *churn(void *argument)
{
    const worker *w = argument;
    for (int round = 0; round < ROUNDS || keeps_working; round++) {
        device d;
        assert_ok(device_open(&d, w->device->lib, w->device->index));
        const int amount = (round + w->number) % 5;
        dnnl_memory_t x = new_vector(d.engine, 0);
        dnnl_primitive_t add = new_adder(d.engine, amount);
        assert_ok(apply(add, d.stream, x, x));
        assert_ok(apply(w->shared, d.stream, x, x));
        assert_ok(dnnl_primitive_destroy(add));
        assert_ok(dnnl_set_primitive_cache_capacity(round % 4));
        device_close(&d);
        assert_vector(x, w->device->index ? 0 : amount + 100); /* the mock runs nothing */
        assert_ok(dnnl_memory_destroy(x));
    }
    return NULL;
}

static void threads_share_everything(void **state)
{
    const device *d = device_or_skip(state);
    const long before = mock_launch_count();
    worker workers[THREADS];
    start(workers, THREADS, churn, (worker){d, new_adder(d->engine, 100)});
    join(workers, THREADS);
    assert_int_equal(mock_launch_count() - before, d == &mock_device ? 2 * THREADS * ROUNDS : 0);
    dnnl_primitive_destroy(workers[0].shared);
}

static void *solve_problems(void *argument)
{
    const worker *w = argument;
    device d = *w->device;
    assert_ok(dnnl_stream_create(&d.stream, d.engine, dnnl_stream_default_flags));
    /* Each family goes to four threads at the same time. */
    for (int i = w->number / 4; i < FAMILY_COUNT; i += THREADS / 4) {
        if (families[i]->needs_matrix_units)
            continue;
        const problem p = family_problem(families[i], 1, 0);
        solution s;
        findings found = {""};
        assert_ok(solve(&p, &d, &s, &found));
        check_implementation(&p, &s, &d, 0, &found);
        assert_string_equal(found.text, "");
        solution_free(&s);
    }
    dnnl_stream_destroy(d.stream);
    return NULL;
}

static void threads_share_every_family(void **state)
{
    worker workers[THREADS];
    assert_ok(dnnl_set_primitive_cache_capacity(1024));
    start(workers, THREADS, solve_problems, (worker){*state});
    join(workers, THREADS);
}

/* A child that hangs is ended by its alarm, and one that fails an assertion aborts. */
static void assert_in_child(void (*check)(const worker *w), const worker *w)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGSEGV, SIG_DFL);
        alarm(PATIENCE_SECONDS);
        check(w);
        _exit(EXIT_SUCCESS);
    }
    int how = -1;
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_int_equal(how, 0);
}

/* It is large enough for a team of threads. */
static void multiply_on_cpu(const worker *w)
{
    (void)w;
    enum { N = 160 };
    static float ones[N * N], product[N * N];
    for (int i = 0; i < N * N; i++)
        ones[i] = 1, product[i] = 0;
    assert_ok(dnnl_sgemm('N', 'N', N, N, N, 1, ones, N, ones, N, 0, product, N));
    for (int i = 0; i < N * N; i++)
        assert_true(product[i] == N);
}

static void a_child_uses_the_cpu(void **state)
{
    const device *d = *state;
    if (has_address_sanitizer())
        skip(); /* a child may inherit its allocator locked */
    worker workers[2];
    multiply_on_cpu(NULL);
    keeps_working = true;
    start(workers, LENGTH(workers), churn, (worker){d, new_adder(d->engine, 100)});
    for (int i = 0; i < FORKS; i++)
        assert_in_child(multiply_on_cpu, NULL);
    keeps_working = false;
    join(workers, LENGTH(workers));
    dnnl_primitive_destroy(workers[0].shared);
}

static dnnl_memory_t inherited;

static void try_the_gpu(const worker *w)
{
    device d = *w->device;
    const long objects = mock_objects + mock_opencl.references;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    void *mapped;
    assert_status(dnnl_engine_create(&engine, dnnl_gpu, 0), dnnl_runtime_error);
    assert_error_mentions("forked");
    assert_status(dnnl_stream_create(&stream, d.engine, dnnl_stream_in_order), dnnl_runtime_error);
    assert_status(dnnl_primitive_create(&primitive, adder_desc(d.engine, 7)), dnnl_runtime_error);
    assert_status(dnnl_memory_map_data(inherited, &mapped), dnnl_runtime_error);
    assert_status(apply(w->shared, d.stream, inherited, inherited), dnnl_runtime_error);
    assert_status(anydnn_stream_begin_recording(d.stream), dnnl_runtime_error);
    assert_status(dnnl_stream_wait(d.stream), dnnl_runtime_error);
    assert_error_mentions("forked");
    dnnl_primitive_destroy(w->shared);
    dnnl_memory_destroy(inherited);
    device_close(&d);
    assert_int_equal(mock_objects + mock_opencl.references, objects);
}

static void a_child_is_refused_the_gpu(void **state)
{
    const device *d = device_or_skip(state);
    const worker w = {d, new_adder(d->engine, 1)};
    inherited = new_vector(d->engine, 0);
    assert_in_child(try_the_gpu, &w);
    assert_ok(apply(w.shared, d->stream, inherited, inherited));
    dnnl_primitive_destroy(w.shared);
    dnnl_memory_destroy(inherited);
}

static void exit_at_work(const worker *w)
{
    static worker workers[4];
    keeps_working = true;
    start(workers, LENGTH(workers), churn, (worker){w->device, new_adder(w->device->engine, 100)});
    multiply_on_cpu(w);
    exit(EXIT_SUCCESS);
}

static void exit_may_interrupt_threads(void **state)
{
    assert_in_child(exit_at_work, &(worker){*state});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(cpu, exit_may_interrupt_threads),  ON(mock, threads_share_everything),
        ON(opencl, threads_share_everything), ON(cpu, threads_share_everything),
        ON(cpu, threads_share_every_family),  ON(cpu, a_child_uses_the_cpu),
        ON(mock, a_child_is_refused_the_gpu), ON(opencl, a_child_is_refused_the_gpu),
    };
    return cmocka_run_group_tests(tests, open_engines, close_engines);
}
