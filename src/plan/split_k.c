#include "plan/split_k.h"

#include "core/integers.h"

#include <string.h>

enum { MOST_PASS_BYTES = 64 << 20, MOST_PASSES = 64, MOST_JOINED_SLICES = 8 };

double partial_bytes(product_shape shape, int slices)
{
    return 4.0 * slices * (double)shape.batches * (double)shape.m * (double)round_up(shape.n, 4);
}

void insert_batch_axis(step *s, int64_t extent)
{
    contract_step *c = &s->contract;
    for (int axis = s->epilogue.rank; axis > 0; axis--) {
        c->a.strides[axis] = c->a.strides[axis - 1];
        c->b.strides[axis] = c->b.strides[axis - 1];
    }
    c->a.strides[0] = c->b.strides[0] = 0;
    c->batch_rank++;
    epilogue_insert_axis(&s->epilogue, 0);
    s->epilogue.dims[0] = extent;
}

status plan_sum_of_slices(planner *p, const epilogue *original, view partial, int slices)
{
    if (original->view_count == MAX_VIEWS || original->program.node_count + 2 > IR_MAX_NODES)
        return decline("the fused program is too long for a split sum");
    NEW(step, sum);
    sum->kind = STEP_REDUCE;
    sum->reduce.kept_rank = original->rank;
    epilogue *e = &sum->epilogue;
    e->rank = original->rank;
    memcpy(e->dims, original->dims, sizeof e->dims);
    e->dims[e->rank++] = slices;
    const ir_value total =
        ir_reduce(&e->program, IR_add, ir_load(&e->program, epilogue_add_view(e, &partial)));
    for (int v = 0; v < original->view_count; v++) {
        epilogue_add_view(e, &original->views[v]);
        e->views[v + 1].strides[original->rank] = 0;
    }
    ir_inline(&e->program, &original->program, 1, &total);
    return plan_step(p, sum);
}

bool may_take_sum(const step *product, const step *follower)
{
    const epilogue *own = &product->epilogue, *next = &follower->epilogue;
    const view *stored = epilogue_output(own);
    if (own->rank != 2 || next->rank != 2 || follower->reduce.kept_rank != 1 ||
        own->dims[0] != next->dims[0] || own->dims[1] != next->dims[1] || stored->strides[1] != 1 ||
        !epilogue_has_one_store(own) || dtype_is_integer(product->contract.a.type) ||
        step_has_f64(product) || step_has_f64(follower) ||
        MOST_JOINED_SLICES + own->view_count + next->view_count > MAX_VIEWS)
        return false;
    int reads = 0;
    for (int v = 0; v < next->view_count; v++) {
        const view *x = &next->views[v];
        if (x->slot == stored->slot &&
            (!ir_has(&next->program, IR_LOAD, v) || x->offset != stored->offset ||
             x->type != stored->type || x->strides[1] != 1 ||
             (own->dims[0] > 1 && x->strides[0] != stored->strides[0])))
            return false;
        reads += x->slot == stored->slot;
        for (int k = 0; k < own->view_count && x->slot != stored->slot; k++)
            if (own->views[k].slot == x->slot && ir_has(&next->program, IR_STORE, v))
                return false;
    }
    return reads > 0;
}

/* Runs `original` on the sum of the slices, and then the planner's follower on that result. */
static status plan_sum_in_follower(planner *p, const epilogue *original, view partial, int slices)
{
    COPY_STEP(joined, p->follower);
    NEW(ir_program, last);
    *last = joined->epilogue.program;
    p->follower = NULL;
    epilogue *e = &joined->epilogue;
    const view *stored = epilogue_output(original);
    for (int v = 0; v < e->view_count; v++)
        if (e->views[v].slot == stored->slot)
            ir_replace(last, IR_LOAD, v, IR_INPUT, 0);
    e->program = (ir_program){0};
    ir_value value = 0;
    for (int i = 0; i < slices; i++, partial.offset += partial.strides[2]) {
        const ir_value slice = ir_load(&e->program, epilogue_add_view(e, &partial));
        value = i ? ir_apply(&e->program, IR_add, value, slice) : slice;
    }
    value = epilogue_inline(e, original, value, true);
    ir_inline(&e->program, last, 0, &value);
    return plan_step(p, joined);
}

/* Each pass after the first keeps the running total in the place of one slice. */
static int count_slices_in_memory(const step *s, int slices)
{
    const int64_t affordable = (int64_t)(MOST_PASS_BYTES / partial_bytes(contract_shape(s), 1));
    return (int)min64(slices, max64(affordable, 1 + ceil_div(slices, MOST_PASSES)));
}

status plan_split_k(planner *p, const step *s, int slices, contract_kernel *plan_product,
                    const void *choice)
{
    if (slices == 1)
        return plan_product(p, s, choice);
    COPY_STEP(split, s);
    epilogue *e = &split->epilogue;
    const int rank = e->rank;
    int64_t padded[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        padded[axis] = round_up(e->dims[axis], axis == rank - 1 ? 4 : 1);
    const int64_t slice_size = product(padded, rank);
    const int room = count_slices_in_memory(s, slices);
    view partial = plan_scratch(p, dnnl_f32, slice_size * room);
    view_lay_out(&partial, padded, rank);

    epilogue_store_input(e, &partial);
    NEW(epilogue, keeps_total);
    epilogue_copy(keeps_total, e);
    insert_batch_axis(split, room);
    e->views[0].strides[0] = partial.strides[rank] = slice_size;
    for (int done = 0; done < slices;) {
        const int kept = done > 0, count = (int)min64(room - kept, slices - done);
        split->contract.first_slice = done;
        e->dims[0] = count;
        e->views[0].offset = partial.offset + kept * slice_size;
        TRY(plan_product(p, split, choice));
        done += count;
        if (p->follower && count == slices && slices <= MOST_JOINED_SLICES && rank == 2 &&
            e->dims[1] == p->follower->epilogue.dims[0] &&
            e->dims[2] == p->follower->epilogue.dims[1])
            return plan_sum_in_follower(p, &s->epilogue, partial, slices);
        TRY(plan_sum_of_slices(p, done < slices ? keeps_total : &s->epilogue, partial,
                               kept + count));
    }
    return dnnl_success;
}
