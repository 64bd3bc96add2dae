/// @file
/// The types of dnnl_ocl.h.

#ifndef ONEAPI_DNNL_DNNL_OCL_TYPES_H
#define ONEAPI_DNNL_DNNL_OCL_TYPES_H

/// What the handle of a memory object on an OpenCL engine is.
typedef enum {
    dnnl_ocl_interop_usm,    ///< a pointer from cl_intel_unified_shared_memory
    dnnl_ocl_interop_buffer, ///< a `cl_mem`, as with dnnl_memory_create()
} dnnl_ocl_interop_memory_kind_t;

#endif
