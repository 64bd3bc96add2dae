/* Each primitive's gradients against finite differences of its forward pass, which shares no
 * formula with them. Along a random direction v of an input, the slope of the sum of dy * y must be
 * the sum of dx * v. The problems are the forward families' own, in f64. RNNs have only f32. */
#include "support/elements.h"
#include "support/runner.h"
#include "support/unit_examples.h"

#include <math.h>

/* Few elements make it unlikely that a step crosses a corner of the function. */
enum { MOST_ELEMENTS = 1500, MOST_DRAWS = 4000 };

typedef struct {
    const family *forward, *backward;
    int problems;
    dnnl_prop_kind_t passes[2];
    bool reads_results; /* the backward pass does */
} subject;

static const subject subjects[] = {
    {&eltwise_family, &eltwise_backward_family, 60, {dnnl_backward_data}},
    {&prelu_family, &prelu_family, 8, {dnnl_backward}},
    {&softmax_family, &softmax_backward_family, 8, {dnnl_backward_data}, true},
    {&batch_norm_family, &batch_norm_backward_family, 16, {dnnl_backward}},
    {&layer_norm_family, &layer_norm_backward_family, 16, {dnnl_backward}},
    {&group_norm_family, &group_norm_backward_family, 16, {dnnl_backward}},
    {&lrn_family, &lrn_family, 12, {dnnl_backward_data}},
    {&pooling_family, &pooling_backward_family, 12, {dnnl_backward_data}},
    {&resampling_family, &resampling_family, 8, {dnnl_backward_data}},
    {&shuffle_family, &shuffle_family, 4, {dnnl_backward_data}},
    {&inner_product_family,
     &inner_product_backward_family,
     6,
     {dnnl_backward_data, dnnl_backward_weights}},
    {&convolution_family,
     &convolution_backward_family,
     12,
     {dnnl_backward_data, dnnl_backward_weights}},
    {&deconvolution_family,
     &deconvolution_backward_family,
     12,
     {dnnl_backward_data, dnnl_backward_weights}},
    {&rnn_family, &rnn_backward_family, 21, {dnnl_backward}, true},
};

static bool is_statistic(const problem *p, int key)
{
    return p->family != &rnn_family && (key == DNNL_ARG_MEAN || key == DNNL_ARG_VARIANCE);
}

static bool is_parameter(int key)
{
    return key == DNNL_ARG_SCALE || key == DNNL_ARG_SHIFT;
}

static int gradient_key(int key)
{
    return key == DNNL_ARG_SCALE   ? DNNL_ARG_DIFF_SCALE
           : key == DNNL_ARG_SHIFT ? DNNL_ARG_DIFF_SHIFT
                                   : key + DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC;
}

static bool needs_positive_data(dnnl_alg_kind_t algorithm)
{
    return algorithm == dnnl_eltwise_sqrt || algorithm == dnnl_eltwise_sqrt_use_dst_for_bwd ||
           algorithm == dnnl_eltwise_log || algorithm == dnnl_eltwise_pow;
}

static bool is_suitable(const problem *p)
{
    const bool is_norm = p->family == &batch_norm_family || p->family == &layer_norm_family ||
                         p->family == &group_norm_family;
    /* The test's forward pass for the workspace has no parameters and no second source. */
    if (is_norm && p->flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu) &&
        p->flags & (dnnl_use_scale | dnnl_use_shift | dnnl_fuse_norm_add_relu))
        return false;
    for (int i = 0; i < p->operand_count; i++)
        if (operand_elements(&p->operands[i]) == 0 ||
            operand_elements(&p->operands[i]) > MOST_ELEMENTS * (p->family == &rnn_family ? 8 : 1))
            return false;
    return !problem_is_backward(p) && p->algorithm != dnnl_eltwise_round &&
           (!is_norm || p->propagation == dnnl_forward_training);
}

/* Without attributes, layouts or narrow types. */
static problem bare(const problem *drawn)
{
    const bool is_rnn = drawn->family == &rnn_family;
    problem p = *drawn;
    p.propagation = dnnl_forward_training;
    p.fpmath = dnnl_fpmath_mode_strict;
    p.post_op_count = p.operand_count = 0;
    /* The steps that f32 needs would cross a ReLU's corner, unless it is straight. */
    if (is_rnn && p.algorithm == dnnl_eltwise_relu)
        p.alpha = 1;
    for (const operand *o = drawn->operands; o < drawn->operands + drawn->operand_count; o++) {
        if (o->key > DNNL_ARG_DIFF_SHIFT)
            continue;
        const bool is_f32 = is_rnn || is_statistic(&p, o->key) || is_parameter(o->key);
        operand *copy = problem_add(&p, o->key, is_f32 ? dnnl_f32 : dnnl_f64, o->rank, o->dims);
        copy->is_output = o->is_output;
        copy->values = (value_range){o->values.low, o->values.high};
        if (p.family == &eltwise_family)
            copy->values = (value_range){needs_positive_data(p.algorithm) ? 0.2 : -4, 4};
    }
    return p;
}

static contents run(const problem *p, const contents *inputs, const device *d)
{
    outcome out;
    run_problem(p, inputs, d, 0, &out);
    if (out.found.text[0]) {
        problem_print(p, stdout);
        fail_msg("%s", out.found.text);
    }
    return out.outputs;
}

static double *draw_direction(const operand *o, rng *r)
{
    double *values = allocate(operand_elements(o), sizeof *values);
    for (int64_t i = 0; i < operand_elements(o); i++)
        values[i] = (float)(2 * rng_fraction(r) - 1);
    return values;
}

/* A forward problem at one point. Results other than statistics have a `dy`. */
typedef struct {
    problem problem;
    contents inputs, outputs, dy;
} point;

static double weighted_results(const point *at, const contents *inputs, const device *cpu)
{
    contents outputs = run(&at->problem, inputs, cpu);
    double sum = 0;
    for (int i = 0; i < at->problem.operand_count; i++)
        for (int64_t j = 0; at->dy.of[i] && j < operand_elements(&at->problem.operands[i]); j++)
            sum += at->dy.of[i][j] * outputs.of[i][j];
    contents_free(&outputs);
    return sum;
}

static bool agrees(const point *at, int index, const double *gradient, const device *cpu, rng *r)
{
    const operand *o = &at->problem.operands[index];
    const int64_t count = operand_elements(o);
    const bool is_rnn = at->problem.family == &rnn_family;
    const double step = is_rnn ? 0x1p-8 : o->type == dnnl_f32 ? 0x1p-10 : 0x1p-22;
    double *direction = draw_direction(o, r), *moved[2], sums[2];
    for (int side = 0; side < 2; side++) {
        contents inputs = at->inputs;
        inputs.of[index] = moved[side] = allocate(count, sizeof(double));
        for (int64_t i = 0; i < count; i++)
            moved[side][i] = element_round(o->type, at->inputs.of[index][i] +
                                                        (side ? step : -step) * direction[i]);
        sums[side] = weighted_results(at, &inputs, cpu);
    }
    double claimed = 0, size = 1;
    for (int64_t i = 0; i < count; i++) {
        const double term = gradient[i] * (moved[1][i] - moved[0][i]) / (2 * step);
        claimed += term;
        size = hypot(size, term);
    }
    free(direction);
    free(moved[0]);
    free(moved[1]);
    /* Saved statistics and parameters are f32. */
    const double slope = (sums[1] - sums[0]) / (2 * step), tolerance = is_rnn ? 2e-3 : 5e-5;
    if (fabs(claimed - slope) <= tolerance * size)
        return true;
    problem_print(&at->problem, stdout);
    print_error("The gradient of %s gives a slope of %.9g, and differences %.9g\n",
                argument_name(o->key).text, claimed, slope);
    return false;
}

static void add_like(problem *p, contents *inputs, int key, const operand *model, double *values)
{
    inputs->of[p->operand_count] = values;
    problem_add(p, key, model->type, model->rank, model->dims)->is_output = !values;
}

/* `inputs` borrows its values from the point. */
static problem backward_of(const subject *s, const point *at, dnnl_prop_kind_t pass,
                           contents *inputs)
{
    const problem *forward = &at->problem;
    const bool reads_results =
        s->reads_results ||
        (s->forward == &eltwise_family && forward->algorithm >= dnnl_eltwise_relu_use_dst_for_bwd);
    problem p = *forward;
    p.family = s->backward;
    p.propagation = pass;
    p.operand_count = 0;
    if (s->forward == &rnn_family)
        p.flags = dnnl_rnn_flags_diff_weights_overwrite;
    for (int i = 0; i < forward->operand_count; i++) {
        const operand *o = &forward->operands[i];
        if (!at->dy.of[i] || reads_results)
            add_like(&p, inputs, o->key, o, o->is_output ? at->outputs.of[i] : at->inputs.of[i]);
        const bool is_in_pass = o->is_output || pass == dnnl_backward ||
                                (pass == dnnl_backward_data) == (o->key == DNNL_ARG_SRC);
        if (is_in_pass && !is_statistic(forward, o->key))
            add_like(&p, inputs, gradient_key(o->key), o, at->dy.of[i]);
    }
    return p;
}

/* Returns how many gradients are wrong. */
static int check_problem(const subject *s, const problem *drawn, const device *tested,
                         const device *cpu, int *checked)
{
    point at = {bare(drawn)};
    const problem *forward = &at.problem;
    rng r = {drawn->number};
    at.inputs = problem_inputs(forward);
    at.outputs = run(forward, &at.inputs, cpu);
    for (int i = 0; i < forward->operand_count; i++)
        if (forward->operands[i].is_output && !is_statistic(forward, forward->operands[i].key))
            at.dy.of[i] = draw_direction(&forward->operands[i], &r);
    int wrong = 0;
    for (int pass = 0; pass < LENGTH(s->passes) && s->passes[pass]; pass++) {
        contents inputs = {0};
        const problem backward = backward_of(s, &at, s->passes[pass], &inputs);
        contents gradients = run(&backward, &inputs, tested);
        for (int i = 0; i < forward->operand_count; i++) {
            const operand *o = problem_operand(&backward, gradient_key(forward->operands[i].key));
            if (o && o->is_output) {
                wrong += !agrees(&at, i, gradients.of[o - backward.operands], cpu, &r);
                ++*checked;
            }
        }
        contents_free(&gradients);
    }
    contents_free(&at.inputs);
    contents_free(&at.outputs);
    contents_free(&at.dy);
    return wrong;
}

typedef struct {
    const subject *subject;
    const device *tested, *cpu;
} test_case;

static void gradients_match_differences(void **state)
{
    const test_case *t = *state;
    if (!has_f64(t->tested))
        skip();
    const int wanted = is_slow(t->tested) ? 1 : t->subject->problems;
    int problems = 0, checked = 0, wrong = 0;
    for (int number = 0; number < MOST_DRAWS && problems < wanted; number++) {
        const problem drawn = family_problem(t->subject->forward, 1, number);
        if (!is_suitable(&drawn))
            continue;
        wrong += check_problem(t->subject, &drawn, t->tested, t->cpu, &checked);
        problems++;
        number += SIZES_PER_FORM - 1 - number % SIZES_PER_FORM; /* on to another form */
    }
    assert_int_equal(problems, wanted);
    assert_true(checked >= problems);
    assert_int_equal(wrong, 0);
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)context;
    test_case cases[LENGTH(subjects)];
    struct CMUnitTest tests[LENGTH(subjects)];
    for (int i = 0; i < LENGTH(subjects); i++) {
        cases[i] = (test_case){&subjects[i], tested, cpu};
        tests[i] = (struct CMUnitTest){subjects[i].forward->name, gradients_match_differences,
                                       .initial_state = &cases[i]};
    }
    print_message("On %s\n", tested->name);
    return cmocka_run_group_tests_name(tested->name, tests, NULL, NULL);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
