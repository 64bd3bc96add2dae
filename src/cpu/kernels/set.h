/* A whole kernel set, from the includer's primitives. It is named KERNEL_SET. */
#include "cpu/kernels/arithmetic.h"
#include "cpu/kernels/multiply.h"
#include "cpu/kernels/transfer.h"

/* These build on those above. */
#include "cpu/kernels/dot.h"
#include "cpu/kernels/taps.h"

static void multiply_floats(slab_product *p, extent size)
{
    multiply(false, p, size);
}

static void multiply_pairs(slab_product *p, extent size)
{
    multiply(true, p, size);
}

const kernel_set KERNEL_SET = {
    .name = KERNEL_SET_NAME,
    .lanes = LANES,
    .kernel_columns = KERNEL_VECTORS * LANES,
    .load = load,
    .store = store,
    .apply = apply,
    .fold_taps = fold_taps,
    .fold_rows = fold_rows,
    .fold_columns = fold_columns,
    .pair = pair,
    .dot = dot,
    .multiply_floats = multiply_floats,
    .multiply_pairs = multiply_pairs,
};
