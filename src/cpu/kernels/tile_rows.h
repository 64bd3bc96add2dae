/* What a microkernel hands to its epilogue. The includer defines FINISH_TILE. */

/* The last row repeats up to KERNEL_ROWS, so a taller kernel may stand in for a shorter one. */
typedef struct {
    const char *a[KERNEL_ROWS];
    char *out[KERNEL_ROWS];
    int numbers[KERNEL_ROWS], count, out_size;
} tile_rows;

/* `size` counts vectors. The sums are one row, or KERNEL_ROWS of KERNEL_VECTORS each. */
void FINISH_TILE(const fused_ops *ops, const tile_rows *tile, extent size, int column,
                 const floats *sums);
