/* Map steps that only move elements. These need no conversion to f32, and no whole vectors. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/runs.h"
#include "cpu/vector/vector.h"

#include <string.h>

enum { PIECE_BYTES = 32 << 10, VECTOR_BYTES = 4 * MAX_LANES, LONGEST_TABLE = 128, SHORT_LINE = 32 };

/* A run is contiguous on both sides. The last axis counts runs, and strides are in bytes. */
typedef struct {
    vector_task base;
    view from, to;
    int rank;
    int64_t dims[MAX_RANK];
    int64_t run;                           /* a line is the runs of the last axis */
    int64_t lines, lines_per_piece, parts; /* a long line or run has several parts */
    /* Unless its length is 0, these runs lie together in `to`, and take the place of each run. */
    int table_length;
    int64_t table[LONGEST_TABLE]; /* where they lie in `from` */
} move_task;

__attribute__((always_inline)) static inline void move_runs_of(size_t size, const move_task *t,
                                                               char *to, int64_t to_step,
                                                               const char *from, int64_t from_step,
                                                               int64_t count)
{
    const int length = t->table_length;
    for (; length && count; count--, to += to_step, from += from_step) {
#pragma GCC unroll 8
        for (int i = 0; i < length; i++)
            memcpy(to + i * size, from + t->table[i], size);
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        move_run(to + i * to_step, from + i * from_step, size);
}

static void move_runs(size_t size, const move_task *t, char *to, int64_t to_step, const char *from,
                      int64_t from_step, int64_t count)
{
#define MOVE(run) move_runs_of(run, t, to, to_step, from, from_step, count)
    WITH_CONSTANT_RUN(size, MOVE);
#undef MOVE
}

static void move_piece(const void *self, const bindings *buffers, int64_t piece)
{
    const move_task *t = self;
    const int last = t->rank - 1;
    const int64_t first = piece / t->parts * t->lines_per_piece, part = piece % t->parts;
    const bool cuts_runs = t->dims[last] == 1 && !t->table_length;
    const int64_t whole = cuts_runs ? t->run : t->dims[last], share = ceil_div(whole, t->parts);
    const int64_t start = min64(part * share, whole), length = min64(share, whole - start);
    const int64_t to_step = cuts_runs ? 1 : t->to.strides[last];
    const int64_t from_step = cuts_runs ? 1 : t->from.strides[last];
    char *const to = (char *)address_of(buffers, t->to.slot) + start * to_step;
    const char *const from = (char *)address_of(buffers, t->from.slot) + start * from_step;
    int64_t index[MAX_RANK];
    unravel(first, t->dims, last, index);
    for (int64_t line = first; line < min64(first + t->lines_per_piece, t->lines); line++) {
        move_runs(cuts_runs ? length : t->run, t, to + view_offset_at(&t->to, index, last), to_step,
                  from + view_offset_at(&t->from, index, last), from_step, cuts_runs ? 1 : length);
        advance_index(index, t->dims, last, 1);
    }
}

static bool only_moves(const planner *p, const epilogue *e)
{
    const ir_node *nodes = e->program.nodes;
    if (e->program.node_count != 2 || nodes[0].op != IR_LOAD || nodes[1].op != IR_STORE)
        return false;
    const view *from = &e->views[nodes[0].index], *to = &e->views[nodes[1].index];
    return from->type == to->type && from->slot != to->slot && !is_parameter(p, from->slot);
}

/* Tiles transpose whole squares in registers, fill with a repeated value, and stream long runs of
 * f32 past the cache. */
static bool suits_tiles(const epilogue *e, const view *from, const view *to)
{
    enum { SQUARE = 8, SMALLEST_TILE = 256 };
    const int last = e->rank - 1;
    if (!kernels_convert(to->type) || to->strides[last] != 1 || e->dims[last] < SQUARE)
        return false;
    if (from->strides[last] <= 1)
        return from->strides[last] == 0 || (to->type == dnnl_f32 && e->dims[last] >= 4 * MAX_LANES);
    for (int axis = 0; axis < last; axis++)
        if (from->strides[axis] == 1 && e->dims[axis] >= SQUARE &&
            (axis < last - 1 || e->dims[axis] * e->dims[last] >= SMALLEST_TILE))
            return true;
    return false;
}

/* Short axes at the end, along which `to` has no gaps, become a table. */
static void tabulate(move_task *t, epilogue *e, const view *from, const view *to)
{
    const int size = dtype_size(to->type);
    int first = e->rank;
    int64_t length = 1;
    for (; first > 1 && e->dims[first - 1] < SHORT_LINE &&
           to->strides[first - 1] * size == length * t->run &&
           length * e->dims[first - 1] <= LONGEST_TABLE;
         first--)
        length *= e->dims[first - 1];
    if (length < 8 || t->run >= VECTOR_BYTES)
        return;
    int64_t index[MAX_RANK] = {0};
    for (; t->table_length < length;
         advance_index(index + first, e->dims + first, e->rank - first, 1))
        t->table[t->table_length++] = (view_offset_at(from, index, e->rank) - from->offset) * size;
    e->rank = first;
}

static status plan_move(planner *p, const step *s)
{
    NEW(epilogue, e);
    epilogue_copy(e, &s->epilogue);
    if (!only_moves(p, e))
        return decline("the step does more than move elements");
    const view *from = &e->views[e->program.nodes[0].index], *to = epilogue_output(e);
    if (suits_tiles(e, from, to) || e->rank + 2 > MAX_RANK)
        return decline("tiles suit this copy");

    move_task t = {{.cpu.run_piece = move_piece}, .run = dtype_size(to->type)};
    if (from->strides[e->rank - 1] == 1 && to->strides[e->rank - 1] == 1)
        t.run *= e->dims[--e->rank];
    if (t.run >= PIECE_BYTES || e->rank == 0)
        epilogue_insert_axis(e, e->rank);
    tabulate(&t, e, from, to);
    /* If the last axis is short, the longer of the last two makes the inner loop. */
    const int last = e->rank - 1;
    if (t.run < VECTOR_BYTES && !t.table_length && last > 0 && e->dims[last - 1] > e->dims[last] &&
        e->dims[last] < SHORT_LINE) {
        int order[MAX_RANK];
        for (int axis = 0; axis <= last; axis++)
            order[axis] = axis < last - 1 ? axis : 2 * last - 1 - axis;
        epilogue_permute(e, order);
    }
    t.rank = e->rank;
    memcpy(t.dims, e->dims, sizeof t.dims);
    t.from = view_in_bytes(*from, e->rank);
    t.to = view_in_bytes(*to, e->rank);
    const int64_t line_bytes = t.run * max64(t.table_length, 1) * t.dims[last];
    t.lines = product(t.dims, last);
    t.lines_per_piece = max64(PIECE_BYTES / line_bytes, 1);
    t.parts = ceil_div(line_bytes, PIECE_BYTES);
    t.base.cpu.piece_count = ceil_div(t.lines, t.lines_per_piece) * t.parts;
    t.base.cost = (double)t.lines * (double)line_bytes * (8 / (double)t.run + 1);
    return add_vector_task(p, &t.base, sizeof t, offer_vectors(p));
}

const implementation vector_move = {STEP_MAP, "vector_move", plan_move};
