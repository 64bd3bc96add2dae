/* Elementary functions of a float without branches or tables, so that loops over them vectorise.
 * They take the place of libm's in ir/formulas.h. docs/cpu.md states their accuracy. */
#include "ir/host_scalars.h"

#include <math.h>

static const float LN2_HIGH = 0x1.62e4p-1F, LN2_LOW = 0x1.7f7d1cp-20F, LOG2_E = 1.44269504F;

/* These two compare bits, which compilers turn into one instruction where a comparison of floats
 * takes several. Of two floats with one sign, this is the nearer to zero; NaN is the farthest. */
INLINE float nearer_zero(float x, float y)
{
    const unsigned x_bits = bits_of_float(x), y_bits = bits_of_float(y);
    return float_of_bits(x_bits < y_bits ? x_bits : y_bits);
}

/* For low < 0 < high. NaN becomes one of them. */
INLINE float within(float x, float low, float high)
{
    const int bits = (int)bits_of_float(nearer_zero(x, low)), most = (int)bits_of_float(high);
    return float_of_bits(bits < most ? bits : most);
}

/* e^x is 2 * half_power * (1 + excess). */
typedef struct {
    float half_power, excess;
} split_exponential;

INLINE split_exponential split_exp(float x)
{
    /* Adding this leaves a whole number in the low bits, with the bias for half its power. */
    const float shifter = 0x1.8p23F + 126;
    const unsigned if_nan = -(unsigned)(x != x); // NOLINT(misc-redundant-expression)
    x = within(x, -87.3F, 89);
    const float shifted = x * LOG2_E + shifter, n = shifted - shifter;
    const float r = x - n * LN2_HIGH - n * LN2_LOW, square = r * r;
    const float series = (0.0013882518F * square + (0.00836653832F * r + 0.0416672004F)) * square +
                         (0.166665435F * r + 0.499999982F);
    return (split_exponential){float_of_bits(bits_of_float(shifted) << 23 | if_nan),
                               series * square + r};
}

INLINE float lane_exp(float x)
{
    const split_exponential e = split_exp(x);
    return (2 * e.excess + 2) * e.half_power;
}

/* For x <= 0. */
INLINE float lane_expm1(float x)
{
    const split_exponential e = split_exp(x);
    return 2 * e.half_power * e.excess + (2 * e.half_power - 1);
}

INLINE float lane_tanh(float x)
{
    const float e = lane_expm1(-2 * fabsf(x));
    return copysignf(e / (e + 2), x);
}

/* With x = m * 2^n and m near 1, log(m) is 2 atanh((m - 1) / (m + 1)). */
INLINE float lane_log(float x)
{
    const bool is_subnormal = x < 0x1p-126F;
    const unsigned bits = bits_of_float(is_subnormal ? x * 0x1p23F : x);
    const unsigned exponent = (bits - bits_of_float(0.70710678F)) & 0xff800000;
    const float m = float_of_bits(bits - exponent);
    const float n = (float)((int)exponent >> 23) - (is_subnormal ? 23.0F : 0.0F);
    const float s = (m - 1) / (m + 1), z = s * s;
    const float series = z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
    float result = n * LN2_HIGH + (2 * s + (s * series + n * LN2_LOW));
    result = x < INFINITY ? result : x;
    result = x == 0 ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

/* For finite x >= 0. The second term restores what the sum lost. */
INLINE float lane_log1p(float x)
{
    const float sum = 1 + x;
    return lane_log(sum) + (x - (sum - 1)) / sum;
}

/* For a negative number, within 2e-7 of the result. */
INLINE float rough_exp2(float x)
{
    const float shifter = 0x1.8p23F + 127;
    x = nearer_zero(x, -127);
    const float shifted = x + shifter, r = x - (shifted - shifter), square = r * r;
    const float high =
        (0.00132647263F * r + 0.00967151301F) * square + (0.0555073375F * r + 0.240222421F);
    return (high * square + (0.693146978F * r + 1)) * float_of_bits(bits_of_float(shifted) << 23);
}

#define NORMAL_TAIL(t) rough_exp2(normal_tail_exponent(t))
#define erf(x) copysignf(1 - 2 * NORMAL_TAIL(nearer_zero(fabsf(x) * 1.41421356F, 64)), x)
/* That one cancels near zero, where three terms of the series do. */
#define ERROR_FUNCTION(x)                                                                          \
    (fabsf(x) < 0.125F ? (x) * (1.12837917F + (x) * (x) * (0.112837917F * (x) * (x)-0.376126389F)) \
                       : erf(x))
#define exp lane_exp
#define expm1 lane_expm1
#define tanh lane_tanh
#define log lane_log
#define log1p lane_log1p
#define fmin nearer_zero /* the formulas take it of positive numbers alone */
#define fabs fabsf
#define ceil ceilf
#define cos cosf
#define floor floorf
#define fmod fmodf
#define ilogb ilogbf
#define ldexp ldexpf
#define pow powf
#define rint rintf
#define sin sinf
#define sqrt sqrtf
#define trunc truncf

#undef FUNCTION
#define FUNCTION INLINE
#define REAL(literal) literal##F
#include "ir/formulas.h"

#include "ir/derivatives.h"

INLINE float formula_exp_of_difference(float x, float y)
{
    return exp(x - y);
}

/* A score that is too large overflows, and becomes NaN when it is multiplied by zero. */
INLINE float formula_masked_score(float score, float mask, float headroom)
{
    return score * headroom * 0 + score + mask;
}

INLINE float formula_add_saturating(float x, float y)
{
    const unsigned first = bits_of_float(x), second = bits_of_float(y), sum = first + second;
    return float_of_bits((int)((first ^ sum) & (second ^ sum)) < 0 ? (first >> 31) + INT32_MAX
                                                                   : sum);
}

INLINE float formula_integer_relu(float x)
{
    return (int)bits_of_float(x) < 0 ? 0 : x;
}

#define AS_b(x) (double)(int)bits_of_float(x)
#define AS_f(x) (double)(x)
#define WIDE_LESS_PRODUCT(first, second)                                            \
    INLINE float formula_less_product_##first##second##b(float x, float y, float z) \
    {                                                                               \
        return (float)(AS_##first(x) - AS_##second(y) * AS_b(z));                   \
    }
WIDE_LESS_PRODUCT(b, b)
WIDE_LESS_PRODUCT(b, f)
WIDE_LESS_PRODUCT(f, b)
WIDE_LESS_PRODUCT(f, f)
