/* The windows of pooling and of depthwise convolution, for a few positions and vectors at once. */

enum { WINDOW_ROWS = 4, WINDOW_VECTORS = 2, VECTORS_OF_ONE_ROW = 4 };

/* The shape of a block, and what it computes. `lanes` is less than LANES only in a block of one
 * vector. */
typedef struct {
    window_op op;
    bool finds_argmax;
    bool is_f32;
    int rows, vectors, lanes;
    bool compares_integers;
} window_form;

typedef struct {
    floats reduced[WINDOW_ROWS * WINDOW_VECTORS], argmax[WINDOW_ROWS * WINDOW_VECTORS];
    floats weights[VECTORS_OF_ONE_ROW]; /* their sums, for the zero point */
} window_block;

INLINE floats window_operand(window_form form, dtype type, const patch *p, int64_t offset, int i)
{
    const char *at = (char *)p->start + (offset + i % form.vectors * LANES) * size_of(type);
    return form.lanes == LANES ? decode(type, at) : gather(type, at, 1, form.lanes);
}

INLINE void load_tap_as(window_form form, dtype type, const patch *p, int64_t offset, floats *x)
{
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        x[i] = window_operand(form, type, p, offset + i / form.vectors * p->down, i);
}

INLINE void load_tap(window_form form, const patch *p, int64_t offset, floats *x)
{
    if (form.is_f32)
        load_tap_as(form, dnnl_f32, p, offset, x);
    else if (form.lanes == LANES && p->type == dnnl_u8)
        load_tap_as(form, dnnl_u8, p, offset, x);
    else if (form.lanes != LANES)
        x[0] = gather_any(p->type, (char *)p->start + offset * size_of(p->type), 1, form.lanes);
    else if (p->type == dnnl_s8)
        load_tap_as(form, dnnl_s8, p, offset, x);
    else if (p->type == dnnl_bf16)
        load_tap_as(form, dnnl_bf16, p, offset, x);
    else
        load_tap_as(form, dnnl_f16, p, offset, x);
}

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
INLINE void accumulate_tap(window_form form, const window_rows *w, tap_run at, window_block *b)
{
    const floats number = splat((float)at.number);
    const int count = form.rows * form.vectors;
    floats x[WINDOW_ROWS * WINDOW_VECTORS];
    load_tap(form, &w->source, at.source, x);
    if (form.op == WINDOW_WEIGHTED_SUM) {
        UNROLL
        for (int i = 0; i < count; i++) {
            const floats weight = window_operand(form, dnnl_f32, &w->weights, at.weights, i);
            b->reduced[i] += x[i] * weight;
            if (i < form.vectors && !form.is_f32)
                b->weights[i] += weight;
        }
    } else if (form.op == WINDOW_SUM) {
        UNROLL
        for (int i = 0; i < count; i++)
            b->reduced[i] += x[i];
    } else if (form.op == WINDOW_ARGMAX_SUM) {
        floats argmax[WINDOW_ROWS * WINDOW_VECTORS];
        load_tap_as(form, dnnl_f32, &w->weights, at.weights, argmax);
        UNROLL
        for (int i = 0; i < count; i++)
            b->reduced[i] += blend(argmax[i] == number, x[i], splat(0));
    } else if (form.finds_argmax || form.compares_integers) {
        UNROLL
        for (int i = 0; i < count; i++) {
            const floats most = b->reduced[i];
            integers is_greater = (x[i] > most) | ((x[i] != x[i]) & (most == most));
            if (form.compares_integers)
                is_greater = (integers)x[i] > (integers)most;
            b->reduced[i] = blend(is_greater, x[i], most);
            b->argmax[i] = blend(is_greater, number, b->argmax[i]);
        }
    } else {
        UNROLL
        for (int i = 0; i < count; i++)
            b->reduced[i] = combine(IR_max, b->reduced[i], x[i]);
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
        if (form.compares_integers)
            b.reduced[i] = (floats)(INT32_MIN + (integers){0});
        b.argmax[i] = splat((float)w->first_number);
        b.weights[i % form.vectors] = splat(0);
    }
    const tap_run first = {0, row * w->source.down + column, row * w->weights.down + column,
                           w->first_number};
    const int size = form.is_f32 ? 4 : size_of(w->source.type);
    /* Bytes take longer to convert than to arrive. */
    for (int i = 0; i < w->fresh_count && size > 1; i++)
        prefetch_block(form, (uintptr_t)w->source.start + (first.source + w->fresh[i]) * size,
                       w->source.down, size);
    if (size > 1 && w->writes_output)
        prefetch_block(form,
                       (uintptr_t)out + ((row + WINDOWS_AHEAD) * pitch + column) * sizeof *out,
                       pitch, sizeof *out);
    for (tap_run z = first; z.count < w->taps[0].count; next_tap(&z, &w->taps[0]))
        for (tap_run y = restart(z); y.count < w->taps[1].count; next_tap(&y, &w->taps[1]))
            for (tap_run x = restart(y); x.count < w->taps[2].count; next_tap(&x, &w->taps[2]))
                accumulate_tap(form, w, x, &b);
    if (form.op == WINDOW_WEIGHTED_SUM && !form.is_f32 && w->zero_points) {
        UNROLL
        for (int i = 0; i < form.rows * form.vectors; i++)
            b.reduced[i] -= floats_at(w->zero_points + column + i % form.vectors * LANES) *
                            b.weights[i % form.vectors];
    }
    UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++) {
        const int64_t place = (row + i / form.vectors) * pitch + column + i % form.vectors * LANES;
        *(floats *)(out + place) = b.reduced[i];
        if (form.finds_argmax)
            *(floats *)(w->argmax + place) = b.argmax[i];
    }
}

/* The rest of a row, a vector at a time. One copy serves every op and type. */
OUT_OF_LINE void reduce_rest_of_row(const window_rows *w, int row, int column, int columns,
                                    float *out, int64_t pitch)
{
    const window_form form = {w->op,
                              w->argmax != NULL,
                              w->source.type == dnnl_f32,
                              1,
                              1,
                              columns < LANES ? columns : LANES,
                              .compares_integers = w->compares_integers};
    for (; column < columns; column += LANES)
        reduce_window_block(form, w, row, within_row(column, columns), out, pitch);
}

/* Takes the rows from `row` on, unless they fill no block, and returns the one after them. The last
 * block may overlap the one before. */
INLINE int reduce_rows_of_blocks(window_form form, int vectors, const window_rows *w, int row,
                                 extent size, float *out, int64_t pitch)
{
    const bool is_common = form.rows > 1 || (form.is_f32 && !form.compares_integers);
    for (; row < size.rows && form.rows <= size.rows; row += form.rows) {
        row = row + form.rows > size.rows ? size.rows - form.rows : row;
        int column = 0;
        form.vectors = vectors;
        for (; column + vectors * LANES <= size.columns; column += vectors * LANES)
            reduce_window_block(form, w, row, column, out, pitch);
        form.vectors = 1;
        for (; is_common && size.columns >= LANES && column < size.columns; column += LANES)
            reduce_window_block(form, w, row, within_row(column, size.columns), out, pitch);
        for (int i = 0; i < form.rows && column < size.columns; i++)
            reduce_rest_of_row(w, row + i, column, size.columns, out, pitch);
    }
    return row;
}

INLINE void reduce_windows_as(window_op op, bool finds_argmax, const window_rows *w, extent size,
                              float *out, int64_t pitch)
{
    const bool is_f32 = finds_argmax || op == WINDOW_ARGMAX_SUM || w->source.type == dnnl_f32;
    const int height = finds_argmax ? 2 : WINDOW_ROWS;
    const window_form tall = {op, finds_argmax, true, height, .lanes = LANES},
                      one_row = {op, finds_argmax, is_f32, 1, .lanes = LANES};
    int row = 0;
    if (is_f32)
        row = reduce_rows_of_blocks(tall, WINDOW_VECTORS, w, 0, size, out, pitch);
    else if (!GENERATES_CODE) /* which takes the common cases */
        row = reduce_rows_of_blocks((window_form){op, .rows = height, .lanes = LANES},
                                    WINDOW_VECTORS, w, 0, size, out, pitch);
    reduce_rows_of_blocks(one_row, VECTORS_OF_ONE_ROW, w, row, size, out, pitch);
}

static void find_integer_maxima(const window_rows *w, extent size, float *out, int64_t pitch)
{
    const window_form form = {WINDOW_MAX, w->argmax != NULL, true,
                              1,          .lanes = LANES,    .compares_integers = true};
    reduce_rows_of_blocks(form, VECTORS_OF_ONE_ROW, w, 0, size, out, pitch);
}

/* Where argmax are found or used, the source must be f32. */
static void reduce_windows(const window_rows *w, extent size, float *out, int64_t pitch)
{
    if (w->op == WINDOW_WEIGHTED_SUM)
        reduce_windows_as(WINDOW_WEIGHTED_SUM, false, w, size, out, pitch);
    else if (w->op == WINDOW_SUM)
        reduce_windows_as(WINDOW_SUM, false, w, size, out, pitch);
    else if (w->op == WINDOW_ARGMAX_SUM)
        reduce_windows_as(WINDOW_ARGMAX_SUM, false, w, size, out, pitch);
    else if (w->compares_integers)
        find_integer_maxima(w, size, out, pitch);
    else if (w->argmax)
        reduce_windows_as(WINDOW_MAX, true, w, size, out, pitch);
    else
        reduce_windows_as(WINDOW_MAX, false, w, size, out, pitch);
}
