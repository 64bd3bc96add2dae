/* The BLAS-like functions: alpha * (A - ao) * (B - bo) + beta * C + co. */
#include "ops/matmul/gemm.h"

#include "ops/lowering.h"

enum { ROW, COLUMN };

static status resolve(operation *op)
{
    (void)op; /* the tensors are made from one set of sizes, so they agree */
    return dnnl_success;
}

static ir_value load(expression *e, const operation *op, int key)
{
    return expression_load(e, operand_of(op, key));
}

/* With the sums of a matrix along `axis`, less its offset if `own_offset` names one, takes the
 * other matrix's offset out of the product. */
static status remove_offset(const operation *op, stage_list *l, expression *e, ir_value *product,
                            int offset, int summed, int axis, int own_offset)
{
    if (!operation_argument(op, offset))
        return dnnl_success;
    NEW(expression, sum);
    expression_begin_over(sum, op, summed);
    sum->is_helper = true;
    ir_value term = load(sum, op, summed);
    if (operation_argument(op, own_offset))
        term = expression_apply(sum, IR_sub, term, load(sum, op, own_offset));
    int64_t dims[] = {sum->dims[ROW], sum->dims[COLUMN]};
    dims[axis] = 1;
    const operand sums = operand_temporary(l, dnnl_f64, 2, dims); /* they may pass 32 bits */
    expression_store(sum, sums, expression_reduce(sum, IR_add, term));

    const ir_value factor = load(e, op, offset);
    *product = expression_apply(e, IR_sub, *product,
                                expression_apply(e, IR_mul, factor, expression_load(e, sums)));
    return lower_reduce(l, sum, 1 << axis);
}

static view whole_view(const operation *op, int key, arrangement *axes)
{
    const operand o = operand_of(op, key);
    *axes = (arrangement){0};
    arrange_whole(axes, o.dims, 0, o.rank);
    return operand_view(&o, axes);
}

static status lower(const operation *op, stage_list *l)
{
    NEW(expression, e);
    expression_begin_over(e, op, GEMM_C);
    ir_value value = expression_input(e, 0);
    TRY(remove_offset(op, l, e, &value, GEMM_A_OFFSET, GEMM_B, ROW, DNNL_ARG_UNDEF));
    TRY(remove_offset(op, l, e, &value, GEMM_B_OFFSET, GEMM_A, COLUMN, GEMM_A_OFFSET));
    value = expression_times(e, value, op->settings.alpha);
    /* As in BLAS, a factor of 0 means that the matrix is not read, and may hold NaN. */
    if (op->settings.beta != 0)
        value = expression_apply(e, IR_add, value,
                                 expression_times(e, load(e, op, GEMM_C), op->settings.beta));
    if (operation_argument(op, GEMM_C_OFFSET))
        value = expression_apply(e, IR_add, value, load(e, op, GEMM_C_OFFSET));
    expression_store(e, operand_of(op, GEMM_C), value);

    arrangement axes;
    contract_step product = {.a = whole_view(op, GEMM_A, &axes)};
    product.k = op->settings.alpha == 0 ? 0 : axes.walks[COLUMN].length;
    product.b = whole_view(op, GEMM_B, &axes);
    whole_view(op, GEMM_C, &axes);
    return lower_contract(l, e, &axes, &product);
}

const operation_type gemm_operation = {
    .kind = dnnl_matmul,
    .name = "gemm",
    .resolve = resolve,
    .lower = lower,
};
