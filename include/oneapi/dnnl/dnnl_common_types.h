/// @file
/// Statuses, element types, dimensions, engines and streams.

#ifndef ONEAPI_DNNL_DNNL_COMMON_TYPES_H
#define ONEAPI_DNNL_DNNL_COMMON_TYPES_H

#include "oneapi/dnnl/dnnl_config.h"

#include <stddef.h>
#include <stdint.h>

/// How a call ended. After a failure, anydnn_last_error() gives the cause.
typedef enum {
    dnnl_success = 0,
    dnnl_out_of_memory = 1,     ///< on the host or the device
    dnnl_invalid_arguments = 2, ///< the request makes no sense
    dnnl_unimplemented = 3,     ///< it makes sense, but nothing here serves it
    dnnl_last_impl_reached = 4, ///< there is no further implementation
    dnnl_runtime_error = 5,     ///< the device or its driver failed
    dnnl_not_required = 6,      ///< the primitive has no use for what was asked about
    dnnl_invalid_graph = 7,     ///< this and the rest belong to oneDNN's graph API
    dnnl_invalid_graph_op = 8,
    dnnl_invalid_shape = 9,
    dnnl_invalid_data_type = 10,
} dnnl_status_t;

/// The type of a tensor's elements. In eXmY, X counts the bits of the exponent and Y those of the
/// fraction. The 4-bit types go two to a byte, the first in the low half.
typedef enum {
    dnnl_data_type_undef = 0,
    dnnl_f16 = 1,  ///< IEEE binary16
    dnnl_bf16 = 2, ///< the upper half of a binary32
    dnnl_f32 = 3,
    dnnl_s32 = 4,
    dnnl_s8 = 5,
    dnnl_u8 = 6,
    dnnl_f64 = 7,
    dnnl_boolean = 8, ///< for oneDNN's graph API; no memory descriptor takes it
    dnnl_f8_e5m2 = 9,
    dnnl_f8_e4m3 = 10,
    dnnl_s4 = 11,
    dnnl_u4 = 12,
    dnnl_e8m0 = 13, ///< a power of two, for scales
    dnnl_f4_e2m1 = 14,
    dnnl_f4_e3m0 = 15, ///< withdrawn; no memory descriptor takes it
    dnnl_s64 = 16,
    dnnl_data_type_max = 0x7fff,
} dnnl_data_type_t;

/// The highest rank of a tensor.
#define DNNL_MAX_NDIMS 12

/// A length, stride or index, counted in elements.
typedef int64_t dnnl_dim_t;

/// One value for each axis. Functions read only as many as the tensor has.
typedef dnnl_dim_t dnnl_dims_t[DNNL_MAX_NDIMS];

/// How far a primitive may narrow its floating-point inputs to compute faster. It is never obliged
/// to.
typedef enum {
    dnnl_fpmath_mode_strict, ///< not at all
    dnnl_fpmath_mode_bf16,   ///< to bf16, or a type that holds it
    dnnl_fpmath_mode_f16,    ///< to f16, or a type that holds it
    dnnl_fpmath_mode_any,    ///< to any of the three
    dnnl_fpmath_mode_tf32,   ///< to f32's exponent with f16's fraction
} dnnl_fpmath_mode_t;

/// The type that sums are kept in.
typedef enum {
    dnnl_accumulation_mode_strict,  ///< s32 for integers, f64 for f64, otherwise f32
    dnnl_accumulation_mode_relaxed, ///< the same, but partial sums may be rounded on the way
    dnnl_accumulation_mode_any,     ///< the source's or destination's type, or a wider one
    dnnl_accumulation_mode_s32,
    dnnl_accumulation_mode_f32,
    dnnl_accumulation_mode_f16,
} dnnl_accumulation_mode_t;

/// The class of a device.
typedef enum {
    dnnl_any_engine, ///< unspecified
    dnnl_cpu,
    dnnl_gpu,
} dnnl_engine_kind_t;

/// A device. Memory, streams and primitives each belong to one.
typedef struct dnnl_engine *dnnl_engine_t;

/// How a stream orders its work.
typedef enum {
    dnnl_stream_in_order = 0x1U,     ///< each primitive sees the results of those before it
    dnnl_stream_out_of_order = 0x2U, ///< only waiting orders them
    dnnl_stream_default_flags = dnnl_stream_in_order,
    dnnl_stream_flags_max = 0x7fff,
} dnnl_stream_flags_t;

/// A queue of work on an engine.
typedef struct dnnl_stream *dnnl_stream_t;
typedef const struct dnnl_stream *const_dnnl_stream_t;

/// What dnnl_version() returns.
typedef struct {
    int major;
    int minor;
    int patch;
    const char *hash;     ///< names the build
    unsigned cpu_runtime; ///< #DNNL_CPU_RUNTIME
    unsigned gpu_runtime; ///< #DNNL_GPU_RUNTIME
} dnnl_version_t;

/// In place of a buffer: the memory object has none yet.
#define DNNL_MEMORY_NONE (NULL)

/// In place of a buffer: the memory object allocates one, and owns it.
#define DNNL_MEMORY_ALLOCATE ((void *)(size_t)-1)

#endif
