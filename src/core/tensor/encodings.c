/* Descriptors without strides: sparse tensors and host scalars. */
#include "core/tensor/internal.h"

status tensor_host_scalar(tensor *out, dtype type)
{
    TRY(tensor_begin(out, 1, &(int64_t){1}, type));
    out->format = dnnl_format_kind_host_scalar;
    out->padded_dims[0] = 0; /* as oneDNN reports it */
    return dnnl_success;
}

static int64_t buffer_length(const tensor *t, int index)
{
    return t->sparse.encoding == dnnl_csr && index == 2 ? t->dims[0] + 1 : t->sparse.entries;
}

static status describe_buffer(tensor *out, const tensor *t, int index)
{
    return tensor_from_tag(out, 1, &(int64_t){buffer_length(t, index)},
                           index ? t->sparse.list_types[index - 1] : t->type, dnnl_a);
}

status tensor_sparse(tensor *out, int rank, const int64_t *dims, dtype type,
                     dnnl_sparse_encoding_t encoding, int64_t entries, const dtype list_types[2])
{
    if (rank == 0)
        return tensor_finish(out, &no_tensor);
    tensor t, buffer;
    TRY(tensor_begin(&t, rank, dims, type));
    if (rank > 2 && encoding != dnnl_packed)
        return decline("a sparse tensor has at most 2 axes, and %s has %d", tensor_shape(&t).text,
                       rank);
    if (tensor_has_runtime_values(&t) || entries < 0)
        return invalid("there is no sparse %s tensor of %" PRId64 " values", tensor_shape(&t).text,
                       entries);
    t.format = dnnl_format_kind_sparse;
    t.sparse.encoding = encoding;
    t.sparse.entries = entries;
    t.sparse.lists = encoding == dnnl_packed ? 2 : rank;
    for (int index = 0; encoding != dnnl_packed && index <= t.sparse.lists; index++) {
        if (index > 0)
            t.sparse.list_types[index - 1] = list_types[index - 1];
        TRY(describe_buffer(&buffer, &t, index));
    }
    *out = t;
    return dnnl_success;
}

status tensor_check_buffer(const tensor *t, int index)
{
    if (index < 0 || index > t->sparse.lists)
        return invalid("the %s tensor has buffers 0 to %d, and no buffer %d", tensor_shape(t).text,
                       t->sparse.lists, index);
    return dnnl_success;
}

tensor tensor_buffer(const tensor *t, int index)
{
    if (t->format != dnnl_format_kind_sparse)
        return *t;
    tensor buffer = {.type = index ? dnnl_data_type_undef : t->type};
    if (t->sparse.encoding != dnnl_packed)
        describe_buffer(&buffer, t, index);
    return buffer;
}
