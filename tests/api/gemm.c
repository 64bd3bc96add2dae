/* dnnl_sgemm() and the integer GEMMs, against their definition and against oneDNN. */
#include "support/library.h"
#include "support/random.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

enum { LONGEST = 70, ROOM = LONGEST * (LONGEST + 3), CASES = 600 };

typedef enum { REAL, UNSIGNED, SIGNED } flavour;

/* The values are small integers, so that every result is exact in every type. */
typedef struct {
    flavour flavour;
    char transa, transb, offsetc;
    int64_t m, n, k, lda, ldb, ldc;
    float alpha, beta;
    int8_t a[ROOM], b[ROOM], ao, bo;
    int32_t c[ROOM], co[LONGEST];
} call;

static bool is_transposed(char letter)
{
    return letter == 'T' || letter == 't';
}

static int64_t draw_pitch(rng *r, int64_t length)
{
    return (length ? length : 1) + rng_between(r, 0, 3);
}

static void draw(call *g, int number)
{
    rng source = rng_branch((rng){1}, number), *r = &source;
    *g = (call){number % 3, ONE_OF(r, 'N', 'n', 'T', 't'), ONE_OF(r, 'N', 'n', 'T', 't'),
                ONE_OF(r, 'F', 'f', 'C', 'c', 'R', 'r')};
    const int64_t longest = ONE_OF(r, 3, LONGEST, LONGEST);
    g->m = rng_between(r, 0, longest);
    g->n = rng_between(r, 0, longest);
    g->k = rng_between(r, 0, longest);
    g->lda = draw_pitch(r, is_transposed(g->transa) ? g->m : g->k);
    g->ldb = draw_pitch(r, is_transposed(g->transb) ? g->k : g->n);
    g->ldc = draw_pitch(r, g->n);
    g->alpha = ONE_OF(r, 1, 1, 0, 2, -1);
    g->beta = ONE_OF(r, 0, 1, -2);
    for (int i = 0; i < ROOM; i++) {
        g->a[i] = rng_between(r, g->flavour == UNSIGNED ? 0 : -60, 60);
        g->b[i] = rng_between(r, -60, 60);
        g->c[i] = rng_between(r, -999, 999);
    }
    if (g->flavour == REAL)
        return;
    g->ao = ONE_OF(r, 0, 7, g->flavour == SIGNED ? -9 : 100);
    g->bo = ONE_OF(r, 0, 5, -11);
    for (int i = 0; i < LONGEST; i++)
        g->co[i] = rng_between(r, -999, 999);
}

static dnnl_status_t run(const library *lib, const call *g, int32_t *c)
{
    memcpy(c, g->c, sizeof g->c);
    if (g->flavour == UNSIGNED)
        return lib->gemm_u8s8s32(g->transa, g->transb, g->offsetc, g->m, g->n, g->k, g->alpha,
                                 (const uint8_t *)g->a, g->lda, g->ao, g->b, g->ldb, g->bo, g->beta,
                                 c, g->ldc, g->co);
    if (g->flavour == SIGNED)
        return lib->gemm_s8s8s32(g->transa, g->transb, g->offsetc, g->m, g->n, g->k, g->alpha, g->a,
                                 g->lda, g->ao, g->b, g->ldb, g->bo, g->beta, c, g->ldc, g->co);
    float a[ROOM], b[ROOM], result[ROOM];
    for (int i = 0; i < ROOM; i++) {
        a[i] = g->a[i];
        b[i] = g->b[i];
        result[i] = c[i];
    }
    const dnnl_status_t status = lib->sgemm(g->transa, g->transb, g->m, g->n, g->k, g->alpha, a,
                                            g->lda, b, g->ldb, g->beta, result, g->ldc);
    for (int i = 0; i < ROOM; i++)
        c[i] = (int32_t)result[i];
    return status;
}

static int element(const int8_t *matrix, char trans, int64_t pitch, int64_t row, int64_t column)
{
    return matrix[is_transposed(trans) ? column * pitch + row : row * pitch + column];
}

static void define(const call *g, int32_t *c)
{
    memcpy(c, g->c, sizeof g->c);
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t j = 0; j < g->n; j++) {
            int sum = 0;
            for (int64_t k = 0; k < g->k; k++)
                sum += (element(g->a, g->transa, g->lda, i, k) - g->ao) *
                       (element(g->b, g->transb, g->ldb, k, j) - g->bo);
            const int offset = g->co[strchr("Cc", g->offsetc)   ? i
                                     : strchr("Rr", g->offsetc) ? j
                                                                : 0];
            c[i * g->ldc + j] = (int)g->alpha * sum + (int)g->beta * c[i * g->ldc + j] + offset;
        }
}

static void follows_the_definition(void **state)
{
    (void)state;
    for (int number = 0; number < CASES; number++) {
        call g;
        int32_t got[ROOM], expected[ROOM];
        draw(&g, number);
        assert_ok(run(library_anydnn(), &g, got));
        define(&g, expected);
        assert_memory_equal(got, expected, sizeof got);
    }
}

static void spoil(call *g, int way)
{
    int64_t *const sizes[] = {&g->m, &g->n, &g->k}, *const pitches[] = {&g->lda, &g->ldb, &g->ldc};
    char *const letters[] = {&g->transa, &g->transb, &g->offsetc};
    if (way < 3)
        *sizes[way] = -1;
    else if (way < 6)
        *pitches[way - 3] -= 2;
    else if (way < 9)
        *letters[way - 6] = 'X';
}

static void agrees_with_onednn(void **state)
{
    (void)state;
    const library *onednn = library_onednn();
    if (!onednn)
        skip();
    for (int number = 0; number < CASES; number++) {
        call g;
        int32_t ours[ROOM], theirs[ROOM];
        draw(&g, number);
        spoil(&g, number % 20);
        assert_status(run(library_anydnn(), &g, ours), run(onednn, &g, theirs));
        /* With nothing to sum, oneDNN may leave C as it was. */
        if (g.k > 0 && g.alpha != 0 && memcmp(ours, theirs, sizeof ours) != 0)
            fail_msg("case %d differs", number);
    }
}

static void does_not_read_what_zero_multiplies(void **state)
{
    (void)state;
    const float two = 2, unknown = NAN;
    float c = NAN;
    assert_ok(dnnl_sgemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 0, &c, 1));
    assert_true(c == 4);
    assert_ok(dnnl_sgemm('N', 'N', 1, 1, 1, 0, &unknown, 1, &two, 1, 3, &c, 1));
    assert_true(c == 12);
}

static void saturates_only_at_the_end(void **state)
{
    (void)state;
    const uint8_t a[] = {255, 255};
    const int8_t b[] = {127, 127};
    const int32_t zero = 0;
    int32_t c = 0;
    assert_ok(dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 1, 2, 1, a, 2, 0, b, 1, 0, 0, &c, 1, &zero));
    assert_int_equal(c, 64770);
    c = (1 << 30) + 1;
    assert_ok(dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 1, 2, 1, a, 2, 0, b, 1, 0, 1, &c, 1, &zero));
    assert_int_equal(c, (1 << 30) + 64771);
    assert_ok(dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 1, 2, 1, a, 2, 0, b, 1, 0, 2, &c, 1, &zero));
    assert_int_equal(c, INT32_MAX);
}

static void refuses_null(void **state)
{
    (void)state;
    float x = 1;
    const int8_t byte = 1;
    int32_t c = 0;
    assert_status(dnnl_sgemm('N', 'N', 1, 1, 1, 1, &x, 1, NULL, 1, 0, &x, 1),
                  dnnl_invalid_arguments);
    assert_string_equal(anydnn_last_error(), "gemm: B is null");
    assert_status(
        dnnl_gemm_s8s8s32('N', 'N', 'F', 1, 1, 1, 1, &byte, 1, 0, &byte, 1, 0, 0, &c, 1, NULL),
        dnnl_invalid_arguments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_definition),
        cmocka_unit_test(agrees_with_onednn),
        cmocka_unit_test(does_not_read_what_zero_multiplies),
        cmocka_unit_test(saturates_only_at_the_end),
        cmocka_unit_test(refuses_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
