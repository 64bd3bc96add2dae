/// @file
/// What all primitive descriptors and primitives have in common.

#ifndef ONEAPI_DNNL_DNNL_PRIMITIVE_H
#define ONEAPI_DNNL_DNNL_PRIMITIVE_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Moves on to the next implementation that serves the operation. If there is none, returns
/// #dnnl_last_impl_reached and changes nothing.
DNNL_API dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t primitive_desc);

/// Copies a primitive descriptor.
DNNL_API dnnl_status_t dnnl_primitive_desc_clone(
    dnnl_primitive_desc_t *primitive_desc, const_dnnl_primitive_desc_t existing_primitive_desc);

/// Gives the attributes of @p primitive_desc, which last as long as it does.
DNNL_API dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t primitive_desc,
                                                    const_dnnl_primitive_attr_t *attr);

/// Frees @p primitive_desc. Primitives made from it live on.
DNNL_API dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t primitive_desc);

/// Writes the answer to @p what to @p result, whose type #dnnl_query_t gives. Where there are
/// several answers, @p index picks one.
DNNL_API dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t primitive_desc,
                                                 dnnl_query_t what, int index, void *result);

/// Returns the answer to a query that ends in `_md`: an empty descriptor for a tensor that the
/// primitive lacks, and NULL for a bad query.
DNNL_API const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(
    const_dnnl_primitive_desc_t primitive_desc, dnnl_query_t what, int index);

/// Returns the answer to a query that ends in `_s32`, or 0 for a bad query.
DNNL_API int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t primitive_desc,
                                           dnnl_query_t what, int index);

/// Readies a primitive, compiling its kernels unless a cache has them.
DNNL_API dnnl_status_t dnnl_primitive_create(dnnl_primitive_t *primitive,
                                             const_dnnl_primitive_desc_t primitive_desc);

/// The same, from the @p size bytes that dnnl_primitive_get_cache_blob() wrote.
DNNL_API dnnl_status_t dnnl_primitive_create_from_cache_blob(
    dnnl_primitive_t *primitive, const_dnnl_primitive_desc_t primitive_desc, size_t size,
    const uint8_t *cache_blob);

/// Queues @p primitive on @p stream, with @p nargs arguments in any order. On a GPU it may return
/// before the work is done: keep the buffers until dnnl_stream_wait() returns.
DNNL_API dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive,
                                              dnnl_stream_t stream, int nargs,
                                              const dnnl_exec_arg_t *args);

/// Gives the descriptor of @p primitive, which lasts as long as it does.
DNNL_API dnnl_status_t dnnl_primitive_get_primitive_desc(
    const_dnnl_primitive_t primitive, const_dnnl_primitive_desc_t *primitive_desc);

/// Serialises the compiled form of @p primitive. With a NULL @p cache_blob, only writes the @p size
/// that it needs.
DNNL_API dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t *size,
                                                     uint8_t *cache_blob);

/// Frees @p primitive.
DNNL_API dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive);

#ifdef __cplusplus
}
#endif

#endif
