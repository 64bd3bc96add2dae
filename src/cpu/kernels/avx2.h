/* The primitives that products need, for AVX2 and its extension. 12 of the 16 registers hold sums.
 */
#include <immintrin.h>

enum { LANES = 8, KERNEL_VECTORS = 2 };
#define FINISH_TILE avx2_finish_tile
#include "cpu/kernels/lanes.h"

INLINE floats splat_word(const char *p)
{
    return _mm256_set1_ps(*(const loose_float *)p);
}
