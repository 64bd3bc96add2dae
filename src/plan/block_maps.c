#include "plan/block_maps.h"

#include "core/integers.h"
#include "ir/types.h"

enum { GRAIN = 8, USUAL_WIDTH = 64, MOST_REPEATS = 4 };

/* Marks the views that load the product's result, and gives the first. Null if there is none, or if
 * the map touches the result in another way. */
static const view *mark_result(block_map *m, int slot)
{
    const epilogue *e = &m->step.epilogue;
    const view *first = NULL;
    for (const ir_node *n = e->program.nodes; n < e->program.nodes + e->program.node_count; n++) {
        if (!ir_has_view(n->op) || e->views[n->index].slot != slot)
            continue;
        if (n->op != IR_LOAD)
            return NULL;
        m->is_in_block[n->index] = true;
        first = first ? first : &e->views[n->index];
    }
    return first;
}

/* Neighbouring heads may have merged into one axis. */
static void split_long_lines(epilogue *e)
{
    const int last = e->rank - 1;
    const int64_t inner = gcd64(e->dims[last], USUAL_WIDTH);
    if (e->dims[last] <= 2 * USUAL_WIDTH || e->rank == MAX_RANK)
        return;
    epilogue_insert_axis(e, last);
    e->dims[last] = e->dims[last + 1] / inner;
    e->dims[last + 1] = inner;
    for (view *v = e->views; v < e->views + e->view_count; v++)
        v->strides[last] = v->strides[last + 1] * inner;
}

static bool stays_in_block(const epilogue *e, const view *v, const view *first, int width)
{
    int64_t lowest = v->offset - first->offset / width * width, highest = lowest;
    for (int axis = 0; axis < e->rank; axis++) {
        const int64_t stride = v->strides[axis];
        if (first->strides[axis] < width) {
            lowest += min64(0, (e->dims[axis] - 1) * stride);
            highest += max64(0, (e->dims[axis] - 1) * stride);
        } else if (stride != first->strides[axis] || stride % width) {
            return false;
        }
    }
    return lowest >= 0 && highest < width;
}

/* The narrowest; 0 if there is none. */
static int find_width(const block_map *m, const view *first, int64_t columns)
{
    const epilogue *e = &m->step.epilogue;
    for (int width = GRAIN; width <= WIDEST_BLOCK; width += GRAIN) {
        bool fits = columns % width == 0 && first->strides[e->rank - 1] < width;
        for (int v = 0; v < e->view_count && fits; v++)
            fits = !m->is_in_block[v] || stays_in_block(e, &e->views[v], first, width);
        if (fits)
            return width;
    }
    return 0;
}

/* Puts the outer axes first, the longest steps before the others. */
static void order_axes(block_map *m, const view *first)
{
    epilogue *e = &m->step.epilogue;
    int order[MAX_RANK], count = 0;
    for (int axis = 0; axis < e->rank; axis++)
        if (first->strides[axis] >= m->width)
            order[count++] = axis;
    m->outer_rank = count;
    for (int axis = 0; axis < e->rank; axis++)
        if (first->strides[axis] < m->width)
            order[count++] = axis;
    epilogue_permute(e, order);
    const view guide = *first;
    epilogue_sort_range(e, 0, m->outer_rank, &guide);
}

/* False if two indices of the outer axes share a block. */
static bool locate_blocks(block_map *m, const view *first, int64_t rows, int64_t columns)
{
    const int64_t *dims = m->step.epilogue.dims;
    int64_t reach = 0, across = 0;
    for (int axis = m->outer_rank - 1; axis >= 0; axis--) {
        m->spacings[axis] = first->strides[axis];
        if (m->spacings[axis] <= reach)
            return false;
        reach += (dims[axis] - 1) * m->spacings[axis];
        across += (dims[axis] - 1) * (m->spacings[axis] % columns);
    }
    m->start = first->offset / m->width * m->width;
    const int64_t end = m->start % columns + across + m->width;
    m->first_column = end <= columns ? m->start % columns : 0;
    m->end_column = min64(end, columns);
    return m->start + reach < rows * columns;
}

bool find_block_map(const step *source, const step *map, int write, block_map *m)
{
    const int64_t rows = source->epilogue.dims[0], columns = source->epilogue.dims[1];
    *m = (block_map){0};
    step_copy(&m->step, map);
    epilogue *e = &m->step.epilogue;
    ir_keep_only_write(&e->program, write);
    infer_types(&m->step);
    const view *first = mark_result(m, epilogue_output(&source->epilogue)->slot);
    split_long_lines(e);
    if (!first || !(m->width = find_width(m, first, columns)))
        return false;
    order_axes(m, first);
    if (!locate_blocks(m, first, rows, columns))
        return false;
    for (int v = 0; v < e->view_count; v++) {
        e->views[v].offset -= m->is_in_block[v] ? m->start : 0;
        for (int axis = 0; axis < m->outer_rank && m->is_in_block[v]; axis++)
            e->views[v].strides[axis] = 0;
    }
    return product(e->dims + m->outer_rank, e->rank - m->outer_rank) <=
           (int64_t)MOST_REPEATS * m->width;
}

bool moves_elements(const block_map *m)
{
    const epilogue *e = &m->step.epilogue;
    int loads = 0;
    for (int v = 0; v < e->view_count; v++)
        loads += m->is_in_block[v];
    return loads > 1 || !epilogue_has_one_store(e);
}
