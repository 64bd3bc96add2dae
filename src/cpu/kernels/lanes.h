/* The compiler's vectors. The includer defines LANES. */
#include "cpu/kernels/kernels.h"

#include <string.h>

/* Inlining turns arguments into constants. Without the optimiser it would only add code. */
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define OUT_OF_LINE static __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 32")

#define VECTOR __attribute__((vector_size(4 * LANES), aligned(4), may_alias))
typedef float floats VECTOR;
typedef int32_t integers VECTOR;
typedef uint32_t words VECTOR;
/* A word of small elements, at any alignment. */
typedef uint32_t loose_word __attribute__((aligned(1), may_alias));
typedef float loose_floats __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

INLINE floats floats_at(const float *p)
{
    return *(const floats *)p;
}

/* Subtracting zero is exact, so compilers emit only the broadcast. */
INLINE floats splat(float x)
{
    return x - (floats){0};
}

INLINE floats blend(integers condition, floats yes, floats no)
{
    return (floats)((condition & (integers)yes) | (~condition & (integers)no));
}

INLINE const float *tile_at(const tile_ref *s, int row, int column)
{
    return s->at + row * s->pitch + (s->is_splat ? 0 : column);
}

/* The same for a float that may hold the bits of an integer. */
INLINE floats splat_bits(const void *p)
{
    return (floats)(*(const loose_word *)p + (words){0});
}

INLINE floats tile_vector(const tile_ref *s, int row, int column)
{
    const float *at = tile_at(s, row, column);
    return s->is_splat ? splat_bits(at) : floats_at(at);
}

/* Where the vector for `column` starts, if none may pass the end of the row. The last one overlaps
 * the one before. Only a row shorter than a vector has no such place. */
INLINE int within_row(int column, int columns)
{
    return column + LANES <= columns || columns < LANES ? column : columns - LANES;
}

/* Whether the rows of an operand follow each other as those of one long row would. */
INLINE bool is_seamless(int64_t pitch, bool is_splat, int columns)
{
    return pitch == (is_splat ? 0 : columns);
}

enum { VECTORS_PER_LINE = CACHE_LINE / sizeof(floats) };
