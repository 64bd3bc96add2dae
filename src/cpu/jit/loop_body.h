/* What a generated loop does with one vector of each operand, as micro-ops in SSA form. Each takes
 * an instruction or two. A body holds no address and no size, so many steps share its code. */
#pragma once

#include "core/hash.h"
#include "cpu/kernels/kernels.h"

enum { MAX_UOPS = 255 };

typedef enum {
    UOP_CONSTANT,
    UOP_SPLAT,
    UOP_LOAD,
    UOP_ACCUMULATOR, /* of the kernel that the body ends */
    UOP_UNARY,
    UOP_NARROW, /* the same, by an instruction that writes to its place */
    UOP_SHIFT,
    UOP_BINARY,
    UOP_FMA,     /* (x, y, addend) */
    UOP_BLEND,   /* (x, y, what if they meet the predicate, what if not) */
    UOP_TO_BF16, /* (x, and the constants of round_to_bf16), into half of a register */
    /* These have no result. */
    UOP_REDUCE, /* (x, identity), and for an FMA the other factor */
    UOP_STORE,
    UOP_PREFETCH,
} uop_kind;

/* The position of a micro-op. The first is 1, and 0 is none. */
typedef uint8_t uop;

typedef struct {
    uint8_t kind, immediate;
    uint8_t pointer, size; /* of the elements there */
    uop operands[4];
    uint32_t op;   /* a vector_op, or a vector_shift */
    int32_t value; /* a constant's bits, or a displacement in bytes */
} micro_op;

/* A pointer's memory is a float for each row or for all, unless it varies along the columns. */
typedef struct {
    uint8_t varies;
    bool has_room; /* for whole vectors */
} pointer_facts;

typedef struct {
    int lanes, count, pointer_count, reduction_count;
    bool converts_to_bf16; /* in one instruction */
    bool is_too_long;      /* something did not fit, and the body must not run */
    pointer_facts pointers[MAX_POINTERS];
    micro_op uops[MAX_UOPS + 1];
} loop_body;

/* Elements that lie `displacement` bytes from a pointer. */
typedef struct {
    int pointer;
    dtype type;
    int32_t displacement;
} body_memory;

int body_add_pointer(loop_body *b, pointer_facts facts);

uop body_constant(loop_body *b, float value);
/* The vector_op that gives each element of this type a lane. */
uint32_t widening_load(dtype type);
/* As floats. */
uop body_load(loop_body *b, body_memory from);
uop body_accumulator(loop_body *b, int number);
uop body_add_integers(loop_body *b, uop x, uop y);
uop body_integers_to_floats(loop_body *b, uop x);

/* Whether body_formula() knows a formula, which may be one of kernels.h. */
bool body_has_formula(int op);
uop body_formula(loop_body *b, int op, const uop operands[3]);
/* What x becomes if it is stored as a type of 16 bits or fewer that the kernels convert. */
uop body_cast(loop_body *b, dtype type, uop x);

/* All stores take place after all loads. */
void body_store(loop_body *b, body_memory to, uop x);
/* If the pointer varies along the columns, it has a total for each, which must hold the identity.
 * Otherwise each row gets a vector, whose lanes remain to be reduced. */
void body_reduce(loop_body *b, ir_op op, int pointer, uop x);
/* It advances by `size` bytes for each element. */
void body_prefetch(loop_body *b, int pointer, int size);

void digest_add_body(digest *sum, const loop_body *b);
