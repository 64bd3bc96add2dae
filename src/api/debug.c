#include "core/names.h"
#include "core/tensor/tensor.h"
#include "oneapi/dnnl/dnnl_debug.h"

const char *dnnl_status2str(dnnl_status_t value)
{
    return status_name(value);
}

const char *dnnl_dt2str(dnnl_data_type_t value)
{
    return dtype_name(value);
}

const char *dnnl_alg_kind2str(dnnl_alg_kind_t value)
{
    return algorithm_name(value);
}

const char *dnnl_prim_kind2str(dnnl_primitive_kind_t value)
{
    return primitive_kind_name(value);
}

const char *dnnl_prop_kind2str(dnnl_prop_kind_t value)
{
    return prop_kind_name(value);
}

const char *dnnl_engine_kind2str(dnnl_engine_kind_t value)
{
    return engine_kind_name(value);
}

const char *dnnl_fpmath_mode2str(dnnl_fpmath_mode_t value)
{
    return fpmath_mode_name(value);
}

const char *dnnl_cpu_isa2str(dnnl_cpu_isa_t value)
{
    return cpu_isa_name(value);
}

const char *dnnl_fmt_tag2str(dnnl_format_tag_t value)
{
    const char *spelling = format_tag_spelling(value);
    return spelling ? spelling : "unknown fmt_tag";
}

const char *dnnl_fmt_kind2str(dnnl_format_kind_t value)
{
    RETURN_NAME(value, "unknown fmt_kind", {dnnl_format_kind_undef, "undef"},
                {dnnl_format_kind_any, "any"}, NAMED(blocked), {dnnl_format_kind_opaque, "opaque"},
                {dnnl_format_kind_sparse, "sparse"}, {dnnl_format_kind_host_scalar, "host_scalar"},
                {dnnl_format_kind_max, "max"});
}

const char *dnnl_accumulation_mode2str(dnnl_accumulation_mode_t value)
{
    RETURN_NAME(value, "unknown accumulation_mode", {dnnl_accumulation_mode_strict, "strict"},
                {dnnl_accumulation_mode_relaxed, "relaxed"}, {dnnl_accumulation_mode_any, "any"},
                {dnnl_accumulation_mode_s32, "s32"}, {dnnl_accumulation_mode_f32, "f32"},
                {dnnl_accumulation_mode_f16, "f16"});
}

const char *dnnl_scratchpad_mode2str(dnnl_scratchpad_mode_t value)
{
    RETURN_NAME(value, "unknown scratchpad_mode", {dnnl_scratchpad_mode_library, "library"},
                {dnnl_scratchpad_mode_user, "user"});
}

const char *dnnl_rounding_mode2str(dnnl_rounding_mode_t value)
{
    RETURN_NAME(value, "unknown rounding_mode", {dnnl_rounding_mode_environment, "environment"},
                {dnnl_rounding_mode_stochastic, "stochastic"});
}

const char *dnnl_quantization_mode2str(dnnl_quantization_mode_t value)
{
    RETURN_NAME(value, "unknown quantization_mode", {dnnl_quantization_mode_undef, "undef"},
                {dnnl_quantization_mode_static_sazp, "static_sazp"},
                {dnnl_quantization_mode_dynamic_mx, "dynamic_mx"},
                {dnnl_quantization_mode_dynamic_fp, "dynamic_fp"});
}

const char *dnnl_sparse_encoding2str(dnnl_sparse_encoding_t value)
{
    RETURN_NAME(value, "unknown sparse_encoding", {dnnl_sparse_encoding_undef, "undef"}, NAMED(csr),
                NAMED(packed), NAMED(coo));
}

const char *dnnl_rnn_flags2str(dnnl_rnn_flags_t value)
{
    RETURN_NAME(value, "unknown rnn_flags", {dnnl_rnn_flags_undef, "undef"},
                NAMED(rnn_flags_diff_weights_overwrite));
}

const char *dnnl_rnn_direction2str(dnnl_rnn_direction_t value)
{
    return rnn_direction_name(value);
}

const char *dnnl_cpu_isa_hints2str(dnnl_cpu_isa_hints_t value)
{
    RETURN_NAME(value, "unknown cpu_isa_hints", NAMED(cpu_isa_no_hints), NAMED(cpu_isa_prefer_ymm));
}

const char *dnnl_runtime2str(unsigned value)
{
    RETURN_NAME(value, "unknown", {DNNL_RUNTIME_NONE, "none"}, {DNNL_RUNTIME_SEQ, "sequential"},
                {DNNL_RUNTIME_OMP, "OpenMP"}, {DNNL_RUNTIME_TBB, "TBB"},
                {DNNL_RUNTIME_THREADPOOL, "threadpool"}, {DNNL_RUNTIME_OCL, "OpenCL"},
                {DNNL_RUNTIME_SYCL, "SYCL"}, {DNNL_RUNTIME_ZE, "Level Zero"});
}
