/* A whole kernel set, from the includer's primitives. It is named KERNEL_SET, and has
 * MICROKERNEL unless that is null. */
#include "cpu/kernels/arithmetic.h"
#include "cpu/kernels/reductions.h"
#include "cpu/kernels/transfer.h"

/* These use the headers above. */
#include "cpu/kernels/few_rows.h"
#include "cpu/kernels/listed_rows.h"
#include "cpu/kernels/quantized.h"
#include "cpu/kernels/resize.h"
#include "cpu/kernels/wide_sums.h"
#include "cpu/kernels/windows.h"

const kernel_set KERNEL_SET = {
    .name = KERNEL_SET_NAME,
    .lanes = LANES,
    .kernel_columns = KERNEL_VECTORS * LANES,
    .load = load,
    .store = store,
    .apply = apply,
    .apply_to_vector = apply_to_vector,
    .is_in_range = is_in_range,
    .reduce_rows = reduce_rows,
    .reduce_columns = reduce_columns,
    .reduce_windows = reduce_windows,
    .add_wide_taps = add_wide_taps,
    .store_means = store_means,
    .insert = insert,
    .interleave = interleave,
    .pair_bytes = pair_bytes,
    .dot = dot,
    .add_scaled_rows = add_scaled_rows,
    .add_listed_rows = add_listed_rows,
    .add_to_listed_rows = add_to_listed_rows,
    .add_quantized = add_quantized,
    .dequantize = dequantize,
    .load_nibbles = load_nibbles,
    .resize = resize,
    .multiply = MICROKERNEL,
    .generates_code = GENERATES_CODE,
};
