/// @file
/// Every type and constant of the API.

#ifndef ONEAPI_DNNL_DNNL_TYPES_H
#define ONEAPI_DNNL_DNNL_TYPES_H

#include "oneapi/dnnl/dnnl_algorithms.h"
#include "oneapi/dnnl/dnnl_arguments.h"
#include "oneapi/dnnl/dnnl_common_types.h"
#include "oneapi/dnnl/dnnl_format_tags.h"

/// What a memory descriptor knows of its layout.
typedef enum {
    dnnl_format_kind_undef = 0,   ///< nothing: the descriptor is empty
    dnnl_format_kind_any,         ///< a primitive is to choose it
    dnnl_blocked,                 ///< strides, with or without inner blocks
    dnnl_format_kind_opaque,      ///< private to an implementation
    dnnl_format_kind_sparse,      ///< see #dnnl_sparse_encoding_t
    dnnl_format_kind_host_scalar, ///< one value, kept on the host
    dnnl_format_kind_max = 0x7fff,
} dnnl_format_kind_t;

/// How a sparse tensor is stored.
typedef enum {
    dnnl_sparse_encoding_undef = 0,
    dnnl_csr,    ///< values, their columns, and where each row starts
    dnnl_packed, ///< private to an implementation
    dnnl_coo,    ///< values, and a list of their indices for each axis
} dnnl_sparse_encoding_t;

/// A dimension or stride that is known only at execution.
#define DNNL_RUNTIME_DIM_VAL INT64_MIN

/// The size of a tensor that has one.
#define DNNL_RUNTIME_SIZE_VAL ((size_t)DNNL_RUNTIME_DIM_VAL)

/// A float that is known only at execution: one particular NaN.
#define DNNL_RUNTIME_F32_VAL (DNNL_RUNTIME_F32_VAL_REP.f)
static const union {
    unsigned u;
    float f;
} DNNL_RUNTIME_F32_VAL_REP = {0x7fc000d0};

/// An integer that is known only at execution.
#define DNNL_RUNTIME_S32_VAL DNNL_RUNTIME_S32_VAL_REP
static const int DNNL_RUNTIME_S32_VAL_REP = INT32_MIN;

/// The dimensions, element type and layout of a tensor.
typedef struct dnnl_memory_desc *dnnl_memory_desc_t;
typedef const struct dnnl_memory_desc *const_dnnl_memory_desc_t;

/// A memory descriptor with a buffer on an engine.
typedef struct dnnl_memory *dnnl_memory_t;
typedef const struct dnnl_memory *const_dnnl_memory_t;

/// An operation, with the implementation and the layouts that were chosen for it.
typedef struct dnnl_primitive_desc *dnnl_primitive_desc_t;
typedef const struct dnnl_primitive_desc *const_dnnl_primitive_desc_t;

/// Options that any primitive descriptor is created with.
typedef struct dnnl_primitive_attr *dnnl_primitive_attr_t;
typedef const struct dnnl_primitive_attr *const_dnnl_primitive_attr_t;

/// A chain of operations that a primitive applies to its result before storing it.
typedef struct dnnl_post_ops *dnnl_post_ops_t;
typedef const struct dnnl_post_ops *const_dnnl_post_ops_t;

/// An operation that is ready to execute.
typedef struct dnnl_primitive *dnnl_primitive_t;
typedef const struct dnnl_primitive *const_dnnl_primitive_t;

/// Who provides a primitive's temporary memory.
typedef enum {
    dnnl_scratchpad_mode_library,
    dnnl_scratchpad_mode_user, ///< as #DNNL_ARG_SCRATCHPAD, sized by #dnnl_query_scratchpad_md
} dnnl_scratchpad_mode_t;

/// How a result is rounded to a narrower type.
typedef enum {
    dnnl_rounding_mode_environment, ///< as the processor does: normally to the nearest, ties to
                                    ///< even
    dnnl_rounding_mode_stochastic,  ///< at random, from #DNNL_ARG_ATTR_ROUNDING_SEED
} dnnl_rounding_mode_t;

/// Where scales come from.
typedef enum {
    dnnl_quantization_mode_undef,
    dnnl_quantization_mode_static_sazp, ///< the caller; they apply after the zero point
    dnnl_quantization_mode_dynamic_mx,  ///< the primitive, by the OCP microscaling rules
    dnnl_quantization_mode_dynamic_fp,  ///< the primitive, from each group's largest magnitude
} dnnl_quantization_mode_t;

/// One argument of an execution.
typedef struct {
    int arg; ///< its role, such as #DNNL_ARG_SRC
    dnnl_memory_t memory;
} dnnl_exec_arg_t;

/// A question to a primitive descriptor or a memory descriptor. The suffix is the type of the
/// answer: `int` for `s32`, #dnnl_dim_t for `s64`, `float` for `f32`, `double` for `f64`, `const
/// char *` for `str`, and #const_dnnl_memory_desc_t for `md`. Pointers in an answer last as long as
/// the descriptor.
typedef enum {
    dnnl_query_undef = 0,

    // To a primitive descriptor.
    dnnl_query_engine,         ///< #dnnl_engine_t
    dnnl_query_primitive_kind, ///< #dnnl_primitive_kind_t
    dnnl_query_num_of_inputs_s32,
    dnnl_query_num_of_outputs_s32,
    dnnl_query_time_estimate_f64,      ///< in seconds
    dnnl_query_memory_consumption_s64, ///< bytes needed beyond the arguments
    dnnl_query_scratchpad_engine,      ///< #dnnl_engine_t
    dnnl_query_impl_info_str,          ///< the implementation's name
    dnnl_query_reorder_src_engine,     ///< #dnnl_engine_t
    dnnl_query_reorder_dst_engine,     ///< #dnnl_engine_t
    dnnl_query_prop_kind,              ///< #dnnl_prop_kind_t
    dnnl_query_cache_blob_id_size_s64,
    dnnl_query_cache_blob_id, ///< `const uint8_t *`
    dnnl_query_strides,       ///< `const dnnl_dims_t *`; also to a memory descriptor
    dnnl_query_dilations,     ///< `const dnnl_dims_t *`
    dnnl_query_padding_l,     ///< `const dnnl_dims_t *`
    dnnl_query_padding_r,     ///< `const dnnl_dims_t *`
    dnnl_query_epsilon_f32,
    dnnl_query_flags,    ///< `unsigned`
    dnnl_query_alg_kind, ///< #dnnl_alg_kind_t
    dnnl_query_alpha_f32,
    dnnl_query_beta_f32,
    dnnl_query_axis_s32,
    dnnl_query_local_size_s64,
    dnnl_query_k_f32,
    dnnl_query_p_f32,
    dnnl_query_factors,         ///< `const float *`
    dnnl_query_cell_kind,       ///< #dnnl_alg_kind_t
    dnnl_query_direction,       ///< #dnnl_rnn_direction_t
    dnnl_query_activation_kind, ///< #dnnl_alg_kind_t
    dnnl_query_kernel,          ///< `const dnnl_dims_t *`
    dnnl_query_group_size_s64,

    // To a primitive descriptor, about its tensors. The index picks among those of one role.
    dnnl_query_some_md = 128, ///< only marks the start of this range
    dnnl_query_src_md,
    dnnl_query_diff_src_md,
    dnnl_query_weights_md, ///< the bias comes after the weights
    dnnl_query_diff_weights_md,
    dnnl_query_dst_md,
    dnnl_query_diff_dst_md,
    dnnl_query_workspace_md,
    dnnl_query_scratchpad_md,
    dnnl_query_exec_arg_md = 255, ///< the index is an argument, such as #DNNL_ARG_SRC

    // To a memory descriptor.
    dnnl_query_ndims_s32,
    dnnl_query_dims,                 ///< `const dnnl_dims_t *`
    dnnl_query_data_type,            ///< #dnnl_data_type_t
    dnnl_query_submemory_offset_s64, ///< of the first element, in elements
    dnnl_query_padded_dims,          ///< `const dnnl_dims_t *`
    dnnl_query_padded_offsets,       ///< `const dnnl_dims_t *`
    dnnl_query_format_kind,          ///< #dnnl_format_kind_t
    dnnl_query_inner_nblks_s32,      ///< the number of inner blocks
    dnnl_query_inner_blks,           ///< `const dnnl_dims_t *`: their sizes, outermost first
    dnnl_query_inner_idxs,           ///< `const dnnl_dims_t *`: their axes
    dnnl_query_sparse_encoding,      ///< #dnnl_sparse_encoding_t
    dnnl_query_nnz_s64,              ///< the number of stored values of a sparse tensor
    dnnl_query_num_handles_s32,      ///< the number of buffers

    dnnl_query_max = 0x7fff,
} dnnl_query_t;

/// The profilers that dnnl_set_jit_profiling_flags() can name.
#define DNNL_JIT_PROFILE_NONE 0u
#define DNNL_JIT_PROFILE_VTUNE 1u
#define DNNL_JIT_PROFILE_LINUX_PERFMAP 2u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP 4u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC 8u
#define DNNL_JIT_PROFILE_LINUX_PERF \
    (DNNL_JIT_PROFILE_LINUX_JITDUMP | DNNL_JIT_PROFILE_LINUX_PERFMAP)

/// An x86 instruction set. Its value has the bits of every set that it contains.
typedef enum {
    dnnl_cpu_isa_default = 0x0, ///< no limit, or no x86 processor
    dnnl_cpu_isa_sse41 = 0x1,
    dnnl_cpu_isa_avx = 0x3,
    dnnl_cpu_isa_avx2 = 0x7,
    dnnl_cpu_isa_avx2_vnni = 0xf,
    dnnl_cpu_isa_avx2_vnni_2 = 0x1f,
    dnnl_cpu_isa_avx512_core = 0x27,
    dnnl_cpu_isa_avx512_core_vnni = 0x67,
    dnnl_cpu_isa_avx512_core_bf16 = 0xe7,
    dnnl_cpu_isa_avx10_1_512 = 0x1ef,
    dnnl_cpu_isa_avx512_core_fp16 = dnnl_cpu_isa_avx10_1_512,
    dnnl_cpu_isa_avx10_1_512_amx = 0xfef,
    dnnl_cpu_isa_avx512_core_amx = dnnl_cpu_isa_avx10_1_512_amx,
    dnnl_cpu_isa_avx10_1_512_amx_fp16 = 0x1fef,
    dnnl_cpu_isa_avx512_core_amx_fp16 = dnnl_cpu_isa_avx10_1_512_amx_fp16,
    dnnl_cpu_isa_avx10_2 = 0x201ff,
    dnnl_cpu_isa_avx10_2_512 = dnnl_cpu_isa_avx10_2,
    dnnl_cpu_isa_avx10_2_amx_2 = 0x22fff,
    dnnl_cpu_isa_avx10_2_512_amx_2 = dnnl_cpu_isa_avx10_2_amx_2,
} dnnl_cpu_isa_t;

/// A preference within an instruction set.
typedef enum {
    dnnl_cpu_isa_no_hints = 0x0,
    dnnl_cpu_isa_prefer_ymm = 0x1, ///< 256-bit vectors, even where there are wider ones
} dnnl_cpu_isa_hints_t;

#endif
