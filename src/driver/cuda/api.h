/* The part of CUDA's driver API and of NVRTC that we use, so that building needs no toolkit.
 * tests/cuda/prototypes.c holds all of it against the vendor's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned cuda_result, cuda_enum;
typedef unsigned long long cuda_address;
typedef struct CUctx_st *cuda_context_handle;
typedef struct CUstream_st *cuda_stream;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_function;
typedef struct CUgraph_st *cuda_graph;
typedef struct CUgraphExec_st *cuda_runnable_graph;
typedef struct _nvrtcProgram *nvrtc_program; // NOLINT(bugprone-reserved-identifier): NVIDIA's name
struct CUuuid_st;                            /* 16 bytes */
struct CUtensorMap_st;                       /* tensor_map */
struct CUlaunchConfig_st;                    /* cuda_launch_config */

typedef struct {
    cuda_enum id;
    _Alignas(8) unsigned value[16];
} cuda_launch_attribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    cuda_stream stream;
    cuda_launch_attribute *attributes;
    unsigned attribute_count;
} cuda_launch_config;

/* clang-format off */
#define CUDA_CONSTANTS(X)                                        \
    X(CUDA_SUCCESS, 0)                                           \
    X(CUDA_ERROR_INVALID_VALUE, 1)                               \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                               \
    X(CUDA_ERROR_NOT_FOUND, 500)                                 \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)              \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)        \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                         \
    X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                        \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                 \
    X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)           \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                     \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
    X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88)            \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                    \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)        \
    X(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                  \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)  \
    X(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 14)  \
    X(CU_SHAREDMEM_CARVEOUT_MAX_SHARED, 100)                     \
    X(CU_STREAM_DEFAULT, 0)                                      \
    X(CU_STREAM_NON_BLOCKING, 1)                                 \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                         \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                          \
    X(CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                          \
    X(CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                         \
    X(CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                         \
    X(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 11)                      \
    X(CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                          \
    X(CU_TENSOR_MAP_SWIZZLE_NONE, 0)                             \
    X(CU_TENSOR_MAP_SWIZZLE_32B, 1)                              \
    X(CU_TENSOR_MAP_SWIZZLE_64B, 2)                              \
    X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                             \
    X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                     \
    X(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)

/* Each function, with the suffix of its symbol and its parameters. All return a cuda_result. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, , unsigned)                                                                          \
    X(cuDriverGetVersion, , int *)                                                                 \
    X(cuGetErrorName, , cuda_result, const char **)                                                \
    X(cuDeviceGetCount, , int *)                                                                   \
    X(cuDeviceGet, , int *, int)                                                                   \
    X(cuDeviceGetName, , char *, int, int)                                                         \
    X(cuDeviceGetUuid, _v2, struct CUuuid_st *, int)                                               \
    X(cuDeviceGetAttribute, , int *, cuda_enum, int)                                               \
    X(cuDeviceTotalMem, _v2, size_t *, int)                                                        \
    X(cuDevicePrimaryCtxRetain, , cuda_context_handle *, int)                                      \
    X(cuDevicePrimaryCtxRelease, _v2, int)                                                         \
    X(cuCtxGetCurrent, , cuda_context_handle *)                                                    \
    X(cuCtxGetId, , cuda_context_handle, unsigned long long *)                                     \
    X(cuCtxGetDevice, , int *)                                                                     \
    X(cuCtxPushCurrent, _v2, cuda_context_handle)                                                  \
    X(cuCtxPopCurrent, _v2, cuda_context_handle *)                                                 \
    X(cuMemAlloc, _v2, cuda_address *, size_t)                                                     \
    X(cuMemFree, _v2, cuda_address)                                                                \
    X(cuMemcpyHtoDAsync, _v2, cuda_address, const void *, size_t, cuda_stream)                     \
    X(cuMemcpyDtoHAsync, _v2, void *, cuda_address, size_t, cuda_stream)                           \
    X(cuStreamCreate, , cuda_stream *, unsigned)                                                   \
    X(cuStreamDestroy, _v2, cuda_stream)                                                           \
    X(cuStreamSynchronize, , cuda_stream)                                                          \
    X(cuStreamGetCtx, , cuda_stream, cuda_context_handle *)                                        \
    X(cuStreamIsCapturing, , cuda_stream, cuda_enum *)                                             \
    X(cuStreamBeginCapture, _v2, cuda_stream, cuda_enum)                                           \
    X(cuStreamEndCapture, , cuda_stream, cuda_graph *)                                             \
    X(cuThreadExchangeStreamCaptureMode, , cuda_enum *)                                            \
    X(cuGraphInstantiateWithFlags, , cuda_runnable_graph *, cuda_graph, unsigned long long)        \
    X(cuGraphLaunch, , cuda_runnable_graph, cuda_stream)                                           \
    X(cuGraphDestroy, , cuda_graph)                                                                \
    X(cuGraphExecDestroy, , cuda_runnable_graph)                                                   \
    X(cuModuleLoadData, , cuda_module *, const void *)                                             \
    X(cuModuleUnload, , cuda_module)                                                               \
    X(cuModuleGetFunction, , cuda_function *, cuda_module, const char *)                           \
    X(cuFuncGetAttribute, , int *, cuda_enum, cuda_function)                                       \
    X(cuFuncSetAttribute, , cuda_function, cuda_enum, int)                                         \
    X(cuLaunchKernelEx, , const struct CUlaunchConfig_st *, cuda_function, void **, void **)       \
    X(cuTensorMapEncodeTiled, , struct CUtensorMap_st *, cuda_enum, uint32_t, void *,              \
      const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *, cuda_enum,           \
      cuda_enum, cuda_enum, cuda_enum)                                                             \
    X(cuTensorMapEncodeIm2col, , struct CUtensorMap_st *, cuda_enum, uint32_t, void *,             \
      const uint64_t *, const uint64_t *, const int *, const int *, uint32_t, uint32_t,            \
      const uint32_t *, cuda_enum, cuda_enum, cuda_enum, cuda_enum)                                \
    X(cuTensorMapReplaceAddress, , struct CUtensorMap_st *, void *)

/* Drivers before CUDA 12.4 lack it. */
#define CUDA_OPTIONAL_FUNCTIONS(X) X(cuFuncGetParamInfo, , cuda_function, size_t, size_t *, size_t *)

/* In the order of rtc_library. */
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion, , int *, int *)                                                                \
    X(nvrtcCreateProgram, , nvrtc_program *, const char *, const char *, int,                      \
      const char *const *, const char *const *)                                                    \
    X(nvrtcCompileProgram, , nvrtc_program, int, const char *const *)                              \
    X(nvrtcGetProgramLogSize, , nvrtc_program, size_t *)                                           \
    X(nvrtcGetProgramLog, , nvrtc_program, char *)                                                 \
    X(nvrtcGetCUBINSize, , nvrtc_program, size_t *)                                                \
    X(nvrtcGetCUBIN, , nvrtc_program, char *)                                                      \
    X(nvrtcDestroyProgram, , nvrtc_program *)
#define NVRTC_PTX_FUNCTIONS(X)                                                                     \
    X(nvrtcGetPTXSize, , nvrtc_program, size_t *)                                                  \
    X(nvrtcGetPTX, , nvrtc_program, char *)                                                        \
    X(nvrtcGetNumSupportedArchs, , int *)                                                          \
    X(nvrtcGetSupportedArchs, , int *)
/* clang-format on */

#define CUDA_POINTER(name, suffix, ...) cuda_result (*(name))(__VA_ARGS__);
#define CUDA_SYMBOL(name, suffix, ...) #name #suffix,

#ifndef CUDA_VERSION
#define CUDA_CONSTANT(name, value) name = (value),
enum { CUDA_CONSTANTS(CUDA_CONSTANT) };
#endif
