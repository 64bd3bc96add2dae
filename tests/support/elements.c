#include "support/elements.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    int size;
    double low, high;
    int fraction_bits; /* 0 for integers */
    int bias;
} format;

static const format formats[dnnl_s64 + 1] = {
    [dnnl_f64] = {8, -DBL_MAX, DBL_MAX, 52, 1023},
    [dnnl_f32] = {4, -FLT_MAX, FLT_MAX, 23, 127},
    [dnnl_f16] = {2, -65504, 65504, 10, 15},
    [dnnl_bf16] = {2, -0x1.fep127, 0x1.fep127, 7, 127},
    [dnnl_f8_e5m2] = {1, -57344, 57344, 2, 15},
    [dnnl_f8_e4m3] = {1, -448, 448, 3, 7},
    [dnnl_s32] = {4, INT32_MIN, INT32_MAX},
    [dnnl_s8] = {1, INT8_MIN, INT8_MAX},
    [dnnl_u8] = {1, 0, UINT8_MAX},
};

/* ilogb() and ldexp() would take most of a large test's time. */
typedef union {
    double value;
    uint64_t bits;
} binary64;

static double two_to(int exponent)
{
    return (binary64){.bits = (uint64_t)(exponent + 1023) << 52}.value;
}

/* Subnormal values share the exponent of the smallest normal one. */
static int exponent_in(const format *f, double value)
{
    const int exponent = (int)((binary64){value}.bits >> 52 & 0x7ff) - 1023;
    return exponent > 1 - f->bias ? exponent : 1 - f->bias;
}

int element_size(dnnl_data_type_t type)
{
    return formats[type].size;
}

bool element_is_integer(dnnl_data_type_t type)
{
    return formats[type].fraction_bits == 0;
}

double element_limit(dnnl_data_type_t type)
{
    return formats[type].high;
}

double element_round(dnnl_data_type_t type, double value)
{
    const format *f = &formats[type];
    if (element_is_integer(type))
        return value < f->low ? f->low : value > f->high ? f->high : rint(value);
    if (!isfinite(value) || type == dnnl_f64)
        return value;
    const double spacing = two_to(exponent_in(f, value) - f->fraction_bits);
    const double rounded = rint(value / spacing) * spacing;
    return fabs(rounded) > f->high ? copysign(INFINITY, value) : rounded;
}

static uint32_t float_bits(const format *f, double value)
{
    const uint32_t sign = 1u << (8 * f->size - 1);
    if (isnan(value))
        return sign - 1;
    const double finite = isinf(value) ? f->high : fabs(value);
    const int exponent = exponent_in(f, finite);
    /* The leading one carries into the exponent, and infinity follows the largest value. */
    return (signbit(value) ? sign : 0) + ((uint32_t)(exponent + f->bias - 1) << f->fraction_bits) +
           (uint32_t)(finite * two_to(f->fraction_bits - exponent)) + (isinf(value) != 0);
}

void element_store(dnnl_data_type_t type, void *where, double value)
{
    if (type == dnnl_f64) {
        memcpy(where, &value, sizeof value);
        return;
    }
    const format *f = &formats[type];
    const uint32_t bits =
        element_is_integer(type) ? (uint32_t)(int32_t)value : float_bits(f, value);
    for (int i = 0; i < f->size; i++)
        ((uint8_t *)where)[i] = (uint8_t)(bits >> 8 * i);
}

double element_load(dnnl_data_type_t type, const void *where)
{
    if (type == dnnl_f64) {
        double value;
        memcpy(&value, where, sizeof value);
        return value;
    }
    const format *f = &formats[type];
    uint32_t bits = 0, sign = 0;
    for (int i = 0; i < f->size; i++) {
        bits |= (uint32_t)((const uint8_t *)where)[i] << 8 * i;
        sign = 0x80u << 8 * i;
    }
    if (element_is_integer(type))
        return bits > f->high ? bits - 2.0 * sign : bits;

    const uint32_t one = 1u << f->fraction_bits, fraction = bits & (one - 1);
    const int field = (int)((bits & ~sign) >> f->fraction_bits);
    double value = field ? (one + fraction) * two_to(field - f->bias - f->fraction_bits)
                         : fraction * two_to(1 - f->bias - f->fraction_bits);
    if (value > f->high)
        value = fraction ? NAN : INFINITY;
    return bits & sign ? -value : value;
}
