/* Rewrites for the products that weight gradients are: the images lie along K, the positions are
 * the taps, and the input channels the rows. */
#include "core/integers.h"
#include "cpu/vector/contract/contract.h"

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

status plan_epilogue_apart(planner *p, step *s)
{
    epilogue *e = &s->epilogue;
    view sums = plan_scratch(p, dnnl_f32, product(e->dims, e->rank));
    view_lay_out(&sums, e->dims, e->rank);
    NEW(step, map);
    map->kind = STEP_MAP;
    epilogue_copy(&map->epilogue, e);
    ir_replace(&map->epilogue.program, IR_INPUT, 0, IR_LOAD,
               epilogue_add_view(&map->epilogue, &sums));
    epilogue_store_input(e, &sums);
    TRY(offer_vectors(p));
    TRY(plan_step(p, s));
    return plan_step(p, map);
}
