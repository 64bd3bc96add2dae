/* Decoding has too few queries to fill a device, so each job's keys are split among several groups.
 * A part leaves its largest score, the total of its weights and its sums, and a reduce step joins
 * them. */
#include "gpu/attention/jobs.h"

#include "core/integers.h"

enum { FEWEST_STEPS = 2, MOST_PARTS = 128 };

int choose_parts(const planner *p, const step *s, job_shape shape, int resident)
{
    if (s->epilogue.views[ATTENTION_STATISTICS].type)
        return 1;
    shape.parts = 1;
    const int64_t room =
        (int64_t)p->target.device->compute_units * resident / count_jobs(&s->attention, &shape);
    const int64_t steps = (int64_t)count_steps(&s->attention, &shape);
    const int64_t parts = min64(min64(room, MOST_PARTS), steps / FEWEST_STEPS);
    /* Joining costs a launch, which a few steps do not repay. */
    return parts < 2 || steps < 8 ? 1 : (int)ceil_div(steps, ceil_div(steps, parts));
}

/* The axes are [batch, head, query, element, part]. */
static status plan_join(planner *p, const step *s, int parts, view sums, view statistics)
{
    step join = {STEP_REDUCE, .epilogue.rank = ATTENTION_RANK + 1,
                 .reduce.kept_rank = ATTENTION_RANK};
    epilogue *e = &join.epilogue;
    ir_program *code = &e->program;
    attention_dims(&s->attention, ATTENTION_RESULT, e->dims);
    e->dims[ATTENTION_RANK] = parts;
    sums.strides[ATTENTION_RANK] = sums.strides[2] / parts;
    statistics.strides[3] = 0;
    statistics.strides[ATTENTION_RANK] = 2;

    const ir_value sum = ir_load(code, epilogue_add_view(e, &sums));
    const ir_value largest = ir_load(code, epilogue_add_view(e, &statistics));
    statistics.offset++;
    const ir_value total = ir_load(code, epilogue_add_view(e, &statistics));
    const ir_value weight =
        ir_apply(code, IR_exp, ir_apply(code, IR_sub, largest, ir_reduce(code, IR_max, largest)));
    const ir_value all_sums = ir_reduce(code, IR_add, ir_apply(code, IR_mul, sum, weight));
    const ir_value all_totals = ir_reduce(code, IR_add, ir_apply(code, IR_mul, total, weight));
    /* The total is about 1 or more, unless the query sees no key and the sum is 0. */
    const ir_value divisor = ir_apply(code, IR_max, all_totals, ir_scalar(code, 0x1p-20F));
    ir_store(code, epilogue_add_view(e, &s->epilogue.views[ATTENTION_RESULT]),
             ir_apply(code, IR_div, all_sums, divisor));
    return plan_step(p, &join);
}

static view scratch_for_queries(planner *p, const attention_step *a, int64_t size)
{
    const int64_t dims[] = {a->batches, a->heads, a->queries, size};
    view v = plan_scratch(p, dnnl_f32, product(dims, ATTENTION_RANK));
    view_lay_out(&v, dims, ATTENTION_RANK);
    return v;
}

status plan_split_keys(planner *p, const step *s, int parts, attention_planner *plan_inner,
                       const void *choice)
{
    if (parts == 1)
        return plan_inner(p, s, choice);
    const attention_step *a = &s->attention;
    step split = *s;
    view *views = split.epilogue.views;
    views[ATTENTION_RESULT] = scratch_for_queries(p, a, parts * round_up(a->value_size, 4));
    views[ATTENTION_STATISTICS] = scratch_for_queries(p, a, parts * INT64_C(2));
    TRY(plan_inner(p, &split, choice));
    return plan_join(p, s, parts, views[ATTENTION_RESULT], views[ATTENTION_STATISTICS]);
}
