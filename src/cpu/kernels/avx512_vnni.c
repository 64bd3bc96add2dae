/* The integer products for AVX-512 with VNNI, which multiplies and adds without saturating. */
#ifdef __x86_64__
#include "cpu/kernels/avx512.h"

INLINE floats add_products(word_format format, floats sum, floats a, floats b)
{
    if (format == WORD_4_BYTES)
        return (floats)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
    return (floats)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

#include "cpu/kernels/multiply.h"

void vnni_multiply_s16(const brgemm_args *p, extent size)
{
    multiply(WORD_2_S16, p, size);
}

void vnni_multiply_bytes(const brgemm_args *p, extent size)
{
    multiply(WORD_4_BYTES, p, size);
}
#endif
