/* A product that is split along K, and the norm after it, which adds the slices as it reads. */
#include "gpu/implementations.h"

#include "plan/split_k.h"

static status plan_both(planner *p, const step *const *steps, int count, int *taken)
{
    enum { MOST_SUMS_PER_UNIT = 128 * 128 }; /* more fill the device with no split */
    (void)count;
    const product_shape shape = contract_shape(steps[0]);
    if (shape.m * shape.n > (int64_t)MOST_SUMS_PER_UNIT * p->target.device->compute_units / 2 ||
        !may_take_sum(steps[0], steps[1]))
        return decline("it is no small product whose rows the next step reduces");
    /* The common configurations spare kernels that only add slices, of which this needs none. */
    COPY_STEP(product, steps[0]);
    product->contract.sizes_vary = false;
    p->follower = steps[1];
    const status result = plan_step(p, product);
    const bool is_left = p->follower;
    p->follower = NULL;
    TRY(result);
    if (is_left)
        return decline("the product is not split");
    *taken = 2;
    return dnnl_success;
}

const fuser gpu_product_and_norm = {
    {1 << STEP_CONTRACT, 1 << STEP_REDUCE}, "product_and_norm", plan_both};
