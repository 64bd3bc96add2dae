#include "cpu/jit/assembler.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

enum { REX = 0x40, REX_W = 0x48, VEX = 0xc4, EVEX = 0x62, TRAP = 0xcc, SIB_FOLLOWS = 4 };

static const gpr callee_saved[] = {RBX, RBP, R12, R13, R14, R15};

static bool grow(assembler *a, int size)
{
    const int capacity = 2 * (a->size + size) + 4096;
    uint8_t *larger = a->is_out_of_memory ? NULL : realloc(a->bytes, capacity);
    a->is_out_of_memory = !larger;
    if (larger) {
        a->bytes = larger;
        a->capacity = capacity;
    }
    return larger;
}

void x86_data(assembler *a, const void *data, int size)
{
    if (a->size + size > a->capacity && !grow(a, size))
        return;
    memcpy(a->bytes + a->size, data, size);
    a->size += size;
}

#define PUT(a, ...) \
    x86_data(a, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_32(assembler *a, int32_t value)
{
    x86_data(a, &value, sizeof value);
}

void x86_align(assembler *a, int alignment)
{
    for (int left = -a->size & (alignment - 1); left > 0; left--)
        PUT(a, TRAP);
}

/* The ModRM byte and what goes with it. A short displacement counts in `unit`s. `trailing` bytes of
 * the instruction are still to come. */
static void put_operands(assembler *a, int reg, place p, int unit, int trailing)
{
    enum { SHORT = 0x40, LONG = 0x80, DIRECT = 0xc0 };
    const int middle = (reg & 7) << 3, base = p.number & 7;
    if (p.kind == IN_REGISTER) {
        PUT(a, DIRECT | middle | base);
        return;
    }
    if (p.kind == IN_CODE) {
        PUT(a, middle | RBP);
        put_32(a, p.displacement - (a->size + 4 + trailing));
        return;
    }
    const int32_t units = p.displacement / unit;
    const int mode = p.displacement == 0 && base != RBP                     ? 0
                     : p.displacement % unit == 0 && units == (int8_t)units ? SHORT
                                                                            : LONG;
    if (p.scale)
        PUT(a, mode | middle | SIB_FOLLOWS,
            __builtin_ctz(p.scale) << 6 | (p.index & 7) << 3 | base);
    else if (base == RSP)
        PUT(a, mode | middle | SIB_FOLLOWS, RSP << 3 | RSP);
    else
        PUT(a, mode | middle | base);
    if (mode == SHORT)
        PUT(a, units);
    else if (mode == LONG)
        put_32(a, p.displacement);
}

/* The bits R, X and B of a prefix. */
static int high_bits(int reg, place p)
{
    const int x = p.kind == IN_REGISTER ? p.number >> 4 : p.scale ? (int)p.index >> 3 : 0;
    return (reg >> 3 & 1) << 2 | x << 1 | (p.number >> 3 & 1);
}

static void put_scalar(assembler *a, int prefix, int opcode, int reg, place p)
{
    PUT(a, prefix | high_bits(reg, p));
    if (opcode > UINT8_MAX)
        PUT(a, opcode >> 8);
    PUT(a, opcode);
    put_operands(a, reg, p, 1, 0);
}

void x86_scalar(assembler *a, scalar_op op, gpr r, place p)
{
    put_scalar(a, REX_W, op, r, p);
}

void x86_with_constant(assembler *a, constant_op op, place p, int32_t value)
{
    enum { WITH_LONG = 0x81, WITH_SHORT = 0x83 };
    const int opcode = op >> 4 == WITH_LONG && value == (int8_t)value ? WITH_SHORT : (int)op >> 4;
    put_scalar(a, REX_W, opcode, op & 7, p);
    if (opcode == WITH_SHORT || op == SHIFT_LEFT)
        PUT(a, value);
    else
        put_32(a, value);
}

void x86_prefetch(assembler *a, cache_level level, place p)
{
    put_scalar(a, REX, 0x0f18, level, p);
}

int x86_jump_ahead(assembler *a, jump_condition when)
{
    if (when == ALWAYS)
        PUT(a, 0xe9, 0, 0, 0, 0);
    else
        PUT(a, 0x0f, 0x80 | when, 0, 0, 0, 0);
    return a->size;
}

static void aim(assembler *a, int label, int position)
{
    const int32_t distance = position - label;
    if (!a->is_out_of_memory)
        memcpy(a->bytes + label - sizeof distance, &distance, sizeof distance);
}

void x86_land(assembler *a, int label)
{
    aim(a, label, a->size);
}

void x86_jump_back(assembler *a, jump_condition when, int position)
{
    aim(a, x86_jump_ahead(a, when), position);
}

int x86_enter(assembler *a)
{
    x86_align(a, 64);
    const int position = a->size;
    PUT(a, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
    for (int i = 0; i < COUNT(callee_saved); i++)
        PUT(a, REX | callee_saved[i] >> 3, 0x50 | (callee_saved[i] & 7));
    return position;
}

void x86_return(assembler *a)
{
    for (int i = COUNT(callee_saved) - 1; i >= 0; i--)
        PUT(a, REX | callee_saved[i] >> 3, 0x58 | (callee_saved[i] & 7));
    PUT(a, 0xc5, 0xf8, 0x77, 0xc3); /* vzeroupper; ret */
}

void x86_vector(assembler *a, const vector_instruction *i)
{
    const int opcode = i->op & 0xff, map = i->op >> 8 & 3, prefix = i->op >> 12 & 3;
    const int first = (~high_bits(i->reg, i->place) & 7) << 5 | map;
    const int second = (~i->with & 15) << 3 | prefix;
    const bool has_immediate = i->op & IB;
    int unit = 1;
    if (a->lanes == 16 && !i->is_short) {
        const int length = i->op & L256 ? 0x20 : 0x40;
        PUT(a, EVEX, first | (~i->reg & 16), (i->op & W1 ? 0x80 : 0) | second | 4,
            i->zeroes << 7 | length | i->place.broadcasts << 4 | (~i->with & 16) >> 1 | i->mask,
            opcode);
        unit = i->place.size ? i->place.size : 64;
    } else {
        PUT(a, VEX, first, second | !i->is_short << 2, opcode);
    }
    put_operands(a, i->reg, i->place, unit, has_immediate);
    if (has_immediate)
        PUT(a, i->immediate);
}
