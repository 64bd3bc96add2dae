/* The walk over layers and time steps, forward and backward, which all cells share. */
#include "core/integers.h"
#include "ops/rnn/rnn.h"

static bool is_concatenated(const rnn *r)
{
    return r->op->settings.direction == dnnl_bidirectional_concat;
}

/* The state that the first step reads, and the one that the last step leaves. */
static operand first_of(operand before)
{
    return operand_part(before, TIME, 0, 1);
}

static operand last_of(operand after)
{
    return operand_part(after, TIME, after.dims[TIME] - 1, 1);
}

static status loop_over_time(const rnn *r, status (*body)(const rnn *r))
{
    if (r->shape.steps == 0)
        return dnnl_success;
    stages_begin_loop(r->stages, r->shape.steps);
    TRY(body(r));
    stages_end_loop(r->stages);
    return dnnl_success;
}

static status forward_layer(rnn *r)
{
    const rnn_shape *s = &r->shape;
    TRY(multiply(r, r->gates, r->x, &r->source_weights));
    r->products = new_state_buffer(r, dnnl_f32, 1, s->batch, r->gates.dims[CHANNEL]);
    TRY(read_state(r, first_of(r->h_before), DNNL_ARG_SRC_ITER));
    if (r->cell == &lstm_cell)
        TRY(read_state(r, first_of(r->c_before), DNNL_ARG_SRC_ITER_C));
    TRY(loop_over_time(r, r->cell->forward));
    TRY(write_state(r, DNNL_ARG_DST_ITER_C, last_of(r->c)));
    return write_state(r, DNNL_ARG_DST_ITER, last_of(r->h));
}

static status forward(rnn *r)
{
    const bool is_training = rnn_has(r, DNNL_ARG_WORKSPACE);
    const operand history = is_training ? operand_of(r->op, DNNL_ARG_WORKSPACE)
                                        : operand_temporary(r->stages, dnnl_u8, 1,
                                                            (const int64_t[]){history_size(r, 1)});
    prepare_scales(r);
    locate_history(r, history, 0);
    TRY(gather(r, r->x, DNNL_ARG_SRC_LAYER, false));
    for (r->layer = 0; r->layer < r->shape.layers; r->layer++) {
        /* Inference overwrites the layer below, which is read whole before the first step. */
        if (is_training)
            locate_history(r, history, r->layer);
        else if (r->layer > 0)
            r->x = r->h;
        TRY(prepare_matrices(r));
        TRY(forward_layer(r));
    }
    return scatter(r, DNNL_ARG_DST_LAYER, r->h, is_concatenated(r));
}

static operand narrowed(operand o, int64_t channels)
{
    return operand_part(o, CHANNEL, 0, channels);
}

static status backward_layer(rnn *r)
{
    const rnn_shape *s = &r->shape;
    TRY(read_state(r, narrowed(r->diff_state, s->outputs), DNNL_ARG_DIFF_DST_ITER));
    if (r->cell == &lstm_cell)
        TRY(read_state(r, r->diff_c, DNNL_ARG_DIFF_DST_ITER_C));
    TRY(loop_over_time(r, r->cell->backward));
    TRY(write_state(r, DNNL_ARG_DIFF_SRC_ITER, r->diff_state));
    TRY(write_state(r, DNNL_ARG_DIFF_SRC_ITER_C, r->diff_c));

    TRY(r->cell->gradients(r));
    TRY(weights_gradient(r, DNNL_ARG_DIFF_WEIGHTS_LAYER, 0, r->x, r->diff_gates));
    TRY(vector_gradient(r, DNNL_ARG_DIFF_BIAS, 0, r->diff_gates, NULL));
    return multiply(r, narrowed(r->diff_h, s->inputs), r->diff_gates, &r->source_weights);
}

/* Two uses of one state buffer may differ in width. */
static operand either_width(const rnn *r, int64_t steps, int64_t channels, int64_t other)
{
    return narrowed(new_state_buffer(r, dnnl_f32, steps, r->shape.batch, max64(channels, other)),
                    channels);
}

static void reserve_gradients(rnn *r)
{
    const rnn_shape *s = &r->shape;
    const int64_t gate_channels = r->cell->gate_count * s->hidden;
    /* In bf16 the products reach the matrix units. The range of f16 is too narrow for gradients. */
    const dtype given = operation_tensor(r->op, DNNL_ARG_WEIGHTS_ITER)->type;
    const dtype type = given == dnnl_bf16 ? given : dnnl_f32;
    r->diff_h = either_width(r, s->steps, s->outputs, s->inputs);
    r->diff_state = either_width(r, 1, s->initial, s->outputs);
    r->diff_gates = new_state_buffer(r, type, s->steps, s->batch, gate_channels);
    if (r->cell == &lstm_cell)
        r->diff_c = new_state_buffer(r, dnnl_f32, 1, s->batch, s->hidden);
    if (r->cell == &lbr_gru_cell)
        r->diff_products = new_state_buffer(r, type, s->steps, s->batch, gate_channels);
    if (rnn_has(r, DNNL_ARG_WEIGHTS_PROJECTION)) {
        r->diff_products = new_state_buffer(r, type, s->steps, s->batch, s->outputs);
        r->products = new_state_buffer(r, dnnl_f32, 1, s->batch, s->hidden);
    }
    if (rnn_has(r, DNNL_ARG_AUGRU_ATTENTION))
        r->diff_attention = new_state_buffer(r, dnnl_f32, s->steps, s->batch, s->hidden);
}

static status backward(rnn *r)
{
    reserve_gradients(r);
    TRY(gather(r, r->diff_h, DNNL_ARG_DIFF_DST_LAYER, is_concatenated(r)));
    for (r->layer = r->shape.layers - 1; r->layer >= 0; r->layer--) {
        locate_history(r, operand_of(r->op, DNNL_ARG_WORKSPACE), r->layer);
        TRY(prepare_matrices(r));
        TRY(backward_layer(r));
    }
    return scatter(r, DNNL_ARG_DIFF_SRC_LAYER, narrowed(r->diff_h, r->shape.inputs), false);
}

/* Runs a pass on arguments without blocks. */
static status run_staged(const operation *op, stage_list *l, status (*pass)(rnn *r))
{
    typedef staged_output all_arguments[MAX_RNN_ARGUMENTS];
    NEW(all_arguments, arguments);
    NEW(rnn, r);
    rnn_init(r, op);
    r->arguments = *arguments;
    r->stages = l;
    for (int i = 0; i < op->argument_count; i++)
        TRY(stage_output(l, operand_of(op, op->arguments[i]->key), true, &r->arguments[i]));
    TRY(pass(r));
    for (int i = 0; i < op->argument_count; i++)
        if (op->arguments[i]->flags & ARGUMENT_OUTPUT)
            TRY(unstage_output(l, &r->arguments[i]));
    return dnnl_success;
}

status lower_rnn_forward(const operation *op, stage_list *l)
{
    return run_staged(op, l, forward);
}

status lower_rnn_backward(const operation *op, stage_list *l)
{
    return run_staged(op, l, backward);
}
