/* Sparse products, a tile of lanes at a time. Rows are pieces too, unless they share their sums. */
#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"

#include <math.h>
#include <string.h>

static int64_t index_at(const view *v, const bindings *buffers, int64_t i)
{
    return ((const int32_t *)address_of(buffers, v->slot))[v->offset + i];
}

int64_t sparse_row_start(const sparse_step *s, const bindings *buffers, int64_t row)
{
    if (s->is_compressed)
        return min64(max64(index_at(&s->row_indices, buffers, row), 0), s->entries);
    int64_t low = 0;
    for (int64_t high = s->entries; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (index_at(&s->row_indices, buffers, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static float *line_of(const view *v, const bindings *buffers, int64_t line, int64_t first_lane)
{
    return (float *)address_of(buffers, v->slot) +
           view_offset_at(v, (int64_t[]){line, first_lane}, 2);
}

static void add_to_sums(const sparse_step *s, const bindings *buffers, int64_t line,
                        int64_t first_lane, int count, const real *terms)
{
    const int64_t stride = s->sums.strides[1];
    float *sums = line_of(&s->sums, buffers, line, first_lane);
    if (!s->excesses.type) {
        for (int i = 0; i < count; i++)
            sums[i * stride] += (float)terms[i];
        return;
    }
    float *excesses = line_of(&s->excesses, buffers, line, first_lane);
    for (int i = 0; i < count; i++) {
        const real exact = terms[i] - excesses[i * stride] + sums[i * stride];
        const float rounded = sums[i * stride] = (float)exact;
        excesses[i * stride] = isfinite(rounded) ? (float)(rounded - exact) : 0;
    }
}

static void add_row(const sparse_step *s, const bindings *buffers, int64_t row, int64_t first_lane)
{
    const int count = (int)min64(TILE, s->lanes - first_lane);
    const int64_t end = sparse_row_start(s, buffers, row + 1);
    real terms[TILE];
    memset(terms, 0, count * sizeof *terms);
    for (int64_t entry = sparse_row_start(s, buffers, row); entry < end; entry++) {
        const int64_t column = index_at(&s->column_indices, buffers, entry);
        if (column < 0 || column >= s->columns)
            continue;
        const int64_t from[] = {s->is_transposed ? row : column, first_lane};
        real value, line[TILE];
        load_elements(&s->values, buffers, s->values.offset + entry, 0, 1, &value, 1);
        load_elements(&s->dense, buffers, view_offset_at(&s->dense, from, 2), s->dense.strides[1],
                      count, line, 1);
        for (int i = 0; i < count; i++)
            terms[i] = value * line[i] + (s->is_transposed ? 0 : terms[i]);
        if (s->is_transposed)
            add_to_sums(s, buffers, column, first_lane, count, terms);
    }
    if (!s->is_transposed)
        add_to_sums(s, buffers, row, first_lane, count, terms);
}

static void add_piece(const step *whole, const bindings *buffers, int64_t piece)
{
    const sparse_step *s = &whole->sparse;
    const int64_t tiles = ceil_div(s->lanes, TILE), first = piece / tiles;
    for (int64_t row = first; row < (s->is_transposed ? s->rows : first + 1); row++)
        add_row(s, buffers, row, piece % tiles * TILE);
}

static status plan_sparse(planner *p, const step *whole)
{
    const sparse_step *s = &whole->sparse;
    const int64_t row_groups = s->is_transposed ? 1 : s->rows;
    return plan_pieces(p, whole, add_piece, row_groups * ceil_div(s->lanes, TILE),
                       ceil_div(s->entries, row_groups) * TILE);
}

const implementation plain_sparse = {STEP_SPARSE, "plain_sparse", plan_sparse};
