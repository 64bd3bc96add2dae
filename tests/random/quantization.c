/* Seeded calls with scales, zero points, narrow types, sparse factors and run-time dimensions.
 * Their values have so few bits that every engine, and oneDNN too, must give the exact result. */
#include "support/call.h"
#include "support/sweep.h"
#include "support/unit_devices.h"

#include <math.h>
#include <string.h>

enum { SCALES = DNNL_ARG_ATTR_SCALES, ZERO_POINTS = DNNL_ARG_ATTR_ZERO_POINTS };
enum { SRC = DNNL_ARG_SRC, WEIGHTS = DNNL_ARG_WEIGHTS, BIAS = DNNL_ARG_BIAS, DST = DNNL_ARG_DST };

static bool is_integer(dnnl_data_type_t type)
{
    return type == dnnl_s32 || type == dnnl_s8 || type == dnnl_u8 || type == dnnl_s4 ||
           type == dnnl_u4;
}

static array *fill(rng *r, array *a, int largest)
{
    for (int64_t i = 0; i < array_elements(a); i++)
        a->values[i] = array_round(a->type, (double)rng_between(r, -largest, largest));
    return a;
}

static array *fill_and_turn(rng *r, array *a, int largest)
{
    a->is_transposed = rng_percent(r, 40);
    return fill(r, a, largest);
}

static int64_t divisor_of(rng *r, int64_t length)
{
    const int64_t wanted = ONE_OF(r, 1, 2, 16, 32, 32, length);
    return length % wanted ? 1 : wanted;
}

/* `axes` are those along which they may vary. Groups are mostly along `grouped_axis`, if it is one.
 */
static void draw_parameters(rng *r, invocation *c, int kind, int key, int axes, int grouped_axis)
{
    const array *a = call_array(c, key);
    const int last_two = 3 << (a->rank - 2);
    int mask = (int)ONE_OF(r, 0, axes, axes & rng_next(r));
    int64_t groups[2] = {1, 1};
    const bool is_grouped = grouped_axis >= 0 && rng_percent(r, 40);
    for (int i = 0; is_grouped && i < 2; i++)
        if (a->rank - 2 + i == grouped_axis || rng_percent(r, 15))
            groups[i] = divisor_of(r, a->dims[a->rank - 2 + i]);
    mask |= is_grouped ? last_two : 0;

    dnnl_data_type_t type = kind == SCALES ? dnnl_f32 : dnnl_s32;
    if (kind == SCALES && mask && rng_percent(r, 50))
        type = ONE_OF(r, dnnl_f16, dnnl_bf16, dnnl_e8m0, dnnl_f8_e4m3);
    if (kind == ZERO_POINTS && key != DST && mask && rng_percent(r, 50))
        type = ONE_OF(r, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4);
    array *p = call_add_parameters(c, kind, key, type, mask, is_grouped ? groups : NULL);
    p->on_host = !mask && rng_percent(r, 30);
    if (kind == ZERO_POINTS)
        fill(r, p, 5);
    for (int64_t i = 0; kind == SCALES && i < array_elements(p); i++)
        p->values[i] = ldexp(1, (int)rng_between(r, -1, 1) + (key == DST ? 4 : 0));
}

static void quantize(rng *r, invocation *c, int key, int scale_axes, int point_axes,
                     int grouped_axis)
{
    if (rng_percent(r, 50))
        draw_parameters(r, c, SCALES, key, scale_axes, grouped_axis);
    if (is_integer(call_array(c, key)->type) && rng_percent(r, 50))
        draw_parameters(r, c, ZERO_POINTS, key, point_axes, key == DST ? -1 : grouped_axis);
}

static void draw_sum(rng *r, invocation *c)
{
    const dnnl_data_type_t stored = call_array(c, DST)->type;
    if (rng_percent(r, 70))
        return;
    c->sum.scale = (float)ONE_OF(r, 1, 2);
    c->sum.zero_point = is_integer(stored) ? (int)ONE_OF(r, 0, 3) : 0;
    if ((stored == dnnl_s8 || stored == dnnl_u8) && c->kind != dnnl_reorder)
        c->sum.type = ONE_OF(r, dnnl_data_type_undef, dnnl_s8, dnnl_u8);
}

static void draw_reorder(rng *r, invocation *c)
{
    const int64_t dims[] = {rng_between(r, 1, 3), 2 * rng_between(r, 1, 16),
                            ONE_OF(r, 2, 6, 32, 64)};
    const int rank = (int)rng_between(r, 2, 3);
    c->kind = dnnl_reorder;
    for (int key = SRC; key <= DST; key += DST - SRC) {
        const dnnl_data_type_t type = ONE_OF(r, dnnl_f32, dnnl_f32, dnnl_bf16, dnnl_s32, dnnl_s8,
                                             dnnl_u8, dnnl_s4, dnnl_u4, dnnl_f4_e2m1);
        fill_and_turn(r, call_add(c, key, type, rank, dims + 3 - rank), 200);
        quantize(r, c, key, (1 << rank) - 1, (1 << rank) - 1, (int)rng_between(r, -1, rank - 1));
    }
    draw_sum(r, c);
    call_array(c, SRC)->run_time_axes = call_array(c, DST)->run_time_axes =
        (int)ONE_OF(r, 0, 0, 0, 1, 3);
}

static void add_product(rng *r, invocation *c, int rank, dnnl_data_type_t src,
                        dnnl_data_type_t weights, dnnl_data_type_t dst)
{
    const int64_t batch = rng_between(r, 1, 3), m = ONE_OF(r, 2, 6, 34);
    const int64_t k = ONE_OF(r, 6, 32, 64, 96), n = ONE_OF(r, 2, 10, 32, 70);
    c->kind = dnnl_matmul;
    fill_and_turn(r, call_add(c, SRC, src, rank, (int64_t[]){batch, m, k} + 3 - rank), 7);
    fill_and_turn(
        r, call_add(c, WEIGHTS, weights, rank, (int64_t[]){ONE_OF(r, 1, batch), k, n} + 3 - rank),
        7);
    fill(r, call_add(c, DST, dst, rank, (int64_t[]){batch, m, n} + 3 - rank), 200);
    if (rng_percent(r, 30))
        fill(r, call_add(c, BIAS, dnnl_f32, rank, (int64_t[]){1, 1, n} + 3 - rank), 50);
}

static void draw_run_time_dims(rng *r, invocation *c)
{
    array *src = call_array(c, SRC), *weights = call_array(c, WEIGHTS), *dst = call_array(c, DST);
    const int rows = 1 << (dst->rank - 2), columns = 2 * rows;
    const bool m = rng_percent(r, 70), k = rng_percent(r, 50), n = rng_percent(r, 50);
    src->run_time_axes = m * rows + k * columns;
    weights->run_time_axes = k * rows + n * columns;
    dst->run_time_axes = m * rows + n * columns;
    if (call_array(c, BIAS))
        call_array(c, BIAS)->run_time_axes = n * columns;
    if (rng_percent(r, 50))
        fill(r, call_add(c, ADDED_TERM, dnnl_f32, dst->rank, dst->dims), 50);
}

static void draw_matmul_of(rng *r, invocation *c, dnnl_data_type_t src, dnnl_data_type_t weights,
                           dnnl_data_type_t dst)
{
    const int rank = (int)rng_between(r, 2, 3), all = (1 << rank) - 1;
    add_product(r, c, rank, src, weights, dst);
    quantize(r, c, SRC, all, all, rank - 1);
    quantize(r, c, WEIGHTS, all, all, rank - 2);
    quantize(r, c, DST, (int)ONE_OF(r, 0, all), 1 << (rank - 1), -1);
    draw_sum(r, c);
    c->accumulation = ONE_OF(r, dnnl_accumulation_mode_strict, dnnl_accumulation_mode_strict,
                             dnnl_accumulation_mode_relaxed, dnnl_accumulation_mode_any);
    if (rng_percent(r, 25))
        draw_run_time_dims(r, c);
}

static void draw_reductions(invocation *c)
{
    const array *src = call_array(c, SRC), *points = call_array(c, ZERO_POINTS | WEIGHTS);
    if (!points || !points->groups[0] || call_array(c, ZERO_POINTS | SRC))
        return;
    array *sums = call_add_parameters(c, DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS, SRC, dnnl_s32,
                                      (1 << src->rank) - 1, (int64_t[]){1, points->groups[0]});
    for (int64_t i = 0; i < array_elements(src); i++)
        sums->values[i / points->groups[0]] += src->values[i];
}

static void draw_integer_matmul(rng *r, invocation *c)
{
    const dnnl_data_type_t src = ONE_OF(r, dnnl_s8, dnnl_u8);
    const dnnl_data_type_t weights = ONE_OF(r, dnnl_s8, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4);
    draw_matmul_of(r, c, src, weights, ONE_OF(r, dnnl_s32, dnnl_f32, dnnl_s8, dnnl_u8, dnnl_bf16));
    draw_reductions(c);
}

static void draw_decompression(rng *r, invocation *c)
{
    const dnnl_data_type_t src = ONE_OF(r, dnnl_f32, dnnl_f32, dnnl_f16, dnnl_bf16);
    const dnnl_data_type_t weights =
        ONE_OF(r, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4, dnnl_f4_e2m1, dnnl_f8_e4m3);
    draw_matmul_of(r, c, src, weights, ONE_OF(r, dnnl_f32, src));
    c->fpmath = ONE_OF(r, dnnl_fpmath_mode_strict, dnnl_fpmath_mode_any,
                       src == dnnl_f16 ? dnnl_fpmath_mode_f16 : dnnl_fpmath_mode_bf16);
}

/* What the kernel for quantised weights takes, around the edges of its tiles and spans. */
/* With `is_narrow`, the weights may be rounded to the source's type, which changes none of them. */
static void draw_weight_only(rng *r, invocation *c, dnnl_data_type_t weights, bool is_narrow)
{
    const dnnl_data_type_t src = ONE_OF(r, dnnl_f16, dnnl_bf16);
    const int64_t group = ONE_OF(r, 32, 64, 128, 128, 256), k = group * ONE_OF(r, 1, 3, 5, 9);
    const int64_t m =
        is_narrow ? ONE_OF(r, 17, 33, 64, 90, 128, 300) : ONE_OF(r, 1, 1, 7, 8, 9, 16, 17, 64);
    const int64_t n = is_narrow ? ONE_OF(r, 2, 33, 128, 130, 270) : ONE_OF(r, 2, 15, 32, 33, 70);
    const int largest = (weights == dnnl_s8 || weights == dnnl_u8) ? (is_narrow ? 60 : 255) : 16;
    if (is_narrow)
        c->fpmath = src == dnnl_f16 ? dnnl_fpmath_mode_f16 : dnnl_fpmath_mode_bf16;
    c->kind = dnnl_matmul;
    fill(r, ADD(c, SRC, src, m, k), 3);
    fill(r, ADD(c, WEIGHTS, weights, k, n), largest)->is_transposed = true;
    fill(r, ADD(c, DST, ONE_OF(r, dnnl_f32, dnnl_f32, dnnl_bf16), m, n), 200);
    if (rng_percent(r, 30))
        fill(r, ADD(c, BIAS, dnnl_f32, 1, n), 50);
    for (int kind = SCALES; kind <= ZERO_POINTS; kind += ZERO_POINTS - SCALES) {
        if (rng_percent(r, 20) || (kind == ZERO_POINTS && !is_integer(weights)))
            continue;
        const int mask = (int)ONE_OF(r, 0, 2, 3, 3, 3, 3);
        const dnnl_data_type_t type = kind == SCALES ? ONE_OF(r, dnnl_f32, src)
                                      : mask         ? ONE_OF(r, weights, weights, dnnl_s8)
                                                     : dnnl_s32;
        const int64_t groups[] = {ONE_OF(r, group, group, 32), 1};
        array *p = call_add_parameters(c, kind, WEIGHTS, type, mask, mask == 3 ? groups : NULL);
        fill(r, p, 15);
        for (int64_t i = 0; kind == SCALES && i < array_elements(p); i++)
            p->values[i] = (double)ONE_OF(r, -1, 1, 2, 3);
    }
    draw_sum(r, c);
}

static void draw_small_floats(rng *r, invocation *c)
{
    const dnnl_data_type_t type = ONE_OF(r, dnnl_f8_e4m3, dnnl_f8_e5m2, dnnl_f4_e2m1);
    draw_matmul_of(r, c, type, type, ONE_OF(r, dnnl_f32, dnnl_bf16, dnnl_f4_e2m1));
}

static void draw_sparse(rng *r, invocation *c)
{
    const dnnl_data_type_t type = ONE_OF(r, dnnl_f32, dnnl_f32, dnnl_f16);
    add_product(r, c, 2, type, type, type);
    array *a = call_array(c, (int)ONE_OF(r, SRC, WEIGHTS));
    const int density = (int)ONE_OF(r, 0, 3, 3, 20, 20, 100);
    a->encoding = ONE_OF(r, dnnl_csr, dnnl_coo);
    for (int64_t i = 0; i < array_elements(a); i++)
        a->values[i] *= rng_percent(r, density);
    draw_sum(r, c);
}

static void draw_convolution(rng *r, invocation *c)
{
    const int64_t groups = ONE_OF(r, 1, 1, 2, 16), images = rng_between(r, 1, 3),
                  taps = ONE_OF(r, 1, 3, 4);
    const int64_t inputs = groups == 16 ? 1 : ONE_OF(r, 3, 16),
                  outputs = groups == 16 ? 1 : ONE_OF(r, 5, 16);
    c->kind = ONE_OF(r, dnnl_convolution, dnnl_convolution, dnnl_deconvolution);
    c->stride = rng_between(r, 1, 2);
    c->padding = rng_between(r, 0, taps / 2);
    const int64_t few = rng_between(r, 2, 9), many = (few - 1) * c->stride + taps - 2 * c->padding;
    const bool shrinks = c->kind == dnnl_convolution;
    fill_and_turn(
        r, ADD(c, SRC, ONE_OF(r, dnnl_s8, dnnl_u8), images, groups * inputs, shrinks ? many : few),
        30);
    fill(r, ADD(c, WEIGHTS, dnnl_s8, groups, outputs, inputs, taps), 7);
    const dnnl_data_type_t type = ONE_OF(r, dnnl_s32, dnnl_f32, dnnl_s8, dnnl_u8);
    fill(r, ADD(c, DST, type, images, groups * outputs, shrinks ? few : many), 200)->is_transposed =
        call_array(c, SRC)->is_transposed;
    draw_parameters(r, c, ZERO_POINTS, SRC, 1 << 1, -1);
    if (rng_percent(r, 20))
        draw_parameters(r, c, ZERO_POINTS, WEIGHTS, 0, -1);
    quantize(r, c, DST, 0, 1 << 1, -1);
    draw_sum(r, c);
}

static double parameter(const invocation *c, int key, const int64_t *index, double otherwise)
{
    const array *a = call_array(c, key);
    return a ? *array_at(a, index) : otherwise;
}

static double real_value(const invocation *c, int key, const int64_t *index)
{
    return (parameter(c, key, index, 0) - parameter(c, ZERO_POINTS | key, index, 0)) *
           parameter(c, SCALES | key, index, 1);
}

static double product_at(const invocation *c, const int64_t *index)
{
    const int last = call_array(c, SRC)->rank - 1;
    int64_t a[] = {index[0], index[1], index[2]}, b[] = {index[0], index[1], index[2]};
    double sum = parameter(c, BIAS, index, 0) + parameter(c, ADDED_TERM, index, 0);
    for (int64_t k = 0; k < call_array(c, SRC)->dims[last]; k++) {
        a[last] = b[last - 1] = k;
        sum += real_value(c, SRC, a) * real_value(c, WEIGHTS, b);
    }
    return sum;
}

static double convolution_at(const invocation *c, const int64_t *index)
{
    const int64_t *shape = call_array(c, WEIGHTS)->dims, group = index[1] / shape[1];
    double sum = 0;
    for (int64_t x = 0; x < call_array(c, SRC)->dims[2]; x++) {
        const int64_t tap = c->padding + (c->kind == dnnl_convolution ? x - index[2] * c->stride
                                                                      : index[2] - x * c->stride);
        for (int64_t input = 0; tap >= 0 && tap < shape[3] && input < shape[2]; input++)
            sum += real_value(c, SRC, (int64_t[]){index[0], group * shape[2] + input, x}) *
                   real_value(c, WEIGHTS, (int64_t[]){group, index[1] % shape[1], input, tap});
    }
    return sum;
}

static double expected_at(const invocation *c, const int64_t *index)
{
    const array *dst = call_array(c, DST);
    double old = *array_at(dst, index);
    if (c->sum.type)
        old = c->sum.type == dnnl_s8 ? (int8_t)(int)old : (uint8_t)(int)old;
    const double value = c->kind == dnnl_reorder  ? real_value(c, SRC, index)
                         : c->kind == dnnl_matmul ? product_at(c, index)
                                                  : convolution_at(c, index);
    return array_round(dst->type, (value + c->sum.scale * (old - c->sum.zero_point)) /
                                          parameter(c, SCALES | DST, index, 1) +
                                      parameter(c, ZERO_POINTS | DST, index, 0));
}

typedef enum { RIGHT, WRONG, DECLINED } verdict;

static verdict judge(invocation *c, const device *d)
{
    const array *dst = call_array(c, DST);
    const int64_t count = array_elements(dst);
    double *expected = allocate(count, sizeof *expected);
    for (int64_t i = 0; i < count; i++) {
        int64_t index[3] = {0};
        for (int64_t axis = dst->rank - 1, rest = i; axis >= 0; rest /= dst->dims[axis--])
            index[axis] = rest % dst->dims[axis];
        expected[i] = expected_at(c, index);
    }
    verdict v = call_run(c, d) == dnnl_success ? RIGHT : DECLINED;
    for (int64_t i = 0; v == RIGHT && i < count; i++)
        if (dst->values[i] != expected[i]) {
            printf("%s: element %d is %g, not %g\n", d->name, (int)i, dst->values[i], expected[i]);
            v = WRONG;
        }
    free(expected);
    return v;
}

static bool varies_with_each_term(const array *a, int from_end)
{
    return a && a->mask >> (a->rank - from_end) & 1 && a->groups[2 - from_end] <= 1;
}

static bool has_mask(const invocation *c, int key)
{
    return call_array(c, key) && call_array(c, key)->mask;
}

/* oneDNN 3.13 accepts these, and then departs from its manual's formulas. */
static bool misleads_onednn(const invocation *c)
{
    const dnnl_data_type_t stored = call_array(c, DST)->type;
    if (c->kind == dnnl_reorder)
        return has_mask(c, ZERO_POINTS | DST) || has_mask(c, ZERO_POINTS | SRC) ||
               ((stored == dnnl_s4 || stored == dnnl_u4 || stored == dnnl_f4_e2m1) &&
                (call_array(c, SRC)->type != dnnl_f32 || c->array_count > 2 || c->sum.scale != 0));
    bool misleads = has_mask(c, SCALES | DST) || (is_integer(call_array(c, SRC)->type) &&
                                                  call_array(c, WEIGHTS)->type == dnnl_s4);
    for (const array *a = c->arrays; a < c->arrays + c->array_count; a++)
        misleads |=
            (a->mode && (a->type == dnnl_e8m0 || a->type == dnnl_f8_e4m3)) ||
            ((a->key & ~(SCALES | ZERO_POINTS)) == WEIGHTS && (a->groups[1] > 1 || a->mask == 1));
    for (int kind = SCALES; kind <= ZERO_POINTS; kind += ZERO_POINTS - SCALES)
        misleads |= varies_with_each_term(call_array(c, kind | SRC), 1) ||
                    varies_with_each_term(call_array(c, kind | WEIGHTS), 2);
#ifdef __x86_64__
    /* Its kernel for these has instructions that such a processor lacks. */
    misleads |= !__builtin_cpu_supports("avx512f") && call_array(c, SRC)->type == dnnl_f32 &&
                is_integer(call_array(c, WEIGHTS)->type);
#endif
    return c->kind == dnnl_matmul && misleads;
}

static void check_cases(const device *d, void (*draw)(rng *, invocation *))
{
    if (is_slow(d) && (draw == draw_reorder || draw == draw_small_floats))
        skip();
    settings s;
    assert_true(settings_from_environment(&s));
    const bool is_ours = d->lib == library_anydnn();
    /* Further cases would only find more of oneDNN's own faults. */
    if (!is_ours)
        s = (settings){.seed = 1, .scale = 3};
    const int cases = (int)ceil(s.scale * (d->index == 0 ? 300 : d->is_processor ? 1 : 10));
    int counts[3] = {0};
    for (int number = 0; number < cases; number++) {
        rng r = rng_branch((rng){s.seed}, number);
        invocation c = {0};
        draw(&r, &c);
        const verdict v = is_ours || !misleads_onednn(&c) ? judge(&c, d) : DECLINED;
        if (v == WRONG || (v == DECLINED && is_ours)) {
            printf("Case %d. %s\n", number, v == DECLINED ? anydnn_last_error() : "");
            call_print(&c);
        }
        counts[v]++;
        call_free(&c);
    }
    assert_int_equal(counts[WRONG], 0);
    if (is_ours)
        assert_int_equal(counts[DECLINED], 0);
    else if (counts[RIGHT] == 0)
        skip();
    print_message("%d cases\n", counts[RIGHT]);
}

static bool unpacks_weights(const invocation *c, const device *d)
{
    dnnl_primitive_desc_t pd;
    const char *name;
    assert_int_equal(call_describe(c, d, &pd), dnnl_success);
    assert_int_equal(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, (void *)&name),
                     dnnl_success);
    const bool unpacks = strstr(name, "quantized");
    dnnl_primitive_desc_destroy(pd);
    return unpacks;
}

static void check_weight_only(const device *d, bool is_narrow)
{
    static const dnnl_data_type_t types[] = {dnnl_u4, dnnl_s4, dnnl_s8,      dnnl_u8,
                                             dnnl_u4, dnnl_s4, dnnl_f8_e4m3, dnnl_f8_e5m2};
    if (d->lib != library_anydnn() || is_slow(d))
        skip();
    settings s;
    assert_true(settings_from_environment(&s));
    int failures = 0;
    const double rounds = s.scale * (d->index > 0 && d->is_processor ? 0.25 : 2);
    for (int number = 0; number < rounds * LENGTH(types); number++) {
        rng r = rng_branch((rng){s.seed}, number);
        invocation c = {0};
        draw_weight_only(&r, &c, types[number % LENGTH(types)], is_narrow);
        assert_true(is_narrow || unpacks_weights(&c, d) || !d->has_matrix_units ||
                    !strstr(d->name, "NVIDIA"));
        c.skipped_implementations =
            number % (is_narrow ? 3 : 9); /* the ninth goes through scratch memory */
        if (judge(&c, d) != RIGHT) {
            printf("Case %d. %s\n", number, anydnn_last_error());
            call_print(&c);
            failures++;
        }
        call_free(&c);
    }
    assert_int_equal(failures, 0);
}

static void few_rows(void **state)
{
    check_weight_only(*state, false);
}

static void many_rows(void **state)
{
    check_weight_only(*state, true);
}

static void an_infinite_source_gives_infinities(void **state)
{
    static const dnnl_data_type_t types[] = {dnnl_u4, dnnl_s4, dnnl_u8};
    const device *d = *state;
    enum { K = 256, N = 18 };
    if (d->lib != library_anydnn())
        skip();
    for (int i = 0; i < (is_slow(d) ? 1 : LENGTH(types)); i++) {
        invocation c = {dnnl_matmul};
        array *x = ADD(&c, SRC, dnnl_bf16, 2, K), *weights = ADD(&c, WEIGHTS, types[i], K, N);
        ADD(&c, DST, dnnl_f32, 2, N);
        const int64_t groups[] = {128, 1};
        array *points = call_add_parameters(&c, ZERO_POINTS, WEIGHTS, types[i], 3, groups);
        array *scales = call_add_parameters(&c, SCALES, WEIGHTS, dnnl_f32, 3, groups);
        weights->is_transposed = true;
        for (int at = 0; at < K * N; at++)
            weights->values[at] = 2 * ((at / N + at % N) % 4);
        for (int at = 0; at < 2 * N; at++) {
            points->values[at] = 1 + 2 * (at % 3);
            scales->values[at] = at % 5 ? 2 : -1;
        }
        for (int at = 0; at < 2 * K; at++)
            x->values[at] = at == K + 131 ? INFINITY : at % 3;
        assert_int_equal(judge(&c, d), RIGHT);
        call_free(&c);
    }
}

#define FORMS(X) \
    X(reorder) X(integer_matmul) X(decompression) X(small_floats) X(sparse) X(convolution)

#define DEFINE_TEST(form)                 \
    static void form(void **state)        \
    {                                     \
        check_cases(*state, draw_##form); \
    }
FORMS(DEFINE_TEST)

static int run_on(device *tested, const device *cpu, const void *context)
{
#define LIST_TEST(form) cmocka_unit_test(form),
    struct CMUnitTest tests[] = {cmocka_unit_test(few_rows), cmocka_unit_test(many_rows),
                                 cmocka_unit_test(an_infinite_source_gives_infinities),
                                 FORMS(LIST_TEST)};
    int failures = run_tests_on(tested, tests);
    (void)context;
    /* oneDNN checks the formulas above, on the cases that it serves. */
    device peer;
    if (tested == cpu && library_onednn() &&
        device_open(&peer, library_onednn(), 0) == dnnl_success) {
        failures += run_tests_on(&peer, tests);
        device_close(&peer);
    }
    return failures;
}

int main(void)
{
    return test_every_device(run_on, NULL);
}
