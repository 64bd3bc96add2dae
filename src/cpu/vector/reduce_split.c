/* Splits reduce steps that have too few rows to share among threads, or whose contiguous runs are
 * too short. The split does not depend on the thread count, so results repeat bit for bit. */
#include "core/integers.h"
#include "cpu/vector/reduce.h"
#include "ir/range_check.h"
#include "plan/split_reduce.h"

enum { FEW_PIECES = 8, FEW_PIECES_OF_COLUMNS = 32, MOST_PIECES = 64, SMALLEST_PIECE = 1 << 14 };
enum { LONGEST_SHORT_RUN = 32 };

/* Whether the runs of neighbouring rows are adjacent, as in group norm with channels last. */
static bool has_interleaved_runs(const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank, last = e->rank - 1;
    return last > kept && e->dims[last] <= LONGEST_SHORT_RUN && e->views[0].strides[last] == 1 &&
           e->views[0].strides[kept - 1] == e->dims[last];
}

static status plan_runs_as_columns(planner *p, const step *original)
{
    COPY_STEP(s, original);
    const int kept = s->reduce.kept_rank, last = s->epilogue.rank - 1;
    int order[MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        order[axis] = axis < kept ? axis : axis == kept ? last : axis - 1;
    epilogue_permute(&s->epilogue, order);
    return plan_split_reduce(p, s, 1, PARTS_SIDE_BY_SIDE);
}

static int64_t count_parts(const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    const bool by_columns = keeps_columns(e, kept);
    const int64_t pieces =
        by_columns ? product(e->dims, kept - 1) * ceil_div(e->dims[kept - 1], WIDE_KEPT_COLUMNS)
                   : product(e->dims, kept);
    if (pieces >= (by_columns ? FEW_PIECES_OF_COLUMNS : FEW_PIECES))
        return 1;
    const int64_t wanted = min64(product(e->dims, e->rank) / SMALLEST_PIECE, MOST_PIECES);
    /* Such as the parts of a step that was split already. */
    const bool has_nearly_enough = pieces >= FEW_PIECES && wanted < 4 * pieces;
    const int64_t parts = has_nearly_enough ? 1 : min64(wanted / pieces, e->dims[kept]);
    /* What is left over would be a task of its own. */
    for (int64_t more = parts; parts > 1 && more < 2 * parts; more++)
        if (e->dims[kept] % more == 0)
            return more;
    return parts;
}

static status plan_split(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    if (!has_exact_f32_parts(s))
        return decline("f32 would round the integers of a part");
    TRY(check_vector_types(e));
    if (ir_reduces_only_in_fallback(&e->program))
        return decline("the step seldom reduces");
    if (kept == e->rank || e->rank >= MAX_RANK - 1)
        return decline("the step reduces %d of %d axes", e->rank - kept, e->rank);
    const bool interleaves = kept > 0 && has_interleaved_runs(s);
    const int64_t parts = count_parts(s);
    if (!interleaves && parts < 2)
        return decline("the rows are many or short");
    TRY(offer_vectors(p));
    if (interleaves)
        return plan_runs_as_columns(p, s);
    const int64_t length = ceil_div(e->dims[kept], parts);
    const bool cuts_runs = e->views[0].strides[kept] == 1 && length > TILE_SIZE;
    return plan_split_reduce(p, s, cuts_runs ? round_up(length, MAX_LANES) : length, PARTS_APART);
}

const implementation vector_split_reduce = {STEP_REDUCE, "vector_split_reduce", plan_split};
