/* A tile program's use of memory: its registers, what it prefetches, and whether its stores are
 * non-temporal. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"

/* Data under a quarter of the cache is likely to be in it, so prefetching would only cost time. */
enum { NEAR_SHARE = 4 };

/* The position in the schedule after that of its last reader. */
static void find_last_uses(const tile_program *r, int *ends)
{
    for (int at = 0; at < r->scheduled; at++) {
        const instruction *i = &r->code[r->schedule[at]];
        uint8_t roles[IR_MAX_NODES];
        ends[r->schedule[at]] = at + 1;
        if (!i->loop) {
            int end = at + 1;
            while (i->chain && end < r->scheduled && r->code[r->schedule[end]].chain == i->chain)
                end++;
            for (int j = 0; j < i->operand_count; j++)
                ends[i->operands[j]] = end;
            continue;
        }
        find_roles(r, i->loop, roles);
        for (int n = 0; n < r->length; n++)
            if (roles[n] == READ_BY_LOOP || r->code[n].loop == i->loop)
                ends[n] = at + 1;
    }
}

/* A result never shares a register with its operands, whose rows may have another pitch. */
void assign_registers(tile_program *r)
{
    int ends[IR_MAX_NODES] = {0}, busy_until[IR_MAX_NODES] = {0};
    find_last_uses(r, ends);
    r->register_count = 1;
    for (int at = 0; at < r->scheduled; at++) {
        instruction *i = &r->code[r->schedule[at]];
        if (i->op == IR_INPUT || i->op == IR_SCALAR || ir_writes(i->op) ||
            (i->op == IR_REDUCE && !i->loop))
            continue;
        while (busy_until[i->home] > at)
            i->home++;
        busy_until[i->home] = ends[r->schedule[at]];
        r->register_count = (int)max64(r->register_count, i->home + 1);
    }
}

/* Only the first write, or its loop, may read memory as it goes. */
static void plan_stores(tile_program *r)
{
    int first = 0;
    while (first < r->scheduled && !ir_writes(r->code[r->schedule[first]].op))
        first++;
    for (int at = first + 1; at < r->scheduled; at++) {
        const instruction *i = &r->code[r->schedule[at]];
        for (int j = 0; j < i->operand_count && !i->loop; j++)
            r->code[i->operands[j]].must_copy = true;
    }
    if (first < 1 || first != r->scheduled - 1)
        return;
    const instruction *store = &r->code[r->schedule[first]], *last = &r->code[store->operands[0]];
    r->ends_in_place = store->operands[0] == r->schedule[first - 1] && ir_is_formula(last->op) &&
                       !last->loop && !last->is_typed && !store->is_typed;
}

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
        if (is_stream(r, i) && !i->is_typed &&
            !(r->streams && i->op == IR_STORE && i->view.type == dnnl_f32))
            streams[count++] = n;
    }
    for (int pass = 0; count && pass < pass_count; count--) {
        const int size = size_of(r->code[streams[count - 1]].view.type);
        int parts = 1; /* a loop's index has a whole number of bytes for its scale */
        while (2 * parts <= min64((pass_count - pass) / count, size))
            parts *= 2;
        for (int part = 0; part < parts; part++) {
            instruction *i = &r->code[passes[pass++]];
            i->ahead.stream = streams[count - 1];
            i->ahead.part = part;
            i->ahead.parts = parts;
        }
    }
}

static bool is_in_memory(const tile_program *r, const instruction *i)
{
    if (i->op == IR_LOAD)
        return i->view.type == dnnl_f32 && i->view.strides[r->column_axis] == 1 && !i->must_copy;
    const instruction *last = &r->code[r->schedule[r->scheduled - 1]];
    return i->op == IR_INPUT || ir_writes(i->op) ||
           (r->ends_in_place && i == &r->code[last->operands[0]] && last->view.type == dnnl_f32);
}

/* The registers that hold whole tiles share a part of the first level of cache. */
static int find_longest_tile(const tile_program *r)
{
    enum { NEAR_FLOATS = 3 * TILE_SIZE };
    bool holds_tile[IR_MAX_NODES] = {0};
    int count = 0;
    for (int at = 0; at < r->scheduled; at++) {
        const instruction *i = &r->code[r->schedule[at]];
        if (i->is_typed && !i->loop)
            return TILE_SIZE;
        if (is_full(r, i) && i->op != IR_REDUCE && !is_in_memory(r, i)) {
            count += !holds_tile[i->home];
            holds_tile[i->home] = true;
        }
    }
    return count ? NEAR_FLOATS / count : LONG_TILE;
}

/* Lists the first instruction of each loop, and the formulas that go over a whole tile. */
static int list_passes(const tile_program *r, int *passes)
{
    int count = 0;
    for (int at = 0, loop = 0; at < r->scheduled; at++) {
        const instruction *i = &r->code[r->schedule[at]];
        const bool is_skipped = r->ends_in_place && i->op == IR_STORE && i->view.type == dnnl_f32;
        if (i->loop ? i->loop > loop && !is_skipped
                    : ir_is_formula(i->op) && !i->is_typed && is_full(r, i))
            passes[count++] = r->schedule[at];
        loop = (int)max64(loop, i->loop);
    }
    return count;
}

void plan_memory(tile_program *r, const epilogue *e, size_t cache_size)
{
    plan_stores(r);
    r->longest_tile = find_longest_tile(r);
    const double bytes = count_bytes(e);
    r->streams = cache_size && bytes > (double)cache_size && r->loop_count &&
                 r->code[r->length - 1].op == IR_STORE && !r->ends_in_place;
    int passes[IR_MAX_NODES];
    const bool is_far = cache_size && bytes > (double)cache_size / NEAR_SHARE;
    if (is_far && (e->program.reduction_count || !r->kernels.has_fast_prefetcher))
        assign_prefetches(r, passes, list_passes(r, passes));
}
