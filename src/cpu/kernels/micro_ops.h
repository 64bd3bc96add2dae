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
    case UOP_LEAKY_RELU:
        return blend(x > 0, x, x * y);
    case UOP_ADD_INTEGERS:
        return (floats)((words)x + (words)y);
    case UOP_ADD_SATURATING:
        return add_saturating((words)x, (words)y);
    case UOP_OR_NAN:
        return blend(y == y, x, y); // NOLINT(misc-redundant-expression)
    case UOP_OR_ZERO:
        return blend(y != 0, x, splat(0));
    case UOP_LEAKY_SLOPE:
        return blend(x > 0, splat(1), blend(x <= 0, y, x));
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

/* `kind` is the micro-op's, as a constant. */
INLINE void run_uop(int kind, const micro_op *y, block_place at, floats *x)
{
    const uop_kind op = kind % UOP_SPLAT;
    const bool has_operand = op < UOP_RELU, is_splat = kind & UOP_SPLAT;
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

INLINE void decode_block_as(dtype type, const micro_op *y, block_place at, floats *out)
{
    for (int row = 0; row < at.rows; row++) {
        const int64_t first = (at.row ? at.row[row] : at.first_row + row) * y->pitch + at.column;
        UNROLL
        for (int i = 0; i < at.vectors; i++)
            *out++ = decode(type, (const char *)y->at + (first + i * LANES) * size_of(type));
    }
}

INLINE void spread_block(const micro_op *y, block_place at, floats *out)
{
    for (int row = 0; row < at.rows; row++)
        for (int i = 0; i < at.vectors; i++)
            *out++ = splat_bits(y->at + (at.row ? at.row[row] : at.first_row + row) * y->pitch);
}

/* Converts or spreads a block of an operand into `room`, and points to it there. */
INLINE void decode_block(micro_op *y, block_place *at, floats *room)
{
    static const int in_order[KERNEL_ROWS] = {0, 1, 2, 3, 4, 5};
    if (y->stored_as == dnnl_u8)
        decode_block_as(dnnl_u8, y, *at, room);
    else if (y->stored_as == dnnl_s8)
        decode_block_as(dnnl_s8, y, *at, room);
    else if (y->stored_as == dnnl_bf16)
        decode_block_as(dnnl_bf16, y, *at, room);
    else if (y->stored_as == dnnl_f16)
        decode_block_as(dnnl_f16, y, *at, room);
    else if (y->stored_as)
        decode_block_as(dnnl_s32, y, *at, room);
    else
        spread_block(y, *at, room);
    y->op %= UOP_SPLAT;
    y->at = (const float *)room;
    y->pitch = at->vectors * LANES;
    *at = (block_place){at->rows, at->vectors, at->row ? in_order : NULL};
}

/* clang-format off */
#define UOPS_WITH_SPLATS(X)                                                                \
    X(UOP_LOAD) X(UOP_ADD) X(UOP_SUB) X(UOP_MUL) X(UOP_DIV) X(UOP_AT_LEAST) X(UOP_AT_MOST) \
    X(UOP_LEAKY_RELU)
#define OTHER_UOPS(X)                                                                          \
    X(UOP_ADD_SQUARE) X(UOP_ADD_INTEGERS) X(UOP_ADD_SATURATING) X(UOP_OR_NAN) X(UOP_OR_ZERO)   \
    X(UOP_LEAKY_SLOPE) X(UOP_RELU) X(UOP_INTEGER_RELU) X(UOP_SQUARE) X(UOP_FROM_INTEGERS)
/* clang-format on */

INLINE void run_uops(const fused_ops *c, block_place place, floats *x)
{
    floats room[KERNEL_ROWS * KERNEL_VECTORS];
    for (const micro_op *next = c->uops; next < c->uops + c->count; next++) {
        micro_op y = *next;
        block_place at = place;
        if (__builtin_expect(y.stored_as || y.op >= UOP_ADD_SQUARE + UOP_SPLAT, false))
            decode_block(&y, &at, room);
        switch (y.op) {
#define CASE(kind)                \
    case kind:                    \
        run_uop(kind, &y, at, x); \
        break;
#define CASES(kind) CASE(kind) CASE((kind) + UOP_SPLAT)
            UOPS_WITH_SPLATS(CASES)
            OTHER_UOPS(CASE)
#undef CASES
#undef CASE
        default:
            __builtin_unreachable();
        }
    }
}

INLINE void store_block_as(dtype type, char *const *rows, block_place at, const floats *x)
{
#ifdef PACKED_VECTORS
    if (size_of(type) == 1 && at.vectors % PACKED_VECTORS == 0) {
        UNROLL
        for (int i = 0; i < at.rows * at.vectors; i += PACKED_VECTORS)
            pack_as_bytes(type == dnnl_s8,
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
