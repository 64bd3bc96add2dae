/* Products of bytes and of bf16 on AMX. Like AVX-512's, its bf16 takes subnormal numbers for zero.
 */
#ifdef __x86_64__
#include "cpu/kernels/avx512.h"

#include "cpu/kernels/amx_tiles.h"
#include "cpu/kernels/tile_rows.h"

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

static void finish_panel(const brgemm_args *p, extent size, int column, float (*sums)[WIDEST_PANEL])
{
    const int vectors = (size.columns + LANES - 1) / LANES;
    for (int row = size.rows; row % KERNEL_ROWS; row++)
        memcpy(sums[row], sums[size.rows - 1], sizeof *sums);
    for (int first = 0; first < size.rows; first += KERNEL_ROWS) {
        tile_rows tile;
        for (int i = 0; i < KERNEL_ROWS; i++) {
            tile.numbers[i] = p->rows[first + i < size.rows ? first + i : size.rows - 1];
            tile.out[i] =
                (char *)p->out + tile.numbers[i] * p->pitch * size_of(p->epilogue->converts_to);
        }
        FINISH_TILE(p->epilogue, &tile, (extent){KERNEL_ROWS, vectors}, column,
                    (const floats *)sums[first]);
    }
}

INLINE void multiply(amx_product kind, const brgemm_args *p, extent size)
{
    _Alignas(CACHE_LINE) float sums[AMX_ROWS + KERNEL_ROWS][WIDEST_PANEL];
    const int64_t pitch = p->row_offsets[1] - p->row_offsets[0];
    for (int column = 0; column < size.columns; column += WIDEST_PANEL) {
        const int columns =
            size.columns - column < WIDEST_PANEL ? size.columns - column : WIDEST_PANEL;
        const float *b =
            p->b + column / WIDEST_PANEL * p->panel_stride + p->segments->b * WIDEST_PANEL;
        lookahead ahead = p->ahead;
        ahead.start += column / WIDEST_PANEL * ahead.pitch;
        for (int part = 0; part < columns; part += 2 * AMX_SIDE)
            multiply_tiles(kind, size.rows > AMX_SIDE, p->a + p->row_offsets[0] + p->segments->a,
                           pitch, b + part, p->segments->k_size, &ahead, *sums + part);
        finish_panel(p, (extent){size.rows, columns}, column, sums);
    }
}

static void multiply_bf16(const brgemm_args *p, extent size)
{
    multiply(AMX_BF16, p, size);
}

static void multiply_u8_s8(const brgemm_args *p, extent size)
{
    multiply(AMX_U8_S8, p, size);
}

static void multiply_s8_s8(const brgemm_args *p, extent size)
{
    multiply(AMX_S8_S8, p, size);
}

const amx_kernel_set amx_kernels = {begin, end, {multiply_bf16, multiply_u8_s8, multiply_s8_s8}};
#endif
