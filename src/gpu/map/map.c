/* Map steps. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "kernel_sources.h"

enum { GROUP_SIZE = 256, MANY_VIEWS = 6, TRANSPOSE_TILE = 64, SHORTEST_TRANSPOSED_SIDE = 16 };

/* Lanes that cannot move as a vector would each be an access that scatters the warp. */
static int narrow_to_vectors(const planner *p, const epilogue *e, int width)
{
    const int last = e->rank - 1;
    for (int i = 0; i < e->view_count && !p->target.device->is_cpu; i++) {
        const view *v = &e->views[i];
        const bool moves = ir_has(&e->program, IR_LOAD, i) || ir_has(&e->program, IR_STORE, i);
        while (moves && width > 1 && v->strides[last] == 1 && is_full_size(e, v) &&
               !moves_as_vector(p, v, e->dims, e->rank, last, width))
            width /= 2;
    }
    return width;
}

/* Marks the vectors that are the same for all rows, such as a bias. Returns how many there are. */
static int mark_row_vectors(const epilogue *e, bool is_marked[MAX_VIEWS])
{
    int count = 0;
    for (int i = 0; i < e->view_count && e->rank > 1; i++) {
        is_marked[i] = ir_has(&e->program, IR_LOAD, i) && e->views[i].strides[e->rank - 1] != 0;
        for (int axis = 0; axis < e->rank - 1; axis++)
            is_marked[i] &= e->views[i].strides[axis] == 0;
        count += is_marked[i];
    }
    return count;
}

static status plan_streaming(planner *p, const step *s)
{
    if (!plan_offer(p, "streaming"))
        return passed_over();
    const epilogue *e = &s->epilogue;
    const device_info *device = p->target.device;
    const int64_t columns = e->dims[e->rank - 1];
    /* A small map of many operands is bound by latency, to which each lane would add. */
    const bool is_short =
        e->view_count > MANY_VIEWS &&
        product(e->dims, e->rank) <= (int64_t)device->compute_units * GROUP_SIZE / 2;
    const int widest = is_short ? 1 : (int)min64(natural_width(e), power_of_two_at_least(columns));
    epilogue_style style = {e->rank - 1, narrow_to_vectors(p, e, widest)};
    const int64_t packs = product(e->dims, e->rank - 1) * ceil_div(columns, style.width);
    const int group_size = (int)min64(GROUP_SIZE, device->max_group_size);
    const bool fills_device = packs >= (int64_t)device->compute_units * 32 * group_size;
    const bool is_large = packs >= (int64_t)device->compute_units * 8 * group_size;
    const int vectors = is_large && !device->is_cpu ? mark_row_vectors(e, style.is_special) : 0;
    const int64_t wanted =
        vectors > 1 ? 4 : max64(fills_device ? 2 : 1, min64(widest / style.width, 8));
    const int packs_per_item = e->view_count - vectors > MANY_VIEWS ? 1 : (int)wanted;
    const int64_t row_packs = ceil_div(columns, style.width);
    const int64_t items = vectors > 1 ? ceil_div(packs / row_packs, packs_per_item) * row_packs
                                      : ceil_div(packs, packs_per_item);

    builder b;
    builder_init(&b, p, s);
    define(&b, "PACKS", packs_per_item);
    define(&b, "KEEPS_COLUMN", vectors > 1);
    pass_index(&b, "packs", packs);
    pass_index(&b, "items", items);
    print_epilogue(&b, e, &style);
    pass_order(&b);
    include(&b, source_map_cl);
    return builder_finish(&b, "map", (launch_shape){{ceil_div(items, group_size)}, {group_size}});
}

/* Finds a full-size operand that is contiguous along another axis than the output. */
static bool find_crossed(const epilogue *e, int *index, int *axis)
{
    for (*index = 0; *index < e->view_count; ++*index) {
        const view *v = &e->views[*index];
        if (!ir_has(&e->program, IR_LOAD, *index) || !is_full_size(e, v))
            continue;
        for (*axis = 0; *axis < e->rank - 1; ++*axis)
            if (v->strides[*axis] == 1 && e->dims[*axis] >= SHORTEST_TRANSPOSED_SIDE)
                return true;
    }
    return false;
}

static status plan_transposing(planner *p, const step *original)
{
    COPY_STEP(s, original);
    epilogue *e = &s->epilogue;
    int crossed, crossed_axis;
    if (e->dims[e->rank - 1] < SHORTEST_TRANSPOSED_SIDE ||
        !find_crossed(e, &crossed, &crossed_axis))
        return decline("no operand lies across the output");
    if (p->target.device->max_group_size < GROUP_SIZE)
        return decline("work-groups are limited to %d items", p->target.device->max_group_size);
    if (TRANSPOSE_TILE * (TRANSPOSE_TILE + 1) * dtype_size(e->views[crossed].type) >
        p->target.device->local_memory)
        return decline("a tile does not fit in local memory");
    if (!plan_offer(p, "%dx%d", TRANSPOSE_TILE, TRANSPOSE_TILE))
        return passed_over();

    const int row = e->rank - 2, column = e->rank - 1;
    int order[MAX_RANK];
    for (int axis = 0; axis < e->rank; axis++)
        order[axis] = axis == row ? crossed_axis : axis + (axis >= crossed_axis && axis < row);
    epilogue_permute(e, order);
    epilogue_style style = {.axis = column, .width = natural_width(e)};
    style.is_special[crossed] = true;
    const int64_t row_tiles = ceil_div(e->dims[row], TRANSPOSE_TILE);
    const int64_t column_tiles = ceil_div(e->dims[column], TRANSPOSE_TILE);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE", TRANSPOSE_TILE);
    define(&b, "WHOLE_ROW_LANES", e->dims[row] % style.width == 0);
    define(&b, "CROSSED_IS_VECTOR",
           moves_as_vector(p, &e->views[crossed], e->dims, e->rank, row, style.width));
    name_view(&b, "crossed", crossed);
    pass_divisor(&b, "row_tiles", row_tiles);
    pass_divisor(&b, "column_tiles", column_tiles);
    print_epilogue(&b, e, &style);
    include(&b, source_transpose_cl);
    return builder_finish(
        &b, "transpose",
        (launch_shape){{product(e->dims, row) * row_tiles * column_tiles}, {GROUP_SIZE}});
}

const implementation gpu_map = {STEP_MAP, "map", plan_streaming};
const implementation gpu_transposing_map = {STEP_MAP, "transpose", plan_transposing};
