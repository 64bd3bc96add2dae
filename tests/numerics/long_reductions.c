/* Sums of many equal terms, in every implementation of the primitives that reduce. Rows have two
 * million terms, or with ANYDNN_TEST_HUGE=1 a hundred million. */
#include "support/elements.h"
#include "support/unit_examples.h"
#include "support/unit_objects.h"

#include <math.h>

/* A tenth of what is promised, so that the shorter rows show a sum in one accumulator too. */
static const double TOLERANCE = 1e-4;

/* Each tensor is one value throughout. */
typedef struct {
    problem problem;
    double values[MAX_OPERANDS];
    double tolerance;
} uniform;

static double row_length(void)
{
    return getenv("ANYDNN_TEST_HUGE") ? 1e8 : 2e6;
}

static uniform uniform_of(const family *f, dnnl_alg_kind_t algorithm)
{
    return (uniform){example_of(f, algorithm).problem, .tolerance = TOLERANCE};
}

static operand *add_uniform(uniform *u, int key, dnnl_data_type_t type, list shape, double value)
{
    dnnl_dims_t dims;
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = (int64_t)shape.at[axis];
    u->values[u->problem.operand_count] = value;
    return problem_add(&u->problem, key, type, shape.count, dims);
}

static void fill(dnnl_memory_t memory, const operand *o, double value)
{
    const size_t size = operand_elements(o) * element_size(o->type);
    uint8_t *bytes;
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    element_store(o->type, bytes, element_round(o->type, value));
    for (size_t done = element_size(o->type); done < size; done *= 2)
        memcpy(bytes + done, bytes, done < size - done ? done : size - done);
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
}

/* A right value of zero allows as much error as one of 1. */
static bool is_all(dnnl_memory_t memory, const operand *o, double right, double tolerance)
{
    const double margin = tolerance * (right != 0 ? fabs(right) : 1);
    const int64_t count = operand_elements(o);
    uint8_t *bytes;
    double got = right = element_round(o->type, right);
    assert_ok(dnnl_memory_map_data(memory, (void **)&bytes));
    for (int64_t i = 0; i < count && fabs(got - right) <= margin; i++)
        got = element_load(o->type, bytes + i * element_size(o->type));
    assert_ok(dnnl_memory_unmap_data(memory, bytes));
    if (!(fabs(got - right) <= margin))
        print_error("%s is %.10g, not %.10g\n", argument_name(o->key).text, got, right);
    return fabs(got - right) <= margin;
}

static bool implementation_holds(const device *d, const uniform *u, dnnl_primitive_desc_t pd,
                                 const dnnl_exec_arg_t *args)
{
    const problem *p = &u->problem;
    for (int i = 0; i < p->operand_count; i++)
        fill(args[i].memory, &p->operands[i], p->operands[i].is_output ? 99 : u->values[i]);
    dnnl_primitive_t primitive;
    assert_ok(dnnl_primitive_create(&primitive, pd));
    assert_ok(dnnl_primitive_execute(primitive, d->stream, p->operand_count, args));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_ok(dnnl_primitive_destroy(primitive));
    bool is_right = true;
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].is_output)
            is_right &= is_all(args[i].memory, &p->operands[i], u->values[i], u->tolerance);
    return is_right;
}

static void assert_holds(void **state, const uniform *u)
{
    const device *d = *state;
    const problem *p = &u->problem;
    dnnl_exec_arg_t args[MAX_OPERANDS];
    for (int i = 0; i < p->operand_count; i++) {
        dnnl_memory_desc_t desc;
        args[i].arg = p->operands[i].key;
        assert_ok(operand_describe(&p->operands[i], d->lib, &desc));
        assert_ok(dnnl_memory_create(&args[i].memory, desc, d->engine, ALLOCATE));
        assert_ok(dnnl_memory_desc_destroy(desc));
    }
    dnnl_primitive_desc_t pd;
    assert_ok(problem_describe(p, d, &pd));
    int failures = 0;
    do {
        const char *name;
        assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name));
        if (!implementation_holds(d, u, pd, args) && ++failures) {
            print_error("in %s\n", name);
            problem_print(p, stdout);
        }
    } while (dnnl_primitive_desc_next_impl(pd) == dnnl_success);
    assert_ok(dnnl_primitive_desc_destroy(pd));
    for (int i = 0; i < p->operand_count; i++)
        assert_ok(dnnl_memory_destroy(args[i].memory));
    assert_int_equal(failures, 0);
}

/* Along the axis that is contiguous, and along the other. */
static const dnnl_format_tag_t both_layouts[] = {dnnl_ab, dnnl_ba};

static void reductions_keep_their_accuracy(void **state)
{
    const double n = row_length();
    const struct {
        dnnl_alg_kind_t algorithm;
        double result;
    } cases[] = {{dnnl_reduction_sum, 0.1 * n},
                 {dnnl_reduction_mean, 0.1},
                 {dnnl_reduction_norm_lp_sum, 0.1 * sqrt(n)}};
    for (int i = 0; i < (is_slow(*state) ? 1 : LENGTH(cases)); i++)
        for (int j = 0; j < LENGTH(both_layouts); j++) {
            uniform u = uniform_of(&reduction_family, cases[i].algorithm);
            u.problem.alpha = 2;
            add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(2, n), 0.1)->layout.tag = both_layouts[j];
            add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(2, 1), cases[i].result);
            assert_holds(state, &u);
        }
}

static void a_long_sum_keeps_an_infinity(void **state)
{
    example e = example_of(&reduction_family, dnnl_reduction_sum);
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, 600000), LIST(1));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 1), LIST(INFINITY));
    e.solution.inputs.of[0][5] = INFINITY;
    assert_true(holds(state, &e));
}

static void sums_of_bytes_are_exact(void **state)
{
    const double n = row_length() + 1;
    const struct {
        dnnl_data_type_t from, to;
        double term, terms;
    } cases[] = {{dnnl_u8, dnnl_s32, 255, 70001},
                 {dnnl_s8, dnnl_s32, -19, n},
                 {dnnl_u8, dnnl_f32, 251, n},
                 {dnnl_u8, dnnl_s32, 255, 9e6}}; /* saturates */
    for (int i = 0; i < LENGTH(cases); i++)
        for (int j = 0; j < (i < 2 ? LENGTH(both_layouts) : 1); j++) {
            uniform u = uniform_of(&reduction_family, dnnl_reduction_sum);
            u.tolerance = 0;
            add_uniform(&u, DNNL_ARG_SRC, cases[i].from, LIST(2, cases[i].terms), cases[i].term)
                ->layout.tag = both_layouts[j];
            add_uniform(&u, DNNL_ARG_DST, cases[i].to, LIST(2, 1), cases[i].term * cases[i].terms);
            assert_holds(state, &u);
        }
}

static void softmax_and_its_gradient_keep_their_accuracy(void **state)
{
    const double n = row_length();
    uniform u = uniform_of(&softmax_family, dnnl_softmax_accurate);
    add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(n), 3);
    add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(n), 1 / n);
    assert_holds(state, &u);

    u = uniform_of(&softmax_backward_family, dnnl_softmax_log);
    add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(n), 0)->is_output = false;
    add_uniform(&u, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(n), 0.1);
    add_uniform(&u, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(n), 0.1 - 0.1 * n);
    assert_holds(state, &u);
}

static void statistics_keep_their_accuracy(void **state)
{
    const double n = row_length();
    uniform u = uniform_of(&layer_norm_family, 0);
    u.problem.flags = dnnl_rms_norm;
    add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(1, n), 0.1);
    add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, n), 1);
    assert_holds(state, &u);

    u = uniform_of(&batch_norm_family, 0);
    u.problem.propagation = dnnl_forward_training;
    u.problem.epsilon = 1e-5f;
    add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(n, 2), 0.1);
    add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(n, 2), 0);
    add_uniform(&u, DNNL_ARG_MEAN, dnnl_f32, LIST(2), 0.1)->is_output = true;
    add_uniform(&u, DNNL_ARG_VARIANCE, dnnl_f32, LIST(2), 0)->is_output = true;
    assert_holds(state, &u);
}

static void a_shared_slope_gets_its_whole_gradient(void **state)
{
    const double n = row_length();
    uniform u = uniform_of(&prelu_family, 0);
    add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(n, 2), -1);
    add_uniform(&u, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(1, 2), 0.5);
    add_uniform(&u, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(n, 2), 0.1);
    add_uniform(&u, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(n, 2), 0.05);
    add_uniform(&u, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(1, 2), -0.1 * n);
    assert_holds(state, &u);
}

static void the_mean_of_a_whole_image_keeps_its_accuracy(void **state)
{
    const double side = floor(sqrt(row_length())), values[] = {0.1, 3e38};
    for (int i = 0; i < LENGTH(values); i++) {
        uniform u = uniform_of(&pooling_family, dnnl_pooling_avg_include_padding);
        u.problem.window = (sliding_window){2, {(int64_t)side, (int64_t)side}, {1, 1}};
        add_uniform(&u, DNNL_ARG_SRC, dnnl_f32, LIST(1, 2, side, side), values[i])->layout.tag =
            dnnl_nhwc;
        add_uniform(&u, DNNL_ARG_DST, dnnl_f32, LIST(1, 2, 1, 1), values[i]);
        assert_holds(state, &u);
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(reductions_keep_their_accuracy),
        cmocka_unit_test(a_long_sum_keeps_an_infinity),
        cmocka_unit_test(sums_of_bytes_are_exact),
        cmocka_unit_test(softmax_and_its_gradient_keep_their_accuracy),
        cmocka_unit_test(statistics_keep_their_accuracy),
        cmocka_unit_test(a_shared_slope_gets_its_whole_gradient),
        cmocka_unit_test(the_mean_of_a_whole_image_keeps_its_accuracy),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
