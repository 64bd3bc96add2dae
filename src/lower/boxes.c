/* Cuts a map over blocked operands into boxes, in each of which every operand has plain strides. */
#include "core/integers.h"
#include "lower/lowering.h"

#include <string.h>

typedef struct {
    stage_list *stages;
    const expression *expression;
    int64_t corner[MAX_OPERAND_RANK];
    step *box; /* holds the axes that are settled so far */
} cutting;

/* Of the blocks whose edges a range crosses. Both are 1 if it crosses none. */
typedef struct {
    int64_t common_period; /* or anything longer than the range */
    int64_t longest_period;
    int64_t before_edge; /* how many indices precede the first edge of the longest period */
} crossings;

static crossings find_crossings(const expression *e, int axis, int64_t start, int64_t length)
{
    crossings found = {1, 1};
    for (const operand *o = e->operands; o < e->operands + e->operand_count; o++) {
        int64_t period = 1;
        for (const block *b = o->blocks; b < o->blocks + o->block_count; b++) {
            if (b->axis != axis || o->dims[axis] == 1)
                continue;
            period *= b->size;
            const int64_t before_edge = period - (o->origin[axis] + start) % period;
            if (before_edge >= length)
                break;
            const int64_t factor = period / gcd64(period, found.common_period);
            found.common_period =
                factor > length / found.common_period ? length + 1 : found.common_period * factor;
            if (period > found.longest_period) {
                found.longest_period = period;
                found.before_edge = before_edge;
            }
        }
    }
    return found;
}

static status record_box(cutting *c)
{
    const expression *e = c->expression;
    for (int i = 0; i < e->operand_count; i++) {
        view *v = &c->box->epilogue.views[i];
        v->offset = e->operands[i].offset;
        for (int axis = 0; axis < e->rank; axis++)
            v->offset += operand_axis_offset(&e->operands[i], axis, c->corner[axis]);
    }
    return stages_add(c->stages, c->box, !e->is_helper);
}

/* Settles an axis of the box: `count` indices along `axis`, from `start` and `spacing` apart. */
static status push_axis(cutting *c, int axis, int64_t start, int64_t count, int64_t spacing)
{
    epilogue *box = &c->box->epilogue;
    if (box->rank == MAX_RANK)
        return decline("the layouts' blocks make more than %d axes", MAX_RANK);
    for (int i = 0; i < box->view_count; i++) {
        const operand *o = &c->expression->operands[i];
        box->views[i].strides[box->rank] =
            operand_axis_offset(o, axis, start + spacing) - operand_axis_offset(o, axis, start);
    }
    box->dims[box->rank++] = count;
    return dnnl_success;
}

static void pop_axis(cutting *c)
{
    epilogue *box = &c->box->epilogue;
    box->dims[--box->rank] = 0;
    for (int i = 0; i < box->view_count; i++)
        box->views[i].strides[box->rank] = 0;
}

/* Plans the boxes that cover a range of `axis`, and the whole of every later axis. */
static status cut(cutting *c, int axis, int64_t start, int64_t length)
{
    const expression *e = c->expression;
    while (length > 1) {
        const crossings found = find_crossings(e, axis, start, length);
        const int64_t period = found.common_period, repeats = length / period;
        const int64_t taken = repeats > 1 ? repeats * period : found.before_edge;
        if (repeats > 1) {
            TRY(push_axis(c, axis, start, repeats, period));
            TRY(cut(c, axis, start, period));
            pop_axis(c);
        } else {
            TRY(cut(c, axis, start, taken));
        }
        start += taken;
        length -= taken;
    }
    if (length == 0)
        return dnnl_success;
    c->corner[axis] = start;
    return axis + 1 >= e->rank ? record_box(c) : cut(c, axis + 1, 0, e->dims[axis + 1]);
}

status lower_map(stage_list *l, const expression *e)
{
    if (product(e->dims, e->rank) == 0)
        return dnnl_success;
    NEW(step, box);
    box->kind = STEP_MAP;
    box->epilogue.program = e->program;
    box->epilogue.view_count = e->operand_count;
    cutting c = {l, e, .box = box};
    for (int i = 0; i < e->operand_count; i++)
        box->epilogue.views[i] = (view){e->operands[i].slot, e->operands[i].type};
    return cut(&c, 0, 0, e->rank ? e->dims[0] : 1);
}

static void begin_helper(expression *e, const operand *over)
{
    expression_begin(e, over->rank, over->dims);
    e->is_helper = true;
}

status lower_copy(stage_list *l, operand to, operand from)
{
    NEW(expression, e);
    begin_helper(e, &to);
    expression_store(e, to, expression_load(e, from));
    return lower_map(l, e);
}

status lower_fill(stage_list *l, operand to, double value)
{
    NEW(expression, e);
    begin_helper(e, &to);
    expression_store(e, to, expression_constant(e, value));
    return lower_map(l, e);
}

status lower_padding(stage_list *l, int slot, const tensor *t)
{
    operand rest = operand_of_tensor(slot, t);
    memcpy(rest.dims, t->padded_dims, sizeof t->padded_dims);
    for (int axis = 0; axis < t->rank; axis++) {
        const int64_t padding = t->padded_dims[axis] - t->dims[axis];
        if (padding > 0)
            TRY(lower_fill(l, operand_part(rest, axis, t->dims[axis], padding), 0));
        rest.dims[axis] = t->dims[axis];
    }
    return dnnl_success;
}
