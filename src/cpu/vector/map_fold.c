/* Maps whose rows are short only because an operand repeats from one to the next, as a value for
 * each channel does. A few copies of that operand make several rows into one that fills its
 * vectors. */
#include "core/integers.h"
#include "cpu/vector/vector.h"

enum { LONGEST_SHORT_ROW = 120, LONG_ROW = 512, FEWEST_FOLDED_ROWS = 4 };
enum { FEWEST_ELEMENTS = 1 << 14 }; /* that pay for the further tasks */

static bool is_seamless(const epilogue *e, const view *v)
{
    return v->strides[e->rank - 2] == v->strides[e->rank - 1] * e->dims[e->rank - 1];
}

static bool can_fold(const epilogue *e)
{
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++) {
        if (!ir_has_view(node->op) || is_seamless(e, &e->views[node->index]))
            continue;
        const view *v = &e->views[node->index];
        if (node->op != IR_LOAD || v->strides[e->rank - 2] || !kernels_convert(v->type))
            return false;
    }
    return true;
}

/* `s` has the rows that are folded into one as its last axis but one. */
static status plan_repeats(planner *p, const step *s, view *v)
{
    const epilogue *e = &s->epilogue;
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < e->rank; axis++)
        dims[axis] = v->strides[axis] || axis >= e->rank - 2 ? e->dims[axis] : 1;
    const view given = *v;
    *v = plan_scratch(p, v->type, product(dims, e->rank));
    view_lay_out(v, dims, e->rank);
    NEW(step, copy);
    step_set_copy(copy, v, &given, dims, e->rank);
    for (int axis = 0; axis < e->rank - 2; axis++)
        v->strides[axis] = given.strides[axis] ? v->strides[axis] : 0;
    return plan_step(p, copy);
}

static status plan_whole_folds(planner *p, const step *original, int64_t fold)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    const int rows = e->rank - 2;
    epilogue_insert_axis(e, rows);
    e->dims[rows] = e->dims[rows + 1] / fold;
    e->dims[rows + 1] = fold;
    for (view *v = e->views; v < e->views + e->view_count; v++) {
        v->strides[rows] = v->strides[rows + 1] * fold;
        if (!is_seamless(e, v))
            TRY(plan_repeats(p, s, v));
    }
    return plan_step(p, s);
}

static status plan_last_rows(planner *p, const step *original, int64_t count)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    const int rows = e->rank - 2;
    for (view *v = e->views; v < e->views + e->view_count; v++)
        v->offset += (e->dims[rows] - count) * v->strides[rows];
    e->dims[rows] = count;
    return count ? plan_step(p, s) : dnnl_success;
}

/* A multiple that leaves no more rows over. */
static int64_t lengthen(int64_t fold, int64_t rows, int64_t columns)
{
    const int64_t folded = rows / fold;
    int64_t factor = min64(LONG_ROW / (fold * columns), folded / FEWEST_FOLDED_ROWS / 2);
    while (factor > 1 && folded % factor)
        factor--;
    return fold * max64(factor, 1);
}

static status plan_fold(planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    TRY(check_vector_types(e));
    if (e->rank < 2 || e->rank == MAX_RANK || product(e->dims, e->rank) < FEWEST_ELEMENTS)
        return decline("the step is small, or has no rows");
    const int64_t rows = e->dims[e->rank - 2], columns = e->dims[e->rank - 1];
    const int64_t block_columns = choose_kernels().lanes;
    const int64_t fold = block_columns / gcd64(columns, block_columns);
    if (fold <= 1 || columns > LONGEST_SHORT_ROW || rows < FEWEST_FOLDED_ROWS * fold ||
        !can_fold(e))
        return decline("the rows fill vectors already, or cannot be joined");
    TRY(offer_vectors(p));
    TRY(plan_whole_folds(p, s, lengthen(fold, rows, columns)));
    return plan_last_rows(p, s, rows % fold);
}

const implementation vector_folded_map = {STEP_MAP, "vector_folded_map", plan_fold};
