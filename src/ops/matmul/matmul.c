/* Matrix products, with broadcast batch axes. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/matmul/matmul_operands.h"
#include "ops/matmul/matmul_sparse.h"
#include "ops/matmul/product.h"

static status check_shapes(const operation *op)
{
    const tensor *src = operation_tensor(op, DNNL_ARG_SRC);
    const tensor *weights = operation_tensor(op, DNNL_ARG_WEIGHTS);
    const int rank = src->rank, rows = rank - 2, columns = rank - 1;
    TRY(check_rank(op, DNNL_ARG_SRC, 2, DNNL_MAX_NDIMS));
    TRY(check_rank(op, DNNL_ARG_WEIGHTS, rank, rank));
    if (src->dims[columns] != weights->dims[rows])
        return invalid("the source has %" PRId64 " columns, the weights %" PRId64 " rows",
                       src->dims[columns], weights->dims[rows]);
    dnnl_dims_t dims;
    for (int axis = 0; axis < rows; axis++) {
        dims[axis] = src->dims[axis] == 1 ? weights->dims[axis] : src->dims[axis];
        if (weights->dims[axis] != 1 && weights->dims[axis] != dims[axis])
            return invalid("the source is %s and the weights are %s, which differ on batch axis %d",
                           tensor_shape(src).text, tensor_shape(weights).text, axis);
    }
    dims[rows] = src->dims[rows];
    dims[columns] = weights->dims[columns];
    TRY(check_dims(op, DNNL_ARG_DST, rank, dims));
    return check_broadcast(op, DNNL_ARG_BIAS, DNNL_ARG_DST);
}

/* The packed encoding is the library's to choose, and we choose to keep the zeros. */
static status unpack_weights(operation *op)
{
    tensor *t = &operation_argument(op, DNNL_ARG_WEIGHTS)->tensor;
    return t->sparse.encoding == dnnl_packed
               ? tensor_from_tag(t, t->rank, t->dims, t->type, dnnl_format_tag_any)
               : dnnl_success;
}

static status resolve(operation *op)
{
    static const int quantized[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    TRY(check_shapes(op));
    const int rank = operation_tensor(op, DNNL_ARG_SRC)->rank;
    TRY(unpack_weights(op));
    choose_row_major(op, DNNL_ARG_SRC);
    choose_innermost(op, DNNL_ARG_WEIGHTS, rank - 2);
    if (!has_sparse_factor(op))
        choose_weight_panels(op, rank - 1, rank - 2);
    choose_row_major(op, DNNL_ARG_BIAS);
    choose_row_major(op, DNNL_ARG_DST);
    for (int i = 0; i < COUNT(quantized); i++) {
        TRY(accept_scales(op, quantized[i], ~0));
        TRY(accept_zero_points(op, quantized[i], ~0));
    }
    TRY(accept_precomputed_reductions(op));
    return resolve_sparse_factor(op);
}

static arrangement as_given(const operand *o)
{
    arrangement axes = {0};
    arrange_whole(&axes, o->dims, 0, o->rank);
    return axes;
}

static status lower_dense(const operation *op, stage_list *l, const matmul_operand f[2],
                          expression *e, contract_step product)
{
    const operand result = operand_of(op, DNNL_ARG_DST);
    const operand *src = &f[0].elements, *weights = &f[1].elements;
    product.batch_rank = e->rank - 2;
    product.k = src->dims[e->rank - 1];
    product.sizes_vary = true;
    const product_operands operands = {*src, *weights, as_given(src), as_given(weights),
                                       as_given(&result)};
    return lower_layer_product(op, l, e, product, operands);
}

static status lower(const operation *op, stage_list *l)
{
    const bool is_sparse = has_sparse_factor(op);
    matmul_operand f[2] = {matmul_operand_of(op, DNNL_ARG_SRC),
                           matmul_operand_of(op, DNNL_ARG_WEIGHTS)};
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    contract_step product = {0};
    ir_value value;
    if (f[0].elements.dims[f[0].summed_axis] == 0) {
        f[0].is_scaled = f[1].is_scaled = true;
        value = expression_constant(e, 0);
    } else if (operation_argument(op, DNNL_ARG_WEIGHTS)->flags & ARGUMENT_PACKED) {
        TRY(describe_packed_weights(op, &f[1], &product));
        value = expression_input(e, 0);
    } else {
        TRY(is_sparse ? lower_sparse_product(op, l, e, &value)
                      : prepare_operands(op, l, f, e, &value, &product.zero_point));
    }
    for (int i = 0; i < 2; i++)
        if (!f[i].is_scaled)
            value = fuse_scales(e, op, f[i].key, value);
    if (operation_argument(op, DNNL_ARG_BIAS))
        value = expression_apply(e, IR_add, value, fuse_load(e, op, DNNL_ARG_BIAS));
    fuse_store(e, op, value);
    return is_sparse ? lower_map(l, e) : lower_dense(op, l, f, e, product);
}

const operation_type matmul_operation = {
    .kind = dnnl_matmul,
    .name = "matmul",
    .serves = SERVES_POST_OPS | SERVES_RUN_TIME_DIMS | SERVES_SPARSE,
    .resolve = resolve,
    .lower = lower,
    .takes_packed_weights = takes_packed_weights,
};
