/* Recurrent layers of floats. tests/primitives/rnn.c quantises the forward ones. */
#include "support/family.h"

#include <math.h>

enum { DIFF = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC };

typedef struct {
    int64_t layers, directions, steps, batch, inputs, initial, hidden, outputs, gates;
} shape;

static bool is_linear_before_reset(const problem *p)
{
    return p->rnn.cell == dnnl_lbr_gru || p->rnn.cell == dnnl_lbr_augru;
}

static bool has_attention(const problem *p)
{
    return p->rnn.cell == dnnl_vanilla_augru || p->rnn.cell == dnnl_lbr_augru;
}

static bool is_result(int key)
{
    return key >= DNNL_ARG_DST && key <= DNNL_ARG_DST_2;
}

static shape draw_shape(const problem *p, generator *d, bool is_projected)
{
    shape s = {
        .layers = has_attention(p) ? 1 : ONE_OF(&d->size, 1, 1, 2, 3),
        .directions = p->rnn.direction < dnnl_bidirectional_concat ? 1 : 2,
        .gates = p->rnn.cell == dnnl_vanilla_rnn    ? 1
                 : p->rnn.cell == dnnl_vanilla_lstm ? 4
                                                    : 3,
    };
    s.steps = ONE_OF(&d->size, 1, 2, 3, 5);
    /* Nearly every kernel is specialised on whether these fill its vectors. */
    s.batch = draw_length(d, 3) + rng_between(&d->form, 0, 2) * 8;
    const int64_t odd = rng_percent(&d->form, 50);
    const int64_t narrow = ONE_OF(&d->form, 0, 0, 0, 0, 0, 1, 2, 3);
    int64_t *const widths[] = {&s.hidden, &s.outputs, &s.inputs, &s.initial};
    for (int i = 0; i < LENGTH(widths); i++)
        *widths[i] = narrow ? draw_length(d, narrow) : 8 * rng_between(&d->size, 2, 4) + odd;
    if (!is_projected)
        s.outputs = s.hidden;
    if (s.layers > 1)
        s.inputs = s.outputs;
    if (s.steps > 1 || s.gates == 3)
        s.initial = s.outputs;
    return s;
}

static operand *add(problem *p, generator *d, int key, dnnl_data_type_t type, int rank,
                    const int64_t *dims)
{
    operand *o = problem_add(p, key, type, rank, dims);
    o->values = (value_range){-1, 1};
    o->is_output = p->propagation != dnnl_backward && is_result(key);
    draw_layout_or_any(d, o);
    return o;
}

/* Their sums are about as large as their inputs, so errors neither grow nor fade. */
static void add_weights(problem *p, generator *d, int key, dnnl_data_type_t type, int rank,
                        const int64_t *dims)
{
    operand *o = add(p, d, key, type, rank, dims);
    o->values = (value_range){-1.25 / sqrt(dims[2]), 1.25 / sqrt(dims[2])};
    if (p->propagation == dnnl_backward)
        o->plainest_tag = rank == 5 ? dnnl_ldgoi : dnnl_ldoi;
}

static void add_states(problem *p, generator *d, const shape *s, int key, dnnl_data_type_t type)
{
    if (rng_percent(&d->form, 15))
        return;
    const int64_t channels = key == DNNL_ARG_SRC_ITER ? s->initial : s->outputs;
    add(p, d, key, type, 4, (dnnl_dims_t){s->layers, s->directions, s->batch, channels});
    if (p->rnn.cell == dnnl_vanilla_lstm)
        add(p, d, key + 1, dnnl_f32, 4,
            (dnnl_dims_t){s->layers, s->directions, s->batch, s->hidden});
}

static void draw_pass(problem *p, generator *d)
{
    static const dnnl_alg_kind_t cells[] = {
        dnnl_vanilla_lstm, dnnl_vanilla_gru,   dnnl_vanilla_rnn, dnnl_lbr_gru,
        dnnl_vanilla_lstm, dnnl_vanilla_augru, dnnl_lbr_augru,
    };
    p->dyadic = false;
    p->rnn.cell = cells[d->turn % LENGTH(cells)];
    p->rnn.direction =
        dnnl_unidirectional_left2right + rng_between(&d->form, 0, has_attention(p) ? 0 : 3);
    if (p->rnn.cell == dnnl_vanilla_rnn)
        p->algorithm =
            ONE_OF(&d->form, dnnl_eltwise_relu, dnnl_eltwise_tanh, dnnl_eltwise_logistic);
    dnnl_data_type_t type = draw_float_type(d);
    if (p->algorithm == dnnl_eltwise_relu) {
        p->alpha = ONE_OF(&d->size, 0, 1) * 0.25F;
        /* Its slope jumps, so no rounding may move a value across zero. */
        type = p->propagation == dnnl_backward ? dnnl_f32 : type;
    } else if (rng_percent(&d->form, 30)) {
        p->fpmath = dnnl_fpmath_mode_tf32;
    }

    const bool is_lstm = p->rnn.cell == dnnl_vanilla_lstm;
    const bool is_projected = is_lstm && rng_percent(&d->form, 50);
    const shape s = draw_shape(p, d, is_projected);
    const int64_t l = s.layers, sides = p->rnn.direction == dnnl_bidirectional_concat ? 2 : 1;
    add(p, d, DNNL_ARG_SRC_LAYER, type, 3, (dnnl_dims_t){s.steps, s.batch, s.inputs});
    add(p, d, DNNL_ARG_DST_LAYER, type, 3, (dnnl_dims_t){s.steps, s.batch, sides * s.outputs});
    add_states(p, d, &s, DNNL_ARG_SRC_ITER, type);
    add_states(p, d, &s, DNNL_ARG_DST_ITER, type);
    add_weights(p, d, DNNL_ARG_WEIGHTS_LAYER, type, 5,
                (dnnl_dims_t){l, s.directions, s.inputs, s.gates, s.hidden});
    add_weights(p, d, DNNL_ARG_WEIGHTS_ITER, type, 5,
                (dnnl_dims_t){l, s.directions, s.initial, s.gates, s.hidden});
    if (is_projected)
        add_weights(p, d, DNNL_ARG_WEIGHTS_PROJECTION, type, 4,
                    (dnnl_dims_t){l, s.directions, s.hidden, s.outputs});
    if (is_lstm && rng_percent(&d->form, 50))
        add(p, d, DNNL_ARG_WEIGHTS_PEEPHOLE, dnnl_f32, 4,
            (dnnl_dims_t){l, s.directions, 3, s.hidden});
    if (rng_percent(&d->form, 95))
        add(p, d, DNNL_ARG_BIAS, type == dnnl_f16 ? type : dnnl_f32, 4,
            (dnnl_dims_t){l, s.directions, s.gates + is_linear_before_reset(p), s.hidden});
    if (has_attention(p))
        add(p, d, DNNL_ARG_AUGRU_ATTENTION, type, 3, (dnnl_dims_t){s.steps, s.batch, 1})
            ->values.low = 0;
}

static void draw_forward(problem *p, generator *d)
{
    p->propagation = ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_training);
    draw_pass(p, d);
}

static void draw_backward(problem *p, generator *d)
{
    p->propagation = dnnl_backward;
    p->flags = ONE_OF(&d->form, 0, dnnl_rnn_flags_diff_weights_overwrite);
    draw_pass(p, d);
    for (int i = 0, count = p->operand_count; i < count; i++) {
        const operand *o = &p->operands[i];
        operand *diff = add(p, d, o->key + DIFF, dnnl_f32, o->rank, o->dims);
        diff->is_output = !is_result(o->key);
        diff->accumulates = o->key >= DNNL_ARG_WEIGHTS && !p->flags;
    }
}

static problem forward_of(const problem *p)
{
    problem forward = *p;
    forward.family = &rnn_family;
    forward.propagation = dnnl_forward_training;
    forward.flags = 0;
    forward.operand_count = 0;
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->key < DIFF) {
            operand *copy = problem_add(&forward, o->key, o->type, o->rank, o->dims);
            copy->is_output = is_result(o->key);
        }
    return forward;
}

/* Each step rounds its state to the source's type. The weights' gradients sum over the rows, and
 * the attention's over the channels. */
static accuracy bound(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC_LAYER);
    const operand *dst = problem_operand(p, DNNL_ARG_DST_LAYER);
    const double rounding = src->type == dnnl_bf16               ? 0x1p-8
                            : src->type == dnnl_f16 || p->fpmath ? 0x1p-10
                                                                 : 0x1p-20;
    const double terms =
        p->propagation == dnnl_backward ? src->dims[0] * src->dims[1] + dst->dims[2] : 1;
    return (accuracy){4 * sqrt(terms), 4 * sqrt(terms) * rounding, 2 * rounding};
}

const family rnn_family = {"rnn", draw_forward, dnnl_rnn, bound};
const family rnn_backward_family = {"rnn_backward", draw_backward, dnnl_rnn, bound,
                                    .forward = forward_of};
