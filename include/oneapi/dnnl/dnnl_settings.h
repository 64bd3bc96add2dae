/// @file
/// Settings of the process.

#ifndef ONEAPI_DNNL_DNNL_SETTINGS_H
#define ONEAPI_DNNL_DNNL_SETTINGS_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Gives the number of primitives that are kept for reuse.
DNNL_API dnnl_status_t dnnl_get_primitive_cache_capacity(int *capacity);

/// Keeps at most @p capacity primitives for reuse, dropping those unused for longest. 0 turns the
/// cache off. Overrides ONEDNN_PRIMITIVE_CACHE_CAPACITY.
DNNL_API dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity);

/// Saves the source and binary of each GPU program in the current folder. Overrides
/// ONEDNN_JIT_DUMP.
DNNL_API dnnl_status_t dnnl_set_jit_dump(int enable);

/// Names the profilers to tell of generated CPU code, with DNNL_JIT_PROFILE_* @p flags. anydnn
/// generates none.
DNNL_API dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags);

/// Names the folder for perf's records of generated CPU code. anydnn generates none.
DNNL_API dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char *dir);

/// Keeps the CPU engine within @p isa, in place of ONEDNN_MAX_CPU_ISA. Call it once, before any
/// other function.
DNNL_API dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa);

/// Returns the best instruction set that the processor has and the limit allows.
DNNL_API dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void);

/// States a preference to the CPU engine. Call it once, before any other function.
DNNL_API dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t isa_hints);

/// Returns the preference in force.
DNNL_API dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints(void);

#ifdef __cplusplus
}
#endif

#endif
