/* Split-KV. Decoding has too few queries to fill a device, so each work tile's keys are split among
 * several groups. Each writes its row maximum, its row sum and its unnormalised output, and a
 * second kernel combines them. */
#include "gpu/attention/work_tiles.h"

#include "core/integers.h"
#include "kernel_sources.h"

enum { FEWEST_STEPS = 2, FEWEST_KEYS = 512, MAX_SPLITS = 128 };

int64_t split_size(const attention_step *a)
{
    return round_up(a->value_size, 2);
}

int choose_splits(const planner *p, const step *s, work_shape shape, int resident)
{
    if (s->epilogue.views[ATTENTION_WORKSPACE].type)
        return 1;
    shape.splits = 1;
    const int64_t room = (int64_t)p->target.device->compute_units * resident /
                         count_work_tiles(&s->attention, &shape);
    const int64_t steps = (int64_t)count_steps(&s->attention, &shape);
    const int64_t splits = min64(min64(room, MAX_SPLITS), steps / FEWEST_STEPS);
    /* Combining costs a launch, which does not pay for a few keys. */
    return splits < 2 || steps * shape.tile_n < FEWEST_KEYS
               ? 1
               : (int)ceil_div(steps, ceil_div(steps, splits));
}

static status plan_combine(planner *p, const step *s, const step *split, int splits)
{
    const attention_step *a = &s->attention;
    const int64_t rows = a->batches * a->heads * a->queries;
    const int group_size = (int)min64(64, p->target.device->max_group_size);
    const int lanes = p->target.device->ptx_architecture >= 70 ? WARP_SIZE : 1;
    const int64_t row_items = round_up(a->value_size, lanes);
    /* Its indices must reach the splits, of which the statistics lie last. */
    COPY_STEP(reached, s);
    reached->epilogue.views[ATTENTION_STATISTICS] = split->epilogue.views[ATTENTION_STATISTICS];
    builder b;
    const work_shape shape = {PASS_FORWARD, 1, 1};
    builder_init(&b, p, reached);
    add_attention(&b, reached, &shape);
    include_recomputation(&b, &shape, lanes, 1, 1);
    define(&b, "AT_ONCE", min64(power_of_two_at_least(splits), 32));
    pass_index(&b, "all_rows", rows);
    pass_index(&b, "combined_splits", splits);
    pass_divisor(&b, "row_items", row_items);
    pass_divisor(&b, "head_rows", a->queries);
    pass_pointer(&b, "sums", &split->epilogue.views[ATTENTION_RESULT], 1);
    include(&b, source_combine_attention_cl);
    return builder_finish(&b, "combine_attention",
                          (launch_shape){{ceil_div(rows * row_items, group_size)}, {group_size}});
}

static view scratch_for_queries(planner *p, const attention_step *a, int64_t size)
{
    const int64_t dims[] = {a->batches, a->heads, a->queries, size};
    view v = plan_scratch(p, dnnl_f32, product(dims, ATTENTION_RANK));
    view_lay_out(&v, dims, ATTENTION_RANK);
    return v;
}

status plan_split_kv(planner *p, const step *s, int splits, attention_planner *plan_inner,
                     const void *choice)
{
    if (splits == 1)
        return plan_inner(p, s, choice);
    const attention_step *a = &s->attention;
    COPY_STEP(split, s);
    view *views = split->epilogue.views;
    views[ATTENTION_RESULT] = scratch_for_queries(p, a, splits * split_size(a));
    views[ATTENTION_STATISTICS] = scratch_for_queries(p, a, splits * INT64_C(2));
    TRY(plan_inner(p, split, choice));
    return plan_combine(p, s, split, splits);
}
