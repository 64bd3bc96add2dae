/* Hopper multiplies f32 on its tensor cores by default. That must be no less accurate than
 * multiply-adds, and give the same infinities, NaN and subnormal results. */
#include "support/runner.h"
#include "support/unit_examples.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { A, B, PRODUCT };
enum { QUERIES, KEYS, VALUES, ATTENDED };

typedef struct {
    double rms, worst; /* relative to the rms of the truth */
} errors;

/* From `low` to `high`, with all 24 bits in use. */
static double *random_floats(rng *r, const operand *o, double low, double high)
{
    double *x = allocate(operand_elements(o), sizeof *x);
    for (int64_t i = 0; i < operand_elements(o); i++)
        x[i] = (float)(low + (high - low) * (double)(rng_next(r) >> 11) * 0x1p-53);
    return x;
}

static problem product_of(int64_t m, int64_t n, int64_t k)
{
    problem p = example_of(&matmul_family, 0).problem;
    problem_add(&p, DNNL_ARG_SRC, dnnl_f32, 2, (int64_t[]){m, k});
    problem_add(&p, DNNL_ARG_WEIGHTS, dnnl_f32, 2, (int64_t[]){k, n});
    problem_add(&p, DNNL_ARG_DST, dnnl_f32, 2, (int64_t[]){m, n});
    return p;
}

static double *multiply(const problem *p, const contents *in)
{
    const int64_t m = p->operands[A].dims[0], k = p->operands[A].dims[1],
                  n = p->operands[B].dims[1];
    double *c = allocate(m * n, sizeof *c);
    for (int64_t i = 0; i < m * k; i++)
        for (int64_t j = 0; j < n; j++)
            c[i / k * n + j] += in->of[A][i] * in->of[B][i % k * n + j];
    return c;
}

/* The result of the first implementation, if that splits, or else of the first that does not. */
static double *result_of(const problem *p, const contents *in, const device *d, bool splits)
{
    for (int i = 0; i < problem_implementations(p, d); i++) {
        outcome found;
        if (i > 0 && i + 1 < problem_implementations(p, d) && p->family == &matmul_family)
            continue;
        run_problem(p, in, d, i, &found);
        assert_int_equal(found.status, dnnl_success);
        if (!!strstr(found.implementation, "hopper") == splits)
            return found.outputs.of[problem_result(p) - p->operands];
        contents_free(&found.outputs);
        assert_false(splits);
    }
    fail();
    return NULL;
}

static errors errors_of(double *found, const double *truth, int64_t count)
{
    double squares = 0, norm = 0, worst = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += (found[i] - truth[i]) * (found[i] - truth[i]);
        norm += truth[i] * truth[i];
        worst = fmax(worst, fabs(found[i] - truth[i]));
    }
    free(found);
    return (errors){sqrt(squares / norm), worst / sqrt(norm / (double)count)};
}

/* Frees the inputs and the truth. */
static void assert_as_accurate(const problem *p, contents *in, double *truth, const device *d)
{
    const int64_t count = operand_elements(problem_result(p));
    const errors split = errors_of(result_of(p, in, d, true), truth, count);
    const errors plain = errors_of(result_of(p, in, d, false), truth, count);
    print_message("rms %.2g against %.2g, worst %.2g against %.2g\n", split.rms, plain.rms,
                  split.worst, plain.worst);
    assert_true(split.rms <= plain.rms && split.worst <= plain.worst);
    free(truth);
    contents_free(in);
}

static void skip_unless_hopper(const device *d)
{
    const problem p = product_of(1024, 1024, 1024);
    if (!d->has_matrix_units)
        skip();
    dnnl_primitive_desc_t pd;
    dnnl_memory_desc_t square;
    const char *name;
    assert_int_equal(
        dnnl_memory_desc_create_with_tag(&square, 2, p.operands[A].dims, dnnl_f16, dnnl_ab),
        dnnl_success);
    assert_int_equal(
        dnnl_matmul_primitive_desc_create(&pd, d->engine, square, square, NULL, square, NULL),
        dnnl_success);
    dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, (void *)&name);
    const bool is_hopper = strstr(name, "hopper");
    dnnl_primitive_desc_destroy(pd);
    dnnl_memory_desc_destroy(square);
    if (!is_hopper)
        skip();
}

/* Terms of one sign are the worst case of truncation. */
static void products_are_as_accurate(void **state)
{
    static const int64_t sizes[][3] = {{2048, 1536, 128}, {1000, 1100, 200}, {768, 768, 1024}};
    skip_unless_hopper(*state);
    rng r = {1};
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        const problem p = product_of(sizes[i / 2][0], sizes[i / 2][1], sizes[i / 2][2]);
        contents in = {{random_floats(&r, &p.operands[A], -(i % 2), 1),
                        random_floats(&r, &p.operands[B], -(i % 2), 1)}};
        assert_as_accurate(&p, &in, multiply(&p, &in), *state);
    }
}

/* Each row holds another extreme, and each column is one power of two times a unit vector. */
static void extreme_products_are_exact(void **state)
{
    enum { M = 2048, N = 1536, K = 160 };
    static const float extremes[] = {1.2345678F,       0x1p-149F, 0x1.abcdp-130F,
                                     0x1.abcdeep-120F, FLT_MAX,   0x1.abcdeep100F,
                                     INFINITY,         -INFINITY, NAN};
    skip_unless_hopper(*state);
    const problem p = product_of(M, N, K);
    contents in = {
        {repeated(&p.operands[A], LIST(0.7F, -3.1F, 0)), repeated(&p.operands[B], LIST(0))}};
    for (int i = 0; i < 2 * LENGTH(extremes); i++)
        in.of[A][i * 101 * K + i * 9] = extremes[i / 2];
    for (int j = 0; j < N; j++)
        in.of[B][j % K * N + j] = ldexp(j % 2 ? -1 : 1, j / K * 10 - 40);
    double *found = result_of(&p, &in, *state, true), *truth = multiply(&p, &in);
    for (int i = 0; i < M * N; i++)
        if (found[i] != (float)truth[i] && !(isnan(found[i]) && isnan(truth[i])))
            fail_msg("Element [%d, %d] is %a, not %a", i / N, i % N, found[i], truth[i]);
    free(found);
    free(truth);
    contents_free(&in);
}

static double *attend(const problem *p, const contents *in)
{
    const int64_t queries = p->operands[QUERIES].dims[2], keys = p->operands[KEYS].dims[2];
    const int64_t lines = p->operands[QUERIES].dims[1] * queries, size = p->operands[KEYS].dims[3];
    double *y = allocate(lines * size, sizeof *y);
    for (int64_t i = 0; i < lines; i++) {
        double total = 0;
        for (int64_t j = i / queries * keys; j < (i / queries + 1) * keys; j++) {
            double score = 0;
            for (int64_t e = 0; e < size; e++)
                score += in->of[QUERIES][i * size + e] * in->of[KEYS][j * size + e];
            const double weight = exp(score * p->alpha);
            total += weight;
            for (int64_t e = 0; e < size; e++)
                y[i * size + e] += weight * in->of[VALUES][j * size + e];
        }
        for (int64_t e = 0; e < size; e++)
            y[i * size + e] /= total;
    }
    return y;
}

static void attention_is_as_accurate(void **state)
{
    static const int64_t sizes[][2] = {{128, 32}, {128, 64}, {500, 64}, {300, 128}};
    skip_unless_hopper(*state);
    rng r = {2};
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        problem p = {&attention_family, .propagation = dnnl_forward_inference, .alpha = 0.125F};
        p.window = (sliding_window){1, .pad_before = {-1}, .pad_after = {-1}};
        const int64_t by_query[] = {1, 32, 128, sizes[i / 2][1]},
                      by_key[] = {1, 32, sizes[i / 2][0], sizes[i / 2][1]};
        contents in = {0};
        for (int which = QUERIES; which <= VALUES; which++)
            in.of[which] = random_floats(
                &r, problem_add(&p, DNNL_ARG_SRC_0 + which, dnnl_f32, 4, which ? by_key : by_query),
                which == VALUES && i % 2 ? 0 : -2, 2);
        problem_add(&p, DNNL_ARG_DST, dnnl_f32, 4, by_query);
        assert_as_accurate(&p, &in, attend(&p, &in), *state);
    }
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    (void)cpu, (void)context;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_as_accurate),
        cmocka_unit_test(extreme_products_are_exact),
        cmocka_unit_test(attention_is_as_accurate),
    };
    return run_tests_on(tested, tests);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
