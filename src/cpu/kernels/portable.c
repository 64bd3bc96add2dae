/* The kernels for any processor, in vectors of 16 bytes. */
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 4, KERNEL_VECTORS = 2, GENERATES_CODE = 0 };
#include "cpu/kernels/lanes.h"

typedef float real;
#include "ir/host_scalars.h"

#define rint rintf
#include "ir/conversions.h"

INLINE floats at_least(floats x, floats low)
{
    return blend(x < low, low, x);
}

INLINE floats at_most(floats x, floats high)
{
    return blend(x > high, high, x);
}

INLINE floats add_product(floats sum, floats a, floats b)
{
    return sum + a * b;
}

INLINE floats add_products(word_format format, floats sum, floats a, floats b)
{
    if (format == WORD_F32)
        return add_product(sum, a, b);
#ifdef __SSE2__
    return (floats)((words)sum + (words)_mm_madd_epi16((__m128i)a, (__m128i)b));
#else
    const integers low = ((integers)((words)a << 16) >> 16) * ((integers)((words)b << 16) >> 16);
    return (floats)((integers)sum + low + ((integers)a >> 16) * ((integers)b >> 16));
#endif
}

INLINE floats zip_low(floats a, floats b)
{
    return (floats){a[0], b[0], a[1], b[1]};
}

INLINE floats zip_high(floats a, floats b)
{
    return (floats){a[2], b[2], a[3], b[3]};
}

INLINE integers nearest_integers(floats x)
{
    /* Floats from 2^23 on are whole, so a sum that large is rounded to a whole number. */
    const floats large = blend(x < 0, splat(-0x1p23F), splat(0x1p23F));
    return __builtin_convertvector(blend(x / large < 1, x + large - large, x), integers);
}

OUT_OF_LINE floats widen_f16(const void *p)
{
    uint16_t x[LANES];
    memcpy(x, p, sizeof x);
    return (floats){decode_f16(x[0]), decode_f16(x[1]), decode_f16(x[2]), decode_f16(x[3])};
}

INLINE words widen_u16(const void *p)
{
    uint16_t x[LANES];
    memcpy(x, p, sizeof x);
    return (words){x[0], x[1], x[2], x[3]};
}

INLINE integers widen_s8(const void *p)
{
    int8_t x[LANES];
    memcpy(x, p, sizeof x);
    return (integers){x[0], x[1], x[2], x[3]};
}

INLINE integers widen_u8(const void *p)
{
    uint8_t x[LANES];
    memcpy(x, p, sizeof x);
    return (integers){x[0], x[1], x[2], x[3]};
}

OUT_OF_LINE void narrow_f16(void *p, floats x)
{
    const uint16_t narrowed[LANES] = {encode_f16(x[0]), encode_f16(x[1]), encode_f16(x[2]),
                                      encode_f16(x[3])};
    memcpy(p, narrowed, sizeof narrowed);
}

INLINE void narrow_16(void *p, words x)
{
    const uint16_t narrowed[LANES] = {x[0], x[1], x[2], x[3]};
    memcpy(p, narrowed, sizeof narrowed);
}

INLINE void narrow_8(void *p, integers x)
{
    const uint8_t narrowed[LANES] = {x[0], x[1], x[2], x[3]};
    memcpy(p, narrowed, sizeof narrowed);
}

#include "cpu/kernels/multiply.h"

#define read_part memcpy
#define write_part memcpy
#define MICROKERNEL multiply
#define KERNEL_SET portable_kernels
#define KERNEL_SET_NAME "portable"
#include "cpu/kernels/set.h"
