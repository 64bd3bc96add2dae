/* Nearest resampling that does nothing else. It copies runs of bytes, whatever their type. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/runs.h"
#include "cpu/vector/vector.h"

#define FUNCTION static inline
typedef float real;
typedef int64_t coordinate;
#include "ir/interpolation.h"

enum { PIECE_BYTES = 32 << 10, LONGEST_TABLE = 8192 };

/* The axes are [image, channel, position...]. Either a run holds a position's channels, or a line
 * has one channel. Strides and offsets are in bytes. */
typedef struct {
    vector_task base;
    view from, to;
    int rank;
    int64_t dims[MAX_RANK], run, lines, lines_per_piece;
    int starts[MAX_RANK]; /* of each spatial axis, in the table */
    int64_t table[];      /* where each new position lies in `from` */
} copy_task;

__attribute__((always_inline)) static inline void
copy_lines_of(size_t run, const copy_task *t, const bindings *buffers, int64_t first)
{
    const int last = t->rank - 1;
    const int64_t *const offsets = t->table + t->starts[last], length = t->dims[last];
    const char *const source = (char *)address_of(buffers, t->from.slot) + t->from.offset;
    char *const output = address_of(buffers, t->to.slot);
    const char *previous_from = NULL, *previous_to = NULL;
    int64_t index[MAX_RANK];
    unravel(first, t->dims, last, index);
    for (int64_t line = first; line < min64(first + t->lines_per_piece, t->lines); line++) {
        const char *from = source + index[0] * t->from.strides[0] + index[1] * t->from.strides[1];
        for (int axis = 2; axis < last; axis++)
            from += t->table[t->starts[axis] + index[axis]];
        char *const to = output + view_offset_at(&t->to, index, last);
        if (previous_to && from == previous_from)
            memcpy(to, previous_to, length * run);
        else
            for (int64_t i = 0; i < length; i++)
                move_run(to + i * run, from + offsets[i], run);
        previous_from = from;
        previous_to = to;
        advance_index(index, t->dims, last, 1);
    }
}

static void copy_lines(const void *self, const bindings *buffers, int64_t piece)
{
    const copy_task *t = self;
#define COPY(run) copy_lines_of(run, t, buffers, (piece * t->lines_per_piece))
    WITH_CONSTANT_RUN(t->run, COPY);
#undef COPY
}

/* With the channels as axis 1. */
static view arranged_in_bytes(view v, int rank)
{
    const int64_t channel = v.strides[rank - 1];
    memmove(v.strides + 2, v.strides + 1, (rank - 2) * sizeof *v.strides);
    v.strides[1] = channel;
    return view_in_bytes(v, rank);
}

static status check_copy(const step *s)
{
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    const ir_node *nodes = e->program.nodes;
    if (w->op != WINDOW_NEAREST || w->is_transposed || w->spatial_rank == 0 ||
        e->program.node_count != 2 || nodes[0].op != IR_INPUT || nodes[1].op != IR_STORE ||
        epilogue_output(e)->type != w->source.type || dtype_bits(w->source.type) < 8)
        return decline("the step does more than copy the nearest elements");
    int64_t positions = 0;
    for (int i = 0; i < w->spatial_rank; i++)
        positions += e->dims[1 + i];
    return positions > LONGEST_TABLE ? decline("the lines are long") : dnnl_success;
}

static status plan_copy(planner *p, const step *s)
{
    TRY(check_copy(s));
    const window_step *w = &s->window;
    const epilogue *e = &s->epilogue;
    const int last = e->rank - 1, size = dtype_size(w->source.type);
    NEW_ARRAY(char, room, sizeof(copy_task) + sizeof(int64_t[LONGEST_TABLE]));
    copy_task *t = (copy_task *)room;
    *t = (copy_task){{.cpu.run_piece = copy_lines},
                     arranged_in_bytes(w->source, e->rank),
                     arranged_in_bytes(*epilogue_output(e), e->rank),
                     e->rank};
    const bool has_runs = t->from.strides[1] == size && t->to.strides[1] == size;
    t->dims[0] = e->dims[0];
    t->dims[1] = has_runs ? 1 : e->dims[last];
    t->run = has_runs ? e->dims[last] * size : size;
    if (t->to.strides[last] != t->run)
        return decline("the new lines have gaps");
    int length = 0;
    for (int axis = 2; axis <= last; axis++) {
        t->dims[axis] = e->dims[axis - 1];
        t->starts[axis] = length;
        const resampled_axis a =
            resampled(w->spatial[axis - 2].extent, t->dims[axis], false, false);
        for (int64_t i = 0; i < t->dims[axis]; i++)
            t->table[length++] = find_taps(a, i).first * t->from.strides[axis];
    }
    t->lines = product(t->dims, last);
    t->lines_per_piece = max64(PIECE_BYTES / (t->run * t->dims[last]), 2);
    t->base.cpu.piece_count = ceil_div(t->lines, t->lines_per_piece);
    t->base.cost = (double)product(t->dims, e->rank) * (double)(8 + t->run);
    return add_vector_task(p, &t->base, sizeof *t + length * sizeof *t->table, offer_vectors(p));
}

const implementation vector_resize_copy = {STEP_WINDOW, "vector_resize_copy", plan_copy};
