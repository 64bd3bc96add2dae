/* The kernels for AVX-512. */
#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 16, KERNEL_VECTORS = 4, GENERATES_CODE = 1 };
#include "cpu/kernels/lanes.h"

INLINE floats at_least(floats x, floats low)
{
    return _mm512_max_ps(low, x);
}

INLINE floats at_most(floats x, floats high)
{
    return _mm512_min_ps(high, x);
}

/* With intrinsics, GCC moves the sums of an unrolled loop between registers, and spills one. */
INLINE floats add_product(floats sum, floats a, floats b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

INLINE floats zip_low(floats a, floats b)
{
    return _mm512_permutex2var_ps(
        a, (__m512i)(integers){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, b);
}

INLINE floats zip_high(floats a, floats b)
{
    return _mm512_permutex2var_ps(
        a, (__m512i)(integers){8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31}, b);
}

INLINE integers nearest_integers(floats x)
{
    return (integers)_mm512_cvtps_epi32(x);
}

INLINE floats widen_f16(const void *p)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(p));
}

INLINE words widen_u16(const void *p)
{
    return (words)_mm512_cvtepu16_epi32(_mm256_loadu_si256(p));
}

INLINE integers widen_s8(const void *p)
{
    return (integers)_mm512_cvtepi8_epi32(_mm_loadu_si128(p));
}

INLINE integers widen_u8(const void *p)
{
    return (integers)_mm512_cvtepu8_epi32(_mm_loadu_si128(p));
}

INLINE void narrow_f16(void *p, floats x)
{
    _mm256_storeu_si256(p, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void narrow_16(void *p, words x)
{
    _mm256_storeu_si256(p, _mm512_cvtepi32_epi16((__m512i)x));
}

INLINE void narrow_8(void *p, integers x)
{
    _mm_storeu_si128(p, _mm512_cvtepi32_epi8((__m512i)x));
}

INLINE void read_part(floats *to, const void *from, int bytes)
{
    *to = (floats)_mm512_maskz_loadu_epi8(UINT64_MAX >> (64 - bytes), from);
}

INLINE void write_part(void *to, const floats *from, int bytes)
{
    _mm512_mask_storeu_epi8(to, UINT64_MAX >> (64 - bytes), (__m512i)*from);
}

#define look_up_16(table, indices) _mm512_permutexvar_ps((__m512i)(indices), table)
#define MICROKERNEL NULL
#define KERNEL_SET avx512_kernels
#define KERNEL_SET_NAME "avx512"
#include "cpu/kernels/set.h"
#endif
