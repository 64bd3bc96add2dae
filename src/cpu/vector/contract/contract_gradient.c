/* Rewrites for the products that weight gradients are: the images lie along K, the positions are
 * the taps, and the input channels the rows. */
#include "core/integers.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

bool prefers_taps_as_k(const contract_step *c)
{
    enum { FEWEST_TAPS = 12, ENOUGH_K = 8 };
    if (!c->spatial_rank || c->panel || dtype_is_byte(c->a.type))
        return false;
    const sliding_axis *line = &c->spatial[c->spatial_rank - 1];
    return line->dilation == 1 && line->stride == 1 && line->padding >= 0 &&
           line->padding < line->taps && line->taps >= FEWEST_TAPS && c->k < ENOUGH_K;
}

static void swap_strides(view *v, int first, int second)
{
    const int64_t stride = v->strides[first];
    v->strides[first] = v->strides[second];
    v->strides[second] = stride;
}

/* Copies `a` into lines that hold their padding, one for each index along K. Those lines become the
 * taps of the last axis. */
status plan_taps_as_k(planner *p, step *s)
{
    contract_step *c = &s->contract;
    const int rank = s->epilogue.rank, axis = rank - 2;
    const sliding_axis line = c->spatial[c->spatial_rank - 1];
    const int64_t starts = s->epilogue.dims[axis];
    const int64_t width = max64(line.padding + line.extent, starts + line.taps - 1);
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    view given = c->a;
    swap_strides(&given, axis, axis + 1);
    dims[axis] = c->k;
    dims[axis + 1] = width;
    TRY(offer_vectors(p));
    TRY(plan_padded_copy(p, &given, dims, rank, line.padding, line.extent));

    c->a = given;
    c->a.strides[axis] = 1;
    c->spatial[c->spatial_rank - 1] = (sliding_axis){(c->k - 1) * width + starts, c->k, 1, width};
    c->k = line.taps;
    swap_strides(&c->b, c->batch_rank, axis);
    return plan_step(p, s);
}

bool scatters_output(const step *s)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    return c->spatial_rank && !sums_integers(c) && e->view_count < MAX_VIEWS &&
           epilogue_output(e)->strides[c->batch_rank] == 1 && e->dims[c->batch_rank] >= MAX_LANES &&
           product(e->dims + c->batch_rank + 1, c->spatial_rank) > 1 && e->dims[e->rank - 1] > 1;
}

/* Plans `product`, which stores `sums`, and then the epilogue `e` on those. */
static status plan_with_map(planner *p, const step *product, const epilogue *e, const view *sums)
{
    NEW(step, map);
    map->kind = STEP_MAP;
    epilogue_copy(&map->epilogue, e);
    ir_replace(&map->epilogue.program, IR_INPUT, 0, IR_LOAD,
               epilogue_add_view(&map->epilogue, sums));
    TRY(plan_step(p, product));
    return plan_step(p, map);
}

status plan_epilogue_apart(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    view sums = plan_scratch(p, dnnl_f32, product(e->dims, e->rank));
    view_lay_out(&sums, e->dims, e->rank);
    COPY_STEP(storing, s);
    epilogue_store_input(&storing->epilogue, &sums);
    TRY(offer_vectors(p));
    return plan_with_map(p, storing, e, &sums);
}

bool prefers_rows_as_columns(const step *s)
{
    enum { FEWEST_TAPS = 7 };
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    const int last = e->rank - 1, panel = choose_kernels().kernel_columns;
    if (!c->spatial_rank || c->panel || dtype_is_byte(c->a.type) || dtype_is_byte(c->b.type) ||
        e->view_count == MAX_VIEWS || e->rank + c->spatial_rank > MAX_RANK)
        return false;
    const sliding_axis *line = &c->spatial[c->spatial_rank - 1];
    bool prefers = c->a.strides[c->batch_rank] == 1 && !is_contiguous_in_k(c) &&
                   line->stride == 1 && line->taps >= FEWEST_TAPS && 4 * e->dims[last] <= panel &&
                   4 * e->dims[c->batch_rank] * e->dims[last - 1] >= 3 * panel;
    for (const sliding_axis *a = c->spatial; a <= line; a++)
        prefers &= a->padding >= 0 && a->padding < a->taps &&
                   a->dilation * (a->taps - 1) < 2 * a->extent && a->stride <= a->extent;
    return prefers;
}

/* Into [batch..., k, position..., row], with the padding as zeros. */
static status plan_padded_rows(planner *p, const step *s, view *out)
{
    const contract_step *c = &s->contract;
    const int first = c->batch_rank, last = s->epilogue.rank - 1;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK], padded[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    view given = c->a;
    swap_strides(&given, first, last);
    dims[last] = dims[first];
    dims[first] = c->k;
    memcpy(padded, dims, sizeof padded);
    for (int i = 0, axis = first + 1; axis < last; i++, axis++) {
        const sliding_axis *a = &c->spatial[i];
        const int64_t reach =
            (s->epilogue.dims[axis] - 1) * a->stride + (a->taps - 1) * a->dilation + 1;
        padded[axis] = round_up(max64(reach, a->padding + a->extent), a->dilation);
    }
    view inside = *out = plan_scratch(p, dnnl_f32, product(padded, last + 1));
    view_lay_out(out, padded, last + 1);
    view_lay_out(&inside, padded, last + 1);
    for (int i = 0, axis = first + 1; axis < last; i++, axis++) {
        const int64_t before = c->spatial[i].padding, after = padded[axis] - before - dims[axis];
        padded[axis] = before;
        TRY(before ? plan_zeros(p, &inside, padded, last + 1) : dnnl_success);
        inside.offset += before * inside.strides[axis];
        view border = inside;
        border.offset += dims[axis] * inside.strides[axis];
        padded[axis] = after;
        TRY(after ? plan_zeros(p, &border, padded, last + 1) : dnnl_success);
        padded[axis] = dims[axis];
    }
    NEW(step, copy);
    step_set_copy(copy, &inside, &given, dims, last + 1);
    return plan_step(p, copy);
}

/* The operands change places. The rows and the outputs of the last axis, which lie together, become
 * the columns, and its taps become K. The old K and the other taps are the new taps, and the other
 * outputs a batch. */
status plan_rows_as_columns(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    const int first = c->batch_rank, rank = c->spatial_rank, last = e->rank - 1;
    const int row = first + rank - 1, column = row + rank + 1;
    view padded;
    TRY(offer_vectors(p));
    TRY(plan_padded_rows(p, s, &padded));

    NEW(step, turned);
    turned->kind = STEP_CONTRACT;
    contract_step *t = &turned->contract;
    *t = (contract_step){row,
                         rank,
                         .k = c->spatial[rank - 1].taps,
                         {c->b.slot, c->b.type, c->b.offset},
                         {padded.slot, dnnl_f32, padded.offset}};
    int64_t *const dims = turned->epilogue.dims;
    turned->epilogue.rank = column + 1;
    for (int axis = 0; axis < row; axis++) {
        const bool is_output = axis >= first;
        dims[axis] = e->dims[axis + is_output];
        t->a.strides[axis] = is_output ? 0 : c->b.strides[axis];
        t->b.strides[axis] = is_output ? padded.strides[axis + 1] * c->spatial[axis - first].stride
                                       : padded.strides[axis];
    }
    for (int i = 0; i <= rank; i++) {
        const int64_t taps = i ? c->spatial[i - 1].taps : c->k;
        t->a.strides[row + 1 + i] = c->b.strides[first + i];
        t->b.strides[i < rank ? row + 1 + i : row] =
            padded.strides[first + i] * (i ? c->spatial[i - 1].dilation : 1);
        dims[row + 1 + i] = 1;
        if (i < rank)
            t->spatial[i] = (sliding_axis){taps, taps, 1, 1};
    }
    dims[row] = e->dims[last];
    dims[column] = e->dims[last - 1] * e->dims[first];
    t->a.strides[row] = c->b.strides[last];
    t->b.strides[column] = 1;

    view stored = plan_scratch(p, dnnl_f32, product(dims, column + 1)), sums = stored;
    view_lay_out(&stored, dims, column + 1);
    epilogue_store_input(&turned->epilogue, &stored);
    for (int axis = 0; axis < row; axis++)
        sums.strides[axis + (axis >= first)] = stored.strides[axis];
    sums.strides[first] = 1;
    sums.strides[last - 1] = e->dims[first];
    sums.strides[last] = stored.strides[row];
    return plan_with_map(p, turned, e, &sums);
}
