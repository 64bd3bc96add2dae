/* A tile program's use of memory: what it prefetches, and whether its stores are non-temporal. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"

/* Data under a quarter of the cache is likely to be in it, so prefetching would only cost time. */
enum { MOST_PARTS = 4, NEAR_SHARE = 4 };

static double count_bytes(const epilogue *e)
{
    double total = 0;
    for (const view *v = e->views; v < e->views + e->view_count; v++) {
        double bytes = dtype_size(v->type);
        for (int axis = 0; axis < e->rank; axis++)
            bytes *= v->strides[axis] ? (double)e->dims[axis] : 1;
        total += bytes;
    }
    return total;
}

/* The passes over a tile share the prefetching of the next, to overlap it with arithmetic. With too
 * few passes, the first streams are left to the hardware prefetcher. */
static void assign_prefetches(tile_program *r, const int *passes, int pass_count)
{
    int streams[IR_MAX_NODES], count = 0;
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        if (is_stream(r, i) && !(r->streams && i->op == IR_STORE && i->view.type == dnnl_f32))
            streams[count++] = n;
    }
    for (int pass = 0; count && pass < pass_count; count--) {
        const int parts = (int)min64(max64((pass_count - pass) / count, 1), MOST_PARTS);
        for (int part = 0; part < parts; part++) {
            instruction *i = &r->code[passes[pass++]];
            i->ahead.stream = streams[count - 1];
            i->ahead.part = part;
            i->ahead.parts = parts;
        }
    }
}

/* The registers that hold whole tiles share a part of the first level of cache. */
static int find_longest_tile(const tile_program *r, const bool *is_full)
{
    enum { NEAR_FLOATS = 3 * TILE_SIZE };
    int count = 0;
    for (int home = 0; home < r->register_count; home++)
        count += is_full[home];
    return count ? NEAR_FLOATS / count : LONG_TILE;
}

void plan_memory(tile_program *r, const epilogue *e, size_t cache_size)
{
    bool fills_tile[IR_MAX_NODES] = {0}, is_full[IR_MAX_NODES] = {0}, is_typed = false;
    int passes[IR_MAX_NODES], pass_count = 0;
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        const bool is_memory = i->op == IR_LOAD || i->op == IR_STORE;
        const bool is_direct = is_memory &&
                               (i->view.type == dnnl_f32 || i->op == IR_STORE || i->is_lazy) &&
                               !i->must_copy && i->view.strides[r->column_axis] == 1;
        const bool is_in_place = r->ends_in_place && n >= r->length - 2;
        for (int j = 0; j < i->operand_count; j++)
            fills_tile[n] |= fills_tile[i->operands[j]];
        if (fills_tile[n] && !i->is_typed &&
            (i->op != IR_STORE || (is_direct && (!is_in_place || i->view.type != dnnl_f32))))
            passes[pass_count++] = n;
        if (i->op == IR_INPUT && i->index < IR_MAX_INPUTS)
            fills_tile[n] = true;
        if (i->op == IR_LOAD)
            fills_tile[n] = i->view.strides[r->column_axis] &&
                            (i->view.strides[r->row_axis] || r->dims[r->row_axis] == 1);
        fills_tile[n] &= i->op != IR_REDUCE;
        is_typed |= i->is_typed;
        if (is_in_place && i->op == IR_STORE && i->view.type != dnnl_f32)
            is_full[i[-1].home] = true;
        if (fills_tile[n] && i->op != IR_INPUT && !is_direct && (is_memory || !is_in_place))
            is_full[i->home] = true;
    }
    r->longest_tile = is_typed ? TILE_SIZE : find_longest_tile(r, is_full);
    const double bytes = count_bytes(e);
    r->streams = cache_size && bytes > (double)cache_size && r->length &&
                 r->code[r->length - 1].op == IR_STORE && !r->ends_in_place;
    if (cache_size && bytes > (double)cache_size / NEAR_SHARE)
        assign_prefetches(r, passes, pass_count);
}
