/* Fails each allocation of the library, and each call to the mocks, in turn. Every run must give
 * the right result or the status of its fault, and leave nothing behind. */
#include "anydnn/anydnn_cuda.h"
#include "anydnn/anydnn_kernel.h"
#include "safety/engines.h"
#include "support/runner.h"
#include "support/sweep.h"
#include "support/unit_objects.h"

#include <errno.h>

static atomic_long allocations_until_fault, blocks;

static bool fails_now(void)
{
    return allocations_until_fault > 0 && --allocations_until_fault == 0;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

void *faulty_malloc(size_t size)
{
    return fails_now() ? NULL : counted(malloc(size));
}

void *faulty_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : counted(calloc(count, size));
}

void *faulty_realloc(void *old, size_t size)
{
    return !old ? faulty_malloc(size) : fails_now() ? NULL : realloc(old, size);
}

void *faulty_aligned_alloc(size_t alignment, size_t size)
{
    return fails_now() ? NULL : counted(aligned_alloc(alignment, size));
}

int faulty_posix_memalign(void **out, size_t alignment, size_t size)
{
    const int code = fails_now() ? ENOMEM : posix_memalign(out, alignment, size);
    blocks += code == 0;
    return code;
}

char *faulty_strdup(const char *text)
{
    return fails_now() ? NULL : counted(strdup(text));
}

void faulty_free(void *block)
{
    blocks -= block != NULL;
    free(block);
}

/* Makes objects, uses them and destroys them all. It gives the first failure. */
typedef dnnl_status_t scenario(const device *d, const void *context);

typedef struct {
    long blocks, cuda_objects, cuda_bytes, opencl_references;
} holdings;

static holdings count_holdings(void)
{
    /* This waits for the compile pool, whose threads let go of their jobs last. */
    anydnn_disk_cache_describe(NULL, NULL, NULL, NULL);
    return (holdings){blocks, mock_objects, (long)mock_allocated_bytes(), mock_opencl.references};
}

/* With other faults than a lack of memory, any status may result. */
static bool lacks_memory = true;

static void fail_each(atomic_long *countdown, scenario *run, const device *d, const void *context)
{
    assert_ok(run(d, context));
    const holdings before = count_holdings();
    for (long turn = 1;; turn++) {
        *countdown = turn;
        const dnnl_status_t status = run(d, context);
        const bool has_failed = atomic_exchange(countdown, 0) == 0;
        const holdings after = count_holdings();
        if (status != dnnl_success &&
            (!has_failed || (lacks_memory && status != dnnl_out_of_memory)))
            fail_msg("Fault %ld gave status %d: %s", turn, status, anydnn_last_error());
        if (memcmp(&before, &after, sizeof before) != 0)
            fail_msg("Fault %ld leaked, after: %s", turn, anydnn_last_error());
        if (!has_failed) {
            assert_true(turn > 1);
            return;
        }
    }
}

static void choose_fault(bool is_lack_of_memory)
{
    lacks_memory = is_lack_of_memory;
    mock_fault = lacks_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
    mock_opencl.fault = lacks_memory ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES;
}

static void fail_everything(scenario *run, const device *d, const void *context)
{
    choose_fault(true);
    fail_each(&allocations_until_fault, run, d, context);
    if (d == &cpu_device)
        return;
    /* Nothing can be freed in a context that fails to become current. */
    cuda_context_handle handle = NULL;
    if (d == &mock_device && anydnn_cuda_engine_get_context(d->engine, &handle) == dnnl_success)
        cuCtxPushCurrent_v2(handle);
    for (int kind = 0; kind < 2; kind++) {
        choose_fault(kind);
        fail_each(handle ? &mock_calls_until_fault : &mock_opencl.calls_until_fault, run, d,
                  context);
    }
    if (handle)
        cuCtxPopCurrent_v2(&handle);
}

typedef struct {
    problem problem;
    contents inputs;
    outcome undisturbed;
} exercise;

static dnnl_status_t run_exercise(const device *d, const void *context)
{
    const exercise *e = context;
    outcome result;
    run_problem(&e->problem, &e->inputs, d, 0, &result);
    if (result.status == dnnl_success) {
        assert_string_equal(result.found.text, e->undisturbed.found.text);
        assert_string_equal(result.implementation, e->undisturbed.implementation);
        for (int i = 0; i < e->problem.operand_count && d->engine == d->host; i++)
            if (result.outputs.of[i])
                assert_memory_equal(result.outputs.of[i], e->undisturbed.outputs.of[i],
                                    operand_elements(&e->problem.operands[i]) * sizeof(double));
    }
    contents_free(&result.outputs);
    return result.status;
}

static dnnl_status_t only_plan(const device *d, const void *p)
{
    dnnl_primitive_desc_t pd;
    RETURN_UNLESS_OK(problem_describe(p, d, &pd));
    const dnnl_status_t status = dnnl_primitive_desc_next_impl(pd);
    dnnl_primitive_desc_destroy(pd);
    return status == dnnl_last_impl_reached ? dnnl_success : status;
}

static void fail_each_in_problem(problem p, const device *d, bool executes)
{
    if (!executes) {
        fail_each(&allocations_until_fault, only_plan, d, &p);
        return;
    }
    exercise e = {p, problem_inputs(&p)};
    run_problem(&p, &e.inputs, d, 0, &e.undisturbed);
    fail_everything(run_exercise, d, &e);
    contents_free(&e.inputs);
    contents_free(&e.undisturbed.outputs);
}

static bool is_tried(const family *f, const device *d, const settings *s)
{
    if (s->only_family)
        return f == s->only_family;
    /* Their hundreds of kernels add time and nothing else. */
    if (d == &opencl_device && (f == &rnn_family || f == &rnn_backward_family))
        return false;
    if (d != &mock_device)
        return !f->needs_matrix_units;
    return f->needs_matrix_units || f == &softmax_family || f == &pooling_family || s->scale > 1;
}

/* Compiling is slow, so on CUDA only a family that is asked for by name gets past planning. */
static void every_family_survives(void **state)
{
    const device *d = device_or_skip(state);
    settings s;
    assert_true(settings_from_environment(&s));
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const family *f = families[i];
        if (!is_tried(f, d, &s))
            continue;
        for (int form = 0; form < s.scale; form++) {
            const problem p = family_problem(f, s.seed, form * SIZES_PER_FORM);
            if (s.verbose)
                sweep_print_case(&p, "Running");
            fail_each_in_problem(p, d, d != &mock_device || s.only_family);
        }
    }
}

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_desc_t desc;
    dnnl_memory_t host, x;
    dnnl_primitive_desc_t add_pd, upload_pd;
    dnnl_primitive_t add, upload;
    anydnn_recording_t recording;
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    anydnn_expression_t expression;
    uint8_t *blob;
} objects;

/* No cache holds an adopted context's programs past its engine, so each run loads them anew. */
static dnnl_status_t open_afresh(const device *d, dnnl_engine_t *engine)
{
    if (d->engine == d->host)
        return dnnl_engine_create(engine, dnnl_cpu, 0);
    if (d == &opencl_device) {
        cl_device_id id;
        cl_context handle;
        assert_ok(dnnl_ocl_interop_get_device(d->engine, &id));
        assert_ok(dnnl_ocl_interop_engine_get_context(d->engine, &handle));
        return dnnl_ocl_interop_engine_create(engine, id, handle);
    }
    cuda_context_handle context;
    assert_ok(anydnn_cuda_engine_get_context(d->engine, &context));
    return anydnn_cuda_engine_create(engine, context);
}

static void destroy_all(const objects *o)
{
    dnnl_engine_destroy(o->engine);
    dnnl_stream_destroy(o->stream);
    dnnl_memory_desc_destroy(o->desc);
    dnnl_memory_destroy(o->host);
    dnnl_memory_destroy(o->x);
    dnnl_primitive_desc_destroy(o->add_pd);
    dnnl_primitive_desc_destroy(o->upload_pd);
    dnnl_primitive_destroy(o->add);
    dnnl_primitive_destroy(o->upload);
    anydnn_recording_destroy(o->recording);
    anydnn_source_destroy(o->source);
    anydnn_kernel_destroy(o->kernel);
    anydnn_expression_destroy(o->expression);
    free(o->blob);
}

static dnnl_status_t open_vector(const device *d, objects *o)
{
    RETURN_UNLESS_OK(open_afresh(d, &o->engine));
    RETURN_UNLESS_OK(dnnl_stream_create(&o->stream, o->engine, dnnl_stream_default_flags));
    RETURN_UNLESS_OK(dnnl_memory_desc_create_with_tag(&o->desc, 1, (dnnl_dims_t){VECTOR_LENGTH},
                                                      dnnl_f32, dnnl_a));
    return dnnl_memory_create(&o->x, o->desc, o->engine, ALLOCATE);
}

static dnnl_status_t make_and_use(const device *d, objects *o)
{
    static float values[VECTOR_LENGTH];
    RETURN_UNLESS_OK(open_vector(d, o));
    RETURN_UNLESS_OK(dnnl_memory_create(&o->host, o->desc, d->host, values));
    RETURN_UNLESS_OK(dnnl_reorder_primitive_desc_create(&o->upload_pd, o->desc, d->host, o->desc,
                                                        o->engine, NULL));
    RETURN_UNLESS_OK(dnnl_eltwise_forward_primitive_desc_create(
        &o->add_pd, o->engine, dnnl_forward_inference, dnnl_eltwise_linear, o->desc, o->desc, 1, 1,
        NULL));
    RETURN_UNLESS_OK(dnnl_primitive_create(&o->upload, o->upload_pd));
    RETURN_UNLESS_OK(dnnl_primitive_create(&o->add, o->add_pd));
    RETURN_UNLESS_OK(apply(o->upload, o->stream, o->host, o->x));
    RETURN_UNLESS_OK(anydnn_stream_begin_recording(o->stream));
    RETURN_UNLESS_OK(apply(o->add, o->stream, o->x, o->x));
    RETURN_UNLESS_OK(anydnn_stream_end_recording(o->stream, &o->recording));
    RETURN_UNLESS_OK(anydnn_stream_replay(o->stream, o->recording));
    RETURN_UNLESS_OK(dnnl_stream_wait(o->stream));
    void *mapped;
    RETURN_UNLESS_OK(dnnl_memory_map_data(o->x, &mapped));
    return dnnl_memory_unmap_data(o->x, mapped);
}

/* Drops everything that holds the engine, and with it the programs that it compiled. */
static dnnl_status_t start_again(const device *d, objects *o)
{
    uint8_t *blob = o->blob;
    o->blob = NULL;
    destroy_all(o);
    *o = (objects){.blob = blob};
    return open_vector(d, o);
}

static dnnl_status_t describe_expression(objects *o)
{
    anydnn_value_t x;
    RETURN_UNLESS_OK(anydnn_expression_create(&o->expression));
    RETURN_UNLESS_OK(anydnn_expression_load(o->expression, &x, o->desc));
    RETURN_UNLESS_OK(anydnn_expression_store(o->expression, o->desc, x));
    return anydnn_expression_primitive_desc_create(&o->add_pd, o->engine, o->expression, NULL);
}

static dnnl_status_t restore_a_primitive(const device *d, objects *o)
{
    size_t size;
    RETURN_UNLESS_OK(open_vector(d, o));
    RETURN_UNLESS_OK(describe_expression(o));
    RETURN_UNLESS_OK(dnnl_primitive_create(&o->add, o->add_pd));
    RETURN_UNLESS_OK(dnnl_primitive_get_cache_blob(o->add, &size, NULL));
    o->blob = allocate(size, 1);
    RETURN_UNLESS_OK(dnnl_primitive_get_cache_blob(o->add, &size, o->blob));
    RETURN_UNLESS_OK(start_again(d, o));
    RETURN_UNLESS_OK(describe_expression(o));
    RETURN_UNLESS_OK(dnnl_primitive_create_from_cache_blob(&o->add, o->add_pd, size, o->blob));
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_MULTIPLE_SRC, o->x}, {DNNL_ARG_MULTIPLE_DST, o->x}};
    return dnnl_primitive_execute(o->add, o->stream, LENGTH(args), args);
}

static dnnl_status_t restore_a_kernel(const device *d, objects *o)
{
    size_t size;
    /* The mock of OpenCL compiles at once, so there the disk need not spare it. */
    if (d == &opencl_device)
        anydnn_disk_cache_clear();
    RETURN_UNLESS_OK(open_vector(d, o));
    RETURN_UNLESS_OK(
        anydnn_source_create(&o->source, anydnn_language_portable,
                             "ENTRY fill(dispatch_range range, GLOBAL T *x) { *x = N; }"));
    RETURN_UNLESS_OK(anydnn_source_define_int(o->source, "N", 3));
    RETURN_UNLESS_OK(anydnn_source_define_type(o->source, "T", dnnl_f32));
    RETURN_UNLESS_OK(anydnn_source_add_options(o->source, "-DUNUSED"));
    RETURN_UNLESS_OK(anydnn_kernel_create(&o->kernel, o->engine, o->source, "fill"));
    RETURN_UNLESS_OK(anydnn_kernel_get_cache_blob(o->kernel, &size, NULL));
    o->blob = allocate(size, 1);
    RETURN_UNLESS_OK(anydnn_kernel_get_cache_blob(o->kernel, &size, o->blob));
    RETURN_UNLESS_OK(start_again(d, o));
    RETURN_UNLESS_OK(anydnn_kernel_create_from_cache_blob(&o->kernel, o->engine, size, o->blob));
    return anydnn_kernel_dispatch(o->kernel, o->stream, o->desc, 1, &(anydnn_kernel_arg_t){o->x});
}

static dnnl_status_t adopt_opencl_objects(const device *d, objects *o)
{
    cl_device_id id;
    cl_context handle;
    cl_mem buffer;
    size_t size;
    int64_t units;
    /* To the library, this is a device whose facts it has yet to read. */
    mock_opencl.compute_units++;
    RETURN_UNLESS_OK(open_vector(d, o));
    assert_ok(anydnn_engine_query(o->engine, anydnn_query_max_group_size_s64, &units));
    assert_true(units > 0);
    assert_ok(dnnl_ocl_interop_get_device(o->engine, &id));
    assert_ok(dnnl_ocl_interop_engine_get_context(o->engine, &handle));
    RETURN_UNLESS_OK(dnnl_ocl_interop_engine_get_cache_blob(o->engine, &size, NULL));
    o->blob = allocate(size, 1);
    RETURN_UNLESS_OK(dnnl_ocl_interop_engine_get_cache_blob(o->engine, &size, o->blob));
    assert_ok(dnnl_ocl_interop_memory_get_mem_object(o->x, &buffer));
    RETURN_UNLESS_OK(dnnl_memory_create(&o->host, o->desc, o->engine, buffer));

    cl_command_queue queue;
    dnnl_stream_t stream;
    dnnl_engine_t engine;
    assert_ok(dnnl_ocl_interop_stream_get_command_queue(o->stream, &queue));
    RETURN_UNLESS_OK(dnnl_ocl_interop_stream_create(&stream, o->engine, queue));
    dnnl_stream_destroy(stream);
    RETURN_UNLESS_OK(
        dnnl_ocl_interop_engine_create_from_cache_blob(&engine, id, handle, size, o->blob));
    return dnnl_engine_destroy(engine);
}

typedef struct {
    dnnl_status_t (*live)(const device *d, objects *o);
} life;

static dnnl_status_t whole_life(const device *d, const void *context)
{
    objects o = {0};
    const dnnl_status_t status = ((const life *)context)->live(d, &o);
    destroy_all(&o);
    return status;
}

static void every_object_survives(void **state)
{
    const device *d = device_or_skip(state);
    fail_everything(whole_life, d, &(life){make_and_use});
}

static void blobs_and_kernels_survive(void **state)
{
    const device *d = device_or_skip(state);
    fail_everything(whole_life, d, &(life){restore_a_primitive});
    fail_everything(whole_life, d, &(life){restore_a_kernel});
}

static void adopted_objects_survive(void **state)
{
    enum { DEVICES_REMEMBERED = 64 };
    const life adopting = {adopt_opencl_objects};
    for (int i = 0; i < DEVICES_REMEMBERED; i++)
        assert_ok(whole_life(*state, &adopting));
    fail_everything(whole_life, *state, &adopting);
}

int main(void)
{
    dnnl_set_primitive_cache_capacity(0);
    const struct CMUnitTest tests[] = {
        ON(cpu, every_object_survives),        ON(mock, every_object_survives),
        ON(opencl, every_object_survives),     ON(mock, blobs_and_kernels_survive),
        ON(opencl, blobs_and_kernels_survive), ON(cpu, every_family_survives),
        ON(mock, every_family_survives),       ON(opencl, every_family_survives),
        ON(opencl, adopted_objects_survive),
    };
    return cmocka_run_group_tests(tests, open_engines, close_engines);
}
