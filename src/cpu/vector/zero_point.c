/* The zero point of a step's source, whose value only a run knows. */
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

static void set_condition(task *first, const view *value, int64_t count, bool is_small)
{
    for (task *t = first; t; t = t->next)
        ((cpu_task *)t)->condition = (task_condition){value->slot, value->offset, count, is_small};
}

status plan_unless_small(planner *p, task *first, const view *value, const step *s,
                         const implementation *other)
{
    const int64_t count = value->strides[0] ? s->epilogue.dims[s->epilogue.rank - 1] : 1;
    set_condition(first, value, count, true);
    task *const *rest = p->last;
    if (p->target.listing)
        text_print(p->target.listing, "instead, if @%d is past %d: ", value->slot,
                   SMALL_ZERO_POINT);
    TRY(plan_step_by(p, s, other));
    set_condition(*rest, value, count, false);
    return dnnl_success;
}

status plan_by_zero_point(planner *p, const step *s, const implementation *other)
{
    COPY_STEP(small, s);
    source_zero_point *z =
        s->kind == STEP_WINDOW ? &small->window.zero_point : &small->contract.zero_point;
    z->largest = SMALL_ZERO_POINT;
    TRY(offer_vectors(p));
    task *const *first = p->last;
    TRY(plan_step(p, small));
    return plan_unless_small(p, *first, &z->value, s, other);
}

int32_t read_zero_point(const source_zero_point *z, const bindings *buffers)
{
    double negated = 0;
    subtract_zero_point(z, buffers, 0, &negated, 1);
    return (int32_t)-negated;
}

void load_zero_points(const kernel_set *k, const source_zero_point *z, const bindings *buffers,
                      int64_t channel, int count, float *out)
{
    if (z->value.strides[0]) {
        const patch from = patch_of(&z->value, buffers, z->value.offset + channel, 0, 1);
        k->load(&from, (extent){1, count}, out, 0);
        return;
    }
    const float value = (float)read_zero_point(z, buffers);
#pragma omp simd
    for (int i = 0; i < pitch_of(count); i++)
        out[i] = value;
}
