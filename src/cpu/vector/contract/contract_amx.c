/* Feeds AMX, whose tiles load rows that lie evenly apart. Other rows are first packed, with zeros
 * for their padding. */
#include "core/integers.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

enum { WORD = 4, WORDS_PER_LINE = CACHE_LINE / WORD };

static bool lies_evenly(const k_block *b, const block_rows *rows, int first, int count)
{
    if (rows->meets_padding || b->segment_count > 1 || b->k_size % WORDS_PER_LINE ||
        count % (AMX_ROWS / 2))
        return false;
    const int64_t *offsets = rows->offsets + first;
    for (int i = 2; i < count; i++)
        if (offsets[i] - offsets[i - 1] != offsets[1] - offsets[0])
            return false;
    return true;
}

static void pack_row(char *to, int64_t bytes, const char *from, const segment *runs, int count,
                     int64_t first_word)
{
    int64_t done = 0;
    for (const segment *run = runs; run < runs + count; run++) {
        const int64_t start = (run->b - first_word) * WORD;
        if (start > done)
            memset(to + done, 0, start - done);
        memcpy(to + start, from + run->a, run->k_size * WORD);
        done = start + run->k_size * WORD;
    }
    if (bytes > done)
        memset(to + done, 0, bytes - done);
}

static void take_rows(const k_block *b, const block_rows *rows, int first, int count, const char *a,
                      amx_rows *room, brgemm_args *p)
{
    p->rows = rows->numbers + first;
    p->segments = &room->all;
    room->all = (segment){b->segments->a, b->segments->b, b->k_size};
    if (lies_evenly(b, rows, first, count)) {
        p->a = a;
        p->row_offsets = rows->offsets + first;
        return;
    }
    /* An odd number of lines spreads the rows over the cache's sets. */
    const int64_t padded = round_up(b->k_size, WORDS_PER_LINE) * WORD, pitch = padded | CACHE_LINE;
    for (const row_class *c = rows->classes; c < rows->classes + rows->class_count; c++) {
        const int start = (int)max64(first, c->first),
                  end = (int)min64(first + count, c->first + c->count);
        segment inside[MAX_SEGMENTS];
        const int segments = start < end ? k_block_segments(b, c, inside) : 0;
        for (int row = start; row < end; row++)
            pack_row(room->packed + (row - first) * pitch, padded, a + rows->offsets[row], inside,
                     segments, b->segments->b);
    }
    room->all.a = room->offsets[0] = 0;
    room->offsets[1] = pitch;
    p->a = room->packed;
    p->row_offsets = room->offsets;
}

void amx_multiply_rows(const k_block *b, const block_rows *rows, int first, int count,
                       const char *a, const microkernel *finish, amx_rows *room, brgemm_args *p)
{
    take_rows(b, rows, first, count, a, room, p);
    for (int column = 0; column < b->columns; column += WIDEST_PANEL) {
        const extent size = {count, (int)min64(WIDEST_PANEL, b->columns - column)};
        b->task->amx->multiply(b->task->amx_kind, p, size, column, room->sums);
        microkernel_finish(finish, p, size, column, room->sums);
    }
    p->ahead.start += p->ahead_per_tile;
}
