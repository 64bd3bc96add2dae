/* The links of a chain. Choosing an operation costs a jump, which a block of vectors shares. The
 * includer defines at_least() and at_most(), which let a NaN in `x` through. */
#pragma once

/* Where a block of registers lies in a tile. The counts are constants. */
typedef struct {
    int rows, vectors;
    const int *row; /* of each */
    int column;
} block_place;

INLINE floats linked(link_op op, floats x, floats y)
{
    switch (op) {
    case LINK_LOAD:
        return y;
    case LINK_ADD:
        return x + y;
    case LINK_SUB:
        return x - y;
    case LINK_MUL:
        return x * y;
    case LINK_AT_LEAST:
        return at_least(x, y);
    case LINK_AT_MOST:
        return at_most(x, y);
    case LINK_ADD_INTEGERS:
        return (floats)((words)x + (words)y);
    case LINK_RELU:
        return at_least(x, splat(0));
    case LINK_SQUARE:
        return x * x;
    default:
        return __builtin_convertvector((integers)x, floats);
    }
}

INLINE void follow_link_as(link_op op, bool is_flat, const sheet *y, block_place at, floats *x)
{
    UNROLL
    for (int row = 0; row < at.rows; row++) {
        const floats *first =
            op < LINK_RELU
                ? (const floats *)(y->at + at.row[row] * y->pitch + (is_flat ? 0 : at.column))
                : NULL;
        UNROLL
        for (int i = 0; i < at.vectors; i++, x++)
            *x = linked(op, *x, op < LINK_RELU ? first[is_flat ? 0 : i] : *x);
    }
}

INLINE void follow_link(link_op op, const sheet *operand, block_place at, floats *x)
{
    if (op < LINK_RELU && operand->is_flat)
        follow_link_as(op, true, operand, at, x);
    else
        follow_link_as(op, false, operand, at, x);
}

INLINE void follow_links(const chain *c, int first, block_place at, floats *x)
{
    for (const chain_link *next = c->links + first; next < c->links + c->count; next++)
        switch (next->op) {
#define CASE(op)                                \
    case op:                                    \
        follow_link(op, &next->operand, at, x); \
        break
            CASE(LINK_ADD);
            CASE(LINK_SUB);
            CASE(LINK_MUL);
            CASE(LINK_AT_LEAST);
            CASE(LINK_AT_MOST);
            CASE(LINK_ADD_INTEGERS);
            CASE(LINK_RELU);
            CASE(LINK_SQUARE);
            CASE(LINK_FROM_INTEGERS);
#undef CASE
        default:
            __builtin_unreachable();
        }
}
