#include "graph/terms/index_map.h"

#include "core/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t shape_span(const shape *s, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count = capped_product(count, s->dims[axis]);
    return count;
}

int64_t shape_count(const shape *s)
{
    return shape_span(s, 0, s->rank);
}

bool shape_equal(const shape *a, const shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

shape_text shape_print(const shape *s)
{
    tensor t = {s->rank};
    memcpy(t.dims, s->dims, sizeof t.dims);
    return s->rank ? tensor_shape(&t) : (shape_text){"a scalar"};
}

status shape_check(const shape *s)
{
    enum { ELEMENT_BITS = 40 };
    int64_t elements = 1;
    for (int axis = 0; axis < s->rank; axis++) {
        if (s->dims[axis] < 0)
            return invalid("a tensor cannot be %s", shape_print(s).text);
        elements = capped_product(elements, max64(s->dims[axis], 1));
    }
    if (elements > INT64_C(1) << ELEMENT_BITS)
        return invalid("a tensor of %s is past the limit of 2^%d elements", shape_print(s).text,
                       ELEMENT_BITS);
    return dnnl_success;
}

index_map map_in_order(shape s, const int *order)
{
    index_map m = {s};
    int64_t stride = 1;
    for (int i = s.rank - 1; i >= 0; stride = capped_product(stride, s.dims[order[i--]]))
        m.strides[order[i]] = stride;
    return m;
}

index_map map_row_major(shape s)
{
    return map_in_order(s, (const int[MAX_AXES]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

static void sort_axes(const index_map *m, int order[MAX_AXES])
{
    for (int axis = 0; axis < m->shape.rank; axis++) {
        int at = axis;
        for (; at > 0 && llabs(m->strides[order[at - 1]]) < llabs(m->strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

index_map map_dense_like(const index_map *model)
{
    int order[MAX_AXES] = {0};
    sort_axes(model, order);
    return map_in_order(model->shape, order);
}

index_map map_identity(int64_t count)
{
    return (index_map){SHAPE(count), 0, {1}};
}

index_map map_to_rows(int64_t rows, int64_t length)
{
    return (index_map){SHAPE(rows, length), 0, {1, 0}};
}

index_map map_simplify(const index_map *m)
{
    index_map simple = {.offset = m->offset};
    for (int axis = 0; axis < m->shape.rank; axis++) {
        const int64_t length = m->shape.dims[axis], stride = m->strides[axis];
        if (length == 1)
            continue;
        const int last = simple.shape.rank - 1;
        if (last >= 0 && simple.strides[last] == stride * length)
            simple.shape.dims[last] *= length;
        else
            simple.shape.dims[simple.shape.rank++] = length;
        simple.strides[simple.shape.rank - 1] = stride;
    }
    return simple;
}

bool map_equal(const index_map *a, const index_map *b)
{
    const index_map x = map_simplify(a), y = map_simplify(b);
    return shape_equal(&x.shape, &y.shape) && x.offset == y.offset &&
           memcmp(x.strides, y.strides, sizeof x.strides) == 0;
}

bool map_is_identity(const index_map *m)
{
    const index_map identity = map_identity(shape_count(&m->shape));
    return map_equal(m, &identity);
}

bool map_broadcasts(const index_map *m)
{
    for (int axis = 0; axis < m->shape.rank; axis++)
        if (m->strides[axis] == 0 && m->shape.dims[axis] > 1)
            return true;
    return false;
}

int64_t map_largest_offset(const index_map *m)
{
    int64_t largest = m->offset;
    for (int axis = 0; axis < m->shape.rank; axis++)
        largest += max64(0, m->strides[axis] * (m->shape.dims[axis] - 1));
    return largest;
}

static void split_axis(index_map *m, int axis, int64_t inner)
{
    for (int i = m->shape.rank++; i > axis; i--) {
        m->shape.dims[i] = m->shape.dims[i - 1];
        m->strides[i] = m->strides[i - 1];
    }
    m->shape.dims[axis] /= inner;
    m->shape.dims[axis + 1] = inner;
    m->strides[axis] *= inner;
}

/* Splits each axis of `m` that steps evenly from one row of `s` into the next. */
static void split_at_rows(index_map *m, const shape *s)
{
    for (int first = s->rank - 1; first > 0; first--) {
        const int64_t row = shape_span(s, first, s->rank);
        for (int axis = m->shape.rank - 1; axis >= 0 && m->shape.rank < MAX_AXES; axis--) {
            const int64_t stride = llabs(m->strides[axis]), length = m->shape.dims[axis];
            const int64_t steps = stride && row % stride == 0 ? row / stride : 1;
            if (steps > 1 && steps < length && length % steps == 0)
                split_axis(m, axis, steps);
        }
    }
}

/* The index of `position` along `axis`. */
static int64_t digit_of(const shape *s, int axis, int64_t position)
{
    const int64_t above = position / shape_span(s, axis + 1, s->rank);
    return axis ? above % s->dims[axis] : above;
}

/* Offsets add up as long as no digit of a position carries into the next. */
static bool substitute(const index_map *first, const index_map *then, index_map *out)
{
    index_map result = {first->shape, then->offset};
    const shape *s = &then->shape;
    for (int digit = 0; digit < s->rank; digit++) {
        int64_t low = digit_of(s, digit, first->offset), high = low;
        result.offset += low * then->strides[digit];
        for (int axis = 0; axis < first->shape.rank; axis++) {
            const int64_t stride = first->shape.dims[axis] > 1 ? first->strides[axis] : 0;
            const int64_t step = digit_of(s, digit, llabs(stride)) * (stride < 0 ? -1 : 1);
            *(step < 0 ? &low : &high) += step * (first->shape.dims[axis] - 1);
            result.strides[axis] += step * then->strides[digit];
        }
        if (low < 0 || high >= s->dims[digit])
            return false;
    }
    *out = result;
    return true;
}

bool map_compose(const index_map *first, const index_map *then, index_map *out)
{
    index_map outer = map_simplify(first);
    const index_map inner = map_simplify(then);
    split_at_rows(&outer, &inner.shape);
    if (!substitute(&outer, &inner, &outer))
        return false;
    *out = map_simplify(&outer);
    return true;
}

bool map_invert(const index_map *m, index_map *out)
{
    const index_map simple = map_simplify(m), dense = map_dense_like(&simple);
    if (!map_equal(&simple, &dense))
        return false;
    int order[MAX_AXES] = {0};
    sort_axes(&simple, order);
    const index_map positions = map_row_major(simple.shape);
    *out = (index_map){{simple.shape.rank}};
    for (int i = 0; i < simple.shape.rank; i++) {
        out->shape.dims[i] = simple.shape.dims[order[i]];
        out->strides[i] = positions.strides[order[i]];
    }
    return true;
}

bool map_over(const index_map *m, const shape *s, index_map *out)
{
    const index_map positions = map_row_major(*s), simple = map_simplify(m);
    return substitute(&positions, &simple, out);
}

bool map_refine(const index_map *m, shape *box, int whole)
{
    index_map positions = map_row_major(*box), fitted;
    const index_map simple = map_simplify(m);
    split_at_rows(&positions, &simple.shape);
    for (int i = 0; i < whole; i++)
        if (positions.shape.dims[positions.shape.rank - 1 - i] != box->dims[box->rank - 1 - i])
            return false;
    if (!substitute(&positions, &simple, &fitted))
        return false;
    *box = positions.shape;
    return true;
}
