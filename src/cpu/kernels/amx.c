/* Products of bytes and of bf16 on AMX. Like AVX-512's, its bf16 takes subnormal numbers for zero.
 */
#ifdef __x86_64__
#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))
#include "cpu/kernels/amx_tiles.h"

static void begin(void)
{
    static const struct {
        _Alignas(CACHE_LINE) uint8_t palette;
        uint8_t reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } config = {1, .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    _tile_loadconfig(&config);
}

static void end(void)
{
    _tile_release();
}

const amx_kernel_set amx_kernels = {begin, end, multiply_on_tiles};
#endif
