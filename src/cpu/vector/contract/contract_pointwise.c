/* A 1 x 1 convolution with channels first needs no transposed copies: its weights multiply each
 * image as it lies. */
#include "core/integers.h"
#include "cpu/vector/contract/contract.h"

bool multiplies_images(const step *s)
{
    enum { FEWEST_POSITIONS = 3 * MAX_LANES };
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    const int last = c->batch_rank + c->spatial_rank;
    bool does = c->spatial_rank && !c->panel && !dtype_is_byte(c->a.type) &&
                !dtype_is_byte(c->b.type) && !is_contiguous_in_k(c) && c->a.strides[last] == 1 &&
                epilogue_output(e)->strides[last] == 1 &&
                product(e->dims + c->batch_rank + 1, c->spatial_rank) >= FEWEST_POSITIONS;
    for (int i = 0, axis = c->batch_rank + 1; i < c->spatial_rank && does; i++, axis++) {
        const sliding_axis *a = &c->spatial[i];
        does = a->taps == 1 && a->stride == 1 && a->padding == 0 && a->extent == e->dims[axis] &&
               (axis == last || (epilogue_can_merge(e, axis) && e->dims[axis + 1] > 1 &&
                                 view_can_merge(&c->a, axis, e->dims[axis], e->dims[axis + 1])));
    }
    return does;
}

void see_images_as_batch(step *s)
{
    contract_step *c = &s->contract;
    const int image = c->batch_rank, column = s->epilogue.rank - 1;
    epilogue_merge_range(&s->epilogue, image + 1, column);
    c->a.strides[image + 2] = c->a.strides[column];
    c->a.strides[image + 1] = 1;
    c->b.strides[image + 2] = c->b.strides[column];
    c->b.strides[image + 1] = c->b.strides[image];
    c->b.strides[image] = 0;
    c->batch_rank++;
    c->spatial_rank = 0;
}
