#include "ops/matmul/matmul_sparse.h"

#include "core/integers.h"
#include "ops/attributes/quantization.h"
#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/matmul/matmul_operands.h"

static bool is_sparse(const operation *op, int key)
{
    return operation_tensor(op, key)->format == dnnl_format_kind_sparse;
}

bool has_sparse_factor(const operation *op)
{
    return is_sparse(op, DNNL_ARG_SRC) || is_sparse(op, DNNL_ARG_WEIGHTS);
}

static status check_factor(const operation *op, int key)
{
    const matmul_operand f = matmul_operand_of(op, key);
    if (dtype_is_integer(f.elements.type) || dtype_bits(f.elements.type) % 16 ||
        f.elements.type == dnnl_f64)
        return decline("%s is %s, and a sparse product takes f32, f16 or bf16", role_of(key).text,
                       dtype_name(f.elements.type));
    if (operation_argument(op, ZERO_POINTS_OF(key)) || varies_along_sum(op, &f, SCALES_OF(key)))
        return decline("a sparse product takes no zero points, nor scales along the sum");
    return dnnl_success;
}

status resolve_sparse_factor(operation *op)
{
    if (!has_sparse_factor(op))
        return dnnl_success;
    if (is_sparse(op, DNNL_ARG_SRC) && is_sparse(op, DNNL_ARG_WEIGHTS))
        return decline("both factors are sparse");
    if (op->has_dynamic_shape)
        return decline("a sparse product takes no run-time dimensions");
    TRY(check_factor(op, DNNL_ARG_SRC));
    TRY(check_factor(op, DNNL_ARG_WEIGHTS));
    const int key = is_sparse(op, DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS;
    for (int index = 1; index < MAX_BUFFERS; index++) {
        const tensor list = tensor_buffer(operation_tensor(op, key), index);
        if (list.type != dnnl_s32)
            return decline("%s has indices of %s, not s32", role_of(key).text,
                           dtype_name(list.type));
        TRY(operation_add(op, BUFFER_KEY(key, index), ARGUMENT_UNCOUNTED, &list));
    }
    return dnnl_success;
}

static view buffer_view(const operation *op, int key, int index)
{
    const argument *a = operation_argument(op, BUFFER_KEY(key, index));
    return (view){a->slot, a->tensor.type};
}

/* Lanes are the columns of the weights, or else the rows of the source. */
static arrangement by_line(const operand *o, bool is_transposed)
{
    arrangement axes = {0};
    arrange(&axes, is_transposed, o->dims[is_transposed], 1);
    arrange(&axes, !is_transposed, o->dims[!is_transposed], 1);
    return axes;
}

status lower_sparse_product(const operation *op, stage_list *l, expression *e, ir_value *sum)
{
    const bool is_transposed = is_sparse(op, DNNL_ARG_WEIGHTS);
    const int key = is_transposed ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC;
    const tensor *t = operation_tensor(op, key);
    const operand dense = operand_of(op, is_transposed ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS);
    const operand sums = operand_temporary(l, dnnl_f32, e->rank, e->dims);
    *sum = expression_load(e, sums);
    TRY(lower_fill(l, sums, 0));
    if (t->sparse.entries == 0)
        return dnnl_success;

    const bool is_compressed = t->sparse.encoding == dnnl_csr;
    const arrangement dense_axes = by_line(&dense, is_transposed);
    const arrangement sums_axes = by_line(&sums, is_transposed);
    NEW(step, s);
    s->kind = STEP_SPARSE;
    s->sparse = (sparse_step){
        t->dims[0],
        t->dims[1],
        t->sparse.entries,
        e->dims[!is_transposed],
        is_compressed,
        is_transposed,
        .values = buffer_view(op, key, 0),
        .row_indices = buffer_view(op, key, is_compressed ? 2 : 1),
        .column_indices = buffer_view(op, key, is_compressed ? 1 : 2),
        .sums = operand_view(&sums, &sums_axes),
    };
    if (is_transposed && min64(t->dims[0], t->sparse.entries) > LONGEST_F32_SUM) {
        const operand excesses = operand_temporary(l, dnnl_f32, e->rank, e->dims);
        s->sparse.excesses = operand_view(&excesses, &sums_axes);
        TRY(lower_fill(l, excesses, 0));
    }
    TRY(plain_view(l, dense, &dense_axes, &s->sparse.dense));
    return stages_add(l, s, true);
}
