/// @file
/// What anydnn adds to oneDNN's API: error messages, device facts, the disk cache and recording.

#ifndef ANYDNN_ANYDNN_H
#define ANYDNN_ANYDNN_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Returns the calling thread's last failure as a sentence, or "" if it has had none. The text is
/// meaningful after a call that failed, and lasts until the thread next calls the library.
DNNL_API const char *anydnn_last_error(void);

/// Facts about an engine's device. The suffix is the type of the result: `const char *` for `str`,
/// valid while the engine lives, and `int64_t` for `s64`.
typedef enum {
    anydnn_query_name_str = 1,   ///< "NVIDIA H100 80GB HBM3"
    anydnn_query_driver_str = 2, ///< "cpu", "cuda", "hip", "opencl" or "opencl-cpu"
    anydnn_query_driver_version_str = 3,
    anydnn_query_architecture_str = 4,  ///< "sm_90", or "" where it is unknown
    anydnn_query_compute_units_s64 = 5, ///< each runs whole work-groups: an SM, a CU, an Xe-core
    anydnn_query_memory_s64 = 6,        ///< bytes of device memory
    anydnn_query_matrix_units_s64 = 7,  ///< 1 if it has matrix units for f16 and bf16
    anydnn_query_vendor_str = 8,
    anydnn_query_architecture_name_str = 9, ///< "Hopper", or "" where it is unknown
    anydnn_query_extensions_str = 10,       ///< OpenCL's, separated by spaces
    anydnn_query_index_s64 = 11, ///< for dnnl_engine_create(); -1 if the device is not listed
    anydnn_query_largest_allocation_s64 = 12, ///< in bytes
    anydnn_query_cache_s64 = 13,              ///< bytes of the last level of cache
    anydnn_query_local_memory_s64 = 14,       ///< bytes that one work-group may declare
    anydnn_query_max_group_size_s64 = 15,
    anydnn_query_sub_group_sizes_s64 = 16,    ///< ORed together: 8 | 16 | 32; 0 without sub-groups
    anydnn_query_block_reads_s64 = 17,        ///< 1 if a sub-group can read a block with one call
    anydnn_query_large_registers_s64 = 18,    ///< 1 if kernels can trade threads for registers
    anydnn_query_non_uniform_groups_s64 = 19, ///< 1 if the last work-group may be smaller
    anydnn_query_system_memory_s64 = 20,      ///< 1 if kernels can reach what malloc() gives
    anydnn_query_f16_accumulation_s64 = 21,   ///< 1 if sums may be kept in f16
    anydnn_query_max = 0x7fff,
} anydnn_query_t;

/// Writes the fact @p what about the device of @p engine to @p result.
DNNL_API dnnl_status_t anydnn_engine_query(dnnl_engine_t engine, anydnn_query_t what, void *result);

/// Kernels for AMD's and Intel's GPUs must agree with the portable ones before they serve a device.
/// This describes the @p family of those with number @p index on @p engine, and tries nothing. Its
/// @p verdict is "untried", "passed", or "failed: " and the reason; under `ANYDNN_VENDOR_KERNELS`,
/// "off" or "trusted". Both strings last until the thread asks again. Returns
/// #dnnl_invalid_arguments past the last family.
DNNL_API dnnl_status_t anydnn_engine_describe_kernels(dnnl_engine_t engine, size_t index,
                                                      const char **family, const char **verdict);

/// Describes the GPU driver number @p index: its @p name, and in @p absence the reason why it gives
/// no engine, or NULL if it gives some. Both strings last as long as the library. Returns
/// #dnnl_invalid_arguments past the last driver.
DNNL_API dnnl_status_t anydnn_driver_describe(size_t index, const char **name,
                                              const char **absence);

/// Describes the cache of compiled kernels on disk: its @p folder, which is "" if the cache is off
/// and lasts until the thread asks again, its number of @p entries, their @p bytes, and the @p
/// limit on those. Any of the four may be NULL. It first waits for the kernels that are compiling.
DNNL_API dnnl_status_t anydnn_disk_cache_describe(const char **folder, size_t *entries,
                                                  size_t *bytes, size_t *limit);

/// Removes every entry of the disk cache, and nothing else. Other processes may be using it.
DNNL_API dnnl_status_t anydnn_disk_cache_clear(void);

/// A run of executions that can be replayed as one.
typedef struct anydnn_recording *anydnn_recording_t;

/// From now on, primitives executed on @p stream are recorded and do not run. Waiting for the
/// stream and reorders between engines are refused until the recording ends.
DNNL_API dnnl_status_t anydnn_stream_begin_recording(dnnl_stream_t stream);

/// Ends the recording on @p stream and returns it. The recording uses the buffers that the memory
/// objects had when it was made. It keeps alive its primitives, the buffers that the library
/// allocated, and OpenCL's buffers. Memory at an address of the caller's own must outlive it.
DNNL_API dnnl_status_t anydnn_stream_end_recording(dnnl_stream_t stream,
                                                   anydnn_recording_t *recording);

/// Runs @p recording on @p stream, which must be the stream that it was recorded on.
DNNL_API dnnl_status_t anydnn_stream_replay(dnnl_stream_t stream, anydnn_recording_t recording);

/// Frees @p recording, which may be NULL.
DNNL_API dnnl_status_t anydnn_recording_destroy(anydnn_recording_t recording);

#ifdef __cplusplus
}
#endif

#endif
