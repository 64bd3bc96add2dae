/* Attention at any magnitude, with anything in hidden positions, and over very many of them. The
 * right values are worked out here, since the reference shares code with the other engines. */
#include "support/elements.h"
#include "support/runner.h"
#include "support/unit_examples.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { Q, K, V, Y, MASK };

typedef struct {
    dnnl_data_type_t type;
    int64_t queries, keys, size;
    bool has_mask, is_causal;
} shape;

/* One head, with inputs of zeros. The forward problem's operands come first in the backward one. */
typedef struct {
    problem forward, backward;
    contents inputs;
    double *q, *k, *v, *mask, *dy;
    int dq; /* the number of that operand, which those of dK and dV follow */
} head;

static head head_of(shape s)
{
    head h = {{&attention_family, .propagation = dnnl_forward_training, .alpha = 0.125f}};
    h.forward.window = (sliding_window){1, .pad_before = {-1}, .pad_after = {s.is_causal ? 0 : -1}};
    const int64_t by_query[] = {1, 1, s.queries, s.size}, by_key[] = {1, 1, s.keys, s.size};
    for (int i = 0; i < 3; i++)
        problem_add(&h.forward, DNNL_ARG_SRC_0 + i, s.type, 4, i ? by_key : by_query);
    problem_add(&h.forward, DNNL_ARG_DST, s.type, 4, by_query);
    if (s.has_mask)
        problem_add(&h.forward, ANYDNN_ARG_MASK, dnnl_f32, 4, (int64_t[]){1, 1, s.queries, s.keys});

    h.backward = h.forward;
    h.backward.family = &attention_backward_family;
    h.backward.propagation = dnnl_backward_data;
    h.backward.operands[Y].is_output = false;
    h.dq = h.backward.operand_count;
    for (int i = 0; i < 3; i++)
        problem_add(&h.backward, DNNL_ARG_DIFF_SRC_0 + i, s.type, 4, i ? by_key : by_query)
            ->is_output = true;
    problem_add(&h.backward, DNNL_ARG_DIFF_DST, s.type, 4, by_query);
    for (int i = 0; i < h.backward.operand_count; i++)
        if (i != Y && !h.backward.operands[i].is_output)
            h.inputs.of[i] = repeated(&h.backward.operands[i], LIST(0));
    h.q = h.inputs.of[Q], h.k = h.inputs.of[K], h.v = h.inputs.of[V], h.dy = h.inputs.of[h.dq + 3];
    h.mask = s.has_mask ? h.inputs.of[MASK] : NULL;
    return h;
}

static void fill(double *x, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = value;
}

static void fill_randomly(rng *r, dnnl_data_type_t type, double *x, int64_t count, double centre,
                          double spread)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = element_round(type, centre + spread * (double)rng_between(r, -1000, 1000) / 1000);
}

static head random_head(shape s)
{
    head h = head_of(s);
    rng r = {1};
    fill_randomly(&r, s.type, h.q, s.queries * s.size, 0, 2);
    fill_randomly(&r, s.type, h.k, s.keys * s.size, 0, 2);
    fill_randomly(&r, s.type, h.v, s.keys * s.size, 0, 1);
    fill_randomly(&r, s.type, h.dy, s.queries * s.size, 0, 1);
    return h;
}

/* Those whose kernels differ. Each costs a slow device several compiles. */
static list types_of(const device *d)
{
    return is_slow(d) ? LIST(dnnl_f32) : LIST(dnnl_f32, dnnl_f16, dnnl_bf16);
}

static double precision_of(dnnl_data_type_t type)
{
    return type == dnnl_bf16 ? 0x1p-7 : type == dnnl_f16 ? 0x1p-10 : 0x1p-13;
}

/* Holds every implementation to `expected`, which it frees. */
static void expect(const device *d, const problem *p, const head *h, contents expected,
                   accuracy tolerance)
{
    findings found = {""};
    check_implementations(p, &(solution){h->inputs, expected, tolerance}, d, true, &found);
    contents_free(&expected);
    if (found.text[0]) {
        problem_print(p, stdout);
        fail_msg("%s", found.text);
    }
}

static void expect_both_forwards(const device *d, const head *h, const double *y,
                                 accuracy tolerance)
{
    problem p = h->forward;
    const size_t bytes = operand_elements(&p.operands[Y]) * sizeof *y;
    for (int i = 0; i < 2; i++, p.propagation = dnnl_forward_inference)
        expect(d, &p, h, (contents){{[Y] = memcpy(allocate(bytes, 1), y, bytes)}}, tolerance);
}

static bool sees(const head *h, shape s, int64_t query, int64_t key)
{
    return (!s.is_causal || key <= query + s.keys - s.queries) &&
           (!h->mask || h->mask[query * s.keys + key] != -INFINITY);
}

/* By the definition. The caller frees the result. */
static double *attend(const head *h, shape s)
{
    double *y = allocate(s.queries * s.size, sizeof *y), *scores = allocate(s.keys, sizeof *scores);
    for (int64_t i = 0; i < s.queries; i++) {
        double largest = -INFINITY, total = 0;
        for (int64_t j = 0; j < s.keys; j++) {
            scores[j] = 0;
            for (int64_t e = 0; e < s.size; e++)
                scores[j] += h->q[i * s.size + e] * h->k[j * s.size + e];
            scores[j] = scores[j] * h->forward.alpha + (h->mask ? h->mask[i * s.keys + j] : 0);
            largest = sees(h, s, i, j) ? fmax(largest, scores[j]) : largest;
        }
        for (int64_t j = 0; j < s.keys; j++)
            total += sees(h, s, i, j) ? exp(scores[j] - largest) : 0;
        for (int64_t j = 0; j < s.keys; j++)
            for (int64_t e = 0; e < s.size && sees(h, s, i, j); e++)
                y[i * s.size + e] += exp(scores[j] - largest) / total * h->v[j * s.size + e];
    }
    free(scores);
    return y;
}

static double loss_of(const head *h, shape s)
{
    double *y = attend(h, s), loss = 0;
    for (int64_t i = 0; i < s.queries * s.size; i++)
        loss += y[i] * h->dy[i];
    free(y);
    return loss;
}

static contents central_differences(const head *h, shape s)
{
    const double step = 1e-5;
    contents gradients = {0};
    for (int which = Q; which <= V; which++) {
        const int64_t count = operand_elements(&h->forward.operands[which]);
        double *x = h->inputs.of[which], *gradient = allocate(count, sizeof *gradient);
        for (int64_t i = 0; i < count; i++) {
            const double kept = x[i];
            x[i] = kept + step;
            gradient[i] = loss_of(h, s);
            x[i] = kept - step;
            gradient[i] = (gradient[i] - loss_of(h, s)) / (2 * step);
            x[i] = kept;
        }
        gradients.of[h->dq + which] = gradient;
    }
    return gradients;
}

#define EACH_TYPE(type, d) \
    for (int i_ = 0, type; i_ < types_of(d).count && ((type) = (int)types_of(d).at[i_]); i_++)

/* The masks leave a row to the fast kernels, and have two recomputed. */
static void gradients_match_central_differences(void **state)
{
    EACH_TYPE (type, *state) {
        const shape s = {type, 3, 5, 64, .has_mask = true};
        head h = random_head(s);
        fill(h.mask + s.keys, s.keys, -1e4);
        fill(h.mask + 2 * s.keys, s.keys, 3e3);
        h.mask[1] = h.mask[s.keys + 2] = -INFINITY;
        expect(*state, &h.backward, &h, central_differences(&h, s),
               (accuracy){.absolute = 2 * precision_of(type)});
        contents_free(&h.inputs);
    }
}

static void a_row_masked_by_the_lowest_float_shares_its_gradient(void **state)
{
    EACH_TYPE (type, *state) {
        const shape s = {type, 1, 8, 64, .has_mask = true};
        head h = head_of(s);
        fill(h.mask, s.keys, -FLT_MAX);
        fill(h.dy, s.size, 1);
        contents expected = {0};
        for (int i = 0; i < 3; i++)
            expected.of[h.dq + i] =
                repeated(&h.backward.operands[h.dq + i], LIST(i == V ? 0.125 : 0));
        expect(*state, &h.backward, &h, expected, (accuracy){.relative = 1e-6});
        contents_free(&h.inputs);
    }
}

/* Keys are alike, so the result is their value. Their numbers reach every kernel and the join. */
static void huge_scores_and_values_give_a_finite_result(void **state)
{
    const int64_t sizes[][2] = {{1, 1}, {40, 3}, {1, 2048}};
    EACH_TYPE (type, *state)
        for (int i = 0; i < LENGTH(sizes); i++) {
            const list values = type == dnnl_f16 ? LIST(1e4, 6e4) : LIST(133120, 1e20, 3e38);
            for (int n = 0; n < 2 * values.count; n++) {
                const shape s = {type, sizes[i][0], sizes[i][1], 64};
                const double x = element_round(type, values.at[n / 2]);
                head h = head_of(s);
                fill(h.q, s.queries * s.size, n % 2 ? -x : x);
                fill(h.k, s.keys * s.size, x);
                fill(h.v, s.keys * s.size, x);
                double *y = repeated(&h.forward.operands[Y], LIST(x));
                expect_both_forwards(*state, &h, y, (accuracy){.relative = 1e-5});
                free(y);
                contents_free(&h.inputs);
            }
        }
}

/* With identities for V and dY, the result is the forward pass's P, and dV the backward one's,
 * transposed. */
static void assert_passes_agree(const device *d, head *h, shape s)
{
    for (int64_t i = 0; i < s.size * s.size; i++)
        h->v[i] = h->dy[i] = i % (s.size + 1) == 0;
    outcome forward, backward;
    run_problem(&h->forward, &h->inputs, d, 0, &forward);
    assert_int_equal(forward.status, dnnl_success);
    const double precision = 4 * precision_of(s.type);
    for (int n = 0; n < problem_implementations(&h->backward, d); n++) {
        run_problem(&h->backward, &h->inputs, d, n, &backward);
        assert_int_equal(backward.status, dnnl_success);
        for (int64_t i = 0; i < s.queries; i++) {
            double total = 0;
            for (int64_t j = 0; j < s.keys; j++) {
                const double p = forward.outputs.of[Y][i * s.size + j];
                const double again = backward.outputs.of[h->dq + V][j * s.size + i];
                if (!(fabs(p - again) <= precision * p + 1e-6))
                    fail_msg("P[%d, %d] is %g, and %g in %s", (int)i, (int)j, p, again,
                             backward.implementation);
                total += p;
            }
            assert_true(fabs(total - 1) <= precision);
        }
        contents_free(&backward.outputs);
    }
    contents_free(&forward.outputs);
}

static void passes_agree_at_any_magnitude_of_scores(void **state)
{
    EACH_TYPE (type, *state)
        for (int masked = 0; masked < 2; masked++) {
            const list centres = type == dnnl_f16 ? LIST(1, 10, 1e4) : LIST(1, 10, 1e4, 1e16, 1e30);
            for (int n = 0; n < centres.count; n++) {
                const shape s = {type, 64, 64, 64, .has_mask = masked};
                const double centre = centres.at[n];
                head h = head_of(s);
                rng r = {2};
                /* Queries span a factor of 256 and both signs, and keys nearly tie. */
                for (int i = 0; i < s.queries; i++)
                    fill_randomly(&r, type, h.q + i * s.size, s.size,
                                  (i % 2 ? -centre : centre) * exp2(2 - i / 8.0), centre / 64);
                fill_randomly(&r, type, h.k, s.keys * s.size, centre, fmax(centre / 200, 0.1));
                memcpy(h.k + s.size, h.k, s.size * sizeof *h.k);
                assert_passes_agree(*state, &h, s);
                contents_free(&h.inputs);
            }
        }
}

static void passes_agree_at_any_magnitude_of_the_mask(void **state)
{
    const double masks[] = {0,     -100, -1e3, -1e4, -65504,   -1e9,   -1e20,
                            -1e30, 1e3,  1e9,  1e30, -FLT_MAX, FLT_MAX};
    EACH_TYPE (type, *state)
        for (int n = 0; n < LENGTH(masks); n++) {
            const shape s = {type, 64, 64, 64, .has_mask = true};
            head h = random_head(s);
            /* As for left padding under a causal mask: the first queries have it on every key. */
            for (int i = 0; i < s.queries * s.keys; i++)
                h.mask[i] = i % s.keys < 9 || i % s.keys > i / s.keys ? (float)masks[n] : 0;
            assert_passes_agree(*state, &h, s);
            contents_free(&h.inputs);
        }
}

static contents reference_gradients(const head *h, shape s)
{
    device cpu;
    assert_true(open_device(&cpu, 0));
    solution answer = {h->inputs};
    findings found = {""};
    answer.inputs.of[Y] = attend(h, s);
    assert_int_equal(solve_again(&h->backward, &cpu, &answer, &found), dnnl_success);
    free(answer.inputs.of[Y]);
    device_close(&cpu);
    return answer.outputs;
}

static void a_causal_limit_hides_the_last_value(void **state)
{
    EACH_TYPE (type, *state) {
        const shape s = {type, 300, 300, 64, .is_causal = true};
        head h = random_head(s);
        fill(h.v + 299 * s.size, s.size, NAN);
        double *y = attend(&h, s);
        assert_true(isfinite(y[299 * s.size - 1]) && isnan(y[299 * s.size]));
        expect_both_forwards(*state, &h, y, (accuracy){.absolute = precision_of(type)});
        free(y);

        /* Only the last query's gradient, and through it every key's, depend on that value. */
        fill(h.v + 299 * s.size, s.size, 0);
        contents gradients = reference_gradients(&h, s);
        fill(h.v + 299 * s.size, s.size, NAN);
        fill(gradients.of[h.dq + Q] + 299 * s.size, s.size, NAN);
        fill(gradients.of[h.dq + K], s.keys * s.size, NAN);
        expect(*state, &h.backward, &h, gradients, (accuracy){.absolute = 8 * precision_of(type)});
        contents_free(&h.inputs);
    }
}

/* Every seventh key is hidden from all, and query 2 sees none. Whatever they hold, all results are
 * those of clean data. */
static void a_mask_hides_keys_and_queries(void **state)
{
    const int64_t sizes[][3] = {{150, 140, 64}, {3, 1100, 64}, {70, 70, 200}};
    const double garbage[] = {NAN, INFINITY, -6e4};
    EACH_TYPE (type, *state)
        for (int n = 0; n < LENGTH(sizes) - is_slow(*state); n++) {
            const shape s = {type, sizes[n][0], sizes[n][1], sizes[n][2], .has_mask = true};
            head h = random_head(s);
            for (int64_t i = 0; i < s.queries * s.keys; i++)
                h.mask[i] = i % s.keys % 7 == 3 || i / s.keys == 2 ? -INFINITY : 0;
            double *y = attend(&h, s);
            const contents gradients = reference_gradients(&h, s);
            for (int64_t j = 3; j < s.keys; j += 7) {
                fill(h.k + j * s.size, s.size, element_round(type, garbage[j % 3]));
                fill(h.v + j * s.size, s.size / 2, element_round(type, garbage[j / 3 % 3]));
            }
            fill(h.q + 2 * s.size, s.size, NAN);
            fill(h.dy + 2 * s.size, s.size, INFINITY);
            expect_both_forwards(*state, &h, y, (accuracy){.absolute = precision_of(type)});
            expect(*state, &h.backward, &h, gradients,
                   (accuracy){.absolute = 8 * precision_of(type)});
            free(y);
            contents_free(&h.inputs);
        }
}

static void long_sums_of_equal_terms_keep_their_accuracy(void **state)
{
    const device *d = *state;
    const int64_t many = getenv("ANYDNN_TEST_HUGE") ? 1 << 24 : 1 << 19;
    EACH_TYPE (type, d) {
        const double term = element_round(type, 0.1 * 0x1p-6);
        const accuracy tolerance = {.relative = 1e-3};
        shape s = {type, d->has_matrix_units && type != dnnl_f32 ? 33 : 1, many, 1};
        head h = head_of(s);
        fill(h.v, many, term);
        double *y = repeated(&h.forward.operands[Y], LIST(term));
        expect_both_forwards(d, &h, y, tolerance);
        free(y);
        contents_free(&h.inputs);

        h = head_of((shape){type, many, 1, 1});
        fill(h.dy, many, term);
        contents expected = {0};
        for (int i = 0; i < 3; i++)
            expected.of[h.dq + i] =
                repeated(&h.backward.operands[h.dq + i], LIST(i == V ? (double)many * term : 0));
        expect(d, &h.backward, &h, expected, tolerance);
        contents_free(&h.inputs);
    }
}

/* The maximum rises after the first sums have moved to their second level. */
static void long_sums_follow_a_rising_maximum(void **state)
{
    const device *d = *state;
    EACH_TYPE (type, d) {
        const shape s = {type, d->has_matrix_units && type != dnnl_f32 ? 33 : 1, 40000, 1};
        head h = head_of(s);
        fill(h.q, s.queries, 8);
        for (int64_t j = 0; j < s.keys; j++) {
            h.k[j] = j == 20000 ? 9 : 0;
            h.v[j] = j < 15000 ? 1 : j < 25000 ? 2 : 4;
        }
        double *y = attend(&h, s);
        expect_both_forwards(d, &h, y, (accuracy){.relative = fmax(precision_of(type), 1e-3)});
        free(y);
        contents_free(&h.inputs);
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_central_differences),
        cmocka_unit_test(a_row_masked_by_the_lowest_float_shares_its_gradient),
        cmocka_unit_test(huge_scores_and_values_give_a_finite_result),
        cmocka_unit_test(passes_agree_at_any_magnitude_of_scores),
        cmocka_unit_test(passes_agree_at_any_magnitude_of_the_mask),
        cmocka_unit_test(a_causal_limit_hides_the_last_value),
        cmocka_unit_test(a_mask_hides_keys_and_queries),
        cmocka_unit_test(long_sums_of_equal_terms_keep_their_accuracy),
        cmocka_unit_test(long_sums_follow_a_rising_maximum),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
