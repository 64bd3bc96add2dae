/* The Graph API on every engine. tests/onednn/graphs.c holds the CPU's values against oneDNN's. */
#include "support/sketches.h"
#include "support/unit_devices.h"

#include <math.h>
#include <string.h>

#define OP(s, kind, ...) sketch_op(s, KIND(kind), dnnl_f32, LIST(__VA_ARGS__))
#define FUSION dnnl_graph_partition_policy_fusion
#define DEBUG dnnl_graph_partition_policy_debug

static sketch a, b;
static const device *host;

static int reals(sketch *s, numbers dims)
{
    return sketch_input(s, dnnl_f32, dims, -2, 2);
}

/* Each op alone on the CPU is the reference. */
static void fused_graphs_equal_their_ops(void **state)
{
    const device *d = *state;
    for (const sketch_family *f = sketch_families; f->name; f++)
        for (int number = is_slow(d) ? f->kinds - 1 : 0; number < (is_slow(d) ? 1 : 4) * f->kinds;
             number++) {
            sketch_begin(&a, d, number);
            sketch_begin(&b, host, number);
            a.shuffles_layouts = number / f->kinds % 2;
            f->draw(&a, number);
            f->draw(&b, number);
            sketch_run(&a, FUSION);
            sketch_run(&b, DEBUG);
            assert_ok(a.status);
            assert_ok(b.status);
            assert_true(a.partition_count == 1 || !f->is_pattern);
            assert_int_equal(b.partition_count, b.op_count);
            if (!sketches_agree(&a, &b, f->tolerance))
                fail_msg("That is %s %d.", f->name, number);
            sketch_free(&a);
            sketch_free(&b);
        }
}

static size_t allocated;
static int allocations_held;

static void *count_allocation(size_t size, size_t alignment)
{
    allocated += size;
    allocations_held++;
    return aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

static void count_release(void *address)
{
    allocations_held--;
    free(address);
}

/* The allocator sees all scratch memory, so it would see the scores. */
static void attention_stores_no_scores(void **state)
{
    (void)state;
    enum { KEYS = 128, SCORES = 8 * (KEYS - 2) * KEYS };
    dnnl_graph_allocator_t allocator;
    assert_ok(dnnl_graph_allocator_create(&allocator, count_allocation, count_release));
    device d = *host;
    assert_ok(dnnl_graph_make_engine_with_allocator(&d.engine, dnnl_cpu, 0, allocator));
    assert_ok(dnnl_graph_allocator_destroy(allocator));
    for (int number = 0; number < 2 * ATTENTION_KINDS; number++) {
        const dnnl_data_type_t type = number < ATTENTION_KINDS ? dnnl_f32 : dnnl_bf16;
        allocated = 0;
        sketch_begin(&a, &d, number);
        const bool drops = number % 5 == 0; /* and then has a byte for each */
        sketch_attention(&a, type, number, KEYS, drops ? 0.5F : 0);
        sketch_run(&a, FUSION);
        assert_ok(a.status);
        assert_in_range(allocated, 0, (1 + drops) * SCORES);
        sketch_free(&a);
    }
    sketch_begin(&a, &d, 0);
    const int square = reals(&a, LIST(64, 64));
    OP(&a, matmul, OP(&a, matmul, square, square), square);
    allocated = 0;
    sketch_run(&a, FUSION);
    assert_ok(a.status);
    assert_true(allocated >= sizeof(float[64][64]));
    assert_int_equal(allocations_held, 0);
    sketch_free(&a);
    assert_ok(dnnl_engine_destroy(d.engine));
}

/* On a GPU these take the tensor cores. */
static void attention_trains_in_f16(void **state)
{
    const device *const devices[] = {*state, host};
    for (int kind = ATTENTION_KINDS / 3; kind < ATTENTION_KINDS; kind += is_slow(*state) ? 13 : 3) {
        for (int i = 0; i < 2; i++) {
            sketch *s = i ? &b : &a;
            sketch_begin(s, devices[i], kind);
            sketch_attention(s, dnnl_f16, kind, 151, kind % 2 ? 0.25F : 0);
            sketch_run(s, i ? DEBUG : FUSION);
            assert_ok(s->status);
        }
        if (!sketches_agree(&a, &b, 1e-2))
            fail_msg("That is kind %d.", kind);
        sketch_free(&a);
        sketch_free(&b);
    }
}

static void attention_has_dropout(void **state)
{
    const device *const devices[] = {*state, host};
    for (int kind = ATTENTION_KINDS - 2; kind >= 0; kind -= is_slow(*state) ? ATTENTION_KINDS : 1) {
        for (int i = 0; i < 2; i++) {
            sketch *s = i ? &b : &a;
            sketch_begin(s, devices[i], kind);
            sketch_attention(s, dnnl_f32, kind, 3 + 7 * kind, 0.3F);
            sketch_run(s, i ? DEBUG : FUSION);
            assert_ok(s->status);
        }
        if (!sketches_agree(&a, &b, 1e-4))
            fail_msg("That is kind %d.", kind);
        sketch_free(&a);
        sketch_free(&b);
    }
}

/* The fused kernels read it on the device, and are fast only if it is positive. */
static void attention_takes_any_scale(void **state)
{
    static const float scales[] = {0.125F, -0.25F, 0, 8, -1000};
    const device *const devices[] = {*state, host};
    for (int number = 0; number < (is_slow(*state) ? 2 : 4) * LENGTH(scales); number++) {
        const float scale = scales[number % LENGTH(scales)];
        const int kind = is_slow(*state) ? number / LENGTH(scales) * 3 : number / LENGTH(scales);
        const dnnl_data_type_t type = kind % 2 ? dnnl_f16 : dnnl_f32;
        const int64_t queries = kind == 1 ? 1 : 130, keys = kind == 1 ? 1100 : 70;
        for (int i = 0; i < 2; i++) {
            sketch *s = i ? &b : &a;
            sketch_begin(s, devices[i], number);
            const int q = sketch_input(s, type, LIST(1, 2, queries, 64), -1, 1);
            int scores = OP(s, matmul, q, sketch_input(s, type, LIST(1, 2, keys, 64), -1, 1));
            sketch_flag(s, ATTR(transpose_b), true);
            const int factor = sketch_input(s, type, LIST(1), scale, scale);
            scores = scale > 1 ? OP(s, divide, scores, factor) : OP(s, multiply, scores, factor);
            if (kind > 1)
                scores = OP(s, add, scores, sketch_input(s, type, LIST(1, 1, 1, keys), -3, 0));
            const int probabilities = sketch_op(s, KIND(softmax), type, LIST(scores));
            sketch_integers(s, ATTR(axis), LIST(-1));
            if (scale < -1) /* the statistics of rows that are recomputed */
                sketch_output(s, dnnl_f32);
            const int values = sketch_input(s, type, LIST(1, 2, keys, 64), -1, 1);
            sketch_op(s, KIND(matmul), type, LIST(probabilities, values));
            sketch_run(s, i ? DEBUG : FUSION);
            assert_ok(s->status);
        }
        if (!sketches_agree(&a, &b, type == dnnl_f16 || scale < -1 ? 3e-3 : 1e-5))
            fail_msg("That is case %d.", number);
        sketch_free(&a);
        sketch_free(&b);
    }
}

static int convolve(sketch *s, int x, numbers weights, int64_t groups)
{
    const int y = OP(s, convolution, x, reals(s, weights));
    sketch_integers(s, ATTR(groups), LIST(groups));
    sketch_integers(s, ATTR(strides), LIST(1, 1));
    sketch_integers(s, ATTR(dilations), LIST(1, 1));
    sketch_integers(s, ATTR(pads_begin), LIST(0, 0));
    sketch_integers(s, ATTR(pads_end), LIST(0, 0));
    return OP(s, relu, y);
}

static void assert_partitions(int count)
{
    sketch_finish(&a, FUSION);
    assert_ok(a.status);
    assert_int_equal(a.partition_count, count);
    sketch_free(&a);
    sketch_begin(&a, host, 0);
}

static void partitions_form_no_cycle(void **state)
{
    (void)state;
    sketch_begin(&a, host, 0);
    const int x = OP(&a, relu, reals(&a, LIST(4)));
    OP(&a, add, x, OP(&a, wildcard, x));
    assert_partitions(3);
    convolve(&a, convolve(&a, reals(&a, LIST(1, 8, 8, 4)), LIST(1, 1, 4, 4), 1), LIST(3, 3, 4, 4),
             1);
    assert_partitions(2);
    convolve(&a, convolve(&a, reals(&a, LIST(1, 8, 8, 4)), LIST(1, 1, 4, 4), 1), LIST(3, 3, 1, 4),
             4);
    assert_partitions(1);
    const int inner = OP(&a, relu, reals(&a, LIST(4)));
    OP(&a, exp, inner);
    sketch_op(&a, KIND(end), dnnl_data_type_undef, LIST(inner));
    sketch_run(&a, FUSION);
    assert_int_equal(a.unsupported_count, 1);
    assert_non_null(a.tensors[inner].values);
    sketch_free(&a);
}

static void assert_refused(dnnl_status_t expected, const char *cause)
{
    sketch_run(&a, FUSION);
    assert_status(a.status, expected);
    assert_non_null(strstr(anydnn_last_error(), cause));
    sketch_free(&a);
    sketch_begin(&a, host, 0);
}

static void bad_graphs_are_refused_with_the_cause(void **state)
{
    (void)state;
    sketch_begin(&a, host, 0);
    OP(&a, elu, reals(&a, LIST(4)));
    assert_refused(dnnl_invalid_graph_op, "needs the attribute alpha");
    OP(&a, relu, sketch_input(&a, dnnl_f16, LIST(4), 0, 1));
    assert_refused(dnnl_invalid_graph_op, "must be f16");
    OP(&a, gelu, reals(&a, LIST(4)));
    sketch_word(&a, ATTR(mode), "%n");
    assert_refused(dnnl_invalid_graph_op, "gelu_erf gelu_tanh");
    const int x = reals(&a, LIST(2, 3));
    OP(&a, matmul, x, x);
    assert_refused(dnnl_invalid_shape, "2x3 and 2x3 cannot be multiplied");
    convolve(&a, reals(&a, LIST(1, 8, 8, 4)), LIST(1, 1, 3, 4), 1);
    assert_refused(dnnl_invalid_shape, "do not fit");
    const int looped = reals(&a, LIST(4));
    OP(&a, relu, looped);
    sketch_op(&a, KIND(relu), dnnl_data_type_undef, LIST(looped + 1));
    assert_ok(dnnl_graph_op_add_output(a.op, &a.tensors[looped].description));
    assert_refused(dnnl_invalid_graph, "its own output");
    sketch_free(&a);
}

static numbers odd_numbers(rng *r, int count, int percent_odd)
{
    numbers list = {rng_percent(r, percent_odd) ? (int)rng_between(r, 0, 5) : count};
    for (int i = 0; i < list.count; i++)
        list.at[i] = rng_percent(r, percent_odd)
                         ? ONE_OF(r, 0, 0, 1, 3, 4, -1, -2, INT32_MAX, INT64_MAX, INT64_MIN)
                         : ONE_OF(r, 1, 2, 2, 2);
    return list;
}

static void set_every_attribute(sketch *s, int rank)
{
    rng *r = &s->random;
    for (dnnl_graph_op_attr_t name = ATTR(alpha); name <= ATTR(momentum); name++)
        sketch_real(s, name, 0.5F);
    sketch_reals(s, ATTR(scales), (const float[]){2, NAN}, (int)ONE_OF(r, 0, 1, 1, 2));
    for (dnnl_graph_op_attr_t name = ATTR(axis); name <= ATTR(groups); name++)
        sketch_integers(s, name, LIST(ONE_OF(r, 0, 1, 1, 1, 2, -1, -9, INT64_MIN)));
    for (dnnl_graph_op_attr_t name = ATTR(axes); name <= ATTR(group_shape); name++) {
        const bool is_shape =
            name == ATTR(dst_shape) || name == ATTR(src_shape) || name == ATTR(weights_shape);
        sketch_integers(s, name, odd_numbers(r, is_shape || rank < 3 ? rank : rank - 2, 10));
    }
    for (dnnl_graph_op_attr_t name = ATTR(exclude_pad); name <= ATTR(use_dst); name++)
        sketch_flag(s, name, rng_percent(r, 50));
    sketch_word(s, ATTR(qtype), rng_percent(r, 50) ? "per_channel" : "per_group");
    sketch_word(s, ATTR(auto_pad), rng_percent(r, 70) ? "none" : "same_lower");
    if (rng_percent(r, 30))
        sketch_word(s, ATTR(mode), rng_percent(r, 50) ? "nearest" : "linear");
}

/* Scalars, empty tensors, shapes that do not fit and numbers at the ends of their range. */
static void odd_ops_run_or_are_refused(void **state)
{
    (void)state;
    int ran = 0, refused = 0;
    for (int number = 0; number < 200 * KIND(last_symbol); number++) {
        sketch_begin(&a, host, number);
        rng *r = &a.random;
        const int rank = (int)rng_between(r, 0, 4);
        const dnnl_data_type_t type = ONE_OF(r, dnnl_f32, dnnl_f32, dnnl_bf16);
        numbers inputs = {(int)ONE_OF(r, 1, 1, 2, 2, 3, 5)}, dims = {0};
        for (int i = 0; i < inputs.count; i++) {
            dims = i == 0 || rng_percent(r, 30) ? odd_numbers(r, rank, 10) : dims;
            for (int axis = 0; axis < dims.count; axis++)
                dims.at[axis] = dims.at[axis] == INT32_MAX ? 0 : dims.at[axis];
            inputs.at[i] = sketch_input(&a, rng_percent(r, 5) ? dnnl_s8 : type, dims, -1, 1);
        }
        sketch_op(&a, number % KIND(last_symbol), rng_percent(r, 5) ? dnnl_u8 : type, inputs);
        for (int64_t more = ONE_OF(r, 0, 0, 0, 0, 1, 2, 4); more; more--)
            sketch_output(&a, type);
        set_every_attribute(&a, rank);
        sketch_run(&a, FUSION);
        assert_int_not_equal(a.status, dnnl_runtime_error);
        ran += !a.status && !a.unsupported_count;
        refused += a.status == dnnl_invalid_shape;
        sketch_free(&a);
    }
    assert_true(ran > 1000 && refused > 200);
}

/* A partition of one op, compiled for the sketch's tensors. The last is its output. */
static dnnl_graph_compiled_partition_t compile_op(void)
{
    dnnl_graph_partition_t p;
    dnnl_graph_compiled_partition_t compiled;
    const dnnl_graph_logical_tensor_t *ports[MOST_TENSORS];
    for (int i = 0; i < a.tensor_count; i++)
        ports[i] = &a.tensors[i].description;
    assert_ok(dnnl_graph_partition_create_with_op(&p, a.op, dnnl_cpu));
    assert_ok(dnnl_graph_compiled_partition_create(&compiled, p));
    assert_ok(dnnl_graph_partition_compile(p, compiled, a.tensor_count - 1, ports, 1,
                                           &ports[a.tensor_count - 1], host->engine));
    assert_ok(dnnl_graph_partition_destroy(p));
    return compiled;
}

enum { MOST_BUFFERS = 3 };

static dnnl_status_t execute_op(dnnl_graph_compiled_partition_t compiled,
                                void *const buffers[MOST_BUFFERS])
{
    dnnl_graph_tensor_t tensors[MOST_BUFFERS] = {0};
    for (int i = 0; i < a.tensor_count && i < MOST_BUFFERS; i++)
        assert_ok(dnnl_graph_tensor_create(&tensors[i], &a.tensors[i].description, host->engine,
                                           buffers[i]));
    const_dnnl_graph_tensor_t *all = (const_dnnl_graph_tensor_t *)tensors;
    const dnnl_status_t result = dnnl_graph_compiled_partition_execute(
        compiled, host->stream, a.tensor_count - 1, all, 1, &all[a.tensor_count - 1]);
    for (int i = 0; i < a.tensor_count; i++)
        assert_ok(dnnl_graph_tensor_destroy(tensors[i]));
    return result;
}

static void outputs_may_overlap_inputs_and_have_gaps(void **state)
{
    (void)state;
    sketch_begin(&a, host, 0);
    const int x = reals(&a, LIST(2, 2)), y = OP(&a, matmul, x, x);
    assert_ok(dnnl_graph_logical_tensor_init_with_strides(&a.tensors[y].description, y, dnnl_f32, 2,
                                                          (dnnl_dims_t){2, 2}, (dnnl_dims_t){3, 1},
                                                          dnnl_graph_tensor_property_undef));
    dnnl_graph_compiled_partition_t compiled = compile_op();
    float values[] = {0, 1, 2, 3, 4};
    assert_status(execute_op(compiled, (void *[MOST_BUFFERS]){NULL, values}),
                  dnnl_invalid_arguments);
    assert_ok(execute_op(compiled, (void *[MOST_BUFFERS]){values + 1, values}));
    assert_memory_equal(values, ((float[]){7, 10, 2, 15, 22}), sizeof values);
    assert_ok(dnnl_graph_compiled_partition_destroy(compiled));
    sketch_free(&a);
}

static void constants_are_kept_while_the_cache_has_room(void **state)
{
    (void)state;
    sketch_begin(&a, host, 0);
    const int x = reals(&a, LIST(1, 2)), w = reals(&a, LIST(2, 1));
    a.tensors[w].description.property = dnnl_graph_tensor_property_constant;
    OP(&a, matmul, x, w);
    assert_ok(dnnl_graph_set_constant_tensor_cache_capacity(dnnl_cpu, 1));
    dnnl_graph_compiled_partition_t compiled = compile_op();
    float ones[] = {1, 1}, weights[] = {2, 3}, others[] = {4, 5}, sum = 0;
    assert_ok(execute_op(compiled, (void *[MOST_BUFFERS]){ones, weights, &sum}));
    weights[0] = 10;
    assert_ok(execute_op(compiled, (void *[MOST_BUFFERS]){ones, weights, &sum}));
    assert_true(sum == 5);
    assert_ok(execute_op(compiled, (void *[MOST_BUFFERS]){ones, others, &sum}));
    assert_true(sum == 9);
    assert_ok(dnnl_graph_set_constant_tensor_cache(0));
    assert_ok(execute_op(compiled, (void *[MOST_BUFFERS]){ones, weights, &sum}));
    assert_true(sum == 13);
    assert_ok(dnnl_graph_compiled_partition_destroy(compiled));
    sketch_free(&a);
}

static const float *drop_out(sketch *s, const device *d, float seed, float offset)
{
    sketch_begin(s, d, 0);
    const int x = sketch_input(s, dnnl_f32, LIST(1000), 3, 3),
              first = sketch_host_scalar(s, dnnl_s64, seed);
    const int second = sketch_host_scalar(s, dnnl_s64, offset);
    const int y = OP(s, dropout, x, first, second, sketch_host_scalar(s, dnnl_f32, 0.25F));
    sketch_run(s, FUSION);
    assert_ok(s->status);
    return s->tensors[y].values;
}

static void dropout_follows_its_seed_and_offset(void **state)
{
    const float *values = drop_out(&a, *state, 7, 0);
    int kept = 0;
    for (int i = 0; i < 1000; i++) {
        assert_true(values[i] == 0 || fabsf(values[i] - 4) < 1e-5);
        kept += values[i] != 0;
    }
    assert_in_range(kept, 700, 800);
    assert_memory_equal(values + 100, drop_out(&b, *state, 7, 100), sizeof(float[900]));
    sketch_free(&b);
    assert_memory_not_equal(values, drop_out(&b, *state, 8, 0), sizeof(float[1000]));
    sketch_free(&b);
    sketch_free(&a);
}

/* The squares of these overflow. */
static void norms_of_large_values_are_finite(void **state)
{
    sketch_begin(&a, *state, 0);
    const int equal = sketch_input(&a, dnnl_f32, LIST(2, 16), 1e30F, 1e30F);
    const int norm = OP(&a, reduce_l2, equal);
    sketch_integers(&a, ATTR(axes), LIST(1));
    const int spread = sketch_input(&a, dnnl_f32, LIST(64, 1), -2.5e19F, 2.5e19F);
    const int y =
        OP(&a, batch_norm_forward_training, spread, reals(&a, LIST(1)), reals(&a, LIST(1)));
    sketch_real(&a, ATTR(epsilon), 1e-5F);
    int variance = 0;
    for (int i = 0; i < 4; i++)
        variance = sketch_output(&a, dnnl_f32);
    sketch_run(&a, FUSION);
    assert_ok(a.status);
    assert_true(fabs(a.tensors[norm].values[1] / 4e30 - 1) < 1e-6);
    double mean = 0, squares = 0;
    const float *x = a.tensors[spread].values;
    for (int i = 0; i < 64; i++) {
        mean += x[i] / 64.0;
        squares += (double)x[i] * x[i] / 64;
    }
    const double expected = squares - mean * mean;
    assert_true(fabs(a.tensors[variance].values[0] / expected - 1) < 1e-5);
    assert_true(fabs(a.tensors[y].values[0] - (x[0] - mean) / sqrt(expected)) < 1e-5);
    sketch_free(&a);
}

static void add_twice(dnnl_graph_graph_t g, dnnl_graph_op_kind_t kind, size_t x, size_t y,
                      size_t result)
{
    const size_t ids[] = {x, y, result};
    dnnl_graph_op_t op;
    assert_ok(dnnl_graph_op_create(&op, result, kind, "layer"));
    for (int i = 0; i < LENGTH(ids); i++) {
        dnnl_graph_logical_tensor_t t;
        assert_ok(dnnl_graph_logical_tensor_init_with_dims(
            &t, ids[i], dnnl_f32, 2, (dnnl_dims_t){4, 4}, dnnl_graph_layout_type_strided,
            dnnl_graph_tensor_property_variable));
        assert_ok(i < 2 ? dnnl_graph_op_add_input(op, &t) : dnnl_graph_op_add_output(op, &t));
    }
    assert_ok(dnnl_graph_add_op(g, op));
    assert_ok(dnnl_graph_add_op(g, op));
    assert_ok(dnnl_graph_op_destroy(op));
}

/* Work that grew with the square of the ops would take a minute. */
static void a_long_graph_is_one_partition(void **state)
{
    (void)state;
    enum { OPS = 100000, WEIGHTS = OPS + 1 };
    dnnl_graph_graph_t g;
    assert_ok(dnnl_graph_graph_create(&g, dnnl_cpu));
    for (size_t x = 0; x < OPS; x += 2) {
        add_twice(g, KIND(matmul), x, WEIGHTS, x + 1);
        add_twice(g, KIND(add), x + 1, x, x + 2);
    }
    assert_ok(dnnl_graph_graph_finalize(g));
    assert_ok(dnnl_graph_graph_filter(g, FUSION));
    dnnl_graph_partition_t whole;
    assert_ok(dnnl_graph_graph_get_partitions(g, 1, &whole));
    size_t count;
    assert_ok(dnnl_graph_partition_get_op_num(whole, &count));
    assert_int_equal(count, OPS);
    assert_ok(dnnl_graph_partition_get_output_ports_num(whole, &count));
    assert_int_equal(count, 1);
    assert_ok(dnnl_graph_partition_destroy(whole));
    assert_ok(dnnl_graph_graph_destroy(g));
}

static int run_all(device *tested, const device *cpu, const void *data)
{
    (void)data;
    host = cpu;
    struct CMUnitTest everywhere[] = {
        cmocka_unit_test(fused_graphs_equal_their_ops),
        cmocka_unit_test(attention_trains_in_f16),
        cmocka_unit_test(attention_has_dropout),
        cmocka_unit_test(attention_takes_any_scale),
        cmocka_unit_test(norms_of_large_values_are_finite),
        cmocka_unit_test(dropout_follows_its_seed_and_offset),
    };
    struct CMUnitTest on_cpu[] = {
        cmocka_unit_test(attention_stores_no_scores),
        cmocka_unit_test(partitions_form_no_cycle),
        cmocka_unit_test(a_long_graph_is_one_partition),
        cmocka_unit_test(bad_graphs_are_refused_with_the_cause),
        cmocka_unit_test(odd_ops_run_or_are_refused),
        cmocka_unit_test(outputs_may_overlap_inputs_and_have_gaps),
        cmocka_unit_test(constants_are_kept_while_the_cache_has_room),
    };
    return run_tests_on(tested, everywhere) + (tested == cpu ? run_tests_on(tested, on_cpu) : 0);
}

int main(void)
{
    return test_every_device(run_all, NULL);
}
