#include "ops/norm/neighbourhood.h"

#include "core/integers.h"
#include "ops/lowering.h"

/* A program has room for so many, twice over. */
enum { MOST_UNROLLED_TAPS = 27 };

static int64_t taps_along(const neighbourhood *n, int axis)
{
    return 2 * n->reach[axis] + 1;
}

static int64_t count_neighbours(const neighbourhood *n)
{
    int64_t count = 1;
    for (int axis = 0; axis < n->model.rank; axis++)
        count *= taps_along(n, axis);
    return count;
}

static bool is_unrolled(const neighbourhood *n)
{
    return count_neighbours(n) <= MOST_UNROLLED_TAPS;
}

void cut_into_chunks(neighbourhood *n, int copies, int64_t bytes)
{
    double needed = copies * (double)sizeof(float);
    for (int axis = 0; axis < n->model.rank; axis++)
        needed *= (double)(n->model.dims[axis] + 2 * n->reach[axis]);
    const int64_t fewest = (int64_t)(needed / (double)bytes) + 1;
    for (int axis = 0; axis < n->model.rank && fewest > 1; axis++) {
        const int64_t length = axis == 1 || n->reach[axis] ? 1 : n->model.dims[axis];
        for (int64_t chunks = fewest; chunks <= min64(length, 3 * fewest); chunks++)
            if (length % chunks == 0) {
                n->chunk_axis = axis;
                n->chunks = chunks;
                n->model.dims[axis] /= chunks;
                return;
            }
    }
}

void begin_chunks(stage_list *l, const neighbourhood *n)
{
    if (n->chunks)
        stages_begin_loop(l, n->chunks);
}

void end_chunks(stage_list *l, const neighbourhood *n)
{
    if (n->chunks)
        stages_end_loop(l);
}

operand chunk_of(stage_list *l, const neighbourhood *n, operand whole)
{
    const int axis = n->chunk_axis;
    if (!n->chunks)
        return whole;
    operand chunks = whole;
    chunks.strides[axis] *= whole.dims[axis] = n->model.dims[axis];
    whole.slot = operand_in_loop(l, chunks, axis, false).slot;
    return whole;
}

status reserve_bordered(stage_list *l, const neighbourhood *n, dtype type, operand *out)
{
    operand whole = n->model;
    for (int axis = 0; axis < whole.rank; axis++)
        whole.dims[axis] += 2 * n->reach[axis];
    *out = whole = operand_temporary_like(l, type, &whole);
    for (int axis = 0; axis < whole.rank; axis++) {
        const int64_t reach = n->reach[axis], length = n->model.dims[axis];
        out->offset += reach * whole.strides[axis];
        out->dims[axis] = length;
        /* A new axis goes from the border on one side to that on the other. */
        operand borders = whole;
        borders.dims[axis] = reach;
        borders.dims[borders.rank] = 2;
        borders.strides[borders.rank++] = (reach + length) * whole.strides[axis];
        TRY(lower_fill(l, borders, 0));
    }
    return dnnl_success;
}

/* A reduce step has a second axis for each of the model's, along which it goes over the taps. */
void begin_over_neighbours(expression *e, const neighbourhood *n)
{
    expression_begin(e, n->model.rank, n->model.dims);
    for (int axis = 0; !is_unrolled(n) && axis < n->model.rank; axis++)
        e->dims[e->rank++] = taps_along(n, axis);
}

operand at_centre(const expression *e, operand o)
{
    while (o.rank < e->rank)
        o.dims[o.rank++] = 1;
    return o;
}

ir_value load_neighbour(expression *e, const neighbourhood *n, operand bordered, int tap)
{
    const int rank = n->model.rank;
    operand o = at_centre(e, bordered);
    int64_t rest = tap;
    for (int axis = 0; axis < rank; rest /= taps_along(n, axis++)) {
        o.offset += (rest % taps_along(n, axis) - n->reach[axis]) * o.strides[axis];
        if (!is_unrolled(n)) {
            o.dims[rank + axis] = taps_along(n, axis);
            o.strides[rank + axis] = o.strides[axis];
        }
    }
    return expression_load(e, o);
}

ir_value sum_neighbours(expression *e, const neighbourhood *n, term_function *term,
                        const void *context)
{
    enum { SHORT_CHAIN = 9 };
    if (!is_unrolled(n))
        return expression_reduce(e, IR_add, term(e, n, 0, context));
    /* One long chain would wait for each addition in turn. */
    const int count = (int)count_neighbours(n), chains = (count + SHORT_CHAIN - 1) / SHORT_CHAIN;
    ir_value sums[MOST_UNROLLED_TAPS / SHORT_CHAIN] = {0};
    for (int tap = 0; tap < count; tap++) {
        const ir_value next = term(e, n, tap, context);
        sums[tap % chains] =
            tap < chains ? next : expression_apply(e, IR_add, next, sums[tap % chains]);
    }
    for (int i = 1; i < chains; i++)
        sums[0] = expression_apply(e, IR_add, sums[0], sums[i]);
    return sums[0];
}

status lower_over_neighbours(stage_list *l, expression *e, const neighbourhood *n)
{
    return is_unrolled(n) ? lower_map(l, e) : lower_reduce(l, e, -(1 << n->model.rank));
}
