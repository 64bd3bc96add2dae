/* The product of bf16 pairs for AVX-512. The instruction takes subnormal numbers for zero. */
#ifdef __x86_64__
#include "cpu/kernels/avx512.h"

INLINE floats add_products(word_format format, floats sum, floats a, floats b)
{
    (void)format;
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

#include "cpu/kernels/multiply.h"

void avx512_multiply_bf16(const brgemm_args *p, extent size)
{
    multiply(WORD_2_BF16, p, size);
}
#endif
