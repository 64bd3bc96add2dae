/* A whole kernel set, from the includer's primitives. It is named KERNEL_SET. */
#include "cpu/kernels/arithmetic.h"
#include "cpu/kernels/fused_ops.h"
#include "cpu/kernels/transfer.h"

/* These use the headers above. */
#include "cpu/kernels/multiply.h"
#include "cpu/kernels/reductions.h"

/* These use all of the above. */
#include "cpu/kernels/few_rows.h"
#include "cpu/kernels/finish_tile.h"
#include "cpu/kernels/quantized.h"
#include "cpu/kernels/resize.h"
#include "cpu/kernels/windows.h"

static void multiply_f32(const brgemm_args *p, extent size)
{
    multiply(WORD_F32, p, size);
}

static void multiply_s16(const brgemm_args *p, extent size)
{
    multiply(WORD_2_S16, p, size);
}

const kernel_set KERNEL_SET = {
    .name = KERNEL_SET_NAME,
    .lanes = LANES,
    .kernel_columns = KERNEL_VECTORS * LANES,
    .load = load,
    .store = store,
    .apply = apply,
    .is_in_range = is_in_range,
    .run_fused = run_fused,
    .reduce_rows = reduce_rows,
    .reduce_columns = reduce_columns,
    .reduce_windows = reduce_windows,
    .insert = insert,
    .interleave = interleave,
    .pair_bytes = pair_bytes,
    .dot = dot,
    .add_scaled_rows = add_scaled_rows,
    .add_quantized = add_quantized,
    .dequantize = dequantize,
    .resize = resize,
    .multiply = {[WORD_F32] = multiply_f32, [WORD_2_S16] = multiply_s16},
};
