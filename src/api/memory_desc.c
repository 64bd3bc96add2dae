#include "core/tensor.h"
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
    if (index != 0)
        return invalid("a dense tensor has one buffer, and no buffer %d", index);
    return dnnl_memory_desc_query(memory_desc, what, result);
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
    return index == 0 ? dnnl_memory_desc_get_size(memory_desc) : 0;
}

size_t dnnl_data_type_size(dnnl_data_type_t data_type)
{
    return dtype_bits(data_type) ? (size_t)dtype_size(data_type) : SIZE_MAX;
}
