#include "lower/operand.h"

#include "core/integers.h"

#include <string.h>

operand operand_of_tensor(int slot, const tensor *t)
{
    operand o = {slot, t->type, t->rank, t->block_count, t->offset};
    memcpy(o.dims, t->dims, sizeof t->dims);
    /* A stride past any tensor's reach is never taken, but multiplying it could overflow. */
    const int64_t past_reach = INT64_C(1) << 50;
    for (int axis = 0; axis < COUNT(t->strides); axis++)
        o.strides[axis] = min64(t->strides[axis], past_reach);
    int64_t stride = 1;
    for (int i = 0, from = t->block_count - 1; from >= 0; stride *= t->block_sizes[from--])
        o.blocks[i++] = (block){t->block_axes[from], t->block_sizes[from], stride};
    return o;
}

operand operand_temporary(stage_list *l, dtype type, int rank, const int64_t *dims)
{
    const view start = stages_temporary(l, type, product(dims, rank));
    return operand_spread((operand){start.slot, type, .offset = start.offset}, rank, dims, ~0);
}

operand operand_temporary_like(stage_list *l, dtype type, const operand *model)
{
    int order[MAX_OPERAND_RANK];
    int64_t dims[MAX_OPERAND_RANK];
    operand_order(model, order);
    for (int i = 0; i < model->rank; i++)
        dims[i] = model->dims[order[i]];
    return operand_place(operand_temporary(l, type, model->rank, dims), model->rank, order);
}

operand operand_constant(stage_list *l, const float *values, int64_t count)
{
    return (operand){stages_constant(l, dnnl_f32, count, values).slot, dnnl_f32, 1, .dims = {count},
                     .strides = {1}};
}

operand operand_in_loop(stage_list *l, operand o, int axis, bool is_reversed)
{
    const int64_t apart = operand_axis_offset(&o, axis, 1) - operand_axis_offset(&o, axis, 0);
    const int64_t stride = apart * dtype_size(o.type);
    if (o.dims[axis] > 1)
        o.slot = stages_slice(l, o.slot, is_reversed ? -stride : stride);
    return operand_part(o, axis, 0, 1);
}

operand operand_part(operand o, int axis, int64_t start, int64_t length)
{
    o.origin[axis] += start;
    o.dims[axis] = length;
    return o;
}

operand operand_place(operand o, int rank, const int *places)
{
    operand placed = {o.slot, o.type, rank, o.block_count, o.offset};
    for (int axis = 0; axis < rank; axis++)
        placed.dims[axis] = 1;
    for (int axis = 0; axis < o.rank; axis++) {
        placed.dims[places[axis]] = o.dims[axis];
        placed.origin[places[axis]] = o.origin[axis];
        placed.strides[places[axis]] = o.strides[axis];
    }
    for (int i = 0; i < o.block_count; i++)
        placed.blocks[i] = (block){places[o.blocks[i].axis], o.blocks[i].size, o.blocks[i].stride};
    return placed;
}

operand operand_along(operand o, int rank, int axis)
{
    return operand_place(o, rank, (const int[MAX_OPERAND_RANK]){axis});
}

operand operand_spread(operand o, int rank, const int64_t *dims, int mask)
{
    operand spread = {o.slot, o.type, rank, .offset = o.offset};
    for (int axis = 0; axis < rank; axis++)
        spread.dims[axis] = mask >> axis & 1 ? dims[axis] : 1;
    for (int axis = 0; axis < rank; axis++)
        spread.strides[axis] = product(spread.dims + axis + 1, rank - axis - 1);
    return spread;
}

operand operand_repeat(operand o, int axis, int64_t times)
{
    if (o.dims[axis] > 1 && times > 1) {
        o.blocks[o.block_count++] = (block){axis, times, 0};
        o.dims[axis] *= times;
    }
    return o;
}

int64_t operand_elements(const operand *o)
{
    return product(o->dims, o->rank);
}

int64_t operand_axis_offset(const operand *o, int axis, int64_t index)
{
    int64_t offset = 0;
    index = o->origin[axis] + (o->dims[axis] == 1 ? 0 : index);
    for (const block *b = o->blocks; b < o->blocks + o->block_count; b++)
        if (b->axis == axis) {
            offset += index % b->size * b->stride;
            index /= b->size;
        }
    return offset + index * o->strides[axis];
}

static int64_t distance(const operand *o, int axis, int64_t index)
{
    return operand_axis_offset(o, axis, index) - operand_axis_offset(o, axis, 0);
}

static int64_t first_step(const operand *o, int axis)
{
    return distance(o, axis, 1);
}

bool operand_is_plain(const operand *o)
{
    bool seen[MAX_OPERAND_RANK] = {false};
    for (const block *b = o->blocks; b < o->blocks + o->block_count; b++) {
        if (!seen[b->axis] && o->origin[b->axis] % b->size + o->dims[b->axis] > b->size)
            return false;
        seen[b->axis] = true;
    }
    return true;
}

void operand_order(const operand *o, int order[MAX_OPERAND_RANK])
{
    /* An axis of length 1 has no step, and is placed by its stride. */
    int64_t steps[MAX_OPERAND_RANK];
    for (int axis = 0; axis < o->rank; axis++) {
        steps[axis] = o->dims[axis] == 1 ? o->strides[axis] : first_step(o, axis);
        int at = axis;
        for (; at > 0 && steps[order[at - 1]] < steps[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

walk *arrange(arrangement *a, int axis, int64_t length, int64_t spacing)
{
    a->walks[a->rank] = (walk){axis, length, spacing};
    return &a->walks[a->rank++];
}

void arrange_whole(arrangement *a, const int64_t *dims, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        arrange(a, axis, dims[axis], 1);
}

/* Each walk must go from one period to the same place in another, or else stay within one. */
static bool keeps_period(const arrangement *a, int axis, int64_t period)
{
    int64_t reach = 0;
    for (const walk *w = a->walks; w < a->walks + a->rank; w++) {
        if (w->axis != axis)
            continue;
        if (w->first != 0 || w->spacing < 0)
            return false;
        reach += w->spacing % period ? w->spacing * (w->length - 1) : 0;
    }
    return reach < period;
}

bool operand_fits(const operand *o, const arrangement *a)
{
    for (int axis = 0; axis < o->rank; axis++) {
        int64_t period = 1;
        for (const block *b = o->blocks; b < o->blocks + o->block_count; b++) {
            if (b->axis != axis)
                continue;
            period *= b->size;
            if (o->origin[axis] % period != 0 || !keeps_period(a, axis, period))
                return false;
        }
    }
    return true;
}

view operand_view(const operand *o, const arrangement *a)
{
    view v = {o->slot, o->type, o->offset};
    for (int axis = 0; axis < o->rank; axis++)
        v.offset += operand_axis_offset(o, axis, 0);
    for (int i = 0; i < a->rank; i++) {
        const walk *w = &a->walks[i];
        v.offset += w->first * first_step(o, w->axis);
        if (w->length != 1)
            v.strides[i] = w->spacing < 0 ? -distance(o, w->axis, -w->spacing)
                                          : distance(o, w->axis, w->spacing);
    }
    return v;
}

view operand_as_view(operand o)
{
    arrangement axes = {0};
    arrange_whole(&axes, o.dims, 0, o.rank);
    return operand_view(&o, &axes);
}

operand operand_arranged(const operand *o, const arrangement *a)
{
    const view v = operand_view(o, a);
    operand arranged = {o->slot, o->type, a->rank, .offset = v.offset};
    for (int i = 0; i < a->rank; i++) {
        arranged.dims[i] = a->walks[i].length;
        arranged.strides[i] = v.strides[i];
    }
    return arranged;
}
