/* Expands formulas and conversions into micro-ops. They agree with ir/formulas.h and
 * ir/conversions.h, NaN included. VMAXPS and VMINPS give their second operand if either is NaN. */
#include "cpu/jit/loop_body.h"

#include "cpu/jit/assembler.h"
#include "ir/host_scalars.h"

#include <float.h>
#include <stddef.h>
#include <string.h>

/* Equal micro-ops with a result are one. */
static uop append(loop_body *b, micro_op added)
{
    for (int n = 1; n <= b->count && added.kind < UOP_REDUCE; n++)
        if (memcmp(&b->uops[n], &added, sizeof added) == 0)
            return n;
    b->is_too_long |= b->count == MAX_UOPS;
    if (!b->is_too_long)
        b->uops[++b->count] = added;
    return b->count;
}

int body_add_pointer(loop_body *b, pointer_facts facts)
{
    b->is_too_long |= b->pointer_count == MAX_POINTERS;
    if (!b->is_too_long)
        b->pointers[b->pointer_count++] = facts;
    return b->pointer_count - 1;
}

static uop bits(loop_body *b, uint32_t value)
{
    return append(b, (micro_op){UOP_CONSTANT, .value = (int32_t)value});
}

uop body_constant(loop_body *b, float value)
{
    return bits(b, bits_of_float(value));
}

static uop unary(loop_body *b, vector_op op, uop x, int immediate)
{
    return append(b, (micro_op){UOP_UNARY, immediate, .operands = {x}, op});
}

static uop binary(loop_body *b, vector_op op, uop x, uop y)
{
    return append(b, (micro_op){UOP_BINARY, .operands = {x, y}, op});
}

static uop shift(loop_body *b, vector_shift op, uop x, int count)
{
    return append(b, (micro_op){UOP_SHIFT, count, .operands = {x}, op});
}

static uop fused(loop_body *b, vector_op op, uop x, uop y, uop addend)
{
    return append(b, (micro_op){UOP_FMA, .operands = {x, y, addend}, op});
}

static uop blend(loop_body *b, uop x, vector_predicate predicate, uop y, uop yes, uop no)
{
    return append(b, (micro_op){UOP_BLEND, predicate, .operands = {x, y, yes, no}});
}

static uop if_nan(loop_body *b, uop x, uop yes, uop no)
{
    const micro_op *known = &b->uops[x];
    if (known->kind == UOP_CONSTANT && (known->value & INT32_MAX) <= 0x7f800000)
        return no;
    return blend(b, x, UNORDERED, x, yes, no);
}

uop body_accumulator(loop_body *b, int number)
{
    return append(b, (micro_op){UOP_ACCUMULATOR, number});
}

uop body_add_integers(loop_body *b, uop x, uop y)
{
    return binary(b, VPADDD, x, y);
}

uop body_integers_to_floats(loop_body *b, uop x)
{
    return unary(b, VCVTDQ2PS, x, 0);
}

static uop refer(loop_body *b, uop_kind kind, vector_op op, body_memory m, uop x)
{
    return append(b, (micro_op){kind, 0, m.pointer, size_of(m.type), {x}, op, m.displacement});
}

uint32_t widening_load(dtype type)
{
    return type == dnnl_f16    ? VCVTPH2PS
           : type == dnnl_bf16 ? VPMOVZXWD
           : type == dnnl_s8   ? VPMOVSXBD
           : type == dnnl_u8   ? VPMOVZXBD
                               : VMOVUPS;
}

uop body_load(loop_body *b, body_memory from)
{
    if (!(b->pointers[from.pointer].varies & ALONG_COLUMNS))
        return refer(b, UOP_SPLAT, VBROADCASTSS, from, 0);
    const uop x = refer(b, UOP_LOAD, widening_load(from.type), from, 0);
    if (from.type == dnnl_bf16)
        return shift(b, VPSLLD, x, 16);
    return from.type == dnnl_f32 || from.type == dnnl_f16 ? x : body_integers_to_floats(b, x);
}

static uop clip(loop_body *b, uop x, uop low, uop high)
{
    return binary(b, VMINPS, high, binary(b, VMAXPS, low, x));
}

/* Only squares are fused. A product that one pass rounds and another does not could exceed the
 * maximum that is taken from it. */
static uop add(loop_body *b, uop x, uop y)
{
    for (int side = 0; side < 2; side++) {
        const micro_op *term = &b->uops[side ? x : y];
        if (term->op == VMULPS && term->operands[0] == term->operands[1])
            return fused(b, VFMADD231PS, term->operands[0], term->operands[0], side ? y : x);
    }
    return binary(b, VADDPS, x, y);
}

static uop add_saturating(loop_body *b, uop x, uop y)
{
    const uop sum = binary(b, VPADDD, x, y);
    const uop signs = binary(b, VPAND, binary(b, VPXOR, x, sum), binary(b, VPXOR, y, sum));
    const uop limit = binary(b, VPADDD, shift(b, VPSRLD, x, 31), bits(b, INT32_MAX));
    const uop change = binary(b, VPAND, binary(b, VPXOR, limit, sum), shift(b, VPSRAD, signs, 31));
    return binary(b, VPXOR, sum, change);
}

/* A step of Newton's makes the estimate closer than a root and a division would be. It gives NaN
 * for 0 and infinity, whose estimates are exact. */
static uop reciprocal_root(loop_body *b, uop x)
{
    const uop estimate = unary(b, VRSQRT14PS, x, 0);
    const uop error =
        fused(b, VFNMADD231PS, binary(b, VMULPS, x, estimate), estimate, body_constant(b, 1));
    const uop half = binary(b, VMULPS, estimate, body_constant(b, 0.5F));
    const uop refined = fused(b, VFMADD231PS, half, error, estimate);
    return if_nan(b, refined, estimate, refined);
}

/* 0 if it does not know the formula. */
static uop expand(loop_body *b, int op, uop x, uop y, uop z)
{
    enum { NEAREST = 8, DOWN, UP, TOWARDS_ZERO };
    const uop zero = body_constant(b, 0), one = body_constant(b, 1);
    switch (op) {
    case IR_add:
        return add(b, x, y);
    case IR_sub:
        return binary(b, VSUBPS, x, y);
    case IR_mul:
        return y == one ? x : binary(b, VMULPS, x, y);
    case IR_div:
        if (x == one && b->uops[y].op == VSQRTPS && b->lanes == MAX_LANES)
            return reciprocal_root(b, b->uops[y].operands[0]);
        return binary(b, VDIVPS, x, y);
    case IR_max:
        return if_nan(b, y, y, binary(b, VMAXPS, y, x));
    case IR_min:
        return if_nan(b, y, y, binary(b, VMINPS, y, x));
    case IR_ge:
        return blend(b, x, AT_LEAST, y, one, zero);
    case IR_gt:
        return blend(b, x, GREATER, y, one, zero);
    case IR_le:
        return blend(b, x, AT_MOST, y, one, zero);
    case IR_lt:
        return blend(b, x, LESS, y, one, zero);
    case IR_eq:
        return blend(b, x, EQUAL, y, one, zero);
    case IR_ne:
        return blend(b, x, UNEQUAL, y, one, zero);
    case IR_select:
        return blend(b, z, UNEQUAL, zero, x, y);
    case IR_less_product:
        return fused(b, VFNMADD231PS, y, z, x);
    case IR_linear:
        return fused(b, VFMADD231PS, x, y, z);
    case IR_clip:
        return clip(b, x, y, z);
    case IR_relu:
        return binary(b, VMAXPS, zero, x);
    case IR_leaky_relu:
        return blend(b, x, GREATER, zero, x, binary(b, VMULPS, x, y));
    case IR_square:
        return binary(b, VMULPS, x, x);
    case IR_abs:
        return binary(b, VPAND, x, bits(b, INT32_MAX));
    case IR_round:
        return unary(b, VROUNDPS, x, NEAREST);
    case IR_floor:
        return unary(b, VROUNDPS, x, DOWN);
    case IR_ceil:
        return unary(b, VROUNDPS, x, UP);
    case IR_trunc:
        return unary(b, VROUNDPS, x, TOWARDS_ZERO);
    case IR_sqrt:
        return unary(b, VSQRTPS, x, 0);
    case IR_sqrt_derivative:
        return binary(b, VMULPS, expand(b, IR_div, one, unary(b, VSQRTPS, x, 0), 0),
                      body_constant(b, 0.5F));
    case IR_out_of_range: {
        const uop size = expand(b, IR_abs, x, 0, 0);
        return blend(b, size, AT_LEAST, y,
                     blend(b, size, AT_MOST, body_constant(b, FLT_MAX), zero, one), one);
    }
    case IR_hardsigmoid:
        return clip(b, fused(b, VFMADD231PS, x, y, z), zero, one);
    case IR_hardswish: {
        const uop gate = expand(b, IR_hardsigmoid, x, y, z);
        return blend(b, gate, EQUAL, zero, zero, binary(b, VMULPS, x, gate));
    }
    case IR_leaky_relu_derivative:
        return blend(b, x, GREATER, zero, one, blend(b, x, AT_MOST, zero, y, x));
    case IR_relu_state:
        return blend(b, x, GREATER, zero, one, if_nan(b, x, body_constant(b, 2), zero));
    case IR_relu_gradient:
        return blend(b, y, EQUAL, zero, zero, blend(b, y, EQUAL, one, x, bits(b, 0x7fc00000)));
    case IR_add_saturating:
        return add_saturating(b, x, y);
    case IR_integer_relu:
        return binary(b, VPMAXSD, x, zero);
    default:
        return 0;
    }
}

uop body_formula(loop_body *b, int op, const uop operands[3])
{
    return expand(b, op, operands[0], operands[1], operands[2]);
}

bool body_has_formula(int op)
{
    loop_body trial;
    memset(&trial, 0, offsetof(loop_body, uops[1]));
    return expand(&trial, op, 0, 0, 0);
}

/* The result is in the high half. */
static uop round_to_bf16(loop_body *b, uop x)
{
    const uop is_odd = binary(b, VPAND, shift(b, VPSRLD, x, 16), bits(b, 1));
    const uop rounded = binary(b, VPADDD, binary(b, VPADDD, is_odd, bits(b, 0x7fff)), x);
    return if_nan(b, x, bits(b, 0x7fc00000), rounded);
}

static uop narrow_to_f16(loop_body *b, uop x)
{
    return append(b, (micro_op){UOP_NARROW, .operands = {x}, VCVTPS2PH});
}

uop body_cast(loop_body *b, dtype type, uop x)
{
    if (type == dnnl_f16)
        return unary(b, VCVTPH2PS, narrow_to_f16(b, x), 0);
    if (type == dnnl_bf16)
        return binary(b, VPAND, round_to_bf16(b, x), bits(b, 0xffff0000));
    const uop zero = body_constant(b, 0);
    x = type == dnnl_u8 ? binary(b, VMAXPS, x, zero)
                        : binary(b, VMAXPS, if_nan(b, x, zero, x), body_constant(b, INT8_MIN));
    x = binary(b, VMINPS, x, body_constant(b, type == dnnl_u8 ? UINT8_MAX : INT8_MAX));
    return body_integers_to_floats(b, unary(b, VCVTPS2DQ, x, 0));
}

/* What is NaN or out of range converts to INT32_MIN. */
static uop round_to_s32(loop_body *b, uop x)
{
    const uop whole = blend(b, x, AT_LEAST, body_constant(b, 0x1p31F), bits(b, INT32_MAX),
                            unary(b, VCVTPS2DQ, x, 0));
    return if_nan(b, x, bits(b, 0), whole);
}

/* To integers that then saturate to the right bytes. */
static uop round_for_bytes(loop_body *b, dtype type, uop x)
{
    const uop zero = body_constant(b, 0);
    if (type == dnnl_s8)
        return unary(b, VCVTPS2DQ,
                     binary(b, VMINPS, if_nan(b, x, zero, x), body_constant(b, INT8_MAX)), 0);
    if (b->uops[x].op == VMAXPS && b->uops[x].operands[0] == zero) /* saturating is a ReLU */
        x = b->uops[x].operands[1];
    if (b->lanes == MAX_LANES)
        return unary(b, VCVTPS2UDQ, binary(b, VMAXPS, x, zero), 0);
    return unary(b, VCVTPS2DQ, binary(b, VMINPS, body_constant(b, UINT8_MAX), x), 0);
}

/* AVX2 has no stores that narrow, so the elements move to the start of the register. */
static uop pack(loop_body *b, dtype type, uop x)
{
    if (type == dnnl_f16)
        return narrow_to_f16(b, x);
    const uop high = append(b, (micro_op){UOP_BINARY, 1, .operands = {x, x}, VPERM2F128});
    if (type == dnnl_bf16)
        return binary(b, VPACKUSDW, x, high);
    x = binary(b, VPACKSSDW, x, high);
    return binary(b, type == dnnl_s8 ? VPACKSSWB : VPACKUSWB, x, x);
}

void body_store(loop_body *b, body_memory to, uop x)
{
    if (to.type == dnnl_bf16 && b->converts_to_bf16) {
        const micro_op u = {UOP_TO_BF16,
                            .operands = {x, bits(b, 1), bits(b, 0x7fff), bits(b, 0x7fc00000)}};
        refer(b, UOP_STORE, VMOVDQU16_HALF, to, append(b, u));
        return;
    }
    if (to.type == dnnl_s32)
        x = round_to_s32(b, x);
    else if (to.type == dnnl_bf16)
        x = shift(b, VPSRLD, round_to_bf16(b, x), 16);
    else if (size_of(to.type) == 1)
        x = round_for_bytes(b, to.type, x);

    if (size_of(to.type) == 4)
        refer(b, UOP_STORE, VMOVUPS_TO_PLACE, to, x);
    else if (b->lanes < MAX_LANES)
        refer(b, UOP_STORE, VMOVUPS_TO_PLACE, to, pack(b, to.type, x));
    else if (size_of(to.type) == 2)
        refer(b, UOP_STORE, to.type == dnnl_f16 ? VCVTPS2PH : VPMOVDW, to, x);
    else
        refer(b, UOP_STORE, to.type == dnnl_s8 ? VPMOVSDB : VPMOVUSDB, to, x);
}

void body_reduce(loop_body *b, ir_op op, int pointer, uop x)
{
    const vector_op combine = op == IR_add   ? VADDPS
                              : op == IR_mul ? VMULPS
                              : op == IR_max ? VMAXPS
                                             : VMINPS;
    const uop identity = body_constant(b, ir_identity(op));
    micro_op u = {UOP_REDUCE, b->reduction_count++, pointer, 4, {x, identity}, combine};
    if (op == IR_add && b->uops[x].op == VMULPS) {
        u.op = VFMADD231PS;
        u.operands[0] = b->uops[x].operands[0];
        u.operands[2] = b->uops[x].operands[1];
    }
    append(b, u);
}

void body_prefetch(loop_body *b, int pointer, int size)
{
    append(b, (micro_op){UOP_PREFETCH, .pointer = pointer, size});
}

void digest_add_body(digest *sum, const loop_body *b)
{
    digest_add(sum, b, offsetof(loop_body, uops) + (b->count + 1) * sizeof *b->uops);
}
