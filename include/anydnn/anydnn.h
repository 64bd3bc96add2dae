/// @file
/// What anydnn adds to oneDNN's API: error messages, device facts and recording.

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
    anydnn_query_name_str = 1,         ///< "NVIDIA H100 80GB HBM3"
    anydnn_query_driver_str = 2,       ///< "cpu", "cuda", "opencl" or "opencl-cpu"
    anydnn_query_driver_version_str = 3,
    anydnn_query_architecture_str = 4, ///< "sm_90", or "" where it is unknown
    anydnn_query_compute_units_s64 = 5,
    anydnn_query_memory_s64 = 6,       ///< bytes of device memory
    anydnn_query_matrix_units_s64 = 7, ///< 1 if f16 and bf16 products run on matrix units
    anydnn_query_max = 0x7fff,
} anydnn_query_t;

/// Writes the fact @p what about the device of @p engine to @p result.
DNNL_API dnnl_status_t anydnn_engine_query(dnnl_engine_t engine, anydnn_query_t what, void *result);

/// Describes the GPU driver number @p index: its @p name, and in @p absence the reason why it gives
/// no engine, or NULL if it gives some. Both strings last as long as the library. Returns
/// #dnnl_invalid_arguments past the last driver.
DNNL_API dnnl_status_t anydnn_driver_describe(size_t index, const char **name,
                                              const char **absence);

/// A run of executions that can be replayed as one.
typedef struct anydnn_recording *anydnn_recording_t;

/// From now on, primitives executed on @p stream are recorded and do not run. Waiting for the
/// stream and reorders between engines are refused until the recording ends.
DNNL_API dnnl_status_t anydnn_stream_begin_recording(dnnl_stream_t stream);

/// Ends the recording on @p stream and returns it. The recording keeps its primitives alive. It
/// uses the buffers that the memory objects had when it was made, and those must outlive it.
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
