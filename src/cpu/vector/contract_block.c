/* One block of a contract step, a slab of the depth at a time. The kernel reads `a` where it is,
 * through an offset for each row and tap. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract.h"

#include <string.h>

/* These could only prefetch a slab in bursts, for which the processor would wait. */
enum { FEW_TILES = 4 };

typedef struct {
    slab slab;
    _Alignas(CACHE_LINE) float sums[MAX_BLOCK_ROWS * BLOCK_COLUMNS];
    float padding_sums[MAX_SLAB_COLUMNS];
    bool multiplies_padding;
    float flat_operands[MAX_LINKS][MAX_LANES];
    const contract_task *task;
    const routine *epilogue;
    const bindings *buffers;
    const char *a;
    block_rows rows;
    extent size;
    int pitch;        /* of the sums */
    vector_tile tile; /* starts at the first row that is not finished */
    int finished_rows;
    prefetch_list next_b, next_output;
} block;

static int rows_per_tile(const block *o)
{
    return (int)max64(TILE_SIZE / o->pitch, 1);
}

/* Runs the epilogue on the rows before `end`. */
static void finish(block *o, int end)
{
    const routine *r = o->epilogue;
    const int first = o->task->product.batch_rank;
    for (; o->finished_rows < end; o->finished_rows += o->tile.size.rows) {
        o->tile.size.rows = (int)min64(min64(end - o->finished_rows, rows_per_tile(o)),
                                       r->dims[r->row_axis] - o->tile.index[r->row_axis]);
        o->tile.inputs[0] = (sheet){o->sums + o->finished_rows * o->pitch, o->pitch};
        routine_run(r, o->buffers, &o->tile);
        advance_index(o->tile.index + first, r->dims + first, r->column_axis - first,
                      o->tile.size.rows);
    }
}

/* Has the epilogue keep up with the kernel, while the sums are in the first cache. */
static void finish_some(block *o, int whole_rows)
{
    const int group = rows_per_tile(o);
    if (whole_rows && whole_rows + KERNEL_ROWS - o->finished_rows <= group)
        return;
    finish(o, whole_rows);
    o->next_output =
        list_prefetches(routine_output(o->epilogue, o->buffers, &o->tile),
                        (extent){group, o->size.columns}, (int)max64(group / KERNEL_ROWS, 1));
}

/* Returns whether the kernel writes the output itself. */
static bool choose_ending(block *o, bool is_first, chain *ending, slab_product *p)
{
    const contract_task *t = o->task;
    chain_clear(ending);
    p->out = o->sums;
    p->pitch = o->pitch;
    if (!is_first)
        chain_append(ending, t->format >= WORD_2_S16 ? LINK_ADD_INTEGERS : LINK_ADD,
                     (sheet){o->sums, o->pitch});
    if (o->multiplies_padding)
        chain_append(ending, LINK_ADD, (sheet){o->padding_sums});
    if (o->slab.taps_left)
        return false;
    if (t->has_integers)
        chain_append(ending, LINK_FROM_INTEGERS, (sheet){0});
    if (!t->ends_in_kernel || o->size.columns % o->epilogue->kernels.lanes)
        return false;
    append_ending(o->epilogue, o->buffers, &o->tile, o->flat_operands, ending);
    const patch output = routine_output(o->epilogue, o->buffers, &o->tile);
    p->out = output.start;
    p->pitch = output.down;
    return true;
}

/* The tiles of a block share out the fetching of the next slab. */
static lookahead look_at_next_slab(block *o, int tiles)
{
    const contract_task *t = o->task;
    const patch next = slab_upcoming(&o->slab);
    const int64_t size = dtype_size(next.type), elements = elements_per_word(t->format);
    if (t->product.panel) {
        const int64_t bytes =
            2 * size * t->product.panel * (t->format == WORD_2_S16 ? 1 : elements);
        return (lookahead){(uintptr_t)next.start, t->product.panel_stride * size,
                           ceil_div(bytes, tiles)};
    }
    const int depth = (int)min64(t->slab_depth, t->words - o->slab.word);
    if (tiles > FEW_TILES)
        o->next_b = list_prefetches(next, (extent){depth, o->size.columns}, tiles);
    return (lookahead){(uintptr_t)o};
}

static void multiply_slab(block *o, bool is_first)
{
    multiply_function *multiply = o->epilogue->kernels.multiply[o->task->format];
    segment segments[MAX_SEGMENTS];
    chain ending;
    slab_product p = {o->a, .b = o->slab.b, o->slab.panel_stride, segments, .ending = &ending};
    const bool finishes = !choose_ending(o, is_first, &ending, &p) && !o->slab.taps_left;
    const bool keeps_up = finishes && o->rows.class_count == 1;
    p.ahead = look_at_next_slab(o, (int)ceil_div(o->size.rows, KERNEL_ROWS));
    if (keeps_up)
        finish_some(o, 0);
    for (const row_class *c = o->rows.classes; c < o->rows.classes + o->rows.class_count; c++) {
        p.segment_count = slab_segments(&o->slab, c, segments);
        if (o->multiplies_padding)
            slab_multiply_padding(&o->slab, c, o->padding_sums);
        /* Tiles of even height, since one of few rows waits for its own sums. */
        int row = c->first;
        for (int tiles = (c->count + KERNEL_ROWS - 1) / KERNEL_ROWS; tiles; tiles--) {
            prefetch_some(&o->next_output);
            prefetch_some(&o->next_b);
            const int height = (c->first + c->count - row) / tiles;
            p.rows = o->rows.numbers + row;
            p.row_offsets = o->rows.offsets + row;
            multiply(&p, (extent){height, o->size.columns});
            p.ahead.start += p.ahead.step * o->slab.depth / 2;
            row += height;
            if (keeps_up)
                finish_some(o, row);
        }
    }
    if (finishes)
        finish(o, o->size.rows);
}

/* Before slab `number`, moves sums to the second level, or before the last slab back from there.
 * Returns whether the first level starts anew. */
static bool change_levels(block *o, int64_t number)
{
    const int count = o->size.rows * o->pitch;
    float *totals = o->sums + COUNT(o->sums) / 2;
    const bool is_last = !o->slab.taps_left;
    if (number == 0) {
        memset(o->sums, 0, sizeof o->sums);
    } else if (is_last || number % SLABS_PER_SUM == 0) {
        float *to = is_last ? o->sums : totals;
        for (int i = 0; i < count; i++)
            to[i] = o->sums[i] + totals[i];
    }
    return !is_last && number % SLABS_PER_SUM == 0;
}

/* Skipping the padding is right if all weights are finite. A row that has every tap shows that for
 * nothing, up to the last slab, whose sums go straight to the epilogue. */
static bool may_skip_padding(block *o, bool is_first)
{
    const int row = o->rows.unpadded;
    if (!o->rows.meets_padding || sums_integers(&o->task->product) ||
        (row >= 0 && o->slab.taps_left))
        return true;
    slab_multiply_padding(&o->slab, NULL, o->padding_sums);
    return has_finite_sum(o->padding_sums, o->size.columns) &&
           (row < 0 || is_first || has_finite_sum(o->sums + row * o->pitch, o->size.columns));
}

/* Returns false, with no output written, if the block must be redone with its padding. */
static bool multiply_slabs(block *o)
{
    for (int64_t number = 0; o->slab.taps_left; number++) {
        slab_advance(&o->slab);
        const bool is_first = o->task->has_two_levels ? change_levels(o, number) : number == 0;
        if (!o->multiplies_padding && !may_skip_padding(o, is_first))
            return false;
        multiply_slab(o, is_first);
    }
    return true;
}

static void take_long_dot(const block *o, const float *a, patch b, extent size, float *sums)
{
    double totals[DOT_COLUMNS] = {0};
    for (int64_t k = 0; k < size.rows; k += LONGEST_F32_SUM) {
        const patch part = patch_from(b, k, 0);
        const int depth = (int)min64(LONGEST_F32_SUM, size.rows - k);
        o->epilogue->kernels.dot(a + k, &part, (extent){depth, size.columns}, sums);
        for (int i = 0; i < DOT_COLUMNS; i++)
            sums[i] = (float)(totals[i] += sums[i]);
    }
}

static void take_dots(block *o)
{
    patch b = slab_upcoming(&o->slab);
    for (int column = 0; column < o->size.columns; column += DOT_COLUMNS) {
        const extent size = {(int)o->task->words, o->size.columns - column};
        for (int row = 0; row < o->size.rows; row++) {
            const float *a = (float *)(o->a + o->rows.offsets[row]);
            float *sums = o->sums + row * o->pitch + column;
            if (size.rows > LONGEST_F32_SUM)
                take_long_dot(o, a, b, size, sums);
            else
                o->epilogue->kernels.dot(a, &b, size, sums);
        }
        b = patch_from(b, 0, DOT_COLUMNS);
    }
    finish(o, o->size.rows);
}

static void add_scaled_rows(block *o)
{
    enum { SHARED_DEPTH = 8 }; /* stays in cache for the other rows */
    patch b = slab_upcoming(&o->slab);
    memset(o->sums, 0, sizeof *o->sums * o->size.rows * o->pitch);
    for (int64_t k = 0; k < o->task->words; k += SHARED_DEPTH) {
        const extent size = {(int)min64(SHARED_DEPTH, o->task->words - k), o->size.columns};
        for (int row = 0; row < o->size.rows; row++)
            o->epilogue->kernels.add_scaled_rows((float *)(o->a + o->rows.offsets[row]) + k, &b,
                                                 size, o->sums + row * o->pitch);
        b = patch_from(b, SHARED_DEPTH, 0);
    }
    finish(o, o->size.rows);
}

static void begin_block(block *o, int64_t piece)
{
    const contract_task *t = o->task;
    const contract_step *c = &t->product;
    const routine *r = o->epilogue;
    int64_t which[COUNT(t->counts)], *index = o->tile.index;
    unravel(piece, t->counts, COUNT(which), which);
    const int64_t first_row = which[1] * t->block.rows;
    unravel(which[0] * t->counts[2] + which[2], r->dims, c->batch_rank, index);
    unravel(first_row, r->dims + c->batch_rank, r->column_axis - c->batch_rank,
            index + c->batch_rank);
    const int64_t column = index[r->column_axis] = which[3] * t->block.columns;
    o->size = o->tile.size = (extent){(int)min64(t->block.rows, t->rows - first_row),
                                      (int)min64(t->block.columns, t->columns - column)};
    o->pitch = pitch_of(o->size.columns);
    o->a = patch_of(&c->a, o->buffers, view_offset_at(&c->a, index, c->batch_rank), 0, 0).start;
    o->finished_rows = 0;
    o->next_b = o->next_output = (prefetch_list){0};
    sort_rows(t, first_row, o->size.rows, &o->rows);
    slab_begin(&o->slab, t, o->buffers, index, o->size.columns);
}

void contract_block(const vector_task *self, const bindings *buffers, int64_t piece)
{
    block o; /* too large to clear whole */
    o.task = (const contract_task *)self;
    o.epilogue = self->routines[0];
    o.buffers = buffers;
    o.multiplies_padding = false;
    begin_block(&o, piece);
    if (o.task->method == BY_DOTS) {
        take_dots(&o);
    } else if (o.task->method == BY_SCALED_ROWS) {
        add_scaled_rows(&o);
    } else if (!multiply_slabs(&o)) {
        o.multiplies_padding = true;
        begin_block(&o, piece);
        multiply_slabs(&o);
    }
}
