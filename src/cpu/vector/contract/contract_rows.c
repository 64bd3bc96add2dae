/* Finds a block's rows in `a`, and sorts them so that the kernel can skip the padding. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

static bool meets_padding(const sliding_axis *a, int64_t corner)
{
    return corner < 0 || corner + (a->taps - 1) * a->dilation >= a->extent;
}

/* Along each axis, all windows that touch no padding are in the class of corner 0. */
static int find_class(const contract_step *c, const int64_t *corner, block_rows *out)
{
    row_class wanted = {0};
    for (int i = 0; i < c->spatial_rank; i++)
        wanted.corner[i] = meets_padding(&c->spatial[i], corner[i]) ? corner[i] : 0;
    for (int found = out->class_count - 1; found >= 0; found--)
        if (memcmp(out->classes[found].corner, wanted.corner, sizeof wanted.corner) == 0)
            return found;
    out->classes[out->class_count] = wanted;
    return out->class_count++;
}

/* Neighbours along the last axis that are of one class. */
typedef struct {
    int class_number, count;
    int64_t offset, number;
} row_run;

static row_run find_run(const contract_task *t, const int64_t *place, int most, block_rows *out)
{
    const contract_step *c = &t->product;
    const int64_t *strides = c->a.strides + c->batch_rank;
    const int rank = c->spatial_rank;
    int64_t corner[MAX_SPATIAL_RANK] = {0}, offset = place[0] * strides[0],
            number = place[0] * t->row_steps[0];
    int64_t count = min64(most, t->row_dims[rank] - place[rank]);
    for (int i = 0; i < rank; i++) {
        const sliding_axis *a = &c->spatial[i];
        corner[i] = place[1 + i] * a->stride - a->padding;
        offset += corner[i] * strides[1 + i];
        number += place[1 + i] * t->row_steps[1 + i];
        const int64_t room = a->extent - 1 - corner[i] - (a->taps - 1) * a->dilation;
        if (i == rank - 1)
            count = meets_padding(a, corner[i]) ? 1 : min64(count, room / a->stride + 1);
    }
    return (row_run){find_class(c, corner, out), (int)count, offset, number};
}

static void note_padding(const contract_step *c, block_rows *rows)
{
    rows->meets_padding = false;
    rows->unpadded = -1;
    for (const row_class *k = rows->classes; k < rows->classes + rows->class_count; k++) {
        bool is_padded = false;
        for (int i = 0; i < c->spatial_rank; i++)
            is_padded |= meets_padding(&c->spatial[i], k->corner[i]);
        if (is_padded)
            rows->meets_padding = true;
        else
            rows->unpadded = rows->numbers[k->first];
    }
}

void sort_rows(const contract_task *t, int64_t first, int count, block_rows *out)
{
    const contract_step *c = &t->product;
    const int rank = c->spatial_rank;
    row_run runs[MAX_BLOCK_ROWS], *end = runs;
    int64_t place[1 + MAX_SPATIAL_RANK];
    unravel(first, t->row_dims, 1 + rank, place);
    out->class_count = 0;
    out->start = 0;
    for (int i = 0; i <= rank; i++)
        out->start += place[i] * t->row_steps[i];
    for (int row = 0; row < count; row += end++->count) {
        *end = find_run(t, place, count - row, out);
        out->classes[end->class_number].count += end->count;
        advance_index(place, t->row_dims, 1 + rank, end->count);
    }

    for (int i = 0, taken = 0; i < out->class_count; i++) {
        out->classes[i].first = taken;
        taken += out->classes[i].count;
        out->classes[i].count = 0;
    }
    const int64_t size = dtype_size(c->a.type);
    const int64_t spacing =
        c->a.strides[c->batch_rank + rank] * (rank ? c->spatial[rank - 1].stride : 1);
    const int apart = (int)t->row_steps[rank];
    out->first = first;
    int64_t next = 0;
    for (const row_run *run = runs; run < end; run++) {
        row_class *home = &out->classes[run->class_number];
        for (int i = 0, at = home->first + home->count; i < run->count; i++, at++) {
            out->numbers[at] = (int)(run->number - out->start) + i * apart;
            out->offsets[at] = (run->offset + i * spacing) * size;
        }
        home->count += run->count;
        next = run->offset + run->count * spacing;
    }
    for (int i = 0; i < TALLEST_TILE; i++)
        out->offsets[count + i] = (next + i * spacing) * size;
    note_padding(c, out);
}
