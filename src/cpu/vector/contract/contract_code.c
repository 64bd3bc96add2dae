/* A product's epilogue and microkernels. */
#include "core/integers.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

/* If the axes of the rows do not merge, but all views have their gaps in the same places, this
 * makes them one axis that includes the gaps. */
static bool merge_with_gaps(contract_task *t, epilogue *e)
{
    const int first = t->product.batch_rank, last = e->rank - 2;
    const int64_t *output = epilogue_output(e)->strides;
    int64_t steps[COUNT(t->row_steps)], length = 1, unit = 0;
    int innermost = -1;
    for (int axis = first; axis <= last; axis++)
        if (e->dims[axis] > 1) {
            unit = gcd64(unit, imaxabs(output[axis]));
            innermost = axis;
        }
    for (int axis = last; axis >= first; axis--) {
        const int64_t apart = steps[axis - first] =
            unit && e->dims[axis] > 1 ? output[axis] / unit : length;
        if (apart < length || apart > INT32_MAX / MAX_BLOCK_ROWS / 2)
            return false;
        for (const view *v = e->views; v < e->views + e->view_count && e->dims[axis] > 1; v++)
            if (v->strides[axis] != v->strides[innermost] / steps[innermost - first] * apart)
                return false;
        length += (e->dims[axis] - 1) * apart;
    }
    if (length == t->rows)
        return false;
    for (view *v = e->views; v < e->views + e->view_count; v++)
        v->strides[last] = v->strides[innermost] / steps[innermost - first];
    for (int axis = first; axis <= last; axis++)
        e->dims[axis] = axis < last ? 1 : length;
    memcpy(t->row_steps, steps, (last - first + 1) * sizeof *steps);
    return true;
}

status create_product_epilogue(contract_task *t, const step *s, tile_request request)
{
    NEW(epilogue, e);
    epilogue_copy(e, &s->epilogue);
    const int first = s->contract.batch_rank, rank = s->contract.spatial_rank;
    for (int i = rank; i >= 0; i--)
        t->row_steps[i] = product(t->row_dims + i + 1, rank - i);
    t->has_gaps = request.form == IN_KERNEL_IF_IT_FITS && !t->amx && merge_with_gaps(t, e);
    if (epilogue_merge_range(e, first, e->rank - 1) == first)
        epilogue_insert_axis(e, first);
    request.row_axis = e->rank - 2;
    request.column_axis = e->rank - 1;
    request.has_whole_rows = t->columns <= BLOCK_COLUMNS;
    request.form = e->rank == first + 2 && t->method == IN_K_BLOCKS ? request.form : IN_LOOPS;
    return tile_program_create(e, request, &t->base.programs[0]);
}

/* Only the microkernel can go over gaps, and only if nothing else has a value for each row. */
static bool can_pass_gaps(const contract_task *t)
{
    const tile_program *r = t->base.programs[0];
    bool can = r->ends_in_kernel && has_one_k_block(t);
    for (int i = 0; i < r->scheduled; i++) {
        const instruction *next = &r->code[r->schedule[i]];
        can &= next->loop || next->op == IR_INPUT || !(next->varies & ALONG_ROWS);
    }
    return can;
}

static status create_microkernel(contract_task *t, bool is_last, bool adds)
{
    tile_program *r = t->base.programs[0];
    const microkernel_request request = {t->format,
                                         t->columns,
                                         t->rows == 1,
                                         t->amx != NULL,
                                         .ending = {adds, is_last && t->has_integers},
                                         (int)t->b_pitch};
    NEW(loop_body, body);
    const bool has_epilogue = is_last && r->ends_in_kernel;
    if (has_epilogue)
        build_loop_body(r, 1, (uop[IR_MAX_INPUTS]){begin_epilogue(body, &r->kernels, &request)},
                        body);
    return microkernel_create(&r->kernels, &request, has_epilogue ? body : NULL,
                              &t->microkernels[is_last][adds], &t->base.code[2 * is_last + adds]);
}

status create_microkernels(contract_task *t)
{
    if (t->has_gaps && !can_pass_gaps(t))
        return decline("the rows have gaps");
    if (t->method != IN_K_BLOCKS)
        return dnnl_success;
    const bool has_addends = t->corrects || t->product.spatial_rank;
    TRY(create_microkernel(t, true, false));
    if (has_addends || !has_one_k_block(t))
        TRY(create_microkernel(t, true, true));
    for (int adds = 0; adds < 2 && !has_one_k_block(t); adds++)
        TRY(create_microkernel(t, false, adds));
    if (!has_addends)
        return dnnl_success;
    return microkernel_create(
        &t->base.programs[0]->kernels,
        &(microkernel_request){t->format, t->columns, true, .b_pitch = (int)t->b_pitch}, NULL,
        &t->of_one_row, &t->base.code[MAX_MICROKERNELS - 1]);
}
