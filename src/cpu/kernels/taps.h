/* The windows of pooling and of depthwise convolution, a few vectors of channels at a time. */

INLINE void fold_window(ir_op op, int vectors, const tap_list *list, int row, int column,
                        float *out)
{
    floats folded[CHAINS];
    UNROLL
    for (int i = 0; i < vectors; i++)
        folded[i] = floats_at(sheet_at(&list->start, row, column + i * LANES));
    for (const tap_rows *tap = list->taps; tap < list->taps + list->count; tap++) {
        if (row < tap->first || row >= tap->end)
            continue;
        const float *values = tap->values.at + (row - tap->first) * tap->values.pitch + column;
        UNROLL
        for (int i = 0; i < vectors; i++)
            if (op == IR_mul)
                folded[i] +=
                    floats_at(values + i * LANES) * floats_at(tap->weights.at + column + i * LANES);
            else
                folded[i] = combine(op, floats_at(values + i * LANES), folded[i]);
    }
    /* Of the next tile's taps, the last is the likeliest to be new to the cache. */
    const tap_rows *last = &list->taps[list->count - 1];
    const int64_t ahead = (row + last->end) * last->values.pitch + column;
    UNROLL
    for (int i = 0; i < vectors; i++) {
        prefetch((uintptr_t)last->values.at + (ahead + i * LANES) * sizeof(float));
        *(floats *)(out + column + i * LANES) = folded[i];
    }
}

INLINE void fold_windows(ir_op op, const tap_list *list, extent size, float *out, int64_t pitch)
{
    for (int row = 0; row < size.rows; row++, out += pitch) {
        int column = 0;
        for (; column + CHAINS * LANES <= size.columns; column += CHAINS * LANES)
            fold_window(op, CHAINS, list, row, column, out);
        for (; column < size.columns; column += LANES)
            fold_window(op, 1, list, row, column, out);
    }
}

static void fold_taps(const tap_list *list, extent size, float *out, int64_t pitch)
{
    if (list->op == IR_mul)
        fold_windows(IR_mul, list, size, out, pitch);
    else if (list->op == IR_max)
        fold_windows(IR_max, list, size, out, pitch);
    else
        fold_windows(IR_add, list, size, out, pitch);
}
