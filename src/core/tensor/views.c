/* Other descriptions of the same bytes: a part, other dimensions, another order of axes. */
#include "core/integers.h"
#include "core/tensor/internal.h"

#include <string.h>

static status cut_axis(tensor *part, int axis, int64_t length, int64_t start)
{
    const int64_t block = tensor_axis_block(part, axis);
    const bool reaches_end = start + length == part->dims[axis];
    if (start % block || (!reaches_end && length > block && length % block))
        return decline("%" PRId64 " elements from %" PRId64 " cut through the blocks of %" PRId64
                       " on axis %d",
                       length, start, block, axis);
    /* Only the strides of an empty tensor, or of an axis of one element, are so unchecked. */
    int64_t shift;
    if (__builtin_mul_overflow(start / block, part->strides[axis], &shift) ||
        __builtin_add_overflow(part->offset, shift, &part->offset))
        return invalid("the offset of a part from %" PRId64 " on axis %d overflows", start, axis);
    part->dims[axis] = length;
    part->padded_dims[axis] = reaches_end ? part->padded_dims[axis] - start : length;
    return dnnl_success;
}

status tensor_part(tensor *out, const tensor *whole, const int64_t *dims, const int64_t *origin)
{
    if (tensor_has_runtime_values(whole))
        return decline("the %s tensor has run-time values, so no parts", tensor_shape(whole).text);
    for (int axis = 0; axis < whole->rank; axis++) {
        if (is_runtime(dims[axis]) || is_runtime(origin[axis]))
            return decline("a part has a run-time length or offset on axis %d", axis);
        if (dims[axis] < 0 || origin[axis] < 0 || dims[axis] > whole->dims[axis] - origin[axis])
            return invalid("%" PRId64 " elements from %" PRId64 " lie outside axis %d of %s",
                           dims[axis], origin[axis], axis, tensor_shape(whole).text);
    }
    if (whole->format != dnnl_blocked)
        return decline("the %s tensor has no layout yet, so no parts", tensor_shape(whole).text);
    tensor part = *whole;
    for (int axis = 0; axis < whole->rank; axis++)
        TRY(cut_axis(&part, axis, dims[axis], origin[axis]));
    *out = part;
    return dnnl_success;
}

static status check_known(const tensor *t)
{
    if (t->rank == 0)
        return invalid("the memory descriptor is empty");
    if (t->format != dnnl_blocked && t->format != dnnl_format_kind_any)
        return invalid("the %s tensor is sparse or a host scalar", tensor_shape(t).text);
    if (tensor_has_runtime_values(t))
        return invalid("the %s tensor has run-time dimensions or strides", tensor_shape(t).text);
    return dnnl_success;
}

/* Axis `from` of `in` becomes axis `to` of `out`, with its padding and blocks. */
static void move_axis(tensor *out, int to, const tensor *in, int from)
{
    out->dims[to] = in->dims[from];
    out->padded_dims[to] = in->padded_dims[from];
    out->padded_offsets[to] = in->padded_offsets[from];
    out->strides[to] = in->strides[from];
    for (int i = 0; i < in->block_count; i++)
        if (in->block_axes[i] == from)
            out->block_axes[i] = to;
}

status tensor_permute(tensor *out, const tensor *in, const int *permutation)
{
    TRY(check_known(in));
    tensor t = *in;
    bool taken[DNNL_MAX_NDIMS] = {false};
    for (int axis = 0; axis < in->rank; axis++) {
        const int to = permutation[axis];
        if (to < 0 || to >= in->rank)
            return invalid("a permutation of %d axes names axis %d", in->rank, to);
        if (taken[to])
            return invalid("a permutation names axis %d twice", to);
        taken[to] = true;
        move_axis(&t, to, in, axis);
    }
    *out = t;
    return dnnl_success;
}

/* A reshape goes from the last axes to the first. */
typedef struct {
    const tensor *in;
    tensor out;
    int from, to; /* the next axis of each; -1 when there is none left */
} reshaping;

static status mismatch(const reshaping *r)
{
    return invalid("%s cannot be reshaped to %s", tensor_shape(r->in).text,
                   tensor_shape(&r->out).text);
}

/* No offset depends on it. It is what a dense layout would have there. */
static int64_t stride_of_new_axis(const reshaping *r)
{
    const tensor *in = r->in;
    const int inner = r->from + 1;
    if (inner == in->rank)
        return product(in->block_sizes, in->block_count);
    return capped_product(in->strides[inner], in->dims[inner]) / tensor_axis_block(in, inner);
}

/* Joins the fewest input axes that can be split into whole output axes. */
static status regroup(reshaping *r)
{
    const tensor *in = r->in;
    const int64_t stride = in->strides[r->from];
    int64_t joined = 1, split = 1;
    do {
        if (joined <= split) {
            if (r->from < 0 || in->dims[r->from] == 0)
                return mismatch(r);
            if (tensor_axis_block(in, r->from) > 1)
                return invalid("axis %d of %s has blocks, so it cannot be split or joined", r->from,
                               tensor_shape(in).text);
            if (in->strides[r->from] != stride * joined)
                return invalid("axis %d of %s has stride %" PRId64 ", and needs %" PRId64
                               " to be joined to the next",
                               r->from, tensor_shape(in).text, in->strides[r->from],
                               stride * joined);
            joined *= in->dims[r->from--];
        } else {
            if (r->to < 0 || r->out.dims[r->to] == 0)
                return mismatch(r);
            r->out.strides[r->to] = stride * split;
            split *= r->out.dims[r->to--];
        }
    } while (joined != split);
    return dnnl_success;
}

static status reshape_next(reshaping *r)
{
    const int64_t have = r->from < 0 ? -1 : r->in->dims[r->from];
    const int64_t want = r->to < 0 ? -1 : r->out.dims[r->to];
    if (have == 1 && tensor_axis_block(r->in, r->from) == 1)
        r->from--;
    else if (have == want)
        move_axis(&r->out, r->to--, r->in, r->from--);
    else if (want == 1)
        r->out.strides[r->to--] = stride_of_new_axis(r);
    else
        return have < 0 ? mismatch(r) : regroup(r);
    return dnnl_success;
}

/* Empty axes are left out, so that the others still have to agree. */
static int64_t volume(const tensor *t)
{
    int64_t elements = 1;
    for (int axis = 0; axis < t->rank; axis++)
        elements *= max64(t->dims[axis], 1);
    return elements;
}

status tensor_reshape(tensor *out, const tensor *in, int rank, const int64_t *dims)
{
    TRY(check_known(in));
    reshaping r = {.in = in, .from = in->rank - 1, .to = rank - 1};
    TRY(tensor_begin(&r.out, rank, dims, in->type));
    if (tensor_has_runtime_values(&r.out) || volume(in) != volume(&r.out) ||
        (tensor_elements(in) == 0) != (rank > 0 && tensor_elements(&r.out) == 0))
        return mismatch(&r);
    if (in->format == dnnl_blocked) {
        r.out.format = dnnl_blocked;
        r.out.offset = in->offset;
        r.out.block_count = in->block_count;
        memcpy(r.out.block_sizes, in->block_sizes, sizeof in->block_sizes);
        while (r.from >= 0 || r.to >= 0)
            TRY(reshape_next(&r));
    }
    *out = r.out;
    return dnnl_success;
}
