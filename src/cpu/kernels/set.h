/* A whole kernel set, from the includer's primitives. It is named KERNEL_SET. */
#include "cpu/kernels/arithmetic.h"
#include "cpu/kernels/chain.h"
#include "cpu/kernels/transfer.h"

/* These build on those above. */
#include "cpu/kernels/folds.h"
#include "cpu/kernels/multiply.h"

/* And these on those. */
#include "cpu/kernels/few_rows.h"
#include "cpu/kernels/windows.h"

static void multiply_f32(const slab_product *p, extent size)
{
    multiply(WORD_F32, p, size);
}

static void multiply_s16(const slab_product *p, extent size)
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
    .follow = follow,
    .fold_rows = fold_rows,
    .fold_columns = fold_columns,
    .fold_windows = fold_windows,
    .insert = insert,
    .dot = dot,
    .add_scaled_rows = add_scaled_rows,
    .multiply = {[WORD_F32] = multiply_f32, [WORD_2_S16] = multiply_s16},
};
