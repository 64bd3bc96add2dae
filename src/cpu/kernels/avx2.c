/* The kernels for AVX2 with FMA and F16C. */
#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 8, KERNEL_VECTORS = 2, GENERATES_CODE = 1 };
#include "cpu/kernels/lanes.h"

INLINE floats at_least(floats x, floats low)
{
    return _mm256_max_ps(low, x);
}

INLINE floats at_most(floats x, floats high)
{
    return _mm256_min_ps(high, x);
}

/* With intrinsics, GCC moves the sums of an unrolled loop between registers, and spills one. */
INLINE floats add_product(floats sum, floats a, floats b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

INLINE floats zip_low(floats a, floats b)
{
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

INLINE floats zip_high(floats a, floats b)
{
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

INLINE integers nearest_integers(floats x)
{
    return (integers)_mm256_cvtps_epi32(x);
}

INLINE floats widen_f16(const void *p)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(p));
}

INLINE words widen_u16(const void *p)
{
    return (words)_mm256_cvtepu16_epi32(_mm_loadu_si128(p));
}

INLINE integers widen_s8(const void *p)
{
    return (integers)_mm256_cvtepi8_epi32(_mm_loadl_epi64(p));
}

INLINE integers widen_u8(const void *p)
{
    return (integers)_mm256_cvtepu8_epi32(_mm_loadl_epi64(p));
}

INLINE void narrow_f16(void *p, floats x)
{
    _mm_storeu_si128(p, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void narrow_16(void *p, words x)
{
    _mm_storeu_si128(p, _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                                         _mm256_extracti128_si256((__m256i)x, 1)));
}

INLINE void narrow_8(void *p, integers x)
{
    const __m256i firsts = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64(
        p, _mm_unpacklo_epi32(_mm256_castsi256_si128(firsts), _mm256_extracti128_si256(firsts, 1)));
}

INLINE __m256i first_words(int bytes)
{
    return (__m256i)((integers){0, 4, 8, 12, 16, 20, 24, 28} < bytes);
}

INLINE void read_part(floats *to, const void *from, int bytes)
{
    if (bytes % 4 == 0)
        *to = _mm256_maskload_ps(from, first_words(bytes));
    else
        memcpy(to, from, bytes);
}

/* Masked stores are slow on AMD's processors. */
INLINE void write_part(void *to, const floats *from, int bytes)
{
    if (bytes == sizeof(__m128))
        memcpy(to, from, sizeof(__m128));
    else
        memcpy(to, from, bytes);
}

#define MICROKERNEL NULL
#define KERNEL_SET avx2_kernels
#define KERNEL_SET_NAME "avx2"
#include "cpu/kernels/set.h"
#endif
