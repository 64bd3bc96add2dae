/* Fourier transforms as products with roots of unity. Long ones are cut into short ones. */
#include "core/integers.h"
#include "graph/onnx/call.h"

#include <math.h>

enum { LONGEST_DIRECT = 512, LONGEST_TRANSFORM = 1 << 24 };

typedef struct {
    term *re, *im; /* `im` may be null, for zeros */
} complex_term;

static complex_term reshaped(complex_term x, shape s)
{
    return (complex_term){term_reshape(x.re, s), x.im ? term_reshape(x.im, s) : NULL};
}

/* [rows, a, b] as [rows, b, a]. */
static complex_term transposed(complex_term x)
{
    return (complex_term){term_move_axis(x.re, 1, 2), x.im ? term_move_axis(x.im, 1, 2) : NULL};
}

/* Conjugates and multiplies by i, which before and after a transform makes it the inverse. */
static complex_term swapped(complex_term x)
{
    return (complex_term){x.im ? x.im : term_broadcast(term_number(x.re, 0), x.re->shape), x.re};
}

static term *each_by_each(term *x, term *y)
{
    return term_mul(x, y);
}

static complex_term multiply(term *(*times)(term *, term *), complex_term x, complex_term y)
{
    term *re = times(x.re, y.re), *im = times(x.re, y.im);
    return x.im ? (complex_term){term_sub(re, times(x.im, y.im)), term_add(im, times(x.im, y.re))}
                : (complex_term){re, im};
}

/* exp(-2 pi i a b / n), which is exact on the axes. */
static complex_term roots(const term *like, int64_t n, term *a, term *b)
{
    double *table = ALLOCATE(like->graph, double, 2 * n);
    for (int64_t i = 0; i < n; i++) {
        const double angle = -2 * M_PI * (double)i / (double)n;
        table[i] = 4 * i % n == 0 ? rint(cos(angle)) : cos(angle);
        table[n + i] = 2 * i % n == 0 ? 0 : sin(angle);
    }
    term *turns = term_binary(IR_remainder, term_mul(a, b), term_number(a, (double)n));
    return (complex_term){term_take(real_table(like, SHAPE(n), table), 0, turns),
                          term_take(real_table(like, SHAPE(n), table + n), 0, turns)};
}

static complex_term grid_of_roots(const term *like, int64_t n, shape s)
{
    return roots(like, n, term_indices(like->graph, &s, 0), term_indices(like->graph, &s, 1));
}

static complex_term transform(complex_term x, int64_t wanted);

static complex_term first_columns(complex_term x, int64_t count)
{
    return (complex_term){term_part(x.re, 1, 0, count), term_part(x.im, 1, 0, count)};
}

/* Cooley and Tukey's: transforms of length `factor`, twiddles, and transforms of the rest. */
static complex_term transform_by_factor(complex_term x, int64_t factor)
{
    const int64_t rows = dim(x.re, 0), n = dim(x.re, 1), rest = n / factor;
    x = reshaped(transposed(reshaped(x, SHAPE(rows, factor, rest))), SHAPE(rows * rest, factor));
    x = reshaped(transform(x, factor), SHAPE(rows, rest, factor));
    x = transposed(multiply(each_by_each, x, grid_of_roots(x.re, n, SHAPE(rest, factor))));
    x = transform(reshaped(x, SHAPE(rows * factor, rest)), rest);
    return reshaped(transposed(reshaped(x, SHAPE(rows, factor, rest))), SHAPE(rows, n));
}

/* Bluestein's, for any length: a convolution with a chirp, by transforms of a power of two. */
static complex_term transform_by_chirp(complex_term x)
{
    const int64_t n = dim(x.re, 1), length = power_of_two_at_least(2 * n);
    term *at = term_positions(x.re->graph, SHAPE(1, length)), *zero = term_number(x.re, 0);
    at = term_binary(IR_min, at, term_sub(term_number(at, (double)length), at));
    const complex_term chirp = roots(x.re, 2 * n, at, at);
    x = multiply(each_by_each, x, first_columns(chirp, n));
    x = (complex_term){term_pad(x.re, 1, 0, length - n, zero),
                       term_pad(x.im, 1, 0, length - n, zero)};
    const complex_term filter = {term_times(chirp.re, 1 / (double)length),
                                 term_times(chirp.im, -1 / (double)length)};
    x = multiply(each_by_each, transform(x, length), transform(filter, length));
    return multiply(each_by_each, swapped(transform(swapped(x), n)), first_columns(chirp, n));
}

/* The first `wanted` frequencies of each row of a matrix. */
static complex_term transform(complex_term x, int64_t wanted)
{
    const int64_t n = dim(x.re, 1);
    if (n <= LONGEST_DIRECT)
        return multiply(term_product, x, grid_of_roots(x.re, n, SHAPE(n, wanted)));
    int64_t factor = min64((int64_t)sqrt((double)n), LONGEST_DIRECT);
    while (n % factor)
        factor--;
    return first_columns(factor > 1 ? transform_by_factor(x, factor) : transform_by_chirp(x),
                         wanted);
}

/* Transforms [..., n, 1 or 2] into [..., frequency, 2]. */
static term *spectrum(term *signal, bool is_one_sided, bool is_inverse)
{
    const int last = signal->shape.rank - 1;
    const int64_t n = dim(signal, -2), parts = dim(signal, -1);
    if (n < 1 || n > LONGEST_TRANSFORM || parts < 1 || parts > 2)
        refuse(signal->graph, "%s has no signals of 1 to %d real or complex numbers",
               shape_print(&signal->shape).text, LONGEST_TRANSFORM);
    signal = term_widen(signal);
    complex_term x = {term_part(signal, last, 0, 1),
                      parts == 2 ? term_part(signal, last, 1, 1) : NULL};
    x = reshaped(x, SHAPE(term_count(x.re) / n, n));
    shape s = signal->shape;
    s.dims[last - 1] = is_one_sided ? n / 2 + 1 : n;
    s.dims[last] = 1;
    x = reshaped(transform(is_inverse ? swapped(x) : x, s.dims[last - 1]), s);
    x = is_inverse ? swapped(x) : x;
    return term_times(term_concat((term *[]){x.re, x.im}, 2, last), is_inverse ? 1 / (double)n : 1);
}

static void dft(call *c)
{
    term *x = c->in[0], *given_axis = attribute_or_input(c, "axis", 2);
    require_rank(x, "the input", 2, MAX_AXES);
    const int time = x->shape.rank - 2;
    const int axis = checked_axis(c->graph,
                                  given_axis      ? only_integer(given_axis)
                                  : c->opset < 20 ? 1
                                                  : time,
                                  x->shape.rank);
    const int64_t length = c->in[1] ? only_integer(c->in[1]) : dim(x, axis);
    if (axis > time || length < 1 || length > LONGEST_TRANSFORM)
        refuse(c->graph, "the axis or the length is out of range");
    x = term_pad(term_move_axis(x, axis, time), time, 0, length - dim(x, axis), term_number(x, 0));
    x = spectrum(x, integer_attribute(c, "onesided", 0), integer_attribute(c, "inverse", 0));
    c->out[0] = term_move_axis(x, time, axis);
}

static bool is_set(const node *n, const char *name)
{
    const attribute *a = node_attribute(n, name);
    return a && shape_count(&a->shape) == 1 && !type_is_packed(a->type) &&
           stored_value(a->type, a->elements, 0) != 0;
}

static status check_dft(const node *n)
{
    return is_set(n, "onesided") && is_set(n, "inverse")
               ? decline("the inverse of one side is not supported")
               : dnnl_success;
}

static void stft(call *c)
{
    term *x = c->in[0], *window = c->in[2];
    require_rank(x, "the signal", 2, 3);
    const int64_t length = dim(x, 1), parts = x->shape.rank == 3 ? dim(x, 2) : 1;
    const int64_t hop = only_integer(c->in[1]), frame = c->in[3] ? only_integer(c->in[3])
                                                        : window ? term_count(window)
                                                                 : length;
    if (hop < 1 || frame < 1 || frame > length)
        refuse(c->graph, "frames of %" PRId64 ", %" PRId64 " apart, do not fit %" PRId64 " samples",
               frame, hop, length);
    const shape frames = SHAPE(dim(x, 0), (length - frame) / hop + 1, frame, parts);
    must(c->graph, shape_check(&frames));
    x = term_strided(
        term_widen(x),
        (index_map){frames, 0, {length * parts, min64(hop, length) * parts, parts, 1}});
    if (window)
        x = term_mul(x, term_reshape(window, SHAPE(frame, 1)));
    c->out[0] = spectrum(x, integer_attribute(c, "onesided", 1), false);
}

const onnx_operator fourier_operators[] = {
    {"DFT", 17, "Fii", 1, "axis inverse onesided", dft, 0, check_dft},
    {"STFT", 17, "FIfi", 1, "onesided", stft},
    {0},
};
