/* What a recurrent primitive accepts, the layouts that it chooses, and its queries. */
#include "core/integers.h"
#include "core/names.h"
#include "ops/checks.h"
#include "ops/rnn/rnn.h"

/* Each time step of each layer has tasks of its own, which take memory. */
enum { MAX_LAYERS = 1 << 10 };

/* Added to the key of a forward argument, it gives that of its gradient. */
enum { DIFF = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC };

static const int weight_keys[] = {DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,
                                  DNNL_ARG_WEIGHTS_PEEPHOLE, DNNL_ARG_WEIGHTS_PROJECTION,
                                  DNNL_ARG_BIAS};

static const cell *cell_of(dnnl_alg_kind_t algorithm)
{
    switch (algorithm) {
    case dnnl_vanilla_rnn:
        return &vanilla_cell;
    case dnnl_vanilla_lstm:
        return &lstm_cell;
    case dnnl_vanilla_gru:
    case dnnl_vanilla_augru:
        return &gru_cell;
    default:
        return &lbr_gru_cell;
    }
}

rnn_shape rnn_shape_of(const operation *op)
{
    const int64_t *source = operation_tensor(op, DNNL_ARG_SRC_LAYER)->dims;
    const int64_t *weights = operation_tensor(op, DNNL_ARG_WEIGHTS_LAYER)->dims;
    const tensor *projection = operation_tensor(op, DNNL_ARG_WEIGHTS_PROJECTION);
    return (rnn_shape){
        .layers = weights[0],
        .directions = op->settings.direction < dnnl_bidirectional_concat ? 1 : 2,
        .steps = source[0],
        .batch = source[1],
        .inputs = source[2],
        .initial = operation_tensor(op, DNNL_ARG_WEIGHTS_ITER)->dims[2],
        .hidden = weights[4],
        .outputs = projection->rank ? projection->dims[3] : weights[4],
    };
}

void rnn_init(rnn *r, const operation *op)
{
    r->op = op;
    r->cell = cell_of(op->settings.algorithm);
    r->shape = rnn_shape_of(op);
}

bool rnn_has(const rnn *r, int key)
{
    return operation_argument(r->op, key);
}

static status check_settings(const rnn *r)
{
    const operation_settings *s = &r->op->settings;
    if (s->direction < dnnl_unidirectional_left2right || s->direction > dnnl_bidirectional_sum)
        return invalid("%d is no direction", (int)s->direction);
    if (r->cell == &vanilla_cell && s->activation != dnnl_eltwise_relu &&
        s->activation != dnnl_eltwise_tanh && s->activation != dnnl_eltwise_logistic)
        return invalid("the activation is %s, not relu, tanh or logistic",
                       algorithm_name(s->activation));
    if (rnn_has(r, DNNL_ARG_AUGRU_ATTENTION) &&
        (s->direction != dnnl_unidirectional_left2right || r->shape.layers != 1))
        return invalid("with attention there is one layer, from left to right, not %" PRId64
                       " in direction %d",
                       r->shape.layers, (int)s->direction);
    return dnnl_success;
}

static status check_together(const rnn *r, int key, int other)
{
    if (rnn_has(r, key) == rnn_has(r, other))
        return dnnl_success;
    return invalid("%s and %s go together, and only one has a descriptor", role_of(key).text,
                   role_of(other).text);
}

static status check_tensors(const rnn *r)
{
    const rnn_shape *s = &r->shape;
    const int64_t l = s->layers, d = s->directions, gates = r->cell->gate_count;
    const int64_t sides = r->op->settings.direction == dnnl_bidirectional_concat ? 2 : 1;
    const struct {
        int key, rank;
        int64_t dims[5];
    } expected[] = {
        {DNNL_ARG_SRC_LAYER, 3, {s->steps, s->batch, s->inputs}},
        {DNNL_ARG_WEIGHTS_LAYER, 5, {l, d, s->inputs, gates, s->hidden}},
        {DNNL_ARG_WEIGHTS_ITER, 5, {l, d, s->initial, gates, s->hidden}},
        {DNNL_ARG_WEIGHTS_PEEPHOLE, 4, {l, d, 3, s->hidden}},
        {DNNL_ARG_WEIGHTS_PROJECTION, 4, {l, d, s->hidden, s->outputs}},
        {DNNL_ARG_BIAS, 4, {l, d, gates + (r->cell == &lbr_gru_cell), s->hidden}},
        {DNNL_ARG_AUGRU_ATTENTION, 3, {s->steps, s->batch, 1}},
        {DNNL_ARG_SRC_ITER, 4, {l, d, s->batch, s->initial}},
        {DNNL_ARG_SRC_ITER_C, 4, {l, d, s->batch, s->hidden}},
        {DNNL_ARG_DST_LAYER, 3, {s->steps, s->batch, sides * s->outputs}},
        {DNNL_ARG_DST_ITER, 4, {l, d, s->batch, s->outputs}},
        {DNNL_ARG_DST_ITER_C, 4, {l, d, s->batch, s->hidden}},
    };
    for (int i = 0; i < COUNT(expected); i++) {
        const int key = expected[i].key;
        TRY(check_dims(r->op, key, expected[i].rank, expected[i].dims));
        TRY(check_dims(r->op, key + DIFF, expected[i].rank, expected[i].dims));
        if (r->op->settings.propagation == dnnl_backward)
            TRY(check_together(r, key, key + DIFF));
    }
    if (r->cell != &lstm_cell)
        return dnnl_success;
    TRY(check_together(r, DNNL_ARG_SRC_ITER, DNNL_ARG_SRC_ITER_C));
    return check_together(r, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C);
}

static status check_shape(const rnn *r)
{
    const rnn_shape *s = &r->shape;
    const bool is_gru = r->cell == &gru_cell || r->cell == &lbr_gru_cell;
    if (s->initial != s->outputs && (s->steps != 1 || is_gru))
        return invalid("a step reads a state of %" PRId64 " channels, and leaves one of %" PRId64,
                       s->initial, s->outputs);
    if (s->inputs != s->outputs && s->layers > 1)
        return invalid("a layer reads %" PRId64 " channels, and gives the next one %" PRId64,
                       s->inputs, s->outputs);
    if (s->layers < 1 || s->layers > MAX_LAYERS)
        return decline("it has %" PRId64 " layers, not 1 to %d", s->layers, MAX_LAYERS);
    const int64_t widest = max64(max64(s->inputs, s->initial), max64(s->hidden, s->outputs));
    if ((double)(s->layers * (s->steps + 1)) * ((double)s->batch + 1) * ((double)widest + 1) >
        0x1p52)
        return decline("a batch of %" PRId64 " with %" PRId64 " channels is too large", s->batch,
                       widest);
    return dnnl_success;
}

static bool is_real(dtype type)
{
    return type == dnnl_f32 || type == dnnl_f16 || type == dnnl_bf16;
}

static bool suits_quantized(const argument *a, dtype data)
{
    switch (a->key) {
    case DNNL_ARG_SRC_LAYER:
        return data == dnnl_u8 || data == dnnl_s8;
    case DNNL_ARG_WEIGHTS_LAYER:
    case DNNL_ARG_WEIGHTS_ITER:
    case DNNL_ARG_WEIGHTS_PROJECTION:
        return a->tensor.type == dnnl_s8;
    case DNNL_ARG_SRC_ITER:
    case DNNL_ARG_DST_LAYER:
    case DNNL_ARG_DST_ITER:
        return a->tensor.type == data || is_real(a->tensor.type);
    default:
        return is_real(a->tensor.type);
    }
}

static status check_types(const operation *op)
{
    const dtype data = operation_tensor(op, DNNL_ARG_SRC_LAYER)->type;
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        if (dtype_is_integer(data) ? !suits_quantized(a, data) : !is_real(a->tensor.type))
            return decline("%s cannot be %s with a source of %s", role_of(a->key).text,
                           dtype_name(a->tensor.type), dtype_name(data));
    }
    if (!dtype_is_integer(data))
        return has_rnn_quantization(&op->attributes)
                   ? decline("a source of %s is not quantised", dtype_name(data))
                   : dnnl_success;
    if (op->settings.propagation != dnnl_forward_inference)
        return decline("a source of %s is for inference only", dtype_name(data));
    TRY(check_weight_scales(op, DNNL_ARG_WEIGHTS_LAYER, &op->attributes.rnn.weights));
    return check_weight_scales(op, DNNL_ARG_WEIGHTS_PROJECTION, &op->attributes.rnn.projection);
}

/* A forward pass sums over the inputs, so they are contiguous, in aligned rows. */
static void choose_inputs_innermost(operation *op, int key)
{
    argument *a = operation_argument(op, key);
    if (!a || a->tensor.format != dnnl_format_kind_any)
        return;
    tensor padded = a->tensor;
    padded.dims[2] = round_up(padded.dims[2], BUFFER_ALIGNMENT / dtype_size(padded.type));
    tensor_lay_out(&padded,
                   padded.rank == 5 ? (const int[]){0, 1, 3, 4, 2} : (const int[]){0, 1, 3, 2});
    padded.dims[2] = padded.padded_dims[2] = a->tensor.dims[2];
    a->tensor = padded;
}

static status resolve(operation *op)
{
    NEW(rnn, r);
    rnn_init(r, op);
    const dnnl_prop_kind_t propagation = op->settings.propagation;
    TRY(check_settings(r));
    TRY(check_tensors(r));
    TRY(check_shape(r));
    TRY(check_types(op));
    if (propagation != dnnl_backward) {
        choose_inputs_innermost(op, DNNL_ARG_WEIGHTS_LAYER);
        choose_inputs_innermost(op, DNNL_ARG_WEIGHTS_ITER);
        choose_inputs_innermost(op, DNNL_ARG_WEIGHTS_PROJECTION);
    }
    for (int i = 0; i < op->argument_count; i++)
        choose_row_major(op, op->arguments[i]->key);
    if (propagation == dnnl_forward_inference)
        return dnnl_success;
    /* Its type is the widest that it holds, which gives it that alignment. */
    const int64_t length = history_size(r, r->shape.layers) / dtype_size(dnnl_f32);
    tensor workspace;
    TRY(tensor_from_strides(&workspace, 1, &length, dnnl_f32, NULL));
    return operation_add(op, DNNL_ARG_WORKSPACE,
                         propagation == dnnl_backward ? ARGUMENT_INPUT : ARGUMENT_OUTPUT,
                         &workspace);
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    return resolve(op);
}

static status resolve_backward(operation *op)
{
    const dnnl_prop_kind_t kind = op->settings.propagation;
    if (kind != dnnl_backward)
        return invalid("propagation kind %d (%s) is not backward", (int)kind, prop_kind_name(kind));
    return resolve(op);
}

static int nth_present(const operation *op, const int *keys, int count, int index)
{
    for (int i = 0; i < count; i++)
        if (operation_argument(op, keys[i]) && index-- == 0)
            return keys[i];
    return DNNL_ARG_UNDEF;
}

static int key_of(const operation *op, dnnl_query_t what, int index)
{
    if (what != dnnl_query_weights_md && what != dnnl_query_diff_weights_md)
        return usual_key(op, what, index);
    const int key = nth_present(op, weight_keys, COUNT(weight_keys), index);
    return key && what == dnnl_query_diff_weights_md ? key + DIFF : key;
}

#define ANSWERS_RNN                                                                            \
    (ANSWERS(prop_kind) | ANSWERS(cell_kind) | ANSWERS(activation_kind) | ANSWERS(direction) | \
     ANSWERS(alpha_f32))

const operation_type rnn_forward = {
    .kind = dnnl_rnn,
    .name = "rnn",
    .answers = ANSWERS_RNN,
    .serves = SERVES_RNN_QUANTIZATION,
    .resolve = resolve_forward,
    .lower = lower_rnn_forward,
    .key_of = key_of,
};

const operation_type rnn_backward = {
    .kind = dnnl_rnn,
    .name = "rnn backward",
    .answers = ANSWERS_RNN,
    .resolve = resolve_backward,
    .lower = lower_rnn_backward,
    .key_of = key_of,
};
