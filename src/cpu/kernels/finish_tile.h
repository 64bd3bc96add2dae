/* The epilogue of a microkernel's tile. It is a function of its own, which all heights and formats
 * share. The includer defines FINISH_TILE, its name. */
#include "cpu/kernels/micro_ops.h"

INLINE void finish_block(const fused_ops *ops, const tile_rows *tile, block_place at,
                         const floats *sums)
{
    floats x[KERNEL_ROWS * KERNEL_VECTORS];
    UNROLL
    for (int i = 0; i < at.rows * at.vectors; i++)
        x[i] = sums[i / at.vectors * KERNEL_VECTORS + i % at.vectors];
    run_uops(ops, at, x);
    store_block(ops->converts_to, tile->out, at, x);
}

void FINISH_TILE(const fused_ops *ops, const tile_rows *tile, extent size, int column,
                 const floats *sums)
{
    const int *rows = tile->numbers;
    if (size.rows > 1 && size.columns == KERNEL_VECTORS)
        finish_block(ops, tile, (block_place){KERNEL_ROWS, KERNEL_VECTORS, rows, column}, sums);
    else if (size.rows > 1)
        for (int i = 0; i < size.columns; i++, column += LANES)
            finish_block(ops, tile, (block_place){KERNEL_ROWS, 1, rows, column}, sums + i);
    else
        for (int i = 0; i < size.columns; i += KERNEL_VECTORS, column += PANEL)
            finish_block(ops, tile, (block_place){1, KERNEL_VECTORS, rows, column}, sums + i);
}
