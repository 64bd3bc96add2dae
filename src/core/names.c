#include "core/names.h"

#include "anydnn/anydnn_attention.h"

const char *name_among(const named_value *table, unsigned value, const char *otherwise)
{
    for (; table->name; table++)
        if (table->value == value)
            return table->name;
    return otherwise;
}

const char *status_name(status value)
{
    RETURN_NAME(value, "unknown status", NAMED(success), NAMED(out_of_memory),
                NAMED(invalid_arguments), NAMED(unimplemented), NAMED(last_impl_reached),
                NAMED(runtime_error), NAMED(not_required), NAMED(invalid_graph),
                NAMED(invalid_graph_op), NAMED(invalid_shape), NAMED(invalid_data_type));
}

const char *algorithm_name(dnnl_alg_kind_t value)
{
    RETURN_NAME(
        value, "unknown alg_kind", {dnnl_alg_kind_undef, "undef"}, NAMED(convolution_direct),
        NAMED(convolution_winograd), NAMED(convolution_auto), NAMED(deconvolution_direct),
        NAMED(deconvolution_winograd), NAMED(eltwise_relu), NAMED(eltwise_tanh), NAMED(eltwise_elu),
        NAMED(eltwise_square), NAMED(eltwise_abs), NAMED(eltwise_sqrt), NAMED(eltwise_linear),
        NAMED(eltwise_soft_relu), NAMED(eltwise_hardsigmoid), NAMED(eltwise_logistic),
        NAMED(eltwise_exp), NAMED(eltwise_gelu_tanh), NAMED(eltwise_swish), NAMED(eltwise_log),
        NAMED(eltwise_clip), NAMED(eltwise_clip_v2), NAMED(eltwise_pow), NAMED(eltwise_gelu_erf),
        NAMED(eltwise_round), NAMED(eltwise_mish), NAMED(eltwise_hardswish),
        NAMED(eltwise_relu_use_dst_for_bwd), NAMED(eltwise_tanh_use_dst_for_bwd),
        NAMED(eltwise_elu_use_dst_for_bwd), NAMED(eltwise_sqrt_use_dst_for_bwd),
        NAMED(eltwise_logistic_use_dst_for_bwd), NAMED(eltwise_exp_use_dst_for_bwd),
        NAMED(eltwise_clip_v2_use_dst_for_bwd), NAMED(pooling_max),
        NAMED(pooling_avg_include_padding), NAMED(pooling_avg_exclude_padding),
        NAMED(lrn_across_channels), NAMED(lrn_within_channel), NAMED(vanilla_rnn),
        NAMED(vanilla_lstm), NAMED(vanilla_gru), NAMED(lbr_gru), NAMED(vanilla_augru),
        NAMED(lbr_augru), NAMED(binary_add), NAMED(binary_mul), NAMED(binary_max),
        NAMED(binary_min), NAMED(binary_div), NAMED(binary_sub), NAMED(binary_ge), NAMED(binary_gt),
        NAMED(binary_le), NAMED(binary_lt), NAMED(binary_eq), NAMED(binary_ne),
        NAMED(binary_select), NAMED(resampling_nearest), NAMED(resampling_linear),
        NAMED(reduction_max), NAMED(reduction_min), NAMED(reduction_sum), NAMED(reduction_mul),
        NAMED(reduction_mean), NAMED(reduction_norm_lp_max), NAMED(reduction_norm_lp_sum),
        NAMED(reduction_norm_lp_power_p_max), NAMED(reduction_norm_lp_power_p_sum),
        NAMED(softmax_accurate), NAMED(softmax_log));
}

const char *primitive_kind_name(dnnl_primitive_kind_t value)
{
    RETURN_NAME(value, "unknown prim_kind", {dnnl_undefined_primitive, "undef"}, NAMED(reorder),
                NAMED(shuffle), NAMED(concat), NAMED(sum), NAMED(convolution), NAMED(deconvolution),
                NAMED(eltwise), NAMED(lrn), NAMED(batch_normalization), NAMED(inner_product),
                NAMED(rnn), NAMED(gemm), NAMED(binary), NAMED(matmul), NAMED(resampling),
                NAMED(pooling), NAMED(reduction), NAMED(prelu), NAMED(softmax),
                NAMED(layer_normalization), NAMED(group_normalization),
                {ANYDNN_ATTENTION, "attention"}, NAMED(primitive_kind_max));
}

const char *prop_kind_name(dnnl_prop_kind_t value)
{
    RETURN_NAME(value, "unknown prop_kind", {dnnl_prop_kind_undef, "undef"},
                NAMED(forward_training), NAMED(forward_inference), NAMED(backward),
                NAMED(backward_data), NAMED(backward_weights), NAMED(backward_bias));
}

const char *rnn_direction_name(dnnl_rnn_direction_t value)
{
    RETURN_NAME(value, "unknown rnn_direction", {dnnl_rnn_direction_undef, "undef"},
                NAMED(unidirectional_left2right), NAMED(unidirectional_right2left),
                NAMED(bidirectional_concat), NAMED(bidirectional_sum));
}

const char *engine_kind_name(dnnl_engine_kind_t value)
{
    RETURN_NAME(value, "unknown engine_kind", {dnnl_any_engine, "any"}, NAMED(cpu), NAMED(gpu));
}

const char *fpmath_mode_name(dnnl_fpmath_mode_t value)
{
    RETURN_NAME(value, "unknown fpmath_mode", {dnnl_fpmath_mode_strict, "strict"},
                {dnnl_fpmath_mode_bf16, "bf16"}, {dnnl_fpmath_mode_f16, "f16"},
                {dnnl_fpmath_mode_any, "any"}, {dnnl_fpmath_mode_tf32, "tf32"});
}

const char *cpu_isa_name(dnnl_cpu_isa_t value)
{
    RETURN_NAME(
        value, "unknown cpu_isa", NAMED(cpu_isa_default), NAMED(cpu_isa_sse41), NAMED(cpu_isa_avx),
        NAMED(cpu_isa_avx2), NAMED(cpu_isa_avx2_vnni), NAMED(cpu_isa_avx2_vnni_2),
        NAMED(cpu_isa_avx512_core), NAMED(cpu_isa_avx512_core_vnni),
        NAMED(cpu_isa_avx512_core_bf16), NAMED(cpu_isa_avx10_1_512), NAMED(cpu_isa_avx10_1_512_amx),
        NAMED(cpu_isa_avx10_1_512_amx_fp16), NAMED(cpu_isa_avx10_2), NAMED(cpu_isa_avx10_2_amx_2));
}
