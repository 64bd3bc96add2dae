/* One block of a contract step, a slab of the depth at a time. The kernel reads `a` where it is,
 * through an offset for each row and tap. A slab of b is packed, unless it lies so already. */
#include "core/integers.h"
#include "cpu/plain.h"
#include "cpu/vector/contract.h"

#include <string.h>

enum { FINISHED_ROWS = 4 * KERNEL_ROWS, PAIRED_ROWS = 32, CACHE_LINE = 64 };

/* Runs of bytes that will be needed soon. A few are prefetched before each call of the kernel. */
typedef struct {
    uintptr_t next;
    int64_t pitch, bytes, runs_left, runs_per_call;
} lookahead;

typedef struct {
    _Alignas(64) float sums[MAX_BLOCK_ROWS][PANEL];
    float packed[SLAB_DEPTH][PANEL];
    const contract_task *task;
    const kernel_set *kernels;
    const buffer *buffers;
    vector_tile tile;
    extent size;
    int64_t first_row, b_offset;

    lookahead next_b;

    /* For each row: its offset in a, and its position along each spatial axis, at tap 0. */
    int64_t offsets[MAX_BLOCK_ROWS], corners[MAX_BLOCK_ROWS][MAX_SPATIAL_RANK];
    bool meets_padding[MAX_BLOCK_ROWS];
    uint64_t masks[MAX_BLOCK_ROWS];

    /* The slab, with how far each segment's tap is from tap 0; and where the next slab starts. */
    segment segments[MAX_SEGMENTS];
    int64_t shifts[MAX_SEGMENTS][MAX_SPATIAL_RANK];
    int64_t tap[MAX_SPATIAL_RANK], taps_left, word;
    /* The same in fewer segments, for rows that meet no padding. */
    segment joined[MAX_SEGMENTS];
    int segment_count, joined_count;

    bool packs;
    bool streams; /* b is in panels, and the kernel itself prefetches it */
} block;

static lookahead look_at(patch p, extent size, int calls)
{
    const int64_t bytes = dtype_size(p.type);
    const bool by_rows = p.across == 1;
    const int64_t runs = by_rows ? size.rows : p.down == 1 ? size.columns : 0;
    return (lookahead){(uintptr_t)p.start, bytes * (by_rows ? p.down : p.across),
                       bytes * (by_rows ? size.columns : size.rows), runs, ceil_div(runs, calls)};
}

static void fetch_some(lookahead *l)
{
    for (int64_t i = 0; i < l->runs_per_call && l->runs_left;
         i++, l->runs_left--, l->next += l->pitch)
        for (int64_t byte = 0; byte < l->bytes; byte += CACHE_LINE)
            prefetch(l->next + byte);
}

static void advance(int64_t *index, const int64_t *dims, int rank, int64_t distance)
{
    int axis = rank - 1;
    for (index[axis] += distance; axis > 0 && index[axis] == dims[axis]; index[--axis]++)
        index[axis] = 0;
}

static void locate_rows(block *o)
{
    const contract_step *c = &o->task->product;
    const int64_t *strides = c->a.strides + c->batch_rank;
    const int64_t start = view_offset_at(&c->a, o->tile.index, c->batch_rank);
    const int rank = c->spatial_rank;
    int64_t place[1 + MAX_SPATIAL_RANK];
    unravel(o->first_row, o->task->row_dims, 1 + rank, place);
    for (int row = 0; row < o->size.rows; row++) {
        int64_t offset = start + place[0] * strides[0];
        bool meets_padding = false;
        for (int i = 0; i < rank; i++) {
            const sliding_axis *a = &c->spatial[i];
            const int64_t corner = o->corners[row][i] = place[1 + i] * a->stride - a->padding;
            offset += corner * strides[1 + i];
            meets_padding |= corner < 0 || corner + (a->taps - 1) * a->dilation >= a->extent;
        }
        o->offsets[row] = offset;
        o->meets_padding[row] = meets_padding;
        o->masks[row] = UINT64_MAX;
        advance(place, o->task->row_dims, 1 + rank, 1);
    }
}

static void mask_padding(block *o)
{
    const contract_step *c = &o->task->product;
    for (int row = 0; row < o->size.rows && c->spatial_rank; row++) {
        if (!o->meets_padding[row])
            continue;
        uint64_t outside = 0;
        for (int i = 0; i < c->spatial_rank; i++)
            for (int s = 0; s < o->segment_count; s++) {
                const uint64_t position = o->corners[row][i] + o->shifts[s][i];
                outside |= (uint64_t)(position >= (uint64_t)c->spatial[i].extent) << s;
            }
        o->masks[row] = ~outside;
    }
}

static patch b_at(const block *o, int64_t offset)
{
    const contract_step *c = &o->task->product;
    const int64_t *strides = c->b.strides + c->batch_rank;
    return patch_of(&c->b, o->buffers, offset, strides[0], strides[1 + c->spatial_rank]);
}

/* Packs `depth` words from the block's next one on, which is at `offset` in b. */
static void pack(block *o, int64_t offset, int depth, float (*out)[PANEL])
{
    const contract_step *c = &o->task->product;
    patch from = b_at(o, offset);
    o->kernels->load(&from, (extent){depth, o->size.columns}, *out, PANEL);
    for (int k = 0; k < depth && o->task->has_pairs; k += PAIRED_ROWS) {
        _Alignas(64) float high[PAIRED_ROWS][PANEL];
        const int rows = (int)min64(PAIRED_ROWS, depth - k);
        const int present = (int)min64(rows, o->task->elements - c->depth - o->word - k);
        from = b_at(o, offset + (c->depth + k) * from.down);
        o->kernels->load(&from, (extent){present, o->size.columns}, *high, PANEL);
        memset(high + present, 0, (rows - present) * sizeof *high);
        o->kernels->pair(out[k], *high, rows * PANEL);
    }
}

static void next_tap(block *o)
{
    const contract_step *c = &o->task->product;
    o->word = 0;
    o->taps_left--;
    for (int i = c->spatial_rank - 1; i >= 0 && ++o->tap[i] == c->spatial[i].taps; i--)
        o->tap[i] = 0;
}

/* After the last slab, the same thread most likely goes on to the next panel. */
static void look_at_next_slab(block *o)
{
    const contract_step *c = &o->task->product;
    const int64_t *strides = c->b.strides + c->batch_rank;
    int64_t offset = o->b_offset + o->word * strides[0];
    for (int i = 0; i < c->spatial_rank; i++)
        offset += o->tap[i] * strides[1 + i];
    if (!o->taps_left)
        offset += PANEL * strides[1 + c->spatial_rank];
    const extent size = {(int)min64(SLAB_DEPTH, c->depth - o->word), o->size.columns};
    o->next_b = look_at(b_at(o, offset), size, (int)ceil_div(o->size.rows, KERNEL_ROWS));
}

/* Returns its depth. */
static int next_slab(block *o)
{
    const contract_step *c = &o->task->product;
    const int64_t *a_strides = c->a.strides + c->batch_rank;
    const int64_t *b_strides = c->b.strides + c->batch_rank;
    int depth = 0, count = 0;
    for (; o->taps_left && depth < SLAB_DEPTH && count < MAX_SEGMENTS; count++) {
        segment *run = &o->segments[count];
        *run = (segment){o->word, o->b_offset + o->word * b_strides[0],
                         (int)min64(SLAB_DEPTH - depth, c->depth - o->word)};
        for (int i = 0; i < c->spatial_rank; i++) {
            o->shifts[count][i] = o->tap[i] * c->spatial[i].dilation;
            run->a += o->shifts[count][i] * a_strides[1 + i];
            run->b += o->tap[i] * b_strides[1 + i];
        }
        if (o->packs) {
            pack(o, run->b, run->depth, o->packed + depth);
            run->b = depth * PANEL;
        }
        depth += run->depth;
        o->word += run->depth;
        if (o->word == c->depth)
            next_tap(o);
    }
    o->segment_count = count;
    mask_padding(o);
    if (!o->streams)
        look_at_next_slab(o);
    return depth;
}

static void join_segments(block *o, int64_t b_pitch)
{
    segment *last = o->joined;
    *last = o->segments[0];
    for (const segment *next = o->segments + 1; next < o->segments + o->segment_count; next++)
        if (next->a == last->a + last->depth && next->b == last->b + last->depth * b_pitch)
            last->depth += next->depth;
        else
            *++last = *next;
    o->joined_count = (int)(last - o->joined) + 1;
}

static void select_rows(const block *o, int first, int count, slab_product *p)
{
    const bool is_padded = memchr(o->meets_padding + first, true, count);
    p->segments = is_padded ? o->segments : o->joined;
    p->segment_count = is_padded ? o->segment_count : o->joined_count;
    p->row_offsets = o->offsets + first;
    p->row_masks = o->masks + first;
}

/* Runs the epilogue on the block's next rows. */
static void finish(block *o, float *sums, int rows)
{
    const routine *r = o->task->base.routines[0];
    const int first = o->task->product.batch_rank;
    if (o->task->has_pairs && !o->task->keeps_integers)
        o->kernels->load(&(patch){sums, dnnl_s32, PANEL, 1}, (extent){rows, o->size.columns}, sums,
                         PANEL);
    for (int row = 0; row < rows; row += o->tile.size.rows) {
        o->tile.size.rows =
            (int)min64(rows - row, r->dims[r->row_axis] - o->tile.index[r->row_axis]);
        o->tile.inputs[0] = (sheet){sums + row * PANEL, PANEL};
        routine_run(r, o->buffers, &o->tile);
        advance(o->tile.index + first, r->dims + first, r->column_axis - first, o->tile.size.rows);
    }
}

static void multiply_slab(block *o, slab_product *p)
{
    multiply_function *multiply =
        o->task->has_pairs ? o->kernels->multiply_pairs : o->kernels->multiply_floats;
    const bool is_last = o->taps_left == 0;
    for (int first = 0; first < o->size.rows; first += FINISHED_ROWS) {
        /* Sums that need not wait for another slab all use the same memory. */
        float *sums = o->sums[is_last && !p->adds ? 0 : first];
        const int rows = (int)min64(FINISHED_ROWS, o->size.rows - first);
        int tiles = (int)ceil_div(rows, KERNEL_ROWS);
        lookahead output = {0};
        if (is_last)
            output = look_at(routine_output(o->task->base.routines[0], o->buffers, &o->tile),
                             (extent){rows, o->size.columns}, tiles);
        /* Tiles of even height, since one of few rows waits for its own sums. */
        for (int row = 0; tiles; tiles--) {
            fetch_some(&output);
            fetch_some(&o->next_b);
            const int height = (rows - row) / tiles;
            select_rows(o, first + row, height, p);
            p->sums = sums + row * PANEL;
            multiply(p, (extent){height, o->size.columns});
            row += height;
        }
        if (is_last)
            finish(o, sums, rows);
    }
}

static void take_dots(block *o)
{
    const contract_step *c = &o->task->product;
    const float *a = o->buffers[c->a.slot].handle;
    for (int column = 0; column < o->size.columns; column += DOT_COLUMNS) {
        const patch b = b_at(o, o->b_offset + column * c->b.strides[c->batch_rank + 1]);
        for (int row = 0; row < o->size.rows; row++)
            o->kernels->dot(a + o->offsets[row], &b, c->depth, o->size.columns - column,
                            &o->sums[row][column]);
    }
    finish(o, *o->sums, o->size.rows);
}

static void begin_block(block *o, int64_t piece)
{
    const contract_task *t = o->task;
    const contract_step *c = &t->product;
    const routine *r = t->base.routines[0];
    int64_t which[COUNT(t->counts)], *index = o->tile.index;
    unravel(piece, t->counts, COUNT(which), which);
    o->first_row = which[1] * t->block_rows;
    unravel(which[0] * t->counts[2] + which[2], r->dims, c->batch_rank, index);
    unravel(o->first_row, r->dims + c->batch_rank, r->column_axis - c->batch_rank,
            index + c->batch_rank);
    const int64_t column = index[r->column_axis] = which[3] * PANEL;
    o->size = o->tile.size = (extent){(int)min64(t->block_rows, t->rows - o->first_row),
                                      (int)min64(PANEL, t->columns - column)};

    const int64_t down = c->b.strides[c->batch_rank];
    const int64_t across = c->b.strides[c->batch_rank + 1 + c->spatial_rank];
    o->b_offset = view_offset_at(&c->b, index, c->batch_rank) + column * across;
    /* Rows of b that lie far apart crowd a few cache sets, which matters if they are read again. */
    o->packs = c->b.type != dnnl_f32 || across != 1 || o->size.columns % o->kernels->lanes ||
               (down > 2 * PANEL && o->size.rows > KERNEL_ROWS);
    o->streams = !o->packs && down == PANEL;
    o->next_b = (lookahead){0};
    memset(o->tap, 0, sizeof o->tap);
    o->taps_left = count_taps(c->spatial, c->spatial_rank);
    o->word = 0;
    locate_rows(o);
}

/* The kernel prefetches one stream: the rows of `a` if they are many, short and in order, and else
 * as much of the weights' panel as follows the slab. */
static void aim_prefetch(const block *o, slab_product *p, int depth)
{
    const contract_task *t = o->task;
    const contract_step *c = &t->product;
    const int64_t across = ceil_div(o->size.columns, o->kernels->kernel_columns);
    if (c->spatial_rank == 0 && c->a.strides[c->batch_rank] == depth &&
        t->rows > t->counts[2] * t->columns) {
        p->ahead = (uintptr_t)(p->a + o->offsets[0]) + sizeof(float) * 2 * KERNEL_ROWS * depth;
        p->ahead_step = sizeof(float) * KERNEL_ROWS / across;
    } else if (o->streams) {
        p->ahead = (uintptr_t)(p->b + o->segments[0].b) + depth * sizeof *o->packed;
        p->ahead_step = ceil_div(sizeof *o->packed, across * ceil_div(o->size.rows, KERNEL_ROWS));
    }
}

static void multiply_slabs(block *o)
{
    const contract_step *c = &o->task->product;
    slab_product p = {.a = o->buffers[c->a.slot].handle,
                      .b = o->packs ? *o->packed : o->buffers[c->b.slot].handle,
                      .b_pitch = o->packs ? PANEL : c->b.strides[c->batch_rank],
                      .ahead = (uintptr_t)o};
    for (; o->taps_left; p.adds = true) {
        aim_prefetch(o, &p, next_slab(o));
        join_segments(o, p.b_pitch);
        multiply_slab(o, &p);
    }
}

void contract_block(const vector_task *self, const buffer *buffers, int64_t piece)
{
    block o; /* too large to clear whole */
    o.task = (const contract_task *)self;
    o.kernels = &self->routines[0]->kernels;
    o.buffers = buffers;
    begin_block(&o, piece);
    if (o.task->takes_dots)
        take_dots(&o);
    else
        multiply_slabs(&o);
}
