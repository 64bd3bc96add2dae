/* A layer's weights as matrices, products with them, and their gradients. */
#include "ops/attributes/post_ops.h"
#include "ops/rnn/rnn.h"

static bool is_backward(const rnn *r)
{
    return r->op->settings.propagation == dnnl_backward;
}

static operand constant_scales(const rnn *r, const rnn_scales *given)
{
    const rnn_scales scales = rnn_scales_or_default(given);
    return operand_along(operand_constant(r->stages, scales.values, scales.count), STATE_RANK,
                         CHANNEL);
}

void prepare_scales(rnn *r)
{
    const attributes *attr = &r->op->attributes;
    if (!dtype_is_integer(operation_tensor(r->op, DNNL_ARG_WEIGHTS_LAYER)->type))
        return;
    if (rnn_has(r, DNNL_ARG_WEIGHTS_PROJECTION))
        r->projection_scales = constant_scales(r, &attr->rnn.projection);
    r->weight_scales = constant_scales(r, &attr->rnn.weights);
}

/* Puts the gates side by side, if strides can say that. */
static bool join_gates(operand *weights)
{
    const int64_t gates = weights->dims[GATE], width = weights->dims[CHANNEL];
    if (width == 1)
        weights->strides[CHANNEL] = weights->strides[GATE];
    else if (gates > 1 && weights->strides[GATE] != width * weights->strides[CHANNEL])
        return false;
    weights->dims[GATE] = 1;
    weights->dims[CHANNEL] = gates * width;
    return true;
}

static bool is_packed_along_depth(const operand *m)
{
    return m->strides[BATCH] == 1 &&
           m->strides[CHANNEL] * dtype_size(m->type) % BUFFER_ALIGNMENT == 0;
}

static status sum_columns(const rnn *r, matrix *m)
{
    m->sums = new_state_buffer(r, dnnl_f32, 1, 1, m->values.dims[CHANNEL]);
    NEW(expression, e);
    begin_like(e, m->values);
    STORE(m->sums, expression_reduce(e, IR_add, LOAD(m->values)));
    return lower_reduce(r->stages, e, 1 << BATCH);
}

/* A GPU's matrix units want K contiguous, so weights with many `uses` are packed once for all. The
 * CPU reads either order, and makes its panels faster from rows. */
static status prepare_matrix(const rnn *r, int key, int64_t uses, operand scales, matrix *m)
{
    const operand weights = layer_of(r, key);
    const int64_t gates = weights.dims[GATE];
    const int64_t rows = weights.dims[BATCH], columns = gates * weights.dims[CHANNEL];
    operand joined = weights;
    const bool is_joined = join_gates(&joined);
    *m = (matrix){is_backward(r) ? swapped(joined, BATCH, CHANNEL) : joined, .scales = scales};
    const bool wants_depth = !r->op->layouts.weight_panel;
    if (!is_joined || (wants_depth && uses > 1 && !is_packed_along_depth(&m->values))) {
        const bool is_by_rows = is_backward(r) || !wants_depth;
        const operand packed = is_by_rows ? new_state_buffer(r, weights.type, 1, rows, columns)
                                          : new_state_buffer(r, weights.type, 1, columns, rows);
        const operand forward = is_by_rows ? packed : swapped(packed, BATCH, CHANNEL);
        m->values = is_backward(r) ? swapped(forward, BATCH, CHANNEL) : forward;
        TRY(lower_copy(r->stages, by_gate(forward, gates), weights));
    }
    return dtype_is_integer(weights.type) ? sum_columns(r, m) : dnnl_success;
}

status prepare_matrices(rnn *r)
{
    const int64_t steps = r->shape.steps;
    if (rnn_has(r, DNNL_ARG_WEIGHTS_PROJECTION))
        TRY(prepare_matrix(r, DNNL_ARG_WEIGHTS_PROJECTION, steps, r->projection_scales,
                           &r->projection));
    TRY(prepare_matrix(r, DNNL_ARG_WEIGHTS_ITER, steps, r->weight_scales, &r->state_weights));
    return prepare_matrix(r, DNNL_ARG_WEIGHTS_LAYER, 1, r->weight_scales, &r->source_weights);
}

matrix matrix_columns(const rnn *r, matrix m, int first_gate, int gate_count)
{
    m.values = gate_range(r, m.values, first_gate, gate_count);
    m.sums = gate_range(r, m.sums, first_gate, gate_count);
    if (m.scales.dims[CHANNEL] > 1)
        m.scales = gate_range(r, m.scales, first_gate, gate_count);
    return m;
}

matrix matrix_rows(const rnn *r, matrix m, int first_gate, int gate_count)
{
    const int64_t width = r->shape.hidden;
    return (matrix){operand_part(m.values, BATCH, first_gate * width, gate_count * width)};
}

ir_value begin_product(expression *e, const rnn *r, operand a, const matrix *m)
{
    a.dims[CHANNEL] = m->values.dims[CHANNEL];
    expression_begin(e, STATE_RANK, a.dims);
    const ir_value sum = expression_input(e, 0);
    if (!dtype_is_integer(m->values.type))
        return sum;
    const attributes *attr = &r->op->attributes;
    const ir_value shift = expression_times(e, LOAD(m->sums), attr->rnn.data_shift);
    const ir_value scale = expression_times(e, LOAD(m->scales), attr->rnn.data_scale);
    return expression_apply(e, IR_div, SUB(sum, shift), scale);
}

static arrangement state_axes(const int64_t *dims)
{
    arrangement axes = {0};
    arrange_whole(&axes, dims, 0, STATE_RANK);
    return axes;
}

status lower_product(const rnn *r, expression *e, operand a, const matrix *m)
{
    const arrangement a_axes = state_axes(a.dims), b_axes = state_axes(m->values.dims);
    const arrangement axes = state_axes(e->dims);
    contract_step product = {.batch_rank = BATCH,
                             .k = a.dims[CHANNEL],
                             .a = operand_view(&a, &a_axes),
                             .b = operand_view(&m->values, &b_axes)};
    product.allows_tf32 = allows_tf32(r->op, &product.a, &product.b);
    return lower_contract(r->stages, e, &axes, &product);
}

status multiply(const rnn *r, operand to, operand a, const matrix *m)
{
    NEW(expression, e);
    store_data(e, r, to, begin_product(e, r, a, m));
    return lower_product(r, e, a, m);
}

status multiply_add(const rnn *r, operand to, operand a, const matrix *m)
{
    NEW(expression, e);
    const ir_value product = begin_product(e, r, a, m);
    STORE(to, ADD(product, LOAD(to)));
    return lower_product(r, e, a, m);
}

ir_value plus_bias(expression *e, const rnn *r, int gate, ir_value value)
{
    return rnn_has(r, DNNL_ARG_BIAS) ? ADD(value, LOAD(gate_of(r, DNNL_ARG_BIAS, gate))) : value;
}

ir_value gate_input(expression *e, const rnn *r, int gate, ir_value recurrent)
{
    return plus_bias(e, r, gate, ADD(LOAD(gate_now(r, r->gates, gate)), recurrent));
}

ir_value state_gradient(expression *e, const rnn *r)
{
    const ir_value above = LOAD(now(r, r->diff_h));
    return ADD(above, LOAD(operand_part(r->diff_state, CHANNEL, 0, r->shape.outputs)));
}

static void store_gradient(expression *e, const rnn *r, operand to, ir_value sum)
{
    const bool overwrites = r->op->settings.flags & dnnl_rnn_flags_diff_weights_overwrite;
    STORE(to, overwrites ? sum : ADD(sum, LOAD(to)));
}

status weights_gradient(const rnn *r, int key, int first_gate, operand inputs, operand diffs)
{
    operand to = layer_of(r, key);
    if (operand_elements(&to) == 0)
        return dnnl_success;
    const int64_t gates = diffs.dims[CHANNEL] / to.dims[CHANNEL];
    to = operand_part(to, GATE, first_gate, gates);
    NEW(expression, e);
    expression_begin(e, STATE_RANK, to.dims);
    store_gradient(e, r, to, expression_input(e, 0));
    return lower_product(r, e, swapped(all_rows(inputs), BATCH, CHANNEL),
                         &(matrix){by_gate(all_rows(diffs), gates)});
}

status vector_gradient(const rnn *r, int key, int first_gate, operand diffs, const operand *factors)
{
    if (!rnn_has(r, key) || r->shape.hidden == 0)
        return dnnl_success;
    const int64_t gates = diffs.dims[CHANNEL] / r->shape.hidden;
    const operand terms = by_gate(all_rows(diffs), gates);
    NEW(expression, e);
    begin_like(e, terms);
    ir_value term = LOAD(terms);
    if (factors)
        term = MUL(term, LOAD(all_rows(*factors)));
    const operand to = swapped(layer_of(r, key), GATE, BATCH);
    store_gradient(e, r, operand_part(to, GATE, first_gate, gates),
                   expression_reduce(e, IR_add, term));
    return lower_reduce(r->stages, e, 1 << BATCH);
}
