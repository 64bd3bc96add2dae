/* Users' kernels and expressions. */
#include "anydnn/anydnn_kernel.h"
#include "support/random.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <math.h>
#include <unistd.h>

/* Saved as an editor on Windows would. */
static const char bundle_source[] =
    "\xef\xbb\xbf"
    "ENTRY shift(dispatch_range range, GLOBAL float *x, float amount) {\r\n"
    "    FOR_EACH_ELEMENT(i, range) x[element_offset(range, i)] += amount * STEPS;\r\n"
    "}\r\n"
    "ENTRY number(dispatch_range range, GLOBAL float *x) {\r\n"
    "    FOR_EACH_ELEMENT(i, range) \\\r\n"
    "        x[element_offset(range, i)] = 1 + 1000000 * element_index(range, i, 0) +\r\n"
    "            1000 * element_index(range, i, 1) + element_index(range, i, 2);\r\n"
    "}\r\n"
    "ENTRY constants(GLOBAL float *x) {\r\n"
    "    const float all[] = {THIRD, TINY, HUGE, (float)LEAST, 3 - NEGATIVE, GROUP_SIZE,\r\n"
    "                         decode_T(encode_T(THIRD)), T_bits + FROM_OPTION};\r\n"
    "    if (item_id() < 8) x[item_id()] = all[item_id()];\r\n"
    "}";

enum { SHIFT, NUMBER, CONSTANTS, BUNDLE_SIZE };
static const char *const names[] = {"shift", "number", "constants"};

static anydnn_source_t new_bundle_source(void)
{
    anydnn_source_t source;
    assert_ok(anydnn_source_create(&source, anydnn_language_portable, bundle_source));
    assert_ok(anydnn_source_define_int(source, "STEPS", 7));
    assert_ok(anydnn_source_define_int(source, "STEPS", 2));
    assert_ok(anydnn_source_define_int(source, "LEAST", INT64_MIN));
    assert_ok(anydnn_source_define_int(source, "NEGATIVE", -4));
    assert_ok(anydnn_source_define_int(source, "GROUP_SIZE", 32));
    assert_ok(anydnn_source_define_float(source, "THIRD", 1.0f / 3));
    assert_ok(anydnn_source_define_float(source, "TINY", -2e-38f));
    assert_ok(anydnn_source_define_float(source, "HUGE", -INFINITY));
    assert_ok(anydnn_source_define_type(source, "T", dnnl_bf16));
    assert_ok(anydnn_source_add_options(source, "-DFROM_OPTION=100"));
    return source;
}

static anydnn_kernel_t bundled(const device *d, int which)
{
    anydnn_source_t source = new_bundle_source();
    anydnn_kernel_t kernels[BUNDLE_SIZE];
    assert_ok(anydnn_kernel_create_bundle(kernels, d->engine, source, BUNDLE_SIZE, names));
    anydnn_source_destroy(source);
    for (int i = 0; i < BUNDLE_SIZE; i++)
        if (i != which)
            anydnn_kernel_destroy(kernels[i]);
    return kernels[which];
}

static dnnl_status_t shift(const_anydnn_kernel_t kernel, dnnl_stream_t stream, dnnl_memory_t x,
                           float amount)
{
    const_dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_get_memory_desc(x, &desc));
    const anydnn_kernel_arg_t args[] = {{x}, {NULL, &amount, sizeof amount}};
    return anydnn_kernel_dispatch(kernel, stream, desc, 2, args);
}

static const float *finished(const device *d, dnnl_memory_t memory)
{
    void *mapped;
    assert_ok(dnnl_stream_wait(d->stream));
    assert_ok(dnnl_memory_map_data(memory, &mapped));
    return mapped;
}

static void definitions_arrive_exactly(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel = bundled(d, CONSTANTS);
    dnnl_memory_t x = new_vector(d->engine, 0);
    assert_ok(anydnn_kernel_launch(kernel, d->stream, (int64_t[]){1, 1, 1}, NULL, 1,
                                   &(anydnn_kernel_arg_t){x}));
    const float expected[] = {1.0f / 3, -2e-38f, -INFINITY, -0x1p63f, 7, 32, 0.333984375f, 116};
    assert_memory_equal(finished(d, x), expected, sizeof expected);
    dnnl_memory_destroy(x);
    anydnn_kernel_destroy(kernel);
}

/* Numbers a box within a zeroed tensor, in the layout `tag`. */
static void check_numbering(const device *d, const_anydnn_kernel_t kernel, dnnl_format_tag_t tag,
                            const dnnl_dims_t dims, const dnnl_dims_t origin)
{
    const dnnl_dims_t whole_dims = {5, 7, 41};
    dnnl_memory_desc_t whole, part;
    const dnnl_dims_t *strides;
    dnnl_memory_t x;
    void *mapped;
    assert_ok(dnnl_memory_desc_create_with_tag(&whole, 3, whole_dims, dnnl_f32, tag));
    assert_ok(dnnl_memory_desc_create_submemory(&part, whole, dims, origin));
    assert_ok(dnnl_memory_desc_query(whole, dnnl_query_strides, &strides));
    assert_ok(dnnl_memory_create(&x, whole, d->engine, ALLOCATE));
    assert_ok(dnnl_memory_map_data(x, &mapped));
    memset(mapped, 0, dnnl_memory_desc_get_size(whole));
    assert_ok(dnnl_memory_unmap_data(x, mapped));

    assert_ok(anydnn_kernel_dispatch(kernel, d->stream, part, 1, &(anydnn_kernel_arg_t){x}));
    const float *values = finished(d, x);
    for (int offset = 0; offset < 5 * 7 * 41; offset++) {
        int64_t number = 0;
        bool is_inside = true;
        for (int axis = 0; axis < 3; axis++) {
            const int64_t index = offset / (*strides)[axis] % whole_dims[axis] - origin[axis];
            is_inside &= index >= 0 && index < dims[axis];
            number = 1000 * number + index;
        }
        assert_int_equal((int64_t)values[offset], is_inside ? 1 + number : 0);
    }
    dnnl_memory_destroy(x);
    dnnl_memory_desc_destroy(whole);
    dnnl_memory_desc_destroy(part);
}

static void the_dispatcher_gives_indices_and_offsets(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel = bundled(d, NUMBER);
    const dnnl_format_tag_t tags[] = {dnnl_abc, dnnl_acb, dnnl_cba};
    const dnnl_dims_t boxes[][2] = {{{5, 7, 41}},
                                    {{3, 1, 38}, {1, 6, 2}},
                                    {{2, 7, 41}, {3}},
                                    {{1, 1, 1}, {4, 3, 2}},
                                    {{5, 0, 41}}};
    for (int i = 0; i < LENGTH(tags); i++)
        for (int j = 0; j < LENGTH(boxes); j++)
            check_numbering(d, kernel, tags[i], boxes[j][0], boxes[j][1]);
    anydnn_kernel_destroy(kernel);
}

static void binaries_and_blobs_give_the_kernel_back(void **state)
{
    const device *d = *state;
    static uint8_t bytes[1 << 22];
    anydnn_kernel_t original = bundled(d, SHIFT), copies[2];
    size_t size = sizeof bytes;
    assert_ok(anydnn_kernel_get_binary(original, &size, bytes));
    assert_ok(anydnn_kernel_create_from_binary(&copies[0], d->engine, "shift", size, bytes));
    assert_status(anydnn_kernel_create_from_cache_blob(&copies[1], d->engine, size, bytes),
                  dnnl_invalid_arguments);
    size = sizeof bytes;
    assert_ok(anydnn_kernel_get_cache_blob(original, &size, bytes));
    assert_status(anydnn_kernel_create_from_cache_blob(&copies[1], d->host, size, bytes),
                  dnnl_invalid_arguments);
    assert_error_mentions("another kernel, device");
    assert_ok(anydnn_kernel_create_from_cache_blob(&copies[1], d->engine, size, bytes));
    anydnn_kernel_destroy(original);

    dnnl_memory_t x = new_vector(d->engine, 0);
    for (int i = 0; i < 2; i++) {
        const char *name;
        assert_ok(anydnn_kernel_get_name(copies[i], &name));
        assert_string_equal(name, "shift");
        assert_ok(shift(copies[i], d->stream, x, 5));
        anydnn_kernel_destroy(copies[i]);
    }
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(x, 20);
    dnnl_memory_destroy(x);
}

static void kernels_are_recorded_between_primitives(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel = bundled(d, SHIFT);
    dnnl_primitive_t add = new_adder(d->engine, 100);
    dnnl_memory_t x = new_vector(d->engine, 0), y = new_vector(d->engine, 0);
    anydnn_recording_t recording;
    assert_ok(anydnn_stream_begin_recording(d->stream));
    assert_ok(apply(add, d->stream, x, y));
    assert_ok(shift(kernel, d->stream, y, 3));
    assert_ok(apply(add, d->stream, y, x));
    assert_ok(anydnn_stream_end_recording(d->stream, &recording));
    anydnn_kernel_destroy(kernel);
    for (int i = 0; i < 2; i++)
        assert_ok(anydnn_stream_replay(d->stream, recording));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(x, 412);
    anydnn_recording_destroy(recording);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(y);
}

static dnnl_status_t compile(anydnn_kernel_t *kernel, dnnl_engine_t engine,
                             anydnn_language_t language, const char *code)
{
    anydnn_source_t source;
    assert_ok(anydnn_source_create(&source, language, code));
    assert_ok(anydnn_source_define_type(source, "T", dnnl_f32));
    const dnnl_status_t status = anydnn_kernel_create(kernel, engine, source, "f");
    anydnn_source_destroy(source);
    return status;
}

static void the_devices_own_language_serves(void **state)
{
    const device *d = *state;
    const char *in_cuda =
        "extern \"C\" __global__ void f(T *x) { x[blockIdx.y * 4 + threadIdx.x] += 9; }";
    const char *in_opencl =
        "kernel void f(global T *x) { x[get_group_id(1) * 4 + get_local_id(0)] += 9; }";
    const struct {
        anydnn_language_t language;
        const char *driver, *code;
    } sources[] = {{anydnn_language_cuda, "cuda", in_cuda},
                   {anydnn_language_hip, "hip", in_cuda},
                   {anydnn_language_opencl, "opencl", in_opencl}};
    anydnn_kernel_t kernel;
    for (int i = 0; i < LENGTH(sources); i++) {
        const bool is_own = strncmp(d->name, sources[i].driver, strlen(sources[i].driver)) == 0;
        assert_status(compile(&kernel, d->engine, sources[i].language, sources[i].code),
                      is_own ? dnnl_success : dnnl_invalid_arguments);
    }
    dnnl_memory_t x = new_vector(d->engine, 0);
    assert_ok(anydnn_kernel_launch(kernel, d->stream, (int64_t[]){1, 2, 1}, (int[]){4, 1, 1}, 1,
                                   &(anydnn_kernel_arg_t){x}));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(x, 9);
    dnnl_memory_destroy(x);
    anydnn_kernel_destroy(kernel);
}

static void bad_sources_are_explained(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernels[2];
    assert_status(compile(kernels, d->engine, anydnn_language_portable,
                          "\n\nENTRY f(GLOBAL T *x) { *x = no_such_name; }"),
                  dnnl_runtime_error);
    assert_error_mentions("no_such_name");
    assert_status(compile(kernels, d->host, anydnn_language_portable, ""), dnnl_unimplemented);
    assert_status(anydnn_kernel_create_from_binary(kernels, d->engine, "f", 16,
                                                   (const uint8_t *)"this is no code."),
                  dnnl_invalid_arguments);

    anydnn_source_t source = new_bundle_source();
    assert_status(anydnn_source_define_int(source, "A 1\n#error", 1), dnnl_invalid_arguments);
    assert_status(anydnn_source_define_float(source, "", 1), dnnl_invalid_arguments);
    assert_status(anydnn_source_define_type(source, "U", dnnl_data_type_undef),
                  dnnl_invalid_arguments);
    assert_status(anydnn_kernel_create_bundle(kernels, d->engine, source, 2,
                                              (const char *[]){"shift", "absent"}),
                  dnnl_invalid_arguments);
    assert_error_mentions("no kernel named \"absent\"");
    anydnn_source_destroy(source);
}

static void bad_launches_are_refused(void **state)
{
    const device *d = *state;
    anydnn_kernel_t kernel = bundled(d, CONSTANTS);
    dnnl_memory_t x = new_vector(d->engine, 0), host = new_vector(d->host, 0);
    static const char huge[5000];
    const struct {
        int64_t groups[3];
        int count;
        anydnn_kernel_arg_t args[2];
        const char *reason;
    } launches[] = {
        {{1, 1, 1}, 0, {{x}}, "takes 1 arguments, not 0"},
        {{1, 1, 1}, 2, {{x}, {x}}, "takes 1 arguments, not 2"},
        {{1, 1, 1}, 1, {{NULL, huge, 3}}, "argument 0"},
        {{1, 1, 1}, 1, {{NULL}}, "neither memory nor a value"},
        {{1, 1, 1}, 1, {{NULL, huge, sizeof huge}}, "bytes in all"},
        {{1, 1, 1}, 1, {{host}}, "another engine"},
        {{1, 65536, 1}, 1, {{x}}, "65536 groups along y"},
        {{-1, 1, 1}, 1, {{x}}, "-1 groups along x"},
    };
    for (int i = 0; i < LENGTH(launches); i++) {
        assert_status(anydnn_kernel_launch(kernel, d->stream, launches[i].groups, NULL,
                                           launches[i].count, launches[i].args),
                      dnnl_invalid_arguments);
        assert_error_mentions(launches[i].reason);
    }
    assert_ok(dnnl_stream_wait(d->stream));
    assert_vector(x, 0);
    dnnl_memory_destroy(x);
    dnnl_memory_destroy(host);
    anydnn_kernel_destroy(kernel);
}

static dnnl_memory_desc_t matrix_desc(int64_t rows, int64_t columns, dnnl_format_tag_t tag)
{
    dnnl_memory_desc_t desc;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&desc, 2, (dnnl_dims_t){rows, columns}, dnnl_f32, tag));
    return desc;
}

/* d = x - y for a column x and a row y, and the transpose of d < 0 ? factor * |d| : x. */
static void check_expression(const device *d, float factor)
{
    enum { N = VECTOR_LENGTH };
    dnnl_memory_desc_t descs[] = {matrix_desc(N, 1, dnnl_ab), matrix_desc(1, N, dnnl_ab),
                                  matrix_desc(N, N, dnnl_format_tag_any),
                                  matrix_desc(N, N, dnnl_ba)};
    anydnn_expression_t e;
    anydnn_value_t x, y, difference, zero, is_below, size, chosen;
    assert_ok(anydnn_expression_create(&e));
    assert_ok(anydnn_expression_load(e, &x, descs[0]));
    assert_ok(anydnn_expression_load(e, &y, descs[1]));
    assert_ok(anydnn_expression_binary(e, &difference, dnnl_binary_sub, x, y));
    assert_ok(anydnn_expression_store(e, descs[2], difference));
    assert_ok(anydnn_expression_constant(e, &zero, 0));
    assert_ok(anydnn_expression_binary(e, &is_below, dnnl_binary_lt, difference, zero));
    assert_ok(anydnn_expression_eltwise(e, &size, dnnl_eltwise_linear, difference, -factor, 0));
    assert_ok(anydnn_expression_select(e, &chosen, is_below, size, x));
    assert_ok(anydnn_expression_store(e, descs[3], chosen));
    dnnl_primitive_desc_t pd;
    assert_ok(anydnn_expression_primitive_desc_create(&pd, d->engine, e, NULL));
    anydnn_expression_destroy(e);

    dnnl_exec_arg_t args[] = {{DNNL_ARG_MULTIPLE_SRC, new_vector(d->engine, 10)},
                              {DNNL_ARG_MULTIPLE_SRC + 1, new_vector(d->engine, 12)},
                              {DNNL_ARG_MULTIPLE_DST},
                              {DNNL_ARG_MULTIPLE_DST + 1}};
    for (int i = 0; i < 2; i++)
        assert_ok(dnnl_memory_create(&args[2 + i].memory,
                                     dnnl_primitive_desc_query_md(pd, dnnl_query_dst_md, i),
                                     d->engine, ALLOCATE));
    dnnl_primitive_t primitive = primitive_from(pd);
    assert_ok(dnnl_primitive_execute(primitive, d->stream, LENGTH(args), args));
    const float *differences = finished(d, args[2].memory), *choices = finished(d, args[3].memory);
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) {
            const float expected = row - column - 2;
            assert_float_equal(differences[row * N + column], expected, 0);
            assert_float_equal(choices[column * N + row],
                               expected < 0 ? -factor * expected : 10 + row, 0);
        }
    dnnl_primitive_destroy(primitive);
    for (int i = 0; i < LENGTH(args); i++) {
        dnnl_memory_destroy(args[i].memory);
        dnnl_memory_desc_destroy(descs[i]);
    }
}

static void an_expression_broadcasts_and_stores_twice(void **state)
{
    check_expression(*state, 3);
    check_expression(*state, 5);
}

static void bad_expressions_are_refused(void **state)
{
    const device *d = *state;
    dnnl_memory_desc_t three = vector_desc(3), four = vector_desc(4);
    anydnn_expression_t e;
    anydnn_value_t x, y;
    dnnl_primitive_desc_t pd;
    assert_ok(anydnn_expression_create(&e));
    assert_ok(anydnn_expression_load(e, &x, three));
    assert_status(anydnn_expression_primitive_desc_create(&pd, d->engine, e, NULL),
                  dnnl_invalid_arguments);
    assert_error_mentions("stores nothing");
    assert_status(anydnn_expression_binary(e, &y, dnnl_binary_add, x, x + 1),
                  dnnl_invalid_arguments);
    assert_status(anydnn_expression_binary(e, &y, dnnl_eltwise_relu, x, x), dnnl_invalid_arguments);
    assert_status(anydnn_expression_eltwise(e, &y, dnnl_binary_add, x, 0, 0),
                  dnnl_invalid_arguments);
    assert_ok(anydnn_expression_store(e, four, x));
    assert_status(anydnn_expression_primitive_desc_create(&pd, d->engine, e, NULL),
                  dnnl_invalid_arguments);
    assert_error_mentions("source 0 is 3, and cannot be broadcast to destination 0, which is 4");

    int values = 1, stores = 1;
    while (anydnn_expression_constant(e, &y, 1) == dnnl_success)
        values++;
    while (anydnn_expression_store(e, four, x) == dnnl_success)
        stores++;
    assert_int_equal(values, 64);
    assert_int_equal(stores, 16);
    anydnn_expression_destroy(e);
    dnnl_memory_desc_destroy(three);
    dnnl_memory_desc_destroy(four);
}

static void a_changed_header_is_compiled_again(void **state)
{
    const device *d = *state;
    char path[] = "/tmp/anydnn_header_XXXXXX", code[256];
    const int header = mkstemp(path);
    snprintf(
        code, sizeof code,
        "# include \"%s\"\n"
        "ENTRY count(GLOBAL float *x) { if (item_id() < 8) x[item_id()] = FIRST + item_id(); }",
        path);
    dnnl_memory_t x = new_vector(d->engine, 0);
    anydnn_source_t source;
    assert_ok(anydnn_source_create(&source, anydnn_language_portable, code));
    for (int first = 1; first <= 2; first++) {
        anydnn_kernel_t kernel;
        assert_true(dprintf(header, "#undef FIRST\n#define FIRST %d\n", first) > 0);
        assert_ok(anydnn_kernel_create(&kernel, d->engine, source, "count"));
        assert_ok(anydnn_kernel_launch(kernel, d->stream, (int64_t[]){1, 1, 1}, NULL, 1,
                                       &(anydnn_kernel_arg_t){x}));
        assert_ok(dnnl_stream_wait(d->stream));
        assert_vector(x, first);
        anydnn_kernel_destroy(kernel);
    }
    anydnn_source_destroy(source);
    dnnl_memory_destroy(x);
    close(header);
    remove(path);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)context;
    struct CMUnitTest of_sources[] = {
        cmocka_unit_test(a_changed_header_is_compiled_again),
        cmocka_unit_test(definitions_arrive_exactly),
        cmocka_unit_test(the_dispatcher_gives_indices_and_offsets),
        cmocka_unit_test(binaries_and_blobs_give_the_kernel_back),
        cmocka_unit_test(kernels_are_recorded_between_primitives),
        cmocka_unit_test(the_devices_own_language_serves),
        cmocka_unit_test(bad_sources_are_explained),
        cmocka_unit_test(bad_launches_are_refused),
    };
    struct CMUnitTest of_expressions[] = {
        cmocka_unit_test(an_expression_broadcasts_and_stores_twice),
        cmocka_unit_test(bad_expressions_are_refused),
    };
    return run_tests_on(tested, of_expressions) +
           (tested == cpu ? 0 : run_tests_on(tested, of_sources));
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
