/* The part of rocBLAS and of MIOpen that we use. tests/hip/prototypes.c holds it against AMD's
 * headers. */
#pragma once

#include "driver/hip/api.h"

#include <stdint.h>

typedef struct _rocblas_handle *blas_handle; // NOLINT(bugprone-reserved-identifier): AMD's name
typedef struct miopenHandle *miopen_handle;
typedef struct miopenTensorDescriptor *miopen_tensor;
typedef struct miopenConvolutionDescriptor *miopen_filtering;

typedef struct {
    float time;
    size_t workspace_size;
    uint64_t solution_id;
    hip_enum algorithm;
} miopen_solution;

/* clang-format off */
#define ROCBLAS_CONSTANTS(X)               \
    X(rocblas_status_success, 0)           \
    X(rocblas_status_memory_error, 5)      \
    X(rocblas_status_perf_degraded, 7)     \
    X(rocblas_operation_none, 111)         \
    X(rocblas_operation_transpose, 112)    \
    X(rocblas_datatype_f16_r, 150)         \
    X(rocblas_datatype_f32_r, 151)         \
    X(rocblas_datatype_f64_r, 152)         \
    X(rocblas_datatype_bf16_r, 168)        \
    X(rocblas_atomics_not_allowed, 0)      \
    X(rocblas_gemm_algo_standard, 0)

#define ROCBLAS_FUNCTIONS(X)                                                                       \
    X(rocblas_status_to_string, const char *, hip_result)                                          \
    X(rocblas_create_handle, hip_result, blas_handle *)                                            \
    X(rocblas_destroy_handle, hip_result, blas_handle)                                             \
    X(rocblas_set_stream, hip_result, blas_handle, hip_stream)                                     \
    X(rocblas_set_atomics_mode, hip_result, blas_handle, hip_enum)                                 \
    X(rocblas_set_workspace, hip_result, blas_handle, void *, size_t)                              \
    X(rocblas_gemm_strided_batched_ex, hip_result, blas_handle, hip_enum, hip_enum, int32_t,       \
      int32_t, int32_t, const void *, const void *, hip_enum, int32_t, int64_t, const void *,      \
      hip_enum, int32_t, int64_t, const void *, const void *, hip_enum, int32_t, int64_t, void *,  \
      hip_enum, int32_t, int64_t, int32_t, hip_enum, hip_enum, int32_t, uint32_t)

#define MIOPEN_CONSTANTS(X)                \
    X(miopenStatusSuccess, 0)              \
    X(miopenStatusAllocFailed, 4)          \
    X(miopenHalf, 0)                       \
    X(miopenFloat, 1)                      \
    X(miopenBFloat16, 5)                   \
    X(miopenConvolution, 0)                \
    X(miopenConvolutionAlgoGEMM, 0)

/* Older releases take the lists of numbers without const. */
#ifndef MIOPEN_NUMBERS
#define MIOPEN_NUMBERS const int *
#endif
#ifndef MIOPEN_SOLUTION
#define MIOPEN_SOLUTION miopen_solution
#endif
#define MIOPEN_FUNCTIONS(X)                                                                        \
    X(miopenGetErrorString, const char *, hip_result)                                              \
    X(miopenCreateWithStream, hip_result, miopen_handle *, hip_stream)                             \
    X(miopenDestroy, hip_result, miopen_handle)                                                    \
    X(miopenSetStream, hip_result, miopen_handle, hip_stream)                                      \
    X(miopenCreateTensorDescriptor, hip_result, miopen_tensor *)                                   \
    X(miopenSetTensorDescriptor, hip_result, miopen_tensor, hip_enum, int, MIOPEN_NUMBERS,         \
      MIOPEN_NUMBERS)                                                                              \
    X(miopenDestroyTensorDescriptor, hip_result, miopen_tensor)                                    \
    X(miopenCreateConvolutionDescriptor, hip_result, miopen_filtering *)                           \
    X(miopenInitConvolutionNdDescriptor, hip_result, miopen_filtering, int, MIOPEN_NUMBERS,        \
      MIOPEN_NUMBERS, MIOPEN_NUMBERS, hip_enum)                                                    \
    X(miopenSetConvolutionGroupCount, hip_result, miopen_filtering, int)                           \
    X(miopenDestroyConvolutionDescriptor, hip_result, miopen_filtering)                            \
    X(miopenConvolutionForwardGetSolution, hip_result, miopen_handle, miopen_tensor,               \
      miopen_tensor, miopen_filtering, miopen_tensor, size_t, size_t *, MIOPEN_SOLUTION *)         \
    X(miopenConvolutionForwardCompileSolution, hip_result, miopen_handle, miopen_tensor,           \
      miopen_tensor, miopen_filtering, miopen_tensor, uint64_t)                                    \
    X(miopenConvolutionForwardImmediate, hip_result, miopen_handle, miopen_tensor, const void *,   \
      miopen_tensor, const void *, miopen_filtering, miopen_tensor, void *, void *, size_t,        \
      uint64_t)
/* clang-format on */

#ifndef ROCBLAS_VERSION_MAJOR
enum { ROCBLAS_CONSTANTS(ROCM_CONSTANT) };
#endif
#ifndef MIOPEN_GUARD_MIOPEN_H_
enum { MIOPEN_CONSTANTS(ROCM_CONSTANT) };
#endif
