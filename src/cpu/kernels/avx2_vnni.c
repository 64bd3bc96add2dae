/* The integer products for AVX2 with VNNI. */
#ifdef __x86_64__
#include "cpu/kernels/avx2.h"

INLINE floats add_products(word_format format, floats sum, floats a, floats b)
{
    if (format == WORD_4_BYTES)
        __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    else
        __asm__ volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

#include "cpu/kernels/multiply.h"

void avx2_vnni_multiply_s16(const brgemm_args *p, extent size)
{
    multiply(WORD_2_S16, p, size);
}

void avx2_vnni_multiply_bytes(const brgemm_args *p, extent size)
{
    multiply(WORD_4_BYTES, p, size);
}
#endif
