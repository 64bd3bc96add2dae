/* The part of HIP and of hiprtc that we use, so that building needs no ROCm.
 * tests/hip/prototypes.c holds all of it against AMD's headers. */
#pragma once

#include <stddef.h>

typedef unsigned hip_result, hip_enum;
typedef struct ihipCtx_t *hip_context_handle;
typedef struct ihipStream_t *hip_stream;
typedef struct ihipModule_t *hip_module;
typedef struct ihipModuleSymbol_t *hip_function;
typedef struct ihipGraph *hip_graph;
typedef struct hipGraphExec *hip_runnable_graph;
typedef struct _hiprtcProgram *hiprtc_program; // NOLINT(bugprone-reserved-identifier): AMD's name

/* hipDeviceProp_t, as ROCm 5 has it and as it has been since. Only there is the chip's name. */
typedef struct {
    _Alignas(8) char before[396];
    char target[256];
    char after[140];
} hip_properties_5;

typedef struct {
    _Alignas(8) char before[1160];
    char target[256];
    char after[56];
} hip_properties_6;

/* clang-format off */
#define HIP_CONSTANTS(X)                             \
    X(hipSuccess, 0)                                 \
    X(hipErrorInvalidValue, 1)                       \
    X(hipErrorOutOfMemory, 2)                        \
    X(hipErrorNoDevice, 100)                         \
    X(hipErrorInvalidDevice, 101)                    \
    X(hipErrorNotFound, 500)                         \
    X(hipDeviceAttributeL2CacheSize, 19)             \
    X(hipDeviceAttributeMaxThreadsPerBlock, 56)      \
    X(hipDeviceAttributeMultiprocessorCount, 63)     \
    X(hipDeviceAttributePageableMemoryAccess, 65)    \
    X(hipDeviceAttributePciBusId, 67)                \
    X(hipDeviceAttributePciDeviceId, 68)             \
    X(hipDeviceAttributeMaxSharedMemoryPerBlock, 74) \
    X(hipDeviceAttributeWarpSize, 87)                \
    X(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)   \
    X(hipMemcpyHostToDevice, 1)                      \
    X(hipMemcpyDeviceToHost, 2)                      \
    X(hipStreamCaptureModeRelaxed, 2)                \
    X(hipStreamCaptureStatusNone, 0)
#define HIP_STREAM_NON_BLOCKING 1

/* Each function, with its result and its parameters. */
#define HIP_FUNCTIONS(X)                                                                           \
    X(hipInit, hip_result, unsigned)                                                               \
    X(hipRuntimeGetVersion, hip_result, int *)                                                     \
    X(hipGetErrorName, const char *, hip_result)                                                   \
    X(hipGetLastError, hip_result, void)                                                           \
    X(hipGetDeviceCount, hip_result, int *)                                                        \
    X(hipGetDevice, hip_result, int *)                                                             \
    X(hipSetDevice, hip_result, int)                                                               \
    X(hipDeviceGetName, hip_result, char *, int, int)                                              \
    X(hipDeviceGetAttribute, hip_result, int *, hip_enum, int)                                     \
    X(hipDeviceTotalMem, hip_result, size_t *, int)                                                \
    X(hipDevicePrimaryCtxRetain, hip_result, hip_context_handle *, int)                            \
    X(hipMalloc, hip_result, void **, size_t)                                                      \
    X(hipFree, hip_result, void *)                                                                 \
    X(hipMemcpyAsync, hip_result, void *, const void *, size_t, hip_enum, hip_stream)              \
    X(hipStreamCreateWithFlags, hip_result, hip_stream *, unsigned)                                \
    X(hipStreamDestroy, hip_result, hip_stream)                                                    \
    X(hipStreamSynchronize, hip_result, hip_stream)                                                \
    X(hipGetStreamDeviceId, int, hip_stream)                                                       \
    X(hipStreamIsCapturing, hip_result, hip_stream, hip_enum *)                                    \
    X(hipStreamBeginCapture, hip_result, hip_stream, hip_enum)                                     \
    X(hipStreamEndCapture, hip_result, hip_stream, hip_graph *)                                    \
    X(hipThreadExchangeStreamCaptureMode, hip_result, hip_enum *)                                  \
    X(hipGraphInstantiateWithFlags, hip_result, hip_runnable_graph *, hip_graph,                   \
      unsigned long long)                                                                          \
    X(hipGraphLaunch, hip_result, hip_runnable_graph, hip_stream)                                  \
    X(hipGraphDestroy, hip_result, hip_graph)                                                      \
    X(hipGraphExecDestroy, hip_result, hip_runnable_graph)                                         \
    X(hipModuleLoadData, hip_result, hip_module *, const void *)                                   \
    X(hipModuleUnload, hip_result, hip_module)                                                     \
    X(hipModuleGetFunction, hip_result, hip_function *, hip_module, const char *)                  \
    X(hipFuncGetAttribute, hip_result, int *, hip_enum, hip_function)                              \
    X(hipModuleLaunchKernel, hip_result, hip_function, unsigned, unsigned, unsigned, unsigned,     \
      unsigned, unsigned, unsigned, hip_stream, void **, void **)

/* Each takes a pointer to its kind of properties, and a device. */
#define HIP_PROPERTIES_5_SYMBOL "hipGetDeviceProperties"
#define HIP_PROPERTIES_6_SYMBOL "hipGetDevicePropertiesR0600"

/* In the order of rtc_library. ROCm 7 made the lists of texts const. */
#ifndef HIPRTC_TEXTS
#define HIPRTC_TEXTS const char *const *
#endif
#define HIPRTC_FUNCTIONS(X)                                                                        \
    X(hiprtcVersion, hip_result, int *, int *)                                                     \
    X(hiprtcCreateProgram, hip_result, hiprtc_program *, const char *, const char *, int,          \
      HIPRTC_TEXTS, HIPRTC_TEXTS)                                                                  \
    X(hiprtcCompileProgram, hip_result, hiprtc_program, int, HIPRTC_TEXTS)                         \
    X(hiprtcGetProgramLogSize, hip_result, hiprtc_program, size_t *)                               \
    X(hiprtcGetProgramLog, hip_result, hiprtc_program, char *)                                     \
    X(hiprtcGetCodeSize, hip_result, hiprtc_program, size_t *)                                     \
    X(hiprtcGetCode, hip_result, hiprtc_program, char *)                                           \
    X(hiprtcDestroyProgram, hip_result, hiprtc_program *)
/* clang-format on */

#define ROCM_POINTER(name, result, ...) result (*(name))(__VA_ARGS__);
#define ROCM_SYMBOL(name, ...) #name,
#define ROCM_CONSTANT(name, value) name = (value),

#ifndef HIP_VERSION
enum { HIP_CONSTANTS(ROCM_CONSTANT) };
#endif
