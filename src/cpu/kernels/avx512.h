/* The primitives that products need, for AVX-512 and its extensions. 24 of the 32 registers hold
 * sums. */
#include <immintrin.h>

enum { LANES = 16, KERNEL_VECTORS = 4 };
#include "cpu/kernels/lanes.h"

INLINE floats at_least(floats x, floats low)
{
    return _mm512_max_ps(low, x);
}

INLINE floats at_most(floats x, floats high)
{
    return _mm512_min_ps(high, x);
}

INLINE void stream(float *to, floats x)
{
    _mm512_stream_ps(to, x);
}

INLINE floats splat_word(const char *p)
{
    return _mm512_set1_ps(*(const loose_float *)p);
}
