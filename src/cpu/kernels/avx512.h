/* The primitives that products need, for AVX-512 and its extensions. 24 of the 32 registers hold
 * sums. */
#include <immintrin.h>

enum { LANES = 16, KERNEL_VECTORS = 4 };
#define FINISH_TILE avx512_finish_tile
#include "cpu/kernels/lanes.h"

INLINE floats splat_word(const char *p)
{
    return _mm512_set1_ps(*(const loose_float *)p);
}
