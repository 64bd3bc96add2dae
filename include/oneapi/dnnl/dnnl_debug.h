/// @file
/// The names of constants, for logs. Each string lasts as long as the library. A value without a
/// name gives one that starts with "unknown".

#ifndef ONEAPI_DNNL_DNNL_DEBUG_H
#define ONEAPI_DNNL_DNNL_DEBUG_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Names a status: "invalid_arguments".
DNNL_API const char *dnnl_status2str(dnnl_status_t v);

/// Names an element type: "f32".
DNNL_API const char *dnnl_dt2str(dnnl_data_type_t v);

/// Names a floating-point mode: "tf32".
DNNL_API const char *dnnl_fpmath_mode2str(dnnl_fpmath_mode_t v);

/// Names an accumulation mode: "relaxed".
DNNL_API const char *dnnl_accumulation_mode2str(dnnl_accumulation_mode_t v);

/// Names a kind of engine: "gpu".
DNNL_API const char *dnnl_engine_kind2str(dnnl_engine_kind_t v);

/// Names a sparse encoding: "csr".
DNNL_API const char *dnnl_sparse_encoding2str(dnnl_sparse_encoding_t v);

/// Spells a layout with the letters a to l: "acdb" for #dnnl_nhwc.
DNNL_API const char *dnnl_fmt_tag2str(dnnl_format_tag_t v);

/// Names a kind of layout: "blocked".
DNNL_API const char *dnnl_fmt_kind2str(dnnl_format_kind_t v);

/// Names a pass: "forward_inference".
DNNL_API const char *dnnl_prop_kind2str(dnnl_prop_kind_t v);

/// Names a kind of primitive: "matmul".
DNNL_API const char *dnnl_prim_kind2str(dnnl_primitive_kind_t v);

/// Names an algorithm: "eltwise_relu".
DNNL_API const char *dnnl_alg_kind2str(dnnl_alg_kind_t v);

/// Names one RNN flag: "rnn_flags_diff_weights_overwrite".
DNNL_API const char *dnnl_rnn_flags2str(dnnl_rnn_flags_t v);

/// Names an RNN's direction: "bidirectional_sum".
DNNL_API const char *dnnl_rnn_direction2str(dnnl_rnn_direction_t v);

/// Names a scratchpad mode: "user".
DNNL_API const char *dnnl_scratchpad_mode2str(dnnl_scratchpad_mode_t v);

/// Names a rounding mode: "stochastic".
DNNL_API const char *dnnl_rounding_mode2str(dnnl_rounding_mode_t v);

/// Names a quantisation mode: "dynamic_mx".
DNNL_API const char *dnnl_quantization_mode2str(dnnl_quantization_mode_t v);

/// Names an instruction set: "cpu_isa_avx2".
DNNL_API const char *dnnl_cpu_isa2str(dnnl_cpu_isa_t v);

/// Names an instruction-set preference: "cpu_isa_prefer_ymm".
DNNL_API const char *dnnl_cpu_isa_hints2str(dnnl_cpu_isa_hints_t v);

/// Names a DNNL_RUNTIME_* value: "OpenMP".
DNNL_API const char *dnnl_runtime2str(unsigned v);

#ifdef __cplusplus
}
#endif

#endif
