/* Every scalar formula, for the host and for devices. NaN goes through all of them.
 * The includer defines the type `real`, its literals REAL(1.5), and FUNCTION. */

#ifndef EXPONENTIAL
#define EXPONENTIAL exp
#endif
#ifndef ERROR_FUNCTION
#define ERROR_FUNCTION erf
#endif
#ifndef RECIPROCAL /* of a number that is at least 1 */
#define RECIPROCAL(x) (1 / (x))
#endif
#ifndef NORMAL_TAIL /* the chance that a standard normal value exceeds t >= 0 */
#define NORMAL_TAIL(t) (REAL(0.5) * erfc((t)*REAL(0.7071067811865476)))
#endif

/* For NORMAL_TAIL in f32: a minimax fit of its binary logarithm on [0, 6], within 1.2e-7 of the
 * tail everywhere. Beyond that range it falls faster than the tail does. */
FUNCTION float normal_tail_exponent(float t)
{
    float p = -5.83513648e-07F;
    p = p * t + 1.02876401e-05F;
    p = p * t - 3.83307314e-05F;
    p = p * t - 0.000512886344F;
    p = p * t + 0.00756785574F;
    p = p * t - 0.0528417354F;
    p = p * t - 0.459101805F;
    p = p * t - 1.15111564F;
    return p * t - 1;
}

FUNCTION real formula_add(real x, real y)
{
    return x + y;
}

FUNCTION real formula_sub(real x, real y)
{
    return x - y;
}

FUNCTION real formula_mul(real x, real y)
{
    return x * y;
}

FUNCTION real formula_div(real x, real y)
{
    return x / y;
}

/* As a correction for zero points, this is done in integers even if it is then scaled. */
FUNCTION real formula_less_product(real x, real y, real z)
{
    return x - y * z;
}

/* The largest power of two that is not above |x|. */
FUNCTION real formula_binade(real x)
{
    return float_of_bits(bits_of_float((float)x) & 0x7f800000);
}

/* Whether |x| is under `least`, over the largest f32, or NaN. */
FUNCTION real formula_out_of_range(real x, real least)
{
    return fabs(x) >= least && fabs(x) <= REAL(3.4028234663852886e38) ? 0 : 1;
}

/* The binary logarithm of |x|, rounded down. 0 where that is not finite. */
FUNCTION real formula_exponent(real x)
{
    return x != 0 && fabs(x) < INFINITY ? (real)ilogb(x) : 0;
}

/* x times 2 to the power of a whole number. */
FUNCTION real formula_ldexp(real x, real exponent)
{
    return ldexp(x, fabs(exponent) < 4096 ? (int)exponent : exponent < 0 ? -4096 : 4096);
}

/* One of the two multiples of `gap` round x. With `uniform` even in [0, 1), their mean is x. */
FUNCTION real formula_dither(real x, real gap, real uniform)
{
    const real steps = x / gap, below = floor(steps);
    return steps == steps ? (below + (uniform < steps - below ? 1 : 0)) * gap : x;
}

FUNCTION real formula_max(real x, real y)
{
#ifdef MAX_KEEPING_NAN
    return MAX_KEEPING_NAN(x, y);
#else
    return x > y || x != x ? x : y;
#endif
}

FUNCTION real formula_min(real x, real y)
{
    return x < y || x != x ? x : y;
}

FUNCTION real formula_ge(real x, real y)
{
    return x >= y ? 1 : 0;
}

FUNCTION real formula_gt(real x, real y)
{
    return x > y ? 1 : 0;
}

FUNCTION real formula_le(real x, real y)
{
    return x <= y ? 1 : 0;
}

FUNCTION real formula_lt(real x, real y)
{
    return x < y ? 1 : 0;
}

FUNCTION real formula_eq(real x, real y)
{
    return x == y ? 1 : 0;
}

FUNCTION real formula_ne(real x, real y)
{
    return x != y ? 1 : 0;
}

FUNCTION real formula_select(real x, real y, real condition)
{
    return condition != 0 ? x : y;
}

FUNCTION real formula_linear(real x, real alpha, real beta)
{
    return alpha * x + beta;
}

FUNCTION real formula_clip(real x, real low, real high)
{
    return x < low ? low : x > high ? high : x;
}

FUNCTION real formula_relu(real x)
{
    return formula_max(x, 0);
}

FUNCTION real formula_leaky_relu(real x, real alpha)
{
    return x > 0 ? x : alpha * x;
}

FUNCTION real formula_elu(real x, real alpha)
{
    return x > 0 ? x : alpha * expm1(x);
}

FUNCTION real formula_tanh(real x)
{
    return tanh(x);
}

FUNCTION real formula_square(real x)
{
    return x * x;
}

FUNCTION real formula_abs(real x)
{
    return fabs(x);
}

FUNCTION real formula_sqrt(real x)
{
    return sqrt(x);
}

FUNCTION real formula_exp(real x)
{
    return EXPONENTIAL(x);
}

FUNCTION real formula_log(real x)
{
    return log(x);
}

FUNCTION real formula_pow(real x, real alpha, real beta)
{
    return alpha * pow(x, beta);
}

FUNCTION real formula_round(real x)
{
    return rint(x);
}

#define LIBRARY_FORMULA(name, function)  \
    FUNCTION real formula_##name(real x) \
    {                                    \
        return function(x);              \
    }
LIBRARY_FORMULA(floor, floor)
LIBRARY_FORMULA(ceil, ceil)
LIBRARY_FORMULA(trunc, trunc)
LIBRARY_FORMULA(erf, ERROR_FUNCTION)
LIBRARY_FORMULA(sin, sin)
LIBRARY_FORMULA(cos, cos)
LIBRARY_FORMULA(tan, tan)
LIBRARY_FORMULA(asin, asin)
LIBRARY_FORMULA(acos, acos)
LIBRARY_FORMULA(atan, atan)
LIBRARY_FORMULA(sinh, sinh)
LIBRARY_FORMULA(cosh, cosh)
LIBRARY_FORMULA(asinh, asinh)
LIBRARY_FORMULA(acosh, acosh)
LIBRARY_FORMULA(atanh, atanh)

FUNCTION real formula_fmod(real x, real y)
{
    return fmod(x, y);
}

FUNCTION real formula_logistic(real x)
{
    return RECIPROCAL(1 + EXPONENTIAL(-x));
}

FUNCTION real formula_hardsigmoid(real x, real alpha, real beta)
{
    return formula_clip(alpha * x + beta, 0, 1);
}

/* The exponent is never positive, so it cannot overflow. */
FUNCTION real formula_soft_relu(real x, real alpha)
{
    const real scaled = alpha * x;
    return (scaled > 0 ? x : 0) + log1p(exp(-fabs(scaled))) / alpha;
}

/* A closed gate gives zero even for an infinite x. */
FUNCTION real gated(real x, real gate)
{
    return gate == 0 ? 0 : x * gate;
}

FUNCTION real formula_swish(real x, real alpha)
{
    return gated(x, formula_logistic(alpha * x));
}

FUNCTION real formula_hardswish(real x, real alpha, real beta)
{
    return gated(x, formula_hardsigmoid(x, alpha, beta));
}

/* tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2). From x = 20 on, that rounds to 1. */
FUNCTION real formula_mish(real x)
{
    const real e = exp(x > 20 ? 20 : x), n = e * (e + 2);
    return gated(x, n / (n + 2));
}

/* (1 + tanh(u)) / 2 is logistic(2u), which is cheaper and does not cancel. */
FUNCTION real formula_gelu_tanh(real x)
{
    const real twice_u = REAL(1.5957691216057308) * x * (1 + REAL(0.044715) * x * x);
    return gated(x, formula_logistic(twice_u));
}

FUNCTION real formula_gelu_erf(real x)
{
    /* The tail is zero long before the limit, which keeps infinity out of the product. */
    const real distance = fmin(fabs(x), REAL(64.0));
    return formula_relu(x) - distance * NORMAL_TAIL(distance);
}
