/// @file
/// How the library is built, as oneDNN's macros express it.

#ifndef ONEAPI_DNNL_DNNL_CONFIG_H
#define ONEAPI_DNNL_DNNL_CONFIG_H

/// Marks a function that the library exports.
#define DNNL_API __attribute__((visibility("default")))

/// Makes the compiler warn where the marked name is used.
#define DNNL_DEPRECATED __attribute__((deprecated))

/// The runtimes that an engine can be built on.
#define DNNL_RUNTIME_NONE 0u
#define DNNL_RUNTIME_SEQ 1u
#define DNNL_RUNTIME_OMP 2u
#define DNNL_RUNTIME_TBB 4u
#define DNNL_RUNTIME_THREADPOOL 8u
#define DNNL_RUNTIME_OCL 256u
#define DNNL_RUNTIME_SYCL 512u
#define DNNL_RUNTIME_DPCPP DNNL_RUNTIME_SYCL
#define DNNL_RUNTIME_ZE 1024u

/// The makers of GPUs that a build can be meant for.
#define DNNL_VENDOR_NONE 0u
#define DNNL_VENDOR_INTEL 1u
#define DNNL_VENDOR_NVIDIA 2u
#define DNNL_VENDOR_AMD 4u
#define DNNL_VENDOR_GENERIC 8u

/// The CPU engine's threads are OpenMP's.
#define DNNL_CPU_THREADING_RUNTIME DNNL_RUNTIME_OMP
#define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP

/// One build serves every GPU. There is no value for CUDA or HIP, so OpenCL stands for them all.
#define DNNL_GPU_RUNTIME DNNL_RUNTIME_OCL
#define DNNL_GPU_VENDOR DNNL_VENDOR_GENERIC

/// oneDNN's experimental grouped memory is absent.
#define DNNL_EXPERIMENTAL_GROUPED_MEMORY 0

#endif
