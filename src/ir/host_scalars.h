/* What the shared sources in ir/ need on the host. The includer defines `real`. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FUNCTION static inline
#define HAS_F64 1

typedef int64_t int64;
typedef uint64_t uint64;

FUNCTION unsigned bits_of_float(float x)
{
    unsigned bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

FUNCTION float float_of_bits(unsigned bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
