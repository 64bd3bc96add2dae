/* Micro-ops on a block of registers, which shares the cost of dispatching each. The includer
 * defines at_least() and at_most(), which propagate a NaN in `x`. */
#pragma once

#include "cpu/kernels/transfer.h"

/* Where a block of registers lies in a tile. The counts are constants. */
typedef struct {
    int rows, vectors;
    const int *row; /* of each; or null if they follow each other from `first_row` */
    int column, first_row;
} block_place;

INLINE floats add_saturating(words x, words y)
{
    const words sum = x + y, limit = (x >> 31) + INT32_MAX;
    return blend((integers)((x ^ sum) & (y ^ sum)) >> 31, (floats)limit, (floats)sum);
}

INLINE floats apply_uop(uop_kind op, floats x, floats y)
{
    switch (op) {
    case UOP_LOAD:
        return y;
    case UOP_ADD:
        return x + y;
    case UOP_SUB:
        return x - y;
    case UOP_MUL:
        return x * y;
    case UOP_DIV:
        return x / y;
    case UOP_AT_LEAST:
        return at_least(x, y);
    case UOP_AT_MOST:
        return at_most(x, y);
    case UOP_ADD_SQUARE:
        return x + y * y;
    case UOP_ADD_INTEGERS:
        return (floats)((words)x + (words)y);
    case UOP_ADD_SATURATING:
        return add_saturating((words)x, (words)y);
    case UOP_RELU:
        return at_least(x, splat(0));
    case UOP_INTEGER_RELU:
        return (floats)((integers)x & ~((integers)x >> 31));
    case UOP_SQUARE:
        return x * x;
    default:
        return __builtin_convertvector((integers)x, floats);
    }
}

INLINE void run_uop_as(uop_kind op, bool is_splat, const tile_ref *y, block_place at, floats *x)
{
    const bool has_operand = op < UOP_RELU;
    const int64_t pitch = has_operand ? y->pitch : 0;
    const float *next = has_operand ? y->at + at.first_row * pitch + (is_splat ? 0 : at.column) : 0;
    UNROLL
    for (int row = 0; row < at.rows; row++) {
        const float *first = at.row && has_operand ? next + at.row[row] * pitch : next;
        UNROLL
        for (int i = 0; i < at.vectors; i++, x++)
            *x = apply_uop(op, *x,
                           !has_operand ? *x
                           : is_splat   ? splat_bits(first)
                                        : floats_at(first + i * LANES));
        if (!at.row && has_operand)
            next += pitch;
    }
}

INLINE void run_uop(uop_kind op, const tile_ref *operand, block_place at, floats *x)
{
    if (op < UOP_RELU && operand->is_splat)
        run_uop_as(op, true, operand, at, x);
    else
        run_uop_as(op, false, operand, at, x);
}

INLINE void run_uops(const fused_ops *c, int first, block_place at, floats *x)
{
    for (const micro_op *next = c->uops + first; next < c->uops + c->count; next++)
        switch (next->op) {
#define CASE(op)                            \
    case op:                                \
        run_uop(op, &next->operand, at, x); \
        break
            CASE(UOP_ADD);
            CASE(UOP_SUB);
            CASE(UOP_MUL);
            CASE(UOP_DIV);
            CASE(UOP_AT_LEAST);
            CASE(UOP_AT_MOST);
            CASE(UOP_ADD_SQUARE);
            CASE(UOP_ADD_INTEGERS);
            CASE(UOP_ADD_SATURATING);
            CASE(UOP_RELU);
            CASE(UOP_INTEGER_RELU);
            CASE(UOP_SQUARE);
            CASE(UOP_FROM_INTEGERS);
#undef CASE
        default:
            __builtin_unreachable();
        }
}

INLINE void store_block_as(dtype type, char *const *rows, block_place at, const floats *x)
{
#ifdef encode_two_as_bytes
    if (size_of(type) == 1 && at.vectors % 2 == 0) {
        UNROLL
        for (int i = 0; i < at.rows * at.vectors; i += 2)
            encode_two_as_bytes(type == dnnl_s8,
                                rows[i / at.vectors] + at.column + i % at.vectors * LANES, x + i);
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < at.rows * at.vectors; i++)
        encode(type, rows[i / at.vectors] + (at.column + i % at.vectors * LANES) * size_of(type),
               x[i]);
}

/* `rows` point to column 0. A type of 0 is f32. */
INLINE void store_block(dtype type, char *const *rows, block_place at, const floats *x)
{
    if (!type)
        store_block_as(dnnl_f32, rows, at, x);
    else if (type == dnnl_u8)
        store_block_as(dnnl_u8, rows, at, x);
    else if (type == dnnl_s8)
        store_block_as(dnnl_s8, rows, at, x);
    else if (type == dnnl_bf16)
        store_block_as(dnnl_bf16, rows, at, x);
    else if (type == dnnl_f16)
        store_block_as(dnnl_f16, rows, at, x);
    else
        store_block_as(dnnl_s32, rows, at, x);
}
