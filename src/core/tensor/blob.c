/* Descriptors as bytes that may be stored. */
#include "core/blob.h"
#include "core/integers.h"
#include "core/tensor/internal.h"

#include <string.h>

enum { TENSOR_FORMAT = 1, BLOB_SIZE = BLOB_HEADER_SIZE + sizeof(tensor) };
_Static_assert(sizeof(tensor) == 624, "a change to the struct needs a new TENSOR_FORMAT");

enum { MOST_BLOCK_ELEMENTS = 1 << 24 }; /* far more than any format tag has */

status tensor_to_blob(const tensor *t, uint8_t *blob, size_t *size)
{
    /* As in oneDNN, a caller with a place for the bytes need not say again how large it is. */
    if (!blob) {
        *size = BLOB_SIZE;
        return dnnl_success;
    }
    memcpy(blob + BLOB_HEADER_SIZE, t, sizeof *t);
    blob_seal(blob, BLOB_SIZE, BLOB_TENSOR, (digest){TENSOR_FORMAT});
    return dnnl_success;
}

static status take_blocks(tensor *t, const tensor *stored)
{
    if (stored->block_count < 0 || stored->block_count > DNNL_MAX_NDIMS)
        return invalid("it has %d blocks", stored->block_count);
    int64_t elements = 1;
    for (; t->block_count < stored->block_count; t->block_count++) {
        const int64_t size = t->block_sizes[t->block_count] = stored->block_sizes[t->block_count];
        const int64_t axis = t->block_axes[t->block_count] = stored->block_axes[t->block_count];
        elements = capped_product(elements, size);
        if (size < 2 || elements > MOST_BLOCK_ELEMENTS || axis < 0 || axis >= t->rank)
            return invalid("it has a block of %" PRId64 " on axis %" PRId64, size, axis);
    }
    return dnnl_success;
}

static bool has_whole_bytes(const tensor *blocked)
{
    bool is_even =
        blocked->block_sizes[blocked->block_count - 1] % 2 == 0 && blocked->offset % 2 == 0;
    for (int axis = 0; axis < blocked->rank; axis++)
        is_even &= blocked->padded_dims[axis] <= 1 || blocked->strides[axis] % 2 == 0;
    return is_even;
}

static status take_layout(tensor *t, const tensor *stored)
{
    TRY(take_blocks(t, stored));
    t->format = dnnl_blocked;
    for (int axis = 0; axis < t->rank; axis++) {
        const int64_t length = t->dims[axis], padded = stored->padded_dims[axis];
        const int64_t block = tensor_axis_block(t, axis);
        if (padded != length &&
            (is_runtime(length) || padded < length || padded - length >= block || padded % block))
            return invalid("axis %d is padded from %" PRId64 " to %" PRId64, axis, length, padded);
        t->padded_dims[axis] = padded;
        t->strides[axis] = stored->strides[axis];
    }
    /* A reshape gives plain 4-bit tensors odd strides, but no descriptor has such blocks. */
    TRY(tensor_check_layout(t));
    if (dtype_bits(t->type) == 4 && t->block_count && !has_whole_bytes(stored))
        return invalid("its blocks of %s split bytes", dtype_name(t->type));
    const int64_t room = tensor_has_runtime_values(t)
                             ? 0
                             : (INT64_MAX - (int64_t)tensor_reach(t)) / dtype_size(t->type);
    if (tensor_elements(t) != 0 && (stored->offset < 0 || stored->offset > room))
        return invalid("it has the offset %" PRId64, stored->offset);
    t->offset = stored->offset;
    return dnnl_success;
}

/* Makes the descriptor anew, through the checks that any other passes. */
static status rebuild(tensor *t, const tensor *stored)
{
    if (stored->rank == 0)
        return tensor_finish(t, &no_tensor);
    if (stored->format == dnnl_format_kind_host_scalar)
        return tensor_host_scalar(t, stored->type);
    const dnnl_sparse_encoding_t encoding = stored->sparse.encoding;
    if (encoding == dnnl_csr || encoding == dnnl_coo || encoding == dnnl_packed)
        return tensor_sparse(t, stored->rank, stored->dims, stored->type, encoding,
                             stored->sparse.entries, stored->sparse.list_types);
    if (stored->format != dnnl_blocked)
        return tensor_from_tag(t, stored->rank, stored->dims, stored->type, dnnl_format_tag_any);
    TRY(tensor_begin(t, stored->rank, stored->dims, stored->type));
    return take_layout(t, stored);
}

status tensor_from_blob(tensor *out, const uint8_t *blob)
{
    TRY(blob_check(blob, BLOB_SIZE, BLOB_TENSOR, (digest){TENSOR_FORMAT}));
    tensor stored, t;
    memcpy(&stored, blob + BLOB_HEADER_SIZE, sizeof stored);
    if (rebuild(&t, &stored) != dnnl_success)
        return invalid("the blob holds no valid memory descriptor: %s", error_message());
    *out = t;
    return dnnl_success;
}
