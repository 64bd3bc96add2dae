#include "ops/elementwise/sources.h"

#include "ops/checks.h"

/* They are the first arguments. */
int count_sources(const operation *op)
{
    int count = 0;
    while (count < op->argument_count && op->arguments[count]->key == source_key(count))
        count++;
    return count;
}

status resolve_destination(operation *op, const int64_t *dims)
{
    const argument *first = op->arguments[0], *largest = first;
    for (int i = 0, count = count_sources(op); i < count; i++) {
        TRY(check_layout(op, source_key(i)));
        if (tensor_elements(&op->arguments[i]->tensor) > tensor_elements(&largest->tensor))
            largest = op->arguments[i];
    }
    if (!operation_argument(op, DNNL_ARG_DST)) {
        tensor dst;
        TRY(tensor_from_tag(&dst, first->tensor.rank, dims, first->tensor.type,
                            dnnl_format_tag_any));
        TRY(operation_add(op, DNNL_ARG_DST, ARGUMENT_OUTPUT, &dst));
    }
    TRY(check_dims(op, DNNL_ARG_DST, first->tensor.rank, dims));
    choose_like(op, DNNL_ARG_DST, largest->key);
    return dnnl_success;
}
