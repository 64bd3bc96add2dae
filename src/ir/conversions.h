/* How each element type is stored, decoded and encoded, for the host and for devices. Encoding
 * rounds to nearest even; integers saturate, and NaN becomes integer zero.
 * The includer defines `real`, HAS_F64, FUNCTION, int64, bits_of_float() and float_of_bits(). */

typedef float stored_f32;
typedef unsigned short stored_f16;
typedef unsigned short stored_bf16;
typedef unsigned char stored_f8_e5m2;
typedef unsigned char stored_f8_e4m3;
typedef unsigned char stored_e8m0;
typedef unsigned char stored_f4_e2m1;
typedef int64 stored_s64;
typedef int stored_s32;
typedef signed char stored_s8;
typedef unsigned char stored_u8;
typedef unsigned char stored_s4;
typedef unsigned char stored_u4;

#if HAS_F64
typedef double stored_f64;

FUNCTION double decode_f64(stored_f64 x)
{
    return x;
}

FUNCTION stored_f64 encode_f64(real x)
{
    return x;
}
#endif

/* These two round to odd: what they drop sets the last bit. A narrower type is then rounded to as
 * if from the number itself. */
FUNCTION float odd_float_of(real x)
{
    const float nearest = (float)x;
    if (sizeof x == sizeof nearest || nearest == x || x != x)
        return nearest;
    return float_of_bits((bits_of_float(nearest) - (x < 0 ? nearest < x : nearest > x)) | 1);
}

FUNCTION float odd_float_of_integer(int64 x)
{
    const float nearest = (float)x;
    const bool is_too_far =
        nearest >= 9223372036854775808.0F || (x < 0 ? (int64)nearest < x : (int64)nearest > x);
    if (!is_too_far && (int64)nearest == x)
        return nearest;
    return float_of_bits((bits_of_float(nearest) - is_too_far) | 1);
}

/* The finite value of a small float's code, without its sign. */
FUNCTION float small_float_value(unsigned code, int mantissa_bits, int bias)
{
    if (code >> mantissa_bits == 0)
        return (float)code * float_of_bits((128U - bias - mantissa_bits) << 23);
    return float_of_bits((code << (23 - mantissa_bits)) + ((127U - bias) << 23));
}

/* The code nearest to |x|, as if the exponent had no upper limit. */
FUNCTION unsigned small_float_code(float x, int mantissa_bits, int bias)
{
    const unsigned bits = bits_of_float(x) & 0x7fffffff;
    const int dropped = 23 - mantissa_bits;
    if (bits < (128U - bias) << 23)
        return (unsigned)rint((real)float_of_bits(bits) *
                              float_of_bits((126U + bias + mantissa_bits) << 23));
    const unsigned rounded = bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    return (rounded >> dropped) - ((127U - bias) << mantissa_bits);
}

FUNCTION float with_sign(float magnitude, unsigned sign)
{
    return float_of_bits(bits_of_float(magnitude) | sign << 31);
}

FUNCTION float decode_f32(stored_f32 x)
{
    return x;
}

FUNCTION stored_f32 encode_f32(real x)
{
    return (float)x;
}

FUNCTION float decode_f16(stored_f16 x)
{
#ifdef NATIVE_DECODE_F16
    return NATIVE_DECODE_F16(x);
#else
    const unsigned code = x & 0x7fff;
    return with_sign(code >= 0x7c00 ? float_of_bits(0x7f800000 | code << 13)
                                    : small_float_value(code, 10, 15),
                     x >> 15);
#endif
}

FUNCTION stored_f16 encode_f16(real x)
{
#ifdef NATIVE_ENCODE_F16
    return NATIVE_ENCODE_F16(x);
#else
    const unsigned code = small_float_code(odd_float_of(x), 10, 15);
    return (bits_of_float((float)x) >> 31 << 15) | (x != x          ? 0x7e00
                                                    : code > 0x7c00 ? 0x7c00
                                                                    : code);
#endif
}

FUNCTION float decode_bf16(stored_bf16 x)
{
    return float_of_bits((unsigned)x << 16);
}

FUNCTION stored_bf16 encode_bf16(real x)
{
#ifdef NATIVE_ENCODE_BF16
    return NATIVE_ENCODE_BF16(x);
#else
    const unsigned bits = bits_of_float(odd_float_of(x));
    return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

FUNCTION float decode_f8_e5m2(stored_f8_e5m2 x)
{
    return decode_f16((stored_f16)(x << 8));
}

FUNCTION stored_f8_e5m2 encode_f8_e5m2(real x)
{
    const unsigned code = small_float_code(odd_float_of(x), 2, 15);
    return (bits_of_float((float)x) >> 31 << 7) | (x != x ? 0x7e : code > 0x7c ? 0x7c : code);
}

FUNCTION float decode_f8_e4m3(stored_f8_e4m3 x)
{
    const unsigned code = x & 0x7f;
    return with_sign(code == 0x7f ? float_of_bits(0x7fc00000) : small_float_value(code, 3, 7),
                     x >> 7);
}

/* The type has no infinity: what overflows is NaN. */
FUNCTION stored_f8_e4m3 encode_f8_e4m3(real x)
{
    const unsigned code = small_float_code(odd_float_of(x), 3, 7);
    return (bits_of_float((float)x) >> 31 << 7) | (code > 0x7f ? 0x7f : code);
}

FUNCTION float decode_e8m0(stored_e8m0 x)
{
    return float_of_bits((unsigned)x << 23 | (x == 0 || x == 0xff ? 1U << 22 : 0));
}

/* The exponent alone, so this one rounds towards zero. */
FUNCTION stored_e8m0 encode_e8m0(real x)
{
    return bits_of_float(odd_float_of(x)) >> 23 & 0xff;
}

FUNCTION float decode_f4_e2m1(stored_f4_e2m1 x)
{
    return with_sign(small_float_value(x & 7, 1, 1), x >> 3 & 1);
}

/* The type has neither infinity nor NaN: both become its largest value. */
FUNCTION stored_f4_e2m1 encode_f4_e2m1(real x)
{
    const unsigned code = small_float_code(odd_float_of(x), 1, 1);
    return x != x ? 7 : (bits_of_float((float)x) >> 31 << 3) | (code > 7 ? 7 : code);
}

FUNCTION int saturate(real x, int low, int high)
{
    return x != x ? 0 : x <= (real)low ? low : x >= (real)high ? high : (int)rint(x);
}

FUNCTION int64 decode_s64(stored_s64 x)
{
    return x;
}

FUNCTION stored_s64 encode_s64(real x)
{
    const int64 largest = 0x7fffffffffffffff;
    return x != x                ? 0
           : x >= (real)largest  ? largest
           : x <= -(real)largest ? -largest - 1
                                 : (int64)rint(x);
}

FUNCTION int decode_s32(stored_s32 x)
{
    return x;
}

FUNCTION stored_s32 encode_s32(real x)
{
    return saturate(x, -2147483647 - 1, 2147483647);
}

FUNCTION int decode_s8(stored_s8 x)
{
    return x;
}

FUNCTION stored_s8 encode_s8(real x)
{
#ifdef NATIVE_ENCODE_PAIR
    return (stored_s8)NATIVE_ENCODE_PAIR(s8, x, x);
#else
    return (stored_s8)saturate(x, -128, 127);
#endif
}

FUNCTION int decode_u8(stored_u8 x)
{
    return x;
}

FUNCTION stored_u8 encode_u8(real x)
{
#ifdef NATIVE_ENCODE_PAIR
    return (stored_u8)NATIVE_ENCODE_PAIR(u8, x, x);
#else
    return (stored_u8)saturate(x, 0, 255);
#endif
}

FUNCTION int decode_s4(stored_s4 x)
{
    return (x ^ 8) - 8;
}

FUNCTION stored_s4 encode_s4(real x)
{
    return saturate(x, -8, 7) & 15;
}

FUNCTION int decode_u4(stored_u4 x)
{
    return x;
}

FUNCTION stored_u4 encode_u4(real x)
{
    return (stored_u4)saturate(x, 0, 15);
}
