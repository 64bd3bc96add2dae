#include "core/tensor/tensor.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>

static status hand_out(dnnl_memory_desc_t *handle, const tensor *t)
{
    tensor *copy = malloc(sizeof *copy);
    if (!copy)
        return out_of_memory();
    *copy = *t;
    *handle = copy;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t *memory_desc, int ndims,
                                               const dnnl_dims_t dims, dnnl_data_type_t data_type,
                                               dnnl_format_tag_t tag)
{
    REQUIRE(memory_desc);
    tensor t;
    TRY(tensor_from_tag(&t, ndims, dims, data_type, tag));
    return hand_out(memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t *memory_desc, int ndims,
                                                   const dnnl_dims_t dims,
                                                   dnnl_data_type_t data_type,
                                                   const dnnl_dims_t strides)
{
    REQUIRE(memory_desc);
    tensor t;
    TRY(tensor_from_strides(&t, ndims, dims, data_type, strides));
    return hand_out(memory_desc, &t);
}

static status hand_out_sparse(dnnl_memory_desc_t *memory_desc, int rank, const int64_t *dims,
                              dtype type, dnnl_sparse_encoding_t encoding, int64_t entries,
                              const dtype list_types[2])
{
    REQUIRE(memory_desc);
    tensor t;
    TRY(tensor_sparse(&t, rank, dims, type, encoding, entries, list_types));
    return hand_out(memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(dnnl_memory_desc_t *memory_desc, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t data_type, dnnl_dim_t nnz,
                                                        dnnl_data_type_t indices_dt,
                                                        dnnl_data_type_t pointers_dt)
{
    return hand_out_sparse(memory_desc, ndims, dims, data_type, dnnl_csr, nnz,
                           (dtype[]){indices_dt, pointers_dt});
}

dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t *memory_desc, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t data_type, dnnl_dim_t nnz,
                                                        dnnl_data_type_t indices_dt)
{
    return hand_out_sparse(memory_desc, ndims, dims, data_type, dnnl_coo, nnz,
                           (dtype[]){indices_dt, indices_dt});
}

dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t *memory_desc,
                                                           int ndims, const dnnl_dims_t dims,
                                                           dnnl_data_type_t data_type,
                                                           dnnl_dim_t nnz)
{
    return hand_out_sparse(memory_desc, ndims, dims, data_type, dnnl_packed, nnz, NULL);
}

dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t *memory_desc,
                                                  dnnl_data_type_t data_type)
{
    REQUIRE(memory_desc);
    tensor t;
    TRY(tensor_host_scalar(&t, data_type));
    return hand_out(memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t *memory_desc,
                                                const uint8_t *blob)
{
    REQUIRE(memory_desc);
    REQUIRE(blob);
    tensor t;
    TRY(tensor_from_blob(&t, blob));
    return hand_out(memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_get_blob(uint8_t *blob, size_t *size,
                                        const_dnnl_memory_desc_t memory_desc)
{
    REQUIRE(memory_desc);
    if (!blob)
        REQUIRE(size);
    return tensor_to_blob(memory_desc, blob, size);
}

dnnl_status_t dnnl_memory_desc_create_submemory(dnnl_memory_desc_t *memory_desc,
                                                const_dnnl_memory_desc_t parent_memory_desc,
                                                const dnnl_dims_t dims, const dnnl_dims_t offsets)
{
    REQUIRE(memory_desc);
    REQUIRE(parent_memory_desc);
    REQUIRE(dims);
    REQUIRE(offsets);
    tensor t;
    TRY(tensor_part(&t, parent_memory_desc, dims, offsets));
    return hand_out(memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t *out_memory_desc,
                                       const_dnnl_memory_desc_t in_memory_desc, int ndims,
                                       const dnnl_dims_t dims)
{
    REQUIRE(out_memory_desc);
    REQUIRE(in_memory_desc);
    tensor t;
    TRY(tensor_reshape(&t, in_memory_desc, ndims, dims));
    return hand_out(out_memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t *out_memory_desc,
                                            const_dnnl_memory_desc_t in_memory_desc,
                                            const int *permutation)
{
    REQUIRE(out_memory_desc);
    REQUIRE(in_memory_desc);
    REQUIRE(permutation);
    tensor t;
    TRY(tensor_permute(&t, in_memory_desc, permutation));
    return hand_out(out_memory_desc, &t);
}

dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t *memory_desc,
                                     const_dnnl_memory_desc_t existing_memory_desc)
{
    REQUIRE(memory_desc);
    REQUIRE(existing_memory_desc);
    return hand_out(memory_desc, existing_memory_desc);
}

dnnl_status_t dnnl_memory_desc_destroy(dnnl_memory_desc_t memory_desc)
{
    free(memory_desc);
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t memory_desc, dnnl_query_t what,
                                     void *result)
{
    REQUIRE(memory_desc);
    REQUIRE(result);
    return tensor_query(memory_desc, what, result);
}

dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t memory_desc, dnnl_query_t what,
                                        int index, void *result)
{
    if (index == 0)
        return dnnl_memory_desc_query(memory_desc, what, result);
    REQUIRE(memory_desc);
    TRY(tensor_check_buffer(memory_desc, index));
    if (what != dnnl_query_data_type)
        return invalid("buffer %d tells only its data type, and not query %d", index, (int)what);
    const tensor buffer = tensor_buffer(memory_desc, index);
    return dnnl_memory_desc_query(&buffer, what, result);
}

int dnnl_memory_desc_equal(const_dnnl_memory_desc_t lhs, const_dnnl_memory_desc_t rhs)
{
    return lhs == rhs || (lhs && rhs && tensor_equal(lhs, rhs));
}

size_t dnnl_memory_desc_get_size(const_dnnl_memory_desc_t memory_desc)
{
    return memory_desc ? tensor_size(memory_desc) : 0;
}

size_t dnnl_memory_desc_get_size_v2(const_dnnl_memory_desc_t memory_desc, int index)
{
    if (!memory_desc || index < 0 || index > memory_desc->sparse.lists)
        return 0;
    const tensor buffer = tensor_buffer(memory_desc, index);
    return tensor_size(&buffer);
}

size_t dnnl_data_type_size(dnnl_data_type_t data_type)
{
    return dtype_bits(data_type) ? (size_t)dtype_size(data_type) : SIZE_MAX;
}
