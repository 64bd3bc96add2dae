/* Questions about a tensor descriptor. */
#include "core/integers.h"
#include "core/tensor/internal.h"

#include <stdio.h>
#include <string.h>

const tensor no_tensor;

static bool same(const int64_t *a, const int64_t *b, int count)
{
    return memcmp(a, b, count * sizeof *a) == 0;
}

static bool contains(const int64_t *values, int count, int64_t value)
{
    for (int i = 0; i < count; i++)
        if (values[i] == value)
            return true;
    return false;
}

bool tensor_same_dims(const tensor *a, const tensor *b)
{
    return a->rank == b->rank && same(a->dims, b->dims, a->rank);
}

bool tensor_equal(const tensor *a, const tensor *b)
{
    if (!tensor_same_dims(a, b))
        return false;
    if (a->rank == 0)
        return true;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->padded_dims[axis] != 1 && a->strides[axis] != b->strides[axis])
            return false;
    return memcmp(&a->sparse, &b->sparse, sizeof a->sparse) == 0 && a->type == b->type &&
           a->format == b->format && a->offset == b->offset &&
           same(a->padded_dims, b->padded_dims, a->rank) &&
           same(a->padded_offsets, b->padded_offsets, a->rank) &&
           a->block_count == b->block_count &&
           same(a->block_sizes, b->block_sizes, a->block_count) &&
           same(a->block_axes, b->block_axes, a->block_count);
}

bool tensor_has_runtime_values(const tensor *t)
{
    return contains(t->dims, t->rank, DNNL_RUNTIME_DIM_VAL) ||
           contains(t->strides, t->rank, DNNL_RUNTIME_DIM_VAL) || is_runtime(t->offset);
}

int64_t tensor_elements(const tensor *t)
{
    if (t->rank == 0 || contains(t->dims, t->rank, 0))
        return 0;
    if (contains(t->dims, t->rank, DNNL_RUNTIME_DIM_VAL))
        return DNNL_RUNTIME_DIM_VAL;
    return product(t->dims, t->rank);
}

int64_t tensor_axis_block(const tensor *t, int axis)
{
    int64_t block = 1;
    for (int i = 0; i < t->block_count; i++)
        if (t->block_axes[i] == axis)
            block *= t->block_sizes[i];
    return block;
}

int64_t tensor_axis_offset(const tensor *t, int axis, int64_t index)
{
    int64_t offset = 0, block_stride = 1;
    for (int i = t->block_count - 1; i >= 0; i--) {
        if (t->block_axes[i] == axis) {
            offset += index % t->block_sizes[i] * block_stride;
            index /= t->block_sizes[i];
        }
        block_stride *= t->block_sizes[i];
    }
    return offset + index * t->strides[axis];
}

static bool occupies_memory(const tensor *t)
{
    return t->format == dnnl_blocked && tensor_elements(t) != 0;
}

static size_t bytes_of(const tensor *t, int64_t elements)
{
    return dtype_bits(t->type) == 4 ? ceil_div(elements, 2) : elements * dtype_size(t->type);
}

size_t tensor_size(const tensor *t)
{
    if (t->format == dnnl_format_kind_host_scalar)
        return dtype_size(t->type);
    if (t->sparse.encoding == dnnl_csr || t->sparse.encoding == dnnl_coo)
        return bytes_of(t, t->sparse.entries);
    if (!occupies_memory(t))
        return 0;
    if (tensor_has_runtime_values(t))
        return DNNL_RUNTIME_SIZE_VAL;
    int64_t span = product(t->block_sizes, t->block_count);
    for (int axis = 0; axis < t->rank; axis++) {
        const int64_t steps = ceil_div(t->padded_dims[axis], tensor_axis_block(t, axis));
        if (steps > 1)
            span = max64(span, steps * t->strides[axis]);
    }
    return bytes_of(t, span);
}

size_t tensor_reach(const tensor *t)
{
    if (!occupies_memory(t) || tensor_has_runtime_values(t))
        return tensor_size(t);
    int64_t last = t->offset;
    for (int axis = 0; axis < t->rank; axis++)
        last += tensor_axis_offset(t, axis, t->padded_dims[axis] - 1);
    return bytes_of(t, last + 1);
}

shape_text tensor_shape(const tensor *t)
{
    shape_text shape = {"()"};
    char *end = shape.text;
    for (int axis = 0; axis < t->rank; axis++) {
        if (axis > 0)
            *end++ = 'x';
        end +=
            is_runtime(t->dims[axis]) ? sprintf(end, "*") : sprintf(end, "%" PRId64, t->dims[axis]);
    }
    return shape;
}

#define ANSWER(type, value) (*(type *)result = (value), dnnl_success)

static status query_layout(const tensor *t, dnnl_query_t what, void *result)
{
    if (t->format != dnnl_blocked)
        return invalid("the %s tensor is not laid out densely, so it has no strides or blocks",
                       tensor_shape(t).text);
    if (what == dnnl_query_inner_nblks_s32)
        return ANSWER(int, t->block_count);
    return ANSWER(const int64_t *, what == dnnl_query_strides      ? t->strides
                                   : what == dnnl_query_inner_blks ? t->block_sizes
                                                                   : t->block_axes);
}

status tensor_query(const tensor *t, dnnl_query_t what, void *result)
{
    switch (what) {
    case dnnl_query_ndims_s32:
        return ANSWER(int, t->rank);
    case dnnl_query_dims:
        return ANSWER(const int64_t *, t->dims);
    case dnnl_query_data_type:
        return ANSWER(dtype, t->type);
    case dnnl_query_submemory_offset_s64:
        return ANSWER(int64_t, t->offset);
    case dnnl_query_padded_dims:
        return ANSWER(const int64_t *, t->padded_dims);
    case dnnl_query_padded_offsets:
        return ANSWER(const int64_t *, t->padded_offsets);
    case dnnl_query_format_kind:
        return ANSWER(dnnl_format_kind_t, t->format);
    case dnnl_query_num_handles_s32:
        return ANSWER(int, 1 + t->sparse.lists);
    case dnnl_query_strides:
    case dnnl_query_inner_nblks_s32:
    case dnnl_query_inner_blks:
    case dnnl_query_inner_idxs:
        return query_layout(t, what, result);
    case dnnl_query_sparse_encoding:
    case dnnl_query_nnz_s64:
        if (t->format != dnnl_format_kind_sparse)
            return invalid("the %s tensor is not sparse", tensor_shape(t).text);
        return what == dnnl_query_nnz_s64 ? ANSWER(int64_t, t->sparse.entries)
                                          : ANSWER(dnnl_sparse_encoding_t, t->sparse.encoding);
    default:
        return decline("a memory descriptor does not answer query %d", (int)what);
    }
}
