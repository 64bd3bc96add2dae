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

static void multiply(amx_product kind, const brgemm_args *p, extent size, int column, float *sums)
{
    const char *a = p->a + p->row_offsets[0] + p->segments->a;
    const int64_t pitch = p->row_offsets[1] - p->row_offsets[0];
    const float *b = p->b + column / WIDEST_PANEL * p->panel_stride + p->segments->b * WIDEST_PANEL;
    lookahead ahead = p->ahead;
    ahead.start += column / WIDEST_PANEL * ahead.pitch;
    for (int part = 0; part < size.columns; part += 2 * AMX_SIDE)
        multiply_tiles(kind, size.rows > AMX_SIDE, a, pitch, b + part, p->segments->k_size, &ahead,
                       sums + part);
}

const amx_kernel_set amx_kernels = {begin, end, multiply};
#endif
