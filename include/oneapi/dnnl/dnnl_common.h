/// @file
/// Engines, streams and the state of the process.

#ifndef ONEAPI_DNNL_DNNL_COMMON_H
#define ONEAPI_DNNL_DNNL_COMMON_H

#include "oneapi/dnnl/dnnl_common_types.h"
#include "oneapi/dnnl/dnnl_version.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Returns how many devices of this @p kind there are. A missing driver makes it 0.
DNNL_API size_t dnnl_engine_get_count(dnnl_engine_kind_t kind);

/// Opens device number @p index of this @p kind.
DNNL_API dnnl_status_t dnnl_engine_create(dnnl_engine_t *engine, dnnl_engine_kind_t kind,
                                          size_t index);

/// Tells whether @p engine is a CPU or a GPU.
DNNL_API dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t *kind);

/// Gives up @p engine.
DNNL_API dnnl_status_t dnnl_engine_destroy(dnnl_engine_t engine);

/// Makes a stream on @p engine. The @p flags are of #dnnl_stream_flags_t.
DNNL_API dnnl_status_t dnnl_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                          unsigned flags);

/// Gives the engine of @p stream, as a borrowed handle.
DNNL_API dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t *engine);

/// Returns when everything executed on @p stream has finished.
DNNL_API dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream);

/// Frees @p stream.
DNNL_API dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream);

/// A flag of a stream that times each execution of a primitive or a partition. It waits for the
/// device before and after each.
#define dnnl_stream_profiling ((dnnl_stream_flags_t)0x4U)

/// What a profiling stream can be asked for.
typedef enum {
    dnnl_profiling_data_kind_undef = 0,
    dnnl_profiling_data_kind_time, ///< in nanoseconds
    dnnl_profiling_data_max = 0x7fff,
} dnnl_profiling_data_kind_t;

/// Forgets the executions that a profiling @p stream has timed.
DNNL_API dnnl_status_t dnnl_reset_profiling(dnnl_stream_t stream);

/// Gives their number, and unless @p data is NULL, a value for each.
DNNL_API dnnl_status_t dnnl_query_profiling_data(dnnl_stream_t stream,
                                                 dnnl_profiling_data_kind_t data_kind,
                                                 int *num_entries, uint64_t *data);

/// Gives the floating-point mode that new attributes start with.
DNNL_API dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t *mode);

/// Sets the floating-point mode that new attributes start with. Until then it is what
/// ONEDNN_DEFAULT_FPMATH_MODE names (strict, bf16, f16, tf32 or any, in either case), or else
/// strict.
DNNL_API dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode);

/// Sets what is logged, in place of ONEDNN_VERBOSE: nothing at @p level 0, executions at 1, and
/// creations too at 2.
DNNL_API dnnl_status_t dnnl_set_verbose(int level);

/// Tells whether the log is timing executions.
DNNL_API dnnl_status_t dnnl_verbose_profiling_enabled(int *enabled);

/// Returns the version of the API that the loaded library implements.
DNNL_API const dnnl_version_t *dnnl_version(void);

#ifdef __cplusplus
}
#endif

#endif
