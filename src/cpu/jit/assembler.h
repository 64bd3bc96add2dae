/* An assembler for the few x86-64 instructions that generated kernels use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 } gpr;

/* The operand of an instruction that may be either a register or memory. */
typedef struct {
    enum { IN_REGISTER, IN_MEMORY, IN_CODE } kind;
    int number;           /* of the register, or of the base */
    int32_t displacement; /* from the base, or from the start of the code */
    gpr index;
    int scale; /* 0 if there is no index */
    int size;  /* of the memory that a vector instruction touches, if that is less than a vector */
    bool broadcasts;
} place;

static inline place in_register(int number)
{
    return (place){IN_REGISTER, number};
}

static inline place in_memory(gpr base, int64_t displacement)
{
    return (place){IN_MEMORY, base, (int32_t)displacement};
}

typedef struct assembler {
    int lanes; /* 8 for AVX2, or 16 for AVX-512 */
    uint8_t *bytes;
    int size, capacity;
    bool is_out_of_memory;
} assembler;

void x86_data(assembler *a, const void *data, int size);
/* Pads with traps, so it belongs between functions. */
void x86_align(assembler *a, int alignment);

/* These work on 64 bits. */
typedef enum {
    ADD_TO_PLACE = 0x01,
    ADD = 0x03,
    SUB = 0x2b,
    XOR = 0x33,
    CMP = 0x3b,
    MOVSXD = 0x63,
    MOV_TO_PLACE = 0x89,
    MOV = 0x8b,
    LEA = 0x8d,
    IMUL = 0x0faf,
} scalar_op;
void x86_scalar(assembler *a, scalar_op op, gpr r, place p);

/* Each is an opcode, and then its extension. */
typedef enum {
    ADD_CONSTANT = 0x810,
    AND_CONSTANT = 0x814,
    SUB_CONSTANT = 0x815,
    CMP_CONSTANT = 0x817,
    SHIFT_LEFT = 0xc14,
    MOV_CONSTANT = 0xc70,
} constant_op;
void x86_with_constant(assembler *a, constant_op op, place p, int32_t value);

typedef enum { INTO_L1 = 1, INTO_L2 } cache_level;
void x86_prefetch(assembler *a, cache_level level, place p);

/* Comparisons are signed. */
typedef enum {
    IF_EQUAL = 4,
    IF_UNEQUAL,
    IF_LESS = 12,
    IF_NOT_LESS,
    IF_GREATER = 15,
    ALWAYS = 16
} jump_condition;
/* To a position that the code has passed. */
void x86_jump_back(assembler *a, jump_condition when, int position);
/* Returns a label, for x86_land() to put where the code has come to by then. */
int x86_jump_ahead(assembler *a, jump_condition when);
void x86_land(assembler *a, int label);

/* A function may use every register but RSP between these. The first returns its position. */
int x86_enter(assembler *a);
void x86_return(assembler *a);

/* The digits of a vector instruction: its flags, prefix, map and opcode. */
enum { NP = 0, P66 = 0x1000, PF3 = 0x2000, PF2 = 0x3000, M0F = 0x100, M38 = 0x200, M3A = 0x300 };
/* The flags: an immediate byte follows; EVEX.W is set; EVEX's vector length is 256 bits. */
enum { IB = 0x10000, W1 = 0x20000, L256 = 0x40000 };
typedef enum {
    KMOVW = NP | M0F | 0x92,
    KORTESTW = NP | M0F | 0x98,
    VADDPS = NP | M0F | 0x58,
    VBLENDMPS = P66 | M38 | 0x65,
    VBLENDPS = P66 | M3A | 0x0c | IB,
    VBLENDVPS = P66 | M3A | 0x4a | IB,
    VBROADCASTSS = P66 | M38 | 0x18,
    VCMPPS = NP | M0F | 0xc2 | IB,
    VCVTDQ2PS = NP | M0F | 0x5b,
    VCVTNEPS2BF16 = PF3 | M38 | 0x72,
    VCVTPH2PS = P66 | M38 | 0x13,
    VCVTPS2DQ = P66 | M0F | 0x5b,
    VCVTPS2UDQ = NP | M0F | 0x79,
    VDIVPS = NP | M0F | 0x5e,
    VDPBF16PS = PF3 | M38 | 0x52,
    VFMADD231PS = P66 | M38 | 0xb8,
    VFNMADD231PS = P66 | M38 | 0xbc,
    VFPCLASSPS = P66 | M3A | 0x66 | IB,
    VMASKMOVPS = P66 | M38 | 0x2c,
    VMAXPS = NP | M0F | 0x5f,
    VMINPS = NP | M0F | 0x5d,
    VMOVUPS = NP | M0F | 0x10,
    VMULPS = NP | M0F | 0x59,
    VPACKSSDW = P66 | M0F | 0x6b,
    VPACKSSWB = P66 | M0F | 0x63,
    VPACKUSDW = P66 | M38 | 0x2b,
    VPACKUSWB = P66 | M0F | 0x67,
    VPADDD = P66 | M0F | 0xfe,
    VPAND = P66 | M0F | 0xdb,
    VPDPBUSD = P66 | M38 | 0x50,
    VPDPWSSD = P66 | M38 | 0x52,
    VPERM2F128 = P66 | M3A | 0x06 | IB,
    VPINSRB = P66 | M3A | 0x20 | IB,
    VPINSRD = P66 | M3A | 0x22 | IB,
    VPINSRW = P66 | M0F | 0xc4 | IB,
    VPMADDWD = P66 | M0F | 0xf5,
    VPMAXSD = P66 | M38 | 0x3d,
    VPMOVSXBD = P66 | M38 | 0x21,
    VPMOVZXBD = P66 | M38 | 0x31,
    VPMOVZXWD = P66 | M38 | 0x33,
    VPOR = P66 | M0F | 0xeb,
    VPSHIFTD = P66 | M0F | 0x72 | IB, /* `reg` is a vector_shift, and `with` gets the result */
    VPXOR = P66 | M0F | 0xef,
    VROUNDPS = P66 | M3A | 0x08 | IB,
    VRSQRT14PS = P66 | M38 | 0x4e,
    VSQRTPS = NP | M0F | 0x51,
    VSUBPS = NP | M0F | 0x5c,
    /* These write to their place. */
    VCVTPS2PH = P66 | M3A | 0x1d | IB,
    VEXTRACTF128 = P66 | M3A | 0x19 | IB,
    VMOVDQU16_HALF = PF2 | M0F | 0x7f | W1 | L256,
    VMOVNTPS = NP | M0F | 0x2b,
    VMOVQ_TO_PLACE = P66 | M0F | 0xd6,
    VMOVUPS_TO_PLACE = NP | M0F | 0x11,
    VPEXTRB = P66 | M3A | 0x14 | IB,
    VPEXTRD = P66 | M3A | 0x16 | IB,
    VPEXTRW = P66 | M3A | 0x15 | IB,
    VPMOVDW = PF3 | M38 | 0x33,
    VPMOVSDB = PF3 | M38 | 0x21,
    VPMOVUSDB = PF3 | M38 | 0x11,
} vector_op;

typedef enum { VPSRLD = 2, VPSRAD = 4, VPSLLD = 6 } vector_shift;
/* Of VCMPPS. Only the last three hold for NaN. */
typedef enum {
    EQUAL = 0x00,
    LESS = 0x11,
    AT_MOST = 0x12,
    AT_LEAST = 0x1d,
    GREATER = 0x1e,
    ORDERED = 0x07,
    UNORDERED = 0x03,
    NOT_AT_MOST = 0x16,
    UNEQUAL = 0x04,
} vector_predicate;

/* The operands are in Intel's order. `with` is 0 in an instruction that has only two. */
typedef struct {
    vector_op op;
    int reg, with;
    place place;
    int immediate;
    int mask;      /* unless 0, the register of AVX-512 that selects the lanes */
    bool zeroes;   /* the other lanes */
    bool is_short; /* it works on 16 bytes, as AVX2 does */
} vector_instruction;

void x86_vector(assembler *a, const vector_instruction *i);
#define X86_VECTOR(a, ...) x86_vector(a, &(vector_instruction){__VA_ARGS__})
