/* Executions of every family with one argument wrong. Each is refused before anything is written.
 */
#include "anydnn/anydnn_kernel.h"
#include "safety/engines.h"
#include "support/sweep.h"
#include "support/unit_objects.h"

enum { FORMS = 6, UNWRITTEN = 0x3c };

typedef struct {
    dnnl_primitive_t primitive;
    int count;
    dnnl_exec_arg_t args[MAX_OPERANDS + 2];
    size_t sizes[MAX_OPERANDS + 2];
} execution;

static dnnl_memory_t new_bytes(dnnl_engine_t engine, size_t size, void *handle)
{
    dnnl_memory_desc_t desc;
    dnnl_memory_t memory;
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 1, (dnnl_dims_t){size}, dnnl_u8, dnnl_a));
    assert_ok(dnnl_memory_create(&memory, desc, engine, handle));
    dnnl_memory_desc_destroy(desc);
    return memory;
}

static uint8_t *bytes_of(dnnl_memory_t memory)
{
    void *handle;
    assert_ok(dnnl_memory_get_data_handle(memory, &handle));
    return handle;
}

static void add_argument(execution *e, int key, const_dnnl_memory_desc_t desc)
{
    const size_t size = dnnl_memory_desc_get_size(desc);
    if (size == 0)
        return;
    dnnl_memory_t memory = new_bytes(cpu_device.engine, size, ALLOCATE);
    memset(bytes_of(memory), UNWRITTEN, size);
    e->sizes[e->count] = size;
    e->args[e->count++] = (dnnl_exec_arg_t){key, memory};
}

/* Dense layouts, so that a tensor needs every byte of its size. */
static execution prepare(problem p)
{
    execution e = {0};
    for (int i = 0; i < p.operand_count; i++) {
        p.operands[i].layout = (layout){p.operands[i].plainest_tag};
        p.operands[i].on_host = false;
    }
    dnnl_primitive_desc_t pd;
    assert_ok(problem_describe(&p, &cpu_device, &pd));
    for (int i = 0; i < p.operand_count; i++) {
        const operand *o = &p.operands[i];
        const_dnnl_memory_desc_t known =
            dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, o->key);
        dnnl_memory_desc_t own;
        assert_ok(operand_describe(o, cpu_device.lib, &own));
        /* A backward pass has operands that only its forward pass reads. */
        if (dnnl_memory_desc_get_size(known) || !p.family->forward)
            add_argument(&e, o->key, dnnl_memory_desc_get_size(known) ? known : own);
        dnnl_memory_desc_destroy(own);
    }
    add_argument(&e, DNNL_ARG_WORKSPACE,
                 dnnl_primitive_desc_query_md(pd, dnnl_query_workspace_md, 0));
    add_argument(&e, DNNL_ARG_SCRATCHPAD,
                 dnnl_primitive_desc_query_md(pd, dnnl_query_scratchpad_md, 0));
    e.primitive = primitive_from(pd);
    return e;
}

static void assert_refused(const execution *e, dnnl_stream_t stream, const char *cause)
{
    assert_status(dnnl_primitive_execute(e->primitive, stream, e->count, e->args),
                  dnnl_invalid_arguments);
    assert_error_mentions(cause);
    for (int i = 0; i < e->count; i++) {
        const uint8_t *bytes = e->sizes[i] ? bytes_of(e->args[i].memory) : NULL;
        assert_true(!bytes || (*bytes == UNWRITTEN && !memcmp(bytes, bytes + 1, e->sizes[i] - 1)));
    }
}

/* Consumes `wrong`. */
static void assert_refused_with(execution e, int index, dnnl_memory_t wrong, const char *cause)
{
    e.args[index].memory = wrong;
    e.sizes[index] = 0;
    assert_refused(&e, cpu_device.stream, cause);
    dnnl_memory_destroy(wrong);
}

static void spoil_each_argument(const execution *e)
{
    for (int i = 0; i < e->count; i++) {
        const size_t size = e->sizes[i];
        assert_refused_with(*e, i, NULL, "is missing");
        assert_refused_with(*e, i, new_bytes(cpu_device.engine, size - 1, ALLOCATE), "needs");
        assert_refused_with(*e, i, new_bytes(cpu_device.engine, size, NULL), "has no buffer");
        if (mock_device.engine)
            assert_refused_with(*e, i, new_bytes(mock_device.engine, size, ALLOCATE),
                                "another engine");
    }
    if (mock_device.engine)
        assert_refused(e, mock_device.stream, "the stream is on another engine");
    assert_ok(dnnl_primitive_execute(e->primitive, cpu_device.stream, e->count, e->args));
}

static void every_argument_is_checked(void **state)
{
    (void)state;
    settings s;
    assert_true(settings_from_environment(&s));
    for (int i = 0; i < FAMILY_COUNT; i++)
        for (int form = 0; form < FORMS * s.scale && !families[i]->needs_matrix_units; form++) {
            const problem p = family_problem(families[i], s.seed, form * SIZES_PER_FORM);
            if (s.verbose)
                sweep_print_case(&p, "Running");
            const execution e = prepare(p);
            spoil_each_argument(&e);
            for (int j = 0; j < e.count; j++)
                dnnl_memory_destroy(e.args[j].memory);
            dnnl_primitive_destroy(e.primitive);
        }
}

static void a_launch_checks_its_arguments(void **state)
{
    const device *d = device_or_skip(state);
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    assert_ok(anydnn_source_create(&source, anydnn_language_cuda,
                                   "extern \"C\" __global__ void idle(float *x) {}"));
    assert_ok(anydnn_kernel_create(&kernel, d->engine, source, "idle"));
    dnnl_memory_desc_t desc;
    dnnl_memory_t scalar;
    assert_ok(dnnl_memory_desc_create_host_scalar(&desc, dnnl_f32));
    assert_ok(dnnl_memory_create_host_scalar(&scalar, desc, &(float){1}));
    const int64_t groups[] = {1, 1, 1};
    const long launches = mock_launch_count();
    assert_status(
        anydnn_kernel_launch(kernel, d->stream, groups, NULL, 1, &(anydnn_kernel_arg_t){scalar}),
        dnnl_invalid_arguments);
    assert_error_mentions("host scalar");
    assert_status(anydnn_kernel_launch(kernel, d->stream, groups, NULL, -1, NULL),
                  dnnl_invalid_arguments);
    assert_error_mentions("-1 arguments");
    assert_int_equal(mock_launch_count(), launches);
    dnnl_memory_destroy(scalar);
    dnnl_memory_desc_destroy(desc);
    anydnn_kernel_destroy(kernel);
    anydnn_source_destroy(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(cpu, every_argument_is_checked),
        ON(mock, a_launch_checks_its_arguments),
    };
    return cmocka_run_group_tests(tests, open_engines, close_engines);
}
