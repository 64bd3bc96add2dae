#include "runtime/dynamic_shapes.h"

#include "core/heap.h"
#include "ops/checks.h"
#include "runtime/execution.h"

static bool agree(const int64_t *described, const int64_t *given, int count)
{
    for (int i = 0; i < count; i++)
        if (described[i] != DNNL_RUNTIME_DIM_VAL && described[i] != given[i])
            return false;
    return true;
}

/* Replaces a descriptor that has run-time values by that of the argument's memory. */
static status close_tensor(int key, const dnnl_exec_arg_t *args, int count, const tensor **t)
{
    if (!tensor_has_runtime_values(*t))
        return dnnl_success;
    const memory *m;
    TRY(find_given(key, args, count, &m));
    const tensor *given = &m->tensor;
    if (given->format != dnnl_blocked || given->type != (*t)->type || given->rank != (*t)->rank ||
        !agree((*t)->dims, given->dims, given->rank))
        return invalid("%s was described as %s of %s, and its memory is %s of %s",
                       role_of(key).text, tensor_shape(*t).text, dtype_name((*t)->type),
                       tensor_shape(given).text, dtype_name(given->type));
    *t = given;
    return dnnl_success;
}

static status close_request(const operation *op, const dnnl_exec_arg_t *args, int count,
                            requested_argument *arguments, attributes *attr)
{
    for (int i = 0; i < op->requested_count; i++) {
        const argument *a = op->arguments[i];
        arguments[i] = (requested_argument){a->key, a->flags, &a->tensor};
        TRY(close_tensor(a->key, args, count, &arguments[i].tensor));
    }
    const tensor *mask = &op->attributes.dropout.mask;
    TRY(close_tensor(DNNL_ARG_ATTR_DROPOUT_MASK, args, count, &mask));
    attr->dropout.mask = *mask;
    return dnnl_success;
}

status executable_for_memory(const executable *open, const dnnl_exec_arg_t *args, int count,
                             executable **out)
{
    const operation *op = open->op;
    NEW_ARRAY(requested_argument, arguments, op->requested_count);
    attributes attr = op->attributes;
    attr.modes.scratchpad = dnnl_scratchpad_mode_library; /* the user could not know its size */
    TRY(error_about(op->type->name, close_request(op, args, count, arguments, &attr)));
    const request r = {op->type, op->settings, arguments, op->requested_count};
    return executable_find(open->context, &r, &attr, open->is_between_engines, out);
}
