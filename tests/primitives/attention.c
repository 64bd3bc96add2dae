/* Attention whose right values are known, its gradients by difference quotients, and refusals. */
#include "support/runner.h"
#include "support/unit_examples.h"

#include <math.h>
#include <string.h>

enum { SIZE = 8 };

/* The queries are 0, so all the keys that one sees weigh alike. Key i has the value values[i]. */
static example averaging(const device *d, list values, list means, int64_t before, int64_t after)
{
    const dnnl_data_type_t type = d->has_matrix_units ? dnnl_f16 : dnnl_f32;
    example e = example_of(&attention_family, 0);
    e.problem.alpha = 1;
    e.problem.window = (sliding_window){1, .pad_before = {before}, .pad_after = {after}};
    e.solution.tolerance = (accuracy){.relative = d->has_matrix_units ? 1e-3 : 1e-6};
    add(&e, ANYDNN_ARG_QUERIES, type, LIST(1, 1, means.count, SIZE), LIST(0));
    add(&e, ANYDNN_ARG_KEYS, type, LIST(1, 1, values.count, SIZE), LIST(0));
    add(&e, ANYDNN_ARG_VALUES, type, LIST(1, 1, values.count, SIZE), LIST(0));
    add(&e, DNNL_ARG_DST, type, LIST(1, 1, means.count, SIZE), LIST(0));
    for (int i = 0; i < values.count * SIZE; i++)
        e.solution.inputs.of[1][i] = e.solution.inputs.of[2][i] = values.at[i / SIZE];
    for (int i = 0; i < means.count * SIZE; i++)
        e.solution.outputs.of[3][i] = means.at[i / SIZE];
    return e;
}

static void windows_end_at_the_last_key(void **state)
{
    example causal = averaging(*state, LIST(2, 4, 9), LIST(0, 0, 2, 3, 5), ANYDNN_ALL_KEYS, 0);
    assert_true(holds(state, &causal));
    example sliding = averaging(*state, LIST(2, 4, 9, 5), LIST(5, 6, 7), 1, 1);
    assert_true(holds(state, &sliding));
}

static void a_fully_masked_row_gives_zeros(void **state)
{
    example e = averaging(*state, LIST(4, 8), LIST(0, 8, 7), ANYDNN_ALL_KEYS, ANYDNN_ALL_KEYS);
    add(&e, ANYDNN_ARG_MASK, dnnl_f32, LIST(1, 1, 3, 2),
        LIST(-INFINITY, -INFINITY, -INFINITY, -3e38, 0, log(3)));
    assert_true(holds(state, &e));
}

/* Enough queries to reach every kernel, and few enough keys that their tile has both kinds. */
static void keys_past_the_length_may_hold_anything(void **state)
{
    const double lengths[] = {2, 0, -5}, means[] = {3, 0, 0};
    for (int i = 0; i < LENGTH(lengths); i++) {
        example e = averaging(*state, LIST(2, 4, NAN, INFINITY), LIST(0), -1, -1);
        for (int index = 0; index <= 3; index += 3) {
            double **values = index ? &e.solution.outputs.of[3] : &e.solution.inputs.of[0];
            e.problem.operands[index].dims[2] = 40;
            free(*values);
            *values = repeated(&e.problem.operands[index], LIST(index ? means[i] : 0));
        }
        add(&e, ANYDNN_ARG_KEY_LENGTHS, dnnl_s32, LIST(1), LIST(lengths[i]));
        assert_true(holds(state, &e));
    }
}

static void no_keys_give_zeros(void **state)
{
    example e = averaging(*state, (list){0}, LIST(0, 0), ANYDNN_ALL_KEYS, 0);
    assert_true(holds(state, &e));
}

/* Head 1 of four shares key head 0. Its scores are 0 and ln 3, and those of head 2 the reverse. */
static void scores_are_scaled_and_heads_are_grouped(void **state)
{
    example e = example_of(&attention_family, 0);
    e.problem.alpha = logf(3) / 2;
    e.problem.window = (sliding_window){1, .pad_before = {-1}, .pad_after = {-1}};
    e.solution.tolerance = ROUNDED;
    add(&e, ANYDNN_ARG_QUERIES, dnnl_f32, LIST(1, 4, 1, 2), LIST(0, 0, 1, 1, 1, 1, 1000, 0));
    add(&e, ANYDNN_ARG_KEYS, dnnl_f32, LIST(1, 2, 2, 2), LIST(1, -1, 1, 1, 2, 0, 0, 0));
    add(&e, ANYDNN_ARG_VALUES, dnnl_f32, LIST(1, 2, 2, 1), LIST(4, 8, 40, 80));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 4, 1, 1), LIST(6, 7, 50, 40));
    assert_true(holds(state, &e));
}

static double inner_product(const operand *o, const double *x, const double *y)
{
    double sum = 0;
    for (int64_t i = 0; i < operand_elements(o); i++)
        sum += x[i] * y[i];
    return sum;
}

/* The product of the result and its gradient, once input `index` has moved along `direction`. */
static double loss_after(const problem *p, const device *d, contents inputs, int index,
                         const double *direction, double distance)
{
    const problem forward = p->family->forward(p);
    const int64_t count = operand_elements(&p->operands[index]);
    double *moved = allocate(count, sizeof *moved), *gradient = inputs.of[p->operand_count - 1];
    for (int64_t i = 0; i < count; i++)
        moved[i] = inputs.of[index][i] + distance * direction[i];
    inputs.of[index] = moved;
    inputs.of[3] = NULL;
    outcome out;
    run_problem(&forward, &inputs, d, 0, &out);
    assert_int_equal(out.status, dnnl_success);
    const double loss = inner_product(&p->operands[3], out.outputs.of[3], gradient);
    contents_free(&out.outputs);
    free(moved);
    return loss;
}

/* The families hold every other engine to the CPU's gradients. */
static void gradients_match_difference_quotients(void **state)
{
    const device *d = *state;
    for (int number = 0; number < 12 * SIZES_PER_FORM; number += SIZES_PER_FORM) {
        const problem drawn = family_problem(&attention_backward_family, 1, number);
        const problem p = problem_simplified(&drawn);
        solution s;
        findings found = {""};
        assert_int_equal(solve(&p, d, &s, &found), dnnl_success);
        for (int i = 0; i < 3; i++) {
            const double *gradient = s.outputs.of[p.operand_count - 4 + i];
            const double slope = sqrt(inner_product(&p.operands[i], gradient, gradient));
            const double step = 0.02 / fmax(slope, 1e-3);
            const double rise = loss_after(&p, d, s.inputs, i, gradient, step) -
                                loss_after(&p, d, s.inputs, i, gradient, -step);
            assert_true(fabs(rise - 2 * step * slope * slope) <= 2e-3 * fabs(rise) + 1e-4);
        }
        solution_free(&s);
    }
}

static void assert_refused(const problem *p, const device *d, dnnl_status_t why, const char *cause)
{
    dnnl_primitive_desc_t pd;
    assert_int_equal(problem_describe(p, d, &pd), why);
    assert_non_null(strstr(anydnn_last_error(), cause));
}

static void bad_requests_name_their_cause(void **state)
{
    example e = averaging(*state, LIST(1, 2), LIST(1), 0, 0);
    solution_free(&e.solution);
    problem p = e.problem;
    p.alpha = NAN;
    assert_refused(&p, *state, dnnl_invalid_arguments, "scale nan");
    p = e.problem;
    p.window.pad_after[0] = -2;
    assert_refused(&p, *state, dnnl_invalid_arguments, "-2 after");
    p = e.problem;
    p.operands[1].dims[1] = 2;
    assert_refused(&p, *state, dnnl_invalid_arguments, "cannot share 2 key heads");
    p = e.problem;
    p.operands[2].dims[2] = 3;
    assert_refused(&p, *state, dnnl_invalid_arguments, "1x1x3x8");
    p = e.problem;
    p.operands[0].dims[3] = 257;
    assert_refused(&p, *state, dnnl_unimplemented, "257");
    p = e.problem;
    problem_add(&p, ANYDNN_ARG_MASK, dnnl_f32, 4, (int64_t[]){1, 1, 1, 3});
    assert_refused(&p, *state, dnnl_invalid_arguments, "the mask is 1x1x1x3");
    p = e.problem;
    problem_add(&p, DNNL_ARG_DIFF_DST, dnnl_f32, 4, p.operands[0].dims);
    assert_refused(&p, *state, dnnl_invalid_arguments, "made for training");
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)context;
    struct CMUnitTest everywhere[] = {
        cmocka_unit_test(windows_end_at_the_last_key),
        cmocka_unit_test(a_fully_masked_row_gives_zeros),
        cmocka_unit_test(keys_past_the_length_may_hold_anything),
        cmocka_unit_test(no_keys_give_zeros),
    };
    struct CMUnitTest on_cpu[] = {
        cmocka_unit_test(scores_are_scaled_and_heads_are_grouped),
        cmocka_unit_test(gradients_match_difference_quotients),
        cmocka_unit_test(bad_requests_name_their_cause),
    };
    return run_tests_on(tested, everywhere) + (tested == cpu ? run_tests_on(tested, on_cpu) : 0);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
