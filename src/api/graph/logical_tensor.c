#include "graph/onednn/logical_tensor.h"

#include "core/integers.h"
#include "oneapi/dnnl/dnnl_graph.h"

dnnl_status_t dnnl_graph_logical_tensor_init(dnnl_graph_logical_tensor_t *logical_tensor,
                                             size_t tid, dnnl_data_type_t dtype, int32_t ndims,
                                             dnnl_graph_layout_type_t ltype,
                                             dnnl_graph_tensor_property_t ptype)
{
    REQUIRE(logical_tensor);
    dnnl_graph_logical_tensor_t t = {tid, ndims, .data_type = dtype, ptype, ltype};
    TRY(logical_check(&t));
    for (int i = 0; i < MAX_AXES; i++)
        t.dims[i] = t.layout.strides[i] = DNNL_GRAPH_UNKNOWN_DIM;
    *logical_tensor = t;
    return dnnl_success;
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(dnnl_graph_logical_tensor_t *logical_tensor,
                                                       size_t tid, dnnl_data_type_t dtype,
                                                       int32_t ndims, const dnnl_dims_t dims,
                                                       dnnl_graph_layout_type_t ltype,
                                                       dnnl_graph_tensor_property_t ptype)
{
    if (ndims < 0)
        return invalid("logical tensor %zu cannot have dims for %d axes", tid, ndims);
    REQUIRE(dims || ndims == 0);
    TRY(dnnl_graph_logical_tensor_init(logical_tensor, tid, dtype, ndims, ltype, ptype));
    for (int i = 0; i < ndims; i++)
        logical_tensor->dims[i] = dims[i];
    if (ltype != dnnl_graph_layout_type_strided || !logical_has_shape(logical_tensor))
        return dnnl_success;
    for (int64_t i = ndims - 1, stride = 1; i >= 0; i--) {
        logical_tensor->layout.strides[i] = stride;
        stride = capped_product(stride, max64(dims[i], 1));
    }
    return dnnl_success;
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(
    dnnl_graph_logical_tensor_t *logical_tensor, size_t tid, dnnl_data_type_t dtype, int32_t ndims,
    const dnnl_dims_t dims, const dnnl_dims_t strides, dnnl_graph_tensor_property_t ptype)
{
    REQUIRE(strides || ndims == 0);
    TRY(dnnl_graph_logical_tensor_init_with_dims(logical_tensor, tid, dtype, ndims, dims,
                                                 dnnl_graph_layout_type_strided, ptype));
    for (int i = 0; i < ndims; i++)
        logical_tensor->layout.strides[i] = strides[i];
    return dnnl_success;
}

dnnl_status_t
dnnl_graph_logical_tensor_get_mem_size(const dnnl_graph_logical_tensor_t *logical_tensor,
                                       size_t *size)
{
    REQUIRE(logical_tensor);
    REQUIRE(size);
    TRY(logical_check(logical_tensor));
    *size = logical_tensor->layout_type == dnnl_graph_layout_type_strided ? 0 : SIZE_MAX;
    return logical_has_strides(logical_tensor) ? logical_size(logical_tensor, size) : dnnl_success;
}

dnnl_status_t dnnl_graph_logical_tensor_is_equal(const dnnl_graph_logical_tensor_t *lt1,
                                                 const dnnl_graph_logical_tensor_t *lt2,
                                                 uint8_t *is_equal)
{
    REQUIRE(lt1);
    REQUIRE(lt2);
    REQUIRE(is_equal);
    TRY(logical_check(lt1));
    *is_equal = logical_equal(lt1, lt2);
    return dnnl_success;
}
