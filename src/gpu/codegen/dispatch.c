#include "gpu/codegen/dispatch.h"

#include "core/integers.h"

/* Some devices count work-items in 32 bits. Past this, each takes several elements. */
enum { MAX_ITEMS = 1 << 30 };

status dispatch_over(const tensor *t, int group_size, dispatch_range *out)
{
    if (t->rank && (t->format != dnnl_blocked || tensor_has_runtime_values(t)))
        return invalid("the %s tensor has no definite layout", tensor_shape(t).text);
    if (t->block_count)
        return decline("the %s tensor is blocked; an expression takes such layouts",
                       tensor_shape(t).text);
    const int64_t count = tensor_elements(t);
    *out = (dispatch_range){count, round_up(min64(count, MAX_ITEMS), group_size), t->offset,
                            .is_dense = true};
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        const int64_t extent = t->dims[axis], stride = t->strides[axis];
        if (extent <= 1)
            continue;
        int at = out->rank++;
        for (; at > 0 && out->axes[at - 1].stride > stride; at--)
            out->axes[at] = out->axes[at - 1];
        const division by = division_by(min64(extent, INT32_MAX));
        out->axes[at] = (__typeof__(*out->axes)){extent, stride, by.multiplier, by.shift, axis};
    }
    int64_t dense_stride = 1;
    for (int i = 0; i < out->rank; dense_stride *= out->axes[i++].extent)
        out->is_dense &= out->axes[i].stride == dense_stride;
    return dnnl_success;
}
