/* Terms that are lowered as a primitive is. */
#include "graph/fusion/lower_group.h"
#include "graph/terms/primitives.h"

extern const operation_type rnn_forward;

typedef struct {
    tensor tensors[RNN_OPERANDS + 3];
    requested_argument arguments[RNN_OPERANDS + 3];
    int slots[RNN_OPERANDS + 3], count;
} primitive_arguments;

static void add_argument(term_lowering *l, primitive_arguments *all, int key, unsigned flags,
                         location at)
{
    tensor *t = &all->tensors[all->count];
    must(l->graph,
         tensor_from_strides(t, at.map.shape.rank, at.map.shape.dims, at.type, at.map.strides));
    t->offset = at.map.offset;
    all->slots[all->count] = at.slot;
    all->arguments[all->count++] = (requested_argument){key, flags, t};
}

static void lower_operation(term_lowering *l, const operation_type *type,
                            const operation_settings *settings, const primitive_arguments *all)
{
    const request r = {type, *settings, all->arguments, all->count};
    const attributes defaults = attributes_default();
    operation *op = ALLOCATE(l->graph, operation, 1);
    must(l->graph, operation_create(op, &r, &defaults, (layout_preferences){0}));
    for (int i = 0; i < all->count; i++)
        op->arguments[i]->slot = all->slots[i];
    const status result = operation_lower(op, false, l->stages);
    operation_free(op);
    must(l->graph, result);
}

static location locate_dense(term_lowering *l, term *t)
{
    location at = locate_rows(l, t, 0);
    if (!map_is_identity(&at.map))
        at = dense_copy(l, at);
    at.map = map_row_major(t->shape);
    return at;
}

void lower_rnn_term(term_lowering *l, term *t)
{
    static const int keys[] = {
        DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,    DNNL_ARG_BIAS,
        DNNL_ARG_SRC_ITER,  DNNL_ARG_SRC_ITER_C,    DNNL_ARG_WEIGHTS_PEEPHOLE};
    primitive_arguments *all = ALLOCATE(l->graph, primitive_arguments, 1);
    for (int i = 0; i < RNN_OPERANDS; i++) {
        if (!t->operands[i])
            continue;
        location at = locate_dense(l, t->operands[i]);
        const int64_t *d = t->operands[i]->shape.dims;
        if (i == RNN_WEIGHTS || i == RNN_RECURRENT_WEIGHTS)
            at.map = map_in_order(SHAPE(1, d[1], d[4], d[2], d[3]),
                                  (const int[MAX_AXES]){0, 1, 3, 4, 2});
        add_argument(l, all, keys[i], ARGUMENT_INPUT, at);
    }
    const term *sequence = t->operands[RNN_SEQUENCE];
    const shape state = t->operands[RNN_STATE]->shape;
    const location wanted = destination(l, t, map_row_major(t->shape));
    const location whole =
        map_is_identity(&wanted.map) ? wanted : temporary(l, wanted.type, map_row_major(t->shape));
    location at = whole;
    at.map =
        map_row_major(SHAPE(dim(sequence, 0), dim(sequence, 1), state.dims[1] * state.dims[3]));
    add_argument(l, all, DNNL_ARG_DST_LAYER, ARGUMENT_OUTPUT, at);
    for (int i = 0; i < 1 + !!t->operands[RNN_CELL_STATE]; i++) {
        const int64_t offset = at.map.offset + shape_count(&at.map.shape);
        at.map = map_row_major(state);
        at.map.offset = offset;
        add_argument(l, all, i ? DNNL_ARG_DST_ITER_C : DNNL_ARG_DST_ITER, ARGUMENT_OUTPUT, at);
    }
    const operation_settings settings = {dnnl_forward_inference, t->p.rnn.cell, t->p.rnn.activation,
                                         t->p.rnn.direction};
    lower_operation(l, &rnn_forward, &settings, all);
    if (whole.slot != wanted.slot)
        copy_location(l, wanted, whole);
}

void lower_primitive_term(term_lowering *l, term *t)
{
    const primitive_call *call = t->p.primitive;
    primitive_arguments *all = ALLOCATE(l->graph, primitive_arguments, 1);
    for (int i = 0; i < t->operand_count; i++) {
        term *x = t->operands[i];
        add_argument(l, all, call->input_keys[i], ARGUMENT_INPUT,
                     locate_strided(l, x, stored_type(x->type), 0, channels_last(x->shape)));
    }
    const location wanted = destination(l, t, channels_last(t->shape));
    location at = wanted;
    if (at.type != stored_type(t->type) || !map_over(&at.map, &t->shape, &at.map))
        at = temporary(l, stored_type(t->type), channels_last(t->shape));
    add_argument(l, all, call->output_key, ARGUMENT_OUTPUT, at);
    lower_operation(l, call->type, &call->settings, all);
    if (at.slot != wanted.slot)
        copy_location(l, wanted, at);
}
