/* The integer product for AVX-512 with VNNI, which multiplies and adds in one instruction. */
#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 16, KERNEL_VECTORS = 4 };
#include "cpu/kernels/lanes.h"

INLINE floats splat_word(const float *p)
{
    return _mm512_set1_ps(*p);
}

INLINE integers add_pair_products(integers sum, integers a, integers b)
{
    return (integers)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

#include "cpu/kernels/multiply.h"

void multiply_pairs_vnni(slab_product *p, extent size)
{
    multiply(true, p, size);
}
#endif
