#include "ops/elementwise/custom.h"

#include "ops/checks.h"
#include "ops/lowering.h"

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
    const term *terms = op->details;
    ir_value values[MAX_TERMS] = {0};
    NEW(expression, e);
    expression_begin_over(e, op, FIRST_DST);
    for (size_t i = 0; i < op->details_size / sizeof *terms; i++) {
        const term *t = &terms[i];
        const ir_value x[] = {values[t->operands[0]], values[t->operands[1]],
                              values[t->operands[2]]};
        switch (t->kind) {
        case TERM_LOAD:
            values[i] = expression_load(e, operand_of(op, t->key));
            break;
        case TERM_CONSTANT:
            values[i] = expression_constant(e, t->alpha);
            break;
        case TERM_ELTWISE:
            values[i] = expression_eltwise(e, t->algorithm, x[0], t->alpha, t->beta);
            break;
        case TERM_BINARY:
            values[i] = ir_formula(&e->program, binary_formula(t->algorithm), x);
            break;
        case TERM_STORE:
            expression_store(e, operand_of(op, t->key), x[0]);
        }
    }
    return lower_map(l, e);
}

static int key_of(const operation *op, dnnl_query_t what, int index)
{
    const bool is_listed = index >= 0 && index < MAX_TERM_TENSORS;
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
