/* Walks through a product's taps and K. Each K-block of B is packed, unless it already is. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

/* Rows of B are packed several at a time, since a core reads memory fastest in many streams. */
enum { STREAMED_ROWS = 16 };

prefetch_list list_prefetches(patch p, extent size, int calls)
{
    const int64_t bytes = dtype_size(p.type);
    const bool by_rows = p.across == 1;
    const int64_t runs = by_rows ? size.rows : p.down == 1 ? size.columns : 0;
    return (prefetch_list){(uintptr_t)p.start, bytes * (by_rows ? p.down : p.across),
                           bytes * (by_rows ? size.columns : size.rows), runs,
                           ceil_div(runs, calls)};
}

void prefetch_some(prefetch_list *l)
{
    for (int64_t i = 0; i < l->runs_per_call && l->runs_left;
         i++, l->runs_left--, l->next += l->pitch)
        for (int64_t byte = 0; byte < l->bytes; byte += CACHE_LINE)
            prefetch(l->next + byte);
}

void k_block_begin(k_block *s, const contract_task *t, const bindings *buffers,
                   const int64_t *index, int columns, bool follows_block)
{
    const contract_step *c = &t->product;
    const int64_t offset = view_offset_at(&c->b, index, c->batch_rank),
                  column = index[t->base.programs[0]->column_axis];
    const int64_t words = t->words * count_taps(c->spatial, c->spatial_rank);
    s->is_packed =
        follows_block && s->b_offset == offset && s->first_column == column && s->k_size == words;
    s->task = t;
    s->buffers = buffers;
    s->b_offset = offset;
    s->first_column = column;
    s->columns = columns;
    const int64_t first = t->slice_words < words ? index[0] * t->slice_words : 0;
    unravel_tap(first / t->words, c->spatial, c->spatial_rank, s->tap);
    s->word = first % t->words;
    s->words_left = min64(t->slice_words, words - first);
}

/* Which element of K is at `place` in a word. */
static int64_t element_of(const contract_task *t, int64_t word, int place)
{
    return t->format == WORD_2_S16 ? word + place * t->words
                                   : word * elements_per_word(t->format) + place;
}

static int64_t offset_in_panel(const k_block *s, int64_t word, int place)
{
    const contract_step *c = &s->task->product;
    const int64_t *strides = c->b.strides + c->batch_rank;
    int64_t offset = depth_offset(c, element_of(s->task, word, place));
    for (int i = 0; i < c->spatial_rank; i++)
        offset += s->tap[i] * strides[1 + i];
    return offset;
}

/* One element of each word from `word` on, in the K-block's tap. */
static patch weights_at(const k_block *s, int64_t word, int place, int64_t column)
{
    const contract_step *c = &s->task->product;
    const int64_t *strides = c->b.strides + c->batch_rank;
    return patch_of(&c->b, s->buffers,
                    s->b_offset + offset_in_panel(s, word, place) +
                        column_offset(c, s->first_column + column),
                    element_of(s->task, 1, 0) * strides[0], strides[1 + c->spatial_rank]);
}

patch k_block_upcoming(const k_block *s)
{
    /* After the last K-block, the same thread most likely goes on to the next columns. */
    return weights_at(s, s->word, 0, s->words_left ? 0 : s->columns);
}

/* By way of floats, which takes any layout, and a last word that lacks elements. */
static void pack_elements(k_block *s, int64_t word, int column, extent size, float *out)
{
    const contract_task *t = s->task;
    const kernel_set *k = &t->base.programs[0]->kernels;
    const int width = k->kernel_columns;
    for (int place = 0; place < elements_per_word(t->format); place++) {
        size.rows -= element_of(t, word + size.rows - 1, place) >= t->product.k;
        if (!size.rows)
            return;
        const patch from = weights_at(s, word, place, column);
        k->load(&from, size, s->unpacked, width);
        k->insert(t->format, place, s->unpacked, size.rows * width, out);
    }
}

/* Bytes that are contiguous along K are transposed four at a time, and then widened. */
static void pack_columns_of_bytes(k_block *s, int64_t word, int column, extent size, float *out)
{
    const kernel_set *k = &s->task->base.programs[0]->kernels;
    const int width = k->kernel_columns, quads = size.rows / 4;
    const bool is_signed = s->task->product.b.type == dnnl_s8;
    for (int place = 0; place < 2; place++) {
        const patch from = weights_at(s, word, place, column);
        k->load(&(patch){from.start, dnnl_f32, 1, from.across / 4}, (extent){quads, size.columns},
                s->unpacked + place * quads * width, width);
    }
    k->pair_bytes(s->unpacked, s->unpacked + quads * width, is_signed, quads, out);
}

static void pack_words(k_block *s, int64_t word, int column, extent size, float *out)
{
    const contract_task *t = s->task;
    const contract_step *c = &t->product;
    const kernel_set *k = &t->base.programs[0]->kernels;
    const int elements = elements_per_word(t->format);
    const int64_t down = c->b.strides[c->batch_rank];
    const patch from = weights_at(s, word, 0, column);
    if (t->format == WORD_F32) {
        k->load(&from, size, out, k->kernel_columns);
        return;
    }
    int last = elements; /* of the last word */
    while (element_of(t, word + size.rows - 1, last - 1) >= c->k)
        last--;
    const extent whole = {size.rows - (last < elements), size.columns}, rest = {1, size.columns};
    float *const end = out + whole.rows * k->kernel_columns;
    if (down == 1 && t->format != WORD_2_S16 && from.across % elements == 0) {
        k->load(&(patch){from.start, dnnl_f32, 1, from.across / elements}, whole, out,
                k->kernel_columns);
        if (last < elements)
            pack_elements(s, word + whole.rows, column, rest, end);
    } else if (down == 1 && t->format == WORD_2_S16 && last == elements &&
               (size.rows | from.across) % 4 == 0) {
        pack_columns_of_bytes(s, word, column, size, out);
    } else if (!c->word && from.across == 1) {
        const int64_t apart = element_of(t, 0, 1) * down;
        const patch tail = patch_from(from, whole.rows, 0);
        k->interleave(t->format, &from, (word_elements){elements, apart}, whole, out);
        if (last < elements)
            k->interleave(t->format, &tail, (word_elements){last, apart}, rest, end);
    } else {
        pack_elements(s, word, column, size, out);
    }
}

/* Packs the next `k_size` words, after those that the K-block has. */
static void pack(k_block *s, int k_size)
{
    const contract_step *c = &s->task->product;
    const int width = s->task->base.programs[0]->kernels.kernel_columns;
    const bool is_transposed = s->task->format == WORD_F32 && c->b.strides[c->batch_rank] == 1;
    const int at_once = is_transposed                 ? k_size
                        : s->task->format == WORD_F32 ? STREAMED_ROWS
                                                      : PACKED_ROWS;
    for (int k = 0; k < k_size; k += at_once)
        for (int column = 0; column < s->columns; column += width)
            pack_words(
                s, s->word + k, column,
                (extent){(int)min64(at_once, k_size - k), (int)min64(width, s->columns - column)},
                s->packed + column * s->task->block_k + (s->k_size + k) * width);
}

static void next_tap(k_block *s)
{
    const contract_step *c = &s->task->product;
    s->word = 0;

    for (int i = c->spatial_rank - 1; i >= 0 && ++s->tap[i] == c->spatial[i].taps; i--)
        s->tap[i] = 0;
}

void k_block_advance(k_block *s)
{
    const contract_task *t = s->task;
    const contract_step *c = &t->product;
    const int width = t->base.programs[0]->kernels.kernel_columns, size = dtype_size(c->a.type);
    const int elements = elements_per_word(t->format);
    if (s->is_packed) {
        s->words_left = 0;
        return;
    }
    s->panel_stride = t->packs     ? width * t->block_k
                      : t->b_pitch ? width
                                   : c->panel_stride / elements;
    s->panels = t->packs ? s->packed
                         : patch_of(&c->b, s->buffers,
                                    s->b_offset + column_offset(c, s->first_column), 0, 0)
                               .start;
    s->k_size = s->segment_count = 0;
    while (s->words_left && s->k_size < t->block_k && s->segment_count < MAX_SEGMENTS) {
        int64_t *shifts = s->shifts[s->segment_count];
        segment *run = &s->segments[s->segment_count++];
        *run = (segment){s->word * 4,
                         t->packs ? s->k_size
                                  : offset_in_panel(s, s->word, 0) /
                                        (t->b_pitch ? t->b_pitch : width * elements),
                         min64(min64(t->block_k - s->k_size, s->words_left), t->words - s->word)};
        for (int i = 0; i < c->spatial_rank; i++) {
            shifts[i] = s->tap[i] * c->spatial[i].dilation;
            run->a += shifts[i] * c->a.strides[c->batch_rank + 1 + i] * size;
        }
        if (t->packs)
            pack(s, (int)run->k_size);
        s->k_size += (int)run->k_size;
        s->word += run->k_size;
        s->words_left -= run->k_size;
        if (s->word == t->words)
            next_tap(s);
    }
}

static bool is_inside(const k_block *s, int n, const row_class *rows)
{
    const contract_step *c = &s->task->product;
    bool inside = true;
    for (int i = 0; i < c->spatial_rank; i++)
        inside &= (uint64_t)(rows->corner[i] + s->shifts[n][i]) < (uint64_t)c->spatial[i].extent;
    return inside;
}

/* One row, whose words are all alike, times the segments. */
static void multiply_one_row(const k_block *s, const void *row, segment *segments, int count,
                             float *out)
{
    static const int64_t offsets[1 + TALLEST_TILE];
    for (int n = 0; n < count; n++)
        segments[n].a = 0;
    brgemm_args p = {row,
                     offsets,
                     &(int){0},
                     s->panels,
                     s->panel_stride,
                     segments,
                     segments + count,
                     {(uintptr_t)out},
                     .pointers[SUMS] = pointer_to(out, 0)};
    microkernel_run(&s->task->of_one_row, &p, (extent){1, s->columns});
}

void k_block_multiply_padding(const k_block *s, const row_class *rows, float *out)
{
    static const float zeros[LONGEST_K_BLOCK];
    segment skipped[MAX_SEGMENTS];
    int count = 0;
    for (int n = 0; n < s->segment_count; n++)
        if (!rows || !is_inside(s, n, rows))
            skipped[count++] = s->segments[n];
    multiply_one_row(s, zeros, skipped, count, out);
}

void k_block_sum_weights(const k_block *s, const row_class *rows, int factor, float *out)
{
    typedef uint32_t word __attribute__((may_alias));
    word ones[LONGEST_K_BLOCK], *const sums = (word *)out;
#pragma omp simd
    for (int i = 0; i < s->k_size; i++)
        ones[i] = s->task->format == WORD_4_BYTES ? 0x01010101 : 0x00010001;
    segment inside[MAX_SEGMENTS];
    multiply_one_row(s, ones, inside, k_block_segments(s, rows, inside), out);
#pragma omp simd
    for (int i = 0; i < s->columns; i++)
        sums[i] *= (word)factor;
}

int k_block_segments(const k_block *s, const row_class *rows, segment *out)
{
    segment *end = out;
    for (int n = 0; n < s->segment_count; n++) {
        const segment *next = &s->segments[n];
        if (!is_inside(s, n, rows))
            continue;
        if (end > out && next->a == end[-1].a + end[-1].k_size * 4 &&
            next->b == end[-1].b + end[-1].k_size)
            end[-1].k_size += next->k_size;
        else
            *end++ = *next;
    }
    return (int)(end - out);
}
