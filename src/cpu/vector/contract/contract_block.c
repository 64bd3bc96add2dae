/* One block of a contract step, a K-block of K at a time. The kernel reads `a` where it is, through
 * an offset for each row and tap. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

/* With so few tiles, prefetching a K-block would come in bursts that stall the processor. */
enum { FEW_TILES = 16 };

typedef struct {
    amx_rows amx;
    _Alignas(CACHE_LINE) float sums[MAX_BLOCK_ROWS * BLOCK_COLUMNS];
    k_block b;
    const contract_task *task;
    const tile_program *epilogue;
    const bindings *buffers;
    const char *a;
    prefetch_list next_b, next_output;
    vector_tile tile; /* starts at the first row that is not finished */
    block_rows rows;
    int pitch; /* of the sums */
    int finished_rows;
    int excess; /* of each element of `a` over what it stands for */
    extent size;
    /* What a class of rows adds to its sums: its padding's products, or its corrections. */
    _Alignas(CACHE_LINE) float addend[MAX_K_BLOCK_COLUMNS];
    brgemm_args args;
    bool multiplies_padding;
} block;

static int kernel_rows(const contract_task *t)
{
    return t->amx ? AMX_ROWS : t->microkernels[true][false].height;
}

static int rows_per_tile(const block *o)
{
    return (int)max64(TILE_SIZE / o->pitch, 1);
}

/* Runs the epilogue on the rows before `end`. */
static void finish(block *o, int end)
{
    const tile_program *r = o->epilogue;
    const int first = o->task->product.batch_rank;
    for (; o->finished_rows < end; o->finished_rows += o->tile.size.rows) {
        o->tile.size.rows = (int)min64(min64(end - o->finished_rows, rows_per_tile(o)),
                                       r->dims[r->row_axis] - o->tile.index[r->row_axis]);
        o->tile.inputs[0] = (tile_ref){o->sums + o->finished_rows * o->pitch, o->pitch};
        tile_program_run(r, o->buffers, &o->tile);
        advance_index(o->tile.index + first, r->dims + first, r->column_axis - first,
                      o->tile.size.rows);
    }
}

/* Runs the epilogue on finished rows while their sums are in the L1 cache. */
static void finish_some(block *o, int whole_rows)
{
    const int group = rows_per_tile(o);
    const int height = kernel_rows(o->task);
    if (whole_rows && whole_rows + height - o->finished_rows <= group)
        return;
    finish(o, whole_rows);
    o->next_output =
        list_prefetches(tile_program_output(o->epilogue, o->buffers, &o->tile),
                        (extent){group, o->size.columns}, (int)max64(group / height, 1));
}

/* The tiles of a block share out the fetching of the next K-block. */
static lookahead look_at_next_k_block(block *o, int tiles)
{
    const contract_task *t = o->task;
    const patch next = k_block_upcoming(&o->b);
    const int64_t size = dtype_size(next.type), elements = elements_per_word(t->format);
    if (t->product.panel) {
        const int64_t bytes =
            2 * size * t->product.panel * (t->format == WORD_2_S16 ? 1 : elements);
        return (lookahead){(uintptr_t)next.start, t->product.panel_stride * size,
                           ceil_div(bytes, tiles)};
    }
    const int k_size = (int)min64(t->block_k, t->words - o->b.word);
    if (tiles > FEW_TILES && t->slice_words * t->columns > K_BLOCK_SIZE)
        o->next_b = list_prefetches(next, (extent){k_size, o->size.columns}, tiles);
    return (lookahead){(uintptr_t)o};
}

static void prefetch_for_later(block *o)
{
    prefetch_some(&o->next_output);
    prefetch_some(&o->next_b);
}

static bool has_addends(const block *o)
{
    return o->task->corrects || o->multiplies_padding;
}

static void find_addend(block *o, const row_class *c)
{
    if (o->task->corrects)
        k_block_sum_weights(&o->b, c, -o->excess, o->addend);
    else
        k_block_multiply_padding(&o->b, c, o->addend);
}

/* For a microkernel that cannot add them itself, since it adds the sums. */
static void add_addends(block *o, bool is_first)
{
    typedef uint32_t word __attribute__((may_alias));
    if (is_first)
        memset(o->sums, 0, sizeof *o->sums * o->size.rows * o->pitch);
    for (const row_class *c = o->rows.classes; c < o->rows.classes + o->rows.class_count; c++) {
        find_addend(o, c);
        for (int row = c->first; row < c->first + c->count; row++) {
            float *sums = o->sums + o->rows.numbers[row] * o->pitch;
            const int integers = o->task->corrects ? o->size.columns : 0;
#pragma omp simd
            for (int i = 0; i < integers; i++)
                ((word *)sums)[i] += ((word *)o->addend)[i];
            for (int i = integers; i < o->size.columns; i++)
                sums[i] += o->addend[i];
        }
    }
}

/* If there is work to do between the tiles, the microkernel takes them one at a time. */
static void multiply_class(block *o, const microkernel *m, const row_class *c, bool keeps_up)
{
    brgemm_args *p = &o->args;
    segment segments[MAX_SEGMENTS];
    p->segments = segments;
    p->end_of_segments = segments + k_block_segments(&o->b, c, segments);
    int row = c->first;
    for (int calls = keeps_up || o->next_b.runs_left ? (int)ceil_div(c->count, m->height) : 1;
         calls; calls--) {
        const int count = (c->first + c->count - row) / calls;
        p->rows = o->rows.numbers + row;
        p->row_offsets = o->rows.offsets + row;
        prefetch_for_later(o);
        microkernel_run(m, p, (extent){count, o->size.columns});
        row += count;
        if (keeps_up)
            finish_some(o, row);
    }
    p->segments = p->end_of_segments = NULL;
}

static void multiply_on_amx(block *o, const microkernel *m, bool keeps_up)
{
    for (int row = 0; row < o->size.rows; row += AMX_ROWS) {
        const int height = (int)min64(AMX_ROWS, o->size.rows - row);
        prefetch_for_later(o);
        amx_multiply_rows(&o->b, &o->rows, row, height, o->a, m, &o->amx, &o->args);
        if (keeps_up)
            finish_some(o, row + height);
    }
}

static void bind_arguments(block *o, bool adds_row)
{
    brgemm_args *p = &o->args;
    p->a = o->a;
    p->b = o->b.panels;
    p->panel_stride = o->b.panel_stride;
    p->ahead = look_at_next_k_block(o, (int)ceil_div(o->size.rows, kernel_rows(o->task)));
    p->ahead_per_tile = p->ahead.step * o->b.k_size / 2;
    p->pointers[SUMS] = pointer_to(o->sums, o->pitch);
    p->pointers[ADDEND] = adds_row ? pointer_to(o->addend, 0) : p->pointers[SUMS];
    if (!o->b.words_left && o->epilogue->ends_in_kernel)
        tile_program_prepare(o->epilogue, o->buffers, &o->tile, p->pointers);
}

static void multiply_k_block(block *o, bool is_first)
{
    const contract_task *t = o->task;
    const bool is_last = !o->b.words_left;
    const bool adds_row = has_addends(o) && is_first && (!t->amx || o->rows.class_count == 1);
    if (has_addends(o) && !adds_row)
        add_addends(o, is_first);
    bind_arguments(o, adds_row);
    const microkernel *m = &t->microkernels[is_last][!is_first || has_addends(o)];
    const bool finishes = is_last && !o->epilogue->ends_in_kernel;
    const bool keeps_up = finishes && o->rows.class_count == 1;
    if (keeps_up)
        finish_some(o, 0);
    for (const row_class *c = o->rows.classes; c < o->rows.classes + o->rows.class_count; c++) {
        if (adds_row)
            find_addend(o, c);
        if (!t->amx)
            multiply_class(o, m, c, keeps_up);
    }
    if (t->amx)
        multiply_on_amx(o, m, keeps_up);
    if (finishes)
        finish(o, o->size.rows);
}

/* Before K-block `number`, moves sums to the second level, or before the last K-block back from
 * there. Returns whether the first level starts anew. */
static bool change_levels(block *o, int64_t number)
{
    const int count = o->size.rows * o->pitch;
    float *totals = o->sums + COUNT(o->sums) / 2;
    const bool is_last = !o->b.words_left;
    if (number == 0) {
        memset(o->sums, 0, sizeof o->sums);
    } else if (is_last || number % K_BLOCKS_PER_SUM == 0) {
        float *to = is_last ? o->sums : totals;
        for (int i = 0; i < count; i++)
            to[i] = o->sums[i] + totals[i];
    }
    return !is_last && number % K_BLOCKS_PER_SUM == 0;
}

/* Skipping the padding is right only if all weights are finite. The sums of a row that has every
 * tap prove that at no cost, except in the last K-block, whose sums go straight to the epilogue. */
static bool may_skip_padding(block *o, bool is_first)
{
    const int row = o->rows.unpadded;
    if (!o->rows.meets_padding || o->task->amx || o->task->format >= WORD_2_S16 ||
        (row >= 0 && o->b.words_left))
        return true;
    k_block_multiply_padding(&o->b, NULL, o->addend);
    return has_finite_sum(o->addend, o->size.columns) &&
           (row < 0 || is_first || has_finite_sum(o->sums + row * o->pitch, o->size.columns));
}

/* Returns false, with no output written, if the block must be redone with its padding. */
static bool multiply_k_blocks(block *o)
{
    for (int64_t number = 0; o->b.words_left; number++) {
        k_block_advance(&o->b);
        const bool is_first = o->task->has_two_levels ? change_levels(o, number) : number == 0;
        if (!o->multiplies_padding && !may_skip_padding(o, is_first))
            return false;
        multiply_k_block(o, is_first);
    }
    return true;
}

static void take_long_dot(const block *o, const float *a, patch b, extent size, float *sums)
{
    double totals[MAX_LANES] = {0};
    for (int64_t k = 0; k < size.rows; k += LONGEST_F32_SUM) {
        const patch part = patch_from(b, k, 0);
        const int k_size = (int)min64(LONGEST_F32_SUM, size.rows - k);
        o->epilogue->kernels.dot(a + k, &part, (extent){k_size, size.columns}, sums);
        for (int i = 0; i < o->epilogue->kernels.lanes; i++)
            sums[i] = (float)(totals[i] += sums[i]);
    }
}

static void take_dots(block *o)
{
    const int lanes = o->epilogue->kernels.lanes;
    patch b = k_block_upcoming(&o->b);
    for (int column = 0; column < o->size.columns; column += lanes) {
        const extent size = {(int)o->b.words_left, o->size.columns - column};
        for (int row = 0; row < o->size.rows; row++) {
            const float *a = (float *)(o->a + o->rows.offsets[row]) + o->b.word;
            float *sums = o->sums + row * o->pitch + column;
            if (size.rows > LONGEST_F32_SUM)
                take_long_dot(o, a, b, size, sums);
            else
                o->epilogue->kernels.dot(a, &b, size, sums);
        }
        b = patch_from(b, 0, lanes);
    }
    finish(o, o->size.rows);
}

static void add_scaled_rows(block *o)
{
    enum { SHARED_K = 8 }; /* stays in cache for the other rows */
    patch b = k_block_upcoming(&o->b);
    memset(o->sums, 0, sizeof *o->sums * o->size.rows * o->pitch);
    for (int64_t k = o->b.word, end = k + o->b.words_left; k < end; k += SHARED_K) {
        const extent size = {(int)min64(SHARED_K, end - k), o->size.columns};
        for (int row = 0; row < o->size.rows; row++)
            o->epilogue->kernels.add_scaled_rows((float *)(o->a + o->rows.offsets[row]) + k, &b,
                                                 size, o->sums + row * o->pitch);
        b = patch_from(b, SHARED_K, 0);
    }
    finish(o, o->size.rows);
}

/* A core reads memory fastest in several streams, so this takes rows from all over a panel. */
static void add_far_rows(block *o)
{
    enum { STREAMS = 8 };
    const contract_step *c = &o->task->product;
    const float *a = (float *)(o->a + o->rows.offsets[0]);
    const int64_t length = c->k / STREAMS;
    const patch panels = k_block_upcoming(&o->b);
    memset(o->sums, 0, sizeof *o->sums * o->pitch);
    for (int column = 0; column < o->size.columns; column += (int)c->panel) {
        const int columns = (int)min64(c->panel, o->size.columns - column);
        const patch panel = {(char *)panels.start +
                                 column / c->panel * c->panel_stride * size_of(panels.type),
                             panels.type, panels.down, 1};
        for (int64_t k = 0; k < length; k++) {
            float scales[STREAMS];
            for (int i = 0; i < STREAMS; i++)
                scales[i] = a[i * length + k];
            const patch far = {(char *)panel.start + k * panel.down * size_of(panel.type),
                               panel.type, length * panel.down, 1};
            o->epilogue->kernels.add_scaled_rows(scales, &far, (extent){STREAMS, columns},
                                                 o->sums + column);
        }
        const patch rest = patch_from(panel, STREAMS * length, 0);
        o->epilogue->kernels.add_scaled_rows(a + STREAMS * length, &rest,
                                             (extent){(int)(c->k % STREAMS), columns},
                                             o->sums + column);
    }
    finish(o, 1);
}

static void begin_block(block *o, int64_t piece)
{
    const contract_task *t = o->task;
    const contract_step *c = &t->product;
    const tile_program *r = o->epilogue;
    int64_t which[COUNT(t->counts)], *index = o->tile.index;
    unravel(piece, t->counts, COUNT(which), which);
    const int64_t first_row = which[1] * t->block.rows;
    unravel(which[0] * t->counts[2] + which[2], r->dims, c->batch_rank, index);
    const int64_t column = index[r->column_axis] = which[3] * t->block.columns;
    o->size = o->tile.size = (extent){(int)min64(t->block.rows, t->rows - first_row),
                                      (int)min64(t->block.columns, t->columns - column)};
    o->pitch = pitch_of(o->size.columns);
    o->a = patch_of(&c->a, o->buffers, view_offset_at(&c->a, index, c->batch_rank), 0, 0).start;
    o->finished_rows = 0;
    o->next_b = o->next_output = (prefetch_list){0};
    const bool follows = thread_workspace()->holds_state;
    thread_workspace()->holds_state = true;
    if (!follows || o->rows.first != first_row)
        sort_rows(t, first_row, o->size.rows, &o->rows);
    unravel(o->rows.start, r->dims + c->batch_rank, r->column_axis - c->batch_rank,
            index + c->batch_rank);
    k_block_begin(&o->b, t, o->buffers, index, o->size.columns,
                  follows && t->method == IN_K_BLOCKS);
}

void contract_block(const void *self, const bindings *buffers, int64_t piece)
{
    PIECE_STATE(block, o);
    o->task = self;
    o->epilogue = o->task->base.programs[0];
    o->buffers = buffers;
    o->multiplies_padding = false;
    o->excess = o->task->a_shift + read_zero_point(&o->task->product.zero_point, buffers);
    begin_block(o, piece);
    if (o->task->method == BY_DOTS) {
        take_dots(o);
    } else if (o->task->method == BY_SCALED_ROWS) {
        add_scaled_rows(o);
    } else if (o->task->method == BY_FAR_ROWS) {
        add_far_rows(o);
    } else if (o->task->amx) {
        o->task->amx->begin();
        multiply_k_blocks(o);
        o->task->amx->end();
    } else if (!multiply_k_blocks(o)) {
        o->multiplies_padding = true;
        begin_block(o, piece);
        multiply_k_blocks(o);
    }
}
