#include "cpu/vector/tile/tile_product.h"

#include "core/integers.h"

#include <string.h>

enum { FEW_ROWS = 4 };

operand_b prepare_operand_b(const kernel_set *k, patch source, extent size, int rows, float *room)
{
    if (rows <= FEW_ROWS && (source.down == 1 || source.across == 1))
        return (operand_b){k, source, size};
    for (int column = 0; column < size.columns; column += k->kernel_columns) {
        const patch panel = patch_from(source, 0, column);
        k->load(&panel, (extent){size.rows, (int)min64(k->kernel_columns, size.columns - column)},
                room + column * size.rows, k->kernel_columns);
    }
    return (operand_b){k, source, size, room, size.rows * k->kernel_columns};
}

static void add_one_row(const float *a, const operand_b *b, float *out)
{
    if (b->source.across == 1) {
        /* Summed apart, so that `out` is rounded once for each block. */
        float sums[MOST_COLUMNS];
        memset(sums, 0, sizeof *sums * round_up(b->size.columns, MAX_LANES));
        b->kernels->add_scaled_rows(a, &b->source, b->size, sums);
#pragma omp simd
        for (int i = 0; i < b->size.columns; i++)
            out[i] += sums[i];
        return;
    }
    for (int column = 0; column < b->size.columns; column += DOT_COLUMNS) {
        float sums[DOT_COLUMNS];
        const patch columns = patch_from(b->source, 0, column);
        b->kernels->dot(a, &columns, (extent){b->size.rows, b->size.columns - column}, sums);
        for (int i = 0; i < DOT_COLUMNS; i++)
            out[column + i] += sums[i];
    }
}

static void multiply_panels(tile_ref a, int rows, const operand_b *b, bool adds, float *out,
                            int pitch)
{
    static const int numbers[KERNEL_ROWS] = {0, 1, 2, 3, 4, 5};
    int64_t offsets[2 * KERNEL_ROWS];
    for (int i = 0; i < COUNT(offsets); i++)
        offsets[i] = i * a.pitch * (int64_t)sizeof(float);
    const segment all = {.k_size = b->size.rows};
    fused_ops ops;
    brgemm_args p = {NULL, offsets, numbers, b->panels,      b->panel_stride,
                     &all, 1,       &ops,    .pitch = pitch, .ahead = {(uintptr_t)out}};
    for (int row = 0, tiles = (int)ceil_div(rows, KERNEL_ROWS); tiles; tiles--) {
        const int height = (rows - row) / tiles;
        p.a = (const char *)(a.at + row * a.pitch);
        p.out = out + row * pitch;
        fused_clear(&ops);
        if (adds)
            fused_append(&ops, UOP_ADD, (tile_ref){out + row * pitch, pitch});
        b->kernels->multiply[WORD_F32](&p, (extent){height, b->size.columns});
        row += height;
    }
}

void tile_product(tile_ref a, int rows, const operand_b *b, bool adds, float *out, int pitch)
{
    if (b->panels) {
        multiply_panels(a, rows, b, adds, out, pitch);
        return;
    }
    if (!adds)
        memset(out, 0, sizeof *out * rows * pitch);
    for (int row = 0; row < rows; row++)
        add_one_row(a.at + row * a.pitch, b, out + row * pitch);
}
