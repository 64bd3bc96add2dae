#include "gpu/implementations.h"

const implementation *const gpu_implementations[] = {
    &gpu_transposing_map,
    &gpu_map,
    &gpu_split_reduce,
    &gpu_reduce,
    &gpu_window,
    &gpu_interpolation,
    &gpu_patch_contract,
    &gpu_hopper_contract,
    &gpu_mma_contract,
    &gpu_serial_contract,
    &gpu_fma_contract,
    &gpu_quantized_contract,
    &gpu_deposit,
    &gpu_noise,
    &gpu_sparse,
    &gpu_hopper_attention,
    &gpu_mma_attention,
    &gpu_fma_attention,
    NULL,
};
