#include "ops/lowering.h"

operand operand_of(const operation *op, int key)
{
    const argument *a = operation_argument(op, key);
    return operand_of_tensor(a->slot, &a->tensor);
}

void expression_begin_over(expression *e, const operation *op, int key)
{
    const tensor *t = operation_tensor(op, key);
    expression_begin(e, t->rank, t->dims);
}

dtype working_type(const operation *op)
{
    for (int i = 0; i < op->argument_count; i++)
        if (op->arguments[i]->tensor.type == dnnl_f64)
            return dnnl_f64;
    return dnnl_f32;
}
