/* Every way to run a step on a GPU. */
#pragma once

#include "plan/planner.h"

/* Best first, ended by null. */
extern const backend gpu_backend;

extern const implementation gpu_transposing_map, gpu_map, gpu_split_reduce, gpu_sub_group_reduce,
    gpu_reduce, gpu_depthwise, gpu_depthwise_gradient, gpu_window, gpu_interpolation,
    gpu_patch_contract, gpu_hopper_stem, gpu_gemv, gpu_thin_contract, gpu_hopper_contract,
    gpu_mma_contract, gpu_matrix_contract, gpu_sub_group_contract, gpu_serial_contract,
    gpu_fma_contract, gpu_quantized_gemv, gpu_hopper_quantized, gpu_quantized_contract,
    gpu_quantized_mma, gpu_quantized_matrix, gpu_quantized_serial, gpu_quantized_fma, gpu_sparse,
    gpu_hopper_attention, gpu_mma_attention, gpu_fma_attention;
/* Through AMD's libraries, on request. */
extern const implementation gpu_rocblas_contract, gpu_miopen_contract;
extern const fuser gpu_fused_gemv, gpu_projected_attention, gpu_hopper_block_maps, gpu_hopper_chain,
    gpu_hopper_pooled_stem, gpu_separable, gpu_hopper_gated, gpu_quantized_gated,
    gpu_product_and_norm, gpu_hopper_moments;
