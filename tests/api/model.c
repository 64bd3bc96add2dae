/* The model API. Operators and fusion are tested through ONNX Runtime. */
#include "anydnn/anydnn_model.h"

#include "support/heap.h"
#include "support/small_thread.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

enum { OPSET = 24, MOST_PORTS = 4 };

/* Names that start with i are s64, and the others f32. */
static anydnn_type_t type_of(const char *name)
{
    return *name == 'i' ? anydnn_s64 : anydnn_f32;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static anydnn_node_t new_node(const char *op, const char *output, const char *const *inputs)
{
    anydnn_node_t node;
    assert_ok(anydnn_node_create(&node, output, "", op, OPSET));
    for (; *inputs; inputs++)
        assert_ok(anydnn_node_add_input(node, *inputs, type_of(*inputs)));
    assert_ok(anydnn_node_add_output(node, output, type_of(output)));
    return node;
}

/* Consumes the node. */
static dnnl_status_t add_node(anydnn_model_t model, anydnn_node_t node)
{
    const dnnl_status_t result = anydnn_model_add_node(model, node);
    assert_ok(anydnn_node_destroy(node));
    return result;
}

#define ADD(model, output, op, ...) \
    assert_ok(add_node(model, new_node(op, output, NAMES(__VA_ARGS__))))

static anydnn_model_t new_model(const device *d, const char *const *inputs)
{
    anydnn_model_t model;
    assert_ok(anydnn_model_create(&model, d->engine, anydnn_precision_model));
    for (; *inputs; inputs++)
        assert_ok(anydnn_model_add_input(model, *inputs, type_of(*inputs)));
    return model;
}

typedef struct {
    dnnl_memory_t memories[MOST_PORTS];
    int64_t lengths[MOST_PORTS]; /* of each output's first axis */
} outputs;

static dnnl_status_t give_output(void *user_data, int index, anydnn_tensor_t *output)
{
    outputs *out = user_data;
    out->lengths[index] = output->rank ? output->dims[0] : 1;
    output->memory = out->memories[index];
    return dnnl_success;
}

#define VECTOR(memory, length)         \
    {                                  \
        1, (int64_t[]){length}, memory \
    }
#define RUN(d, model, out, ...)                                                          \
    anydnn_model_run(model, (d)->stream,                                                 \
                     sizeof((anydnn_tensor_t[]){__VA_ARGS__}) / sizeof(anydnn_tensor_t), \
                     (anydnn_tensor_t[]){__VA_ARGS__}, give_output, out)

static dnnl_memory_t memory_of(const device *d, const void *bytes, size_t size)
{
    dnnl_memory_t memory = vector_memory(d->engine, (int64_t)(size / sizeof(float)), ALLOCATE);
    void *mapped;
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    memcpy(mapped, bytes, size);
    assert_ok(dnnl_memory_unmap_data(memory, mapped));
    return memory;
}

#define MEMORY(d, type, ...) memory_of(d, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void check_floats(const device *d, dnnl_memory_t memory, const float *expected, size_t size)
{
    void *mapped;
    assert_ok(dnnl_stream_wait(d->stream));
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    assert_memory_equal(mapped, expected, size);
    assert_ok(dnnl_memory_unmap_data(memory, mapped));
}

#define assert_floats(d, memory, ...) \
    check_floats(d, memory, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static void finish(anydnn_model_t model, const dnnl_memory_t *memories)
{
    assert_ok(anydnn_model_destroy(model));
    for (; *memories; memories++)
        assert_ok(dnnl_memory_destroy(*memories));
}

#define FINISH(model, ...) finish(model, (dnnl_memory_t[]){__VA_ARGS__, NULL})

static void nodes_are_refused_with_the_cause(void **state)
{
    anydnn_node_t node;
    assert_status(anydnn_node_create(&node, "", "", "Loop", OPSET), dnnl_unimplemented);
    assert_error_mentions("no operator Loop");
    assert_status(anydnn_node_create(&node, "", "", "Add", 6), dnnl_unimplemented);

    anydnn_model_t model = new_model(*state, NAMES("x", "i"));
    node = new_node("Pad", "%s%n", NAMES("x", "i"));
    assert_ok(anydnn_node_set_attribute(node, "mode", anydnn_u8, 1, (int64_t[]){3}, "edg"));
    assert_status(add_node(model, node), dnnl_unimplemented);
    assert_error_mentions("Pad node '%s%n': mode cannot be edg");
    assert_status(add_node(model, new_node("Sqrt", "y", NAMES("i"))), dnnl_unimplemented);
    assert_status(add_node(model, new_node("Add", "y", NAMES("x"))), dnnl_invalid_arguments);
    assert_status(add_node(model, new_node("Add", "y", NAMES("x", "z"))), dnnl_invalid_arguments);
    assert_error_mentions("no value 'z'");
    assert_status(add_node(model, new_node("Neg", "x", NAMES("x"))), dnnl_invalid_arguments);
    ADD(model, "y", "Neg", "x");
    assert_ok(anydnn_model_destroy(model));
}

static void bad_runs_leave_the_model_working(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("x", "i", "b"));
    ADD(model, "picked", "Gather", "x", "i");
    ADD(model, "y", "Add", "picked", "b");
    assert_ok(anydnn_model_add_output(model, "y"));
    dnnl_memory_t x = MEMORY(d, float, 10, 20, 30), good = MEMORY(d, int64_t, -1, 0);
    dnnl_memory_t bad = MEMORY(d, int64_t, 1, INT64_MIN);
    outputs out = {{MEMORY(d, float, 0, 0)}};

    assert_status(RUN(d, model, &out, VECTOR(x, 3)), dnnl_invalid_arguments);
    assert_status(RUN(d, model, &out, VECTOR(x, 4), VECTOR(good, 2), VECTOR(x, 2)),
                  dnnl_invalid_arguments);
    assert_error_mentions("input 'x': 4 of f32 needs 16 bytes");
    assert_status(RUN(d, model, &out, VECTOR(x, 3), VECTOR(good, 2), VECTOR(x, 3)),
                  dnnl_invalid_arguments);
    assert_error_mentions("Add node 'y': 2 and 3 do not broadcast");
    assert_status(RUN(d, model, &out, VECTOR(x, 3), VECTOR(bad, 2), VECTOR(x, 2)),
                  dnnl_invalid_arguments);
    assert_error_mentions("Gather node 'picked': an index is not from -3 to 2");
    assert_status(RUN(d, model, &out, VECTOR(x, 3), VECTOR(good, 1), VECTOR(x, 3)),
                  dnnl_invalid_arguments);
    assert_error_mentions("output 'y'");

    assert_ok(RUN(d, model, &out, VECTOR(x, 3), VECTOR(good, 2), VECTOR(x, 2)));
    assert_floats(d, out.memories[0], 40, 30);
    assert_status(anydnn_model_add_output(model, "x"), dnnl_invalid_arguments);
    FINISH(model, x, good, bad, out.memories[0]);
}

static void outputs_may_take_the_place_of_inputs(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("a", "b"));
    assert_ok(anydnn_model_add_constant(model, "i", anydnn_s64, 1, (int64_t[]){4},
                                        (int64_t[]){3, 2, 1, 0}));
    ADD(model, "reversed", "Gather", "b", "i");
    ADD(model, "y", "Neg", "reversed");
    assert_ok(anydnn_model_add_output(model, "y"));
    assert_ok(anydnn_model_add_output(model, "a"));
    dnnl_memory_t a = MEMORY(d, float, 1, 2, 3, 4), b = MEMORY(d, float, 5, 6, 7, 8);
    outputs out = {{a, b}};
    /* From the second run on, a GPU may replay. */
    for (int i = 0; i < 5; i++)
        assert_ok(RUN(d, model, &out, VECTOR(a, 4), VECTOR(b, 4)));
    assert_floats(d, a, -8, -7, -6, -5);
    assert_floats(d, b, 1, 2, 3, 4);
    FINISH(model, a, b);
}

static void a_cache_is_updated_where_it_lies(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("cache", "row", "i"));
    ADD(model, "updated", "TensorScatter", "cache", "row", "i");
    assert_ok(anydnn_model_add_output(model, "updated"));
    dnnl_memory_t cache = MEMORY(d, float, 1, 2, 3, 4, 5, 6), row = MEMORY(d, float, 8, 9);
    for (int64_t at = 0; at < 4; at += 1 + (at == 0)) {
        dnnl_memory_t i = MEMORY(d, int64_t, at);
        assert_status(RUN(d, model, &(outputs){{cache}}, {3, (int64_t[]){1, 3, 2}, cache},
                          {3, (int64_t[]){1, 1, 2}, row}, VECTOR(i, 1)),
                      at < 3 ? dnnl_success : dnnl_invalid_arguments);
        assert_ok(dnnl_memory_destroy(i));
    }
    assert_floats(d, cache, 8, 9, 3, 4, 8, 9);
    FINISH(model, cache, row);
}

static void shapes_may_depend_on_data(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("x"));
    ADD(model, "kept", "Relu", "x");
    ADD(model, "indices", "NonZero", "kept");
    ADD(model, "i", "Transpose", "indices");
    ADD(model, "y", "GatherND", "kept", "i");
    assert_ok(anydnn_model_add_output(model, "y"));
    assert_ok(anydnn_model_precompile(model, 1, &(anydnn_tensor_t)VECTOR(NULL, 4)));
    assert_status(anydnn_model_precompile(model, 0, NULL), dnnl_invalid_arguments);
    static const float inputs[][4] = {{-1, 5, 0, 7}, {-1, -1, -1, -1}, {2, 3, -4, -5}};
    outputs out = {{MEMORY(d, float, 0, 0, 0, 0)}};
    for (int i = 0; i < 3; i++) {
        dnnl_memory_t x = memory_of(d, inputs[i], sizeof *inputs);
        assert_ok(RUN(d, model, &out, VECTOR(x, 4)));
        assert_int_equal(out.lengths[0], i == 1 ? 0 : 2);
        assert_floats(d, out.memories[0], i < 2 ? 5 : 2, i < 2 ? 7 : 3);
        assert_ok(dnnl_memory_destroy(x));
    }
    FINISH(model, out.memories[0]);
}

/* The second memory is the scratch, and its length becomes the size that was asked for. */
static dnnl_status_t give_scratch(void *user_data, size_t size, dnnl_memory_t *memory)
{
    outputs *out = user_data;
    out->lengths[1] = (int64_t)size;
    *memory = out->memories[1];
    return dnnl_success;
}

static void scratch_may_come_from_the_caller(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("x"));
    ADD(model, "squares", "MatMul", "x", "x");
    ADD(model, "y", "MatMul", "squares", "x");
    assert_ok(anydnn_model_add_output(model, "y"));
    assert_ok(anydnn_model_set_scratch_callback(model, give_scratch));
    const anydnn_tensor_t x = {2, (int64_t[]){2, 2}, MEMORY(d, float, 1, 2, 0, 1)};
    outputs out = {{MEMORY(d, float, 0, 0, 0, 0)}};
    assert_int_equal(RUN(d, model, &out, x), dnnl_invalid_arguments);
    dnnl_memory_t too_small = out.memories[1] = MEMORY(d, float, 0);
    assert_int_equal(RUN(d, model, &out, x), dnnl_invalid_arguments);
    assert_non_null(strstr(anydnn_last_error(), "scratch memory needs"));
    out.memories[1] = vector_memory(d->engine, out.lengths[1] / 4 + 1, ALLOCATE);
    assert_ok(RUN(d, model, &out, x));
    assert_floats(d, out.memories[0], 1, 6, 0, 1);
    assert_floats(d, out.memories[1], 1, 4, 0, 1);
    FINISH(model, x.memory, out.memories[0], out.memories[1], too_small);
}

/* One constant is read as it lies, one through a folded sum, and one number is copied. */
static void constants_may_be_shared(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("x"));
    const anydnn_tensor_t w = VECTOR(MEMORY(d, float, 1, 2, 3), 3), one = VECTOR(w.memory, 1);
    const anydnn_tensor_t too_long = VECTOR(w.memory, 4);
    assert_int_equal(anydnn_model_share_constant(model, "w", anydnn_f32, &too_long),
                     dnnl_invalid_arguments);
    assert_ok(anydnn_model_share_constant(model, "w", anydnn_f32, &w));
    assert_ok(anydnn_model_share_constant(model, "one", anydnn_f32, &one));
    ADD(model, "shift", "Add", "w", "one");
    ADD(model, "product", "Mul", "x", "w");
    ADD(model, "y", "Add", "product", "shift");
    assert_ok(anydnn_model_add_output(model, "y"));
    dnnl_memory_t x = MEMORY(d, float, 10, 20, 30);
    assert_ok(RUN(d, model, &(outputs){{x}}, VECTOR(x, 3)));
    assert_floats(d, x, 12, 43, 94);
    FINISH(model, x, w.memory);
}

/* y is x times its length, by way of a constant that each length has its own of. */
/* Those of this size share one allocation on a GPU. */
static void large_constants_keep_their_own_values(void **state)
{
    enum { SIZE = 300001 };
    const device *d = *state;
    anydnn_model_t model = new_model(d, NAMES("x"));
    float *values = test_malloc(SIZE * sizeof *values);
    for (int k = 0; k < 2; k++) {
        for (int i = 0; i < SIZE; i++)
            values[i] = (float)(k ? i : i % 7);
        assert_ok(anydnn_model_add_constant(model, k ? "b" : "w", anydnn_f32, 1, (int64_t[]){SIZE},
                                            values));
    }
    ADD(model, "product", "Mul", "x", "w");
    ADD(model, "y", "Add", "product", "b");
    assert_ok(anydnn_model_add_output(model, "y"));
    dnnl_memory_t x = memory_of(d, values, SIZE * sizeof *values);
    assert_ok(RUN(d, model, &(outputs){{x}}, VECTOR(x, SIZE)));
    for (int i = 0; i < SIZE; i++)
        values[i] *= (float)(i % 7 + 1);
    check_floats(d, x, values, SIZE * sizeof *values);
    test_free(values);
    FINISH(model, x);
}

static anydnn_model_t new_scaler(const device *d)
{
    anydnn_model_t model = new_model(d, NAMES("x"));
    assert_ok(anydnn_model_add_constant(model, "one", anydnn_f32, 0, NULL, &(float){1}));
    assert_ok(anydnn_model_add_constant(model, "i", anydnn_s64, 0, NULL, &(int64_t){0}));
    ADD(model, "idims", "Shape", "x");
    ADD(model, "ones", "Expand", "one", "idims");
    ADD(model, "counts", "CumSum", "ones", "i");
    ADD(model, "y", "Mul", "x", "counts");
    assert_ok(anydnn_model_add_output(model, "y"));
    return model;
}

static void memory_stays_flat_over_many_shapes(void **state)
{
    enum { SHAPES = 10000, LONGEST = 500 };
    const device *d = *state;
    if (heap_bytes() == 0 || is_slow(d))
        skip();
    anydnn_model_t model = new_scaler(d);
    static const float zeros[LONGEST];
    dnnl_memory_t x = memory_of(d, zeros, sizeof zeros), y = memory_of(d, zeros, sizeof zeros);
    int64_t settled = 0;
    for (int i = 0; i < (d->engine == d->host ? SHAPES : 2 * LONGEST); i++) {
        settled = i == LONGEST ? heap_bytes() : settled;
        assert_ok(RUN(d, model, &(outputs){{y}}, VECTOR(x, 1 + i % LONGEST)));
    }
    assert_ok(dnnl_stream_wait(d->stream));
    assert_true(heap_bytes() - settled < 1 << 19);
    FINISH(model, x, y);
}

static void a_recording_outlasts_its_model(void **state)
{
    const device *d = *state;
    anydnn_model_t model = new_scaler(d);
    dnnl_memory_t x = MEMORY(d, float, 1, 1, 1);
    assert_ok(RUN(d, model, &(outputs){{x}}, VECTOR(x, 3)));
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(RUN(d, model, &(outputs){{x}}, VECTOR(x, 3)));
    assert_ok(anydnn_stream_end_recording(d->stream, &recording));
    assert_ok(anydnn_model_destroy(model));
    assert_ok(anydnn_stream_replay(d->stream, recording));
    assert_floats(d, x, 1, 4, 9);
    assert_ok(anydnn_recording_destroy(recording));
    assert_ok(dnnl_memory_destroy(x));
}

typedef struct {
    const device *device;
    anydnn_model_t model;
    dnnl_memory_t x, y;
} matrix_run;

static dnnl_status_t run_matrix(void *argument)
{
    const matrix_run *r = argument;
    return RUN(r->device, r->model, &(outputs){{r->y}}, {2, (int64_t[]){2, 3}, r->x});
}

static void a_long_model_fits_a_small_stack(void **state)
{
    enum { LINKS = 3000 };
    const device *d = *state;
    if (has_address_sanitizer() || is_slow(d))
        skip();
    anydnn_model_t model = new_model(d, NAMES("v0"));
    char from[16], to[16] = "v0";
    for (int i = 1; i <= LINKS; i++) {
        memcpy(from, to, sizeof to);
        snprintf(to, sizeof to, "v%d", i);
        ADD(model, to, i % 3 ? "Neg" : "Transpose", from);
    }
    assert_ok(anydnn_model_add_output(model, to));
    dnnl_memory_t x = MEMORY(d, float, 1, 2, 3, 4, 5, 6), y = MEMORY(d, float, 0, 0, 0, 0, 0, 0);
    assert_true(small_thread_start());
    assert_ok(small_thread_call(run_matrix, &(matrix_run){d, model, x, y}));
    assert_floats(d, y, 1, 2, 3, 4, 5, 6);
    FINISH(model, x, y);
}

static int run_all(device *tested, const device *cpu, const void *data)
{
    (void)cpu, (void)data;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_refused_with_the_cause),
        cmocka_unit_test(bad_runs_leave_the_model_working),
        cmocka_unit_test(outputs_may_take_the_place_of_inputs),
        cmocka_unit_test(a_cache_is_updated_where_it_lies),
        cmocka_unit_test(shapes_may_depend_on_data),
        cmocka_unit_test(scratch_may_come_from_the_caller),
        cmocka_unit_test(constants_may_be_shared),
        cmocka_unit_test(large_constants_keep_their_own_values),
        cmocka_unit_test(memory_stays_flat_over_many_shapes),
        cmocka_unit_test(a_recording_outlasts_its_model),
        cmocka_unit_test(a_long_model_fits_a_small_stack),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(run_all, NULL);
}
