/* The windows of pooling and of depthwise convolution, for a few positions and vectors at once. */

enum { WINDOW_ROWS = 4, WINDOW_VECTORS = 2, VECTORS_OF_ONE_ROW = 4 };

/* The constants of a loop. `lanes` is less than LANES only in a block of one vector. */
typedef struct {
    window_op op;
    bool finds_argmax;
    dtype type;
    int rows, vectors, lanes;
} window_form;

typedef struct {
    floats reduced[WINDOW_ROWS * WINDOW_VECTORS], argmax[WINDOW_ROWS * WINDOW_VECTORS];
} window_block;

INLINE floats window_operand(window_form form, dtype type, const patch *p, int64_t offset, int i)
{
    const char *at = (char *)p->start + (offset + i % form.vectors * LANES) * size_of(type);
    return form.lanes == LANES ? decode(type, at) : gather(type, at, 1, form.lanes);
}

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
INLINE void accumulate_tap(window_form form, const window_rows *w, tap_run at, window_block *b)
{
    const floats number = splat((float)at.number);
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++) {
        const int row = i / form.vectors;
        const floats x =
            window_operand(form, form.type, &w->source, at.source + row * w->source.down, i);
        floats *reduced = &b->reduced[i];
        if (form.finds_argmax) {
            const integers is_greater = (x > *reduced) | ((x != x) & (*reduced == *reduced));
            *reduced = blend(is_greater, x, *reduced);
            b->argmax[i] = blend(is_greater, number, b->argmax[i]);
        } else if (form.op == WINDOW_WEIGHTED_SUM) {
            *reduced += x * window_operand(form, dnnl_f32, &w->weights, at.weights, i);
        } else if (form.op == WINDOW_ARGMAX_SUM) {
            const floats argmax =
                window_operand(form, dnnl_f32, &w->weights, at.weights + row * w->weights.down, i);
            *reduced += blend(argmax == number, x, splat(0));
        } else {
            *reduced = combine(form.op == WINDOW_MAX ? IR_max : IR_add, *reduced, x);
        }
    }
}
// NOLINTEND(misc-redundant-expression)

INLINE void next_tap(tap_run *at, const tap_run *run)
{
    *at = (tap_run){at->count + 1, at->source + run->source, at->weights + run->weights,
                    at->number + run->number};
}

INLINE tap_run restart(tap_run at)
{
    at.count = 0;
    return at;
}

INLINE void prefetch_block(window_form form, uintptr_t start, int64_t pitch, int size)
{
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        if (i % form.vectors % VECTORS_PER_LINE == 0)
            prefetch(start + (i / form.vectors * pitch + i % form.vectors * LANES) * size);
}

INLINE void reduce_window_block(window_form form, const window_rows *w, int row, int column,
                                float *out, int64_t pitch)
{
    window_block b;
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++) {
        b.reduced[i] = splat(form.op == WINDOW_MAX ? -INFINITY : 0);
        b.argmax[i] = splat((float)w->first_number);
    }
    const tap_run first = {0, row * w->source.down + column, row * w->weights.down + column,
                           w->first_number};
    const int size = size_of(form.type);
    for (int i = 0; i < w->fresh_count; i++)
        prefetch_block(form, (uintptr_t)w->source.start + (first.source + w->fresh[i]) * size,
                       w->source.down, size);
    prefetch_block(form, (uintptr_t)out + ((row + WINDOWS_AHEAD) * pitch + column) * sizeof *out,
                   pitch, sizeof *out);
    for (tap_run z = first; z.count < w->taps[0].count; next_tap(&z, &w->taps[0]))
        for (tap_run y = restart(z); y.count < w->taps[1].count; next_tap(&y, &w->taps[1]))
            for (tap_run x = restart(y); x.count < w->taps[2].count; next_tap(&x, &w->taps[2]))
                accumulate_tap(form, w, x, &b);
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++) {
        const int64_t place = (row + i / form.vectors) * pitch + column + i % form.vectors * LANES;
        *(floats *)(out + place) = b.reduced[i];
        if (form.finds_argmax)
            *(floats *)(w->argmax + place) = b.argmax[i];
    }
}

/* Takes the columns that fill whole vectors. */
INLINE void reduce_window_rows(window_form form, const window_rows *w, int row, int columns,
                               float *out, int64_t pitch)
{
    int column = 0;
    form.vectors = form.rows == 1 ? VECTORS_OF_ONE_ROW : WINDOW_VECTORS;
    for (; column + form.vectors * LANES <= columns; column += form.vectors * LANES)
        reduce_window_block(form, w, row, column, out, pitch);
    for (form.vectors = 1; column + LANES <= columns; column += LANES)
        reduce_window_block(form, w, row, column, out, pitch);
}

INLINE void reduce_windows_as(window_form form, const window_rows *w, extent size, float *out,
                              int64_t pitch)
{
    int row = 0;
    form.lanes = LANES;
    form.rows = form.finds_argmax ? 2 : WINDOW_ROWS;
    for (; form.type == dnnl_f32 && row + form.rows <= size.rows; row += form.rows)
        reduce_window_rows(form, w, row, size.columns, out, pitch);
    for (form.rows = 1; row < size.rows; row++)
        reduce_window_rows(form, w, row, size.columns, out, pitch);
    form.vectors = 1;
    form.lanes = size.columns % LANES;
    for (row = 0; row < size.rows && form.lanes; row++)
        reduce_window_block(form, w, row, size.columns - form.lanes, out, pitch);
}

INLINE void reduce_windows_of(dtype type, const window_rows *w, extent size, float *out,
                              int64_t pitch)
{
    if (w->op == WINDOW_WEIGHTED_SUM)
        reduce_windows_as((window_form){WINDOW_WEIGHTED_SUM, false, type}, w, size, out, pitch);
    else if (w->op == WINDOW_SUM)
        reduce_windows_as((window_form){WINDOW_SUM, false, type}, w, size, out, pitch);
    else if (w->op == WINDOW_MAX && !w->argmax)
        reduce_windows_as((window_form){WINDOW_MAX, false, type}, w, size, out, pitch);
    else if (type == dnnl_f32 && w->op == WINDOW_MAX)
        reduce_windows_as((window_form){WINDOW_MAX, true, type}, w, size, out, pitch);
    else if (type == dnnl_f32)
        reduce_windows_as((window_form){WINDOW_ARGMAX_SUM, false, type}, w, size, out, pitch);
}

/* Where argmax are found or used, the source must be f32. */
static void reduce_windows(const window_rows *w, extent size, float *out, int64_t pitch)
{
#define X(name)                        \
    if (w->source.type == dnnl_##name) \
        reduce_windows_of(dnnl_##name, w, size, out, pitch);
    X(f32) X(f16) X(bf16) X(s8) X(u8)
#undef X
}
