/* Takes one axis for a matrix whose rows have `group_size` elements, and transposes it. */
#include "ops/checks.h"
#include "ops/lowering.h"

#include <string.h>

/* `model` has a layout, which `other` may follow. */
static status resolve(operation *op, int model, int other)
{
    TRY(check_layout(op, model));
    TRY(check_axis(op, model));
    const int64_t length = operation_tensor(op, model)->dims[op->settings.axis];
    const int64_t size = op->settings.group_size;
    if (size < 1 || size > length || length % size != 0)
        return invalid("an axis of %" PRId64 " does not make groups of %" PRId64, length, size);
    return resolve_twin(op, other, model);
}

static status resolve_forward(operation *op)
{
    TRY(check_forward(op));
    return resolve(op, DNNL_ARG_SRC, DNNL_ARG_DST);
}

static status resolve_backward(operation *op)
{
    choose_row_major(op, DNNL_ARG_DIFF_DST);
    return resolve(op, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SRC);
}

/* The source's elements in shuffled order are a layout with one block. */
static status lower_transposition(stage_list *l, operand to, operand from, int axis,
                                  int64_t columns)
{
    TRY(make_plain(l, &from));
    arrangement whole = {0};
    arrange_whole(&whole, from.dims, 0, from.rank);
    const view plain = operand_view(&from, &whole);
    operand shuffled = {from.slot, from.type, from.rank, 1, plain.offset};
    memcpy(shuffled.dims, from.dims, sizeof shuffled.dims);
    memcpy(shuffled.strides, plain.strides, sizeof shuffled.strides);
    shuffled.blocks[0] = (block){axis, from.dims[axis] / columns, columns * plain.strides[axis]};

    /* Blocks that do not nest would cut the map into many strips. */
    staged_output staged = {to, to};
    const int64_t rows = shuffled.blocks[0].size, size = to.blocks[0].size;
    const bool stages =
        to.block_count && to.blocks[0].axis == axis && rows && rows % size && size % rows;
    if (stages)
        TRY(stage_output(l, to, false, &staged));
    NEW(expression, e);
    expression_begin(e, to.rank, to.dims);
    expression_store(e, staged.plain, expression_load(e, shuffled));
    TRY(lower_map(l, e));
    return stages ? unstage_output(l, &staged) : dnnl_success;
}

static status lower_forward(const operation *op, stage_list *l)
{
    return lower_transposition(l, operand_of(op, DNNL_ARG_DST), operand_of(op, DNNL_ARG_SRC),
                               op->settings.axis, op->settings.group_size);
}

static status lower_backward(const operation *op, stage_list *l)
{
    const operand dy = operand_of(op, DNNL_ARG_DIFF_DST);
    const int axis = op->settings.axis;
    return lower_transposition(l, operand_of(op, DNNL_ARG_DIFF_SRC), dy, axis,
                               dy.dims[axis] / op->settings.group_size);
}

#define SHUFFLE_ANSWERS (ANSWERS(prop_kind) | ANSWERS(axis_s32) | ANSWERS(group_size_s64))

const operation_type shuffle_forward = {
    .kind = dnnl_shuffle,
    .name = "shuffle",
    .answers = SHUFFLE_ANSWERS,
    .resolve = resolve_forward,
    .lower = lower_forward,
};

const operation_type shuffle_backward = {
    .kind = dnnl_shuffle,
    .name = "backward shuffle",
    .answers = SHUFFLE_ANSWERS,
    .resolve = resolve_backward,
    .lower = lower_backward,
};
