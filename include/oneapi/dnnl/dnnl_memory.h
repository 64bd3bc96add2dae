/// @file
/// Memory descriptors, which say how a tensor is stored, and memory objects, which hold one.
///
/// Dimensions always come in their logical order, such as N, C, H, W, whatever the layout. A
/// dimension may be 0. A tensor whose size in bytes does not fit in `int64_t` is refused.

#ifndef ONEAPI_DNNL_DNNL_MEMORY_H
#define ONEAPI_DNNL_DNNL_MEMORY_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Describes a dense tensor in the layout @p tag, which must have @p ndims axes. With no axes, or
/// #dnnl_format_tag_undef, the descriptor is empty: it stands for an absent tensor.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t *memory_desc, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t data_type,
                                                        dnnl_format_tag_t tag);

/// Describes a tensor by its @p strides, in elements, or as row-major if they are NULL. Axes may
/// leave gaps but may not overlap, except that a stride of 0 repeats the same elements.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t *memory_desc,
                                                            int ndims, const dnnl_dims_t dims,
                                                            dnnl_data_type_t data_type,
                                                            const dnnl_dims_t strides);

/// Describes a matrix of @p nnz values in compressed rows. Its buffers are the values, their
/// columns as @p indices_dt, and the rows' starts as @p pointers_dt.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(
    dnnl_memory_desc_t *memory_desc, int ndims, const dnnl_dims_t dims, dnnl_data_type_t data_type,
    dnnl_dim_t nnz, dnnl_data_type_t indices_dt, dnnl_data_type_t pointers_dt);

/// Describes a tensor of @p nnz values with their coordinates. Its buffers are the values, then one
/// list of @p indices_dt for each axis.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t *memory_desc,
                                                                 int ndims, const dnnl_dims_t dims,
                                                                 dnnl_data_type_t data_type,
                                                                 dnnl_dim_t nnz,
                                                                 dnnl_data_type_t indices_dt);

/// Describes a tensor of @p nnz values whose encoding a primitive is to choose.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t *memory_desc,
                                                                    int ndims,
                                                                    const dnnl_dims_t dims,
                                                                    dnnl_data_type_t data_type,
                                                                    dnnl_dim_t nnz);

/// Describes one value that stays on the host, whatever the engine.
DNNL_API dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t *memory_desc,
                                                           dnnl_data_type_t data_type);

/// Describes the box of size @p dims at @p offsets within a tensor, for use with that tensor's
/// buffer. Cutting through an inner block gives #dnnl_unimplemented.
DNNL_API dnnl_status_t dnnl_memory_desc_create_submemory(
    dnnl_memory_desc_t *memory_desc, const_dnnl_memory_desc_t parent_memory_desc,
    const dnnl_dims_t dims, const dnnl_dims_t offsets);

/// Describes the same bytes with other dimensions. Axes of length 1 may come and go, an axis may be
/// split, and neighbours may be joined if they are dense, in order and unpadded.
DNNL_API dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t *out_memory_desc,
                                                const_dnnl_memory_desc_t in_memory_desc, int ndims,
                                                const dnnl_dims_t dims);

/// Describes the same bytes with axis i renumbered as @p permutation [i].
DNNL_API dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t *out_memory_desc,
                                                     const_dnnl_memory_desc_t in_memory_desc,
                                                     const int *permutation);

/// Copies a descriptor.
DNNL_API dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t *memory_desc,
                                              const_dnnl_memory_desc_t existing_memory_desc);

/// Frees @p memory_desc.
DNNL_API dnnl_status_t dnnl_memory_desc_destroy(dnnl_memory_desc_t memory_desc);

/// Serialises a descriptor. With a NULL @p blob, only writes the @p size that it needs.
DNNL_API dnnl_status_t dnnl_memory_desc_get_blob(uint8_t *blob, size_t *size,
                                                 const_dnnl_memory_desc_t memory_desc);

/// Restores a descriptor from what dnnl_memory_desc_get_blob() wrote.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t *memory_desc,
                                                         const uint8_t *blob);

/// Writes the answer to @p what to @p result. Strides and blocks exist only for #dnnl_blocked.
DNNL_API dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t memory_desc,
                                              dnnl_query_t what, void *result);

/// The same, about buffer number @p index of a sparse tensor.
DNNL_API dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t memory_desc,
                                                 dnnl_query_t what, int index, void *result);

/// Returns 1 if both describe the same elements in the same places, otherwise 0. The stride of an
/// axis of length 1 does not count.
DNNL_API int dnnl_memory_desc_equal(const_dnnl_memory_desc_t lhs, const_dnnl_memory_desc_t rhs);

/// Returns the bytes that a buffer needs, with padding but without the offset of a sub-memory. That
/// is 0 for an empty tensor or an open layout, and #DNNL_RUNTIME_SIZE_VAL if it depends on run-time
/// values.
DNNL_API size_t dnnl_memory_desc_get_size(const_dnnl_memory_desc_t memory_desc);

/// The same, for buffer number @p index of a sparse tensor.
DNNL_API size_t dnnl_memory_desc_get_size_v2(const_dnnl_memory_desc_t memory_desc, int index);

/// Returns the bytes of one element: 1 for the 4-bit types, and `(size_t)-1` for a value that is no
/// type.
DNNL_API size_t dnnl_data_type_size(dnnl_data_type_t data_type);

/// Makes a tensor on @p engine. The @p handle is a buffer that the caller keeps alive,
/// #DNNL_MEMORY_ALLOCATE or #DNNL_MEMORY_NONE. The layout must be fully known.
DNNL_API dnnl_status_t dnnl_memory_create(dnnl_memory_t *memory,
                                          const_dnnl_memory_desc_t memory_desc,
                                          dnnl_engine_t engine, void *handle);

/// The same, with one of @p handles for each buffer of a sparse tensor.
DNNL_API dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t *memory,
                                             const_dnnl_memory_desc_t memory_desc,
                                             dnnl_engine_t engine, int nhandles, void **handles);

/// Makes a host scalar, with a copy of the value at @p scalar_ptr.
DNNL_API dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t *memory,
                                                      const_dnnl_memory_desc_t memory_desc,
                                                      void *scalar_ptr);

/// Gives the descriptor of @p memory, which lasts as long as it does.
DNNL_API dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                                   const_dnnl_memory_desc_t *memory_desc);

/// Gives the engine of @p memory, as a borrowed handle.
DNNL_API dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t *engine);

/// Gives a pointer through which the host can read and write the tensor until it is unmapped. Wait
/// for the streams that use it first.
DNNL_API dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped_ptr);

/// The same, for buffer number @p index.
DNNL_API dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void **mapped_ptr,
                                               int index);

/// Ends a mapping, so that primitives see what was written through @p mapped_ptr.
DNNL_API dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void *mapped_ptr);

/// The same, for buffer number @p index.
DNNL_API dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void *mapped_ptr,
                                                 int index);

/// Gives the buffer of @p memory: on the CPU a pointer, on a GPU the driver's handle.
DNNL_API dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void **handle);

/// The same, for buffer number @p index.
DNNL_API dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void **handle,
                                                      int index);

/// Points @p memory at another buffer, which the caller keeps alive.
DNNL_API dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void *handle);

/// The same, for buffer number @p index.
DNNL_API dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void *handle,
                                                      int index);

/// Copies a host scalar to @p value, in its own type.
DNNL_API dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void *value);

/// Copies @p value into a host scalar.
DNNL_API dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void *value);

/// Frees @p memory, and its buffer if it allocated that.
DNNL_API dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory);

#ifdef __cplusplus
}
#endif

#endif
