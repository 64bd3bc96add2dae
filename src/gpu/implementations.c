#include "gpu/implementations.h"

static const implementation *const implementations[] = {
    &gpu_transposing_map,
    &gpu_map,
    &gpu_split_reduce,
    &gpu_sub_group_reduce,
    &gpu_reduce,
    &gpu_depthwise,
    &gpu_depthwise_gradient,
    &gpu_window,
    &gpu_interpolation,
    &gpu_rocblas_contract,
    &gpu_miopen_contract,
    &gpu_patch_contract,
    &gpu_hopper_stem,
    &gpu_gemv,
    &gpu_thin_contract,
    &gpu_hopper_contract,
    &gpu_mma_contract,
    &gpu_matrix_contract,
    &gpu_sub_group_contract,
    &gpu_serial_contract,
    &gpu_fma_contract,
    &gpu_quantized_gemv,
    &gpu_hopper_quantized,
    &gpu_quantized_contract,
    &gpu_quantized_mma,
    &gpu_quantized_matrix,
    &gpu_quantized_serial,
    &gpu_quantized_fma,
    &gpu_sparse,
    &gpu_hopper_attention,
    &gpu_mma_attention,
    &gpu_fma_attention,
    NULL,
};

static const fuser *const fusers[] = {
    &gpu_fused_gemv,
    &gpu_hopper_chain,
    &gpu_hopper_pooled_stem,
    &gpu_separable,
    &gpu_hopper_gated,
    &gpu_quantized_gated,
    &gpu_product_and_norm,
    &gpu_hopper_moments,
    &gpu_projected_attention,
    &gpu_hopper_block_maps,
    NULL,
};

static layout_preferences preferred_layouts(void)
{
    return (layout_preferences){.most_taps_by_image = INT64_MAX};
}

const backend gpu_backend = {implementations, preferred_layouts, .compiles = true, fusers};
