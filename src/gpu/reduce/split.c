/* Reduce steps with too few rows to fill the device. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "driver/device_info.h"
#include "gpu/reduce/reduce.h"
#include "ir/range_check.h"
#include "plan/split_reduce.h"

enum { SHORTEST_PART = 4096, SHORTEST_PART_ACROSS = 256, PART_ALIGNMENT = 16 };
enum { LARGE_TENSOR = 1 << 23 };

static status plan_split(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    const int64_t row_length = product(e->dims + kept, e->rank - kept);
    const bool is_across = kept < e->rank && reduces_across(s);
    const int64_t groups = ceil_div(product(e->dims, kept), is_across ? 64 : 1);
    /* Two launches more are little beside the time of a large tensor, even with many groups. */
    const bool is_large = is_across && product(e->dims, e->rank) >= LARGE_TENSOR &&
                          4 * groups >= p->target.device->compute_units;
    const int64_t parts =
        min64((is_large ? INT64_C(8) : 4) * p->target.device->compute_units / groups,
              row_length / (is_across ? SHORTEST_PART_ACROSS : SHORTEST_PART));
    if (ir_reduces_only_in_fallback(&e->program))
        return decline("the step seldom reduces");
    if (parts < (is_large ? 3 : 8) || e->rank == MAX_RANK)
        return decline("the rows are many or short");
    if (!plan_offer(p, "parts"))
        return passed_over();

    int64_t length = ceil_div(e->dims[kept], parts);
    if (kept == e->rank - 1)
        length = round_up(length, PART_ALIGNMENT);
    /* A shorter last part would take a launch of its own. */
    for (int64_t count = parts; 3 * count >= 2 * parts && e->dims[kept] % length; count--)
        if (e->dims[kept] % count == 0 &&
            (is_across || kept < e->rank - 1 || e->dims[kept] / count % PART_ALIGNMENT == 0))
            length = e->dims[kept] / count;
    return plan_split_reduce(p, s, length, PARTS_APART);
}

const implementation gpu_split_reduce = {STEP_REDUCE, "split_reduce", plan_split};
