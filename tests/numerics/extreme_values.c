/* Results that are finite, though a plain way to them overflows or underflows, and values that must
 * not be read. Right results come from long double, whose range is enough for f64's squares. */
#include "support/elements.h"
#include "support/runner.h"
#include "support/unit_examples.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* An example whose every result has its own margin. */
typedef struct {
    example example;
    contents margins;
} hard_example;

static int index_of(const hard_example *h, int key)
{
    const problem *p = &h->example.problem;
    return (int)(problem_operand(p, key) - p->operands);
}

static double *input(const hard_example *h, int key)
{
    return h->example.solution.inputs.of[index_of(h, key)];
}

static void add_result(hard_example *h, int key, dnnl_data_type_t type, list shape)
{
    example *e = &h->example;
    const int index = e->problem.operand_count;
    operand *o = add(e, key, type, shape, LIST(0));
    if (!o->is_output) {
        e->solution.outputs.of[index] = e->solution.inputs.of[index];
        e->solution.inputs.of[index] = NULL;
    }
    o->is_output = true;
    h->margins.of[index] = repeated(o, LIST(0));
}

/* Within a few roundings of a number as large as `size`. */
static void expect(hard_example *h, int key, int64_t at, long double value, long double size)
{
    const int index = index_of(h, key);
    h->example.solution.outputs.of[index][at] = (double)value;
    h->margins.of[index][at] = (double)fminl(fabsl(size) * 2e-5L, DBL_MAX);
}

static bool is_near(dnnl_data_type_t type, double got, double right, double margin)
{
    const double least = type == dnnl_f64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    if (isinf(element_round(type, right)))
        return got == element_round(type, right);
    return isfinite(got) && got >= element_round(type, right - margin - least) &&
           got <= element_round(type, right + margin + least);
}

static void check_outputs(const hard_example *h, outcome *out)
{
    const problem *p = &h->example.problem;
    for (int i = 0; i < p->operand_count; i++)
        for (int64_t at = 0; out->outputs.of[i] && at < operand_elements(&p->operands[i]); at++) {
            const double got = out->outputs.of[i][at],
                         right = h->example.solution.outputs.of[i][at];
            if (!is_near(p->operands[i].type, got, right, h->margins.of[i][at])) {
                findings_add(&out->found, "    element %" PRId64 " of %s is %.9g, not %.9g\n", at,
                             argument_name(p->operands[i].key).text, got, right);
                break;
            }
        }
}

/* Frees the example. */
static void assert_all_implementations_hold(void **state, hard_example *h)
{
    const problem *p = &h->example.problem;
    const int count = problem_implementations(p, *state);
    int failures = count == 0;
    for (int i = 0; i < count; i++) {
        outcome out;
        run_problem(p, &h->example.solution.inputs, *state, i, &out);
        check_outputs(h, &out);
        if (out.found.text[0] && ++failures) {
            problem_print(p, stdout);
            printf("  %s:\n%s", out.implementation, out.found.text);
        }
        contents_free(&out.outputs);
    }
    solution_free(&h->example.solution);
    contents_free(&h->margins);
    assert_int_equal(failures, 0);
}

static const dnnl_data_type_t wide_types[] = {dnnl_f32, dnnl_bf16, dnnl_f64};

/* A slow device takes the other types for the first form of problem only. */
static int count_types(void **state, int form)
{
    return is_slow(*state) && form > 0 ? 1 : LENGTH(wide_types) - !has_f64(*state);
}

/* Rows take turns at these: squares overflow; ordinary; sums and differences overflow; squares
 * underflow; subnormal. */
static int exponent_of_row(dnnl_data_type_t type, int64_t row)
{
    static const int in_f32[] = {66, 0, 128, -100, -128}, in_f64[] = {600, 0, 1024, -600, -1030};
    return (type == dnnl_f64 ? in_f64 : in_f32)[row % LENGTH(in_f32)];
}

/* Under 2^exponent. Most are large and positive, so the rest are far from the mean. */
static double draw_value(rng *r, dnnl_data_type_t type, int exponent)
{
    const double size = 0.5 + 0.49 * rng_fraction(r);
    return element_round(type, ldexp(rng_percent(r, 25) ? -size : size, exponent));
}

typedef struct {
    const family *forward, *backward;
    int64_t images, channels, length; /* the source's dimensions */
    dnnl_format_tag_t tag;
    unsigned flags;
} norm_form;

enum { GROUPS = 5 };

#define LAYER &layer_norm_family, &layer_norm_backward_family
#define BATCH &batch_norm_family, &batch_norm_backward_family
#define GROUP &group_norm_family, &group_norm_backward_family
static const norm_form norm_forms[] = {
    {LAYER, 1, 37, 300},
    {LAYER, 1, 5, 3000, .flags = dnnl_rms_norm},
    {BATCH, 3, 20, 700, dnnl_nwc},
    {GROUP, 2, 20, 300, dnnl_nwc},
    /* A slow device stops here. */
    {LAYER, 1, 5, 7},
    {LAYER, 1, 40, 50, dnnl_acb},
    {LAYER, 1, 5, 20000},
    {LAYER, 1, 5, 32768},
    {LAYER, 1, 5, 70001},
    {BATCH, 9, 5, 8000},
    {BATCH, 4, 21, 9, dnnl_nCw16c},
    {GROUP, 1, 10, 20000},
};

static int count_norm_forms(void **state)
{
    return is_slow(*state) ? 4 : LENGTH(norm_forms);
}

static list statistics_shape(const norm_form *f)
{
    if (f->forward == &batch_norm_family)
        return LIST(f->channels);
    return LIST(f->images, f->forward == &group_norm_family ? GROUPS : f->channels);
}

static int64_t count_rows(const norm_form *f)
{
    const list shape = statistics_shape(f);
    return (int64_t)(shape.at[0] * (shape.count > 1 ? shape.at[1] : 1));
}

static int64_t count_elements(const norm_form *f)
{
    return f->images * f->channels * f->length;
}

static int64_t row_of(const norm_form *f, int64_t element)
{
    const int64_t line = element / f->length;
    return f->forward == &batch_norm_family   ? line % f->channels
           : f->forward == &group_norm_family ? line / (f->channels / GROUPS)
                                              : line;
}

typedef struct {
    long double mean, variance;
    long double mean_dy, mean_dy_z;
} row_facts;

static long double normalized(const row_facts *row, double x)
{
    return (x - row->mean) / sqrtl(row->variance);
}

/* `dy` may be null. */
static row_facts *find_row_facts(const norm_form *f, const double *x, const double *dy)
{
    const int64_t count = count_elements(f), length = count / count_rows(f);
    const bool has_mean = !(f->flags & dnnl_rms_norm);
    row_facts *rows = allocate(count_rows(f), sizeof *rows);
    for (int64_t i = 0; i < count && has_mean; i++)
        rows[row_of(f, i)].mean += (long double)x[i] / length;
    for (int64_t i = 0; i < count; i++) {
        row_facts *row = &rows[row_of(f, i)];
        row->variance += (x[i] - row->mean) * (x[i] - row->mean) / length;
    }
    for (int64_t i = 0; i < count && dy; i++) {
        row_facts *row = &rows[row_of(f, i)];
        row->mean_dy += has_mean ? (long double)dy[i] / length : 0;
        row->mean_dy_z += dy[i] * normalized(row, x[i]) / length;
    }
    return rows;
}

/* Each row has its own magnitude. */
static void add_rows(hard_example *h, const norm_form *f, int key, dnnl_data_type_t type)
{
    add(&h->example, key, type, LIST(f->images, f->channels, f->length), LIST(0))->layout.tag =
        f->tag;
    rng r = {key};
    double *values = input(h, key);
    for (int64_t i = 0; i < count_elements(f); i++)
        values[i] = draw_value(&r, type, exponent_of_row(type, row_of(f, i)));
}

static hard_example begin_norm(const norm_form *f, dnnl_prop_kind_t propagation,
                               dnnl_data_type_t type)
{
    const bool is_forward = propagation == dnnl_forward_training;
    hard_example h = {example_of(is_forward ? f->forward : f->backward, 0)};
    problem *p = &h.example.problem;
    p->propagation = propagation;
    p->flags = f->flags;
    p->size = GROUPS;
    add_rows(&h, f, DNNL_ARG_SRC, type);
    add_result(&h, is_forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC, type,
               LIST(f->images, f->channels, f->length));
    p->operands[1].layout.tag = f->tag;
    return h;
}

static void check_forward(void **state, const norm_form *f, dnnl_data_type_t type)
{
    hard_example h = begin_norm(f, dnnl_forward_training, type);
    const double *x = input(&h, DNNL_ARG_SRC);
    row_facts *rows = find_row_facts(f, x, NULL);
    h.example.problem.operands[0].in_place = true;
    for (int64_t i = 0; i < count_elements(f); i++)
        expect(&h, DNNL_ARG_DST, i, normalized(&rows[row_of(f, i)], x[i]), 1);
    add_result(&h, DNNL_ARG_VARIANCE, dnnl_f32, statistics_shape(f));
    if (!(f->flags & dnnl_rms_norm))
        add_result(&h, DNNL_ARG_MEAN, dnnl_f32, statistics_shape(f));
    for (int64_t i = 0; i < count_rows(f); i++) {
        expect(&h, DNNL_ARG_VARIANCE, i, rows[i].variance, rows[i].variance);
        if (!(f->flags & dnnl_rms_norm))
            expect(&h, DNNL_ARG_MEAN, i, rows[i].mean, sqrtl(rows[i].variance));
    }
    free(rows);
    assert_all_implementations_hold(state, &h);
}

static void skip_without_range(void)
{
    if (LDBL_MAX_EXP < 4 * DBL_MAX_EXP)
        skip();
}

static void rows_of_any_magnitude_are_normalised(void **state)
{
    skip_without_range();
    for (int form = 0; form < count_norm_forms(state); form++)
        for (int t = 0; t < count_types(state, form); t++)
            check_forward(state, &norm_forms[form], wide_types[t]);
}

/* As f32 holds them: infinite, or zero, for most rows. */
static void add_saved_statistics(hard_example *h, const norm_form *f, const row_facts *rows)
{
    add(&h->example, DNNL_ARG_VARIANCE, dnnl_f32, statistics_shape(f), LIST(0));
    if (!(f->flags & dnnl_rms_norm))
        add(&h->example, DNNL_ARG_MEAN, dnnl_f32, statistics_shape(f), LIST(0));
    for (int64_t i = 0; i < count_rows(f); i++) {
        input(h, DNNL_ARG_VARIANCE)[i] = (float)rows[i].variance;
        if (!(f->flags & dnnl_rms_norm))
            input(h, DNNL_ARG_MEAN)[i] = (float)rows[i].mean;
    }
}

/* Each row's dy is as large as its x, so that dx is near 1. */
static void check_backward(void **state, const norm_form *f, dnnl_data_type_t type)
{
    hard_example h = begin_norm(f, dnnl_backward_data, type);
    add_rows(&h, f, DNNL_ARG_DIFF_DST, type);
    const double *x = input(&h, DNNL_ARG_SRC), *dy = input(&h, DNNL_ARG_DIFF_DST);
    row_facts *rows = find_row_facts(f, x, dy);
    add_saved_statistics(&h, f, rows);
    for (int64_t i = 0; i < count_elements(f); i++) {
        const row_facts *row = &rows[row_of(f, i)];
        const long double g = dy[i] - row->mean_dy - normalized(row, x[i]) * row->mean_dy_z;
        expect(&h, DNNL_ARG_DIFF_SRC, i, g / sqrtl(row->variance), 4);
    }
    free(rows);
    assert_all_implementations_hold(state, &h);
}

static void gradients_survive_statistics_that_f32_cannot_hold(void **state)
{
    skip_without_range();
    for (int form = 0; form < count_norm_forms(state); form++)
        for (int t = 0; t < count_types(state, form); t++)
            check_backward(state, &norm_forms[form], wide_types[t]);
}

static example one_row(const family *f, list values, float epsilon)
{
    example e = example_of(f, 0);
    e.problem.epsilon = epsilon;
    e.solution.tolerance = ROUNDED;
    add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(1, values.count), values);
    return e;
}

static void epsilon_is_rescaled_with_its_row(void **state)
{
    const struct {
        list x, y;
        float epsilon;
    } cases[] = {{LIST(1e20f, -1e20f), LIST(1, -1), 1e-5f},
                 {LIST(FLT_MAX, -FLT_MAX), LIST(1, -1), 1e-5f},
                 {LIST(FLT_MAX, FLT_MAX, FLT_MAX), LIST(0), 1e-5f},
                 {LIST(0x3p62, -0x3p62), LIST(0.8320502943, -0.8320502943), 0x1p126f},
                 {LIST(0x3p-70, -0x3p-70), LIST(0.6, -0.6), 0x1p-136f},
                 {LIST(FLT_TRUE_MIN, -FLT_TRUE_MIN), LIST(1, -1), 0}};
    for (int i = 0; i < LENGTH(cases); i++) {
        example e = one_row(&layer_norm_family, cases[i].x, cases[i].epsilon);
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, cases[i].x.count), cases[i].y);
        assert_true(holds(state, &e));
    }
}

static void the_gradient_of_the_scale_needs_no_finite_variance(void **state)
{
    example e = one_row(&layer_norm_backward_family, LIST(1e20f, -1e20f), 1e-5f);
    e.problem.propagation = dnnl_backward;
    e.problem.flags = dnnl_use_scale;
    e.solution.tolerance.absolute = 1e-25;
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 2), LIST(3, 5));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 2), LIST(0));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(1), LIST(0));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(1), LIST(INFINITY));
    add(&e, DNNL_ARG_SCALE, dnnl_f32, LIST(2), LIST(1));
    add(&e, DNNL_ARG_DIFF_SCALE, dnnl_f32, LIST(2), LIST(3, -5));
    assert_true(holds(state, &e));
}

static void a_given_mean_may_be_far_from_the_data(void **state)
{
    example e = one_row(&batch_norm_family, LIST(0x3p126, -0x3p126), 0);
    e.problem.flags = dnnl_use_global_stats;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 2), LIST(0x3p67, 0));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(2), LIST(-0x3p126));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(2), LIST(0x1p120));
    assert_true(holds(state, &e));
}

static void reductions_reach_their_finite_results(void **state)
{
    const struct {
        dnnl_alg_kind_t algorithm;
        float p, epsilon;
        list x;
        double y;
    } cases[] = {
        {dnnl_reduction_norm_lp_sum, 100, 0, LIST(3, 1), 3},
        {dnnl_reduction_norm_lp_sum, 1e6f, 0, LIST(0.25, -0.5), 0.5},
        {dnnl_reduction_norm_lp_sum, 3, 0, LIST(0, 0), 0},
        {dnnl_reduction_norm_lp_sum, 3, 0, LIST(1, -INFINITY), INFINITY},
        {dnnl_reduction_norm_lp_sum, 3, 0, LIST(1e30f, NAN), NAN},
        {dnnl_reduction_norm_lp_sum, 2, 0, LIST(1e30f, 1e30f), 1.41421356e30},
        {dnnl_reduction_norm_lp_sum, 2, 0, LIST(3e-30f, 4e-30f), 5e-30},
        {dnnl_reduction_norm_lp_sum, 2, 0x1p-136f, LIST(0x3p-70, 0), 0x5p-70},
        {dnnl_reduction_norm_lp_max, 2, 0x1p-136f, LIST(0x3p-70, 0), 0x4p-70},
        {dnnl_reduction_norm_lp_max, 2, 1, LIST(3e30f, 4e30f), 5e30},
        {dnnl_reduction_sum, 0, 0, LIST(0x3p126, 0x3p126, -0x3p126), 0x3p126},
        {dnnl_reduction_sum, 0, 0, LIST(0x3p126, -0x3p126, 0x3p126), 0x3p126},
        {dnnl_reduction_mean, 0, 0, LIST(FLT_MAX, FLT_MAX, FLT_MAX), FLT_MAX},
        {dnnl_reduction_mean, 0, 0, LIST(1, -INFINITY, 1), -INFINITY},
        {dnnl_reduction_mul, 0, 0, LIST(1e30f, -1e30f, 3e-30f, 1e-30f), -3},
        {dnnl_reduction_mul, 0, 0, LIST(1e30f, 3e-30f, 1e30f, 1e-30f), 3},
        {dnnl_reduction_mul, 0, 0, LIST(1e30f, 1e30f, 1e30f, 0), 0},
        {dnnl_reduction_mul, 0, 0, LIST(1, 2, -INFINITY, 1), -INFINITY},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        example e = one_row(&reduction_family, cases[i].x, cases[i].epsilon);
        e.problem.algorithm = cases[i].algorithm;
        e.problem.alpha = cases[i].p;
        e.solution.tolerance.absolute = 0;
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 1), LIST(cases[i].y));
        assert_true(holds(state, &e));
    }
}

/* The mean if `p` is 0. */
static void check_reduction(void **state, const norm_form *f, dnnl_data_type_t type, float p)
{
    hard_example h = {
        example_of(&reduction_family, p != 0 ? dnnl_reduction_norm_lp_sum : dnnl_reduction_mean)};
    h.example.problem.alpha = p;
    add_rows(&h, f, DNNL_ARG_SRC, type);
    add_result(&h, DNNL_ARG_DST, type, LIST(f->images, f->channels, 1));
    const double *x = input(&h, DNNL_ARG_SRC);
    for (int64_t row = 0; row < count_rows(f); row++, x += f->length) {
        const int exponent = exponent_of_row(type, row);
        long double sum = 0;
        for (int64_t i = 0; i < f->length; i++)
            sum += p != 0 ? pow(fabs(ldexp(x[i], -exponent)), p) : ldexp(x[i], -exponent);
        const long double y = p != 0 ? powl(sum, 1.0L / p) : sum / f->length;
        expect(&h, DNNL_ARG_DST, row, ldexpl(y, exponent), ldexpl(fmaxl(y, 1), exponent));
    }
    assert_all_implementations_hold(state, &h);
}

static void long_rows_of_any_magnitude_have_a_norm_and_a_mean(void **state)
{
    skip_without_range();
    const norm_form forms[] = {
        {LAYER, 1, 5, 70001}, {LAYER, 1, 37, 300}, {LAYER, 1, 40, 3000, dnnl_acb}};
    const float powers[] = {0, 2, 7.5f};
    for (int form = 0; form < LENGTH(forms); form++)
        for (int t = 0; t < count_types(state, 1); t++)
            for (int i = 0; i < (is_slow(*state) ? 2 : LENGTH(powers)); i++)
                check_reduction(state, &forms[form], wide_types[t], powers[i]);
}

enum { LRN_CHANNELS = 40, LRN_LENGTH = 10 };

/* Across channels, with k = 0 and beta = 0.5, which make y the same at any magnitude. */
static void check_lrn(void **state, dnnl_data_type_t type, int64_t size, bool is_backward)
{
    hard_example h = {example_of(&lrn_family, dnnl_lrn_across_channels)};
    problem *p = &h.example.problem;
    p->size = size;
    p->alpha = (float)size;
    p->beta = 0.5f;
    const list shape = LIST(1, LRN_CHANNELS, LRN_LENGTH);
    const int result = is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    add(&h.example, DNNL_ARG_SRC, type, shape, LIST(0));
    add_result(&h, result, type, shape);
    if (is_backward)
        add(&h.example, DNNL_ARG_DIFF_DST, type, shape, LIST(0));
    rng r = {1};
    for (int column = 0; column < LRN_LENGTH; column++) {
        /* All but the subnormal ones. */
        const int exponent = exponent_of_row(type, column % 4);
        long double x[LRN_CHANNELS], dy[LRN_CHANNELS], w[LRN_CHANNELS] = {0};
        for (int c = 0; c < LRN_CHANNELS; c++) {
            x[c] = input(&h, DNNL_ARG_SRC)[c * LRN_LENGTH + column] =
                draw_value(&r, type, exponent);
            dy[c] = draw_value(&r, type, exponent);
            if (is_backward)
                input(&h, DNNL_ARG_DIFF_DST)[c * LRN_LENGTH + column] = (double)dy[c];
        }
        for (int c = 0; c < LRN_CHANNELS; c++)
            for (int other = 0; other < LRN_CHANNELS; other++)
                w[c] += abs(c - other) <= size / 2 ? x[other] * x[other] : 0;
        for (int c = 0; c < LRN_CHANNELS; c++) {
            long double y = (is_backward ? dy[c] : x[c]) / sqrtl(w[c]);
            for (int other = 0; other < LRN_CHANNELS && is_backward; other++)
                if (abs(c - other) <= size / 2)
                    y -= x[c] * dy[other] * x[other] / (w[other] * sqrtl(w[other]));
            expect(&h, result, c * LRN_LENGTH + column, y, 1);
        }
    }
    assert_all_implementations_hold(state, &h);
}

static void lrn_takes_values_of_any_magnitude(void **state)
{
    skip_without_range();
    const int64_t sizes[] = {5, 31};
    for (int form = 0; form < LENGTH(sizes); form++)
        for (int t = 0; t < count_types(state, 1); t++) {
            check_lrn(state, wide_types[t], sizes[form], false);
            check_lrn(state, wide_types[t], sizes[form], true);
        }
}

static void a_sum_post_op_of_scale_zero_reads_nothing(void **state)
{
    const struct {
        const family *family;
        dnnl_alg_kind_t algorithm;
        double columns, result;
    } cases[] = {{&reorder_family, 0, 1, 1},
                 {&binary_family, dnnl_binary_add, 1, 2},
                 {&reduction_family, dnnl_reduction_sum, 2, 2},
                 {&matmul_family, 0, 2, 2}};
    for (int i = 0; i < LENGTH(cases); i++) {
        example e = example_of(cases[i].family, cases[i].algorithm);
        add(&e, DNNL_ARG_SRC, dnnl_f32, LIST(3, cases[i].columns), LIST(1));
        if (cases[i].family == &binary_family)
            add(&e, DNNL_ARG_SRC_1, dnnl_f32, LIST(3, 1), LIST(1));
        if (cases[i].family == &matmul_family)
            add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(2, 1), LIST(1));
        add(&e, DNNL_ARG_DST, dnnl_f32, LIST(3, 1), LIST(cases[i].result));
        add_sum(&e, 0, NAN);
        assert_true(holds(state, &e));
    }
}

static void a_source_of_weight_zero_is_not_read(void **state)
{
    example e = example_of(&sum_family, 0);
    e.problem.beta = 2; /* the weights are 0 and 2 */
    add(&e, DNNL_ARG_MULTIPLE_SRC, dnnl_f32, LIST(2), LIST(NAN, INFINITY));
    add(&e, DNNL_ARG_MULTIPLE_SRC + 1, dnnl_f32, LIST(2), LIST(1, 3));
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(2), LIST(2, 6));
    assert_true(holds(state, &e));
}

static void lrn_with_an_alpha_of_zero_reads_no_neighbour(void **state)
{
    example e = one_row(&lrn_family, LIST(6, NAN, INFINITY), 4);
    e.problem.algorithm = dnnl_lrn_across_channels;
    e.problem.size = 3;
    e.problem.beta = 0.5f;
    add(&e, DNNL_ARG_DST, dnnl_f32, LIST(1, 3), LIST(3, NAN, INFINITY));
    assert_true(holds(state, &e));
}

static void nan_in_the_data_reaches_piecewise_gradients(void **state)
{
    const struct {
        dnnl_alg_kind_t algorithm;
        float alpha, beta, slope;
    } cases[] = {{dnnl_eltwise_relu, 0, 0, 1},
                 {dnnl_eltwise_abs, 0, 0, 1},
                 {dnnl_eltwise_clip, 0, 1, 1},
                 {dnnl_eltwise_clip_v2, 0, 1, 1},
                 {dnnl_eltwise_hardsigmoid, 0.25f, 0.5f, 0.25f}};
    for (int i = 0; i < LENGTH(cases); i++) {
        example e = one_row(&eltwise_backward_family, LIST(0.5, NAN), 0);
        e.problem.algorithm = cases[i].algorithm;
        e.problem.alpha = cases[i].alpha;
        e.problem.beta = cases[i].beta;
        add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 2), LIST(4));
        add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 2), LIST(4 * cases[i].slope, NAN));
        assert_true(holds(state, &e));
    }

    example e = one_row(&prelu_family, LIST(1, -1, NAN), 0);
    add(&e, DNNL_ARG_WEIGHTS, dnnl_f32, LIST(1, 3), LIST(0.5));
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 3), LIST(4));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 3), LIST(4, 2, NAN));
    add(&e, DNNL_ARG_DIFF_WEIGHTS, dnnl_f32, LIST(1, 3), LIST(0, -4, NAN));
    assert_true(holds(state, &e));

    e = one_row(&batch_norm_backward_family, LIST(1, -1, NAN), 0);
    e.problem.propagation = dnnl_backward_data;
    e.problem.flags = dnnl_use_global_stats | dnnl_fuse_norm_relu;
    add(&e, DNNL_ARG_DIFF_DST, dnnl_f32, LIST(1, 3), LIST(4));
    add(&e, DNNL_ARG_DIFF_SRC, dnnl_f32, LIST(1, 3), LIST(2, 0, NAN));
    add(&e, DNNL_ARG_MEAN, dnnl_f32, LIST(3), LIST(0));
    add(&e, DNNL_ARG_VARIANCE, dnnl_f32, LIST(3), LIST(4));
    assert_true(holds(state, &e));
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_any_magnitude_are_normalised),
        cmocka_unit_test(gradients_survive_statistics_that_f32_cannot_hold),
        cmocka_unit_test(epsilon_is_rescaled_with_its_row),
        cmocka_unit_test(the_gradient_of_the_scale_needs_no_finite_variance),
        cmocka_unit_test(a_given_mean_may_be_far_from_the_data),
        cmocka_unit_test(reductions_reach_their_finite_results),
        cmocka_unit_test(long_rows_of_any_magnitude_have_a_norm_and_a_mean),
        cmocka_unit_test(lrn_takes_values_of_any_magnitude),
        cmocka_unit_test(a_sum_post_op_of_scale_zero_reads_nothing),
        cmocka_unit_test(a_source_of_weight_zero_is_not_read),
        cmocka_unit_test(lrn_with_an_alpha_of_zero_reads_no_neighbour),
        cmocka_unit_test(nan_in_the_data_reaches_piecewise_gradients),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
