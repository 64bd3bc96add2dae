/* What the RNN families leave out: quantisation, difference quotients, long sequences and limits.
 */
#include "support/elements.h"
#include "support/family.h"
#include "support/heap.h"
#include "support/runner.h"
#include "support/sweep.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <math.h>

/* Quantisation */

enum { MOST_SCALES = 256 };
static const float DATA_SCALE = 60;

typedef struct {
    problem real, quantized;
    contents inputs;
    float shift;
    bool per_channel;
} quantized_case;

static bool is_weights(int key)
{
    return key == DNNL_ARG_WEIGHTS_LAYER || key == DNNL_ARG_WEIGHTS_ITER ||
           key == DNNL_ARG_WEIGHTS_PROJECTION;
}

static quantized_case draw_case(int number)
{
    const problem drawn = family_problem(&rnn_family, 1, number);
    quantized_case c = {problem_simplified(&drawn)};
    c.real.propagation = dnnl_forward_inference;
    if (c.real.algorithm == dnnl_eltwise_relu) /* would leave the quantised range */
        c.real.algorithm = dnnl_eltwise_tanh;
    c.inputs = problem_inputs(&c.real);
    c.quantized = c.real;

    rng r = rng_branch((rng){1}, number);
    const dnnl_data_type_t data = ONE_OF(&r, dnnl_u8, dnnl_u8, dnnl_u8, dnnl_s8);
    const dnnl_data_type_t states = ONE_OF(&r, data, dnnl_f32), result = ONE_OF(&r, data, dnnl_f32);
    c.shift = data == dnnl_u8 ? 128 : 0;
    c.per_channel = rng_percent(&r, 60);
    for (operand *o = c.quantized.operands; o < c.quantized.operands + c.real.operand_count; o++)
        if (is_weights(o->key)) {
            o->type = dnnl_s8;
            o->layout.tag = dnnl_format_tag_any;
        } else if (o->key == DNNL_ARG_SRC_ITER || o->key == DNNL_ARG_DST_ITER) {
            o->type = states;
        } else if (o->key == DNNL_ARG_SRC_LAYER || o->key == DNNL_ARG_DST_LAYER) {
            o->type = o->is_output ? result : data;
        }
    return c;
}

/* The weights stay below 64: without VNNI, oneDNN adds pairs of products in 16 bits. */
static void set_scales(const quantized_case *c, const library *lib, dnnl_primitive_attr_t attr)
{
    const problem *p = &c->real;
    double largest = 0;
    for (int i = 0; i < p->operand_count; i++)
        if (is_weights(p->operands[i].key))
            largest = fmax(largest, p->operands[i].values.high);
    float scales[MOST_SCALES];
    for (int i = 0; i < MOST_SCALES; i++)
        scales[i] = (63 - i * 7 % 23) / largest;

    const operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS_LAYER);
    const operand *projection = problem_operand(p, DNNL_ARG_WEIGHTS_PROJECTION);
    const bool each = c->per_channel;
    assert_ok(lib->primitive_attr_set_rnn_data_qparams(attr, DATA_SCALE, c->shift));
    assert_ok(lib->primitive_attr_set_rnn_weights_qparams(
        attr, each ? weights->dims[3] * weights->dims[4] : 1, each ? 3 << 3 : 0, scales));
    if (projection)
        assert_ok(lib->primitive_attr_set_rnn_weights_projection_qparams(
            attr, each ? projection->dims[3] : 1, each ? 1 << 3 : 0, scales + 1));
}

static void run_once(const device *d, dnnl_primitive_desc_t pd, int count,
                     const dnnl_exec_arg_t *args)
{
    dnnl_primitive_t primitive;
    assert_ok(d->lib->primitive_create(&primitive, pd));
    assert_ok(d->lib->primitive_execute(primitive, d->stream, count, args));
    assert_ok(d->lib->stream_wait(d->stream));
    assert_ok(d->lib->primitive_destroy(primitive));
    assert_ok(d->lib->primitive_desc_destroy(pd));
}

static void reorder(const device *d, dnnl_memory_t to, dnnl_memory_t from,
                    dnnl_primitive_attr_t attr)
{
    const_dnnl_memory_desc_t to_desc, from_desc;
    dnnl_primitive_desc_t pd;
    assert_ok(d->lib->memory_get_memory_desc(to, &to_desc));
    assert_ok(d->lib->memory_get_memory_desc(from, &from_desc));
    assert_ok(
        d->lib->reorder_primitive_desc_create(&pd, from_desc, d->engine, to_desc, d->engine, attr));
    run_once(d, pd, 2, (const dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

static void write_input(const request *r, const operand *real, const double *values,
                        dnnl_memory_t to, bool is_quantized)
{
    dnnl_memory_desc_t desc;
    dnnl_memory_t from = to;
    float *mapped;
    assert_ok(operand_describe(real, r->lib, &desc));
    if (is_quantized)
        assert_ok(r->lib->memory_create(&from, desc, r->engine, ALLOCATE));
    assert_ok(r->lib->memory_desc_destroy(desc));
    assert_ok(r->lib->memory_map_data(from, (void **)&mapped));
    for (int64_t i = 0; i < operand_elements(real); i++)
        mapped[i] = values[i];
    assert_ok(r->lib->memory_unmap_data(from, mapped));
    if (is_quantized) {
        reorder(r->device, to, from, r->attr);
        assert_ok(r->lib->memory_destroy(from));
    }
}

static double *read_output(const library *lib, const operand *o, dnnl_memory_t memory, float shift)
{
    double *values = allocate(operand_elements(o), sizeof *values);
    char *mapped;
    assert_ok(lib->memory_map_data(memory, (void **)&mapped));
    for (int64_t i = 0; i < operand_elements(o); i++) {
        values[i] = element_load(o->type, mapped + i * element_size(o->type));
        if (o->type != dnnl_f32)
            values[i] = (values[i] - shift) / DATA_SCALE;
    }
    assert_ok(lib->memory_unmap_data(memory, mapped));
    return values;
}

static void execute(const quantized_case *c, const request *r, dnnl_primitive_desc_t pd,
                    contents *out)
{
    const problem *p = r->problem;
    dnnl_exec_arg_t args[MAX_OPERANDS];
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        args[i].arg = o->key;
        assert_ok(r->lib->memory_create(
            &args[i].memory, r->lib->primitive_desc_query_md(pd, dnnl_query_exec_arg_md, o->key),
            r->engine, ALLOCATE));
        if (!o->is_output)
            write_input(r, &c->real.operands[i], c->inputs.of[i], args[i].memory,
                        o->type != dnnl_f32);
    }
    run_once(r->device, pd, p->operand_count, args);
    for (int i = 0; i < p->operand_count; i++) {
        if (p->operands[i].is_output)
            out->of[i] = read_output(r->lib, &p->operands[i], args[i].memory, c->shift);
        assert_ok(r->lib->memory_destroy(args[i].memory));
    }
}

/* Runs one of the case's two problems, and gives its results in real numbers. */
static dnnl_status_t run_case(const quantized_case *c, const problem *p, const device *d,
                              contents *out)
{
    request r = {p, d, d->lib, d->engine};
    assert_ok(d->lib->primitive_attr_create(&r.attr));
    if (p == &c->quantized)
        set_scales(c, d->lib, r.attr);
    for (int i = 0; i < p->operand_count; i++)
        assert_ok(operand_describe(&p->operands[i], d->lib, &r.descs[i]));
    dnnl_primitive_desc_t pd;
    const dnnl_status_t status = request_create(&r, &pd);
    if (status == dnnl_success)
        execute(c, &r, pd, out);
    for (int i = 0; i < p->operand_count; i++)
        assert_ok(d->lib->memory_desc_destroy(r.descs[i]));
    assert_ok(d->lib->primitive_attr_destroy(r.attr));
    return status;
}

/* In steps of the quantised data. */
typedef struct {
    double worst, mean;
} distance;

static void assert_near(const problem *p, const contents *got, const contents *expected,
                        distance allowed)
{
    double worst = 0, sum = 0, count = 0;
    for (int i = 0; i < p->operand_count; i++)
        for (int64_t j = 0; got->of[i] && j < operand_elements(&p->operands[i]); j++) {
            const double steps = fabs(got->of[i][j] - expected->of[i][j]) * DATA_SCALE;
            worst = fmax(worst, steps);
            sum += steps;
            count++;
        }
    if (worst <= allowed.worst && sum <= allowed.mean * count + allowed.worst)
        return;
    problem_print(p, stdout);
    fail_msg("case %d is off by up to %g steps, and by %g on average", p->number, worst,
             sum / count);
}

/* A value on the edge between two steps may round either way, and move others a little. */
static const distance SAME_ROUNDING = {2.5, 0.1};

/* False if the reference declines. */
static bool compare(int number, const device *tested, const device *reference, bool with_real)
{
    quantized_case c = draw_case(number);
    contents got = {0}, expected = {0};
    const bool is_checked =
        run_case(&c, with_real ? &c.real : &c.quantized, reference, &expected) == dnnl_success;
    assert_ok(run_case(&c, &c.quantized, tested, &got));
    if (is_checked)
        assert_near(&c.quantized, &got, &expected, with_real ? (distance){10, 1} : SAME_ROUNDING);
    contents_free(&got);
    contents_free(&expected);
    contents_free(&c.inputs);
    return is_checked;
}

enum { QUANTIZED_CASES = 448 };

static void quantized_results_are_right(void **state)
{
    const device *d = *state;
    settings s;
    assert_true(settings_from_environment(&s));
    const bool is_cpu = d->engine == d->host;
    const int count = is_cpu ? QUANTIZED_CASES : d->is_processor ? (int)s.scale - 1 : 28;
    if (count < 1) /* an OpenCL processor compiles each case for many seconds */
        skip();
    device cpu;
    assert_true(open_device(&cpu, 0));
    for (int i = 0; i < count; i++)
        assert_true(compare(is_cpu ? i : i * SIZES_PER_FORM, d, &cpu, is_cpu));
    device_close(&cpu);
}

/* Its s8 data is right only with AMX. Its sum of two directions has two shifts, and saturates. */
static bool onednn_departs(int number)
{
    quantized_case c = draw_case(number);
    contents_free(&c.inputs);
    return c.shift == 0 || c.real.rnn.direction == dnnl_bidirectional_sum;
}

static void quantized_results_are_onednns(void **state)
{
    const library *onednn = library_onednn();
    if (!onednn)
        skip();
    device theirs;
    assert_ok(device_open(&theirs, onednn, 0));
    int checked = 0;
    for (int i = 0; i < QUANTIZED_CASES; i++)
        checked += !onednn_departs(i) && compare(i, *state, &theirs, false);
    device_close(&theirs);
    print_message("%d of %d cases were compared\n", checked, QUANTIZED_CASES);
    assert_true(checked > QUANTIZED_CASES / 10);
}

/* Gradients */

enum { DIFF = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC };

static double *values_of(const problem *p, const contents *c, int key)
{
    return c->of[problem_operand(p, key) - p->operands];
}

/* The sum of the forward pass's results, each times its gradient. Its operands come first in `p`.
 */
static double loss(const problem *p, const contents *inputs, const device *d)
{
    const problem forward = p->family->forward(p);
    outcome out;
    run_problem(&forward, inputs, d, 0, &out);
    assert_ok(out.status);
    double sum = 0;
    for (int i = 0; i < forward.operand_count; i++)
        for (int64_t j = 0; out.outputs.of[i] && j < operand_elements(&p->operands[i]); j++)
            sum += out.outputs.of[i][j] * values_of(p, inputs, p->operands[i].key + DIFF)[j];
    contents_free(&out.outputs);
    return sum;
}

/* Moves an input by `length`, along a seeded direction whose product with `gradient` it gives. */
static double move(const operand *o, double *values, double length, const double *gradient)
{
    rng r = {o->key};
    double slope = 0;
    for (int64_t i = 0; i < operand_elements(o); i++) {
        const double direction = (2 * rng_fraction(&r) - 1) * o->values.high;
        values[i] += length * direction;
        slope += gradient[i] * direction;
    }
    return slope;
}

static void check_gradients(const problem *p, const device *d)
{
    const double length = 0x1p-7;
    contents inputs = problem_inputs(p);
    outcome out;
    run_problem(p, &inputs, d, 0, &out);
    assert_ok(out.status);
    for (int i = 0; p->operands[i].key < DIFF; i++) {
        const operand *o = &p->operands[i];
        const double *gradient = values_of(p, &out.outputs, o->key + DIFF);
        if (!gradient)
            continue;
        const double slope = move(o, inputs.of[i], length, gradient), ahead = loss(p, &inputs, d);
        move(o, inputs.of[i], -2 * length, gradient);
        const double quotient = (ahead - loss(p, &inputs, d)) / (2 * length);
        move(o, inputs.of[i], length, gradient);
        if (!(fabs(quotient - slope) < 0.005 * (1 + fabs(slope))))
            fail_msg("case %d, %s: the slope is %g, and the difference quotient %g", p->number,
                     argument_name(o->key).text, slope, quotient);
    }
    contents_free(&out.outputs);
    contents_free(&inputs);
}

static void gradients_are_difference_quotients(void **state)
{
    for (int form = 0; form < 56; form++) {
        const problem drawn = family_problem(&rnn_backward_family, 1, form * SIZES_PER_FORM);
        problem p = problem_simplified(&drawn);
        p.flags = dnnl_rnn_flags_diff_weights_overwrite;
        if (p.algorithm != dnnl_eltwise_relu) /* whose slope jumps */
            check_gradients(&p, *state);
    }
}

/* oneDNN may crash on these, so the families have none. */
static void an_empty_batch_adds_nothing_to_the_gradients(void **state)
{
    for (int form = 0; form < 14; form++) {
        const problem drawn = family_problem(&rnn_backward_family, 1, form * SIZES_PER_FORM);
        problem p = problem_simplified(&drawn);
        for (operand *o = p.operands; o < p.operands + p.operand_count; o++)
            if (o->key % DIFF < DNNL_ARG_WEIGHTS)
                o->dims[o->rank - 2] = 0;
        contents inputs = problem_inputs(&p);
        outcome out;
        run_problem(&p, &inputs, *state, 0, &out);
        assert_string_equal(out.found.text, "");
        for (int i = 0; i < p.operand_count; i++)
            for (int64_t j = 0; out.outputs.of[i] && j < operand_elements(&p.operands[i]); j++)
                assert_true(out.outputs.of[i][j] == (p.flags ? 0 : inputs.of[i][j]));
        contents_free(&out.outputs);
        contents_free(&inputs);
    }
}

/* A vanilla RNN of one layer, whose batch has one row. */

static dnnl_memory_desc_t f32_desc(int rank, const int64_t *dims)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_with_strides(&desc, rank, dims, dnnl_f32, NULL));
    return desc;
}

static dnnl_status_t describe_deep(dnnl_primitive_desc_t *pd, const device *d, int64_t layers,
                                   int64_t steps)
{
    enum { WIDTH = VECTOR_LENGTH };
    dnnl_memory_desc_t sequence = f32_desc(3, (dnnl_dims_t){steps, 1, WIDTH});
    dnnl_memory_desc_t state = f32_desc(4, (dnnl_dims_t){layers, 1, 1, WIDTH});
    dnnl_memory_desc_t weights = f32_desc(5, (dnnl_dims_t){layers, 1, WIDTH, 1, WIDTH});
    const dnnl_status_t status = dnnl_vanilla_rnn_forward_primitive_desc_create(
        pd, d->engine, dnnl_forward_inference, dnnl_eltwise_relu, dnnl_unidirectional_left2right,
        sequence, state, weights, weights, NULL, sequence, state, 0, 0, 0, NULL);
    assert_ok(dnnl_memory_desc_destroy(sequence));
    assert_ok(dnnl_memory_desc_destroy(state));
    assert_ok(dnnl_memory_desc_destroy(weights));
    return status;
}

static dnnl_status_t describe_small(dnnl_primitive_desc_t *pd, const device *d, int64_t steps)
{
    return describe_deep(pd, d, 1, steps);
}

/* Every `period`th element is 1, and the others are 0. */
static dnnl_memory_t ones(const device *d, int64_t length, int period)
{
    dnnl_memory_t memory = vector_memory(d->engine, length + 1, ALLOCATE);
    float *mapped;
    assert_ok(dnnl_memory_map_data(memory, (void **)&mapped));
    for (int64_t i = 0; i < length; i++)
        mapped[i] = i % period == 0;
    assert_ok(dnnl_memory_unmap_data(memory, mapped));
    return memory;
}

/* With identity weights and a source of ones, each step adds 1. Source and state are in place. */
static void count_steps(const device *d, int64_t steps)
{
    dnnl_memory_t sequence = ones(d, steps * VECTOR_LENGTH, 1), state = new_vector(d->engine, 5);
    dnnl_memory_t identity = ones(d, VECTOR_LENGTH * VECTOR_LENGTH, VECTOR_LENGTH + 1);
    const dnnl_exec_arg_t args[] = {
        {DNNL_ARG_SRC_LAYER, sequence},     {DNNL_ARG_DST_LAYER, sequence},
        {DNNL_ARG_SRC_ITER, state},         {DNNL_ARG_DST_ITER, state},
        {DNNL_ARG_WEIGHTS_LAYER, identity}, {DNNL_ARG_WEIGHTS_ITER, identity},
    };
    dnnl_primitive_desc_t pd;
    assert_ok(describe_small(&pd, d, steps));
    run_once(d, pd, LENGTH(args), args);
    assert_vector(state, 5 + steps);
    assert_ok(dnnl_memory_destroy(sequence));
    assert_ok(dnnl_memory_destroy(state));
    assert_ok(dnnl_memory_destroy(identity));
}

static void a_long_sequence_runs_in_place(void **state)
{
    const device *d = *state;
    count_steps(d, d->engine == d->host ? 160000 : 1000);
}

static void an_empty_sequence_passes_its_state_on(void **state)
{
    count_steps(*state, 0);
}

static size_t blob_size(const device *d, int64_t steps)
{
    dnnl_primitive_desc_t pd;
    assert_ok(describe_small(&pd, d, steps));
    dnnl_primitive_t primitive = primitive_from(pd);
    size_t size;
    assert_ok(dnnl_primitive_get_cache_blob(primitive, &size, NULL));
    assert_ok(dnnl_primitive_destroy(primitive));
    return size;
}

static void time_steps_share_their_kernels(void **state)
{
    assert_int_equal(blob_size(*state, 1000), blob_size(*state, 1001));
}

static ptrdiff_t heap_for(const device *d, int64_t steps)
{
    const ptrdiff_t before = heap_bytes();
    dnnl_primitive_desc_t pd;
    assert_ok(describe_small(&pd, d, steps));
    const ptrdiff_t after = heap_bytes();
    assert_ok(dnnl_primitive_desc_destroy(pd));
    return after - before;
}

static void a_plan_does_not_grow_with_the_steps(void **state)
{
    enum { SMALL_PLAN = 200000 };
    heap_for(*state, 3);
    /* What else the allocator does meanwhile may make the difference negative. */
    assert_true(heap_for(*state, 1 << 30) < SMALL_PLAN);
}

static void the_cache_of_large_plans_is_bounded_in_bytes(void **state)
{
    const ptrdiff_t limit = 64 << 20, before = heap_bytes();
    ptrdiff_t made = 0, each = 0;
    for (int64_t steps = 2; made < 2 * limit; steps++) {
        dnnl_primitive_desc_t pd;
        assert_ok(describe_deep(&pd, *state, 1000, steps));
        if (steps == 2 && (each = heap_bytes() - before) == 0)
            skip(); /* a sanitizer has a heap of its own */
        made += each;
        assert_ok(dnnl_primitive_desc_destroy(pd));
    }
    assert_true(heap_bytes() - before < limit + limit / 4);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)context;
    struct CMUnitTest everywhere[] = {
        cmocka_unit_test(quantized_results_are_right),
        cmocka_unit_test(a_long_sequence_runs_in_place),
        cmocka_unit_test(an_empty_sequence_passes_its_state_on),
        cmocka_unit_test(a_plan_does_not_grow_with_the_steps),
    };
    struct CMUnitTest on_cpu[] = {cmocka_unit_test(the_cache_of_large_plans_is_bounded_in_bytes),
                                  cmocka_unit_test(quantized_results_are_onednns),
                                  cmocka_unit_test(gradients_are_difference_quotients),
                                  cmocka_unit_test(an_empty_batch_adds_nothing_to_the_gradients)};
    struct CMUnitTest on_gpus[] = {cmocka_unit_test(time_steps_share_their_kernels)};
    return run_tests_on(tested, everywhere) +
           (tested == cpu ? run_tests_on(tested, on_cpu) : run_tests_on(tested, on_gpus));
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
