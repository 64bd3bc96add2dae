#include "plan/halves.h"

#include "core/integers.h"
#include "ir/types.h"

#include <math.h>
#include <string.h>

enum { ALWAYS_ALLOWED = 32 << 20, SHORTEST_HALF = 16 };

static double bytes_of(const view *v, const int64_t *dims, int rank)
{
    double bytes = v->type ? dtype_bits(v->type) / 8.0 : 0;
    for (int axis = 0; axis < rank; axis++)
        bytes *= v->strides[axis] ? (double)dims[axis] : 1;
    return bytes;
}

/* The first half's sums wait in f32, which would round integers and f64. */
static bool has_halves(const step *s)
{
    const epilogue *e = &s->epilogue;
    if (s->kind == STEP_ATTENTION)
        return s->attention.batches > 1 || s->attention.key_heads > 1;
    return s->kind == STEP_CONTRACT && s->contract.k >= 2 * SHORTEST_HALF &&
           !dtype_is_integer(s->contract.a.type) && !step_has_f64(s) && e->view_count < MAX_VIEWS &&
           e->program.node_count + 3 <= IR_MAX_NODES;
}

int64_t scratch_allowance(const step *s)
{
    const epilogue *e = &s->epilogue;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    if (!has_halves(s))
        return INT64_MAX;
    double bytes = 0;
    if (s->kind == STEP_CONTRACT) {
        contract_operand_dims(s, dims, b_dims);
        bytes = bytes_of(&s->contract.a, dims, e->rank) + bytes_of(&s->contract.b, b_dims, e->rank);
    }
    for (int v = 0; v < e->view_count; v++) {
        if (s->kind == STEP_ATTENTION)
            attention_dims(&s->attention, v, dims);
        bytes += s->kind == STEP_ATTENTION ? bytes_of(&e->views[v], dims, ATTENTION_RANK)
                                           : bytes_of(&e->views[v], e->dims, e->rank);
    }
    return (int64_t)fmin(fmax(bytes, ALWAYS_ALLOWED), 0x1p62);
}

/* In the order of the output's axes, so that a kernel that suits one suits both. */
static view reserve_sums(planner *p, const epilogue *e)
{
    const int64_t *guide = epilogue_output(e)->strides;
    view sums = plan_scratch(p, dnnl_f32, product(e->dims, e->rank));
    for (int axis = 0; axis < e->rank; axis++) {
        sums.strides[axis] = e->dims[axis] > 1;
        for (int other = 0; other < e->rank; other++)
            if (guide[other] < guide[axis] || (guide[other] == guide[axis] && other > axis))
                sums.strides[axis] *= e->dims[other];
    }
    return sums;
}

/* Along K, so that neither operand is copied twice. */
static void halve_contraction(planner *p, const step *s, step *first, step *second)
{
    const contract_step *c = &s->contract;
    const int64_t k = round_up(c->k / 2, c->k >= 256 ? 64 : 8);
    const view sums = reserve_sums(p, &s->epilogue);
    epilogue *e = &first->epilogue;
    first->contract.k = k;
    epilogue_store_input(e, &sums);

    e = &second->epilogue;
    second->contract.k -= k;
    second->contract.a.offset += k * c->a.strides[e->rank - 1];
    second->contract.b.offset += k * c->b.strides[c->batch_rank];
    e->program = (ir_program){0};
    const ir_value earlier = ir_load(&e->program, epilogue_add_view(e, &sums));
    const ir_value total = ir_apply(&e->program, IR_add, ir_input(&e->program, 0), earlier);
    ir_inline(&e->program, &s->epilogue.program, 0, &total);
}

/* Keeps `count` batches (axis 0) or heads of keys (axis 1), from `first` on. */
static void keep_part(step *s, int axis, int64_t first, int64_t count)
{
    attention_step *a = &s->attention;
    const int64_t whole = axis ? a->key_heads : a->batches;
    for (int v = 0; v < s->epilogue.view_count; v++) {
        int64_t dims[ATTENTION_RANK];
        attention_dims(a, v, dims);
        s->epilogue.views[v].offset +=
            first * (dims[axis] / whole) * s->epilogue.views[v].strides[axis];
    }
    if (axis)
        a->heads = a->heads / whole * count;
    *(axis ? &a->key_heads : &a->batches) = count;
}

/* Near the middle, where the two parts' tiles of queries take the fewest waves. */
static void halve_attention(const device_info *device, step *first, step *second)
{
    enum { USUAL_TILE = 128, TRIED = 8 };
    const attention_step a = first->attention;
    const int64_t tiles = a.batches * a.heads * ceil_div(a.queries, USUAL_TILE);
    int64_t fewest = INT64_MAX, best = 0, best_whole = 0;
    int best_axis = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t whole = axis ? a.key_heads : a.batches;
        for (int64_t n = whole / 2; n > 0 && 3 * n >= whole && n > whole / 2 - TRIED; n--) {
            const int64_t waves = ceil_div(tiles / whole * n, device->compute_units) +
                                  ceil_div(tiles / whole * (whole - n), device->compute_units);
            if (waves < fewest)
                fewest = waves, best = n, best_whole = whole, best_axis = axis;
        }
    }
    keep_part(first, best_axis, 0, best);
    keep_part(second, best_axis, best, best_whole - best);
}

status plan_halves(planner *p, const step *s, const implementation *candidate)
{
    COPY_STEP(first, s);
    COPY_STEP(second, s);
    if (s->kind == STEP_ATTENTION)
        halve_attention(p->target.device, first, second);
    else
        halve_contraction(p, s, first, second);
    infer_types(first);
    infer_types(second);
    TRY(plan_step_by(p, first, candidate));
    return candidate->plan(p, second);
}
