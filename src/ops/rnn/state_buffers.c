/* Where state buffers lie, views of them and of the arguments, and copies between the two. */
#include "core/integers.h"
#include "ops/rnn/rnn.h"

/* Memory that is handed out from byte `next` on. */
typedef struct {
    int slot;
    int64_t next;
} region;

static operand take_state_buffer(region *from, const rnn *r, dtype type, int64_t steps,
                                 int64_t rows, int64_t channels)
{
    const int size = dtype_size(type);
    const int64_t padded[] = {r->shape.directions, steps, rows,
                              round_up(channels, BUFFER_ALIGNMENT / size)};
    const operand start = {from->slot, type, .offset = from->next / size};
    from->next += product(padded, STATE_RANK) * size;
    return operand_part(operand_spread(start, STATE_RANK, padded, ~0), CHANNEL, 0, channels);
}

operand new_state_buffer(const rnn *r, dtype type, int64_t steps, int64_t rows, int64_t channels)
{
    region measure = {0};
    operand states = take_state_buffer(&measure, r, type, steps, rows, channels);
    states.slot = stages_temporary(r->stages, dnnl_u8, measure.next).slot;
    return states;
}

static void take_layer(rnn *r, region *from)
{
    const rnn_shape *s = &r->shape;
    const operand states = take_state_buffer(from, r, r->x.type, s->steps + 1, s->batch,
                                             max64(s->initial, s->outputs));
    r->h_before = operand_part(operand_part(states, TIME, 0, s->steps), CHANNEL, 0, s->initial);
    r->h = operand_part(operand_part(states, TIME, 1, s->steps), CHANNEL, 0, s->outputs);
    r->gates =
        take_state_buffer(from, r, dnnl_f32, s->steps, s->batch, r->cell->gate_count * s->hidden);
    if (r->cell == &lstm_cell) {
        const operand cells =
            take_state_buffer(from, r, dnnl_f32, s->steps + 1, s->batch, s->hidden);
        r->c_before = operand_part(cells, TIME, 0, s->steps);
        r->c = operand_part(cells, TIME, 1, s->steps);
    }
    if (r->cell == &lbr_gru_cell)
        r->extra = take_state_buffer(from, r, dnnl_f32, s->steps, s->batch, s->hidden);
    else if (r->cell == &gru_cell || rnn_has(r, DNNL_ARG_WEIGHTS_PROJECTION))
        r->extra = take_state_buffer(from, r, r->x.type, s->steps, s->batch, s->hidden);
}

/* Leaves `r` at the last of `layers`. */
static void take_history(rnn *r, region *from, int64_t layers)
{
    r->x = take_state_buffer(from, r, operation_tensor(r->op, DNNL_ARG_SRC_LAYER)->type,
                             r->shape.steps, r->shape.batch, r->shape.inputs);
    for (int64_t layer = 0; layer < layers; layer++) {
        if (layer > 0)
            r->x = r->h;
        take_layer(r, from);
    }
}

int64_t history_size(rnn *r, int64_t layers)
{
    region measure = {0};
    take_history(r, &measure, layers);
    return measure.next;
}

void locate_history(rnn *r, operand memory, int64_t index)
{
    take_history(r, &(region){memory.slot, memory.offset * dtype_size(memory.type)}, index + 1);
}

operand now(const rnn *r, operand states)
{
    return operand_in_loop(r->stages, states, TIME, r->op->settings.propagation == dnnl_backward);
}

operand gate_range(const rnn *r, operand o, int first, int count)
{
    return operand_part(o, CHANNEL, first * r->shape.hidden, count * r->shape.hidden);
}

operand gate_now(const rnn *r, operand states, int gate)
{
    return gate_range(r, now(r, states), gate, 1);
}

operand all_rows(operand states)
{
    states.dims[BATCH] *= states.dims[TIME];
    states.dims[TIME] = 1;
    return states;
}

/* `o` is plain, and each of `walks` becomes an axis. */
static operand walked(operand o, const walk walks[STATE_RANK])
{
    arrangement axes = {STATE_RANK, {walks[0], walks[1], walks[2], walks[3]}};
    const view v = operand_view(&o, &axes);
    operand result = {o.slot, o.type, STATE_RANK, .offset = v.offset};
    for (int axis = 0; axis < STATE_RANK; axis++) {
        result.dims[axis] = walks[axis].length;
        result.strides[axis] = v.strides[axis];
    }
    return result;
}

static walk whole(const operand *o, int axis)
{
    return (walk){axis, o->dims[axis], 1};
}

operand by_gate(operand o, int64_t count)
{
    const int64_t width = o.dims[CHANNEL] / count;
    return walked(o, (const walk[]){whole(&o, DIRECTION),
                                    {CHANNEL, count, width},
                                    whole(&o, BATCH),
                                    {CHANNEL, width, 1}});
}

operand swapped(operand o, int axis, int other)
{
    int places[] = {DIRECTION, TIME, BATCH, CHANNEL};
    places[axis] = other;
    places[other] = axis;
    return operand_place(o, STATE_RANK, places);
}

static operand plain_argument(const rnn *r, int key)
{
    int i = 0;
    while (r->op->arguments[i]->key != key)
        i++;
    return r->arguments[i].plain;
}

operand sequence_of(const rnn *r, int key)
{
    return operand_place(plain_argument(r, key), STATE_RANK, (const int[]){TIME, BATCH, CHANNEL});
}

operand layer_of(const rnn *r, int key)
{
    const operand o = operand_part(plain_argument(r, key), 0, r->layer, 1);
    const bool has_gates = o.rank == 5;
    return walked(o, (const walk[]){whole(&o, 1), whole(&o, has_gates ? 3 : 0), whole(&o, 2),
                                    whole(&o, o.rank - 1)});
}

operand gate_of(const rnn *r, int key, int gate)
{
    return operand_part(layer_of(r, key), BATCH, gate, 1);
}

void begin_like(expression *e, operand o)
{
    expression_begin(e, o.rank, o.dims);
    e->is_helper = true;
}

ir_value load_data(expression *e, const rnn *r, operand o)
{
    const attributes *attr = &r->op->attributes;
    if (!dtype_is_integer(o.type))
        return LOAD(o);
    const ir_value shifted = expression_plus(e, LOAD(o), -attr->rnn.data_shift);
    return expression_apply(e, IR_div, shifted, expression_constant(e, attr->rnn.data_scale));
}

void store_data(expression *e, const rnn *r, operand o, ir_value value)
{
    STORE(o, dtype_is_integer(o.type) ? quantize_data(e, r->op, value) : value);
}

static status copy_data(const rnn *r, operand to, operand from)
{
    if (to.type == from.type)
        return lower_copy(r->stages, to, from);
    NEW(expression, e);
    begin_like(e, to);
    store_data(e, r, to, load_data(e, r, from));
    return lower_map(r->stages, e);
}

/* One direction of a state buffer, in the order of the sequences. */
static operand in_time_order(const rnn *r, operand states, int direction)
{
    walk time = whole(&states, TIME);
    if (direction == 1 || r->op->settings.direction == dnnl_unidirectional_right2left)
        time = (walk){TIME, time.length, -1, time.length - 1};
    return walked(states, (const walk[]){{DIRECTION, 1, 1, direction},
                                         time,
                                         whole(&states, BATCH),
                                         whole(&states, CHANNEL)});
}

static operand channels_of(const rnn *r, int key, operand states, int place)
{
    const int64_t width = states.dims[CHANNEL];
    return operand_part(sequence_of(r, key), CHANNEL, place * width, width);
}

status gather(const rnn *r, operand states, int key, bool side_by_side)
{
    for (int d = 0; d < r->shape.directions; d++)
        TRY(copy_data(r, in_time_order(r, states, d),
                      channels_of(r, key, states, d * side_by_side)));
    return dnnl_success;
}

status scatter(const rnn *r, int key, operand states, bool side_by_side)
{
    if (r->shape.directions == 2 && !side_by_side) {
        NEW(expression, e);
        begin_like(e, sequence_of(r, key));
        const ir_value first = load_data(e, r, in_time_order(r, states, 0));
        const ir_value second = load_data(e, r, in_time_order(r, states, 1));
        store_data(e, r, sequence_of(r, key), ADD(first, second));
        return lower_map(r->stages, e);
    }
    for (int d = 0; d < r->shape.directions; d++)
        TRY(copy_data(r, channels_of(r, key, states, d), in_time_order(r, states, d)));
    return dnnl_success;
}

status read_state(const rnn *r, operand to, int key)
{
    if (rnn_has(r, key))
        return copy_data(r, to, layer_of(r, key));
    return lower_fill(r->stages, to,
                      dtype_is_integer(to.type) ? r->op->attributes.rnn.data_shift : 0);
}

status write_state(const rnn *r, int key, operand from)
{
    return rnn_has(r, key) ? copy_data(r, layer_of(r, key), from) : dnnl_success;
}
