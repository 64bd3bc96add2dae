/* Makes tensor descriptors, and checks their dimensions and strides. */
#include "core/integers.h"
#include "core/tensor/internal.h"

#include <string.h>

/* How many times the stride of `axis` is taken, plus one. */
static int64_t outer_length(const tensor *t, int axis)
{
    const int64_t length = t->padded_dims[axis];
    return is_runtime(length) ? length : ceil_div(length, tensor_axis_block(t, axis));
}

/* Axes that are empty or not known yet count as 1, so that the others' products stay in range. */
static status check_size(const tensor *t)
{
    int64_t elements = 1, span = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        elements = capped_product(elements, max64(t->padded_dims[axis], 1));
        /* An empty tensor's strides may be negative. */
        if (outer_length(t, axis) > 1 && !is_runtime(t->strides[axis]))
            span = max64(span, capped_product(outer_length(t, axis), imaxabs(t->strides[axis])));
    }
    if (capped_product(max64(elements, span), dtype_size(t->type)) == INT64_MAX)
        return invalid("a %s tensor of %s takes 2^63 bytes or more in this layout",
                       tensor_shape(t).text, dtype_name(t->type));
    return dnnl_success;
}

static status check_stride(const tensor *t, int axis)
{
    const int64_t stride = t->strides[axis];
    if (stride < 0)
        return invalid("axis %d has the negative stride %" PRId64, axis, stride);
    for (int inner = 0; inner < t->rank; inner++) {
        const int64_t step = t->strides[inner], length = outer_length(t, inner);
        if (inner != axis && step > 0 && step <= stride && stride < step * length)
            return invalid("axis %d, with stride %" PRId64 ", overlaps axis %d, with %" PRId64
                           " steps of %" PRId64,
                           axis, stride, inner, length, step);
    }
    return dnnl_success;
}

status tensor_begin(tensor *out, int rank, const int64_t *dims, dtype type)
{
    if (rank < 0 || rank > DNNL_MAX_NDIMS)
        return invalid("a tensor has 0 to %d axes, not %d", DNNL_MAX_NDIMS, rank);
    if (rank > 0 && !dims)
        return invalid("the %d dimensions are a null pointer", rank);
    if (!dtype_bits(type) || type == dnnl_boolean || type == dnnl_f4_e3m0)
        return invalid("a tensor cannot hold data type %d (%s)", (int)type, dtype_name(type));
    *out = (tensor){.rank = rank, .type = type, .format = dnnl_format_kind_any};
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0 && !is_runtime(dims[axis]))
            return invalid("axis %d has the negative length %" PRId64, axis, dims[axis]);
        out->dims[axis] = out->padded_dims[axis] = dims[axis];
    }
    return check_size(out);
}

static bool takes_stride(const tensor *t, int axis)
{
    return outer_length(t, axis) > 1 && tensor_elements(t) != 0 && !tensor_has_runtime_values(t);
}

static bool splits_byte(const tensor *t, int64_t stride)
{
    return dtype_bits(t->type) == 4 && stride > 1 && stride % 2;
}

status tensor_check_layout(const tensor *t)
{
    TRY(check_size(t));
    for (int axis = 0; axis < t->rank; axis++)
        if (takes_stride(t, axis))
            TRY(check_stride(t, axis));
    return dnnl_success;
}

status tensor_finish(tensor *out, const tensor *t)
{
    TRY(tensor_check_layout(t));
    for (int axis = 0; axis < t->rank; axis++)
        if (splits_byte(t, t->strides[axis]) && takes_stride(t, axis))
            return invalid("axis %d has the odd stride %" PRId64 ", which splits a byte of %s",
                           axis, t->strides[axis], dtype_name(t->type));
    *out = *t;
    return dnnl_success;
}

/* The stride of what lies just outside an axis. */
static int64_t stride_beyond(int64_t stride, int64_t length)
{
    return is_runtime(stride) || is_runtime(length) ? DNNL_RUNTIME_DIM_VAL
                                                    : capped_product(stride, length);
}

static void pack(tensor *t, const int *order, bool aligns_rows_to_bytes)
{
    t->format = dnnl_blocked;
    t->offset = 0;
    int64_t stride = product(t->block_sizes, t->block_count);
    for (int i = t->rank - 1; i >= 0; i--) {
        const int axis = order[i];
        const int64_t block = tensor_axis_block(t, axis), length = t->dims[axis];
        const int64_t steps = is_runtime(length) ? length : ceil_div(length, block);
        t->padded_dims[axis] = stride_beyond(block, steps);
        if (aligns_rows_to_bytes && steps > 1 && splits_byte(t, stride) && stride < INT64_MAX)
            stride++;
        t->strides[axis] = stride;
        if (steps != 0)
            stride = stride_beyond(stride, steps);
    }
}

void tensor_pack(tensor *t, const int *order)
{
    pack(t, order, false);
}

static void copy_blocks(tensor *t, const tensor *model)
{
    t->block_count = model->block_count;
    memmove(t->block_sizes, model->block_sizes, sizeof t->block_sizes);
    memmove(t->block_axes, model->block_axes, sizeof t->block_axes);
}

void tensor_lay_out(tensor *t, const int *order)
{
    copy_blocks(t, &no_tensor);
    pack(t, order, true);
}

/* Unsigned, a run-time stride is the largest. In a dense layout, two axes share a stride only when
 * the inner one has a single step. */
static bool lies_outside(const tensor *t, int a, int b)
{
    if (t->strides[a] != t->strides[b])
        return (uint64_t)t->strides[a] > (uint64_t)t->strides[b];
    return t->strides[a] > 0 && outer_length(t, a) > 1 && outer_length(t, b) == 1;
}

void tensor_lay_out_like(tensor *t, const tensor *model)
{
    int order[DNNL_MAX_NDIMS] = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        int place = axis;
        for (; place > 0 && lies_outside(model, axis, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    copy_blocks(t, model);
    pack(t, order, true);
}

/* Unlike a row-major tag, and as in oneDNN, an empty axis zeroes the strides outside it and a
 * run-time axis has a run-time stride itself. */
static void imply_strides(tensor *t)
{
    t->strides[t->rank - 1] = 1;
    for (int axis = t->rank - 2; axis >= 0; axis--)
        t->strides[axis] = is_runtime(t->dims[axis])
                               ? DNNL_RUNTIME_DIM_VAL
                               : stride_beyond(t->strides[axis + 1], t->dims[axis + 1]);
}

status tensor_from_strides(tensor *out, int rank, const int64_t *dims, dtype type,
                           const int64_t *strides)
{
    if (rank == 0)
        return tensor_finish(out, &no_tensor);
    tensor t;
    TRY(tensor_begin(&t, rank, dims, type));
    t.format = dnnl_blocked;
    if (strides)
        memcpy(t.strides, strides, rank * sizeof *strides);
    else
        imply_strides(&t);
    return tensor_finish(out, &t);
}
