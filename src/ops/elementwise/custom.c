#include "ops/elementwise/custom.h"

#include "ops/checks.h"
#include "ops/lowering.h"

#include <string.h>

enum { FIRST_SRC = DNNL_ARG_MULTIPLE_SRC, FIRST_DST = DNNL_ARG_MULTIPLE_DST };

static status resolve(operation *op)
{
    if (!operation_argument(op, FIRST_DST))
        return invalid("it stores nothing");
    for (int key = FIRST_SRC; operation_argument(op, key); key++) {
        TRY(check_layout(op, key));
        TRY(check_broadcast(op, key, FIRST_DST));
        if (tensor_same_dims(operation_tensor(op, key), operation_tensor(op, FIRST_DST)))
            choose_like(op, FIRST_DST, key);
    }
    choose_row_major(op, FIRST_DST);
    for (int key = FIRST_DST + 1; operation_argument(op, key); key++) {
        TRY(check_same_dims(op, key, FIRST_DST));
        choose_like(op, key, FIRST_DST);
    }
    return dnnl_success;
}

static status lower(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, FIRST_DST);
    memcpy(&e->program, op->details, sizeof e->program);
    for (int i = 0; i < op->requested_count; i++)
        e->operands[e->operand_count++] = operand_of(op, op->arguments[i]->key);
    return lower_map(l, e);
}

static int key_of(const operation *op, dnnl_query_t what, int index)
{
    const bool is_listed = index >= 0 && index < MAX_EXPRESSION_TENSORS;
    return is_listed && what == dnnl_query_src_md   ? FIRST_SRC + index
           : is_listed && what == dnnl_query_dst_md ? FIRST_DST + index
                                                    : usual_key(op, what, index);
}

const operation_type custom_operation = {
    .kind = dnnl_undefined_primitive,
    .name = "expression",
    .resolve = resolve,
    .lower = lower,
    .key_of = key_of,
};
