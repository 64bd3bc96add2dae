/* A product on AMX's tiles, each of 16 rows of 16 words. Tiles 0 to 3 hold sums, 4 and 5 rows of A,
 * and 6 and 7 columns of B. The includer defines INLINE and the instructions' intrinsics. */
#include "cpu/kernels/kernels.h"

#include <string.h>

enum { AMX_SIDE = 16, AMX_PANEL_BYTES = WIDEST_PANEL * 4 };

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone): the instructions need bare
// numbers
#define ADD_PRODUCTS(sums, a, b)    \
    if (kind == AMX_BF16)           \
        _tile_dpbf16ps(sums, a, b); \
    else if (kind == AMX_U8_S8)     \
        _tile_dpbusd(sums, a, b);   \
    else                            \
        _tile_dpbssd(sums, a, b)

INLINE void add_tile_products(amx_product kind, bool is_tall, const char *a, int64_t pitch,
                              const float *b)
{
    _tile_loadd(4, a, pitch);
    _tile_loadd(6, b, AMX_PANEL_BYTES);
    ADD_PRODUCTS(0, 4, 6);
    _tile_loadd(7, b + AMX_SIDE, AMX_PANEL_BYTES);
    ADD_PRODUCTS(1, 4, 7);
    if (!is_tall)
        return;
    _tile_loadd(5, a + AMX_SIDE * pitch, pitch);
    ADD_PRODUCTS(2, 5, 6);
    ADD_PRODUCTS(3, 5, 7);
}
// NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone)

/* GCC's intrinsics do not say that they touch memory. */
#define MEMORY_IS_SETTLED() __asm__ volatile("" ::: "memory")

/* 32 columns of one panel, from `b` on, into rows of WIDEST_PANEL sums. The rows of `a` have zeros
 * up to a multiple of 16 words. */
INLINE void multiply_tiles(amx_product kind, bool is_tall, const char *a, int64_t pitch,
                           const float *b, int64_t depth, lookahead *ahead, float *sums)
{
    MEMORY_IS_SETTLED();
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (; depth >= AMX_SIDE; depth -= AMX_SIDE, a += CACHE_LINE, b += AMX_SIDE * WIDEST_PANEL) {
        add_tile_products(kind, is_tall, a, pitch, b);
        for (int64_t byte = 0; byte < AMX_SIDE / 4 * ahead->step; byte += CACHE_LINE)
            prefetch(ahead->start + byte);
        ahead->start += AMX_SIDE / 4 * ahead->step;
    }
    if (depth) {
        /* What follows B may be no memory, or NaN. */
        _Alignas(CACHE_LINE) float last[AMX_SIDE][WIDEST_PANEL];
        for (int k = 0; k < AMX_SIDE; k++)
            if (k < depth)
                memcpy(last[k], b + k * WIDEST_PANEL, 2 * CACHE_LINE);
            else
                memset(last[k], 0, 2 * CACHE_LINE);
        MEMORY_IS_SETTLED();
        add_tile_products(kind, is_tall, a, pitch, *last);
        __asm__ volatile("" ::"r"(last) : "memory");
    }
    _tile_stored(0, sums, AMX_PANEL_BYTES);
    _tile_stored(1, sums + AMX_SIDE, AMX_PANEL_BYTES);
    if (is_tall) {
        _tile_stored(2, sums + AMX_SIDE * WIDEST_PANEL, AMX_PANEL_BYTES);
        _tile_stored(3, sums + AMX_SIDE * WIDEST_PANEL + AMX_SIDE, AMX_PANEL_BYTES);
    }
    MEMORY_IS_SETTLED();
}

static void multiply_on_tiles(amx_product kind, const brgemm_args *p, extent size, int column,
                              float *sums)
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
