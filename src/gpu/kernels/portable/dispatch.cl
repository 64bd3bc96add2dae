/* How a user's kernel finds its elements. gpu/codegen/dispatch.h has the same struct. */

typedef struct {
    int64 extent, stride;
    unsigned multiplier, shift;
    int axis, unused;
} dispatch_axis;

typedef struct {
    int64 count, step, offset;
    int rank, is_dense;
    dispatch_axis axes[12]; /* innermost in memory first */
} dispatch_range;

#define FOR_EACH_ELEMENT(i, range) \
    for (index_t i = group_id() * GROUP_SIZE + item_id(); i < (range).count; i += (range).step)

/* The index of element `i` along `axis`, or with -1, its offset. */
FUNCTION index_t locate_element(const dispatch_range *range, index_t i, int axis)
{
    index_t sum = axis < 0 ? range->offset : 0;
    UNROLL
    for (int k = 0; k < 12; k++)
        if (k < range->rank) {
            const dispatch_axis a = range->axes[k];
            const index_t rest =
                range->count >> 31
                    ? i / a.extent
                    : (multiply_high((unsigned)i, a.multiplier) + (unsigned)i) >> a.shift;
            sum += (i - rest * a.extent) * (axis < 0 ? a.stride : a.axis == axis);
            i = rest;
        }
    return sum;
}

#define element_index(range, i, axis) locate_element(&(range), i, axis)
#define element_offset(range, i) \
    ((range).is_dense ? (range).offset + (i) : locate_element(&(range), i, -1))
