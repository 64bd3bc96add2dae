#include "ops/pool/channel_blocks.h"

#include "ops/attributes/temporaries.h"

static int64_t count_blocks(const tensor *t)
{
    return t->padded_dims[1] / t->block_sizes[0];
}

static bool has_blocks_like(const tensor *t, const tensor *model)
{
    return t->rank == model->rank && t->block_count == 1 && t->block_axes[0] == 1 &&
           t->block_sizes[0] == model->block_sizes[0] && t->dims[0] == model->dims[0] &&
           t->dims[1] == model->dims[1] && t->padded_dims[1] == model->padded_dims[1] &&
           (t->dims[0] == 1 || t->strides[0] == count_blocks(t) * t->strides[1]);
}

static status see_blocks_as_images(operation *op)
{
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (!a->tensor.rank)
            continue;
        operand o = operand_of(op, a->key);
        o.dims[0] *= count_blocks(&a->tensor);
        o.strides[0] = o.strides[1];
        o.dims[1] = a->tensor.block_sizes[0];
        o.strides[1] = 1;
        TRY(substitute(op, a->key, o));
    }
    return dnnl_success;
}

status lower_by_channel_blocks(const operation *op, stage_list *l,
                               status (*lower)(const operation *, stage_list *))
{
    for (int i = 0; i < op->argument_count; i++)
        if (op->arguments[i]->tensor.rank &&
            !has_blocks_like(&op->arguments[i]->tensor, &op->arguments[0]->tensor))
            return lower(op, l);
    operation copy;
    status result = copy_arguments(&copy, op);
    if (result == dnnl_success)
        result = see_blocks_as_images(&copy);
    if (result == dnnl_success)
        result = lower(&copy, l);
    free_arguments(&copy);
    return result;
}
