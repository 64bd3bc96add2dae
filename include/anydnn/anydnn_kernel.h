/// @file
/// Your own kernels, on the same streams and memory objects as primitives.
///
/// There are two ways. An expression is elementwise work built from the library's formulas, and
/// becomes a primitive on any engine. A kernel is source code for a GPU engine. docs/kernels.md
/// describes the portable dialect, in which one source serves every driver.

#ifndef ANYDNN_ANYDNN_KERNEL_H
#define ANYDNN_ANYDNN_KERNEL_H

#include "anydnn/anydnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What a source is written in.
typedef enum {
    anydnn_language_portable = 1,
    anydnn_language_opencl = 2, ///< OpenCL C
    anydnn_language_cuda = 3,   ///< CUDA C++ for NVRTC; declare kernels `extern "C"`
    anydnn_language_hip = 4,    ///< HIP C++ for hiprtc; declare kernels `extern "C"`
} anydnn_language_t;

/// The text of some kernels, with definitions and options. It belongs to no engine.
typedef struct anydnn_source *anydnn_source_t;
typedef const struct anydnn_source *const_anydnn_source_t;

/// Makes a source with a copy of @p code.
DNNL_API dnnl_status_t anydnn_source_create(anydnn_source_t *source, anydnn_language_t language,
                                            const char *code);

/// Defines the macro @p name as an integer. Here and below, the last definition of a name holds.
DNNL_API dnnl_status_t anydnn_source_define_int(anydnn_source_t source, const char *name,
                                                int64_t value);

/// Defines the macro @p name as exactly this float.
DNNL_API dnnl_status_t anydnn_source_define_float(anydnn_source_t source, const char *name,
                                                  float value);

/// Defines the macro @p name as the C type that stores a @p type, and `NAME_bits` as its width. In
/// the portable dialect `decode_NAME(x)` gives such an element's value, and `encode_NAME(x)` rounds
/// a float to one. The types are f32, f16, bf16, the two f8 types, s32, s8 and u8.
DNNL_API dnnl_status_t anydnn_source_define_type(anydnn_source_t source, const char *name,
                                                 dnnl_data_type_t type);

/// Adds @p options for the device's compiler, separated by spaces.
DNNL_API dnnl_status_t anydnn_source_add_options(anydnn_source_t source, const char *options);

/// Frees @p source, which may be NULL. Kernels made from it live on.
DNNL_API dnnl_status_t anydnn_source_destroy(anydnn_source_t source);

/// A compiled entry point on a GPU engine. Many threads may launch one at once.
typedef struct anydnn_kernel *anydnn_kernel_t;
typedef const struct anydnn_kernel *const_anydnn_kernel_t;

/// Compiles @p source, unless a cache has it, and makes the kernel called @p name. If it does not
/// compile, the status is #dnnl_runtime_error and anydnn_last_error() has the compiler's log.
DNNL_API dnnl_status_t anydnn_kernel_create(anydnn_kernel_t *kernel, dnnl_engine_t engine,
                                            const_anydnn_source_t source, const char *name);

/// Makes @p count kernels from one compile: all of them, or none.
DNNL_API dnnl_status_t anydnn_kernel_create_bundle(anydnn_kernel_t *kernels, dnnl_engine_t engine,
                                                   const_anydnn_source_t source, int count,
                                                   const char *const *names);

/// Makes the kernel called @p name from the @p size bytes of a cubin, PTX or OpenCL program binary.
/// They go to the driver unchecked.
DNNL_API dnnl_status_t anydnn_kernel_create_from_binary(anydnn_kernel_t *kernel,
                                                        dnnl_engine_t engine, const char *name,
                                                        size_t size, const uint8_t *code);

/// Makes a kernel from what anydnn_kernel_get_cache_blob() wrote. A blob that is truncated, damaged
/// or for another device or driver is refused.
DNNL_API dnnl_status_t anydnn_kernel_create_from_cache_blob(anydnn_kernel_t *kernel,
                                                            dnnl_engine_t engine, size_t size,
                                                            const uint8_t *cache_blob);

/// Gives the name of @p kernel, which lasts as long as it does.
DNNL_API dnnl_status_t anydnn_kernel_get_name(const_anydnn_kernel_t kernel, const char **name);

/// Writes the device's binary that holds @p kernel. With a NULL @p code, only writes the @p size
/// that it needs.
DNNL_API dnnl_status_t anydnn_kernel_get_binary(const_anydnn_kernel_t kernel, size_t *size,
                                                uint8_t *code);

/// Serialises @p kernel. With a NULL @p cache_blob, only writes the @p size that it needs.
DNNL_API dnnl_status_t anydnn_kernel_get_cache_blob(const_anydnn_kernel_t kernel, size_t *size,
                                                    uint8_t *cache_blob);

/// One argument of a launch: the buffer of @p memory, or if that is NULL, @p size bytes at @p
/// value.
typedef struct {
    dnnl_memory_t memory;
    const void *value;
    size_t size;
} anydnn_kernel_arg_t;

/// Queues a portable @p kernel with a work-item for each element of @p memory_desc, whose layout
/// has no blocks. The kernel's first parameter is a `dispatch_range`, and @p args fill the rest.
DNNL_API dnnl_status_t anydnn_kernel_dispatch(const_anydnn_kernel_t kernel, dnnl_stream_t stream,
                                              const_dnnl_memory_desc_t memory_desc, int nargs,
                                              const anydnn_kernel_arg_t *args);

/// Queues @p kernel with this many work-groups along x, y and z: under 2^31 along x, and under 2^16
/// along the others. A NULL @p group_size means the size that the kernel declares, or else the
/// largest that it can have, along x.
DNNL_API dnnl_status_t anydnn_kernel_launch(const_anydnn_kernel_t kernel, dnnl_stream_t stream,
                                            const int64_t groups[3], const int group_size[3],
                                            int nargs, const anydnn_kernel_arg_t *args);

/// Frees @p kernel, which may be NULL.
DNNL_API dnnl_status_t anydnn_kernel_destroy(anydnn_kernel_t kernel);

/// An elementwise computation, built value by value. Values are f32, whatever the tensors' types.
typedef struct anydnn_expression *anydnn_expression_t;
typedef const struct anydnn_expression *const_anydnn_expression_t;

/// Names a value within its expression. There may be 64, over 16 loads and 16 stores.
typedef int anydnn_value_t;

/// Makes an empty expression.
DNNL_API dnnl_status_t anydnn_expression_create(anydnn_expression_t *expression);

/// Adds the element of a tensor. Load number i is the argument `DNNL_ARG_MULTIPLE_SRC + i`. The
/// tensor has the rank of those stored, and is broadcast along its axes of length 1.
DNNL_API dnnl_status_t anydnn_expression_load(anydnn_expression_t expression,
                                              anydnn_value_t *result,
                                              const_dnnl_memory_desc_t memory_desc);

/// Adds a constant.
DNNL_API dnnl_status_t anydnn_expression_constant(anydnn_expression_t expression,
                                                  anydnn_value_t *result, float constant);

/// Adds a function of @p x, as the eltwise primitive has it.
DNNL_API dnnl_status_t anydnn_expression_eltwise(anydnn_expression_t expression,
                                                 anydnn_value_t *result, dnnl_alg_kind_t algorithm,
                                                 anydnn_value_t x, float alpha, float beta);

/// Adds a function of @p x and @p y, as the binary primitive has it.
DNNL_API dnnl_status_t anydnn_expression_binary(anydnn_expression_t expression,
                                                anydnn_value_t *result, dnnl_alg_kind_t algorithm,
                                                anydnn_value_t x, anydnn_value_t y);

/// Adds a value that is @p x where @p condition is not 0, and @p y elsewhere.
DNNL_API dnnl_status_t anydnn_expression_select(anydnn_expression_t expression,
                                                anydnn_value_t *result, anydnn_value_t condition,
                                                anydnn_value_t x, anydnn_value_t y);

/// Writes @p value to a tensor. Store number i is the argument `DNNL_ARG_MULTIPLE_DST + i`. All
/// have the same dimensions. One may share the memory of a load that has its descriptor.
DNNL_API dnnl_status_t anydnn_expression_store(anydnn_expression_t expression,
                                               const_dnnl_memory_desc_t memory_desc,
                                               anydnn_value_t value);

/// Describes the primitive that computes @p expression in one pass. Its kind is
/// #dnnl_undefined_primitive.
DNNL_API dnnl_status_t anydnn_expression_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine,
    const_anydnn_expression_t expression, const_dnnl_primitive_attr_t attr);

/// Frees @p expression, which may be NULL. What was made from it lives on.
DNNL_API dnnl_status_t anydnn_expression_destroy(anydnn_expression_t expression);

#ifdef __cplusplus
}
#endif

#endif
